//! Which server the commands call.

use std::{
    env, fmt, fs,
    net::{IpAddr, SocketAddr},
    path::PathBuf,
};

use anyhow::{Context, anyhow, ensure};
use serde::{Deserialize, Serialize};
use url::{Host, Url};

use super::{Query, StoredLogin, trust::Fingerprint};
use crate::variable;

const DEFAULT_PORT: u16 = 8765;

#[derive(Clone, Debug)]
pub struct Server {
    base: Url,
    /// With it, that certificate is accepted and no other.
    pub fingerprint: Option<Fingerprint>,
}

impl Server {
    /// `AGENTWIRE_URL`, else the stored login's, else `portal.url` of the settings, else this machine's.
    pub fn from_environment() -> anyhow::Result<Self> {
        if let Some(url) = variable("AGENTWIRE_URL") {
            return Self::at(&url).context("AGENTWIRE_URL");
        }
        match StoredLogin::read()? {
            Some(login) => Self::at(&login.url),
            None => Self::at(&configured_url()?),
        }
    }

    /// With the fingerprint of `AGENTWIRE_FINGERPRINT`, or the one that is stored for it.
    pub fn at(address: &str) -> anyhow::Result<Self> {
        let mut server = Self::parse(address)?;
        ensure!(
            server.is_encrypted() || server.is_local() || variable("AGENTWIRE_ALLOW_HTTP").as_deref() == Some("1"),
            "{server} would get your credential unencrypted; use https, or set AGENTWIRE_ALLOW_HTTP=1"
        );
        if server.is_encrypted() {
            let stored = || StoredLogin::read().ok()?.filter(|login| login.url == server.url())?.fingerprint;
            let fingerprint = variable("AGENTWIRE_FINGERPRINT").or_else(stored).map(|text| text.parse());
            server.fingerprint = fingerprint.transpose().map_err(|error| anyhow!("AGENTWIRE_FINGERPRINT: {error}"))?;
        }
        Ok(server)
    }

    /// Without a scheme, this machine is `http` and any other is `https`.
    pub fn parse(address: &str) -> anyhow::Result<Self> {
        if !address.contains("://") {
            let plain = Self::parse(&format!("http://{address}"))?;
            return if plain.is_local() { Ok(plain) } else { Self::parse(&format!("https://{address}")) };
        }
        let usable = |url: &Url| {
            matches!(url.scheme(), "http" | "https") && url.as_str() == url.origin().ascii_serialization() + url.path()
        };
        // The text is not repeated, since it may hold a password.
        let base = Url::parse(address).ok().filter(usable);
        let base = base.context("the server's address must be like https://example.com or http://127.0.0.1:8765")?;
        Ok(Self { base, fingerprint: None })
    }

    pub fn pinned(&self, fingerprint: Option<Fingerprint>) -> Self {
        Self { fingerprint, ..self.clone() }
    }

    /// Without a slash at the end.
    pub fn url(&self) -> &str {
        self.base.as_str().trim_end_matches('/')
    }

    pub fn is_encrypted(&self) -> bool {
        self.base.scheme() == "https"
    }

    pub fn is_local(&self) -> bool {
        match self.base.host() {
            Some(Host::Ipv4(address)) => address.is_loopback(),
            Some(Host::Ipv6(address)) => address.is_loopback(),
            host => host == Some(Host::Domain("localhost")),
        }
    }

    pub(super) fn locate(&self, path: &str, query: Query<'_>) -> Url {
        let mut url = self.base.clone();
        url.set_path(&format!("{}{path}", self.base.path().trim_end_matches('/')));
        if !query.is_empty() {
            url.query_pairs_mut().extend_pairs(query);
        }
        url
    }
}

impl fmt::Display for Server {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.url())
    }
}

/// A file of settings, in the user's own directory or else the machine's.
pub fn in_usual_directories(name: &str) -> Option<PathBuf> {
    let usual = [env::home_dir().map(|home| home.join(".agentwire")), Some("/etc/agentwire".into())];
    usual.into_iter().flatten().map(|dir| dir.join(name)).find(|file| file.exists())
}

/// What a client needs of `config.yaml`. The server warns about keys that are not known.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Settings {
    portal: Section,
    server: Section,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Section {
    url: Option<String>,
    public_url: Option<String>,
    host: Option<String>,
    port: Option<u16>,
}

fn configured_url() -> anyhow::Result<String> {
    if let Some(url) = variable("AGENTWIRE_PORTAL__URL") {
        return Ok(url);
    }
    let mut settings = Settings::default();
    if let Some(file) = in_usual_directories("config.yaml") {
        let text = fs::read_to_string(&file).with_context(|| format!("cannot read {}", file.display()))?;
        settings = agentwire_recipe::yaml::read(&file.display().to_string(), &text)?.0;
    }
    let Settings { portal, server } = settings;
    let listening = || listen_url(server.host.as_deref().unwrap_or("127.0.0.1"), server.port.unwrap_or(DEFAULT_PORT));
    Ok(portal.url.or(server.public_url).unwrap_or_else(listening))
}

/// Without a scheme where the host decides it, as it does for the server.
fn listen_url(host: &str, port: u16) -> String {
    match host.parse::<IpAddr>() {
        Ok(address) if address.is_unspecified() => format!("https://localhost:{port}"),
        Ok(address) => SocketAddr::new(address, port).to_string(),
        Err(_) => format!("{host}:{port}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn addresses_are_read_as_people_type_them() {
        for (typed, url) in [
            ("example.com", "https://example.com"),
            ("example.com:8765/agents/", "https://example.com:8765/agents"),
            ("localhost:8765", "http://localhost:8765"),
            ("[::1]:8765", "http://[::1]:8765"),
            ("HTTPS://Example.com:443/", "https://example.com"),
        ] {
            assert_eq!(Server::parse(typed).unwrap().url(), url);
        }
        for typed in ["", "ftp://example.com", "https://me:secret@example.com", "https://example.com/?a=b"] {
            assert!(!Server::parse(typed).unwrap_err().to_string().contains("secret"));
        }
    }

    #[test]
    fn a_server_on_this_machine_has_tls_unless_it_listens_on_loopback() {
        for (host, url) in [("::1", "http://[::1]:1"), ("0.0.0.0", "https://localhost:1"), ("box", "https://box:1")] {
            assert_eq!(Server::parse(&listen_url(host, 1)).unwrap().url(), url);
        }
    }

    #[test]
    fn a_call_stays_below_the_sub_path() {
        let url = Server::parse("https://example.com/agents/").unwrap().locate("/api/me", &[("name", "a&b=c")]);
        assert_eq!(url.as_str(), "https://example.com/agents/api/me?name=a%26b%3Dc");
    }
}
