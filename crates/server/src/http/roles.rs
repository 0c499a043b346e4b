//! Roles, and a user's preferences for new instances.

use agentwire_protocol::api::{Choices, Page, Role, RoleSource, SavedRole};
use agentwire_recipe::{built_in_roles, check_role_name, parse_role};
use axum::{extract::State, http::StatusCode};
use utoipa_axum::{router::OpenApiRouter, routes};

use super::extract::{Json, Path};
use crate::{
    app::App,
    authorize::{Administer, Authorized, ManageAccount, ViewInstances},
    error::{Error, Result},
    recipes,
    store::roles::{self, Shelf},
};

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(list_roles))
        .routes(routes!(save_own_role, remove_own_role))
        .routes(routes!(save_team_role, remove_team_role))
        .routes(routes!(get_preferences, set_preferences))
}

/// The caller's roles, the team's and the built-in ones
///
/// Of two with one name, the first counts. A project's own roles come before all of these.
#[utoipa::path(get, path = "/api/roles", tag = "roles", responses((status = 200, description = "All of them", body = Page<Role>)))]
async fn list_roles(State(app): State<App>, by: Authorized<ViewInstances>) -> Result<Json<Page<Role>>> {
    let mut items = roles::visible(app.db(), &by).await?;
    items.extend_from_slice(built_in_roles());
    Ok(Json(Page { items, next_cursor: None }))
}

/// Create or replace one of the caller's roles
///
/// Instances that are running keep what they started with.
#[utoipa::path(put, path = "/api/me/roles/{name}", tag = "roles", params(("name" = String, Path)),
    request_body = RoleSource, responses((status = 200, description = "As it was read", body = SavedRole)))]
async fn save_own_role(
    State(app): State<App>,
    by: Authorized<ManageAccount>,
    Path(name): Path<String>,
    Json(body): Json<RoleSource>,
) -> Result<Json<SavedRole>> {
    save(&app, Shelf::Own(&by), &name, &body.source).await
}

/// Remove one of the caller's roles
#[utoipa::path(delete, path = "/api/me/roles/{name}", tag = "roles", params(("name" = String, Path)),
    responses((status = 204, description = "Removed")))]
async fn remove_own_role(
    State(app): State<App>,
    by: Authorized<ManageAccount>,
    Path(name): Path<String>,
) -> Result<StatusCode> {
    remove(&app, Shelf::Own(&by), &name).await
}

/// Create or replace a role for the whole team
#[utoipa::path(put, path = "/api/team/roles/{name}", tag = "roles", params(("name" = String, Path)),
    request_body = RoleSource, responses((status = 200, description = "As it was read", body = SavedRole)))]
async fn save_team_role(
    State(app): State<App>,
    by: Authorized<Administer>,
    Path(name): Path<String>,
    Json(body): Json<RoleSource>,
) -> Result<Json<SavedRole>> {
    save(&app, Shelf::Team(&by), &name, &body.source).await
}

/// Remove one of the team's roles
#[utoipa::path(delete, path = "/api/team/roles/{name}", tag = "roles", params(("name" = String, Path)),
    responses((status = 204, description = "Removed")))]
async fn remove_team_role(
    State(app): State<App>,
    by: Authorized<Administer>,
    Path(name): Path<String>,
) -> Result<StatusCode> {
    remove(&app, Shelf::Team(&by), &name).await
}

async fn save(app: &App, shelf: Shelf<'_>, name: &str, source: &str) -> Result<Json<SavedRole>> {
    let name = check_role_name(name)?;
    let (role, warnings) = parse_role(&format!("{name}.md"), source, shelf.scope())
        .map_err(|fault| Error::invalid(format!("source: {fault}")))?;
    if role.name != name {
        return Err(Error::invalid(format!(
            "source names the role `{}`, but it is being saved as `{name}`.",
            role.name
        )));
    }
    roles::put(app.db(), &shelf, &role).await?;
    Ok(Json(SavedRole { role, warnings }))
}

async fn remove(app: &App, shelf: Shelf<'_>, name: &str) -> Result<StatusCode> {
    roles::remove(app.db(), &shelf, &check_role_name(name)?).await.map(|()| StatusCode::NO_CONTENT)
}

/// What the caller's new instances run as, unless the request or the project says otherwise
#[utoipa::path(get, path = "/api/me/preferences", tag = "account", responses((status = 200, description = "The preferences", body = Choices)))]
async fn get_preferences(State(app): State<App>, by: Authorized<ViewInstances>) -> Result<Json<Choices>> {
    roles::preferences(app.db(), &by).await.map(Json)
}

/// Replace the caller's preferences
#[utoipa::path(put, path = "/api/me/preferences", tag = "account", request_body = Choices,
    responses((status = 200, description = "As they were stored", body = Choices)))]
async fn set_preferences(
    State(app): State<App>,
    by: Authorized<ManageAccount>,
    Json(choices): Json<Choices>,
) -> Result<Json<Choices>> {
    let choices = recipes::check(choices)?;
    let stored = roles::visible(app.db(), &by).await?;
    let exists = |name: &&String| stored.iter().chain(built_in_roles()).any(|role| role.name == **name);
    if let Some(name) = choices.roles.iter().flatten().find(|name| !exists(name)) {
        return Err(Error::invalid(format!("roles: there is no role `{name}`.")));
    }
    roles::set_preferences(app.db(), &by, &choices).await?;
    Ok(Json(choices))
}
