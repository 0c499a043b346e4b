//! A person's decision: who may make which, and what comes with it.

use agentwire_protocol::api::{
    Choice, Decision, Effect, PermissionRequest, Remember, RememberScope, RequestStatus, Rule,
};
use serde_json::json;

use super::{outcome, questions};
use crate::{
    app::App,
    authorize::{Decide, ManageAccount, OnRequest},
    error::{Code, Error, Extra, Result},
    store::{
        permissions::{self, Settlement},
        rules::Remembered,
    },
    validate,
};

/// A few paragraphs for the model.
const MAX_REASON_BYTES: usize = 8 << 10;

pub async fn decide(app: &App, on: &OnRequest<Decide>, decision: &Decision) -> Result<PermissionRequest> {
    if !on.request().may_decide {
        let detail = format!("This needs the right `approve`, which {} can give.", on.request().owner.name);
        return Err(Error::new(Code::Forbidden, detail));
    }
    let won = on.request().status == RequestStatus::Pending
        && permissions::decide(app.db(), on, &settlement(app, on, decision).await?).await?;
    // A request that is just past its deadline is about to be expired.
    let request = outcome(app, on.by(), on.request().id).await?;
    if won {
        return Ok(request);
    }
    let by = request.decided_by.as_ref().map(|person| format!(" by {}", person.name)).unwrap_or_default();
    let detail = format!("This request was already settled: {}{by}.", request.status);
    Err(Error::new(Code::AlreadySettled, detail).with(Extra::StandingOutcome(Box::new(request))))
}

async fn settlement<'a>(app: &App, on: &OnRequest<Decide>, decision: &'a Decision) -> Result<Settlement<'a>> {
    let request = on.request();
    let reason = decision.reason.as_deref().map(str::trim).filter(|reason| !reason.is_empty());
    reason.map(|reason| validate::text("reason", reason, MAX_REASON_BYTES)).transpose()?;
    let answers = decision.answers.as_deref().filter(|answers| !answers.is_empty());
    let status = match decision.decision {
        Choice::Deny if answers.is_some() || decision.remember.is_some() => {
            return Err(Error::invalid("answers and remember go with the decision `allow` only."));
        }
        Choice::Deny => RequestStatus::Denied,
        Choice::Allow if request.other_approver && on.is_own() => return Err(needs_another(request)),
        Choice::Allow => RequestStatus::Granted,
    };
    if let Some(answers) = answers {
        let asked = questions::of(&request.details).filter(|_| request.answerable);
        questions::check(&asked.ok_or_else(|| Error::invalid("answers: this request takes none."))?, answers)?;
    }
    let remembered = decision.remember.as_ref().map(|remember| remembered(on, remember)).transpose()?;

    let mut logged = json!({"reason": reason, "answers": answers, "remember": decision.remember});
    if reason.is_some() || answers.is_some() {
        logged = app.policies.current(app, on).await?.mask.value(&logged);
    }
    Ok(Settlement { status, reason, answers, remembered, logged })
}

fn needs_another(request: &PermissionRequest) -> Error {
    let cure = match request.nobody_can_approve {
        true => "There is no other admin, so nobody can until you share the instance with `approve`.",
        false => "Any other admin can, and anyone who may `approve` for the instance.",
    };
    Error::new(Code::Forbidden, format!("A team rule needs someone other than you to approve this. {cure}"))
}

fn remembered(on: &OnRequest<Decide>, Remember { scope, rule }: &Remember) -> Result<Remembered> {
    let request = on.request();
    if on.by().also::<ManageAccount>().is_none() {
        return Err(Error::new(Code::Forbidden, "Remembering makes a rule, which needs a login, not an API token."));
    }
    if *scope != RememberScope::Instance && !on.is_own() {
        return Err(Error::new(Code::Forbidden, "Only the owner can remember a rule beyond the instance."));
    }
    if request.offers.iter().all(|offer| offer.rule != *rule) {
        return Err(Error::invalid("remember.rule must be the `rule` of one of this request's `offers`."));
    }
    let missing = || Error::invalid(format!("remember.scope: this request has no {scope}."));
    let (project, instance) = match scope {
        RememberScope::Instance => (None, Some(request.instance_id.ok_or_else(missing)?)),
        RememberScope::Project => (Some(request.project.as_ref().ok_or_else(missing)?.id), None),
        RememberScope::Always => (None, None),
    };
    let rule = Rule { effect: Effect::Allow, matcher: rule.clone(), reason: None, other_approver: false };
    Ok(Remembered { rule, project, instance })
}
