//! The settings of logs and metrics.

use agentwire_server::settings::MetricsEndpoint;
use anyhow::{Context, bail, ensure};
use serde::{Deserialize, Serialize};

/// Nothing limits how often it is guessed at.
const MIN_TOKEN_BYTES: usize = 16;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum LogFormat {
    #[default]
    Text,
    Json,
}

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Metrics {
    listen: Option<String>,
    token: Option<String>,
    anonymous: bool,
}

impl Metrics {
    pub fn resolve(&self) -> anyhow::Result<Option<MetricsEndpoint>> {
        let Some(listen) = &self.listen else { return Ok(None) };
        let listen =
            listen.parse().ok().with_context(|| format!("metrics.listen: `{listen}` is not like 127.0.0.1:9464"))?;
        // A token from a file or a Secret often ends with a line break.
        let token = self.token.as_deref().map(str::trim);
        match (token, self.anonymous) {
            (Some(token), false) => {
                ensure!(token.len() >= MIN_TOKEN_BYTES, "metrics.token needs at least {MIN_TOKEN_BYTES} characters");
            }
            (None, true) => {}
            (Some(_), true) => bail!("set metrics.token or metrics.anonymous, not both"),
            (None, false) => bail!(
                "metrics.listen needs metrics.token; set metrics.anonymous instead only if a firewall guards that port"
            ),
        }
        Ok(Some(MetricsEndpoint { listen, token: token.map(str::to_owned) }))
    }
}
