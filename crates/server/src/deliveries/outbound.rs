//! The HTTP client for addresses that users supply.
//!
//! The resolver itself applies the address rules, so the address that was judged is the one that is dialled. There are
//! no redirects and no proxy, since either would pick another.

use std::{
    error::Error as _,
    net::{IpAddr, SocketAddr},
    sync::{Arc, OnceLock},
    time::Duration,
};

use anyhow::{Context, anyhow};
use chrono::{DateTime, Utc};
use ipnet::IpNet;
use nix::sys::socket::SockaddrStorage;
use reqwest::{
    Client,
    dns::{Addrs, Name, Resolve, Resolving},
    header::RETRY_AFTER,
    redirect,
};
use url::Url;

use super::addresses::{self, Refusal};
use crate::error::{Error, Result};

/// For one attempt, from the look-up to the answer.
pub const TIMEOUT: Duration = Duration::from_secs(10);
/// Saving an address does not wait long for DNS: it is judged again whenever it is called.
const EARLY_CHECK_TIME: Duration = Duration::from_secs(2);
/// Enough for a service's reason.
const MAX_EXCERPT_CHARS: usize = 200;

pub struct Letter {
    pub url: Url,
    pub headers: Vec<(&'static str, String)>,
    pub body: Vec<u8>,
}

pub struct Answer {
    pub status: u16,
    pub retry_after: Option<Duration>,
    /// The start of the body.
    pub excerpt: String,
}

pub struct Outbound {
    https: Route,
    http: Route,
}

struct Route {
    guard: Guard,
    /// Made on first use: reading the system's certificates takes time, and fails on a host that has none.
    client: OnceLock<Client>,
}

#[derive(Clone)]
struct Guard {
    allowed: Arc<[IpNet]>,
    encrypted: bool,
}

impl Outbound {
    pub fn new(allowed: &[IpNet]) -> Self {
        let route = |encrypted| Route { guard: Guard { allowed: allowed.into(), encrypted }, client: OnceLock::new() };
        Self { https: route(true), http: route(false) }
    }

    /// Parses an address that is being saved, and refuses one that the rules would refuse now.
    pub async fn accept(&self, field: &str, text: &str) -> Result<Url> {
        let url = addresses::parse(field, text)?;
        let guard = &self.route(&url).guard;
        let verdict = match addresses::literal(&url) {
            Some(address) => Ok(guard.admit(vec![address])),
            None => tokio::time::timeout(EARLY_CHECK_TIME, guard.look_up(url.host_str().unwrap_or_default())).await,
        };
        match verdict {
            Ok(Err(error)) if error.is::<Refusal>() => Err(Error::invalid(format!("{field}: {error}"))),
            _ => Ok(url),
        }
    }

    /// The error is for the user to read.
    pub async fn post(&self, Letter { url, headers, body }: Letter) -> Result<Answer, String> {
        let route = self.route(&url);
        let admitted = addresses::literal(&url).map(|address| route.guard.admit(vec![address])).transpose();
        let client = admitted.and_then(|_| route.client()).map_err(|error| format!("{error:#}"))?;
        let request = headers.into_iter().fold(client.post(url), |request, (name, value)| request.header(name, value));
        let mut response = request.body(body).send().await.map_err(explain)?;
        let retry_after = response.headers().get(RETRY_AFTER).and_then(|value| wait(value.to_str().ok()?, Utc::now()));
        let start = response.chunk().await.ok().flatten().unwrap_or_default();
        Ok(Answer {
            status: response.status().as_u16(),
            retry_after,
            excerpt: String::from_utf8_lossy(&start).trim().chars().take(MAX_EXCERPT_CHARS).collect(),
        })
    }

    fn route(&self, url: &Url) -> &Route {
        if url.scheme() == "https" { &self.https } else { &self.http }
    }
}

impl Route {
    fn client(&self) -> anyhow::Result<&Client> {
        if let Some(client) = self.client.get() {
            return Ok(client);
        }
        let builder = Client::builder()
            .user_agent(concat!("AgentWire/", env!("CARGO_PKG_VERSION")))
            .dns_resolver(self.guard.clone())
            .redirect(redirect::Policy::none())
            .no_proxy()
            .timeout(TIMEOUT);
        let builder = if self.guard.encrypted { builder } else { builder.tls_certs_only([]) };
        let client = builder.build().context("The server cannot use https. Is ca-certificates installed?")?;
        Ok(self.client.get_or_init(|| client))
    }
}

impl Guard {
    async fn look_up(&self, name: &str) -> anyhow::Result<Vec<IpAddr>> {
        let found = tokio::net::lookup_host((name, 0)).await.map_err(|_| anyhow!("The name {name} was not found."))?;
        self.admit(found.map(|socket| socket.ip()).collect())
    }

    /// Keeps those that may be called. A name often has one address for each IP version, of which one is listed.
    fn admit(&self, mut candidates: Vec<IpAddr>) -> anyhow::Result<Vec<IpAddr>> {
        let (own, mut refusal) = (own_networks()?, None);
        candidates.retain(|&address| {
            addresses::judge(address, self.encrypted, &self.allowed, &own).map_err(|why| refusal = Some(why)).is_ok()
        });
        match refusal {
            Some(refusal) if candidates.is_empty() => Err(refusal.into()),
            _ => Ok(candidates),
        }
    }
}

impl Resolve for Guard {
    fn resolve(&self, name: Name) -> Resolving {
        let guard = self.clone();
        Box::pin(async move {
            let admitted = guard.look_up(name.as_str()).await?;
            Ok(Box::new(admitted.into_iter().map(|address| SocketAddr::new(address, 0))) as Addrs)
        })
    }
}

/// `Retry-After` holds seconds or a date.
fn wait(header: &str, now: DateTime<Utc>) -> Option<Duration> {
    let until_date = || (DateTime::parse_from_rfc2822(header).ok()?.to_utc() - now).to_std().ok();
    header.parse().ok().map(Duration::from_secs).or_else(until_date)
}

/// Read each time, since interfaces come and go.
fn own_networks() -> anyhow::Result<Vec<IpNet>> {
    let ip = |socket: SockaddrStorage| match socket.as_sockaddr_in() {
        Some(v4) => Some(IpAddr::from(v4.ip())),
        None => socket.as_sockaddr_in6().map(|v6| v6.ip().into()),
    };
    let interfaces = nix::ifaddrs::getifaddrs().context("The server cannot list its own addresses")?;
    Ok(interfaces.filter_map(|it| IpNet::with_netmask(ip(it.address?)?, ip(it.netmask?)?).ok()).collect())
}

/// Only the innermost cause: the outer ones repeat the address, which may be a secret.
fn explain(error: reqwest::Error) -> String {
    if error.is_timeout() {
        return format!("There was no answer within {} seconds.", TIMEOUT.as_secs());
    }
    let cause = std::iter::successors(error.source(), |&cause| cause.source()).last();
    cause.map_or_else(|| "The call failed.".to_owned(), ToString::to_string)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wait_is_given_in_seconds_or_as_a_date() {
        let now = "2027-01-04T12:00:00Z".parse().unwrap();
        let waits = ["90", "Mon, 04 Jan 2027 12:01:30 GMT", "Mon, 04 Jan 2027 11:00:00 GMT", "soon"];
        assert_eq!(waits.map(|header| wait(header, now).map(|it| it.as_secs())), [Some(90), Some(90), None, None]);
    }
}
