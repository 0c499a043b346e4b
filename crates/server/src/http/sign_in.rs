//! The ways to get, renew and end a login.

use std::convert::Infallible;

use agentwire_protocol::api::{AcceptInvite, FirstAdmin, SetupStatus, SignIn, SignedIn, User};
use axum::{
    Extension,
    extract::{FromRequestParts, State},
    http::{StatusCode, request::Parts},
};
use axum_extra::extract::CookieJar;
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{
    cookies,
    edge::{Peer, text},
    extract::Json,
};
use crate::{
    app::App,
    auth::{Caller, Credential, tokens::RefreshToken},
    error::{Code, Error, Result},
    store::{
        audit::Entry,
        credentials,
        links::Link,
        logins,
        users::{self, Account, FirstAdminProof},
    },
    validate::{self, MAX_NAME_CHARS},
};

type Welcome = (CookieJar, Json<SignedIn>);

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(get_setup, create_first_admin))
        .routes(routes!(accept_invite))
        .routes(routes!(log_in))
        .routes(routes!(refresh_login))
        .routes(routes!(log_out))
}

struct UserAgent(Option<String>);

impl FromRequestParts<App> for UserAgent {
    type Rejection = Infallible;

    async fn from_request_parts(parts: &mut Parts, _: &App) -> Result<Self, Infallible> {
        Ok(Self(text(&parts.headers, "user-agent").map(str::to_owned)))
    }
}

/// Whether the first admin is still to be created
#[utoipa::path(get, path = "/api/setup", tag = "sign-in", security(()),
    responses((status = 200, description = "The answer", body = SetupStatus)))]
async fn get_setup(State(app): State<App>) -> Result<Json<SetupStatus>> {
    Ok(Json(SetupStatus { required: users::count(app.db()).await? == 0 }))
}

/// Create the first admin, with the link that the server printed
#[utoipa::path(post, path = "/api/setup", tag = "sign-in", security(()), request_body = FirstAdmin,
    responses((status = 201, description = "Created and signed in", body = SignedIn)))]
async fn create_first_admin(
    State(app): State<App>,
    Extension(peer): Extension<Peer>,
    user_agent: UserAgent,
    Json(new): Json<FirstAdmin>,
) -> Result<(StatusCode, Welcome)> {
    let email = validate::email(&new.email)?;
    let name = validate::line("name", &new.name, MAX_NAME_CHARS)?.to_owned();
    validate::password(&new.password)?;
    app.sign_in_limits.try_link(peer.address)?;
    let account = Account { email, name, password_hash: Some(app.passwords.hash(new.password).await?), admin: true };
    let proof = FirstAdminProof::SetupLink { secret: &new.secret, address: peer.address };
    let user = users::create_first_admin(app.db(), proof, &account).await?.ok_or_else(|| Link::Setup.refusal())?;
    Ok((StatusCode::CREATED, begin_login(&app, peer, user_agent, user).await?))
}

/// Choose a password, with an invite link
#[utoipa::path(post, path = "/api/auth/invite", tag = "sign-in", security(()), request_body = AcceptInvite,
    responses((status = 200, description = "Signed in", body = SignedIn)))]
async fn accept_invite(
    State(app): State<App>,
    Extension(peer): Extension<Peer>,
    user_agent: UserAgent,
    Json(invite): Json<AcceptInvite>,
) -> Result<Welcome> {
    validate::password(&invite.password)?;
    app.sign_in_limits.try_link(peer.address)?;
    let password_hash = app.passwords.hash(invite.password).await?;
    let user = users::accept_invite(app.db(), &invite.secret, &password_hash, peer.address).await?;
    begin_login(&app, peer, user_agent, user).await
}

/// Sign in
#[utoipa::path(post, path = "/api/auth/login", tag = "sign-in", security(()), request_body = SignIn,
    responses((status = 200, description = "Signed in", body = SignedIn)))]
async fn log_in(
    State(app): State<App>,
    Extension(peer): Extension<Peer>,
    user_agent: UserAgent,
    Json(sign_in): Json<SignIn>,
) -> Result<Welcome> {
    let email = validate::email(&sign_in.email)?;
    app.sign_in_limits.try_password(peer.address, &email)?;
    let (user, hash) = credentials::by_email(app.db(), &email).await?.unzip();
    let right_password = app.passwords.verify(sign_in.password, hash.flatten().as_deref()).await?;
    match user {
        Some(user) if right_password => begin_login(&app, peer, user_agent, user).await,
        user => {
            Entry::failed_login(user.map(|user| user.id), peer.address).record(app.db()).await?;
            Err(Error::new(Code::WrongCredentials, "The email or the password is wrong, or the account is disabled."))
        }
    }
}

/// Trade the refresh cookie for a new access token
///
/// The cookie is replaced. The one before it works for 30 more seconds; an older one ends the login.
#[utoipa::path(post, path = "/api/auth/refresh", tag = "sign-in", security(("refresh_cookie" = [])),
    responses((status = 200, description = "Renewed", body = SignedIn)))]
async fn refresh_login(State(app): State<App>, Extension(peer): Extension<Peer>, jar: CookieJar) -> Result<Welcome> {
    let presented = refresh_token(&app, &jar).ok_or_else(no_login)?;
    let next = logins::rotate(app.db(), presented, peer.address).await?.ok_or_else(no_login)?;
    let identity = credentials::by_login(app.db(), next.login).await?.ok_or_else(no_login)?;
    welcome(&app, peer, identity.user, next)
}

/// Sign out
///
/// The login's tokens stop working and its sockets close.
#[utoipa::path(post, path = "/api/auth/logout", tag = "sign-in", responses((status = 204, description = "Signed out")))]
async fn log_out(
    State(app): State<App>,
    Extension(peer): Extension<Peer>,
    jar: CookieJar,
    caller: Result<Caller>,
) -> Result<(StatusCode, CookieJar)> {
    // A browser whose access token has run out can still sign out.
    let login = match refresh_token(&app, &jar) {
        Some(token) => token.login,
        None => match caller?.credential() {
            Credential::Login { id } => *id,
            _ => return Err(Error::new(Code::Forbidden, "Only a login can sign out. Revoke a token instead.")),
        },
    };
    logins::end(app.db(), login, "login.ended", peer.address).await?;
    Ok((StatusCode::NO_CONTENT, cookies::signed_out(&app, peer)))
}

fn refresh_token(app: &App, jar: &CookieJar) -> Option<RefreshToken> {
    RefreshToken::verify(&app.keys, jar.get(cookies::REFRESH)?.value())
}

fn no_login() -> Error {
    Error::new(Code::Unauthenticated, "There is no login to renew. Sign in again.")
}

async fn begin_login(app: &App, peer: Peer, user_agent: UserAgent, user: User) -> Result<Welcome> {
    let refresh = logins::create(app.db(), user.id, user_agent.0.as_deref(), peer.address).await?;
    welcome(app, peer, user, refresh)
}

fn welcome(app: &App, peer: Peer, user: User, refresh: RefreshToken) -> Result<Welcome> {
    let expires_in = app.settings.access_token_seconds;
    let access_token = app.login_tokens.issue_access(user.id, refresh.login, expires_in)?;
    let jar = cookies::signed_in(app, peer, access_token.clone(), refresh.encode(&app.keys));
    Ok((jar, Json(SignedIn { access_token, expires_in, user })))
}
