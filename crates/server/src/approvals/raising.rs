//! From a call to a stored request, with policy's ruling on it.

use std::{net::IpAddr, sync::Arc};

use agentwire_policy::RuleSet;
use agentwire_protocol::{
    api::{Effect, Grounds, Offer, PermissionRequest, RequestKind, RequestSource, RequestStatus, Timestamp},
    tool::ToolCall,
};
use serde_json::json;
use uuid::Uuid;

use super::{Policy, context, file_change, questions};
use crate::{
    app::App,
    authorize::Owner,
    error::{Code, Error, Result},
    limits,
    store::{
        drafts::{self, Draft, Standing},
        idempotency::Attempt,
        instances::InstanceRow,
        permissions,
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
    pub external: Option<&'a FromElsewhere>,
}

/// What the gate of an external instance adds to a call.
pub struct FromElsewhere {
    /// That machine's own `patterns.yaml`.
    pub rules: Option<Arc<RuleSet>>,
    /// How it was settled while the server was away.
    pub settled: Option<(RequestStatus, Grounds)>,
}

/// Stores a request, settled if policy settles it. Gives its id, or that of the one that an earlier try created.
/// Gives nothing if the id is taken, or the instance's run has ended.
pub async fn raise(app: &App, of: &impl Owner, raised: Raised<'_>, attempt: Option<&Attempt>) -> Result<Option<Uuid>> {
    let mut policy = app.policies.cached(app, of).await?;
    loop {
        let draft = draft(&policy, raised);
        if let Some(id) = drafts::store_one(app.db(), of, policy.revisions, attempt, &draft).await? {
            if id == raised.id {
                app.metrics.count_ruling(&draft.standing);
            }
            return Ok(Some(id));
        }
        let tried = policy.revisions;
        policy = app.policies.current(app, of).await?;
        if policy.revisions == tried {
            return Ok(None);
        }
    }
}

/// For a gate, which chooses the id and may ask again.
pub async fn raise_once(app: &App, of: &impl Owner, raised: Raised<'_>) -> Result<PermissionRequest> {
    let is_new = raise(app, of, raised, None).await?.is_some();
    let stored = permissions::find(app.db(), of, raised.id).await?.ok_or_else(permissions::instance_ended)?;
    // A decision binds exactly the stored input, which is masked once it is settled.
    let (policy, details) = (app.policies.cached(app, of).await?, &raised.call.details);
    let is_repeat = || {
        (stored.instance_id, stored.source) == (raised.instance.map(|instance| instance.id), raised.source)
            && (stored.details == *details || stored.details == policy.mask.details(details))
    };
    if is_new || is_repeat() {
        Ok(stored)
    } else {
        Err(Error::new(Code::Conflict, "Another call was already asked under this id."))
    }
}

pub fn draft<'a>(policy: &Policy, raised: Raised<'a>) -> Draft<'a> {
    let Raised { instance, call, source, .. } = raised;
    let kind = RequestKind::of(&call.operation);
    let takes_answers = source == RequestSource::Api || instance.is_some_and(|it| it.capabilities().answers_questions);
    let answerable = kind == RequestKind::Question && takes_answers && questions::of(&call.details).is_some();

    let (mask, sets, context) = (&policy.mask, policy.rules(instance), context(instance));
    let own = raised.external.and_then(|external| external.rules.as_ref());
    let rules: Vec<&RuleSet> = sets.iter().chain(own).map(|set| &**set).collect();
    let mut ruling = agentwire_policy::decide(call, &context, &rules);
    if let Some(cap) = instance.and_then(InstanceRow::capped) {
        let reason = limits::words::reached(cap, &Default::default());
        (ruling.decision, ruling.rule, ruling.reason) = (Effect::Deny, format!("limit:{cap}"), reason);
    }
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
            let file_change = file_change::of(call, &context, &rules, mask);
            Standing::Pending { other_approver: ruling.other_approver, answerable, offers, file_change }
        }
    };
    let settled = raised.external.and_then(|external| external.settled.clone());
    let (standing, grounds) = settled.map_or((standing, grounds), |(status, why)| (Standing::Settled(status), why));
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
