//! A runner inside a user's boundary.

use std::{
    io,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use agentwire_protocol::api::RunnerFacts;
use agentwire_pty::Command;
use agentwire_sandbox::inside::{self, Boot, Nest, Nested};
use anyhow::Context;
use futures_util::future::BoxFuture;
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use tokio::signal::unix::{SignalKind, signal};

use crate::{
    Runner, calls,
    gate::{self, GateFiles},
    home::Home,
    machine::{Machine, Tree},
    safety,
};

/// Enough for every terminal and its viewers. Instances inherit it, and some programs walk the whole range.
const MAX_OPEN_FILES: u64 = 65_536;
const FOR_GOOD: Duration = Duration::from_secs(u32::MAX as u64);

/// Must be called before any thread exists.
pub fn main() -> anyhow::Result<()> {
    let boot = Boot::receive()?;
    let (soft, hard) = getrlimit(Resource::RLIMIT_NOFILE)?;
    setrlimit(Resource::RLIMIT_NOFILE, soft.max(hard.min(MAX_OPEN_FILES)), hard)?;
    // Sandboxes die with the thread that spawned them, so that thread is the main one.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().thread_keep_alive(FOR_GOOD).build()?;
    // At the user's process limit no thread can be started, and stopping an instance needs one.
    runtime.spawn_blocking(|| ());
    let result = runtime.block_on(run(boot));
    runtime.shutdown_background();
    result
}

async fn run(mut boot: Boot) -> anyhow::Result<()> {
    boot.path = safety::install_say(&boot.run_dir, &boot.program, &boot.path).context("cannot install `say`")?;
    let api_url = boot.serve_forwarders().await?;
    let (gate_files, hooks) = GateFiles::install(&boot.run_dir).context("cannot install the gate")?;
    let server = boot.listener.try_clone()?;
    server.set_nonblocking(true)?;
    let server = tokio::net::UnixListener::from_std(server)?;
    let home = home(&boot, api_url).context("cannot open the home directory")?;
    let boot = Arc::new(boot);
    let runner = Runner::new(boot.clone(), home, gate_files, &boot.state_dir)?;
    for report in runner.store.recover().context("cannot read the saved reports")? {
        // Its agent may have written more than the last runner had read.
        let journal = runner.journals.of(report.instance);
        let claim = runner.instances.claim(report.instance).await;
        tokio::spawn(async move {
            let _claim = claim;
            journal.close().await.inspect_err(|error| tracing::warn!(%error, "cannot close a journal"))
        });
        runner.outbox.report(report);
    }

    runner.refresh_patterns();
    tokio::spawn(gate::serve(runner.clone(), hooks));
    tokio::spawn(calls::serve(runner.clone(), server, boot.credential.as_str().into()));
    let (leaver, terminate, idle_seconds) = (runner.clone(), signal(SignalKind::terminate())?, boot.idle_seconds);
    tokio::spawn(async move { leaver.leave_when_due(terminate, idle_seconds).await });
    boot.ready();
    runner.exit.run_until_cancelled(runner.journals.deliver_usage(&runner.outbox)).await;
    Ok(())
}

fn home(boot: &Boot, api_url: String) -> io::Result<Home> {
    let fixed = [
        ("AGENTWIRE_URL", api_url),
        ("AGENTWIRE_USER_ID", boot.user_id.to_string()),
        ("LOGNAME", boot.user_name.clone()),
        ("PATH", boot.path.clone()),
        ("SHELL", "/bin/bash".into()),
        ("TERM", "xterm-256color".into()),
        ("USER", boot.user_name.clone()),
    ];
    Ok(Home::managed(boot.home.canonicalize()?, fixed.map(|(name, value)| (name.into(), value)).into()))
}

impl Runner {
    pub fn facts(&self) -> RunnerFacts {
        RunnerFacts {
            version: env!("CARGO_PKG_VERSION").into(),
            started_at: self.started_at,
            uid: nix::unistd::getuid().as_raw(),
            instances: self.instances.count() as u32,
        }
    }
}

impl Machine for Arc<Boot> {
    fn path(&self) -> &str {
        &self.path
    }

    fn program(&self) -> &Path {
        &self.program
    }

    fn is_sandboxed(&self) -> bool {
        self.sandboxed
    }

    fn protects_gate(&self) -> bool {
        self.protects_gate
    }

    fn confine(
        &self,
        Command { argv, env, cwd }: Command,
        read_only: Vec<(PathBuf, PathBuf)>,
    ) -> anyhow::Result<Command> {
        let Nested { argv, env } = self.nest(Nest { argv, env, cwd: cwd.clone(), read_only })?;
        Ok(Command { argv, env, cwd })
    }

    fn tree(&self, pid: u32) -> anyhow::Result<Box<dyn Tree>> {
        Ok(Box::new(Boot::tree(self, pid)?))
    }

    fn command_of(&self, pid: u32) -> Option<u32> {
        Boot::command_of(self, pid)
    }

    fn erasable(&self) -> Vec<PathBuf> {
        vec![self.home.clone(), self.state_dir.clone()]
    }

    fn root_of(&self, pid: u32) -> PathBuf {
        format!("/proc/{pid}/root").into()
    }
}

impl Tree for inside::Tree {
    fn end(&self, grace: Duration) -> BoxFuture<'_, ()> {
        Box::pin(inside::Tree::end(self, grace))
    }
}
