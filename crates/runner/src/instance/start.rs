//! From an adapter's plan to a running process.

use std::{
    ffi::OsString,
    sync::{Arc, Mutex},
    time::Instant,
};

use agentwire_agents::{Adapter, Hooks, LoginTerminal, SpawnPlan, Tracker};
use agentwire_protocol::{
    api::{Classifier, Gate},
    runner::{Answer, HookUse, Refusal, RefusalCode, Report, StartSpec},
};
use agentwire_pty::{Command, Terminal};
use tokio::sync::{Notify, Semaphore, watch};
use tokio_util::sync::CancellationToken;

use super::{
    Instance, Run, failed, first_report,
    provide::{Provided, permission_timeout},
    set_up,
    supervise::supervise,
};
use crate::{Runner, files::off_thread, gate::baked, journal::JournalHandle, probes::Installed, safety};

/// More than an agent and its subagents run side by side.
const MAX_WAITING_HOOKS: usize = 64;

pub fn adapter_for(agent_type: &str) -> Answer<&'static dyn Adapter> {
    agentwire_agents::find(agent_type).ok_or_else(|| {
        let detail =
            format!("This runner is older than agent {agent_type:?}: run `agentwire shutdown` and start again.");
        Refusal::new(RefusalCode::Unsupported, detail)
    })
}

pub(super) struct Parts {
    pub terminal: Terminal,
    pub root: u32,
    pub tracker: Tracker,
    pub hooks: Option<Box<dyn Hooks>>,
    pub journal: Option<JournalHandle>,
    pub gate_when_greeted: Gate,
    pub warnings: Vec<String>,
}

impl Runner {
    /// Starting a run that is live already only reports it. An earlier run is stopped first.
    pub async fn start(self: &Arc<Self>, spec: StartSpec) -> Answer<Report> {
        let adapter = adapter_for(&spec.agent_type)?;
        let _claim = self.instances.claim(spec.instance).await;
        if let Some(live) = self.instances.get(spec.instance) {
            if live.report().run >= spec.run {
                return Ok(live.report());
            }
            live.stop().await;
        }
        let installed = self.startable(adapter, &spec.variables, spec.tuning.command.as_deref(), spec.login).await?;
        let (runner, for_thread, can) = (self.clone(), spec.clone(), installed.capabilities);
        let provided = off_thread(move || Ok(runner.provide(adapter, &for_thread, can))).await;
        let mut provided = provided.map_err(|error| failed("prepare the instance", error))??;
        let mut journal = None;
        if !spec.login && adapter.transcripts().is_some() {
            let begun = self.journals.begin(spec.instance, adapter, provided.earlier.clone()).await;
            let warn = |error| provided.plan.warnings.push(format!("Transcript and usage cannot be kept: {error}."));
            journal = begun.map_err(warn).ok();
        }
        self.instances.check_room()?;
        self.spawn(adapter, spec, &installed, provided, journal).map_err(|error| failed("start the instance", error))
    }

    fn spawn(
        self: &Arc<Self>,
        agent: &'static dyn Adapter,
        spec: StartSpec,
        installed: &Installed,
        Provided { mut plan, earlier, preamble }: Provided,
        journal: Option<JournalHandle>,
    ) -> anyhow::Result<Report> {
        let adapter = if spec.login { &LoginTerminal } else { agent };
        let (hooks, mut warnings) = (plan.hooks.take(), std::mem::take(&mut plan.warnings));
        let conversation = earlier.filter(|earlier| !earlier.forked).map(|earlier| earlier.id);
        let agent_starts = if spec.set_up { Instant::now() + set_up::PATIENCE } else { Instant::now() };
        let mut tracker = Tracker::new(adapter, spec.turns_before, conversation, agent_starts);
        if adapter.capabilities().hooks && hooks.is_none() {
            tracker.go_without_hooks();
        }
        tracker.set_preamble(preamble);
        spec.prompt.clone().map(|prompt| tracker.submit(prompt)).transpose()?;
        let (terminal, root, signals) = Terminal::spawn(self.command(agent, &spec, installed, plan)?)?;
        let tree = self.machine.tree(root)?;

        let gate_when_greeted = self.gate(adapter, spec.tuning.hooks, installed, &mut warnings);
        let instance =
            self.admit(adapter, &spec, Parts { terminal, root, tracker, hooks, journal, gate_when_greeted, warnings });
        tokio::spawn(supervise(self.clone(), instance.clone(), signals, tree));
        Ok(instance.report())
    }

