//! The keeper holds one user's sandbox open from outside. It has the user's uid, belongs to no terminal and no
//! server, and ends when the runner does.

mod bwrap;
mod etc;
mod log;
mod network;
pub(crate) mod routes;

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
use nix::{
    sys::{
        prctl,
        stat::{Mode, umask},
    },
    unistd::Pid,
};
use serde::de::IgnoredAny;

use self::log::Log;
pub use self::log::one_line;
use crate::{
    channel::Channel,
    family, os,
    plan::{Duty, Failure, Handover, Identity, Job, Link, Outcome, Sandbox, at},
};

/// Shorter than the server's wait, so that the server hears the reason.
const STEP_TIMEOUT: Duration = Duration::from_secs(25);
/// In the keeper's directory.
pub const STATE_DIR: &str = "state";
const PORTS_DIR: &str = "ports";
/// A sandbox has these two in memory.
const RUN_DIR: &str = "run";
const TEMP_DIR: &str = "tmp";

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
    let status = match job.plan.sandbox {
        Some(_) => keeper.runner.wait()?.to_string(),
        None => format!("exit status: {}", family::reap_until_end_of(Pid::from_raw(keeper.runner.id().try_into()?))?),
    };
    keeper.log.drain();
    tracing::info!("the runner ended: {status}");
    Ok(())
}

struct Keeper {
    runner: Child,
    log: Arc<Log>,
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

        let (mut command, _generated_files) = match &job.plan.sandbox {
            Some(sandbox) => bwrap::command(job, sandbox)?,
            None => (unwrapped_command(job)?, Vec::new()),
        };
        let (runner, runners_end) = Channel::pair()?;
        runner.set_timeout(STEP_TIMEOUT)?;
        command.args(job.duty.arguments());
        command.env_clear().stdin(runners_end).stdout(output.try_clone()?).stderr(output.try_clone()?);
        let child = command.spawn().with_context(|| format!("cannot run {}", command.get_program().display()))?;
        Ok((Self { runner: child, log }, runner, output))
    }

    fn boot(&self, job: &Job, server: &Channel, runner: &Channel, output: PipeWriter) -> Result<(), Failure> {
        let (identity, listener) = server.receive_with_descriptor::<Identity>()?;
        let (IgnoredAny, namespace) = runner.receive_with_descriptor().context("the sandbox did not come up")?;
        let (IgnoredAny, socket) = runner.receive_with_descriptor()?;
        if let Some(Sandbox { link: Link::Private { slirp4netns, blocked }, .. }) = &job.plan.sandbox {
            routes::block(socket.as_fd(), blocked)?;
            network::connect_outbound(slirp4netns, namespace, output)?;
        }
        let handover = handover(job, identity);
        if job.duty != Duty::Probe {
            network::serve_host_ports(Path::new(PORTS_DIR), &handover.host_ports)?;
        }
        runner.send(&handover, Some(listener.as_fd()))?;
        drop(listener);
        runner.receive::<IgnoredAny>()?.context("it ended before it was ready")?;
        Ok(())
    }
}

fn unwrapped_command(job: &Job) -> anyhow::Result<Command> {
    prctl::set_child_subreaper(true)?;
    for dir in [RUN_DIR, TEMP_DIR] {
        // What a user has made hard to remove stays, and harms only them.
        let _ = fs::remove_dir_all(dir);
        fs::create_dir_all(dir)?;
    }
    let mut command = Command::new(&job.plan.program);
    command.current_dir("/");
    Ok(command)
}

fn handover(job: &Job, identity: Identity) -> Handover {
    let sandbox = job.plan.sandbox.as_ref();
    let either = |inside: &str, outside: &Path| PathBuf::from(sandbox.map_or(outside, |_| Path::new(inside)));
    Handover {
        identity,
        path: job.plan.path.clone(),
        bwrap: sandbox.map(|sandbox| sandbox.bwrap.clone()),
        program: either(at::PROGRAM, &job.plan.program),
        home: either(at::HOME, &job.home),
        state_dir: either(at::STATE, &job.dir.join(STATE_DIR)),
        run_dir: either(at::RUN, &job.dir.join(RUN_DIR)),
        relay_dir: either(at::RELAY, &job.plan.relay_dir),
        temp_dir: sandbox.is_none().then(|| job.dir.join(TEMP_DIR)),
        host_ports: sandbox.map(|sandbox| sandbox.host_ports.clone()).unwrap_or_default(),
        own_uid: job.plan.own_uid,
        shares_network: sandbox.is_none_or(|sandbox| matches!(sandbox.link, Link::Shared)),
        landlock_abi: job.plan.landlock_abi,
        readable: job.plan.readable.clone(),
        idle_seconds: None,
    }
}
