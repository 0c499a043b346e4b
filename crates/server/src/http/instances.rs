//! Instances over REST. Work that spans Postgres and a runner runs in a task, so that hanging up cannot cut it short.

use agentwire_agents::BARE;
use agentwire_protocol::{
    api::{Instance, NewFork, NewInstance, Output, Page, Preview, Prompt, PromptReceipt},
    runner::Call,
};
use axum::{extract::State, http::StatusCode};
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{
    extract::{Creating, CreatingOrDefault, Idempotency, Json, Paging, Query},
    handles::{Hosted, OrCoordinator},
    waiting,
};
use crate::{
    app::App,
    approvals::{MAX_TIMEOUT_SECONDS, shell_prompts},
    authorize::{
        Authorized, DriveInstances, OnInstance, Right, SeeInstances, SteerInstances, StopInstances, ViewInstances,
    },
    error::{Code, Error, Result},
    lifecycle, runners,
    store::instances,
    validate,
};

const DEFAULT_OUTPUT_LINES: u32 = 200;
/// More than a terminal keeps.
const MAX_OUTPUT_LINES: u32 = 100_000;
const DEFAULT_WAIT_SECONDS: u32 = 30;

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(list_instances, create_instance))
        .routes(routes!(preview_instance))
        .routes(routes!(get_instance, delete_instance))
        .routes(routes!(stop_instance))
        .routes(routes!(restart_instance))
        .routes(routes!(fork_instance))
        .routes(routes!(recreate_instance))
        .routes(routes!(open_shell))
        .routes(routes!(interrupt_instance))
        .routes(routes!(prompt_instance))
        .routes(routes!(get_output))
        .routes(routes!(wait_for_turn))
}

fn show<R: Right>(on: OnInstance<R>) -> Json<Instance> {
    Json(on.row().clone().into())
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct ListQuery {
    /// Everyone's, for an admin.
    all: Option<bool>,
    /// Only those that are live, or only those that have ended.
    live: Option<bool>,
    /// Only those with exactly this name.
    name: Option<String>,
}

/// The caller's instances and those shared with them, newest first
///
/// The token of an instance with the role `agentwire` gets its workers.
#[utoipa::path(get, path = "/api/instances", tag = "instances", params(ListQuery, Paging),
    responses((status = 200, description = "One page", body = Page<Instance>)))]
async fn list_instances(
    State(app): State<App>,
    OrCoordinator(by): OrCoordinator<SeeInstances>,
    Query(ListQuery { all, live, name }): Query<ListQuery>,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<Instance>>> {
    let everyones = (all == Some(true)).then(|| Authorized::new(by.caller().clone())).transpose()?;
    let name = name.as_deref().map(|name| validate::line("name", name, validate::MAX_NAME_CHARS)).transpose()?;
    instances::list(app.db(), &by, &instances::Filter { everyones, live, name }, &paging.window()?).await.map(Json)
}

/// Start an agent or a shell, in a project or in a new scratch directory
///
/// The token of an instance with the role `agentwire` starts a worker, which is never looser than that instance.
#[utoipa::path(post, path = "/api/instances", tag = "instances", params(Idempotency), request_body = NewInstance,
    responses((status = 201, description = "Started. `wait` returns once it is ready", body = Instance)))]
async fn create_instance(
    State(app): State<App>,
    OrCoordinator(by): OrCoordinator<DriveInstances>,
    Creating(new, idempotency): Creating<NewInstance>,
) -> Result<(StatusCode, Json<Instance>)> {
    let attempt = idempotency.attempt(&by);
    Ok((StatusCode::CREATED, show(tokio::spawn(lifecycle::create(app, by, attempt, new)).await??)))
}

/// What an instance would run as
///
/// It takes the body of the call that creates one, and changes nothing.
#[utoipa::path(post, path = "/api/instances/preview", tag = "instances", request_body = NewInstance,
    responses((status = 200, description = "The result of the request, the project, the preferences and the server's settings", body = Preview)))]
