//! Projects and worktrees: the steps that span Postgres and git at a runner.

pub mod arrival;
pub mod jobs;
pub mod names;
pub mod removal;
mod site;

use std::{convert::Infallible, path::PathBuf, time::Duration};

use agentwire_protocol::{
    api::Committed,
    runner::{Call, Job, wire},
};
use futures_util::future::BoxFuture;

pub use self::site::Site;
use crate::{
    app::App,
    authorize::{DriveInstances, OnInstance, RunnerOf},
    error::{Code, Result},
    runners::{self, unavailable},
    store::projects,
};

/// A runner that keeps saying that branches have moved costs one look in this time.
const LOOK_PAUSE: Duration = Duration::from_millis(200);
const RETRY_PAUSE: Duration = Duration::from_secs(5);
const KEPT_WORK_MESSAGE: &str = "Work in progress, kept when its instance was recreated";

/// Keeps each instance's `branch` as git has it. It runs for as long as the runner is linked. Boxed, because
/// a job may come to make a link.
pub fn follow_branches(app: &App, runner: RunnerOf) -> BoxFuture<'_, Infallible> {
    Box::pin(async move {
        loop {
            let Err(error) = watch_branches(app, runner).await;
            tracing::debug!("not following branches: {error}");
            tokio::time::sleep(RETRY_PAUSE).await;
        }
    })
}

async fn watch_branches(app: &App, runner: RunnerOf) -> Result<Infallible> {
    let ((), mut news) = runners::open(app, runner, Call::WatchBranches).await?;
    loop {
        wire::receive::<()>(&mut news).await.map_err(unavailable)?;
        let (ids, projects): (Vec<_>, _) = (projects::all(app.db(), &runner).await?.into_iter())
            .map(|project| (project.id, PathBuf::from(project.path)))
            .unzip();
        let checked_out: Vec<_> = jobs::run(app, &runner, false, Job::CheckedOut { projects }).await?;
        projects::note_branches(app.db(), runner, &ids, &checked_out).await?;
        tokio::time::sleep(LOOK_PAUSE).await;
    }
}

/// Commits what a stopped instance leaves behind to its branch, unless the worktree is the project's own or in use.
/// Where git declines, the work is still in the worktree, and the result is a warning that says so.
pub async fn keep_work(app: &App, on: &OnInstance<DriveInstances>) -> Result<Option<String>> {
    let path = &on.row().path;
    let Some(project) = on.project(app).await?.filter(|project| project.path != *path) else { return Ok(None) };
    let occupants = projects::occupants(app.db(), on.by(), project.id).await?;
    if occupants.iter().any(|instance| instance.live && instance.path == *path) {
        return Ok(None);
    }
    let account = projects::account(app.db(), on.by()).await?;
    let job = Job::Commit { path: path.into(), message: KEPT_WORK_MESSAGE.into(), account };
    let refusal = jobs::run::<Committed>(app, on.by(), project.trusted, job).await.err();
    // A worktree that is gone or clean holds no work.
    Ok(refusal.filter(|error| error.code != Code::NotFound && error.detail != Committed::NOTHING).map(|error| {
        format!("Any uncommitted work is still in the old worktree, {path}. It was not committed: {}", error.detail)
    }))
}
