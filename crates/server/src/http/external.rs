//! The routes by which an agent that runs elsewhere registers, reports and asks.

use std::sync::Arc;

use agentwire_policy::RuleSet;
use agentwire_protocol::api::{
    GateAnswer, GateAsk, GateOutcome, GateReply, Grounds, MAX_TODOS, NewRegistration, OfflineRuling, PermissionRequest,
    Registration, ReportReceipt, RequestSource, RequestStatus, SelfReport, Status, TERMINAL_RULE,
};
use agentwire_protocol::runner::UsageBatch;
use axum::{
    extract::{DefaultBodyLimit, State},
    http::StatusCode,
};
use chrono::{TimeDelta, Utc};
use tokio::task::spawn_blocking;
use utoipa_axum::{router::OpenApiRouter, routes};
use uuid::Uuid;

use super::{
    extract::{Creating, Idempotency, Json},
    permissions::{MAX_OPERATION_CHARS, MAX_REQUEST_BYTES},
};
use crate::{
    app::App,
    approvals::{self, FromElsewhere, MAX_TIMEOUT_SECONDS, Raised},
    authorize::{Authorized, DriveInstances, OnInstance, ReportSelf, RunnerOf},
    error::{Code, Error, Result},
    external,
    store::{
        drafts::Standing,
        endings,
        instances::external as store,
        permissions::{self, Abandoned},
        responses,
    },
    validate,
};

const MAX_TODO_BYTES: usize = 2000;

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(ask_from_gate))
        .layer(DefaultBodyLimit::max(MAX_REQUEST_BYTES))
        .routes(routes!(register_instance))
        .routes(routes!(report_instance))
        .routes(routes!(answer_at_gate))
}

/// Register an agent that runs elsewhere
///
/// It then reports with its `token`. All that is known of it is self-reported.
#[utoipa::path(post, path = "/api/instances/register", tag = "external instances", params(Idempotency),
    request_body = NewRegistration, responses((status = 201, description = "The instance and its secrets", body = Registration)))]
async fn register_instance(
    State(app): State<App>,
    by: Authorized<DriveInstances>,
    Creating(new, idempotency): Creating<NewRegistration>,
) -> Result<(StatusCode, Json<Registration>)> {
    let attempt = idempotency.attempt(&by);
    Ok((StatusCode::CREATED, Json(external::register(&app, by, attempt, new).await?)))
}

/// Say that an external instance is alive, and what it is doing
#[utoipa::path(post, path = "/api/instances/{id}/report", tag = "external instances", params(("id" = Uuid, Path)),
    request_body = SelfReport, responses((status = 200, description = "Recorded", body = ReportReceipt)))]
async fn report_instance(
    State(app): State<App>,
    on: OnInstance<ReportSelf>,
    Json(mut said): Json<SelfReport>,
) -> Result<Json<ReportReceipt>> {
    let runner = reporter(&on)?;
    if said.status == Some(Status::Unreachable) {
        return Err(Error::invalid("status: only the server says `unreachable`."));
    }
    if said.todos.as_ref().is_some_and(|todos| todos.len() > MAX_TODOS) {
        return Err(Error::invalid(format!("todos may have at most {MAX_TODOS} items.")));
    }
    said.todos.iter().flatten().try_for_each(|todo| validate::text("todos.text", &todo.text, MAX_TODO_BYTES))?;
    if let Some(records) = said.usage.take() {
        responses::record(app.db(), runner, &UsageBatch { id: Uuid::nil(), instance: on.row().id, records }).await?;
    }
    let known = said.policy_version.take();
    store::report(app.db(), &on, said).await?;
    let Some(known) = known else { return Ok(Json(ReportReceipt { policy: None })) };
    Ok(Json(ReportReceipt { policy: Some(external::policy(&app, &on).await?).filter(|now| now.version != known) }))
}

/// Put a tool call of an external instance to policy
///
/// It does not wait: follow a pending request with `GET /api/permissions/{id}`.
#[utoipa::path(post, path = "/api/instances/{id}/gate/ask", tag = "external instances", params(("id" = Uuid, Path)),
    request_body = GateAsk, responses((status = 200, description = "What became of it", body = GateReply)))]
