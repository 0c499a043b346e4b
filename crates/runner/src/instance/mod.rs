//! One run of an instance: its terminal, and the report that follows from all that happens in it.

mod adopt;
mod dialog;
mod journal;
mod judge;
mod provide;
mod registry;
mod set_up;
mod start;
mod supervise;

use std::{
    sync::{Mutex, MutexGuard, atomic::AtomicU64},
    time::{Duration, Instant},
};

use agentwire_agents::{Adapter, Event, Grants, Hook, Hooks, Screen, Sender, Tracker};
use agentwire_protocol::{
    api::{Delivery, Gate, Outcome, PromptReceipt, State, Status},
    runner::{Answer, Glance, Refusal, RefusalCode, Report, Variables},
};
use agentwire_pty::Terminal;
use anyhow::Context;
use tokio::sync::{Notify, Semaphore, watch};
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

pub use self::{provide::Earlier, registry::Instances, start::adapter_for};
use crate::{journal::JournalHandle, lock, outbox::Outbox};

/// A prompt that the agent has not confirmed by then is answered as `queued`.
const DELIVERY_WAIT: Duration = Duration::from_secs(5);
/// Enough of the screen to find an agent's input box, however tall.
const SCREEN_LINES: usize = 200;
/// One screen, which holds any dialog.
const DIALOG_LINES: usize = 40;
/// Agents that want a second key to confirm an interrupt take it after this long.
const INTERRUPT_KEY_PAUSE: Duration = Duration::from_millis(700);
const SILENT_GATE: &str = "The gate has not reported in, so tool calls may be held only by the agent's own prompts.";

pub struct Instance {
    pub id: Uuid,
    pub adapter: &'static dyn Adapter,
    pub permission_timeout: Duration,
    pub waiting_hooks: Semaphore,
    /// Cancelled once the processes are gone and the final report is saved.
    pub ended: CancellationToken,
    /// Wakes the calls that wait for a verdict when their turn is interrupted.
    pub interrupted: Notify,
    pub workplace: crate::safety::Workplace,
    /// The top of its process tree.
    pub root: u32,
    stopping: CancellationToken,
    turns_before: i32,
    terminal: Terminal,
    outbox: Outbox,
    /// What the gate is once it has said hello.
    gate_when_greeted: Gate,
    run: Mutex<Run>,
    hooks: Option<Mutex<Box<dyn Hooks>>>,
    grants: Mutex<Grants>,
    journal: Option<JournalHandle>,
    endings_seen: AtomicU64,
    /// The user's variables, if they chose a model as the classifier.
    judge_with: Option<Variables>,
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

    pub fn updates(&self) -> watch::Receiver<()> {
        self.updated.subscribe()
    }

