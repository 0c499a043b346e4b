//! From what the operator wrote to what the server and the sandbox are given: defaults, and checks.

use std::{
    env,
    net::{IpAddr, SocketAddr, ToSocketAddrs},
    path::{self, Path, PathBuf},
    time::Duration,
};

use agentwire_protocol::runner::Variables;
use agentwire_recipe::Consent;
use agentwire_server::{
    MAX_TIMEOUT_SECONDS,
    settings::{CertificateFiles, FirstAdmin, Settings},
};
use anyhow::{Context, bail, ensure};
use ipnet::{IpNet, Ipv4Net};
use url::Url;

use super::Config;
use crate::portal;

const DEFAULT_HOST: &str = "127.0.0.1";
const DEFAULT_PORT: u16 = 8765;
const DEFAULT_ACCESS_TOKEN_SECONDS: u32 = 600;
const DEFAULT_PERMISSION_TIMEOUT_SECONDS: u32 = 3600;
/// With a delay of 5 s, this fits the 30 s that Kubernetes gives a pod to end.
const DEFAULT_DRAIN_TIMEOUT_SECONDS: u32 = 20;
/// Far above the uids that distributions, systemd and rootless containers hand out.
const DEFAULT_FIRST_UID: u32 = 2_000_000_000;
const ROOT_DATA_DIR: &str = "/var/lib/agentwire";

impl Config {
    pub fn data_dir(&self) -> anyhow::Result<PathBuf> {
        match &self.data_dir {
            Some(dir) => absolute(dir),
            None if nix::unistd::geteuid().is_root() => Ok(ROOT_DATA_DIR.into()),
            None => absolute(Path::new("~/.agentwire/data")),
        }
    }

    pub fn tools_dir(&self) -> anyhow::Result<PathBuf> {
        self.tools_dir.as_deref().map_or_else(|| Ok(self.data_dir()?.join("tools")), absolute)
    }

    pub fn sandbox_settings(&self) -> anyhow::Result<agentwire_sandbox::Settings> {
        Ok(agentwire_sandbox::Settings {
            data_dir: self.data_dir()?,
            tools_dir: self.tools_dir()?,
            mounts: self.sandbox.mounts.iter().map(|path| absolute(path)).collect::<anyhow::Result<_>>()?,
            hidden: self
                .file
                .iter()
                .chain(&self.tls.key_file)
                .map(|path| absolute(path))
                .collect::<anyhow::Result<_>>()?,
            host_ports: self.sandbox.host_ports.clone(),
            offline: self.sandbox.offline,
            blocked_networks: sandbox_networks("sandbox.blocked_networks", &self.sandbox.blocked_networks)?,
            allowed_networks: sandbox_networks("sandbox.allowed_networks", &self.sandbox.allowed_networks)?,
            first_uid: self.sandbox.first_uid.unwrap_or(DEFAULT_FIRST_UID),
            max_landlock_abi: self.sandbox.max_landlock_abi,
        })
    }

    pub fn server_settings(&self, listen: Option<SocketAddr>) -> anyhow::Result<Settings> {
        let certificate = match (&self.tls.cert_file, &self.tls.key_file) {
            (Some(chain), Some(key)) => Some(CertificateFiles { chain: absolute(chain)?, key: absolute(key)? }),
            (None, None) => None,
            _ => bail!("set both tls.cert_file and tls.key_file, or neither"),
        };
        let public_url = self.server.public_url.as_deref().map(public_url).transpose()?;
        let acme = self.tls.acme.resolve(public_url.as_ref())?;
        ensure!(certificate.is_none() || acme.is_none(), "set tls.acme or tls.cert_file, not both");
        let first_admin = match (variable("AGENTWIRE_ADMIN_EMAIL"), variable("AGENTWIRE_ADMIN_PASSWORD")) {
            (Some(email), Some(password)) => Some(FirstAdmin { email, password }),
            (None, None) => None,
            _ => bail!("set both AGENTWIRE_ADMIN_EMAIL and AGENTWIRE_ADMIN_PASSWORD, or neither"),
        };
        self.agent.check()?;
        let consent = Consent {
            bypass: self.permissions.allow_bypass.unwrap_or(true),
            unverified: self.permissions.allow_unverified,
        };
        let in_bypass = self.agent.agents_in_bypass();
        if consent.bypass && !in_bypass.is_empty() {
            tracing::warn!(
                "the mode is `bypass` for {}: tool calls run unasked unless a rule asks",
                in_bypass.join(", ")
            );
        }
        let drain_timeout = seconds("server.drain_timeout", self.server.drain_timeout, DEFAULT_DRAIN_TIMEOUT_SECONDS)?;
        let database = self.database()?;
        Ok(Settings {
            agent: self.agent.clone(),
            consent,
            listen: listen.map_or_else(|| self.listen_address(), Ok)?,
            public_url,
            trusted_proxies: self
                .server
                .trusted_proxies
                .iter()
                .map(|text| network("server.trusted_proxies", text))
                .collect::<anyhow::Result<_>>()?,
            drain_delay: Duration::from_secs(self.server.drain_delay.into()),
            drain_timeout: Duration::from_secs(drain_timeout.into()),
            metrics: self.metrics.resolve()?,
            certificate,
            acme,
            oidc: self.auth.oidc.resolve()?,
            database_url: database.url,
            database_bin_dir: database.bin_dir,
            first_admin,
            access_token_seconds: seconds(
                "auth.access_token_seconds",
                self.auth.access_token_seconds,
                DEFAULT_ACCESS_TOKEN_SECONDS,
            )?,
            permission_timeout_seconds: seconds(
                "permissions.timeout",
                self.permissions.timeout,
                DEFAULT_PERMISSION_TIMEOUT_SECONDS,
            )?,
            notifications: self.notifications.resolve()?,
            team_patterns: self.team_patterns()?,
            passed_variables: self.passed_variables()?,
            portal: portal::asset,
        })
    }

