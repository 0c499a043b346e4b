//! What the operator decides. The binary reads it from the config file, the environment and flags.

use std::{borrow::Cow, net::SocketAddr, path::PathBuf, sync::Arc, time::Duration};

use agentwire_policy::RuleSet;
use agentwire_protocol::runner::Variables;
use agentwire_recipe::{AgentConfig, Consent};
use chrono::TimeDelta;
use ipnet::IpNet;
use url::{Host, Url};

pub struct Settings {
    pub listen: SocketAddr,
    /// Where people reach the server, if not at the listen address. It may have a sub-path.
    pub public_url: Option<Url>,
    /// Peers that end TLS for us, and whose `X-Forwarded-For` is believed.
    pub trusted_proxies: Vec<IpNet>,
    /// How long a server that was told to stop goes on serving, though it is no longer ready.
    pub drain_delay: Duration,
    /// How long requests then have to finish.
    pub drain_timeout: Duration,
    pub metrics: Option<MetricsEndpoint>,
    pub certificate: Option<CertificateFiles>,
    pub acme: Option<Acme>,
    pub oidc: Option<Oidc>,
    /// Without one, the server runs a private cluster.
    pub database_url: Option<String>,
    pub database_bin_dir: Option<PathBuf>,
    pub first_admin: Option<FirstAdmin>,
    pub access_token_seconds: u32,
    pub permission_timeout_seconds: u32,
    pub notifications: Notifications,
    pub agent: AgentConfig,
    pub consent: Consent,
    /// The rules of the `patterns.yaml` beside the config file.
    pub team_patterns: Option<Arc<RuleSet>>,
    /// Given to every instance.
    pub passed_variables: Variables,
    pub portal: fn(&str) -> Option<Asset>,
}

pub struct MetricsEndpoint {
    pub listen: SocketAddr,
    /// Without one, whoever reaches the port may read.
    pub token: Option<String>,
}

pub struct CertificateFiles {
    pub chain: PathBuf,
    pub key: PathBuf,
}

#[derive(Clone)]
pub struct Acme {
    /// At least one.
    pub domains: Vec<String>,
    pub email: Option<String>,
    pub directory: String,
    /// The root of the authority's own HTTPS certificate, where the system does not trust it.
    pub ca_file: Option<PathBuf>,
    pub challenge: Challenge,
}

/// How the authority sees that the names are ours.
#[derive(Clone)]
pub enum Challenge {
    TlsAlpn,
    /// Where to listen for it.
    Http(SocketAddr),
    /// The program that sets and removes the record.
    Dns(PathBuf),
}

#[derive(Default)]
pub struct Oidc {
    /// Exactly as the provider writes it.
    pub issuer: String,
    pub client_id: String,
    pub client_secret: Option<String>,
    /// For the sign-in button.
    pub name: String,
    pub scopes: Vec<String>,
    /// In lower case.
    pub allowed_domains: Vec<String>,
    pub allowed_groups: Vec<String>,
    pub admin_group: Option<String>,
    pub groups_claim: String,
    pub login_life: TimeDelta,
}

/// Whether a secret that is sent there stays off the network, or is encrypted on it.
pub fn is_private_channel(url: &Url) -> bool {
    let loopback = match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    };
    url.scheme() == "https" || url.scheme() == "http" && loopback
}

pub struct Notifications {
    /// Where users' push, ntfy and webhook addresses may point, besides the public internet.
    pub allowed_networks: Vec<IpNet>,
    /// Whom a push service may write to.
    pub contact: Option<String>,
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
