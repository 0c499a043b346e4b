//! The calls to the provider.

use std::time::Duration;

use anyhow::{Context, bail, ensure};
use jsonwebtoken::jwk::Jwk;
use reqwest::{Client, RequestBuilder, header, redirect};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;
use url::{Url, form_urlencoded};

use super::admission::Claims;
use crate::{
    error::{Code, Error, Result},
    settings::{Oidc, is_private_channel},
};

/// A person is waiting.
const CALL_TIMEOUT: Duration = Duration::from_secs(10);
/// Holds thousands of groups.
const MAX_ANSWER_BYTES: usize = 1 << 20;
/// Of the provider's own words for a failure.
const MAX_CAUSE_CHARS: usize = 300;

#[derive(Deserialize)]
struct Metadata {
    issuer: String,
    authorization_endpoint: String,
    token_endpoint: String,
    jwks_uri: String,
    userinfo_endpoint: Option<String>,
    #[serde(default)]
    token_endpoint_auth_methods_supported: Vec<String>,
}

#[derive(Deserialize)]
pub struct Tokens {
    pub id_token: String,
    pub access_token: String,
}

pub struct Provider<'a> {
    oidc: &'a Oidc,
    client: Client,
    metadata: Metadata,
}

impl<'a> Provider<'a> {
    pub async fn discover(oidc: &'a Oidc) -> Result<Self> {
        let found = async {
            // Reading the system's certificates takes a while.
            let build = || Client::builder().redirect(redirect::Policy::none()).timeout(CALL_TIMEOUT).build();
            let client = tokio::task::spawn_blocking(build).await??;
            let document = format!("{}/.well-known/openid-configuration", oidc.issuer.trim_end_matches('/'));
            let metadata: Metadata = json(client.get(document)).await?;
            ensure!(
                metadata.issuer == oidc.issuer,
                "it calls itself `{}`; set auth.oidc.issuer to that",
                metadata.issuer
            );
            let endpoints = [&metadata.authorization_endpoint, &metadata.token_endpoint, &metadata.jwks_uri];
            let is_private = |text: &String| Url::parse(text).is_ok_and(|url| is_private_channel(&url));
            ensure!(
                endpoints.into_iter().chain(&metadata.userinfo_endpoint).all(is_private),
                "one of its endpoints is not HTTPS"
            );
            Ok(Self { oidc, client, metadata })
        };
        found.await.map_err(failed("describe itself"))
    }

    pub fn authorization_endpoint(self) -> Result<Url> {
        self.metadata.authorization_endpoint.parse().map_err(Error::internal)
    }

    pub async fn redeem(&self, code: &str, verifier: &str, redirect_uri: &str) -> Result<Tokens> {
        let Oidc { client_id, client_secret, .. } = self.oidc;
        let mut fields = vec![
            ("grant_type", "authorization_code"),
            ("code", code),
            ("code_verifier", verifier),
            ("redirect_uri", redirect_uri),
        ];
        let mut request = self.client.post(&self.metadata.token_endpoint);
        let methods = &self.metadata.token_endpoint_auth_methods_supported;
        match client_secret {
            Some(secret) if methods.is_empty() || methods.iter().any(|method| method == "client_secret_basic") => {
                let encoded = |text: &str| form_urlencoded::byte_serialize(text.as_bytes()).collect::<String>();
                request = request.basic_auth(encoded(client_id), Some(encoded(secret)));
            }
            Some(secret) => fields.extend([("client_id", &**client_id), ("client_secret", &**secret)]),
            None => fields.push(("client_id", client_id)),
        }
        json(request.form(&fields)).await.map_err(failed("accept the sign-in"))
    }

    /// Leaves out keys of a kind that we cannot read.
    pub async fn keys(&self) -> Result<Vec<Jwk>> {
        #[derive(Deserialize)]
        struct Set {
            keys: Vec<Value>,
        }
        let set: Set = json(self.client.get(&self.metadata.jwks_uri)).await.map_err(failed("give its keys"))?;
        Ok(set.keys.into_iter().filter_map(|key| serde_json::from_value(key).ok()).collect())
    }

    pub async fn user_info(&self, access_token: &str) -> Result<Option<Claims>> {
        let Some(endpoint) = &self.metadata.userinfo_endpoint else { return Ok(None) };
        json(self.client.get(endpoint).bearer_auth(access_token)).await.map(Some).map_err(failed("describe you"))
    }
}

async fn json<T: DeserializeOwned>(request: RequestBuilder) -> anyhow::Result<T> {
    let mut response = request.header(header::ACCEPT, "application/json").send().await?;
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        body.extend(chunk);
        ensure!(body.len() <= MAX_ANSWER_BYTES, "its answer is over {MAX_ANSWER_BYTES} bytes");
    }
    if !response.status().is_success() {
        let problem: Value = serde_json::from_slice(&body).unwrap_or_default();
        let words: Vec<&str> = ["error", "error_description"].iter().filter_map(|key| problem[key].as_str()).collect();
        bail!("it answered {} {}", response.status().as_u16(), words.join(": "));
    }
    serde_json::from_slice(&body).context("its answer is not OpenID Connect's")
}

fn failed(step: &'static str) -> impl Fn(anyhow::Error) -> Error {
    move |error| {
        let cause: String = format!("{error:#}").chars().filter(|c| !c.is_control()).take(MAX_CAUSE_CHARS).collect();
        let detail = format!("The sign-in provider did not {step}: {}.", cause.trim_end());
        tracing::warn!("{detail}");
        Error::new(Code::SsoFailed, detail)
    }
}