    pub fn grants(&self) -> MutexGuard<'_, Grants> {
        lock(&self.grants)
    }

    pub fn hooks(&self) -> anyhow::Result<MutexGuard<'_, Box<dyn Hooks>>> {
        self.hooks.as_ref().map(lock).context("its instance has no gate")
    }

    /// Reads what a hook of this process has sent, and notes that the gate works.
    pub fn read_hook(&self, process: u32, payload: &[u8]) -> anyhow::Result<Hook> {
        let is_nested = lock(&self.run).agent.is_some_and(|agent| agent != process);
        let sender = if is_nested { Sender::Nested } else { Sender::Agent };
        let mut hook = Hook::read(&mut **self.hooks()?, payload, sender).context("its payload is malformed")?;
        if is_nested {
            hook.events.clear();
            hook.records.retain(|record| record.is_spending());
            hook.logs.iter_mut().for_each(|log| log.subagent = true);
        }
        lock(&self.run).agent.get_or_insert(process);
        if !is_nested && !hook.warnings.is_empty() {
            hook.warnings.retain(|warning| !self.report().warnings.contains(warning));
            self.update_with(|_| (), |report| report.warnings.append(&mut hook.warnings));
        }
        self.observe(if hook.logs_first { Vec::new() } else { std::mem::take(&mut hook.events) });
        Ok(hook)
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

    pub async fn interrupt(&self) -> Answer<Report> {
        let controls = self.adapter.controls();
        self.interrupted.notify_waiters();
        for (position, &key) in controls.interrupt_keys.iter().enumerate() {
            if position > 0 {
                tokio::time::sleep(INTERRUPT_KEY_PAUSE).await;
            }
            // To an idle agent the key means something else, such as "open a menu".
            if self.update(|run| run.tracker.tracks_state() && !run.tracker.is_occupied()) {
                break;
            }
            self.terminal.type_bytes(key.into()).map_err(|_| {
                Refusal::new(RefusalCode::LimitReached, "The program is not reading its input: stop the instance.")
            })?;
        }
        if !controls.signals_state {
            self.observe(vec![Event::Resting(Outcome::Interrupted)]);
        }
        Ok(self.report())
    }

    /// An agent at rest may go on repainting, so output counts as work only where nothing else tells of work.
    pub fn idle_time(&self) -> Duration {
        let (typed_at, printed_at) = self.terminal.last_used();
        match &lock(&self.run).tracker {
            tracker if tracker.is_occupied() => Duration::ZERO,
            tracker if tracker.tracks_state() && tracker.is_ready() => typed_at.elapsed(),
            _ => typed_at.max(printed_at).elapsed(),
        }
    }

    async fn stop(&self) -> Report {
        self.stopping.cancel();
        self.ended.cancelled().await;
        self.report()
    }

    fn update<T>(&self, change: impl FnOnce(&mut Run) -> T) -> T {
        self.update_with(change, |_| ())
    }

    /// Makes a change, does what is then due, and reports the result if it is news.
    fn update_with<T>(&self, change: impl FnOnce(&mut Run) -> T, amend: impl FnOnce(&mut Report)) -> T {
        let mut run = lock(&self.run);
        let result = change(&mut run);
        if run.report.status.is_live() {
            let now = Instant::now();
            run.tracker.tick(now);
            let screen =
                || Screen { text: self.terminal.text(SCREEN_LINES), bracketed_paste: self.terminal.bracketed_paste() };
            let press = |keys: String| !self.stopping.is_cancelled() && self.terminal.type_bytes(keys.into()).is_ok();
            run.tracker.type_queued(screen, press, now);
            let mut report = self.next_report(&run);
            amend(&mut report);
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
        let gate_is_silent = matches!(self.gate_when_greeted, Gate::Enforced | Gate::Unverified) && agent.is_none();
        let greeting_is_due = self.adapter.controls().greets_at_start || tracker.last_turn().is_some();
        if gate_is_silent && tracker.is_ready() && greeting_is_due {
            warnings.push(SILENT_GATE.into());
        }
        let screen = || self.terminal.text(DIALOG_LINES).trim_matches('\n').to_owned();
        let dialog = tracker.needs_terminal().then(screen);
        Report {
            glance: Glance { dialog, ..report.glance.clone() },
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
        glance: Glance::default(),
    }
}

pub fn failed(action: &str, error: impl Into<anyhow::Error>) -> Refusal {
    let error = error.into();
    out_of_processes(action, &error)
        .unwrap_or_else(|| Refusal::new(RefusalCode::Failed, format!("Cannot {action}: {error:#}.")))
}

/// The kernel's own words for this are "Resource temporarily unavailable".
pub fn out_of_processes(action: &str, error: &anyhow::Error) -> Option<Refusal> {
    let cause = error.root_cause().downcast_ref::<std::io::Error>()?;
    let detail = format!("Cannot {action}: you have as many processes as are allowed. Stop an instance first.");
    (cause.kind() == std::io::ErrorKind::WouldBlock).then(|| Refusal::new(RefusalCode::LimitReached, detail))
}
