//! An agent that a person started by themselves. There is no terminal to read, only its hooks and its status file.

use std::{
    path::Path,
    sync::Arc,
    time::{Duration, Instant},
};

use agentwire_agents::{Standing, Tracker};
use agentwire_protocol::{api::Gate, runner::StartSpec};
use agentwire_pty::Terminal;
use anyhow::Context;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use super::{Instance, adapter_for, start::Parts};
use crate::{Runner, is_alive};

/// Shorter than a person takes to read a dialog. One that is missed is settled by the hook after its call.
const STATUS_PAUSE: Duration = Duration::from_millis(100);
const UNGUARDED: &str = "It was started without `agentwire run`, so a project's settings can switch its gate off.";

impl Runner {
    pub async fn adopt(self: &Arc<Self>, spec: &StartSpec, process: u32) -> anyhow::Result<()> {
        let adapter = adapter_for(&spec.agent_type).ok().context("the agent is unknown")?;
        let standing = adapter.standing().context("the agent takes no hooks from its settings")?;
        let parts = Parts {
            terminal: Terminal::ended(None, None),
            root: process,
            tracker: Tracker::new(adapter, 0, None, Instant::now()),
            hooks: Some((standing.hooks)(&self.home.path)),
            journal: self.journals.begin(spec.instance, adapter, None).await.ok(),
            gate_when_greeted: Gate::Unverified,
            warnings: vec![UNGUARDED.into()],
        };
        let status_file = (standing.status_file)(&self.home.path, &spec.variables, process);
        let (runner, instance) = (self.clone(), self.admit(adapter, spec, parts));
        tokio::spawn(async move {
            let exited = CancellationToken::new();
            tokio::join!(instance.follow_status(standing, &status_file, &exited), instance.keep_journal(&exited));
            runner.instances.remove(instance.id);
            runner.outbox.report(instance.finish(None));
            instance.ended.cancel();
        });
        Ok(())
    }
}

impl Instance {
    async fn follow_status(&self, standing: &Standing, file: &Path, exited: &CancellationToken) {
        let mut known = String::new();
        while is_alive(self.root) && !self.stopping.is_cancelled() {
            match tokio::fs::read_to_string(file).await {
                Ok(status) if status != known => {
                    self.observe((standing.read_status)(&status));
                    known = status;
                }
                _ if crate::lock(&self.run).tracker.deadline().is_some_and(|at| at <= Instant::now()) => {
                    self.update(|_| ())
                }
                _ => {}
            }
            sleep(STATUS_PAUSE).await;
        }
        // Only its parent learns how it ended, so that counts as a plain stop.
        self.stopping.cancel();
        exited.cancel();
    }
}
