//! `say`: a few words from an instance to whoever follows the event stream.

use agentwire_protocol::api::NewSaying;
use axum::{extract::State, http::StatusCode};
use utoipa_axum::{router::OpenApiRouter, routes};

use super::extract::Json;
use crate::{
    app::App,
    authorize::{OnInstance, Speak},
    error::{Code, Error, Result},
    store::sayings,
    validate,
};

/// A few spoken paragraphs.
pub const MAX_TEXT_BYTES: usize = 4 << 10;
/// Its instances report to whoever started them.
const SILENT_ROLE: &str = "worker";

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(say))
}

/// Say something as an instance
///
/// It becomes an `instance.said` event. An instance's own token may call this, unless the instance is a worker.
#[utoipa::path(post, path = "/api/instances/{id}/say", tag = "instances", params(("id" = Uuid, Path)),
    request_body = NewSaying, responses((status = 204, description = "Sent")))]
async fn say(State(app): State<App>, on: OnInstance<Speak>, Json(saying): Json<NewSaying>) -> Result<StatusCode> {
    if on.row().roles.iter().any(|role| role == SILENT_ROLE) {
        return Err(Error::new(Code::Forbidden, "A worker cannot use `say`."));
    }
    let text = saying.text.trim();
    validate::text("text", text, MAX_TEXT_BYTES)?;
    if text.is_empty() {
        return Err(Error::new(Code::InvalidInput, "`text` is blank."));
    }
    let policy = app.policies.current(&app, on.by()).await?;
    sayings::add(app.db(), &on, &policy.mask.text(text)).await.map(|()| StatusCode::NO_CONTENT)
}
