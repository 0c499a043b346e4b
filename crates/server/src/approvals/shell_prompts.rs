//! A prompt for a shell is a command, and is checked like one.
//!
//! Its sender may drive the instance, so the line is their own act and `prompted` alone does not ask about it. A deny
//! refuses it, and an ask by damage control or by a rule holds it until a person decides.

use agentwire_policy::ASKED_BY_DEFAULT;
use agentwire_protocol::{
    api::{Effect, RequestSource, RequestStatus, Ruling},
    runner::{Call, ExaminedLine},
    tool::ToolCall,
};
use chrono::{TimeDelta, Utc};
use uuid::Uuid;

use super::{Raised, context, outcome, raise};
use crate::{
    app::App,
    authorize::{Authorized, DriveInstances, OnInstance, Owner, SteerInstances},
    error::{Code, Error, Result},
    runners,
    store::{instances::InstanceRow, permissions},
};

/// The caller's connection stays open meanwhile, and a line that runs much later would surprise them.
const MAX_WAIT_SECONDS: u32 = 300;

/// Returns once the line may be typed.
pub async fn check(app: &App, on: &OnInstance<SteerInstances>, line: &str) -> Result<()> {
    let instance = on.row();
    let ExaminedLine { call, patterns } =
        runners::call(app, on, Call::ExamineLine { instance: instance.id, line: line.to_owned() }).await?;
    if let Some(patterns) = patterns {
        app.policies.patterns.replace(on, patterns).await?;
    }
    if objection(app, on, Some(instance), &call).await?.is_none() {
        return Ok(());
    }
    let seconds = MAX_WAIT_SECONDS.min(app.settings.permission_timeout_seconds);
    let raised = Raised {
        id: Uuid::now_v7(),
        instance: Some(instance),
        source: RequestSource::Api,
        call: &call,
        expires_at: Utc::now() + TimeDelta::seconds(seconds.into()),
        address: on.by().caller().address(),
        external: None,
    };
    let id = raise(app, on, raised, None).await?.ok_or_else(permissions::instance_ended)?;
    let request = outcome(app, on, id).await?;
    if request.status == RequestStatus::Granted {
        // A share may have ended meanwhile.
        return on.reload(app).await.map(drop);
    }
    let who = request.decided_by.map(|person| person.name).or(request.rule);
    let (who, why) = (who.map(|who| format!(" by {who}")), request.reason.map(|reason| format!(" {reason}")));
    Err(refused(format!("its request was {}{}.{}", request.status, who.unwrap_or_default(), why.unwrap_or_default())))
}

/// For the first prompt of a shell that does not exist yet, so that nobody can be asked.
pub async fn check_first(app: &App, by: &Authorized<DriveInstances>, line: &str) -> Result<()> {
    let Some(ruling) = objection(app, by, None, &agentwire_policy::imagined(line).0).await? else { return Ok(()) };
    let cure = if ruling.decision == Effect::Ask { " Start the shell first, then send it for approval." } else { "" };
    Err(refused(format!("{} objects. {}{cure}", ruling.rule, ruling.reason)))
}

async fn objection(
    app: &App,
    owner: &impl Owner,
    instance: Option<&InstanceRow>,
    call: &ToolCall,
) -> Result<Option<Ruling>> {
    let sets = app.policies.current(app, owner).await?.rules(instance);
    let rules: Vec<_> = sets.iter().map(|set| &**set).collect();
    let mut context = context(instance);
    context.worktree = context.worktree.or(call.cwd.as_deref());
    let ruling = agentwire_policy::decide(call, &context, &rules);
    Ok(Some(ruling).filter(|ruling| ruling.decision != Effect::Allow && ruling.rule != ASKED_BY_DEFAULT))
}

fn refused(cause: String) -> Error {
    Error::new(Code::CommandRefused, format!("The command was not run: {cause}"))
}
