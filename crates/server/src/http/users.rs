//! An admin's view of accounts.

use agentwire_protocol::api::{CreatedUser, NewUser, Page, User, UserChange};
use axum::{extract::State, http::StatusCode};
use utoipa_axum::{router::OpenApiRouter, routes};
use uuid::Uuid;

use super::extract::{Creating, Idempotency, Json, Paging, Path, Query};
use crate::{
    app::App,
    authorize::{Administer, Authorized},
    error::Result,
    keys::Purpose,
    runners,
    store::users::{self, Account},
    validate::{self, MAX_NAME_CHARS},
};

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(list_users, create_user)).routes(routes!(change_user))
}

/// All users, oldest first
#[utoipa::path(get, path = "/api/users", tag = "users", params(Paging),
    responses((status = 200, description = "One page", body = Page<User>)))]
async fn list_users(
    State(app): State<App>,
    by: Authorized<Administer>,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<User>>> {
    users::list(app.db(), &by, &paging.window()?).await.map(Json)
}

/// Create a user
#[utoipa::path(post, path = "/api/users", tag = "users", params(Idempotency), request_body = NewUser,
    responses((status = 201, description = "Created", body = CreatedUser)))]
async fn create_user(
    State(app): State<App>,
    by: Authorized<Administer>,
    Creating(new, idempotency): Creating<NewUser>,
) -> Result<(StatusCode, Json<CreatedUser>)> {
    let email = validate::email(&new.email)?;
    let name = validate::line("name", &new.name, MAX_NAME_CHARS)?.to_owned();
    new.password.as_deref().map(validate::password).transpose()?;
    if !app.boundary.sandboxed {
        return Err(app.one_account_only());
    }
    let password_hash = match new.password {
        Some(password) => Some(app.passwords.hash(password).await?),
        None => None,
    };
    let account = Account { email, name, password_hash, admin: new.admin.unwrap_or(false) };
    let secret = |id: Uuid| app.keys.derive(Purpose::Invite, id.as_bytes());
    let user = users::create(app.db(), &by, idempotency.attempt(&by).as_ref(), &account, secret).await?;
    let invite_url = account.password_hash.is_none().then(|| format!("{}/invite#{}", app.url, secret(user.id)));
    Ok((StatusCode::CREATED, Json(CreatedUser { user, invite_url })))
}

/// Disable or enable a user, or change whether they are an admin
///
/// Disabling ends their logins, API tokens and instances. Their files stay.
#[utoipa::path(patch, path = "/api/users/{id}", tag = "users", params(("id" = Uuid, Path)), request_body = UserChange,
    responses((status = 200, description = "The user", body = User)))]
async fn change_user(
    State(app): State<App>,
    by: Authorized<Administer>,
    Path(id): Path<Uuid>,
    Json(change): Json<UserChange>,
) -> Result<Json<User>> {
    let user = users::change(app.db(), &by, id, &change).await?;
    if user.disabled {
        runners::end(&app, &by, user.id).await?;
    }
    Ok(Json(user))
}
