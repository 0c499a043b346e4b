//! Sharing an instance with colleagues.

use agentwire_protocol::api::{Colleague, Page, Share, ShareChange, SharingPolicy};
use axum::{extract::State, http::StatusCode};
use utoipa_axum::{router::OpenApiRouter, routes};
use uuid::Uuid;

use super::extract::{Json, Paging, Path, Query};
use crate::{
    app::App,
    authorize::{Administer, Authorized, LeaveInstance, ManageAccount, OnInstance, SeeInstances, ViewOwnInstances},
    error::{Error, Result},
    store::shares,
};

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(list_people))
        .routes(routes!(list_shares))
        .routes(routes!(set_share, revoke_share))
        .routes(routes!(get_sharing_policy, set_sharing_policy))
}

/// The people whom an instance can be shared with, oldest first
#[utoipa::path(get, path = "/api/people", tag = "sharing", params(Paging),
    responses((status = 200, description = "One page", body = Page<Colleague>)))]
async fn list_people(
    State(app): State<App>,
    by: Authorized<ManageAccount>,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<Colleague>>> {
    shares::colleagues(app.db(), &by, &paging.window()?).await.map(Json)
}

/// Whom one of the caller's instances is shared with
#[utoipa::path(get, path = "/api/instances/{id}/shares", tag = "sharing", params(("id" = Uuid, Path)),
    responses((status = 200, description = "All of them", body = Page<Share>)))]
async fn list_shares(State(app): State<App>, on: OnInstance<ViewOwnInstances>) -> Result<Json<Page<Share>>> {
    Ok(Json(Page { items: shares::list(app.db(), &on).await?, next_cursor: None }))
}

/// Share an instance with someone, or replace their rights
///
/// `view` reads the terminal, the conversation and the diff. `approve` decides its requests. `drive` types and prompts,
/// which is full shell access as the owner: to their files, agent logins and keys.
#[utoipa::path(put, path = "/api/instances/{id}/shares/{user_id}", tag = "sharing",
    params(("id" = Uuid, Path), ("user_id" = Uuid, Path)), request_body = ShareChange,
    responses((status = 200, description = "The share", body = Share)))]
async fn set_share(
    State(app): State<App>,
    by: Authorized<ManageAccount>,
    Path((id, user)): Path<(Uuid, Uuid)>,
    Json(ShareChange { mut rights }): Json<ShareChange>,
) -> Result<Json<Share>> {
    let on = by.instance(&app, id).await?;
    rights.sort_by_key(|&right| right as u8);
    rights.dedup();
    if rights.is_empty() {
        return Err(Error::invalid("rights must have at least one of: view, approve, drive. DELETE ends a share."));
    }
    if user == on.row().owner_id {
        return Err(Error::invalid("user_id is the instance's owner, who has every right already."));
    }
    shares::set(app.db(), &on, user, rights).await.map(Json)
}

/// End a share
///
/// The owner can end any, and a colleague their own.
#[utoipa::path(delete, path = "/api/instances/{id}/shares/{user_id}", tag = "sharing",
    params(("id" = Uuid, Path), ("user_id" = Uuid, Path)),
    responses((status = 204, description = "Ended, and its sockets closed")))]
async fn revoke_share(
    State(app): State<App>,
    by: Authorized<LeaveInstance>,
    Path((id, user)): Path<(Uuid, Uuid)>,
) -> Result<StatusCode> {
    shares::revoke(app.db(), &by.instance(&app, id).await?, user).await.map(|()| StatusCode::NO_CONTENT)
}

/// What a share may give
#[utoipa::path(get, path = "/api/team/sharing", tag = "sharing",
    responses((status = 200, description = "The policy", body = SharingPolicy)))]
async fn get_sharing_policy(State(app): State<App>, _by: Authorized<SeeInstances>) -> Result<Json<SharingPolicy>> {
    shares::policy(app.db()).await.map(Json)
}

/// Switch the right `drive` on or off, for everyone
///
/// While it is off, those who were given it only view.
#[utoipa::path(put, path = "/api/team/sharing", tag = "sharing", request_body = SharingPolicy,
    responses((status = 204, description = "Set")))]
async fn set_sharing_policy(
    State(app): State<App>,
    by: Authorized<Administer>,
    Json(policy): Json<SharingPolicy>,
) -> Result<StatusCode> {
    shares::set_policy(app.db(), &by, policy).await.map(|()| StatusCode::NO_CONTENT)
}
