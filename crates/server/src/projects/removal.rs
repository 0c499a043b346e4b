//! Removing worktrees and projects. Without `force`, nothing goes that is in use or exists only there.

use std::path::Path;

use agentwire_protocol::{
    api::{ProjectStatus, Worktree},
    runner::Job,
};
use serde_json::json;

use super::jobs;
use crate::{
    app::App,
    authorize::{Authorized, DriveInstances, OnProject, Right},
    error::{Code, Error, Result},
    lifecycle,
    store::projects::{self, Occupant},
};

pub async fn worktrees<R: Right>(app: &App, on: &OnProject<R>) -> Result<Vec<Worktree>> {
    let project = on.ready()?;
    let job = Job::Worktrees { project: project.path.clone().into() };
    let mut worktrees: Vec<Worktree> = jobs::run(app, on.by(), project.trusted, job).await?;
    let occupants = projects::occupants(app.db(), on.by(), project.id).await?;
    for worktree in &mut worktrees {
        let here = occupants.iter().filter(|instance| instance.live && instance.path == worktree.path);
        worktree.instances = here.map(|instance| instance.name.clone()).collect();
    }
    Ok(worktrees)
}

pub async fn remove_worktree(app: App, on: OnProject<DriveInstances>, path: String, force: bool) -> Result<()> {
    let project = on.ready()?;
    if path == project.path {
        return Err(Error::invalid("path is the project's own checkout, which goes only with the project."));
    }
    let mut occupants = projects::occupants(app.db(), on.by(), project.id).await?;
    occupants.retain(|instance| Path::new(&instance.path).starts_with(&path));
    // A mere parent directory must stop nothing.
    let is_within = occupants.iter().any(|instance| instance.path != path);
    if is_within && !worktrees(&app, &on).await?.iter().any(|worktree| worktree.path == path) {
        return Err(Error::not_found("worktree"));
    }
    vacate(&app, &on, &occupants, force).await?;
    let job = Job::RemoveWorktree { project: project.path.clone().into(), path: path.clone().into(), force };
    jobs::run::<()>(&app, on.by(), project.trusted, job).await?;
    projects::audit(&on, "worktree.removed", json!({"path": path, "forced": force})).record(app.db()).await
}

pub async fn delete(app: App, on: OnProject<DriveInstances>, force: bool) -> Result<()> {
    let project = on.project();
    let job = |force| Job::RemoveProject { project: project.path.clone().into(), force };
    if project.status != ProjectStatus::Ready {
        // The row goes first, which ends a clone. The job then waits for that, in case it had just finished.
        projects::delete(app.db(), &on, force).await?;
        return jobs::run(&app, on.by(), false, job(true)).await;
    }
    let occupants = projects::occupants(app.db(), on.by(), project.id).await?;
    vacate(&app, &on, &occupants, force).await?;
    jobs::run::<()>(&app, on.by(), project.trusted, job(force)).await?;
    for occupant in occupants {
        lifecycle::delete(app.clone(), on.by().clone().instance(&app, occupant.id).await?).await?;
    }
    projects::delete(app.db(), &on, force).await
}

async fn vacate(app: &App, on: &OnProject<DriveInstances>, occupants: &[Occupant], force: bool) -> Result<()> {
    let live: Vec<_> = occupants.iter().filter(|instance| instance.live).collect();
    if !force && !live.is_empty() {
        let names: Vec<&str> = live.iter().map(|instance| &*instance.name).collect();
        let detail = format!("Instances are running there: {}. Stop them, or force the removal.", names.join(", "));
        return Err(Error::new(Code::InUse, detail));
    }
    for instance in live {
        lifecycle::stop(app.clone(), Authorized::new(on.by().caller().clone())?.instance(app, instance.id).await?)
            .await?;
    }
    Ok(())
}
