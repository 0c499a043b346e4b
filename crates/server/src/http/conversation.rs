//! What an instance's agent has said and planned. The owner's runner keeps it, also after the instance has ended.

use agentwire_protocol::{
    api::{MAX_TODOS, Page, Todo, Transcript},
    runner::{Call, TranscriptPart},
};
use axum::extract::State;
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{
    extract::{Json, Paging, Query},
    handles::Hosted,
};
use crate::{
    app::App,
    authorize::{OnInstance, ViewInstances},
    error::{Error, Result},
    runners,
    store::instances::external,
};

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(list_todos)).routes(routes!(get_transcript))
}

/// The agent's own list of todos
///
/// Empty without the capability `todo_tracking`.
#[utoipa::path(get, path = "/api/instances/{id}/todos", tag = "instances", params(("id" = Uuid, Path)),
    responses((status = 200, description = "All of them", body = Page<Todo>)))]
async fn list_todos(State(app): State<App>, on: OnInstance<ViewInstances>) -> Result<Json<Page<Todo>>> {
    let mut items: Vec<Todo> = match on.row().is_external() {
        true => external::todos(app.db(), &on).await?,
        false => runners::call(&app, &on, Call::Todos { instance: on.row().id }).await?,
    };
    items.truncate(MAX_TODOS);
    Ok(Json(Page { items, next_cursor: None }))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct TranscriptQuery {
    /// The `changes_cursor` of an earlier answer. Only entries that were added or have changed since then are sent.
    since: Option<u64>,
}

/// The conversation, in the same shape for every agent
///
/// The first page has the newest entries, and `cursor` leads to older ones. Empty without the capability
/// `transcript_access`.
#[utoipa::path(get, path = "/api/instances/{id}/transcript", tag = "instances",
    params(("id" = Uuid, Path), TranscriptQuery, Paging),
    responses((status = 200, description = "One page", body = Transcript)))]
async fn get_transcript(
    State(app): State<App>,
    Hosted(on): Hosted<ViewInstances>,
    Query(query): Query<TranscriptQuery>,
    Query(paging): Query<Paging>,
) -> Result<Json<Transcript>> {
    let window = paging.window()?;
    let part = match (query.since, window.after) {
        (None, before) => TranscriptPart::Before(before),
        (Some(since), None) => TranscriptPart::ChangedSince(since),
        (Some(_), Some(_)) => return Err(Error::invalid("since and cursor lead in opposite directions: give one.")),
    };
    runners::call(&app, &on, Call::Transcript { instance: on.row().id, part, limit: window.limit }).await.map(Json)
}
