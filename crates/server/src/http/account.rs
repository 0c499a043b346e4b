//! The caller's own account and variables, and the team's variables.

use agentwire_protocol::api::{Page, User, Variable, VariableValue};
use axum::{extract::State, http::StatusCode};
use utoipa_axum::{router::OpenApiRouter, routes};

use super::extract::{Json, Paging, Path, Query};
use crate::{
    app::App,
    authorize::{Authorized, ManageAccount, ManageTeam, ReadProfile},
    error::Result,
    store::{
        Window,
        variables::{self, Holder},
    },
    validate::{self, MAX_NAME_CHARS},
};

/// Holds a certificate chain or a service account's key, and is well under the kernel's limit for one variable.
pub const MAX_VALUE_BYTES: usize = 32 << 10;

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(get_me))
        .routes(routes!(list_variables))
        .routes(routes!(set_variable, remove_variable))
        .routes(routes!(list_team_variables))
        .routes(routes!(set_team_variable, remove_team_variable))
}

/// The caller
#[utoipa::path(get, path = "/api/me", tag = "account", responses((status = 200, description = "The user", body = User)))]
async fn get_me(by: Authorized<ReadProfile>) -> Json<User> {
    Json(by.caller().user().clone())
}

/// The names of the caller's variables
#[utoipa::path(get, path = "/api/me/env", tag = "account", params(Paging),
    responses((status = 200, description = "One page", body = Page<Variable>)))]
pub async fn list_variables(
    State(app): State<App>,
    by: Authorized<ManageAccount>,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<Variable>>> {
    variables::list(app.db(), &by, &window(&paging)?).await.map(Json)
}

/// Store a variable for the caller's new instances
///
/// It is encrypted at rest and never read back. Names that AgentWire, a gate or the loader rely on are refused.
#[utoipa::path(put, path = "/api/me/env/{name}", tag = "account", params(("name" = String, Path)),
    request_body = VariableValue, responses((status = 204, description = "Stored")))]
pub async fn set_variable(
    State(app): State<App>,
    by: Authorized<ManageAccount>,
    Path(name): Path<String>,
    Json(body): Json<VariableValue>,
) -> Result<StatusCode> {
    set(&app, &by, &name, &body.value).await
}

/// Remove a variable
#[utoipa::path(delete, path = "/api/me/env/{name}", tag = "account", params(("name" = String, Path)),
    responses((status = 204, description = "Removed")))]
pub async fn remove_variable(
    State(app): State<App>,
    by: Authorized<ManageAccount>,
    Path(name): Path<String>,
) -> Result<StatusCode> {
    remove(&app, &by, &name).await
}

/// The names of the team's variables
#[utoipa::path(get, path = "/api/team/env", tag = "account", params(Paging),
    responses((status = 200, description = "One page", body = Page<Variable>)))]
async fn list_team_variables(
    State(app): State<App>,
    by: Authorized<ManageAccount>,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<Variable>>> {
    variables::list_team(app.db(), &by, &window(&paging)?).await.map(Json)
}

/// Store a variable for everyone's new instances
///
/// Any user can read it in a shell. A user's own variable of the same name wins. The same names are refused.
#[utoipa::path(put, path = "/api/team/env/{name}", tag = "users", params(("name" = String, Path)),
    request_body = VariableValue, responses((status = 204, description = "Stored")))]
async fn set_team_variable(
    State(app): State<App>,
    by: Authorized<ManageTeam>,
    Path(name): Path<String>,
    Json(body): Json<VariableValue>,
) -> Result<StatusCode> {
    set(&app, &by, &name, &body.value).await
}

/// Remove a variable of the team's
#[utoipa::path(delete, path = "/api/team/env/{name}", tag = "users", params(("name" = String, Path)),
    responses((status = 204, description = "Removed")))]
async fn remove_team_variable(
    State(app): State<App>,
    by: Authorized<ManageTeam>,
    Path(name): Path<String>,
) -> Result<StatusCode> {
    remove(&app, &by, &name).await
}

fn window(paging: &Paging) -> Result<Window<String>> {
    let window = paging.window::<String>()?;
    window.after.as_deref().map(validate::variable_name).transpose().map_err(|_| Paging::bad_cursor())?;
    Ok(window)
}

async fn set<R: Holder>(app: &App, by: &Authorized<R>, name: &str, value: &str) -> Result<StatusCode> {
    validate::variable_name(name)?;
    validate::text("value", value, MAX_VALUE_BYTES)?;
    variables::set(app.db(), &app.keys, by, name, value).await.map(|()| StatusCode::NO_CONTENT)
}

async fn remove<R: Holder>(app: &App, by: &Authorized<R>, name: &str) -> Result<StatusCode> {
    validate::text("name", name, MAX_NAME_CHARS)?;
    variables::remove(app.db(), by, name).await.map(|()| StatusCode::NO_CONTENT)
}
