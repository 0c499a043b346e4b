//! Keeps a live instance's journal up with its agent.

use std::{io, sync::atomic::Ordering, time::Duration};

use agentwire_agents::{Event, Log, Record};
use agentwire_protocol::{api::TodoProgress, runner::Report};
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::Instance;
use crate::{journal::Summary, lock};

/// How soon after a sign of life the files are read. Agents write them a moment after they fire a hook.
const FIRST_READ_DELAY: Duration = Duration::from_millis(150);
/// The delay doubles up to this. An agent at work is then read at this pace, and one at rest is left alone.
const MAX_READ_DELAY: Duration = Duration::from_millis(1200);

impl Instance {
    /// Takes in what a hook has said.
    pub async fn note(&self, records: Vec<Record>, logs: Vec<Log>) {
        if let Some(journal) = self.journal.as_ref().filter(|_| !records.is_empty() || !logs.is_empty()) {
            self.show(journal.run(|journal| journal.add(records, logs)).await);
        }
    }

    /// For events that the transcript may correct.
    pub async fn observe_after_reading(&self, events: Vec<Event>) {
        if let Some(journal) = self.journal.as_ref().filter(|_| !events.is_empty()) {
            while self.show(journal.run(|journal| journal.read_on()).await) && !self.stopping.is_cancelled() {}
            self.observe(events);
        }
    }

    pub(super) async fn keep_journal(&self, exited: &CancellationToken) {
        let Some(journal) = &self.journal else { return };
        let mut updates = self.updated.subscribe();
        let following = async {
            let mut delay = FIRST_READ_DELAY;
            loop {
                while self.show(journal.run(|journal| journal.read_on()).await) {}
                let signs = async {
                    let _ = updates.changed().await;
                    sleep(FIRST_READ_DELAY).await;
                };
                let has_rested = delay > MAX_READ_DELAY && !lock(&self.run).tracker.is_occupied();
                let wait = if has_rested { Duration::MAX } else { delay.min(MAX_READ_DELAY) + FIRST_READ_DELAY };
                delay =
                    if timeout(wait, signs).await.is_ok() { FIRST_READ_DELAY } else { delay.min(MAX_READ_DELAY) * 2 };
            }
        };
        exited.run_until_cancelled(following).await;
        self.show(journal.close().await);
    }

    /// Reports what the journal now holds, and says whether it has more to read.
    fn show(&self, summary: io::Result<Summary>) -> bool {
        let Ok(Summary { todos, revision, ending: (endings, ending), has_more }) =
            summary.inspect_err(|error| tracing::warn!(%error, instance = %self.id, "cannot keep the journal"))
        else {
            return false;
        };
        if !has_more && self.endings_seen.fetch_max(endings, Ordering::Relaxed) < endings {
            // An agent may go on waiting for its hook after a person has interrupted it in the terminal.
            if self.update(|run| run.tracker.set_logged(ending)) {
                self.interrupted.notify_waiters();
            }
        }
        if self.report().glance.transcript_revision < revision {
            let progress = TodoProgress::of(&todos);
            let amend =
                |report: &mut Report| (report.glance.todos, report.glance.transcript_revision) = (progress, revision);
            self.update_with(|run| run.tracker.set_todos(todos), amend);
        }
        has_more
    }
}
