//! The link to one runner: its reports go into Postgres, and its asks become permission requests.
//!
//! Messages are handled one at a time, which keeps their order and limits a runner to one database connection. Any
//! failure ends the link; the runner sends everything unanswered to the next one.

use std::{collections::HashSet, convert::Infallible, time::Duration};

use agentwire_protocol::{
    api::{PermissionRequest, RequestSource, RequestStatus},
    runner::{Ask, FromRunner, Report, ToRunner, wire},
};
use chrono::{TimeDelta, Utc};
use tokio::{task::JoinSet, time::timeout};
use uuid::Uuid;

use super::{connection::Connection, unavailable};
use crate::{
    app::App,
    approvals::{self, MAX_TIMEOUT_SECONDS},
    authorize::RunnerOf,
    error::{Code, Error, Result},
    store::{
        endings, instances,
        permissions::{self, Abandoned},
        responses,
    },
};

/// A runner that never finishes its first messages must not hold its user's calls forever.
const SYNC_TIMEOUT: Duration = Duration::from_secs(30);

pub struct Link {
    app: App,
    runner: RunnerOf,
    connection: Connection,
    waiting: HashSet<Uuid>,
    outcomes: JoinSet<Result<PermissionRequest>>,
}

impl Link {
    /// Returns once Postgres agrees with what the runner held when the link was made.
    pub async fn synced(app: App, runner: RunnerOf, connection: Connection) -> Result<Self> {
        let mut link = Self { app, runner, connection, waiting: HashSet::new(), outcomes: JoinSet::new() };
        let sync = async {
            loop {
                let message = wire::receive(&mut link.connection).await.map_err(unavailable)?;
                let is_last = matches!(message, FromRunner::Synced { .. });
                link.handle(message).await?;
                if is_last {
                    return Ok::<(), Error>(());
                }
            }
        };
        timeout(SYNC_TIMEOUT, sync).await.map_err(|_| unavailable("it does not report"))??;
        Ok(link)
    }

    pub async fn run(mut self) -> Result<Infallible> {
        loop {
            tokio::select! {
                message = wire::receive(&mut self.connection) => self.handle(message.map_err(unavailable)?).await?,
                Some(outcome) = self.outcomes.join_next() => {
                    let request = outcome??;
                    self.waiting.remove(&request.id);
                    self.send(verdict(&request)).await?;
                }
            }
        }
    }

    async fn handle(&mut self, message: FromRunner) -> Result<()> {
        let db = self.app.db();
        match message {
            FromRunner::Report(report) => self.record(report).await,
            FromRunner::Ask(ask) => {
                let answer = match self.ask(&ask).await {
                    Err(error) if error.code != Code::DatabaseUnavailable => {
                        tracing::warn!(instance = %ask.instance, "denied a call that could not be asked: {error}");
                        ToRunner::Verdict { ask: ask.id, granted: false, reason: error.detail, answers: Vec::new() }
                    }
                    other => other?,
                };
                self.send(answer).await
            }
            FromRunner::Withdraw { ask } => {
                permissions::withdraw(db, self.runner, Abandoned::One(ask)).await?;
                endings::correct(db, self.runner, ask, false).await
            }
            FromRunner::AnsweredInTerminal { ask, granted } => {
                endings::answered_in_terminal(db, self.runner, ask, granted).await?;
                self.send(ToRunner::Noted { id: ask }).await
            }
            FromRunner::Synced { live_instances, waiting_asks } => {
                instances::end_all_but(db, self.runner, &live_instances).await?;
                permissions::withdraw(db, self.runner, Abandoned::AllBut(&waiting_asks)).await
            }
            FromRunner::Usage(batch) => {
                unless_hopeless(responses::record(db, self.runner, &batch).await, batch.instance)?;
                self.send(ToRunner::Noted { id: batch.id }).await
            }
            FromRunner::Unknown => Ok(()),
        }
    }

    async fn record(&mut self, report: Report) -> Result<()> {
        unless_hopeless(instances::apply(self.app.db(), self.runner, &report).await, report.instance)?;
        self.send(ToRunner::Recorded { instance: report.instance, run: report.run, revision: report.revision }).await
    }

    async fn ask(&mut self, ask: &Ask) -> Result<ToRunner> {
        let (app, runner, id) = (self.app.clone(), self.runner, ask.id);
        let instance =
            instances::find(app.db(), &runner, ask.instance).await?.ok_or_else(|| Error::not_found("instance"))?;
        let expires_at = ask.expires_at.min(Utc::now() + TimeDelta::seconds(MAX_TIMEOUT_SECONDS.into()));
        let draft = approvals::draft(id, Some(&instance), RequestSource::Gate, &ask.call, expires_at);
        let created = permissions::create(&mut *app.db().acquire().await?, &runner, &draft).await?;
        match draft.granted_by_rule {
            Some(rule) if created => return Ok(granted_by(id, rule)),
            _ if created => {}
            _ => {
                // A repeat. It must be the same call, since a decision binds exactly the stored input.
                let same = |stored: &PermissionRequest| {
                    stored.instance_id == draft.instance && stored.details == ask.call.details
                };
                let stored = permissions::find(app.db(), &runner, id)
                    .await?
                    .filter(same)
                    .ok_or_else(permissions::instance_ended)?;
                if stored.status != RequestStatus::Pending {
                    return Ok(verdict(&stored));
                }
            }
        }
        if self.waiting.insert(id) {
            self.outcomes.spawn(async move { approvals::outcome(&app, &runner, id).await });
        }
        Ok(ToRunner::Pending { ask: id })
    }

    async fn send(&mut self, message: ToRunner) -> Result<()> {
        wire::send(&mut self.connection, &message).await.map_err(unavailable)
    }
}

fn granted_by(ask: Uuid, who: &str) -> ToRunner {
    ToRunner::Verdict { ask, granted: true, reason: format!("Allowed by {who}."), answers: Vec::new() }
}

fn verdict(request: &PermissionRequest) -> ToRunner {
    let who =
        request.decided_by.as_ref().map(|person| &*person.name).or(request.rule.as_deref()).unwrap_or("AgentWire");
    let reason = match (request.status, &request.reason) {
        (RequestStatus::Granted, _) => return granted_by(request.id, who),
        (RequestStatus::Denied, Some(reason)) => format!("Denied by {who}: {reason}"),
        (RequestStatus::Denied, None) => format!("Denied by {who}."),
        (RequestStatus::Expired, _) => "Nobody approved this call before its request expired.".to_owned(),
        (RequestStatus::Cancelled | RequestStatus::Pending, _) => "The request for this call was cancelled.".to_owned(),
    };
    ToRunner::Verdict { ask: request.id, granted: false, reason, answers: Vec::new() }
}

/// Only an outage ends the link. Any other failure would come again, and hold up every later message.
fn unless_hopeless(stored: Result<()>, instance: Uuid) -> Result<()> {
    match stored {
        Err(error) if error.code != Code::DatabaseUnavailable => {
            tracing::warn!(%instance, "dropped a runner's message: {error}");
            Ok(())
        }
        other => other,
    }
}
