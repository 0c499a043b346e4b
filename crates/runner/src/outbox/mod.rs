//! What the runner has to tell the server, kept until a server answers it.
//!
//! It holds the latest state and not a queue of changes, so it stays bounded while the server is away or slow, and
//! adding to it never waits.

mod link;
#[cfg(test)]
mod tests;

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    io,
    sync::{Arc, Mutex},
};

use agentwire_agents::Verdict;
use agentwire_protocol::runner::{Ask, FromRunner, PatternsFile, Report, ToRunner, UsageBatch, wire::Frame};
pub use link::serve_link;
use tokio::sync::watch;
use uuid::Uuid;

use crate::lock;

/// Each stands for a person who answered a dialog while the server was away.
const MAX_NOTICES: usize = 10_000;

#[derive(Clone, Default)]
pub struct Outbox {
    held: Arc<Mutex<Held>>,
    changed: watch::Sender<()>,
}

#[derive(Default)]
struct Held {
    /// Counts reports, so that each link knows which it has sent.
    sequence: u64,
    reports: HashMap<Uuid, (u64, Report)>,
    live_instances: HashSet<Uuid>,
    /// In the order of their ids, which is that of time.
    asks: BTreeMap<Uuid, HeldAsk>,
    /// Kept until the server has noted them.
    notices: BTreeMap<Uuid, FromRunner>,
    /// The user's `patterns.yaml`, which every link gets before any ask.
    patterns: Option<Arc<FromRunner>>,
}

struct HeldAsk {
    frame: Frame,
    progress: watch::Sender<Progress>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Progress {
    Asked,
    /// It waits for a person.
    Pending,
    /// The server wants it again, once searches have been checked for these globs.
    LookFor(Vec<String>),
    Deferred,
    Settled(Verdict),
    Withdrawn,
}

/// An ask that is in the outbox. Dropping it before it has settled withdraws it.
pub struct OpenAsk {
    id: Uuid,
    outbox: Outbox,
    pub progress: watch::Sender<Progress>,
}

impl Outbox {
    pub fn report(&self, report: Report) {
        self.change(|held| {
            if report.status.is_live() {
                held.live_instances.insert(report.instance);
            } else {
                held.live_instances.remove(&report.instance);
            }
            held.sequence += 1;
            held.reports.insert(report.instance, (held.sequence, report));
        });
    }

    pub fn patterns(&self, file: PatternsFile) {
        self.change(|held| held.patterns = Some(Arc::new(FromRunner::Patterns(file))));
    }

    pub fn forget(&self, instance: Uuid) {
        lock(&self.held).reports.remove(&instance);
    }

    pub fn answered_in_terminal(&self, ask: Uuid, granted: bool) {
        if lock(&self.held).notices.len() < MAX_NOTICES {
            self.change(|held| held.notices.insert(ask, FromRunner::AnsweredInTerminal { ask, granted }));
        }
    }

    /// Returns once a server has recorded it.
    pub async fn usage(&self, batch: UsageBatch) {
        let id = batch.id;
        self.change(|held| held.notices.insert(id, FromRunner::Usage(batch)));
        // The sender is a field of `self`.
        let _ = self.changed.subscribe().wait_for(|()| !lock(&self.held).notices.contains_key(&id)).await;
    }

    /// Fails for an ask that no link could carry.
    pub fn ask(&self, ask: Ask) -> io::Result<OpenAsk> {
        let id = ask.id;
        let frame = Frame::json(&FromRunner::Ask(ask))?;
        if matches!(&frame, Frame::Json(json) if json.len() > agentwire_protocol::runner::wire::MAX_FRAME_BYTES) {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        let progress = watch::Sender::new(Progress::Asked);
        self.change(|held| held.asks.insert(id, HeldAsk { frame, progress: progress.clone() }));
        Ok(OpenAsk { id, outbox: self.clone(), progress })
    }

    /// Takes in a server's message. Gives the instance whose final report it has recorded, if any.
    fn receive(&self, message: ToRunner) -> Option<Uuid> {
        let mut held = lock(&self.held);
        match message {
            ToRunner::Recorded { instance, run, revision } => {
                held.reports.get(&instance).filter(|(_, report)| (report.run, report.revision) <= (run, revision))?;
                let (_, report) = held.reports.remove(&instance)?;
                return (!report.status.is_live()).then_some(instance);
            }
            ToRunner::Noted { id } => {
                drop(held);
                self.change(|held| held.notices.remove(&id));
            }
            ToRunner::Pending { ask } => advance(&held.asks.get(&ask)?.progress, Progress::Pending),
            ToRunner::Deferred { ask } => advance(&held.asks.get(&ask)?.progress, Progress::Deferred),
            ToRunner::LookFor { ask, globs } => advance(&held.asks.get(&ask)?.progress, Progress::LookFor(globs)),
            ToRunner::Verdict { ask, granted, reason, answers } => {
                advance(&held.asks.get(&ask)?.progress, Progress::Settled(Verdict { granted, reason, answers }));
            }
            ToRunner::Unknown => {}
        }
        None
    }

    fn change<T>(&self, change: impl FnOnce(&mut Held) -> T) {
        change(&mut lock(&self.held));
        self.changed.send_replace(());
    }
}

/// The first outcome of an ask stands.
fn advance(progress: &watch::Sender<Progress>, next: Progress) {
    progress.send_if_modified(|progress| {
        let is_open = matches!(progress, Progress::Asked | Progress::Pending);
        if is_open {
            *progress = next;
        }
        is_open
    });
}

impl OpenAsk {
    /// Ends the ask without withdrawing it, since the server expires it at the same deadline.
    pub fn expire(self, verdict: Verdict) -> Verdict {
        advance(&self.progress, Progress::Settled(verdict.clone()));
        verdict
    }
}

impl Drop for OpenAsk {
    fn drop(&mut self) {
        advance(&self.progress, Progress::Withdrawn);
        self.outbox.change(|held| held.asks.remove(&self.id));
    }
}
