//! The caller's git identity, SSH key and tokens.

use agentwire_protocol::{
    api::{GitIdentity, GitProfile, NewGitToken},
    runner::{GitCredential, Job},
};
use axum::{extract::State, http::StatusCode};
use serde::Deserialize;
use serde_json::json;
use utoipa::IntoParams;
use utoipa_axum::{router::OpenApiRouter, routes};

use super::extract::{Json, Query};
use crate::{
    app::App,
    authorize::{Authorized, ManageAccount},
    error::Result,
    projects::{jobs, names},
    store::{audit::Entry, git_tokens, projects},
    validate::{self, MAX_NAME_CHARS},
};

/// GitHub wants this name for some tokens, and most other hosts take any.
const DEFAULT_USERNAME: &str = "x-access-token";
/// Holds a signed token with its claims.
pub const MAX_TOKEN_CHARS: usize = 4096;

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(get_git_profile))
        .routes(routes!(set_git_identity))
        .routes(routes!(set_git_token, remove_git_token))
}

/// The caller's git identity, public SSH key and stored tokens
///
/// The key is made on the first call. Its private half never leaves the caller's home.
#[utoipa::path(get, path = "/api/me/git", tag = "account",
    responses((status = 200, description = "The profile", body = GitProfile)))]
pub async fn get_git_profile(State(app): State<App>, by: Authorized<ManageAccount>) -> Result<Json<GitProfile>> {
    let account = projects::account(app.db(), &by).await?;
    let profile = jobs::run(&app, &by, false, Job::Profile { account }).await?;
    Ok(Json(GitProfile { tokens: git_tokens::list(app.db(), &by).await?, ..profile }))
}

/// Set the name and email on the caller's commits, and on those of their agents
#[utoipa::path(put, path = "/api/me/git/identity", tag = "account", request_body = GitIdentity,
    responses((status = 204, description = "Set")))]
async fn set_git_identity(
    State(app): State<App>,
    by: Authorized<ManageAccount>,
    Json(body): Json<GitIdentity>,
) -> Result<StatusCode> {
    let name = validate::line("name", &body.name, MAX_NAME_CHARS)?.to_owned();
    let identity = GitIdentity { name, email: validate::email(&body.email)? };
    let details = json!(identity);
    jobs::run::<()>(&app, &by, false, Job::SetIdentity { identity }).await?;
    Entry::by(&by, "git_identity.set", by.user_id(), details).record(app.db()).await.map(|()| StatusCode::NO_CONTENT)
}

/// Store a token for one git host
///
/// It is encrypted at rest, never read back, and used for clone, fetch and push. Instances do not get it.
#[utoipa::path(put, path = "/api/me/git/tokens", tag = "account", request_body = NewGitToken,
    responses((status = 204, description = "Stored")))]
pub async fn set_git_token(
    State(app): State<App>,
    by: Authorized<ManageAccount>,
    Json(body): Json<NewGitToken>,
) -> Result<StatusCode> {
    let username = body.username.as_deref().unwrap_or(DEFAULT_USERNAME);
    let credential = GitCredential {
        origin: names::origin(&body.origin)?,
        username: validate::line("username", username, MAX_NAME_CHARS)?.to_owned(),
        token: validate::line("token", &body.token, MAX_TOKEN_CHARS)?.to_owned(),
    };
    git_tokens::set(app.db(), &app.keys, &by, &credential).await.map(|()| StatusCode::NO_CONTENT)
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct TokenQuery {
    origin: String,
}

/// Remove the token for one git host
#[utoipa::path(delete, path = "/api/me/git/tokens", tag = "account", params(TokenQuery),
    responses((status = 204, description = "Removed")))]
pub async fn remove_git_token(
    State(app): State<App>,
    by: Authorized<ManageAccount>,
    Query(query): Query<TokenQuery>,
) -> Result<StatusCode> {
    git_tokens::remove(app.db(), &by, &names::origin(&query.origin)?).await.map(|()| StatusCode::NO_CONTENT)
}
