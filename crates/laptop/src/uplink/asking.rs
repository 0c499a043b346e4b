//! One call, from the runner's ask to its verdict. The server and the desk are asked side by side.

use std::{convert::Infallible, sync::Arc};

use agentwire_client::{api::Result, desk::ToDesk};
use agentwire_protocol::{
    api::{
        Choice, Decision, Effect, GateAnswer, GateAsk, GateOutcome, GateReply, OfflineRuling, PermissionRequest,
        RequestStatus, TERMINAL_RULE,
    },
    runner::{Ask, ToRunner, explain},
};
use chrono::Utc;
use tokio::{
    sync::{mpsc, watch},
    time::{sleep, timeout},
};

use super::{RETRY, Uplink, is_final, offline, reporting::Late};

/// Under the time after which proxies drop a quiet call.
const WAIT_SECONDS: u64 = 25;
const AT_THE_DESK: &str = "the person at the terminal";

/// The request as the desk was shown it, once it was.
type Card = watch::Sender<Option<PermissionRequest>>;

pub fn outcome(granted: bool) -> GateOutcome {
    if granted { GateOutcome::Allowed } else { GateOutcome::Denied }
}

impl Uplink {
    /// Nothing once the call's deadline has passed, when the runner denies it by itself.
    pub(super) async fn settle(
        &self,
        ask: &Arc<Ask>,
        mut answers: mpsc::UnboundedReceiver<Decision>,
        replies: &mpsc::UnboundedSender<ToRunner>,
    ) -> Option<ToRunner> {
        let card = Card::new(None);
        let announcing = async {
            let mut changes = card.subscribe();
            while changes.changed().await.is_ok() {
                replies.send(ToRunner::Pending { ask: ask.id }).ok();
                changes.borrow().clone().inspect(|request| self.show(ToDesk::Ask(Box::new(request.clone()))));
            }
            std::future::pending::<Infallible>().await
        };
        let settled = async {
            loop {
                // While the desk's answer is on its way, the server's echo of it must not get to the agent first.
                let decision = tokio::select! {
                    reply = self.ask_server(ask, &card) => return reply,
                    Some(decision) = answers.recv() => decision,
                };
                let needs_another = card.borrow().as_ref().is_none_or(|request| request.other_approver);
                match self.take_answer(ask, decision, needs_another).await {
                    Ok(verdict) => return verdict,
                    Err(refusal) => {
                        self.show(ToDesk::Notice(refusal));
                        card.send_modify(|_| ());
                    }
                }
            }
        };
        tokio::select! {
            biased;
            never = announcing => match never {},
            reply = timeout((ask.expires_at - Utc::now()).to_std().unwrap_or_default(), settled) => reply.ok(),
        }
    }

    /// Tries until the server has settled the call, or the last known rules have.
    async fn ask_server(&self, ask: &Arc<Ask>, card: &Card) -> ToRunner {
        let is_readable = self.known().rules.has_readable_patterns();
        // The server cannot be told of rules that cannot be read, and they deny every call.
        let mut is_away = self.known().is_away || !is_readable;
        loop {
            if is_away && card.borrow().is_none() {
                let (ruling, request) = self.known().rules.judge(ask, &self.new);
                match ruling.decision {
                    Effect::Deny => {
                        let (granted, reason) = explain(RequestStatus::Denied, &ruling.rule, Some(&ruling.reason));
                        self.tell_later(Late {
                            id: ask.id,
                            outcome: GateOutcome::Denied,
                            ask: Some(ask.clone()),
                            rule: Some(ruling.rule),
                        });
                        return ToRunner::Verdict { ask: ask.id, granted, reason, answers: Vec::new() };
                    }
                    _ if ask.may_defer && !ruling.other_approver => return ToRunner::Deferred { ask: ask.id },
                    _ => drop(card.send_replace(Some(request))),
                }
            }
            match self.ask_and_wait(ask, card).await {
                Ok(reply) => return reply,
                Err(error) if is_final(&error) => {
                    return ToRunner::Verdict {
                        ask: ask.id,
                        granted: false,
                        reason: error.to_string(),
                        answers: Vec::new(),
                    };
                }
                Err(_) if is_away => sleep(RETRY).await,
                Err(_) => {
                    is_away = true;
                    self.has_news.notify_one();
                }
            }
        }
    }

    async fn ask_and_wait(&self, ask: &Ask, card: &Card) -> Result<ToRunner> {
        let mut request = match self.put(ask, None).await? {
            GateReply { request: Some(request), .. } => request,
            GateReply { look_for: Some(globs), .. } => return Ok(ToRunner::LookFor { ask: ask.id, globs }),
            GateReply { .. } => return Ok(ToRunner::Deferred { ask: ask.id }),
        };
        let (client, path) = (self.as_instance(&self.secrets()?)?, format!("/api/permissions/{}", ask.id));
        while request.status == RequestStatus::Pending {
            // A card that is up stays as it is, since the person may be reading it. Remembering a rule takes a login.
            card.send_if_modified(|card| match card {
                Some(shown) => {
                    std::mem::replace(&mut shown.other_approver, request.other_approver) != request.other_approver
                }
                None => card.replace(PermissionRequest { offers: Vec::new(), ..request.clone() }).is_none(),
            });
            let wait = WAIT_SECONDS.to_string();
            request = client.get(&path, &[("wait", &wait)]).await?;
        }
        Ok(request.into())
    }

    pub(super) async fn put(&self, ask: &Ask, settled: Option<OfflineRuling>) -> Result<GateReply> {
        let seconds_left = (ask.expires_at - Utc::now()).as_seconds_f32().ceil().max(1.0) as u32;
        let patterns = self.known().rules.patterns_text();
        let body = |gate_key| GateAsk {
            gate_key,
            id: ask.id,
            call: ask.call.clone(),
            timeout: seconds_left,
            patterns,
            may_defer: ask.may_defer,
            settled,
        };
        self.post("gate/ask", body).await
    }

    /// The server has the last word if it can be reached, since another decision may have come first.
    async fn take_answer(&self, ask: &Arc<Ask>, decision: Decision, needs_another: bool) -> Result<ToRunner, String> {
        let granted = decision.decision == Choice::Allow;
        if granted && needs_another {
            return Err(offline::NEEDS_ANOTHER.into());
        }
        let (id, outcome) = (ask.id, outcome(granted));
        let told = self.post::<PermissionRequest, _>("gate/answer", |gate_key| GateAnswer {
            gate_key,
            id,
            outcome,
            done: false,
        });
        match told.await {
            Ok(standing) if standing.rule.as_deref() != Some(TERMINAL_RULE) => return Ok(standing.into()),
            Ok(_) => {}
            Err(error) if error.code() == Some("forbidden") => return Err(error.to_string()),
            Err(_) => self.tell_later(Late { id, outcome, ask: Some(ask.clone()), rule: None }),
        }
        let status = if granted { RequestStatus::Granted } else { RequestStatus::Denied };
        let (granted, reason) = explain(status, AT_THE_DESK, decision.reason.as_deref());
        Ok(ToRunner::Verdict { ask: id, granted, reason, answers: decision.answers.unwrap_or_default() })
    }
}
