//! Authorization handles as extractors, so that a handler's signature says who may call it.

use axum::{extract::FromRequestParts, http::request::Parts};
use axum_extra::extract::CookieJar;
use serde::Deserialize;
use uuid::Uuid;

use super::{
    cookies,
    edge::{Peer, text},
    extract::Path,
};
use crate::{
    app::App,
    auth::Caller,
    authorize::{Authorized, ManageAccount, ManageTeam, OnInstance, OnProject, OnRequest, OnRule, Right},
    error::{Code, Error, Result},
};

impl FromRequestParts<App> for Caller {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        let address = parts.extensions.get::<Peer>().and_then(|peer| peer.address);
        // Another scheme may be a proxy's own, and leaves the cookie to speak.
        let bearer = text(&parts.headers, "authorization").and_then(|value| value.split_once(' '));
        let caller = match bearer.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")) {
            Some((_, secret)) => Self::authenticate(app, secret.trim(), address).await,
            None => match CookieJar::from_headers(&parts.headers).get(cookies::ACCESS) {
                Some(cookie) => Self::authenticate(app, cookie.value(), address).await,
                None => Err(Error::new(Code::Unauthenticated, "Sign in, or send `Authorization: Bearer TOKEN`.")),
            },
        }?;
        app.fairness.admit(caller.user().id).await?;
        Ok(caller)
    }
}

impl<R: Right> FromRequestParts<App> for Authorized<R> {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        Self::new(Caller::from_request_parts(parts, app).await?)
    }
}

impl<R: Right> FromRequestParts<App> for OnInstance<R> {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        let caller = Caller::from_request_parts(parts, app).await?;
        let by = if R::OVER_WORKERS { Authorized::or_coordinator(caller) } else { Authorized::new(caller) }?;
        let Path(id) = Path::from_request_parts(parts, app).await?;
        by.instance(app, id).await
    }
}

/// For a route that needs the instance's terminal, process or files.
pub struct Hosted<R>(pub OnInstance<R>);

impl<R: Right> FromRequestParts<App> for Hosted<R> {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        let Self(on) = Self::anywhere(OnInstance::<R>::from_request_parts(parts, app).await?)?;
        match (on.row().is_unplaced(), on.row().is_live()) {
            (false, _) => Ok(Self(on)),
            (true, true) => Err(Error::new(Code::RunnerPending, "This instance is still waiting for its runner.")),
            (true, false) => Err(Error::new(Code::NotRunning, "This instance has never started: restart it first.")),
        }
    }
}

impl<R: Right> Hosted<R> {
    /// Also one that has no directory yet.
    pub fn anywhere(on: OnInstance<R>) -> Result<Self> {
        if on.row().is_external() {
            let detail = "This instance runs on its own machine, so its terminal, conversation and files are there.";
            return Err(Error::new(Code::NotHosted, detail));
        }
        Ok(Self(on))
    }
}

/// For a route that is open to a coordinator's token too, and confines it to its workers.
pub struct OrCoordinator<R>(pub Authorized<R>);

impl<R: Right> FromRequestParts<App> for OrCoordinator<R> {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        Authorized::or_coordinator(Caller::from_request_parts(parts, app).await?).map(Self)
    }
}

impl<R: Right> FromRequestParts<App> for OnProject<R> {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        let (by, Path(id)) = by_and_id(parts, app).await?;
        by.project(app, id).await
    }
}

impl<R: Right> FromRequestParts<App> for OnRequest<R> {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        let (by, Path(id)) = by_and_id(parts, app).await?;
        by.request(app, id).await
    }
}

impl FromRequestParts<App> for OnRule {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        let (by, Path(id)) = by_and_id(parts, app).await?;
        by.rule(app, id).await
    }
}

/// An admin who manages the service account that the path's `id` names.
pub struct ForService(pub Authorized<ManageAccount>);

impl FromRequestParts<App> for ForService {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        #[derive(Deserialize)]
        struct Account {
            id: Uuid,
        }
        let by = Authorized::<ManageTeam>::from_request_parts(parts, app).await?;
        let Path(Account { id }) = Path::from_request_parts(parts, app).await?;
        by.for_service_account(app, id).await.map(Self)
    }
}

async fn by_and_id<R: Right>(parts: &mut Parts, app: &App) -> Result<(Authorized<R>, Path<Uuid>)> {
    Ok((Authorized::from_request_parts(parts, app).await?, Path::from_request_parts(parts, app).await?))
}