async fn preview_instance(
    State(app): State<App>,
    by: Authorized<DriveInstances>,
    Json(new): Json<NewInstance>,
) -> Result<Json<Preview>> {
    new.name.as_deref().map(validate::instance_name).transpose()?;
    new.prompt.as_deref().map(|prompt| validate::prompt("prompt", prompt)).transpose()?;
    lifecycle::preview(&app, &by, &new).await.map(Json)
}

/// One instance
#[utoipa::path(get, path = "/api/instances/{id}", tag = "instances", params(("id" = Uuid, Path)),
    responses((status = 200, description = "The instance", body = Instance)))]
async fn get_instance(on: OnInstance<SeeInstances>) -> Json<Instance> {
    show(on)
}

/// Stop an instance and remove it from the list
///
/// The files in its directory stay.
#[utoipa::path(delete, path = "/api/instances/{id}", tag = "instances", params(("id" = Uuid, Path)),
    responses((status = 204, description = "Deleted")))]
async fn delete_instance(State(app): State<App>, on: OnInstance<DriveInstances>) -> Result<StatusCode> {
    tokio::spawn(lifecycle::delete(app, on)).await?.map(|()| StatusCode::NO_CONTENT)
}

/// End an instance's whole process tree
#[utoipa::path(post, path = "/api/instances/{id}/stop", tag = "instances", params(("id" = Uuid, Path)),
    responses((status = 200, description = "It has ended", body = Instance)))]
async fn stop_instance(State(app): State<App>, on: OnInstance<StopInstances>) -> Result<Json<Instance>> {
    tokio::spawn(lifecycle::stop(app, on)).await?.map(show)
}

/// Start an instance again, in the same directory and conversation
#[utoipa::path(post, path = "/api/instances/{id}/restart", tag = "instances", params(("id" = Uuid, Path)),
    responses((status = 200, description = "Started", body = Instance)))]
async fn restart_instance(State(app): State<App>, on: OnInstance<DriveInstances>) -> Result<Json<Instance>> {
    let Hosted(on) = Hosted::anywhere(on)?;
    tokio::spawn(lifecycle::restart(app, on)).await?.map(show)
}

/// Start another instance from this one
///
/// It gets a new worktree with the uncommitted changes, and the conversation if the agent can fork one. The body may be
/// left out.
#[utoipa::path(post, path = "/api/instances/{id}/fork", tag = "instances", params(("id" = Uuid, Path), Idempotency),
    request_body = Option<NewFork>, responses((status = 201, description = "The new instance", body = Instance)))]
async fn fork_instance(
    State(app): State<App>,
    Hosted(on): Hosted<DriveInstances>,
    CreatingOrDefault(new, idempotency): CreatingOrDefault<NewFork>,
) -> Result<(StatusCode, Json<Instance>)> {
    let attempt = idempotency.attempt(on.by());
    Ok((StatusCode::CREATED, show(tokio::spawn(lifecycle::fork(app, on, attempt, new)).await??)))
}

/// Start an instance afresh, with a new worktree, branch and conversation
///
/// The old worktree stays, and what was uncommitted there is committed to its branch.
#[utoipa::path(post, path = "/api/instances/{id}/recreate", tag = "instances", params(("id" = Uuid, Path)),
    responses((status = 200, description = "Started", body = Instance)))]
async fn recreate_instance(State(app): State<App>, Hosted(on): Hosted<DriveInstances>) -> Result<Json<Instance>> {
    tokio::spawn(lifecycle::recreate(app, on)).await?.map(show)
}

/// Start a plain shell in this instance's working directory
#[utoipa::path(post, path = "/api/instances/{id}/shell", tag = "instances", params(("id" = Uuid, Path), Idempotency),
    responses((status = 201, description = "The shell", body = Instance)))]
async fn open_shell(
    State(app): State<App>,
    Hosted(on): Hosted<DriveInstances>,
    idempotency: Idempotency,
) -> Result<(StatusCode, Json<Instance>)> {
    let attempt = idempotency.attempt(on.by());
    Ok((StatusCode::CREATED, show(tokio::spawn(lifecycle::open_shell(app, on, attempt)).await??)))
}

/// Interrupt the current turn
#[utoipa::path(post, path = "/api/instances/{id}/interrupt", tag = "instances", params(("id" = Uuid, Path)),
    responses((status = 200, description = "The agent was told", body = Instance)))]
