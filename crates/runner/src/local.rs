//! A runner for one agent on a person's own machine, inside the process that they started.

use std::{
    io,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use agentwire_protocol::{
    api::Todo,
    runner::{
        StartSpec, Variables,
        wire::{self, Wire},
    },
};
use agentwire_pty::{Command, Terminal};
use anyhow::{Context, anyhow, ensure};
use futures_util::future::BoxFuture;
use nix::{
    sys::signal::{Signal, kill, killpg},
    unistd::Pid,
};
use tokio::{
    net::UnixStream,
    time::{Instant, sleep},
};
use uuid::Uuid;

use crate::{
    Runner,
    gate::{self, GateFiles},
    home::Home,
    machine::{Machine, Tree},
    outbox, safety,
};

/// How often a process that was asked to end is looked for.
const EXIT_PAUSE: Duration = Duration::from_millis(20);

#[derive(Clone)]
pub struct Local {
    runner: Arc<Runner>,
    instance: Uuid,
}

impl Local {
    /// Starts the agent in a PTY, with `spec.variables` as its environment. Its files go into `directory`.
    pub async fn start(directory: &Path, home: &Path, spec: StartSpec) -> anyhow::Result<(Self, Terminal)> {
        let refused = |refusal: agentwire_protocol::runner::Refusal| anyhow!(refusal.detail);
        Self::open(directory, home, &spec, async |runner| {
            runner.start(spec.clone()).await.map_err(refused)?;
            runner.terminal(spec.instance).await.map_err(refused)
        })
        .await
    }

    /// Takes the hooks of an agent that runs already.
    pub async fn adopt(directory: &Path, home: &Path, spec: StartSpec, process: u32) -> anyhow::Result<Self> {
        Ok(Self::open(directory, home, &spec, async |runner| runner.adopt(&spec, process).await).await?.0)
    }

    async fn open<T>(
        directory: &Path,
        home: &Path,
        spec: &StartSpec,
        begin: impl AsyncFnOnce(&Arc<Runner>) -> anyhow::Result<T>,
    ) -> anyhow::Result<(Self, T)> {
        let (program, mut variables) = (std::env::current_exe()?, spec.variables.clone());
        let path = safety::install_say(directory, &program, variables.get("PATH").map_or("", String::as_str))?;
        // The agent's terminal is our emulator, whatever the person's own is.
        variables.extend(Variables::from([("PATH".into(), path.clone()), ("TERM".into(), "xterm-256color".into())]));
        let (gate_files, hooks) = GateFiles::install(directory).context("cannot install the gate")?;
        let home = Home::personal(home, variables).context("cannot open the home directory")?;
        let runner = Runner::new(OwnMachine { path, program }, home, gate_files, directory)?;
        runner.refresh_patterns();
        let begun = begin(&runner).await?;
        // Only now, so that the first hook finds its instance.
        tokio::spawn(gate::serve(runner.clone(), hooks));
        let for_usage = runner.clone();
        tokio::spawn(async move { for_usage.journals.deliver_usage(&for_usage.outbox).await });
        Ok((Self { runner, instance: spec.instance }, begun))
    }

    /// The server's end of a link.
    pub fn link(&self) -> io::Result<Wire<UnixStream>> {
        let ((ours, theirs), outbox) = (UnixStream::pair()?, self.runner.outbox.clone());
        tokio::spawn(async move { outbox::serve_link(&outbox, wire::wire(ours), drop).await });
        Ok(wire::wire(theirs))
    }

    /// What the agent lacks here, as far as is known by now.
    pub fn warnings(&self) -> Vec<String> {
        self.runner.instances.running(self.instance).map(|instance| instance.report().warnings).unwrap_or_default()
    }

    pub async fn todos(&self) -> io::Result<Vec<Todo>> {
        self.runner.journals.todos(self.instance).await
    }

    /// Whether the link has yet to carry some.
    pub fn has_usage_to_deliver(&self) -> bool {
        self.runner.journals.has_usage_to_deliver()
    }

    /// Ends an agent that was started, and lets go of one that was adopted.
    pub async fn stop(&self) {
        self.runner.instances.close().await;
    }
}

pub fn is_alive(process: u32) -> bool {
    i32::try_from(process).is_ok_and(|id| id > 0 && kill(Pid::from_raw(id), None).is_ok())
}

struct OwnMachine {
    path: String,
    program: PathBuf,
}

impl Machine for OwnMachine {
    fn path(&self) -> &str {
        &self.path
    }

    fn program(&self) -> &Path {
        &self.program
    }

    fn is_sandboxed(&self) -> bool {
        false
    }

    fn confine(&self, command: Command, read_only: Vec<(PathBuf, PathBuf)>) -> anyhow::Result<Command> {
        ensure!(read_only.is_empty(), "this agent's gate needs a sandbox");
        Ok(command)
    }

    fn tree(&self, pid: u32) -> anyhow::Result<Box<dyn Tree>> {
        Ok(Box::new(Group(pid)))
    }

    fn command_of(&self, pid: u32) -> Option<u32> {
        Some(pid)
    }

    fn root_of(&self, _pid: u32) -> PathBuf {
        "/".into()
    }
}

/// A process group, by its leader. What an agent leaves running stays, as it would without us.
struct Group(u32);

impl Tree for Group {
    fn end(&self, grace: Duration) -> BoxFuture<'_, ()> {
        let (group, deadline) = (Pid::from_raw(self.0.cast_signed()), Instant::now() + grace);
        Box::pin(async move {
            // Each signal fails only if the group has ended, which is the aim.
            if is_alive(self.0) && killpg(group, Signal::SIGTERM).is_ok() {
                while is_alive(self.0) && Instant::now() < deadline {
                    sleep(EXIT_PAUSE).await;
                }
                let _ = killpg(group, Signal::SIGKILL);
            }
        })
    }
}
