//! From a call to a stored request, with policy's ruling on it.

use std::net::IpAddr;

use agentwire_policy::RuleSet;
use agentwire_protocol::{
    api::{Effect, Grounds, Offer, RequestKind, RequestSource, RequestStatus, Timestamp},
    tool::{ToolCall, is_tool_name},
};
use serde_json::json;
use uuid::Uuid;

use super::{Policy, context, questions};
use crate::{
    app::App,
    authorize::Owner,
    error::Result,
    store::{
        drafts::{self, Draft, Standing},
        idempotency::Attempt,
        instances::InstanceRow,
    },
};

#[derive(Clone, Copy)]
pub struct Raised<'a> {
    pub id: Uuid,
    pub instance: Option<&'a InstanceRow>,
    pub source: RequestSource,
    pub call: &'a ToolCall,
    pub expires_at: Timestamp,
    /// A gate's call has none.
    pub address: Option<IpAddr>,
}

/// Stores a request, settled if policy settles it. Gives its id, or that of the one that an earlier try created.
/// Gives nothing if the id is taken, or the instance's run has ended.
pub async fn raise(app: &App, of: &impl Owner, raised: Raised<'_>, attempt: Option<&Attempt>) -> Result<Option<Uuid>> {
    let mut policy = app.policies.cached(app, of).await?;
    loop {
        let draft = draft(&policy, raised);
        if let Some(id) = drafts::store_one(app.db(), of, policy.revisions, attempt, &draft).await? {
            return Ok(Some(id));
        }
        let tried = policy.revisions;
        policy = app.policies.current(app, of).await?;
        if policy.revisions == tried {
            return Ok(None);
        }
    }
}

pub fn draft<'a>(policy: &Policy, raised: Raised<'a>) -> Draft<'a> {
    let Raised { instance, call, source, .. } = raised;
    let kind = match call.operation.as_str() {
        "AskUserQuestion" => RequestKind::Question,
        "ExitPlanMode" => RequestKind::Plan,
        operation if is_tool_name(operation) => RequestKind::Tool,
        _ => RequestKind::Custom,
    };
    let takes_answers = source == RequestSource::Api || instance.is_some_and(|it| it.capabilities().answers_questions);
    let answerable = kind == RequestKind::Question && takes_answers && questions::of(&call.details).is_some();

    let (mask, sets, context) = (&policy.mask, policy.rules(instance), context(instance));
    let rules: Vec<&RuleSet> = sets.iter().map(|set| &**set).collect();
    let ruling = agentwire_policy::decide(call, &context, &rules);
    let grounds = Grounds { rule: mask.text(&ruling.rule).into(), reason: mask.text(&ruling.reason).into() };
    let details = mask.details(&call.details);
    let standing = match ruling.decision {
        Effect::Deny => Standing::Settled(RequestStatus::Denied),
        // A question that may be asked still waits for its answer.
        Effect::Allow if !answerable => Standing::Settled(RequestStatus::Granted),
        Effect::Allow | Effect::Ask => {
            let mut offers = if answerable { Vec::new() } else { agentwire_policy::offers(call, &context, &rules) };
            // A rule is kept as it is, so it must hold no secret.
            offers.retain(|offer: &Offer| mask.value(&json!(offer)) == json!(offer));
            Standing::Pending { other_approver: ruling.other_approver, answerable, offers }
        }
    };
    Draft {
        raised,
        kind,
        standing,
        grounds,
        cwd: call.cwd.as_ref().map(|cwd| mask.text(&cwd.to_string_lossy()).into()),
        masked_operation: mask.text(&call.operation).into(),
        masked_details: Some(details).filter(|masked| *masked != call.details),
    }
}
