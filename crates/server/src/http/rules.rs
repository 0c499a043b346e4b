//! The team's rules and the caller's own. Only a login changes them.

use agentwire_policy::{Context, RuleSet, Source};
use agentwire_protocol::api::{Effect, NewRule, Page, Rule, RuleChange, RuleSource, StoredRule, Trial, TrialOutcome};
use axum::{extract::State, http::StatusCode};
use serde::Deserialize;
use serde_json::json;
use utoipa::IntoParams;
use utoipa_axum::{router::OpenApiRouter, routes};

use super::extract::{Creating, Idempotency, Json, Paging, Query};
use crate::{
    app::App,
    approvals,
    authorize::{Authorized, ManageAccount, OnRule, ReadRules},
    error::{Error, Result},
    store::rules::{self, Written},
    validate::{self, MAX_NAME_CHARS},
};

/// Holds a long pattern and its reason.
const MAX_RULE_BYTES: usize = 8 << 10;

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(list_rules, create_rule))
        .routes(routes!(change_rule, remove_rule))
        .routes(routes!(try_command))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct ListQuery {
    source: Option<RuleSource>,
}

/// The team's rules and the caller's, newest first
#[utoipa::path(get, path = "/api/rules", tag = "rules", params(ListQuery, Paging),
    responses((status = 200, description = "One page", body = Page<StoredRule>)))]
async fn list_rules(
    State(app): State<App>,
    by: Authorized<ReadRules>,
    Query(query): Query<ListQuery>,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<StoredRule>>> {
    rules::list(app.db(), &by, query.source, &paging.window()?).await.map(Json)
}

/// Create a rule
///
/// It holds for every call that is judged after this answer.
#[utoipa::path(post, path = "/api/rules", tag = "rules", params(Idempotency), request_body = NewRule,
    responses((status = 201, description = "Created", body = StoredRule)))]
async fn create_rule(
    State(app): State<App>,
    by: Authorized<ManageAccount>,
    Creating(new, idempotency): Creating<NewRule>,
) -> Result<(StatusCode, Json<StoredRule>)> {
    let source = if new.team { RuleSource::Team } else { RuleSource::User };
    let (name, policy) = (check(source, &new.name, &new.rule)?, app.policies.current(&app, &by).await?);
    let written = Written { source, name, rule: &new.rule, mask: &policy.mask };
    let id = rules::create(app.db(), &by, idempotency.attempt(&by).as_ref(), &written).await?;
    Ok((StatusCode::CREATED, Json(by.rule(&app, id).await?.into_rule())))
}

/// Change a written rule
#[utoipa::path(put, path = "/api/rules/{id}", tag = "rules", params(("id" = Uuid, Path)), request_body = RuleChange,
    responses((status = 200, description = "Changed", body = StoredRule)))]
async fn change_rule(State(app): State<App>, on: OnRule, Json(new): Json<RuleChange>) -> Result<Json<StoredRule>> {
    let source = on.rule().source;
    let (name, policy) = (check(source, &new.name, &new.rule)?, app.policies.current(&app, on.by()).await?);
    rules::change(app.db(), &on, &Written { source, name, rule: &new.rule, mask: &policy.mask }).await?;
    Ok(Json(on.by().clone().rule(&app, on.rule().id).await?.into_rule()))
}

/// Remove a written or remembered rule
#[utoipa::path(delete, path = "/api/rules/{id}", tag = "rules", params(("id" = Uuid, Path)),
    responses((status = 204, description = "Removed")))]
async fn remove_rule(State(app): State<App>, on: OnRule) -> Result<StatusCode> {
    let policy = app.policies.current(&app, on.by()).await?;
    rules::remove(app.db(), &on, &policy.mask).await.map(|()| StatusCode::NO_CONTENT)
}

/// What policy would make of a command
///
/// It is judged in an empty, imagined worktree. Nothing is run or logged.
#[utoipa::path(post, path = "/api/rules/try", tag = "rules", request_body = Trial,
    responses((status = 200, description = "The ruling", body = TrialOutcome)))]
async fn try_command(
    State(app): State<App>,
    by: Authorized<ReadRules>,
    Json(trial): Json<Trial>,
) -> Result<Json<TrialOutcome>> {
    validate::prompt("command", &trial.command)?;
    let on = match trial.instance_id {
        Some(id) => Some(by.clone().instance(&app, id).await?),
        None => None,
    };
    let instance = on.as_ref().map(|on| on.row());
    let sets = app.policies.current(&app, &by).await?.rules(instance);
    let rules: Vec<&RuleSet> = sets.iter().map(|set| &**set).collect();
    let ((call, worktree), usual) = (agentwire_policy::imagined(&trial.command), approvals::context(instance));
    let context = Context { mode: trial.mode.unwrap_or(usual.mode), worktree: Some(worktree), ..usual };
    let ruling = agentwire_policy::decide(&call, &context, &rules);
    Ok(Json(TrialOutcome { ruling, offers: agentwire_policy::offers(&call, &context, &rules) }))
}

/// Gives the name, trimmed.
fn check<'a>(source: RuleSource, name: &'a str, rule: &Rule) -> Result<&'a str> {
    let name = validate::line("name", name, MAX_NAME_CHARS)?;
    validate::text("rule", &json!(rule).to_string(), MAX_RULE_BYTES)?;
    if rule.other_approver && (source, rule.effect) != (RuleSource::Team, Effect::Ask) {
        return Err(Error::invalid("rule.other_approver is for the team's ask rules only."));
    }
    let source = match source {
        RuleSource::Team => Source::Team,
        RuleSource::User => Source::User,
        RuleSource::Remembered => return Err(Error::invalid("A remembered rule can be removed, but not changed.")),
    };
    RuleSet::compile(source, [(name.to_owned(), rule.clone())]).map_err(|error| Error::invalid(error.to_string()))?;
    Ok(name)
}
