//! The link to one runner: its reports go into Postgres, and its asks become permission requests.
//!
//! Messages are handled in order, which limits a runner to one database connection. Asks that arrive together share
//! one statement and one commit. Any failure ends the link; the runner sends everything unanswered to the next one.

use std::{convert::Infallible, time::Duration};

use agentwire_protocol::runner::{Ask, FromRunner, Report, ToRunner, wire};
use futures_util::{FutureExt, SinkExt};
use tokio::time::timeout;
use uuid::Uuid;

use super::{asks::Asks, connection::Connection, unavailable};
use crate::{
    app::App,
    authorize::RunnerOf,
    error::{Code, Error, Result},
    store::{
        endings,
        instances::{self, Expected},
        permissions::{self, Abandoned},
        responses,
    },
};

/// A runner that never finishes its first messages must not hold its user's calls forever.
const SYNC_TIMEOUT: Duration = Duration::from_secs(30);
/// Bounds how long the first of a burst waits for the others to be judged.
const MAX_ASKS_AT_ONCE: usize = 64;

pub struct Link {
    app: App,
    runner: RunnerOf,
    connection: Connection,
    asks: Asks,
    expected: Expected,
}

impl Link {
    /// Returns once Postgres agrees with what the runner held when the link was made.
    pub async fn synced(app: App, runner: RunnerOf, connection: Connection, expected: Expected) -> Result<Self> {
        let mut link = Self { asks: Asks::new(app.clone(), runner), app, runner, connection, expected };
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
                message = wire::receive(&mut self.connection) => self.handle_burst(message.map_err(unavailable)?).await?,
                Some(verdict) = self.asks.next_verdict() => self.send(verdict?).await?,
            }
        }
    }

    /// Takes the asks that have already been read along with the first message.
    async fn handle_burst(&mut self, first: FromRunner) -> Result<()> {
        let (mut asks, mut next) = (Vec::new(), Some(first));
        while let Some(FromRunner::Ask(ask)) = next {
            asks.push(ask);
            next = None;
            if asks.len() < MAX_ASKS_AT_ONCE && !self.connection.read_buffer().is_empty() {
                next = wire::receive(&mut self.connection).now_or_never().transpose().map_err(unavailable)?;
            }
        }
        if !asks.is_empty() {
            self.answer(asks).await?;
        }
        match next {
            Some(message) => self.handle(message).await,
            None => Ok(()),
        }
    }

    async fn handle(&mut self, message: FromRunner) -> Result<()> {
        let db = self.app.db();
        match message {
            FromRunner::Report(report) => self.record(report).await,
            FromRunner::Ask(ask) => self.answer(vec![ask]).await,
            FromRunner::Withdraw { ask } => {
                permissions::withdraw(db, self.runner, Abandoned::One(ask)).await?;
                endings::correct(db, self.runner, ask, false).await
            }
            FromRunner::AnsweredInTerminal { ask, granted } => {
                endings::answered_in_terminal(db, self.runner, ask, granted).await?;
                self.send(ToRunner::Noted { id: ask }).await
            }
            FromRunner::Synced { live_instances, waiting_asks } => {
                instances::end_all_but(db, &self.expected, &live_instances, None).await?;
                permissions::withdraw(db, self.runner, Abandoned::AllBut(&waiting_asks, self.expected.at)).await
            }
            FromRunner::Usage(batch) => {
                unless_hopeless(responses::record(db, self.runner, &batch).await, batch.instance)?;
                self.send(ToRunner::Noted { id: batch.id }).await
            }
            FromRunner::Patterns(file) => self.app.policies.patterns.replace(&self.runner, file).await,
            FromRunner::Unknown => Ok(()),
        }
    }

    async fn record(&mut self, report: Report) -> Result<()> {
        unless_hopeless(instances::apply(self.app.db(), self.runner, &report).await, report.instance)?;
        self.send(ToRunner::Recorded { instance: report.instance, run: report.run, revision: report.revision }).await
    }

    async fn answer(&mut self, mut asks: Vec<Ask>) -> Result<()> {
        for verdict in self.asks.settle_at_once(&mut asks).await? {
            self.connection.feed(wire::Frame::json(&verdict).map_err(unavailable)?).await.map_err(unavailable)?;
        }
        self.connection.flush().await.map_err(unavailable)?;
        for ask in asks {
            let answer = self.asks.answer(&ask).await?;
            self.send(answer).await?;
        }
        Ok(())
    }

    async fn send(&mut self, message: ToRunner) -> Result<()> {
        wire::send(&mut self.connection, &message).await.map_err(unavailable)
    }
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
