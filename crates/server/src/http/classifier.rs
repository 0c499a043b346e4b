//! How the end of a turn is judged.

use agentwire_protocol::api::ClassifierChoice;
use axum::{extract::State, http::StatusCode};
use utoipa_axum::{router::OpenApiRouter, routes};

use super::extract::Json;
use crate::{
    app::App,
    authorize::{Authorized, ManageAccount},
    error::Result,
    store::classifier,
};

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(get_classifier, set_classifier))
}

/// What tells `waiting_input` from `idle` for the caller
#[utoipa::path(get, path = "/api/me/classifier", tag = "account",
    responses((status = 200, description = "The choice", body = ClassifierChoice)))]
async fn get_classifier(State(app): State<App>, by: Authorized<ManageAccount>) -> Result<Json<ClassifierChoice>> {
    Ok(Json(ClassifierChoice { classifier: classifier::of(app.db(), &by).await? }))
}

/// Choose the classifier for instances that start from now on
#[utoipa::path(put, path = "/api/me/classifier", tag = "account", request_body = ClassifierChoice,
    responses((status = 204, description = "Chosen")))]
async fn set_classifier(
    State(app): State<App>,
    by: Authorized<ManageAccount>,
    Json(choice): Json<ClassifierChoice>,
) -> Result<StatusCode> {
    classifier::set(app.db(), &by, choice.classifier).await.map(|()| StatusCode::NO_CONTENT)
}