async fn interrupt_instance(State(app): State<App>, Hosted(on): Hosted<SteerInstances>) -> Result<Json<Instance>> {
    lifecycle::interrupt(&app, &on).await.map(show)
}

/// Submit a prompt, or a command line to a shell
///
/// A command line goes through policy. If a rule asks, the call waits for a person. A refusal is 403 `command_refused`.
#[utoipa::path(post, path = "/api/instances/{id}/prompt", tag = "instances", params(("id" = Uuid, Path)),
    request_body = Prompt, responses((status = 200, description = "Delivered or queued", body = PromptReceipt)))]
async fn prompt_instance(
    State(app): State<App>,
    Hosted(on): Hosted<SteerInstances>,
    Json(prompt): Json<Prompt>,
) -> Result<Json<PromptReceipt>> {
    validate::prompt("text", &prompt.text)?;
    let submit = async move {
        if on.row().agent_type == BARE {
            let checked = shell_prompts::check(&app, &on, &prompt.text);
            let stopping =
                || Error::new(Code::RunnerUnavailable, "The server stopped before the command was approved.");
            waiting::at_most(&app, on.by().caller(), u32::MAX, checked).await?.ok_or_else(stopping)?;
        }
        lifecycle::prompt(&app, &on, prompt.text).await.map(Json)
    };
    tokio::spawn(submit).await?
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct OutputQuery {
    /// 200 by default.
    #[param(minimum = 1, maximum = 100_000)]
    lines: Option<u32>,
}

/// The last lines of history and screen, as plain text
#[utoipa::path(get, path = "/api/instances/{id}/output", tag = "instances", params(("id" = Uuid, Path), OutputQuery),
    responses((status = 200, description = "The text", body = Output)))]
async fn get_output(
    State(app): State<App>,
    Hosted(on): Hosted<ViewInstances>,
    Query(query): Query<OutputQuery>,
) -> Result<Json<Output>> {
    let lines = validate::number("lines", query.lines.unwrap_or(DEFAULT_OUTPUT_LINES), 1..=MAX_OUTPUT_LINES)? as usize;
    match runners::call(&app, &on, Call::Output { instance: on.row().id, lines }).await {
        // It ended before any screen was saved.
        Err(error) if error.code == Code::NotRunning => Ok(Json(Output { text: String::new() })),
        text => Ok(Json(Output { text: text? })),
    }
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct WaitQuery {
    /// The latest submitted turn by default. Before any, the call waits until the instance is ready.
    turn: Option<u32>,
    /// Seconds: 30 by default.
    #[param(maximum = 86_400)]
    timeout: Option<u32>,
}

/// Wait until a turn, or the instance, has ended
#[utoipa::path(get, path = "/api/instances/{id}/wait", tag = "instances", params(("id" = Uuid, Path), WaitQuery),
    responses((status = 200, description = "It has ended", body = Instance), (status = 202, description = "Not yet", body = Instance)))]
async fn wait_for_turn(
    State(app): State<App>,
    on: OnInstance<SeeInstances>,
    Query(query): Query<WaitQuery>,
) -> Result<(StatusCode, Json<Instance>)> {
    let seconds = validate::number("timeout", query.timeout.unwrap_or(DEFAULT_WAIT_SECONDS), 0..=MAX_TIMEOUT_SECONDS)?;
    let turn = match query.turn {
        Some(turn) => validate::number("turn", turn, 0..=i32::MAX.unsigned_abs())?.cast_signed(),
        None => on.row().latest_turn,
    };
    let ended = async {
        let mut watch = app.hub.watch(on.row().id);
        loop {
            let now = on.reload(&app).await?;
            if now.row().has_ended_turn(turn) {
                return Ok::<_, Error>(now);
            }
            watch.changed().await;
        }
    };
    let now = match waiting::at_most(&app, on.by().caller(), seconds, ended).await? {
        Some(now) => now,
        None => on.reload(&app).await?,
    };
    Ok((waiting::status(now.row().has_ended_turn(turn)), show(now)))
}
