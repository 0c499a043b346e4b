//! The address that a one-time link begins with.

use std::convert::Infallible;

use agentwire_protocol::api::OneTimeLink;
use axum::{
    extract::FromRequestParts,
    http::{StatusCode, request::Parts},
};

use super::{edge::text, extract::Json};
use crate::{app::App, store::links::Issued};

/// The public URL. Without one, a server on all addresses knows itself only as localhost, and the caller's browser
/// knows better. The edge has checked that its Origin is this server.
pub struct LinkBase(pub String);

impl FromRequestParts<App> for LinkBase {
    type Rejection = Infallible;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, Infallible> {
        let origin = text(&parts.headers, "origin").filter(|_| app.settings.public_url.is_none());
        Ok(Self(origin.unwrap_or(&app.url).to_owned()))
    }
}

impl LinkBase {
    pub fn created(&self, Issued { link, secret, expires_at }: Issued) -> (StatusCode, Json<OneTimeLink>) {
        (StatusCode::CREATED, Json(OneTimeLink { url: link.url(&self.0, &secret), expires_at }))
    }
}
