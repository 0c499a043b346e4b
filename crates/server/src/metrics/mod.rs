//! What this replica counts as it works. No label comes from a caller, so the number of series is bounded.

mod census;
pub mod endpoint;

use std::{sync::Arc, time::Instant};

use agentwire_protocol::api::RequestStatus;
use axum::{
    extract::{MatchedPath, Request, State},
    middleware::Next,
    response::Response,
};
use prometheus_client::{
    metrics::{counter::Counter, family::Family, gauge::Gauge, histogram::Histogram, info::Info},
    registry::Registry,
};

use crate::{app::App, store::drafts::Standing};

const PREFIX: &str = "agentwire";
const METHODS: [&str; 7] = ["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "CONNECT"];
const DURATION_BUCKETS: [f64; 10] = [0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.25, 1.0, 5.0, 30.0];

type Label<V = &'static str> = [(&'static str, V); 1];
type Route = (Label, Label<Arc<str>>);

pub struct Metrics {
    registry: Registry,
    requests: Family<(Route, Label<u16>), Counter>,
    durations: Family<Route, Histogram>,
    sockets: Family<Label, Gauge>,
    rulings: Family<Label, Counter>,
}

#[derive(Clone, Copy)]
pub enum SocketKind {
    Terminal,
    Events,
    Forward,
}

/// Counts as one open socket until it is dropped.
pub struct OpenSocket(Gauge);

impl Drop for OpenSocket {
    fn drop(&mut self) {
        self.0.dec();
    }
}

impl Default for Metrics {
    fn default() -> Self {
        let (requests, sockets, rulings) = (Family::default(), Family::default(), Family::default());
        let durations: Family<Route, Histogram> = Family::new_with_constructor(|| Histogram::new(DURATION_BUCKETS));
        let mut registry = Registry::with_prefix(PREFIX);
        registry.register("build", "The running version", Info::new([("version", env!("CARGO_PKG_VERSION"))]));
        registry.register("http_requests", "Answered HTTP requests", requests.clone());
        registry.register("http_request_duration_seconds", "Time until an answer's head", durations.clone());
        registry.register("sockets", "Open WebSockets", sockets.clone());
        registry.register("rulings", "Permission requests, by what policy made of them", rulings.clone());
        Self { registry, requests, durations, sockets, rulings }
    }
}

impl Metrics {
    pub fn open_socket(&self, kind: SocketKind) -> OpenSocket {
        let kind = match kind {
            SocketKind::Terminal => "terminal",
            SocketKind::Events => "events",
            SocketKind::Forward => "forward",
        };
        let gauge = self.sockets.get_or_create_owned(&[("kind", kind)]);
        gauge.inc();
        OpenSocket(gauge)
    }

    pub fn count_ruling(&self, standing: &Standing) {
        let effect = match standing {
            Standing::Pending { .. } => "ask",
            Standing::Settled(RequestStatus::Granted) => "allow",
            Standing::Settled(_) => "deny",
        };
        self.rulings.get_or_create(&[("effect", effect)]).inc();
    }
}

/// Middleware. A request counts under its route's pattern, never its path.
pub async fn count_request(State(app): State<App>, request: Request, next: Next) -> Response {
    if app.settings.metrics.is_none() {
        return next.run(request).await;
    }
    let method = METHODS.into_iter().find(|known| *known == request.method()).unwrap_or("other");
    let pattern = request.extensions().get::<MatchedPath>().map_or("other", MatchedPath::as_str);
    let pattern = pattern.strip_prefix(app.settings.base_path()).filter(|it| it.starts_with('/')).unwrap_or(pattern);
    let route = ([("method", method)], [("route", pattern.into())]);
    let started = Instant::now();
    let response = next.run(request).await;
    app.metrics.durations.get_or_create(&route).observe(started.elapsed().as_secs_f64());
    app.metrics.requests.get_or_create(&(route, [("status", response.status().as_u16())])).inc();
    response
}
