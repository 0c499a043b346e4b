//! `GET /metrics`, on a port of its own, which no proxy in front of the API can expose by accident.

use std::{io, net::TcpListener};

use axum::{
    Router,
    extract::State,
    http::{HeaderMap, header},
    response::{IntoResponse, Response},
    routing::get,
};
use prometheus_client::encoding::text::{encode, encode_registry};
use subtle::ConstantTimeEq;

use super::census;
use crate::{
    app::App,
    error::{Code, Error, Result},
    listen,
};

const CONTENT_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

/// Ends only if it fails. It goes on through a drain.
pub async fn serve(app: &App, listener: Option<TcpListener>) -> io::Result<()> {
    let Some(listener) = listener else { return std::future::pending().await };
    tracing::info!("metrics are at http://{}/metrics", listener.local_addr()?);
    let router = Router::new().route("/metrics", get(scrape)).with_state(app.clone());
    listen::serve(listener, None, &[], router, Default::default()).await
}

async fn scrape(State(app): State<App>, headers: HeaderMap) -> Result<Response> {
    if let Some(token) = app.settings.metrics.as_ref().and_then(|metrics| metrics.token.as_ref()) {
        let given = headers.get(header::AUTHORIZATION).and_then(|value| value.as_bytes().strip_prefix(b"Bearer "));
        if !bool::from(given.unwrap_or_default().ct_eq(token.as_bytes())) {
            return Err(Error::new(Code::Unauthenticated, "Send metrics.token as a bearer token."));
        }
    }
    let (census, mut text) = (census::take(&app).await, String::new());
    encode_registry(&mut text, &census)
        .and_then(|()| encode(&mut text, &app.metrics.registry))
        .map_err(Error::internal)?;
    Ok(([(header::CONTENT_TYPE, CONTENT_TYPE)], text).into_response())
}
