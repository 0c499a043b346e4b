//! From an adapter's plan to a running process.

use std::{
    ffi::OsString,
    fs, io,
    path::Path,
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use agentwire_agents::{Adapter, GateSetup, Launch, SpawnPlan, Tracker};
use agentwire_protocol::{
    api::Gate,
    runner::{Answer, Refusal, RefusalCode, Report, StartSpec},
};
use agentwire_pty::{Command, Terminal};
use agentwire_sandbox::inside::Nest;
use tokio::sync::{Semaphore, watch};
use tokio_util::sync::CancellationToken;

use super::{Instance, Run, failed, first_report, supervise::supervise};
use crate::{
    Runner,
    files::{make_empty_directory, off_thread},
    probes::Installed,
};

/// More than an agent and its subagents run side by side.
const MAX_WAITING_HOOKS: usize = 64;

/// An adapter's plan, with its files in place.
struct Provided {
    plan: SpawnPlan,
    conversation: Option<String>,
    warnings: Vec<String>,
}

pub fn adapter_for(agent_type: &str) -> Answer<&'static dyn Adapter> {
    agentwire_agents::find(agent_type).ok_or_else(|| {
        let detail =
            format!("This runner is older than agent {agent_type:?}: run `agentwire shutdown` and start again.");
        Refusal::new(RefusalCode::Unsupported, detail)
    })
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
        let installed = self.startable(adapter, &spec.variables).await?;
        let (runner, for_thread) = (self.clone(), spec.clone());
        let provided = off_thread(move || runner.provide(adapter, &for_thread)).await;
        let provided = provided.map_err(|error| failed("prepare the working directory", error))?;
        self.instances.check_room()?;
        self.spawn(adapter, spec, &installed, provided).map_err(|error| failed("start the instance", error))
    }

    fn provide(&self, adapter: &dyn Adapter, spec: &StartSpec) -> io::Result<Provided> {
        let mut warnings = Vec::new();
        fs::create_dir_all(&spec.path)?;
        // A damaged home must not keep out the shell that would repair it.
        if let Err(error) = self.home.make_xdg_directories() {
            warnings.push(format!("The XDG directories could not be made: {error}."));
        }
        let can_resume = |id: &String| adapter.transcript(id).is_some_and(|file| self.home.has_transcript(&file));
        let conversation = spec.conversation.clone().filter(can_resume);
        if conversation != spec.conversation {
            warnings.push("The earlier conversation was not found, so this is a new one.".into());
        }

        let directory = self.gate_files.directory(spec.instance);
        let plan = adapter.plan(&Launch {
            cwd: &spec.path,
            model: spec.model.as_deref(),
            conversation: conversation.as_deref(),
            variables: &spec.variables,
            gate: GateSetup {
                hook_program: &self.gate_files.hook_program,
                socket: &self.gate_files.socket,
                directory: &directory,
                can_mount: self.boot.sandboxed,
                timeout: permission_timeout(spec),
            },
        });
        if !plan.gate_files.is_empty() {
            make_empty_directory(&directory)?;
            plan.gate_files.iter().try_for_each(|(name, content)| fs::write(directory.join(name), content))?;
        }
        if let Some(file) = &plan.state_file
            && let Err(error) = self.home.fill_state_file(file)
        {
            warnings.push(format!("~/{} was left as it is ({error}), so the agent may open with a dialog.", file.path));
        }
        Ok(Provided { plan, conversation, warnings })
    }

    fn spawn(
        self: &Arc<Self>,
        adapter: &'static dyn Adapter,
        spec: StartSpec,
        installed: &Installed,
        Provided { plan, conversation, mut warnings }: Provided,
    ) -> anyhow::Result<Report> {
        let mut tracker = Tracker::new(adapter, spec.turns_before, conversation, Instant::now());
        spec.prompt.clone().map(|prompt| tracker.submit(prompt)).transpose()?;
        let (terminal, root, signals) = Terminal::spawn(self.command(adapter, &spec, &installed.program, plan)?)?;
        let tree = self.boot.tree(root)?;

        let doubts = self.doubts_about_gate(adapter, installed);
        let gate_when_greeted = match (adapter.identity().gated, doubts.is_empty()) {
            (false, _) => Gate::None,
            (true, false) => Gate::Unverified,
            (true, true) => Gate::Enforced,
        };
        warnings.extend(doubts);
        let report = Report { warnings, ..first_report(spec.instance, spec.run) };
        let instance = Arc::new(Instance {
            id: spec.instance,
            adapter,
            permission_timeout: permission_timeout(&spec),
            waiting_hooks: Semaphore::new(MAX_WAITING_HOOKS),
            ended: CancellationToken::new(),
            stopping: CancellationToken::new(),
            root,
            turns_before: spec.turns_before,
            terminal,
            outbox: self.outbox.clone(),
            gate_when_greeted,
            run: Mutex::new(Run { tracker, report, agent: None }),
            grants: Mutex::default(),
            updated: watch::Sender::new(()),
        });
        instance.update(|_| ());
        self.instances.insert(instance.clone());
        tokio::spawn(supervise(self.clone(), instance.clone(), signals, tree));
        Ok(instance.report())
    }

    fn command(
        &self,
        adapter: &dyn Adapter,
        spec: &StartSpec,
        program: &Path,
        plan: SpawnPlan,
    ) -> anyhow::Result<Command> {
        let mut env = self.home.environment(adapter, &spec.variables);
        let id = spec.instance.to_string();
        let own = [("AGENTWIRE_INSTANCE_ID", id.as_str()), ("AGENTWIRE_TOKEN", spec.token.as_str())];
        env.extend(plan.env.into_iter().chain(own).map(|(name, value)| (name.into(), value.into())));
        let argv = [program.into()].into_iter().chain(plan.args.into_iter().map(OsString::from)).collect();
        let mount = plan.gate_mount.map(|target| (self.gate_files.directory(spec.instance), target.into()));
        let nested = self.boot.nest(Nest { argv, env, cwd: spec.path.clone(), read_only: Vec::from_iter(mount) })?;
        Ok(Command { argv: nested.argv, env: nested.env, cwd: spec.path.clone() })
    }

    /// Why the gate could not be called enforced, even once it has said hello.
    fn doubts_about_gate(&self, adapter: &dyn Adapter, installed: &Installed) -> Vec<String> {
        let identity = adapter.identity();
        let mut doubts = Vec::new();
        if let Some(tested) = &identity.package
            && installed.version.as_deref() != Some(tested.version)
        {
            let version = installed.version.as_deref().unwrap_or("of an unknown version");
            let name = identity.display_name;
            doubts.push(format!("{name} {version} is untested: the gate is verified only with {}.", tested.version));
        }
        if identity.gated && !self.boot.sandboxed {
            doubts.push("There is no sandbox, so the agent could change its own gate.".into());
        }
        doubts
    }
}

fn permission_timeout(spec: &StartSpec) -> Duration {
    Duration::from_secs(spec.permission_timeout_seconds.into())
}
