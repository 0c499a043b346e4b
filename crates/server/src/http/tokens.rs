//! API tokens. Only a login manages them, so a token cannot outlive itself by making another.

use agentwire_protocol::api::{ApiToken, CreatedToken, CurrentToken, NewToken, Page, Scope};
use axum::{extract::State, http::StatusCode};
use chrono::{TimeDelta, Utc};
use utoipa_axum::{router::OpenApiRouter, routes};
use uuid::Uuid;

use super::extract::{Creating, Idempotency, Json, Paging, Path, Query};
use crate::{
    app::App,
    auth::API_TOKEN_PREFIX,
    authorize::{Authorized, ManageAccount, ReadProfile},
    error::{Code, Error, Result},
    keys::Purpose,
    store::tokens::{self, Grant},
    validate::{self, MAX_NAME_CHARS},
};

const DEFAULT_LIFE: TimeDelta = TimeDelta::days(90);
const MAX_LIFE_DAYS: i64 = 3660;

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(list_tokens, create_token))
        .routes(routes!(revoke_token))
        .routes(routes!(get_current_token))
}

/// The API token that makes this call
#[utoipa::path(get, path = "/api/me/token", tag = "account",
    responses((status = 200, description = "Its name, scopes and expiry", body = CurrentToken)))]
async fn get_current_token(State(app): State<App>, by: Authorized<ReadProfile>) -> Result<Json<CurrentToken>> {
    Ok(Json(CurrentToken { token: tokens::current(app.db(), &by).await? }))
}

/// The caller's API tokens, newest first
#[utoipa::path(get, path = "/api/tokens", tag = "account", params(Paging),
    responses((status = 200, description = "One page", body = Page<ApiToken>)))]
pub async fn list_tokens(
    State(app): State<App>,
    by: Authorized<ManageAccount>,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<ApiToken>>> {
    tokens::list(app.db(), &by, &paging.window()?).await.map(Json)
}

/// Create an API token
#[utoipa::path(post, path = "/api/tokens", tag = "account", params(Idempotency), request_body = NewToken,
    responses((status = 201, description = "Created", body = CreatedToken)))]
pub async fn create_token(
    State(app): State<App>,
    by: Authorized<ManageAccount>,
    Creating(mut new, idempotency): Creating<NewToken>,
) -> Result<(StatusCode, Json<CreatedToken>)> {
    let name = validate::line("name", &new.name, MAX_NAME_CHARS)?;
    new.scopes.sort_by_key(|&scope| scope as u8);
    new.scopes.dedup();
    if new.scopes.is_empty() {
        return Err(Error::invalid("scopes must have at least one of: read, instances, request, approve, admin."));
    }
    let is_admins_own = by.caller().user().admin && by.caller().user().id == by.user_id();
    if new.scopes.contains(&Scope::Admin) && !is_admins_own {
        return Err(Error::new(Code::Forbidden, "Only an admin's own token can have the scope `admin`."));
    }
    let now = Utc::now();
    let expires_at = new.expires_at.unwrap_or(now + DEFAULT_LIFE);
    if expires_at <= now || expires_at > now + TimeDelta::days(MAX_LIFE_DAYS) {
        return Err(Error::invalid(format!("expires_at must be in the future, by at most {MAX_LIFE_DAYS} days.")));
    }
    let secret = |id: Uuid| format!("{API_TOKEN_PREFIX}{}", app.keys.derive(Purpose::ApiToken, id.as_bytes()));
    let grant = Grant { name, scopes: &new.scopes, expires_at };
    let details = tokens::create(app.db(), &by, idempotency.attempt(&by).as_ref(), &grant, secret).await?;
    Ok((StatusCode::CREATED, Json(CreatedToken { token: secret(details.id), details })))
}

/// Revoke an API token
#[utoipa::path(delete, path = "/api/tokens/{id}", tag = "account", params(("id" = Uuid, Path)),
    responses((status = 204, description = "Revoked, and its sockets closed")))]
pub async fn revoke_token(
    State(app): State<App>,
    by: Authorized<ManageAccount>,
    Path(id): Path<Uuid>,
) -> Result<StatusCode> {
    tokens::revoke(app.db(), &by, id).await.map(|()| StatusCode::NO_CONTENT)
}
