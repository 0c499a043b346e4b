//! The caller's signed-in devices, and pairing one more.

use agentwire_protocol::api::{AcceptPairing, Login, OneTimeLink, Page, SignedIn};
use axum::{extract::State, http::StatusCode};
use utoipa_axum::{router::OpenApiRouter, routes};
use uuid::Uuid;

use super::{
    extract::{Idempotency, Json, Paging, Path, Query},
    links::LinkBase,
    sign_in::{Newcomer, Welcome},
};
use crate::{
    app::App,
    authorize::{Authorized, ManageAccount},
    error::Result,
    store::{
        links::{self, Link, Parties},
        logins::{self, Proof},
    },
};

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(list_logins, revoke_other_logins))
        .routes(routes!(revoke_login))
        .routes(routes!(offer_pairing, withdraw_pairing))
        .routes(routes!(accept_pairing))
}

/// The caller's signed-in devices, newest first
#[utoipa::path(get, path = "/api/me/logins", tag = "account", params(Paging),
    responses((status = 200, description = "One page", body = Page<Login>)))]
async fn list_logins(
    State(app): State<App>,
    by: Authorized<ManageAccount>,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<Login>>> {
    logins::list(app.db(), &by, &paging.window()?).await.map(Json)
}

/// Sign out every device but this one
#[utoipa::path(delete, path = "/api/me/logins", tag = "account",
    responses((status = 204, description = "Signed out, and their sockets closed")))]
async fn revoke_other_logins(State(app): State<App>, by: Authorized<ManageAccount>) -> Result<StatusCode> {
    logins::revoke_others(app.db(), &by).await.map(|()| StatusCode::NO_CONTENT)
}

/// Sign out one device
#[utoipa::path(delete, path = "/api/me/logins/{id}", tag = "account", params(("id" = Uuid, Path)),
    responses((status = 204, description = "Signed out, and its sockets closed")))]
async fn revoke_login(
    State(app): State<App>,
    by: Authorized<ManageAccount>,
    Path(id): Path<Uuid>,
) -> Result<StatusCode> {
    logins::revoke(app.db(), &by, id).await.map(|()| StatusCode::NO_CONTENT)
}

/// Make a link that signs another device in as the caller
///
/// It works once, for five minutes, while this login lasts. It replaces the caller's earlier one.
#[utoipa::path(post, path = "/api/me/pairing", tag = "account", params(Idempotency),
    responses((status = 201, description = "The link", body = OneTimeLink)))]
async fn offer_pairing(
    State(app): State<App>,
    by: Authorized<ManageAccount>,
    base: LinkBase,
    idempotency: Idempotency,
) -> Result<(StatusCode, Json<OneTimeLink>)> {
    let issued = links::offer_pairing(app.db(), &app.keys, &by, idempotency.attempt(&by).as_ref()).await?;
    Ok(base.created(issued))
}

/// Withdraw the caller's pairing link
#[utoipa::path(delete, path = "/api/me/pairing", tag = "account",
    responses((status = 204, description = "There is none any more")))]
async fn withdraw_pairing(State(app): State<App>, by: Authorized<ManageAccount>) -> Result<StatusCode> {
    links::withdraw_pairing(app.db(), &by).await.map(|()| StatusCode::NO_CONTENT)
}

/// Sign in, with a pairing link
#[utoipa::path(post, path = "/api/auth/pair", tag = "sign-in", security(()), request_body = AcceptPairing,
    responses((status = 200, description = "Signed in", body = SignedIn)))]
async fn accept_pairing(
    State(app): State<App>,
    newcomer: Newcomer,
    Json(pairing): Json<AcceptPairing>,
) -> Result<Welcome> {
    app.sign_in_limits.try_link(app.db(), newcomer.peer.address).await?;
    match Link::Pairing.redeem(app.db(), &pairing.secret).await? {
        Parties { user: Some(user), login: Some(login), .. } => {
            newcomer.log_in(&app, user, Proof::Pairing(login)).await
        }
        _ => Err(Link::Pairing.refusal()),
    }
}
