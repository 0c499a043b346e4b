//! Agents that run elsewhere: registering one, and noticing that it has gone.

use std::time::Duration;

use agentwire_protocol::api::{Capabilities, GatePolicy, Mode, NewRegistration, Preview, Registration};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};

use crate::{
    app::App,
    auth::INSTANCE_TOKEN_PREFIX,
    authorize::{Authorized, DriveInstances, OnInstance, Right, RunnerOf},
    error::{Error, Result},
    keys::{hash_secret, random_secret},
    recipes,
    store::{
        idempotency::Attempt,
        instances::external::{self, Draft},
    },
    validate,
};

const DEFAULT_HEARTBEAT_SECONDS: u32 = 30;
const MAX_HEARTBEAT_SECONDS: u32 = 3600;
/// Fewer may be lost to a poor network.
const MISSED_HEARTBEATS: u32 = 3;
/// How late `unreachable` may show.
const SILENCE_CHECK: Duration = Duration::from_secs(5);
pub const MAX_PATH_CHARS: usize = 4096;
pub const MAX_EXTERNAL_ID_CHARS: usize = 255;
const NO_BYPASS: &str = "The mode `bypass` is meant for a sandbox, so outside one this runs in `prompted`.";

pub async fn register(
    app: &App,
    by: Authorized<DriveInstances>,
    attempt: Option<Attempt>,
    new: NewRegistration,
) -> Result<Registration> {
    let (name, path) = (validate::instance_name(&new.name)?, validate::line("path", &new.path, MAX_PATH_CHARS)?);
    if !path.starts_with('/') {
        return Err(Error::invalid("path must be absolute."));
    }
    let external_id = new.external_id.as_deref().map(|id| validate::line("external_id", id, MAX_EXTERNAL_ID_CHARS));
    let heartbeat = new.heartbeat_seconds.unwrap_or(DEFAULT_HEARTBEAT_SECONDS);
    let heartbeat = validate::number("heartbeat_seconds", heartbeat, 1..=MAX_HEARTBEAT_SECONDS)?;

    let can = agentwire_recipe::find_agent(&new.agent_type)?.capabilities();
    let recipe = recipes::resolve_external(app, &by, &new.agent_type).await?;
    // Its model and the rest of its set-up are that machine's affair.
    let mut runs_as = Preview { model: None, warnings: Vec::new(), ..recipe.preview.clone() };
    if runs_as.mode == Mode::Bypass {
        (runs_as.mode, runs_as.warnings) = (Mode::Prompted, vec![NO_BYPASS.into()]);
    }
    let (token, gate_key) = (format!("{INSTANCE_TOKEN_PREFIX}{}", random_secret()), random_secret());
    let draft = Draft {
        name,
        path,
        external_id: external_id.transpose()?,
        runs_as: &runs_as,
        instructions: recipe.instructions(),
        capabilities: Capabilities { transcript_access: false, resume: false, fork: false, ..can },
        silence_limit_seconds: heartbeat * MISSED_HEARTBEATS,
        token: &token,
        gate_key: &gate_key,
    };
    let id = external::register(app.db(), &by, attempt.as_ref(), &draft).await?;
    let on = by.instance(app, id).await?;
    Ok(Registration { policy: policy(app, &on).await?, instance: on.row().clone().into(), token, gate_key })
}

pub async fn policy<R: Right>(app: &App, on: &OnInstance<R>) -> Result<GatePolicy> {
    let row = on.row();
    let sets = app.policies.current(app, &RunnerOf::connected(row.owner_id)).await?.rules(Some(row));
    let mut policy = GatePolicy {
        version: String::new(),
        mode: row.mode(),
        tools: row.tool_limits().clone(),
        instructions: external::instructions(app.db(), on).await?,
        timeout_seconds: app.settings.permission_timeout_seconds,
        rule_sets: sets.iter().map(|set| set.exported()).filter(|set| !set.rules.is_empty()).collect(),
    };
    policy.version =
        BASE64_URL_SAFE_NO_PAD.encode(hash_secret(&serde_json::to_string(&policy).map_err(Error::internal)?));
    Ok(policy)
}

pub async fn watch_for_silence(app: &App) -> ! {
    loop {
        // First, so that those which waited for this server can report.
        tokio::time::sleep(SILENCE_CHECK).await;
        if let Err(error) = external::notice_silence(app.db()).await {
            tracing::debug!("cannot look for unreachable instances: {error}");
        }
    }
}
