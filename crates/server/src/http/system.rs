//! Health, and the server's own facts.

use agentwire_protocol::api::{Health, IsolationReport, Page, RunnerStatus, System};
use axum::extract::State;
use futures_util::future::join_all;
use sqlx::Connection;
use utoipa_axum::{router::OpenApiRouter, routes};

use super::extract::{Json, Paging, Query};
use crate::{
    app::App,
    authorize::{Administer, Authorized},
    error::{Code, Error, Result},
    runners,
    store::users,
};

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(liveness))
        .routes(routes!(readiness))
        .routes(routes!(get_system))
        .routes(routes!(list_runners))
        .routes(routes!(check_isolation))
}

/// Whether the server runs
#[utoipa::path(get, path = "/healthz", tag = "system", security(()), responses((status = 200, description = "It runs", body = Health)))]
async fn liveness() -> Json<Health> {
    Json(Health { status: "ok".to_owned() })
}

/// Whether the server reaches its database, and is not about to stop
#[utoipa::path(get, path = "/readyz", tag = "system", security(()), responses((status = 200, description = "It does", body = Health)))]
async fn readiness(State(app): State<App>) -> Result<Json<Health>> {
    if app.drain.has_begun() {
        return Err(Error::new(Code::Draining, "This server is about to stop."));
    }
    app.db().acquire().await?.ping().await?;
    Ok(liveness().await)
}

/// The version, and what separates users on this machine
#[utoipa::path(get, path = "/api/system", tag = "system", responses((status = 200, description = "The facts", body = System)))]
async fn get_system(State(app): State<App>, _: Authorized<Administer>) -> Json<System> {
    Json(System {
        version: env!("CARGO_PKG_VERSION").to_owned(),
        boundary: app.boundary.clone(),
        acme: app.certifier.as_ref().map(|certifier| certifier.status()),
    })
}

/// Each user's runner. None is started for this
#[utoipa::path(get, path = "/api/system/runners", tag = "system", params(Paging),
    responses((status = 200, description = "One page, oldest user first", body = Page<RunnerStatus>)))]
async fn list_runners(
    State(app): State<App>,
    by: Authorized<Administer>,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<RunnerStatus>>> {
    let Page { items, next_cursor } = users::list(app.db(), &by, &paging.window()?).await?;
    let items = join_all(items.into_iter().map(|user| runners::status(&app, &by, user))).await;
    Ok(Json(Page { items, next_cursor }))
}

/// Start two throwaway users on this machine, and try each way across the boundary
#[utoipa::path(post, path = "/api/system/isolation", tag = "system",
    responses((status = 200, description = "What held", body = IsolationReport)))]
async fn check_isolation(State(app): State<App>, by: Authorized<Administer>) -> Result<Json<IsolationReport>> {
    let crossings = runners::try_crossings(&app, &by).await?;
    Ok(Json(IsolationReport { checked_at: chrono::Utc::now(), crossings }))
}