async fn ask_from_gate(
    State(app): State<App>,
    on: OnInstance<ReportSelf>,
    Json(ask): Json<GateAsk>,
) -> Result<Json<GateReply>> {
    let runner = gate(&app, &on, &ask.gate_key).await?;
    let timeout = validate::number("timeout", ask.timeout, 1..=MAX_TIMEOUT_SECONDS)?;
    validate::line("call.operation", &ask.call.operation, MAX_OPERATION_CHARS)?;
    let rules = match ask.patterns {
        Some(text) => Some(Arc::new(spawn_blocking(|| RuleSet::of_user(Ok(text))).await?)),
        None => None,
    };
    let external = FromElsewhere { rules, settled: ask.settled.map(settled_offline) };
    let raised = Raised {
        id: ask.id,
        instance: Some(on.row()),
        source: RequestSource::Gate,
        call: &ask.call,
        expires_at: Utc::now() + TimeDelta::seconds(timeout.into()),
        address: on.by().caller().address(),
        external: Some(&external),
    };
    if external.settled.is_none() {
        let policy = app.policies.current(&app, &runner).await?;
        let sets = policy.rules(Some(on.row()));
        let sets: Vec<&RuleSet> = sets.iter().chain(&external.rules).map(|set| &**set).collect();
        if let Some(globs) = agentwire_policy::unwatched(&ask.call, &sets) {
            return Ok(Json(GateReply { request: None, look_for: Some(globs) }));
        }
        if ask.may_defer
            && matches!(approvals::draft(&policy, raised).standing, Standing::Pending { other_approver: false, .. })
        {
            return Ok(Json(GateReply::default()));
        }
    }
    Ok(Json(GateReply { request: Some(approvals::raise_once(&app, &runner, raised).await?), look_for: None }))
}

fn settled_offline(OfflineRuling { granted, rule }: OfflineRuling) -> (RequestStatus, Grounds) {
    let reason = "It was settled on its own machine, while the server was away.".into();
    let status = if granted { RequestStatus::Granted } else { RequestStatus::Denied };
    (status, Grounds { rule: rule.filter(|_| !granted).unwrap_or_else(|| TERMINAL_RULE.into()), reason })
}

/// Settle a request of an external instance's gate, as the person at that machine has
///
/// The first decision wins, so the gate obeys the request that comes back.
#[utoipa::path(post, path = "/api/instances/{id}/gate/answer", tag = "external instances", params(("id" = Uuid, Path)),
    request_body = GateAnswer, responses((status = 200, description = "The standing outcome", body = PermissionRequest)))]
async fn answer_at_gate(
    State(app): State<App>,
    on: OnInstance<ReportSelf>,
    Json(answer): Json<GateAnswer>,
) -> Result<Json<PermissionRequest>> {
    let (runner, db, id) = (gate(&app, &on, &answer.gate_key).await?, app.db(), answer.id);
    let is_its_own =
        |found: &PermissionRequest| found.instance_id == Some(on.row().id) && found.source == RequestSource::Gate;
    let request = permissions::find(db, &runner, id).await?.filter(is_its_own);
    let request = request.ok_or_else(|| Error::not_found("permission request"))?;
    let granted = answer.outcome == GateOutcome::Allowed;
    match answer.outcome {
        GateOutcome::Allowed if request.other_approver && request.status == RequestStatus::Pending => {
            return Err(Error::new(Code::Forbidden, "A team rule needs someone other than you to approve this."));
        }
        GateOutcome::Withdrawn => permissions::withdraw(db, runner, Abandoned::One(id)).await?,
        GateOutcome::Allowed | GateOutcome::Denied => endings::settle_in_terminal(db, runner, id, granted).await?,
    }
    if answer.done {
        endings::correct(db, runner, id, granted).await?;
    }
    approvals::outcome(&app, &runner, id).await.map(Json)
}

/// An external instance is its own runner.
fn reporter(on: &OnInstance<ReportSelf>) -> Result<RunnerOf> {
    match on.row() {
        row if !row.is_external() => {
            Err(Error::new(Code::Conflict, "This instance is hosted, so its runner speaks for it."))
        }
        row if !row.is_live() => Err(Error::new(Code::NotRunning, "The instance has ended: register it again.")),
        row => Ok(RunnerOf::connected(row.owner_id)),
    }
}

async fn gate(app: &App, on: &OnInstance<ReportSelf>, key: &str) -> Result<RunnerOf> {
    validate::line("gate_key", key, validate::MAX_NAME_CHARS)?;
    let runner = reporter(on)?;
    if !store::has_gate_key(app.db(), on, key).await? {
        return Err(Error::new(Code::Forbidden, "gate_key is not the one that registering this instance gave."));
    }
    Ok(runner)
}
