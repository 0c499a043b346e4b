//! Which agents the caller can start, and signing in to them.

use agentwire_agents::{KeyPlace, SignIn};
use agentwire_protocol::{
    api::{Agent, AgentKey, Instance, NewLogin, Page},
    runner::Call,
};
use axum::{extract::State, http::StatusCode};
use serde_json::json;
use utoipa_axum::{router::OpenApiRouter, routes};

use super::extract::{Creating, Idempotency, Json, Path};
use crate::{
    app::App,
    authorize::{Authorized, DriveInstances, ManageAccount, ViewInstances},
    error::{Error, Result},
    lifecycle, runners,
    store::{audit::Entry, variables},
    validate,
};

/// Several times the longest key or token of any vendor.
pub const MAX_KEY_CHARS: usize = 8192;

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(list_agents)).routes(routes!(set_agent_key)).routes(routes!(start_agent_login))
}

/// Each agent: whether it is installed, and whether the caller is signed in to it
#[utoipa::path(get, path = "/api/agents", tag = "instances", responses((status = 200, description = "All of them", body = Page<Agent>)))]
async fn list_agents(State(app): State<App>, by: Authorized<ViewInstances>) -> Result<Json<Page<Agent>>> {
    let variables = lifecycle::variables_of(&app, &by).await?;
    Ok(Json(Page { items: runners::call(&app, &by, Call::Agents { variables }).await?, next_cursor: None }))
}

fn ways_in(agent_type: &str) -> Result<&'static SignIn> {
    let sign_in = agentwire_agents::find(agent_type).and_then(|agent| agent.sign_in());
    sign_in.ok_or_else(|| Error::not_found("agent to sign in to"))
}

/// Sign in to an agent with a key
///
/// It becomes one of the caller's variables, or goes into the agent's own file in their home. It is never read back.
#[utoipa::path(put, path = "/api/agents/{agent_type}/key", tag = "account", params(("agent_type" = String, Path)),
    request_body = AgentKey, responses((status = 204, description = "Stored")))]
async fn set_agent_key(
    State(app): State<App>,
    by: Authorized<ManageAccount>,
    Path(agent_type): Path<String>,
    Json(AgentKey { key_id, key }): Json<AgentKey>,
) -> Result<StatusCode> {
    let keys = ways_in(&agent_type)?.keys;
    let wanted = keys.iter().find(|known| known.id == key_id);
    let wanted = wanted.ok_or_else(|| Error::invalid("key_id must be one of this agent's sign_in.keys."))?;
    let key = validate::line("key", &key, MAX_KEY_CHARS)?;
    match wanted.place {
        KeyPlace::Variable(name) => variables::set(app.db(), &app.keys, &by, name, key).await?,
        KeyPlace::File { .. } => {
            let details = json!({"agent_type": agent_type, "key_id": key_id});
            runners::call::<()>(&app, &by, Call::StoreKey { agent_type, key_id, key: key.into() }).await?;
            Entry::by(&by, "agent.key_stored", by.user_id(), details).record(app.db()).await?;
        }
    }
    Ok(StatusCode::NO_CONTENT)
}

/// Run an agent's own login in a terminal
///
/// The terminal is an instance, which ends when the login does.
#[utoipa::path(post, path = "/api/agents/{agent_type}/login", tag = "account",
    params(("agent_type" = String, Path), Idempotency), request_body = NewLogin,
    responses((status = 201, description = "Started", body = Instance)))]
async fn start_agent_login(
    State(app): State<App>,
    by: Authorized<DriveInstances>,
    Path(agent_type): Path<String>,
    Creating(new, idempotency): Creating<NewLogin>,
) -> Result<(StatusCode, Json<Instance>)> {
    if ways_in(&agent_type)?.login.is_none() {
        return Err(Error::invalid("This agent has no login command: store a key instead."));
    }
    let attempt = idempotency.attempt(&by);
    let on = tokio::spawn(lifecycle::log_in(app, by, attempt, agent_type, new)).await??;
    Ok((StatusCode::CREATED, Json(on.row().clone().into())))
}
