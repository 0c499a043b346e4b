//! Service accounts. Their tokens and secrets go through the handlers that serve a person's own.

use agentwire_protocol::api::{
    ApiToken, Approvers, CreatedToken, GitProfile, NewGitToken, NewServiceAccount, NewToken, Page, ServiceAccount,
    Variable, VariableValue,
};
use axum::{extract::State, http::StatusCode};
use utoipa_axum::{router::OpenApiRouter, routes};
use uuid::Uuid;

use super::{
    account,
    extract::{Creating, Idempotency, Json, Paging, Path, Query},
    git_profile::{self, TokenQuery},
    handles::ForService,
    tokens,
};
use crate::{
    app::App,
    authorize::{Administer, Authorized, ManageTeam},
    error::{Code, Error, Result},
    store::service_accounts,
};

/// It is also the first part of an email address.
pub const MAX_NAME_BYTES: usize = 64;
/// Each of them is notified of a request that waits.
pub const MAX_APPROVERS: usize = 100;

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(list_service_accounts, create_service_account))
        .routes(routes!(set_service_approvers))
        .routes(routes!(list_service_tokens, create_service_token))
        .routes(routes!(revoke_service_token))
        .routes(routes!(list_service_variables))
        .routes(routes!(set_service_variable, remove_service_variable))
        .routes(routes!(get_service_git_profile))
        .routes(routes!(set_service_git_token, remove_service_git_token))
}

/// All service accounts, oldest first
#[utoipa::path(get, path = "/api/service-accounts", tag = "service accounts", params(Paging),
    responses((status = 200, description = "One page", body = Page<ServiceAccount>)))]
async fn list_service_accounts(
    State(app): State<App>,
    by: Authorized<Administer>,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<ServiceAccount>>> {
    service_accounts::list(app.db(), &by, &paging.window()?).await.map(Json)
}

/// Create a service account
///
/// It outlives the admin who makes it. `PATCH /api/users/{id}` disables it.
#[utoipa::path(post, path = "/api/service-accounts", tag = "service accounts", params(Idempotency),
    request_body = NewServiceAccount, responses((status = 201, description = "Created", body = ServiceAccount)))]
async fn create_service_account(
    State(app): State<App>,
    by: Authorized<ManageTeam>,
    Creating(NewServiceAccount { name, approver_ids }, idempotency): Creating<NewServiceAccount>,
) -> Result<(StatusCode, Json<ServiceAccount>)> {
    let is_plain = name.bytes().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == b'-');
    if !is_plain || name.starts_with('-') || !(1..=MAX_NAME_BYTES).contains(&name.len()) {
        let rule = format!("1 to {MAX_NAME_BYTES} lower-case letters, digits and dashes, and not start with a dash");
        return Err(Error::invalid(format!("name must have {rule}.")));
    }
    check_approvers(&approver_ids)?;
    if !app.boundary.separates_users() {
        return Err(app.one_account_only());
    }
    let id = service_accounts::create(app.db(), &by, idempotency.attempt(&by).as_ref(), &name, &approver_ids).await?;
    Ok((StatusCode::CREATED, Json(service_accounts::find(app.db(), id).await?)))
}

/// Replace the people who approve for a service account
#[utoipa::path(put, path = "/api/service-accounts/{id}/approvers", tag = "service accounts",
    params(("id" = Uuid, Path)), request_body = Approvers,
    responses((status = 200, description = "The account", body = ServiceAccount)))]
async fn set_service_approvers(
    State(app): State<App>,
    by: Authorized<ManageTeam>,
    Path(id): Path<Uuid>,
    Json(Approvers { approver_ids }): Json<Approvers>,
) -> Result<Json<ServiceAccount>> {
    check_approvers(&approver_ids)?;
    service_accounts::set_approvers(app.db(), &by, id, &approver_ids).await?;
    service_accounts::find(app.db(), id).await.map(Json)
}

fn check_approvers(ids: &[Uuid]) -> Result<()> {
    if !(1..=MAX_APPROVERS).contains(&ids.len()) {
        return Err(Error::invalid(format!("approver_ids must name 1 to {MAX_APPROVERS} people.")));
    }
    Ok(())
}

/// A service account's API tokens, newest first
#[utoipa::path(get, path = "/api/service-accounts/{id}/tokens", tag = "service accounts",
    params(("id" = Uuid, Path), Paging), responses((status = 200, description = "One page", body = Page<ApiToken>)))]
