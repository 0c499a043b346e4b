//! The keeper holds one user's sandbox open from outside. It has the user's uid, belongs to no terminal and no
//! server, and ends when the runner does.

mod bwrap;
mod etc;
mod log;
mod network;

use std::{
    fs,
    io::PipeWriter,
    os::fd::AsFd,
    path::{Path, PathBuf},
    process::{Child, Command},
    sync::Arc,
    time::Duration,
};

use anyhow::Context;
use nix::sys::{
    prctl,
    stat::{Mode, umask},
};
use serde::de::IgnoredAny;

use self::log::Log;
pub use self::log::one_line;
use crate::{
    channel::Channel,
    os,
    plan::{Failure, Handover, Identity, Job, Link, Outcome, Sandbox, at},
};

/// Shorter than the server's wait, so that the server hears the reason.
const STEP_TIMEOUT: Duration = Duration::from_secs(25);
/// In the keeper's directory.
const STATE_DIR: &str = "state";
const PORTS_DIR: &str = "ports";

/// `agentwire keeper`.
pub fn keeper_main() -> anyhow::Result<()> {
    os::shed_inheritance()?;
    let starter = Channel::from_stdin()?;
    nix::unistd::daemon(true, true)?;
    prctl::set_no_new_privs()?;
    prctl::set_dumpable(false)?;
    umask(Mode::from_bits_truncate(0o022));
    let (job, server) = starter.receive_with_descriptor::<Job>()?;
    drop(starter);

    let server = Channel::from(server);
    let mut keeper = match Keeper::start(&job, &server) {
        Ok(keeper) => keeper,
        Err(failure) => return server.send(&Outcome::Err(failure), None),
    };
    // If the server has just died, the next one will find the runner.
    let _ = server.send(&Outcome::Ok(()), None);
    drop(server);
    let status = keeper.runner.wait()?;
    keeper.log.drain();
    tracing::info!("the runner ended: {status}");
    Ok(())
}

struct Keeper {
    runner: Child,
    log: Arc<Log>,
    /// Without a sandbox, the runner's sockets need a short path on the host.
    run_dir: Option<tempfile::TempDir>,
}

impl Keeper {
    fn start(job: &Job, server: &Channel) -> Result<Self, Failure> {
        let (mut keeper, runner, output) = Self::spawn(job)?;
        keeper.boot(job, server, &runner, output).map_err(|mut failure| {
            let _ = keeper.runner.kill();
            let _ = keeper.runner.wait();
            let last_words = keeper.log.drain();
            if !last_words.is_empty() {
                failure.reason = format!("{} ({last_words})", failure.reason);
            }
            failure
        })?;
        Ok(keeper)
    }

    fn spawn(job: &Job) -> anyhow::Result<(Self, Channel, PipeWriter)> {
        // From here on paths are relative, so sockets work however long the data directory's path is.
        std::env::set_current_dir(&job.dir)?;
        let (log, output) = Log::start().context("cannot write the runner's log")?;
        fs::create_dir_all(STATE_DIR)?;
        fs::create_dir_all(PORTS_DIR)?;

        let (mut command, _generated_files, run_dir) = match &job.plan.sandbox {
            Some(sandbox) => bwrap::command(job, sandbox).map(|(command, files)| (command, files, None))?,
            None => (Command::new(&job.plan.program), Vec::new(), Some(private_temp_dir()?)),
        };
        let (runner, runners_end) = Channel::pair()?;
        runner.set_timeout(STEP_TIMEOUT)?;
        command.args(if job.probe { &["nest", "probe"][..] } else { &["runner"] });
        command.env_clear().stdin(runners_end).stdout(output.try_clone()?).stderr(output.try_clone()?);
        let child = command.spawn().with_context(|| format!("cannot run {}", command.get_program().display()))?;
        Ok((Self { runner: child, log, run_dir }, runner, output))
    }

    fn boot(&self, job: &Job, server: &Channel, runner: &Channel, output: PipeWriter) -> Result<(), Failure> {
        let (identity, listener) = server.receive_with_descriptor::<Identity>()?;
        let (IgnoredAny, namespace) = runner.receive_with_descriptor().context("the sandbox did not come up")?;
        if let Some(Sandbox { link: Link::Private { slirp4netns }, .. }) = &job.plan.sandbox {
            network::connect_outbound(slirp4netns, namespace, output)?;
        }
        let handover = self.handover(job, identity);
        if !job.probe {
            network::serve_host_ports(Path::new(PORTS_DIR), &handover.host_ports)?;
        }
        runner.send(&handover, Some(listener.as_fd()))?;
        drop(listener);
        runner.receive::<IgnoredAny>()?.context("it ended before it was ready")?;
        Ok(())
    }

    fn handover(&self, job: &Job, identity: Identity) -> Handover {
        let sandbox = job.plan.sandbox.as_ref();
        let either = |inside: &str, outside: &Path| PathBuf::from(sandbox.map_or(outside, |_| Path::new(inside)));
        Handover {
            identity,
            path: job.plan.path.clone(),
            bwrap: sandbox.map(|sandbox| sandbox.bwrap.clone()),
            program: either(at::PROGRAM, &job.plan.program),
            home: either(at::HOME, &job.home),
            state_dir: either(at::STATE, &job.dir.join(STATE_DIR)),
            run_dir: self.run_dir.as_ref().map_or(at::RUN.into(), |dir| dir.path().into()),
            relay_dir: either(at::RELAY, &job.plan.relay_dir),
            host_ports: sandbox.map(|sandbox| sandbox.host_ports.clone()).unwrap_or_default(),
        }
    }
}

fn private_temp_dir() -> std::io::Result<tempfile::TempDir> {
    let private = std::os::unix::fs::PermissionsExt::from_mode(0o700);
    tempfile::Builder::new().prefix("agentwire-").permissions(private).tempdir()
}
