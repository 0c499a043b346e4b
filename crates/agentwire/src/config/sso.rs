//! The `auth.oidc` section.

use agentwire_server::settings::{Oidc, is_private_channel};
use anyhow::{Context, ensure};
use chrono::TimeDelta;
use serde::{Deserialize, Serialize};
use url::Url;

const DEFAULT_SCOPES: [&str; 2] = ["email", "profile"];
/// The longest that someone whom the provider has shut out stays signed in here: a week.
const DEFAULT_LOGIN_HOURS: u32 = 168;
/// A year.
const MAX_LOGIN_HOURS: u32 = 8760;

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Section {
    issuer: Option<String>,
    client_id: Option<String>,
    client_secret: Option<String>,
    name: Option<String>,
    scopes: Vec<String>,
    allowed_domains: Vec<String>,
    allowed_groups: Vec<String>,
    admin_group: Option<String>,
    groups_claim: Option<String>,
    login_hours: Option<u32>,
}

impl Section {
    pub fn resolve(&self) -> anyhow::Result<Option<Oidc>> {
        if *self == Self::default() {
            return Ok(None);
        }
        let (issuer, client_id) = (self.issuer.clone().zip(self.client_id.clone()))
            .context("single sign-on needs both auth.oidc.issuer and auth.oidc.client_id")?;
        ensure!(
            Url::parse(&issuer).is_ok_and(|url| is_private_channel(&url) && url.query().is_none()),
            "auth.oidc.issuer: `{issuer}` is not like https://id.example.com"
        );
        let hours = self.login_hours.unwrap_or(DEFAULT_LOGIN_HOURS);
        ensure!((1..=MAX_LOGIN_HOURS).contains(&hours), "auth.oidc.login_hours must be from 1 to {MAX_LOGIN_HOURS}");
        let mut scopes = vec!["openid".to_owned()];
        match self.scopes.is_empty() {
            true => scopes.extend(DEFAULT_SCOPES.map(str::to_owned)),
            false => scopes.extend(self.scopes.iter().filter(|scope| *scope != "openid").cloned()),
        }
        Ok(Some(Oidc {
            issuer,
            client_id,
            client_secret: self.client_secret.clone(),
            name: self.name.clone().unwrap_or_else(|| "SSO".to_owned()),
            scopes,
            allowed_domains: self.allowed_domains.iter().map(|text| domain(text)).collect::<anyhow::Result<_>>()?,
            allowed_groups: self.allowed_groups.clone(),
            admin_group: self.admin_group.clone(),
            groups_claim: self.groups_claim.clone().unwrap_or_else(|| "groups".to_owned()),
            login_life: TimeDelta::hours(hours.into()),
        }))
    }
}

fn domain(text: &str) -> anyhow::Result<String> {
    let domain = text.trim_start_matches('@').to_lowercase();
    ensure!(
        !domain.is_empty() && domain.chars().all(|c| c.is_alphanumeric() || "-.".contains(c)),
        "auth.oidc.allowed_domains: `{text}` is not like example.com; list each subdomain by itself"
    );
    Ok(domain)
}
