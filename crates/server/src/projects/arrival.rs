//! From a new project's row to its repository. Whoever dies on the way, the row ends as `ready` or `error`.

use std::{path::PathBuf, time::Duration};

use agentwire_protocol::{
    api::{NewProject, Project, ProjectStatus},
    runner::{Job, Source},
};
use axum::body::Body;
use uuid::Uuid;

use super::{
    jobs::{self, Step},
    names,
};
use crate::{
    app::App,
    authorize::{Authorized, DriveInstances, OnProject, RunnerOf},
    error::{Code, Error, Result},
    store::{
        idempotency::Attempt,
        projects::{self, Draft},
    },
    validate::{self, MAX_NAME_CHARS},
};

/// Holds the history of nearly any repository.
const MAX_BUNDLE_BYTES: usize = 4 << 30;
/// Between tries to record an outcome while the database is away.
const SETTLE_PAUSE: Duration = Duration::from_secs(1);
/// Time for the link to a dead runner to end, so that the next call starts a new one.
const CLEAR_PAUSE: Duration = Duration::from_millis(250);
const CLEAR_TRIES: u32 = 8;

/// A clone goes on after this returns. An empty project or a bundle has settled by then.
pub async fn create(
    app: App,
    by: Authorized<DriveInstances>,
    attempt: Option<Attempt>,
    new: NewProject,
    bundle: Option<Body>,
) -> Result<Project> {
    let (id, runner) = (Uuid::now_v7(), RunnerOf::connected(by.user_id()));
    through_outage(app.clone(), runner, id, begin(app, by, attempt, id, new, bundle).await)
}

async fn begin(
    app: App,
    by: Authorized<DriveInstances>,
    attempt: Option<Attempt>,
    id: Uuid,
    new: NewProject,
    bundle: Option<Body>,
) -> Result<Project> {
    let name = validate::line("name", &new.name, MAX_NAME_CHARS)?;
    let git_url = new.git_url.as_deref().map(names::git_url).transpose()?;
    let path: PathBuf = jobs::run(&app, &by, false, Job::PlaceProject { id, name: name.to_owned() }).await?;
    let draft = Draft { id, name, path: &path.to_string_lossy(), git_url: git_url.as_deref() };
    if let Some(earlier) = projects::create(app.db(), &by, attempt.as_ref(), &draft).await? {
        return Ok(by.project(&app, earlier).await?.into_project());
    }

    let on = by.project(&app, id).await?;
    let arrival = Arrival::of(&app, &on);
    if let Some(url) = git_url {
        tokio::spawn(arrival.settle(Source::Remote(url)));
        return Ok(on.into_project());
    }
    let source = if bundle.is_some() { Source::Bundle } else { Source::Empty };
    match arrival.attempt(source, bundle).await {
        Ok(()) => projects::settle(app.db(), arrival.runner, id, None).await?,
        // The caller is told, and there is no address to try again.
        Err(error) => return projects::delete(app.db(), &on, false).await.and(Err(error)),
    }
    Ok(on.reload(&app).await?.into_project())
}

pub async fn retry(app: App, on: OnProject<DriveInstances>) -> Result<Project> {
    let begun = async {
        projects::begin_again(app.db(), &on).await?;
        on.reload(&app).await
    };
    let on = through_outage(app.clone(), RunnerOf::connected(on.by().user_id()), on.project().id, begun.await)?;
    tokio::spawn(Arrival::of(&app, &on).resume(on.project().git_url.clone()));
    Ok(on.into_project())
}

/// An outage may have left the project's row as `cloning`, with nobody at work on it. That is then taken up.
fn through_outage<T>(app: App, runner: RunnerOf, id: Uuid, outcome: Result<T>) -> Result<T> {
    if outcome.as_ref().is_err_and(|error| error.code == Code::DatabaseUnavailable) {
        tokio::spawn(async move {
            // The pause comes first, since a commit whose answer was lost may still be under way.
            loop {
                tokio::time::sleep(SETTLE_PAUSE).await;
                if resume(&app, runner, id).await.is_ok() {
                    return;
                }
            }
        });
    }
    outcome
}

async fn resume(app: &App, runner: RunnerOf, id: Uuid) -> Result<()> {
    let project = projects::find(app.db(), &runner, id).await?;
    if let Some(project) = project.filter(|project| project.status == ProjectStatus::Cloning) {
        tokio::spawn(Arrival { app: app.clone(), runner, id, path: project.path.into() }.resume(project.git_url));
    }
    Ok(())
}

/// Takes up what the last server left. If another replica is still at it, the runner makes the two take turns.
pub async fn resume_all(app: &App) -> Result<()> {
    for (owner, id) in projects::unfinished(app.db()).await? {
        resume(app, RunnerOf::connected(owner), id).await?;
    }
    Ok(())
}

struct Arrival {
    app: App,
    runner: RunnerOf,
    id: Uuid,
    path: PathBuf,
}

impl Arrival {
    fn of(app: &App, on: &OnProject<DriveInstances>) -> Self {
        let (runner, project) = (RunnerOf::connected(on.by().user_id()), on.project());
        Self { app: app.clone(), runner, id: project.id, path: project.path.clone().into() }
    }

    async fn resume(self, url: Option<String>) {
        self.settle(url.map_or(Source::Interrupted, Source::Remote)).await;
    }

    async fn settle(self, source: Source) {
        let failure = self.attempt(source, None).await.err().map(|error| error.detail);
        while let Err(error) = projects::settle(self.app.db(), self.runner, self.id, failure.as_deref()).await {
            tracing::warn!(project = %self.id, "cannot record the end of a clone: {error}");
            tokio::time::sleep(SETTLE_PAUSE).await;
        }
    }

    /// If the runner dies, the next one clears what was left.
    async fn attempt(&self, source: Source, bundle: Option<Body>) -> Result<()> {
        let mut outcome = self.follow(source, bundle).await;
        for _ in 0..CLEAR_TRIES {
            if !outcome.as_ref().is_err_and(|error| error.code == Code::RunnerUnavailable) {
                break;
            }
            tokio::time::sleep(CLEAR_PAUSE).await;
            outcome = self.follow(Source::Interrupted, None).await;
        }
        outcome
    }

    async fn follow(&self, source: Source, bundle: Option<Body>) -> Result<()> {
        let (app, runner) = (&self.app, self.runner);
        let mut changes = app.hub.watch(self.id);
        let account = projects::account(app.db(), &runner).await?;
        let job = Job::CreateProject { project: self.path.clone(), source, account };
        let mut job = jobs::start(app, &runner, false, job).await?;
        if let Some(bundle) = bundle {
            job.feed(bundle, MAX_BUNDLE_BYTES).await?;
        }
        loop {
            let is_wanted = tokio::select! {
                step = job.next() => match step? {
                    Step::Done(()) => return Ok(()),
                    Step::Progress(progress) => projects::note_progress(app.db(), runner, self.id, &progress).await?,
                    Step::Bytes(_) => true,
                },
                () = changes.changed() => {
                    let project = projects::find(app.db(), &runner, self.id).await?;
                    project.is_some_and(|project| project.status == ProjectStatus::Cloning)
                }
            };
            if !is_wanted {
                return Err(Error::new(Code::Conflict, "The project was deleted."));
            }
        }
    }
}
