//! The ways to get, renew and end a login.

use agentwire_protocol::api::{AcceptInvite, FirstAdmin, SetupStatus, SignIn, SignedIn};
use axum::{
    Extension,
    extract::{FromRequestParts, State},
    http::{StatusCode, request::Parts},
};
use axum_extra::extract::CookieJar;
use utoipa_axum::{router::OpenApiRouter, routes};
use uuid::Uuid;

use super::{
    cookies,
    edge::{Peer, text},
    extract::Json,
};
use crate::{
    app::App,
    auth::{Caller, tokens::RefreshToken},
    authorize::Authorized,
    error::{Code, Error, Result},
    store::{
        audit::Entry,
        credentials,
        links::Link,
        logins::{self, Device, Proof},
        passwords, tokens,
        users::{self, Account, FirstAdminProof},
    },
    validate::{self, MAX_NAME_CHARS},
};

pub type Welcome = (CookieJar, Json<SignedIn>);

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(get_setup, create_first_admin))
        .routes(routes!(accept_invite))
        .routes(routes!(log_in))
        .routes(routes!(refresh_login))
        .routes(routes!(log_out))
}

/// A device that is about to get a login.
pub struct Newcomer {
    pub peer: Peer,
    user_agent: Option<String>,
}

impl FromRequestParts<App> for Newcomer {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        let Extension(peer) = Extension::from_request_parts(parts, app).await.map_err(Error::internal)?;
        Ok(Self { peer, user_agent: text(&parts.headers, "user-agent").map(str::to_owned) })
    }
}

impl Newcomer {
    pub async fn log_in(self, app: &App, user: Uuid, proof: Proof) -> Result<Welcome> {
        let device = Device { user_agent: self.user_agent, address: self.peer.address };
        let overtaken = || Error::new(Code::WrongCredentials, "The account has just changed. Sign in again.");
        welcome(app, self.peer, logins::create(app.db(), user, proof, &device).await?.ok_or_else(overtaken)?).await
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
    newcomer: Newcomer,
    Json(new): Json<FirstAdmin>,
) -> Result<(StatusCode, Welcome)> {
    let email = validate::email(&new.email)?;
    let name = validate::line("name", &new.name, MAX_NAME_CHARS)?.to_owned();
    validate::password(&new.password)?;
    app.sign_in_limits.try_link(app.db(), newcomer.peer.address).await?;
    let account = Account { email, name, password_hash: Some(app.passwords.hash(new.password).await?), admin: true };
    let proof = FirstAdminProof::SetupLink { secret: &new.secret, address: newcomer.peer.address };
    let user = users::create_first_admin(app.db(), proof, &account).await?.ok_or_else(|| Link::Setup.refusal())?;
    Ok((StatusCode::CREATED, newcomer.log_in(&app, user.id, Proof::Link).await?))
}

/// Choose a password, with an invite or reset link
///
/// Every earlier login of the user ends, and single sign-on is disconnected.
#[utoipa::path(post, path = "/api/auth/invite", tag = "sign-in", security(()), request_body = AcceptInvite,
    responses((status = 200, description = "Signed in", body = SignedIn)))]
async fn accept_invite(
    State(app): State<App>,
    newcomer: Newcomer,
    Json(invite): Json<AcceptInvite>,
) -> Result<Welcome> {
    validate::password(&invite.password)?;
    app.sign_in_limits.try_link(app.db(), newcomer.peer.address).await?;
    let password_hash = app.passwords.hash(invite.password).await?;
    let user = passwords::choose(app.db(), &invite.secret, &password_hash, newcomer.peer.address).await?;
    newcomer.log_in(&app, user.id, Proof::Link).await
}

/// Sign in
#[utoipa::path(post, path = "/api/auth/login", tag = "sign-in", security(()), request_body = SignIn,
    responses((status = 200, description = "Signed in", body = SignedIn)))]
async fn log_in(State(app): State<App>, newcomer: Newcomer, Json(sign_in): Json<SignIn>) -> Result<Welcome> {
    let email = validate::email(&sign_in.email)?;
    app.sign_in_limits.try_password(app.db(), newcomer.peer.address, &email).await?;
    let (user, hash) = credentials::by_email(app.db(), &email).await?.unzip();
    let right_password = app.passwords.verify(sign_in.password, hash.as_deref()).await?;
    match user.zip(hash) {
        Some((user, hash)) if right_password => newcomer.log_in(&app, user, Proof::Password(hash)).await,
        _ => {
            Entry::failed_login(user, newcomer.peer.address).record(app.db()).await?;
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
    welcome(&app, peer, next).await
}

/// Sign out
///
/// The login's tokens stop working and its sockets close. An API token that calls this is revoked.
#[utoipa::path(post, path = "/api/auth/logout", tag = "sign-in", responses((status = 204, description = "Signed out")))]
async fn log_out(
    State(app): State<App>,
    Extension(peer): Extension<Peer>,
    jar: CookieJar,
    caller: Result<Caller>,
) -> Result<(StatusCode, CookieJar)> {
    // A browser whose access token has run out can still sign out.
    match refresh_token(&app, &jar).map(|token| token.login).or_else(|| caller.as_ref().ok()?.login()) {
        Some(login) => logins::end(app.db(), login, "login.ended", peer.address).await?,
        None => tokens::revoke_current(app.db(), &Authorized::new(caller?)?).await?,
    }
    Ok((StatusCode::NO_CONTENT, cookies::signed_out(&app, peer)))
}

fn refresh_token(app: &App, jar: &CookieJar) -> Option<RefreshToken> {
    RefreshToken::verify(&app.keys, jar.get(cookies::REFRESH)?.value())
}

fn no_login() -> Error {
    Error::new(Code::Unauthenticated, "There is no login to renew. Sign in again.")
}

async fn welcome(app: &App, peer: Peer, refresh: RefreshToken) -> Result<Welcome> {
    let user = credentials::by_login(app.db(), refresh.login).await?.ok_or_else(no_login)?.user;
    let expires_in = app.settings.access_token_seconds;
    let access_token = app.login_tokens.issue_access(user.id, refresh.login, expires_in)?;
    let jar = cookies::signed_in(app, peer, access_token.clone(), refresh.encode(&app.keys));
    Ok((jar, Json(SignedIn { access_token, expires_in, user })))
}
