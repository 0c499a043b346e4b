//! What holds for every request: who the peer is, no foreign Origin, a fair share, and the browser's security headers.

use std::net::{IpAddr, SocketAddr};

use axum::{
    extract::{ConnectInfo, Request, State},
    http::{HeaderMap, HeaderName, HeaderValue, Method, header},
    middleware::Next,
    response::{IntoResponse, Response},
};
use ipnet::IpNet;

use crate::{
    app::App,
    error::{Code, Error, Result},
};

/// xterm.js injects style elements, so styles may be inline. Scripts never are.
const CONTENT_SECURITY_POLICY: &str = "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; \
    object-src 'none'; base-uri 'self'; form-action 'self'; frame-ancestors 'none'";
const DEFAULT_HEADERS: [(HeaderName, &str); 4] = [
    (header::CONTENT_SECURITY_POLICY, CONTENT_SECURITY_POLICY),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (header::REFERRER_POLICY, "same-origin"),
    (header::CACHE_CONTROL, "no-store"),
];

#[derive(Clone, Copy)]
pub struct Peer {
    /// Absent for a sandbox, which calls through the relay.
    pub address: Option<IpAddr>,
    /// The browser is on HTTPS, whoever ends it.
    pub secure: bool,
}

pub async fn guard(State(app): State<App>, mut request: Request, next: Next) -> Response {
    let socket = request.extensions().get::<ConnectInfo<SocketAddr>>().map(|socket| socket.ip().to_canonical());
    let headers = request.headers();
    let peer = Peer {
        address: socket.map(|socket| client_address(socket, headers, &app.settings.trusted_proxies)),
        // These headers can only make the rules stricter, so anyone's are believed.
        secure: app.serves_tls
            || text(headers, "x-forwarded-proto") == Some("https")
            || text(headers, "origin").is_some_and(|origin| origin.starts_with("https:")),
    };
    let mut response = match check_origin(&app, &request, peer) {
        Ok(()) => {
            request.extensions_mut().insert(peer);
            app.fairness.call(next.run(request)).await
        }
        Err(error) => error.into_response(),
    };
    for (name, value) in DEFAULT_HEADERS {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}

pub fn text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

/// A browser sends `Origin` with every WebSocket and every call that changes something. Other clients need none.
fn check_origin(app: &App, request: &Request, peer: Peer) -> Result<()> {
    let headers = request.headers();
    let own = match headers.get(header::ORIGIN).map(|origin| origin.to_str().unwrap_or_default()) {
        None => {
            request.method() == Method::GET || matches!(text(headers, "sec-fetch-site"), None | Some("same-origin"))
        }
        Some(origin) => {
            let host = text(headers, "host").or(request.uri().authority().map(|authority| authority.as_str()));
            let scheme = if peer.secure { "https://" } else { "http://" };
            origin.strip_prefix(scheme).is_some_and(|origin_host| Some(origin_host) == host)
                || app.settings.public_url.as_ref().is_some_and(|url| url.origin().ascii_serialization() == origin)
        }
    };
    let refusal =
        "The request's Origin is another site. Behind a proxy, set server.public_url to the address that people use.";
    if own { Ok(()) } else { Err(Error::new(Code::ForeignOrigin, refusal)) }
}

/// The nearest hop that is not one of our proxies. Anything further left is the client's own claim.
fn client_address(socket: IpAddr, headers: &HeaderMap, proxies: &[IpNet]) -> IpAddr {
    let forwarded = headers.get_all("x-forwarded-for").into_iter().rev();
    let mut hops = forwarded.flat_map(|list| list.to_str().unwrap_or_default().rsplit(','));
    let mut address = socket;
    while proxies.iter().any(|proxy| proxy.contains(&address))
        && let Some(Ok(previous)) = hops.next().map(|hop| hop.trim().parse::<IpAddr>())
    {
        address = previous.to_canonical();
    }
    address
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_trusted_proxy_names_the_client() {
        for (socket, forwarded, client) in [
            ("192.0.2.1", "198.51.100.1", "192.0.2.1"),
            ("10.0.0.1", "198.51.100.1", "198.51.100.1"),
            ("10.0.0.1", "203.0.113.9, 198.51.100.1, 10.0.0.2", "198.51.100.1"),
            ("10.0.0.1", "junk", "10.0.0.1"),
        ] {
            let headers = HeaderMap::from_iter([("x-forwarded-for".parse().unwrap(), forwarded.parse().unwrap())]);
            let found = client_address(socket.parse().unwrap(), &headers, &["10.0.0.0/8".parse().unwrap()]);
            assert_eq!(found.to_string(), client);
        }
    }
}
