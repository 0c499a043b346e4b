//! Telling the server what the agent does, and what it missed while it was away.

use std::{sync::Arc, time::Duration};

use agentwire_client::{
    api::{Error, Result},
    desk::ToDesk,
};
use agentwire_protocol::{
    api::{GateAnswer, GateOutcome, Instance, OfflineRuling, ReportReceipt, SelfReport, Status},
    runner::{Ask, MAX_BATCH_RECORDS, Report, UsageRecord},
};
use agentwire_runner::Local;
use serde::de::IgnoredAny;
use tokio::time::{sleep, timeout};
use uuid::Uuid;

use super::{HEARTBEAT, PATIENCE, RETRY, Uplink, is_final};

/// Days of work without a server. Past these the oldest go unrecorded.
const MAX_LATE_CALLS: usize = 2000;
const MAX_USAGE_RECORDS: usize = 100_000;
/// How often the runner is asked whether it has handed over the last of the usage.
const USAGE_PAUSE: Duration = Duration::from_millis(10);

/// A call that ended without the server's word.
#[derive(Clone)]
pub struct Late {
    pub id: Uuid,
    pub outcome: GateOutcome,
    /// Present if it must be recorded even though the server has never heard of it.
    pub ask: Option<Arc<Ask>>,
    /// The rule that denied it.
    pub rule: Option<String>,
}

impl Uplink {
    pub(super) fn tell_later(&self, late: Late) {
        let mut known = self.known();
        let excess = (known.late.len() + 1).saturating_sub(MAX_LATE_CALLS);
        known.late.drain(..excess);
        known.late.push_back(late);
        self.has_news.notify_one();
    }

    pub(super) fn keep_usage(&self, records: Vec<UsageRecord>) {
        let usage = &mut self.known().usage;
        let room = MAX_USAGE_RECORDS.saturating_sub(usage.len());
        usage.extend(records.into_iter().take(room));
    }

    /// For an agent that could not be started.
    pub async fn fail(&self, cause: String) {
        let report = SelfReport { status: Some(Status::Error), status_message: Some(cause), ..SelfReport::default() };
        self.post::<IgnoredAny, _>("report", |_| report).await.ok();
    }

    /// Returns the last report, once it was sent or could not be.
    pub(super) async fn keep_reporting(&self, local: &Local) -> Report {
        loop {
            let report = self.known().report.clone();
            let Some(report) = report else {
                self.has_news.notified().await;
                continue;
            };
            if !report.status.is_live() {
                let last = async {
                    while local.has_usage_to_deliver() {
                        sleep(USAGE_PAUSE).await;
                    }
                    self.catch_up(local, &report).await
                };
                // An instance that the server never hears the end of shows as unreachable.
                timeout(PATIENCE, last).await.ok();
                return report;
            }
            let failure = self.catch_up(local, &report).await.err();
            let was_away = std::mem::replace(&mut self.known().is_away, failure.is_some());
            match &failure {
                Some(_) if !was_away && !self.stopped.is_cancelled() => {
                    self.show(ToDesk::Notice(format!("The server is away. {}", self.what_holds())));
                }
                None if was_away => self.show(ToDesk::Notice("The server is back.".into())),
                _ => {}
            }
            let pause = if failure.is_some_and(|error| !is_final(&error) && error.code() != Some("unauthenticated")) {
                RETRY
            } else {
                HEARTBEAT
            };
            timeout(pause, self.has_news.notified()).await.ok();
        }
    }

    async fn catch_up(&self, local: &Local, report: &Report) -> Result<()> {
        if self.secrets().is_ok() {
            match self.tell_all(local, report).await {
                Err(error) if error.code() == Some("unauthenticated") => self.explain_dead_token().await?,
                told => return told,
            }
        }
        if self.stopped.is_cancelled() {
            return Err(Error::Unusable("the instance was stopped".into()));
        }
        self.register().await?;
        self.tell_all(local, report).await
    }

    /// Either a person has stopped the instance, or the server has given up on it and it may register again.
    async fn explain_dead_token(&self) -> Result<()> {
        let path = format!("/api/instances/{}", self.secrets()?.instance);
        match self.patiently(self.login.get::<Instance>(&path, &[])).await {
            Ok(instance) if instance.status != Status::Stopped => {}
            Err(error) if error.code() != Some("not_found") => return Err(error),
            _ => self.stopped.cancel(),
        }
        self.known().secrets = None;
        Ok(())
    }

    /// The report comes last, since a final one ends the token.
    async fn tell_all(&self, local: &Local, report: &Report) -> Result<()> {
        while let Some(late) = self.oldest_late() {
            match self.tell_late(&late).await {
                Err(error) if !is_final(&error) => return Err(error),
                _ => drop(self.known().late.pop_front_if(|oldest| oldest.id == late.id)),
            }
        }
        loop {
            let usage = Vec::from_iter(self.known().usage.iter().take(MAX_BATCH_RECORDS).cloned());
            let count = usage.len();
            if count == 0 {
                break;
            }
            self.post::<IgnoredAny, _>("report", |_| SelfReport { usage: Some(usage), ..SelfReport::default() })
                .await?;
            self.known().usage.drain(..count);
        }
        let Report { status, status_message, exit_code, state, gate, warnings, latest_turn, last_turn, .. } =
            report.clone();
        let todos = local.todos().await.ok();
        let said = SelfReport {
            status: Some(status),
            status_message,
            exit_code,
            state: Some(state),
            gate: Some(gate),
            warnings: Some(warnings),
            latest_turn: Some(latest_turn),
            last_turn,
            todos,
            usage: None,
            policy_version: status.is_live().then(|| self.known().rules.policy.version.clone()),
        };
        if let ReportReceipt { policy: Some(policy) } = self.post("report", |_| said).await? {
            self.known().rules.learn(self.url(), policy);
        }
        Ok(())
    }

    fn oldest_late(&self) -> Option<Late> {
        self.known().late.front().cloned()
    }

    async fn tell_late(&self, Late { id, outcome, ask, rule }: &Late) -> Result<()> {
        if let Some(ask) = ask {
            self.put(ask, Some(OfflineRuling { granted: *outcome == GateOutcome::Allowed, rule: rule.clone() }))
                .await?;
        }
        // The server may have stored it before it went away.
        let answer = |gate_key| GateAnswer { gate_key, id: *id, outcome: *outcome, done: true };
        self.post::<IgnoredAny, _>("gate/answer", answer).await.map(drop)
    }
}
