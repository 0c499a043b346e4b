//! The limits that admins set.

use agentwire_protocol::api::{Limits, Page, Quota};
use axum::{extract::State, http::StatusCode};
use utoipa_axum::{router::OpenApiRouter, routes};
use uuid::Uuid;

use super::extract::{Json, Paging, Path, Query};
use crate::{
    app::App,
    authorize::{Administer, Authorized, SeeInstances},
    error::{Error, Result},
    runners,
    store::limits,
    validate,
};

/// Every limit fits an `integer`.
pub const MAX_COUNT: u32 = i32::MAX.unsigned_abs();
/// With less, a user's runner could not start a shell, and so nothing could be put right from inside.
pub const MIN_MEMORY_MB: u32 = 256;
pub const MIN_PROCESSES: u32 = 64;
/// The kernel's own ceiling.
pub const MAX_PROCESSES: u32 = 1 << 22;
pub const MIN_SPEND_USD: f64 = 0.01;
/// Far above any budget, so a higher one is a slip.
pub const MAX_SPEND_USD: f64 = 1e9;

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(get_team_limits, set_team_limits))
        .routes(routes!(set_user_limits))
        .routes(routes!(get_quota))
        .routes(routes!(list_quotas))
}

/// The limits for each user who has none of their own
#[utoipa::path(get, path = "/api/team/limits", tag = "limits",
    responses((status = 200, description = "The limits", body = Limits)))]
async fn get_team_limits(State(app): State<App>, _by: Authorized<Administer>) -> Result<Json<Limits>> {
    limits::of_team(app.db()).await.map(Json)
}

/// Replace the team's limits
///
/// They apply at once, to what is running too. One that is left out no longer applies.
#[utoipa::path(put, path = "/api/team/limits", tag = "limits", request_body = Limits,
    responses((status = 204, description = "Set")))]
async fn set_team_limits(
    State(app): State<App>,
    by: Authorized<Administer>,
    Json(new): Json<Limits>,
) -> Result<StatusCode> {
    limits::set(app.db(), &by, None, checked(&new)?).await?;
    runners::apply_limits(&app, &by).await.map(|()| StatusCode::NO_CONTENT)
}

/// Replace one user's or service account's own limits
///
/// Where one is left out, the team's applies.
#[utoipa::path(put, path = "/api/users/{id}/limits", tag = "limits", params(("id" = Uuid, Path)), request_body = Limits,
    responses((status = 204, description = "Set")))]
async fn set_user_limits(
    State(app): State<App>,
    by: Authorized<Administer>,
    Path(id): Path<Uuid>,
    Json(new): Json<Limits>,
) -> Result<StatusCode> {
    limits::set(app.db(), &by, Some(id), checked(&new)?).await?;
    runners::apply_limits(&app, &by).await.map(|()| StatusCode::NO_CONTENT)
}

/// The caller's limits, and what they have taken
#[utoipa::path(get, path = "/api/me/quota", tag = "limits",
    responses((status = 200, description = "The quota", body = Quota)))]
async fn get_quota(State(app): State<App>, by: Authorized<SeeInstances>) -> Result<Json<Quota>> {
    limits::quota(app.db(), &by).await.map(Json)
}

/// Everyone's limits, and what they have taken
#[utoipa::path(get, path = "/api/team/quotas", tag = "limits", params(Paging),
    responses((status = 200, description = "One page, oldest user first", body = Page<Quota>)))]
async fn list_quotas(
    State(app): State<App>,
    by: Authorized<Administer>,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<Quota>>> {
    limits::quotas(app.db(), &by, &paging.window()?).await.map(Json)
}

fn checked(limits: &Limits) -> Result<&Limits> {
    for (field, value, range) in [
        ("instances", limits.instances, 0..=MAX_COUNT),
        ("memory_mb", limits.memory_mb, MIN_MEMORY_MB..=MAX_COUNT),
        ("processes", limits.processes, MIN_PROCESSES..=MAX_PROCESSES),
        ("disk_warning_mb", limits.disk_warning_mb, 1..=MAX_COUNT),
        ("idle_stop_seconds", limits.idle_stop_seconds, 1..=MAX_COUNT),
        ("instance_work_seconds", limits.instance_work_seconds, 1..=MAX_COUNT),
        ("monthly_work_seconds", limits.monthly_work_seconds, 1..=MAX_COUNT),
    ] {
        value.map(|value| validate::number(field, value, range)).transpose()?;
    }
    for (field, usd) in
        [("instance_spend_usd", limits.instance_spend_usd), ("monthly_spend_usd", limits.monthly_spend_usd)]
    {
        if usd.is_some_and(|usd| !(MIN_SPEND_USD..=MAX_SPEND_USD).contains(&usd)) {
            return Err(Error::invalid(format!("{field} must be from {MIN_SPEND_USD} to {MAX_SPEND_USD} dollars.")));
        }
    }
    Ok(limits)
}
