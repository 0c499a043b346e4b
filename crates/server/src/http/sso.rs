//! Single sign-on. The portal makes these calls itself, so its strict cookies come along and a refusal is its to show.

use agentwire_protocol::api::{SignedIn, SsoRedirect, SsoReturn, SsoStatus, User};
use axum::extract::State;
use axum_extra::extract::CookieJar;
use chrono::Utc;
use serde_json::json;
use utoipa_axum::{router::OpenApiRouter, routes};
use uuid::Uuid;

use super::{
    cookies,
    extract::Json,
    sign_in::{Newcomer, Welcome},
};
use crate::{
    app::App,
    auth::oidc::{Flow, refused},
    authorize::{Authorized, ManageAccount},
    error::{Code, Error, Result},
    settings::Oidc,
    store::{
        audit::Entry,
        credentials,
        identities::{self, Arrival},
        logins::Proof,
    },
    validate,
};

/// Some providers' codes are whole tokens.
const MAX_CODE_BYTES: usize = 8 << 10;

type Departure = (CookieJar, Json<SsoRedirect>);

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(get_sso, start_sso)).routes(routes!(connect_sso)).routes(routes!(finish_sso))
}

/// Whether single sign-on is offered
#[utoipa::path(get, path = "/api/auth/sso", tag = "sign-in", security(()),
    responses((status = 200, description = "The answer", body = SsoStatus)))]
async fn get_sso(State(app): State<App>) -> Json<SsoStatus> {
    Json(SsoStatus { provider: app.settings.oidc.as_ref().map(|oidc| oidc.name.clone()) })
}

/// Begin to sign in through the provider
///
/// A cookie ties the sign-in to this browser.
#[utoipa::path(post, path = "/api/auth/sso", tag = "sign-in", security(()),
    responses((status = 200, description = "Where to go", body = SsoRedirect)))]
async fn start_sso(State(app): State<App>, newcomer: Newcomer) -> Result<Departure> {
    depart(&app, newcomer, None).await
}

/// Begin to connect an identity at the provider to the caller's account
///
/// It replaces the one that was connected before.
#[utoipa::path(post, path = "/api/me/sso", tag = "account",
    responses((status = 200, description = "Where to go", body = SsoRedirect)))]
async fn connect_sso(State(app): State<App>, by: Authorized<ManageAccount>, newcomer: Newcomer) -> Result<Departure> {
    depart(&app, newcomer, by.caller().login()).await
}

async fn depart(app: &App, Newcomer { peer, .. }: Newcomer, connecting: Option<Uuid>) -> Result<Departure> {
    let oidc = configured(app)?;
    app.sign_in_limits.try_link(app.db(), peer.address).await?;
    let flow = Flow::new(connecting);
    let url = flow.authorization_url(oidc, &app.url).await?;
    Ok((cookies::sso_flow(app, peer, flow.seal(&app.keys).map_err(Error::internal)?), Json(SsoRedirect { url })))
}

/// Finish signing in through the provider
#[utoipa::path(post, path = "/api/auth/sso/finish", tag = "sign-in", security(()), request_body = SsoReturn,
    responses((status = 200, description = "Signed in", body = SignedIn)))]
async fn finish_sso(
    State(app): State<App>,
    newcomer: Newcomer,
    jar: CookieJar,
    Json(returned): Json<SsoReturn>,
) -> Result<Welcome> {
    validate::text("code", &returned.code, MAX_CODE_BYTES)?;
    let (oidc, address) = (configured(&app)?, newcomer.peer.address);
    app.sign_in_limits.try_link(app.db(), address).await?;
    let flow = jar.get(cookies::SSO_FLOW).and_then(|cookie| Flow::open(&app.keys, cookie.value(), &returned.state));
    let flow = flow.ok_or_else(|| {
        refused(format!("This sign-in took too long, or began in another browser or tab. Begin again at {}.", app.url))
    })?;
    let user = match account(&app, oidc, &flow, &returned.code, &newcomer).await {
        Err(error) if error.code == Code::SsoRefused => {
            let details = json!({"method": "sso", "reason": error.detail});
            Entry { details, ..Entry::failed_login(None, address) }.record(app.db()).await?;
            return Err(error);
        }
        other => other?,
    };
    newcomer.log_in(&app, user.id, Proof::Sso { until: Utc::now() + oidc.login_life }).await
}

async fn account(app: &App, oidc: &Oidc, flow: &Flow, code: &str, newcomer: &Newcomer) -> Result<User> {
    let visitor = flow.finish(oidc, &app.url, code).await?;
    let mut connecting = None;
    if let Some(login) = flow.connecting {
        let identity = credentials::by_login(app.db(), login).await?;
        connecting = Some(identity.ok_or_else(|| refused("The login that began this has ended."))?.user.id);
    }
    let no_room = (!app.boundary.separates_users()).then(|| app.one_account_only());
    identities::account_for(app.db(), Arrival { visitor, connecting, no_room, address: newcomer.peer.address }).await
}

fn configured(app: &App) -> Result<&Oidc> {
    let off = || Error::new(Code::Conflict, "Single sign-on is off. The operator turns it on with `auth.oidc`.");
    app.settings.oidc.as_ref().ok_or_else(off)
}
