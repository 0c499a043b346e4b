//! Git and file jobs. Each runs as `agentwire git-job` in a sandbox of its own, since a repository can influence it,
//! and talks to the server through this relay.

mod branches;

use std::{
    io,
    os::{fd::OwnedFd, unix::net::UnixStream as StdStream},
    time::Duration,
};

use agentwire_agents::BARE;
use agentwire_protocol::runner::{
    Answer, GitCall, Refusal, RefusalCode,
    wire::{self, Wire},
};
use anyhow::Context;
use tokio::{
    io::{AsyncWriteExt, copy},
    net::UnixStream,
    process::{Child, Command},
    sync::{Semaphore, watch},
    time::timeout,
};

use crate::{Runner, machine::Tree};

/// Each job is several processes on a machine that other users share.
const MAX_JOBS: usize = 32;
/// A job waits this long for a place, which is less than the server waits for an answer.
const MAX_WAIT: Duration = Duration::from_secs(20);
/// A job limits each of its commands. This ends one that is stuck anywhere else.
const MAX_JOB_TIME: Duration = Duration::from_secs(3 * 60 * 60);

pub struct GitJobs {
    places: Semaphore,
    /// A job has ended, and may have made a project.
    finished: watch::Sender<()>,
}

impl Default for GitJobs {
    fn default() -> Self {
        Self { places: Semaphore::new(MAX_JOBS), finished: watch::Sender::new(()) }
    }
}

impl Runner {
    pub async fn serve_git_job(&self, mut call: GitCall, mut server: Wire<UnixStream>) -> io::Result<()> {
        let place = timeout(MAX_WAIT, self.git_jobs.places.acquire()).await;
        let started = match &place {
            Ok(_) => (self.spawn_git_job(&mut call))
                .map_err(|error| Refusal::new(RefusalCode::Failed, format!("Cannot start git: {error:#}."))),
            Err(_) => Err(Refusal::new(RefusalCode::LimitReached, "Too many git jobs are running: try again later.")),
        };
        let (mut child, tree, job) = match started {
            Ok(started) => started,
            Err(refusal) => return wire::send(&mut server, &Answer::<()>::Err(refusal)).await,
        };
        let relayed = timeout(MAX_JOB_TIME, async {
            let mut job = wire::wire(job);
            wire::send(&mut server, &Answer::Ok(())).await?;
            wire::send(&mut job, &call).await?;
            relay(server.into_inner(), job.into_inner()).await;
            child.wait().await
        })
        .await;
        tree.end(Duration::ZERO).await;
        self.git_jobs.finished.send_replace(());
        relayed?.map(drop)
    }

    fn spawn_git_job(&self, call: &mut GitCall) -> anyhow::Result<(Child, Box<dyn Tree>, UnixStream)> {
        let shell = agentwire_agents::find(BARE).context("no shell adapter")?;
        let env = self.home.environment(shell, &std::mem::take(&mut call.variables));
        let argv = vec![self.machine.program().into(), "git-job".into()];
        let nested = self.machine.confine(agentwire_pty::Command { argv, env, cwd: "/".into() }, Vec::new())?;
        let (ours, theirs) = StdStream::pair()?;
        ours.set_nonblocking(true)?;
        let mut command = Command::new(&nested.argv[0]);
        command.args(&nested.argv[1..]).env_clear().envs(nested.env).current_dir("/").process_group(0);
        let child = command.stdin(OwnedFd::from(theirs.try_clone()?)).stdout(OwnedFd::from(theirs)).spawn()?;
        let tree = self.machine.tree(child.id().context("no process id")?)?;
        Ok((child, tree, UnixStream::from_std(ours)?))
    }
}

/// Returns once the job has no more to say. If the server leaves, the job is told and cleans up by itself.
async fn relay(mut server: UnixStream, mut job: UnixStream) {
    let ((mut from_server, mut to_server), (mut from_job, mut to_job)) = (server.split(), job.split());
    let inward = async {
        let _ = copy(&mut from_server, &mut to_job).await;
        let _ = to_job.shutdown().await;
        std::future::pending().await
    };
    tokio::select! {
        () = inward => {}
        _ = copy(&mut from_job, &mut to_server) => {}
    }
}
