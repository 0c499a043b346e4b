//! One run of an instance: its terminal, and the report that follows from all that happens in it.

mod registry;
mod start;
mod supervise;

use std::{
    sync::{Mutex, MutexGuard},
    time::{Duration, Instant},
};

use agentwire_agents::{Adapter, Event, Grants, Screen, Tracker};
use agentwire_protocol::{
    api::{Delivery, Gate, PromptReceipt, State, Status},
    runner::{Answer, Refusal, RefusalCode, Report},
};
use agentwire_pty::Terminal;
use tokio::sync::{Semaphore, watch};
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

pub use self::{registry::Instances, start::adapter_for};
use crate::{lock, outbox::Outbox};

/// A prompt that the agent has not confirmed by then is answered as `queued`.
const DELIVERY_WAIT: Duration = Duration::from_secs(5);
/// Enough of the screen to find an agent's input box, however tall.
const SCREEN_LINES: usize = 200;
const SILENT_GATE: &str = "The gate has not reported in, so tool calls may be held only by the agent's own prompts.";

pub struct Instance {
    pub id: Uuid,
    pub adapter: &'static dyn Adapter,
    pub permission_timeout: Duration,
    pub waiting_hooks: Semaphore,
    /// Cancelled once the processes are gone and the final report is saved.
    pub ended: CancellationToken,
    stopping: CancellationToken,
    /// The runner's child.
    root: u32,
    turns_before: i32,
    terminal: Terminal,
    outbox: Outbox,
    /// What the gate is once it has said hello.
    gate_when_greeted: Gate,
    run: Mutex<Run>,
    grants: Mutex<Grants>,
    updated: watch::Sender<()>,
}

struct Run {
    tracker: Tracker,
    report: Report,
    /// The process that ran the first hook: the agent itself, since it has run nothing else by then.
    agent: Option<u32>,
}

/// Shows the instance as waiting for approval while it lives.
pub struct AwaitingApproval<'a>(&'a Instance);

impl Drop for AwaitingApproval<'_> {
    fn drop(&mut self) {
        self.0.update(|run| run.tracker.ask_closed());
    }
}

impl Instance {
    pub fn report(&self) -> Report {
        lock(&self.run).report.clone()
    }

    pub fn grants(&self) -> MutexGuard<'_, Grants> {
        lock(&self.grants)
    }

    /// Notes that the gate works, and says whether this process is the instance's own agent.
    pub fn greet(&self, process: u32) -> bool {
        self.update(|run| *run.agent.get_or_insert(process) == process)
    }

    pub fn observe(&self, events: Vec<Event>) {
        self.update(|run| events.into_iter().for_each(|event| run.tracker.apply(event, Instant::now())));
    }

    pub fn await_approval(&self) -> AwaitingApproval<'_> {
        self.update(|run| run.tracker.ask_opened());
        AwaitingApproval(self)
    }

    pub async fn prompt(&self, text: String) -> Answer<PromptReceipt> {
        let mut updates = self.updated.subscribe();
        let (would_queue, turn) = self.update(|run| (run.tracker.would_queue(), run.tracker.submit(text)));
        let turn = turn.map_err(|refused| Refusal::new(RefusalCode::LimitReached, refused.to_string()))?;
        let is_delivered = || lock(&self.run).tracker.delivered_turn() >= turn;
        if !would_queue {
            let _ = tokio::time::timeout(DELIVERY_WAIT, updates.wait_for(|()| is_delivered())).await;
        }
        Ok(PromptReceipt { delivery: if is_delivered() { Delivery::Delivered } else { Delivery::Queued }, turn })
    }

    pub fn interrupt(&self) -> Answer<Report> {
        // To an idle agent the key means something else, such as "open a menu".
        if !self.adapter.capabilities().state_tracking || lock(&self.run).tracker.is_occupied() {
            let key = self.adapter.controls().interrupt_key;
            self.terminal.type_bytes(key.into()).map_err(|_| {
                Refusal::new(RefusalCode::LimitReached, "The program is not reading its input: stop the instance.")
            })?;
        }
        Ok(self.report())
    }

    async fn stop(&self) -> Report {
        self.stopping.cancel();
        self.ended.cancelled().await;
        self.report()
    }

    /// Makes a change, does what is then due, and reports the result if it is news.
    fn update<T>(&self, change: impl FnOnce(&mut Run) -> T) -> T {
        let mut run = lock(&self.run);
        let result = change(&mut run);
        if run.report.status.is_live() {
            let now = Instant::now();
            run.tracker.tick(now);
            let screen =
                || Screen { text: self.terminal.text(SCREEN_LINES), bracketed_paste: self.terminal.bracketed_paste() };
            let press = |keys: String| !self.stopping.is_cancelled() && self.terminal.type_bytes(keys.into()).is_ok();
            run.tracker.type_queued(screen, press, now);
            let report = self.next_report(&run);
            if run.revise(report) {
                self.outbox.report(run.report.clone());
            }
        }
        drop(run);
        self.updated.send_replace(());
        result
    }

    fn next_report(&self, run: &Run) -> Report {
        let Run { tracker, report, agent } = run;
        let mut warnings: Vec<_> = report.warnings.iter().filter(|warning| *warning != SILENT_GATE).cloned().collect();
        let gate_is_silent = self.adapter.identity().gated && agent.is_none();
        if gate_is_silent && tracker.is_ready() {
            warnings.push(SILENT_GATE.into());
        }
        Report {
            status: if tracker.is_ready() { Status::Running } else { Status::Starting },
            state: tracker.state(),
            gate: if gate_is_silent { Gate::Unverified } else { self.gate_when_greeted },
            warnings,
            latest_turn: tracker.latest_turn(),
            last_turn: tracker.last_turn().cloned(),
            conversation: tracker.conversation().map(str::to_owned),
            ..report.clone()
        }
    }
}

impl Run {
    /// Takes the report as the next revision, unless it says nothing new.
    fn revise(&mut self, mut report: Report) -> bool {
        let is_news = report != self.report || report.revision == 0;
        if report.state != self.report.state {
            report.state_since = chrono::Utc::now();
        }
        report.revision += i64::from(is_news);
        self.report = report;
        is_news
    }
}

/// What the first update revises.
pub fn first_report(instance: Uuid, run: i32) -> Report {
    Report {
        instance,
        run,
        revision: 0,
        status: Status::Starting,
        status_message: None,
        state: State::Unknown,
        state_since: chrono::Utc::now(),
        gate: Gate::None,
        warnings: Vec::new(),
        exit_code: None,
        latest_turn: 0,
        last_turn: None,
        conversation: None,
    }
}

fn failed(action: &str, error: impl Into<anyhow::Error>) -> Refusal {
    Refusal::new(RefusalCode::Failed, format!("Cannot {action}: {:#}.", error.into()))
}
