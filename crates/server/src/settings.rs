//! What the operator decides. The binary reads it from the config file, the environment and flags.

use std::{borrow::Cow, net::SocketAddr, path::PathBuf, sync::Arc};

use agentwire_policy::RuleSet;
use agentwire_protocol::runner::Variables;
use agentwire_recipe::{AgentConfig, Consent};
use ipnet::IpNet;
use url::Url;

pub struct Settings {
    pub listen: SocketAddr,
    /// Where people reach the server, if not at the listen address. It may have a sub-path.
    pub public_url: Option<Url>,
    /// Peers that end TLS for us, and whose `X-Forwarded-For` is believed.
    pub trusted_proxies: Vec<IpNet>,
    pub certificate: Option<CertificateFiles>,
    /// Without one, the server runs a private cluster.
    pub database_url: Option<String>,
    pub database_bin_dir: Option<PathBuf>,
    pub first_admin: Option<FirstAdmin>,
    pub access_token_seconds: u32,
    pub permission_timeout_seconds: u32,
    pub agent: AgentConfig,
    pub consent: Consent,
    /// The rules of the `patterns.yaml` beside the config file.
    pub team_patterns: Option<Arc<RuleSet>>,
    /// Given to every instance.
    pub passed_variables: Variables,
    pub portal: fn(&str) -> Option<Asset>,
}

pub struct CertificateFiles {
    pub chain: PathBuf,
    pub key: PathBuf,
}

pub struct FirstAdmin {
    pub email: String,
    pub password: String,
}

/// One file of the portal.
pub struct Asset {
    pub content_type: String,
    pub bytes: Cow<'static, [u8]>,
}

impl Settings {
    /// The sub-path without its last slash: empty at the root.
    pub(crate) fn base_path(&self) -> &str {
        self.public_url.as_ref().map_or("", |url| url.path().trim_end_matches('/'))
    }
}