    /// Makes an instance of a process that has started. The caller sees to its end.
    pub(super) fn admit(
        self: &Arc<Self>,
        adapter: &'static dyn Adapter,
        spec: &StartSpec,
        parts: Parts,
    ) -> Arc<Instance> {
        let Parts { terminal, root, tracker, hooks, journal, gate_when_greeted, warnings } = parts;
        let report = Report { warnings, ..first_report(spec.instance, spec.run) };
        let instance = Arc::new(Instance {
            id: spec.instance,
            adapter,
            permission_timeout: permission_timeout(spec),
            waiting_hooks: Semaphore::new(MAX_WAITING_HOOKS),
            ended: CancellationToken::new(),
            interrupted: Notify::new(),
            workplace: safety::Workplace { worktree: spec.path.clone(), variables: spec.variables.clone() },
            stopping: CancellationToken::new(),
            root,
            turns_before: spec.turns_before,
            terminal,
            outbox: self.outbox.clone(),
            gate_when_greeted,
            run: Mutex::new(Run { tracker, report, agent: None }),
            hooks: hooks.map(Mutex::new),
            grants: Mutex::default(),
            endings_seen: 0.into(),
            journal,
            judge_with: (spec.classifier == Classifier::Model).then(|| spec.variables.clone()),
            updated: watch::Sender::new(()),
        });
        instance.update(|_| ());
        self.instances.insert(instance.clone());
        tokio::spawn(safety::announce(self.clone(), instance.clone()));
        instance
    }

    fn command(
        &self,
        adapter: &dyn Adapter,
        spec: &StartSpec,
        installed: &Installed,
        plan: SpawnPlan,
    ) -> anyhow::Result<Command> {
        let mut env = self.home.environment(adapter, &spec.variables);
        let own = [("AGENTWIRE_INSTANCE_ID", spec.instance.to_string()), ("AGENTWIRE_TOKEN", spec.token.clone())];
        env.extend(plan.env.into_iter().chain(own.map(|(name, value)| (name.into(), value))));
        let words = |words: Vec<String>| words.into_iter().map(OsString::from);
        let argv = words(plan.wrapper).chain(installed.command.clone()).chain(words(plan.args)).collect();
        let argv = if spec.set_up { set_up::before(argv) } else { argv };
        let directory = self.gate_files.directory(spec.instance);
        let read_only = plan.mounts.into_iter().map(|mount| (directory.join(mount.source), mount.target)).collect();
        self.machine.confine(Command { argv, env, cwd: spec.path.clone() }, read_only)
    }

    /// A sandbox has an `/etc` of its own, so what an image carries there counts only without one.
    pub fn has_baked_gate(&self, adapter: &dyn Adapter) -> Answer<bool> {
        if self.machine.is_sandboxed() {
            return Ok(false);
        }
        baked::is_baked(adapter).map_err(|detail| Refusal::new(RefusalCode::Conflict, detail))
    }

    /// Why this agent's gate cannot be relied on in this boundary, if it cannot.
    pub fn doubt_of_machine(&self, adapter: &dyn Adapter) -> Option<String> {
        let is_in_doubt = adapter.identity().gated && !self.machine.is_sandboxed();
        let is_baked = self.has_baked_gate(adapter).unwrap_or(false);
        adapter.doubt_without_sandbox(self.machine.protects_gate(), is_baked).filter(|_| is_in_doubt)
    }

    /// What the gate is once it has said hello. `warnings` gets each reason why that is less than enforced.
    fn gate(&self, adapter: &dyn Adapter, hooks: HookUse, installed: &Installed, warnings: &mut Vec<String>) -> Gate {
        if !adapter.identity().gated {
            return Gate::None;
        }
        let mut doubts = Vec::from_iter(adapter.identity().doubt(installed.version.as_deref()));
        if hooks == HookUse::Gate {
            doubts.extend(self.doubt_of_machine(adapter));
        }
        let gate = match hooks {
            HookUse::Gate if doubts.is_empty() => Gate::Enforced,
            HookUse::Gate => Gate::Unverified,
            HookUse::Observe | HookUse::Off => Gate::Native,
        };
        warnings.extend(doubts);
        gate
    }
}
