//! The task that follows one run from its start to its final report.

use std::{future::pending, pin::pin, sync::Arc, time::Duration};

use agentwire_protocol::{
    api::{Outcome, State, Status},
    runner::Report,
};
use agentwire_pty::{Signal, Signals};
use tokio::time::{sleep, sleep_until, timeout};
use tokio_util::sync::CancellationToken;

use super::Instance;
use crate::{Runner, lock, machine::Tree, store::Store};

/// Keys that arrive together would be taken for a paste.
const KEY_PAUSE: Duration = Duration::from_millis(100);
/// Time for the agent to act on the last exit key.
const OWN_EXIT_GRACE: Duration = Duration::from_secs(2);
/// More time for one that is on its way out by then.
const SAVING_GRACE: Duration = Duration::from_secs(8);
/// Time between TERM and KILL.
const TERM_GRACE: Duration = Duration::from_secs(3);
/// How soon new output is saved. While output goes on the delay doubles, since each save costs a whole snapshot.
const FIRST_SAVE_DELAY: Duration = Duration::from_millis(500);
const MAX_SAVE_DELAY: Duration = Duration::from_secs(8);
/// A program that prints signals in a loop must not keep the disk busy.
const REPORT_SAVE_PAUSE: Duration = Duration::from_millis(50);
/// How much of the screen explains an early exit.
const LAST_LINES: usize = 8;
const TERMINATED: &str = "It ended when its runner's pod or host was shut down. Restart it to go on.";

pub async fn supervise(runner: Arc<Runner>, instance: Arc<Instance>, signals: Signals, tree: Box<dyn Tree>) {
    let (store, exited) = (&runner.store, CancellationToken::new());
    let (code, screen_at_stop, ..) = tokio::join!(
        instance.follow(signals, &exited),
        instance.stop_when_asked(&*tree, &exited),
        instance.save_reports(store, &exited),
        instance.save_screens(store, &exited),
        instance.keep_journal(&exited),
        instance.judge_turns(&runner, &exited),
    );

    let mut report = instance.finish(code);
    if runner.is_terminated.load(std::sync::atomic::Ordering::Relaxed) {
        report.status_message.get_or_insert(TERMINATED.into());
    }
    tokio::join!(
        store.save_screen(instance.id, screen_at_stop.unwrap_or_else(|| instance.terminal.save())),
        store.save_report(report.clone(), instance.turns_before),
    );
    // Most instances have no gate files, and the next runner clears any that are left.
    let _ = tokio::fs::remove_dir_all(runner.gate_files.directory(instance.id)).await;
    runner.instances.remove(instance.id);
    runner.outbox.report(report);
    instance.ended.cancel();
}

impl Instance {
    /// Feeds signals and timers to the tracker until the process exits.
    async fn follow(&self, mut signals: Signals, exited: &CancellationToken) -> Option<i32> {
        let mut updates = self.updated.subscribe();
        let mut exit = pin!(self.terminal.exited());
        let code = loop {
            let deadline = lock(&self.run).tracker.deadline();
            let due = async {
                match deadline {
                    Some(deadline) => sleep_until(deadline.into()).await,
                    None => pending().await,
                }
            };
            tokio::select! {
                // Signals that were printed before the exit still count.
                biased;
                Some(signal) = signals.recv() => {
                    let events = match signal {
                        Signal::Osc { payload, .. } if payload == super::set_up::DONE => {
                            self.update(|run| run.tracker.begin(std::time::Instant::now()));
                            continue;
                        }
                        Signal::Osc { code, payload } => self.adapter.read_osc(code, &payload),
                        Signal::Title(title) => self.adapter.read_title(&title),
                        Signal::Submitted => Vec::new(),
                    };
                    if !events.is_empty() {
                        self.observe(events);
                    }
                }
                code = &mut exit => break code,
                () = due => self.update(|_| ()),
                _ = updates.changed() => {}
            }
        };
        exited.cancel();
        code
    }

    /// The agent's own exit first, then TERM, then KILL. Gives the screen from before, since an agent that exits wipes
    /// its conversation from it.
    async fn stop_when_asked(&self, tree: &dyn Tree, exited: &CancellationToken) -> Option<Vec<u8>> {
        let mut screen = None;
        let own_exit = async {
            self.stopping.cancelled().await;
            let keys = self.adapter.controls().exit_keys;
            screen = (!keys.is_empty()).then(|| self.terminal.save());
            // An agent that has put the terminal back is saving, and would get a Ctrl-C as a signal.
            let held_terminal = self.terminal.bracketed_paste();
            let is_leaving = || held_terminal && !self.terminal.bracketed_paste();
            for &key in keys.iter().take_while(|_| !is_leaving()) {
                // A program that reads no input gets the signals.
                let _ = self.terminal.type_bytes(key.into());
                sleep(KEY_PAUSE).await;
            }
            if !keys.is_empty() {
                sleep(OWN_EXIT_GRACE).await;
                if is_leaving() {
                    sleep(SAVING_GRACE).await;
                }
            }
        };
        exited.run_until_cancelled(own_exit).await;
        tree.end(TERM_GRACE).await;
        screen
    }

    async fn save_reports(&self, store: &Store, exited: &CancellationToken) {
        let (mut updates, mut saved) = (self.updated.subscribe(), 0);
        loop {
            let report = self.report();
            if std::mem::replace(&mut saved, report.revision) != report.revision {
                store.save_report(report, self.turns_before).await;
                exited.run_until_cancelled(sleep(REPORT_SAVE_PAUSE)).await;
            }
            if exited.run_until_cancelled(updates.changed()).await.is_none() {
                return;
            }
        }
    }

    async fn save_screens(&self, store: &Store, exited: &CancellationToken) {
        let mut delay = Duration::ZERO;
        loop {
            let due = async {
                let output_goes_on = timeout(FIRST_SAVE_DELAY, self.terminal.changed()).await.is_ok();
                delay = if output_goes_on { delay * 2 } else { Duration::ZERO }.clamp(FIRST_SAVE_DELAY, MAX_SAVE_DELAY);
                self.terminal.changed().await;
                sleep(delay).await;
            };
            if exited.run_until_cancelled(due).await.is_none() {
                return;
            }
            store.save_screen(self.id, self.terminal.save()).await;
        }
    }

    /// Makes the final report. Nothing changes it afterwards.
    pub(super) fn finish(&self, code: Option<i32>) -> Report {
        let mut run = lock(&self.run);
        let name = self.adapter.identity().display_name;
        let exit = code.map_or(format!("{name} ended"), |code| format!("{name} exited with code {code}"));
        let last_screen = || self.terminal.text(LAST_LINES).trim().to_owned();
        let (status, outcome, status_message) = if self.stopping.is_cancelled() {
            (Status::Stopped, Outcome::Interrupted, None)
        } else if !run.tracker.is_ready() {
            (Status::Error, Outcome::Failed, Some(format!("{exit} before it was ready:\n{}", last_screen())))
        } else if code == Some(0) {
            (Status::Stopped, Outcome::Completed, Some(format!("{exit}.")))
        } else {
            let status = if self.adapter.controls().exit_code_is_its_own { Status::Error } else { Status::Stopped };
            (status, Outcome::Failed, Some(format!("{exit}.")))
        };
        self.stopping.cancel();
        run.tracker.end(outcome);
        let report =
            Report { status, status_message, state: State::Unknown, exit_code: code, ..self.next_report(&run) };
        run.revise(report);
        run.report.clone()
    }
}