async fn list_service_tokens(
    app: State<App>,
    ForService(by): ForService,
    paging: Query<Paging>,
) -> Result<Json<Page<ApiToken>>> {
    tokens::list_tokens(app, by, paging).await
}

/// Create an API token for a service account
#[utoipa::path(post, path = "/api/service-accounts/{id}/tokens", tag = "service accounts",
    params(("id" = Uuid, Path), Idempotency), request_body = NewToken,
    responses((status = 201, description = "Created", body = CreatedToken)))]
async fn create_service_token(
    app: State<App>,
    ForService(by): ForService,
    new: Creating<NewToken>,
) -> Result<(StatusCode, Json<CreatedToken>)> {
    if service_accounts::find(app.db(), by.user_id()).await?.disabled {
        return Err(Error::new(Code::Conflict, "This service account is disabled. Enable it first."));
    }
    tokens::create_token(app, by, new).await
}

/// Revoke a service account's API token
#[utoipa::path(delete, path = "/api/service-accounts/{id}/tokens/{token_id}", tag = "service accounts",
    params(("id" = Uuid, Path), ("token_id" = Uuid, Path)),
    responses((status = 204, description = "Revoked, and its sockets closed")))]
async fn revoke_service_token(
    app: State<App>,
    ForService(by): ForService,
    Path((_, token)): Path<(Uuid, Uuid)>,
) -> Result<StatusCode> {
    tokens::revoke_token(app, by, Path(token)).await
}

/// The names of a service account's variables
#[utoipa::path(get, path = "/api/service-accounts/{id}/env", tag = "service accounts",
    params(("id" = Uuid, Path), Paging), responses((status = 200, description = "One page", body = Page<Variable>)))]
async fn list_service_variables(
    app: State<App>,
    ForService(by): ForService,
    paging: Query<Paging>,
) -> Result<Json<Page<Variable>>> {
    account::list_variables(app, by, paging).await
}

/// Store a variable, such as a model's API key, for a service account's new instances
#[utoipa::path(put, path = "/api/service-accounts/{id}/env/{name}", tag = "service accounts",
    params(("id" = Uuid, Path), ("name" = String, Path)), request_body = VariableValue,
    responses((status = 204, description = "Stored")))]
async fn set_service_variable(
    app: State<App>,
    ForService(by): ForService,
    Path((_, name)): Path<(Uuid, String)>,
    value: Json<VariableValue>,
) -> Result<StatusCode> {
    account::set_variable(app, by, Path(name), value).await
}

/// Remove a service account's variable
#[utoipa::path(delete, path = "/api/service-accounts/{id}/env/{name}", tag = "service accounts",
    params(("id" = Uuid, Path), ("name" = String, Path)), responses((status = 204, description = "Removed")))]
async fn remove_service_variable(
    app: State<App>,
    ForService(by): ForService,
    Path((_, name)): Path<(Uuid, String)>,
) -> Result<StatusCode> {
    account::remove_variable(app, by, Path(name)).await
}

/// A service account's git identity, public SSH key and stored tokens
#[utoipa::path(get, path = "/api/service-accounts/{id}/git", tag = "service accounts", params(("id" = Uuid, Path)),
    responses((status = 200, description = "The profile", body = GitProfile)))]
async fn get_service_git_profile(app: State<App>, ForService(by): ForService) -> Result<Json<GitProfile>> {
    git_profile::get_git_profile(app, by).await
}

/// Store a service account's token for one git host
#[utoipa::path(put, path = "/api/service-accounts/{id}/git/tokens", tag = "service accounts",
    params(("id" = Uuid, Path)), request_body = NewGitToken, responses((status = 204, description = "Stored")))]
async fn set_service_git_token(
    app: State<App>,
    ForService(by): ForService,
    token: Json<NewGitToken>,
) -> Result<StatusCode> {
    git_profile::set_git_token(app, by, token).await
}

/// Remove a service account's token for one git host
#[utoipa::path(delete, path = "/api/service-accounts/{id}/git/tokens", tag = "service accounts",
    params(("id" = Uuid, Path), TokenQuery), responses((status = 204, description = "Removed")))]
async fn remove_service_git_token(
    app: State<App>,
    ForService(by): ForService,
    origin: Query<TokenQuery>,
) -> Result<StatusCode> {
    git_profile::remove_git_token(app, by, origin).await
}
