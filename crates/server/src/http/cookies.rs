//! A browser's login, in cookies that scripts cannot read.

use axum_extra::extract::CookieJar;
use cookie::{Cookie, SameSite, time::Duration};

use super::edge::Peer;
use crate::{app::App, store::logins::IDLE_DAYS};

pub const ACCESS: &str = "agentwire_access";
pub const REFRESH: &str = "agentwire_refresh";

pub fn signed_in(app: &App, peer: Peer, access: String, refresh: String) -> CookieJar {
    let access_life = Duration::seconds(app.settings.access_token_seconds.into());
    jar(app, peer, (access, access_life), (refresh, Duration::days(IDLE_DAYS.into())))
}

pub fn signed_out(app: &App, peer: Peer) -> CookieJar {
    jar(app, peer, Default::default(), Default::default())
}

fn jar(app: &App, peer: Peer, access: (String, Duration), refresh: (String, Duration)) -> CookieJar {
    let cookie = |name: &'static str, path: &str, (value, life): (String, Duration)| {
        let cookie = Cookie::build((name, value)).path(format!("{}{path}", app.settings.base_path())).max_age(life);
        cookie.http_only(true).secure(peer.secure).same_site(SameSite::Strict)
    };
    CookieJar::new().add(cookie(ACCESS, "/api", access)).add(cookie(REFRESH, "/api/auth", refresh))
}
