//! Health, and the server's own facts.

use agentwire_protocol::api::{Health, System};
use axum::extract::State;
use sqlx::Connection;
use utoipa_axum::{router::OpenApiRouter, routes};

use super::extract::Json;
use crate::{
    app::App,
    authorize::{Administer, Authorized},
    error::Result,
};

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(liveness)).routes(routes!(readiness)).routes(routes!(get_system))
}

/// Whether the server runs
#[utoipa::path(get, path = "/healthz", tag = "system", security(()), responses((status = 200, description = "It runs", body = Health)))]
async fn liveness() -> Json<Health> {
    Json(Health { status: "ok".to_owned() })
}

/// Whether the server reaches its database
#[utoipa::path(get, path = "/readyz", tag = "system", security(()), responses((status = 200, description = "It does", body = Health)))]
async fn readiness(State(app): State<App>) -> Result<Json<Health>> {
    app.db().acquire().await?.ping().await?;
    Ok(liveness().await)
}

/// The version, and what separates users on this machine
#[utoipa::path(get, path = "/api/system", tag = "system", responses((status = 200, description = "The facts", body = System)))]
async fn get_system(State(app): State<App>, _: Authorized<Administer>) -> Json<System> {
    Json(System { version: env!("CARGO_PKG_VERSION").to_owned(), boundary: app.boundary.clone() })
}