    pub fn database(&self) -> anyhow::Result<agentwire_server::upkeep::Database> {
        let bin_dir = self.database.bin_dir.as_deref().map(absolute).transpose()?;
        Ok(agentwire_server::upkeep::Database { url: variable("DATABASE_URL"), bin_dir })
    }

    fn listen_address(&self) -> anyhow::Result<SocketAddr> {
        let host = self.server.host.as_deref().unwrap_or(DEFAULT_HOST);
        let addresses = (host, self.server.port.unwrap_or(DEFAULT_PORT)).to_socket_addrs();
        addresses
            .ok()
            .and_then(|mut all| all.next())
            .with_context(|| format!("server.host: `{host}` is not an address or a known name"))
    }

    fn passed_variables(&self) -> anyhow::Result<Variables> {
        let mut passed = Variables::new();
        for name in &self.sandbox.pass_env {
            agentwire_server::check_variable_name(name).context("sandbox.pass_env")?;
            match variable(name) {
                Some(value) => drop(passed.insert(name.clone(), value)),
                None => tracing::warn!("sandbox.pass_env names {name}, which the server's environment does not have"),
            }
        }
        Ok(passed)
    }
}

pub(super) fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

/// No shell expands the `~` in a config file.
pub(super) fn absolute(path: &Path) -> anyhow::Result<PathBuf> {
    match path.strip_prefix("~") {
        Ok(rest) => Ok(env::home_dir().context("HOME is not set; give an absolute path with --data-dir")?.join(rest)),
        Err(_) => path::absolute(path).with_context(|| format!("`{}` is not a usable path", path.display())),
    }
}

fn seconds(setting: &str, value: Option<u32>, default: u32) -> anyhow::Result<u32> {
    let value = value.unwrap_or(default);
    ensure!((1..=MAX_TIMEOUT_SECONDS).contains(&value), "{setting} must be from 1 to {MAX_TIMEOUT_SECONDS} seconds");
    Ok(value)
}

fn public_url(text: &str) -> anyhow::Result<Url> {
    // The sub-path goes into routes, cookies and HTML as it is.
    let plain =
        |path: &str| !path.contains("//") && path.chars().all(|c| c.is_ascii_alphanumeric() || "/-_.~".contains(c));
    let usable = |url: &Url| {
        matches!(url.scheme(), "http" | "https")
            && plain(url.path())
            && url.as_str() == url.origin().ascii_serialization() + url.path()
    };
    let url = Url::parse(text).ok().filter(usable);
    url.with_context(|| {
        format!("server.public_url: `{text}` is not like https://example.com or https://example.com/agents")
    })
}

/// `private` stands for the ranges that LANs and VPNs use.
fn sandbox_networks(setting: &str, texts: &[String]) -> anyhow::Result<Vec<Ipv4Net>> {
    const PRIVATE: [&str; 4] = ["10.0.0.0/8", "100.64.0.0/10", "172.16.0.0/12", "192.168.0.0/16"];
    let spelled_out = texts.iter().flat_map(|text| if text == "private" { PRIVATE.to_vec() } else { vec![&**text] });
    let parsed = spelled_out.map(|text| match network(setting, text)? {
        IpNet::V4(network) => Ok(network),
        IpNet::V6(_) => bail!("{setting}: `{text}` is IPv6, which a sandbox's own network does not have"),
    });
    parsed.collect()
}

pub(super) fn network(setting: &str, text: &str) -> anyhow::Result<IpNet> {
    let network = text.parse().ok().or_else(|| text.parse::<IpAddr>().ok().map(IpNet::from));
    network.with_context(|| format!("{setting}: `{text}` is not an address or a network like 10.0.0.0/8"))
}
