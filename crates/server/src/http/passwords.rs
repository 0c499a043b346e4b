//! Changing one's password, and an admin's link for someone who has lost theirs.

use agentwire_protocol::api::{OneTimeLink, PasswordChange};
use axum::{extract::State, http::StatusCode};
use utoipa_axum::{router::OpenApiRouter, routes};
use uuid::Uuid;

use super::{
    extract::{Idempotency, Json, Path},
    links::LinkBase,
};
use crate::{
    app::App,
    authorize::{Authorized, ManageAccount, ManageTeam},
    error::{Code, Error, Result},
    store::{audit::Entry, passwords},
    validate,
};

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(change_password)).routes(routes!(issue_reset))
}

/// Change the caller's password
///
/// Their other devices are signed out. API tokens stay.
#[utoipa::path(put, path = "/api/me/password", tag = "account", request_body = PasswordChange,
    responses((status = 204, description = "Changed")))]
async fn change_password(
    State(app): State<App>,
    by: Authorized<ManageAccount>,
    Json(change): Json<PasswordChange>,
) -> Result<StatusCode> {
    validate::password(&change.password)?;
    let (user, address) = (by.caller().user(), by.caller().address());
    app.sign_in_limits.try_password(app.db(), address, &user.email).await?;
    // A password of their own making would let them in after the provider has shut them out.
    let none =
        || Error::new(Code::Conflict, "You sign in through your provider. An admin's reset link adds a password.");
    let stored = passwords::hash_of(app.db(), &by).await?.ok_or_else(none)?;
    if !app.passwords.verify(change.current_password, Some(&stored)).await? {
        Entry::failed_login(Some(user.id), address).record(app.db()).await?;
        return Err(Error::new(Code::WrongPassword, "The current password is wrong."));
    }
    let hash = app.passwords.hash(change.password).await?;
    passwords::change(app.db(), &by, &stored, &hash).await.map(|()| StatusCode::NO_CONTENT)
}

/// Make a link with which a user chooses a new password
///
/// It works once, for a day, and replaces any earlier one. For someone who has never signed in it is a new invite, for
/// seven days. The old password works until the link is used.
#[utoipa::path(post, path = "/api/users/{id}/reset", tag = "users", params(("id" = Uuid, Path), Idempotency),
    responses((status = 201, description = "The link", body = OneTimeLink)))]
async fn issue_reset(
    State(app): State<App>,
    by: Authorized<ManageTeam>,
    Path(id): Path<Uuid>,
    base: LinkBase,
    idempotency: Idempotency,
) -> Result<(StatusCode, Json<OneTimeLink>)> {
    let issued = passwords::issue_reset(app.db(), &app.keys, &by, idempotency.attempt(&by).as_ref(), id).await?;
    Ok(base.created(issued))
}
