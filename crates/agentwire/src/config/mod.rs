//! Settings as the operator writes them: defaults < `config.yaml` < `AGENTWIRE_SECTION__KEY` < flags.

mod acme;
mod kubernetes;
mod load;
mod notifications;
mod operations;
mod resolve;
mod sso;

use std::path::PathBuf;

use agentwire_recipe::AgentConfig;
use serde::{Deserialize, Serialize};

pub use self::operations::LogFormat;

pub const FILE_NAME: &str = "config.yaml";

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Config {
    /// The file that was read.
    #[serde(skip)]
    pub file: Option<PathBuf>,
    pub data_dir: Option<PathBuf>,
    pub tools_dir: Option<PathBuf>,
    pub log_format: LogFormat,
    server: Server,
    metrics: operations::Metrics,
    tls: Tls,
    database: Database,
    auth: Auth,
    permissions: Permissions,
    notifications: notifications::Section,
    sandbox: Sandbox,
    kubernetes: agentwire_kubernetes::Settings,
    agent: AgentConfig,
    portal: Portal,
}

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Server {
    host: Option<String>,
    port: Option<u16>,
    public_url: Option<String>,
    trusted_proxies: Vec<String>,
    drain_delay: u16,
    drain_timeout: Option<u32>,
}

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Tls {
    cert_file: Option<PathBuf>,
    key_file: Option<PathBuf>,
    acme: acme::Section,
}

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Database {
    bin_dir: Option<PathBuf>,
}

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Auth {
    access_token_seconds: Option<u32>,
    oidc: sso::Section,
}

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Permissions {
    timeout: Option<u32>,
    allow_bypass: Option<bool>,
    allow_unverified: bool,
}

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Portal {
    /// The server that client commands call.
    url: Option<String>,
}

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Sandbox {
    host_ports: Vec<u16>,
    mounts: Vec<PathBuf>,
    pass_env: Vec<String>,
    offline: bool,
    blocked_networks: Vec<String>,
    allowed_networks: Vec<String>,
    first_uid: Option<u32>,
    max_landlock_abi: Option<u32>,
}
