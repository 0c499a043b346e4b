//! A client of the HTTP API, for commands that talk to a server.

use std::{env, time::Duration};

use agentwire_protocol::api::Problem;
use anyhow::{Context, anyhow, bail};
use serde::{Serialize, de::DeserializeOwned};
use ureq::{
    Agent, Body,
    http::Response,
    tls::{RootCerts, TlsConfig},
};

use crate::config::Config;

const DEFAULT_URL: &str = "http://127.0.0.1:8765";
const TIMEOUT: Duration = Duration::from_secs(60);
/// A page of the audit log holds whole inputs.
const MAX_ANSWER_BYTES: u64 = 256 << 20;

pub struct Client {
    agent: Agent,
    url: String,
    authorization: String,
}

impl Client {
    /// The server is `AGENTWIRE_URL`, else `portal.url` of the settings, else the default address.
    pub fn from_environment() -> anyhow::Result<Self> {
        let token = variable("AGENTWIRE_TOKEN").context("set AGENTWIRE_TOKEN to a token from the portal's settings")?;
        let url = match variable("AGENTWIRE_URL") {
            Some(url) => url,
            None => Config::load(None)?.portal_url().unwrap_or_else(|| DEFAULT_URL.into()),
        };
        let tls = TlsConfig::builder().root_certs(RootCerts::PlatformVerifier);
        let mut config = Agent::config_builder().tls_config(tls.build()).timeout_global(Some(TIMEOUT));
        // A proxy could not reach this machine's loopback, and must not see the token.
        if url.starts_with("http:") {
            config = config.proxy(None);
        }
        let agent = config.http_status_as_error(false).max_redirects(0).build().into();
        Ok(Self { agent, url: url.trim_end_matches('/').to_owned(), authorization: format!("Bearer {token}") })
    }

    pub fn get<T: DeserializeOwned>(&self, path: &str, query: &[(&str, &str)]) -> anyhow::Result<T> {
        let request = self.agent.get(format!("{}{path}", self.url)).header("authorization", &self.authorization);
        let body = self.body(request.query_pairs(query.iter().copied()).call())?;
        serde_json::from_slice(&body).with_context(|| format!("{} does not answer like an AgentWire server", self.url))
    }

    pub fn post(&self, path: &str, body: &impl Serialize) -> anyhow::Result<()> {
        let request = self.agent.post(format!("{}{path}", self.url)).header("authorization", &self.authorization);
        self.body(request.content_type("application/json").send(serde_json::to_vec(body)?)).map(drop)
    }

    fn body(&self, sent: Result<Response<Body>, ureq::Error>) -> anyhow::Result<Vec<u8>> {
        let mut response = sent.map_err(|error| anyhow!("cannot reach {}: {error}", self.url))?;
        let body = response.body_mut().with_config().limit(MAX_ANSWER_BYTES).read_to_vec()?;
        match serde_json::from_slice::<Problem>(&body) {
            _ if response.status().is_success() => Ok(body),
            Ok(problem) => bail!("{}", problem.detail),
            Err(_) => bail!("{} answered {}", self.url, response.status()),
        }
    }
}

/// An empty variable counts as unset.
pub fn variable(name: &str) -> Option<String> {
    env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}
