//! A browser's login, in cookies that scripts cannot read.

use axum_extra::extract::CookieJar;
use cookie::{Cookie, SameSite, time::Duration};

use super::edge::Peer;
use crate::{app::App, auth::oidc::FLOW_LIFE, store::logins::IDLE_DAYS};

pub const ACCESS: &str = "agentwire_access";
pub const REFRESH: &str = "agentwire_refresh";
pub const SSO_FLOW: &str = "agentwire_sso";

pub fn signed_in(app: &App, peer: Peer, access: String, refresh: String) -> CookieJar {
    let access_life = Duration::seconds(app.settings.access_token_seconds.into());
    jar(app, peer, (access, access_life), (refresh, Duration::days(IDLE_DAYS.into())))
}

pub fn signed_out(app: &App, peer: Peer) -> CookieJar {
    jar(app, peer, Default::default(), Default::default())
}

pub fn sso_flow(app: &App, peer: Peer, sealed: String) -> CookieJar {
    CookieJar::new().add(cookie(
        app,
        peer,
        SSO_FLOW,
        "/api/auth/sso",
        (sealed, Duration::seconds(FLOW_LIFE.num_seconds())),
    ))
}

fn jar(app: &App, peer: Peer, access: (String, Duration), refresh: (String, Duration)) -> CookieJar {
    CookieJar::new().add(cookie(app, peer, ACCESS, "/api", access)).add(cookie(
        app,
        peer,
        REFRESH,
        "/api/auth",
        refresh,
    ))
}

fn cookie(app: &App, peer: Peer, name: &'static str, path: &str, (value, life): (String, Duration)) -> Cookie<'static> {
    let cookie = Cookie::build((name, value)).path(format!("{}{path}", app.settings.base_path())).max_age(life);
    cookie.http_only(true).secure(peer.secure).same_site(SameSite::Strict).build()
}
