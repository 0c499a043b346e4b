//! The `tls.acme` section.

use std::{net::SocketAddr, path::PathBuf};

use agentwire_server::settings::{Acme, Challenge};
use anyhow::{Context, bail, ensure};
use serde::{Deserialize, Serialize};
use url::{Host, Url};

use super::resolve::absolute;

const LETS_ENCRYPT: &str = "https://acme-v02.api.letsencrypt.org/directory";

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Section {
    domains: Vec<String>,
    email: Option<String>,
    directory: Option<String>,
    ca_file: Option<PathBuf>,
    http_listen: Option<String>,
    dns_hook: Option<PathBuf>,
}

impl Section {
    pub fn resolve(&self, public_url: Option<&Url>) -> anyhow::Result<Option<Acme>> {
        if *self == Self::default() {
            return Ok(None);
        }
        let public_host = public_url.and_then(Url::host_str);
        let names = match (&self.domains[..], public_host) {
            ([], Some(host)) => vec![host],
            ([], None) => bail!("tls.acme needs the server's name: set tls.acme.domains or server.public_url"),
            (domains, _) => domains.iter().map(String::as_str).collect(),
        };
        let domains: Vec<String> = names.into_iter().map(domain).collect::<anyhow::Result<_>>()?;
        if let Some(host) = public_host.filter(|host| !domains.iter().any(|domain| domain == host)) {
            bail!("tls.acme.domains must include {host}, which server.public_url names");
        }
        let directory = self.directory.clone().unwrap_or_else(|| LETS_ENCRYPT.to_owned());
        ensure!(
            Url::parse(&directory).is_ok_and(|url| url.scheme() == "https"),
            "tls.acme.directory: `{directory}` is not like {LETS_ENCRYPT}"
        );
        let challenge = match (&self.http_listen, &self.dns_hook) {
            (None, None) => Challenge::TlsAlpn,
            (Some(text), None) => Challenge::Http(
                text.parse::<SocketAddr>()
                    .with_context(|| format!("tls.acme.http_listen: `{text}` is not like 0.0.0.0:80"))?,
            ),
            (None, Some(hook)) => Challenge::Dns(absolute(hook)?),
            (Some(_), Some(_)) => bail!("set tls.acme.http_listen or tls.acme.dns_hook, not both"),
        };
        let ca_file = self.ca_file.as_deref().map(absolute).transpose()?;
        Ok(Some(Acme { domains, email: self.email.clone(), directory, ca_file, challenge }))
    }
}

/// In lower case and ASCII, as certificates have it.
fn domain(text: &str) -> anyhow::Result<String> {
    match Host::parse(text) {
        Ok(Host::Domain(name)) if name.chars().all(|c| c.is_ascii_alphanumeric() || "-.".contains(c)) => Ok(name),
        _ => bail!("tls.acme.domains: `{text}` is not a name like agents.example.com; addresses and wildcards are not"),
    }
}
