//! Inputs of handlers. They wrap axum's extractors so that a rejection is a problem like any other.

use std::str::FromStr;

use agentwire_protocol::json::{self, MAX_BODY_DEPTH};
use axum::{
    body::{Body, Bytes, HttpBody},
    extract::{FromRequest, FromRequestParts, Request},
    http::{header, request::Parts},
    response::{IntoResponse, Response},
};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use utoipa::IntoParams;

use crate::{
    app::App,
    authorize::{Authorized, Right},
    error::{Code, Error, Result},
    fairness,
    keys::Purpose,
    store::{Window, idempotency::Attempt},
    validate,
};

const DEFAULT_PAGE_ITEMS: u32 = 50;
const MAX_PAGE_ITEMS: u32 = 200;
pub const MAX_IDEMPOTENCY_KEY_CHARS: usize = 255;
/// Parsing, judging and storing more than this takes milliseconds.
const LARGE_BODY_BYTES: usize = 256 << 10;

pub struct Json<T>(pub T);

impl<T: DeserializeOwned> FromRequest<App> for Json<T> {
    type Rejection = Error;

    async fn from_request(request: Request, app: &App) -> Result<Self> {
        let (parts, body) = request.into_parts();
        let body = read(&parts, body, app).await?;
        parse(parts, body).await.map(Self)
    }
}

async fn read(parts: &Parts, body: Body, app: &App) -> Result<Bytes> {
    let body = Bytes::from_request(Request::from_parts(parts.clone(), body), app).await?;
    if body.len() > LARGE_BODY_BYTES {
        fairness::expect_long_stretch().await;
    }
    Ok(body)
}

async fn parse<T: DeserializeOwned>(parts: Parts, body: Bytes) -> Result<T> {
    // serde would take an array's items for the fields, in the order in which we happen to declare them.
    if body.trim_ascii_start().starts_with(b"[") {
        return Err(Error::invalid("The body must be a JSON object, not an array."));
    }
    if !json::deeper_than(&body, MAX_BODY_DEPTH).is_empty() {
        return Err(Error::invalid(format!("The body's JSON is nested over the limit of {MAX_BODY_DEPTH} levels.")));
    }
    Ok(axum::Json::from_request(Request::from_parts(parts, Body::from(body)), &()).await?.0)
}

impl<T: Serialize> IntoResponse for Json<T> {
    fn into_response(self) -> Response {
        axum::Json(self.0).into_response()
    }
}

#[derive(FromRequestParts)]
#[from_request(via(axum::extract::Query), rejection(Error))]
pub struct Query<T>(pub T);

#[derive(FromRequestParts)]
#[from_request(via(axum::extract::Path), rejection(Error))]
pub struct Path<T>(pub T);

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Paging {
    /// 50 by default.
    #[param(minimum = 1, maximum = 200)]
    limit: Option<u32>,
    /// The `next_cursor` of the page before.
    cursor: Option<String>,
}

impl Paging {
    pub fn bad_cursor() -> Error {
        Error::invalid("cursor is not a next_cursor of this list.")
    }

    pub fn window<K: FromStr>(&self) -> Result<Window<K>> {
        let limit = validate::number("limit", self.limit.unwrap_or(DEFAULT_PAGE_ITEMS), 1..=MAX_PAGE_ITEMS)?;
        let parse = |cursor: &String| cursor.parse().ok().filter(|_| !cursor.contains('\0'));
        let after = self.cursor.as_ref().map(|cursor| parse(cursor).ok_or_else(Self::bad_cursor));
        Ok(Window { limit, after: after.transpose()? })
    }
}

#[derive(IntoParams)]
#[into_params(parameter_in = Header)]
pub struct Idempotency {
    /// A retry with the same key and body, within 48 hours, answers with what the first call created.
    #[param(rename = "Idempotency-Key", nullable = false)]
    key: Option<String>,
    #[param(ignore)]
    fingerprint: Vec<u8>,
}

impl Idempotency {
    pub fn attempt<R: Right>(self, by: &Authorized<R>) -> Option<Attempt> {
        Some(Attempt {
            caller: by.confined_to().unwrap_or(by.user_id()),
            key: self.key?,
            fingerprint: self.fingerprint,
        })
    }
}

fn idempotency_key(parts: &Parts) -> Result<Option<String>> {
    let key = parts.headers.get("idempotency-key").map(|key| {
        let key = key.to_str().map_err(|_| Error::new(Code::MalformedRequest, "Idempotency-Key must be ASCII."))?;
        validate::line("Idempotency-Key", key, MAX_IDEMPOTENCY_KEY_CHARS).map(str::to_owned)
    });
    key.transpose()
}

/// For a body that is too large to hold: the key is bound to the route, the query and the body's length.
impl FromRequestParts<App> for Idempotency {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        let call = format!("{}\n{:?}", parts.uri, parts.headers.get(header::CONTENT_LENGTH));
        Ok(Self {
            key: idempotency_key(parts)?,
            fingerprint: app.keys.sign(Purpose::RequestFingerprint, call.as_bytes()),
        })
    }
}

/// The JSON body of a call that creates something, with its `Idempotency-Key`. No body, or null, stands for `{}`.
pub struct CreatingOrDefault<T>(pub T, pub Idempotency);

impl<T: DeserializeOwned + Default> FromRequest<App> for CreatingOrDefault<T> {
    type Rejection = Error;

    async fn from_request(request: Request, app: &App) -> Result<Self> {
        if request.body().is_end_stream() {
            return Idempotency::from_request(request, app).await.map(|idempotency| Self(T::default(), idempotency));
        }
        let Creating::<Option<T>>(value, idempotency) = Creating::from_request(request, app).await?;
        Ok(Self(value.unwrap_or_default(), idempotency))
    }
}

/// The JSON body of a call that creates something, with its `Idempotency-Key`.
pub struct Creating<T>(pub T, pub Idempotency);

impl<T: DeserializeOwned> FromRequest<App> for Creating<T> {
    type Rejection = Error;

    async fn from_request(request: Request, app: &App) -> Result<Self> {
        let (parts, body) = request.into_parts();
        let key = idempotency_key(&parts)?;
        let body = read(&parts, body, app).await?;
        // Keyed, because a body may hold a password.
        let sign =
            |_| app.keys.sign(Purpose::RequestFingerprint, &[parts.uri.path().as_bytes(), b"\n", &body].concat());
        let fingerprint = key.as_ref().map(sign).unwrap_or_default();
        Ok(Self(parse(parts, body).await?, Idempotency { key, fingerprint }))
    }
}
