//! Where an instance works: a scratch directory, a project's own checkout, or a worktree.

use std::path::{Path, PathBuf};

use agentwire_protocol::{
    api::{NewInstance, Project},
    runner::{self, Job, NewWorktree, ProjectFiles, Wish},
};

use super::{jobs, names};
use crate::{
    app::App,
    authorize::{Authorized, DriveInstances, OnInstance},
    error::{Error, Result},
    runners::Ready,
    validate,
};

const SET_UP_SKIPPED: &str = "The set-up script .agentwire/setup was not run, since the project is not trusted.";

/// A plan. Nothing exists of it before [`Site::make`].
#[derive(Default)]
pub struct Site {
    pub project: Option<Project>,
    /// Absent for a new scratch directory, which the runner names.
    pub path: Option<PathBuf>,
    pub branch: Option<String>,
    pub base: Option<String>,
    /// The project's configuration as this site has it, or will have it.
    pub files: ProjectFiles,
    pub sets_up: bool,
    /// The conversation to go on from.
    pub forked_from: Option<String>,
    pub warnings: Vec<String>,
    to_make: Option<Making>,
}

enum Making {
    Worktree(NewWorktree),
    CopyOf(PathBuf),
}

type Driven = OnInstance<DriveInstances>;

impl Site {
    pub async fn requested(app: &App, by: &Authorized<DriveInstances>, new: &NewInstance) -> Result<Self> {
        let branch = new.branch.as_deref().map(|name| names::reference("branch", name)).transpose()?;
        let base = new.base.as_deref().map(|name| names::reference("base", name)).transpose()?;
        let Some(id) = new.project_id else {
            return match (branch, base, &new.worktree) {
                (None, None, None) => Ok(Self::default()),
                _ => Err(Error::invalid("branch, base and worktree need a project_id.")),
            };
        };
        let project = by.clone().project(app, id).await?.ready()?.clone();
        let wish = match (branch, base, &new.worktree) {
            (Some(name), base, None) => Wish::Branch { name, base },
            (None, None, worktree) => {
                let path = worktree.as_ref().unwrap_or(&project.path);
                validate::text("worktree", path, names::MAX_PATH_BYTES)?;
                Wish::Existing { path: path.into() }
            }
            (None, Some(_), None) => return Err(Error::invalid("base needs a branch to start from it.")),
            (.., Some(_)) => return Err(Error::invalid("worktree has its branch already: leave out branch and base.")),
        };
        Self::plan(app, by, project, wish, true).await
    }

    /// Where the instance is now. An error if its worktree is gone.
    pub async fn of(app: &App, on: &Driven) -> Result<Self> {
        Self::existing(app, on, on.row().sets_up).await
    }

    /// The same place, for a shell that may have to repair the set-up script or the configuration.
    pub async fn beside(app: &App, on: &Driven) -> Result<Self> {
        Self::existing(app, on, false).await
    }

    pub async fn fork(app: &App, on: &Driven, branch: Option<&str>) -> Result<Self> {
        let (row, branch) = (on.row(), branch.map(|name| names::reference("branch", name)).transpose()?);
        let mut site = match on.project(app).await? {
            Some(project) => {
                let wish = Wish::Fork { of: row.path.clone().into(), branch };
                Self::plan(app, on.by(), project, wish, true).await?.with_base_of(on)
            }
            None if branch.is_some() => return Err(Error::invalid("branch needs an instance that is in a project.")),
            None => Self { to_make: Some(Making::CopyOf(row.path.clone().into())), ..Self::default() },
        };
        if row.capabilities().fork {
            site.forked_from = row.conversation.clone().or_else(|| row.forked_from.clone());
        } else if row.agent_type != agentwire_agents::BARE {
            site.warnings.push("This agent cannot fork a conversation, so only the files were copied.".into());
        }
        Ok(site)
    }

    /// A new start from the instance's base.
    pub async fn fresh(app: &App, on: &Driven) -> Result<Self> {
        let Some(project) = on.project(app).await? else { return Ok(Self::default()) };
        let row = on.row();
        let wish = Wish::Fresh { like: row.branch.clone().unwrap_or_else(|| row.name.clone()), base: row.base.clone() };
        Self::plan(app, on.by(), project, wish, true).await
    }

    pub fn is_trusted(&self) -> bool {
        self.project.as_ref().is_some_and(|project| project.trusted)
    }

    /// `scratch` is the directory that the runner offers.
    pub fn path_or<'a>(&'a self, scratch: &'a Path) -> &'a Path {
        self.path.as_deref().unwrap_or(scratch)
    }

    pub async fn make(&self, app: &App, ready: &Ready, scratch: &Path) -> Result<()> {
        let job = match &self.to_make {
            None => return Ok(()),
            Some(Making::Worktree(new)) => Job::AddWorktree(new.clone()),
            Some(Making::CopyOf(from)) => Job::CopyDirectory { from: from.clone(), to: scratch.into() },
        };
        jobs::start_at(app, ready, self.is_trusted(), job).await?.finish().await
    }

    /// Takes back [`Site::make`], for an instance that did not come about.
    pub async fn undo(&self, app: &App, ready: &Ready, scratch: &Path) {
        let job = match &self.to_make {
            None => return,
            Some(Making::Worktree(new)) => Job::UndoWorktree(new.clone()),
            Some(Making::CopyOf(_)) => Job::UndoCopy { to: scratch.into() },
        };
        if let Err(error) = async { jobs::start_at(app, ready, false, job).await?.finish::<()>().await }.await {
            tracing::warn!("cannot remove an unused worktree: {error}");
        }
    }

    async fn existing(app: &App, on: &Driven, sets_up: bool) -> Result<Self> {
        let path = PathBuf::from(&on.row().path);
        match on.project(app).await? {
            Some(project) => {
                let wish = if sets_up { Wish::Existing { path } } else { Wish::Beside { path } };
                Ok(Self::plan(app, on.by(), project, wish, sets_up).await?.with_base_of(on))
            }
            None => Ok(Self { path: Some(path), ..Self::default() }),
        }
    }

    fn with_base_of(self, on: &Driven) -> Self {
        Self { base: on.row().base.clone(), ..self }
    }

    async fn plan(
        app: &App,
        by: &Authorized<DriveInstances>,
        project: Project,
        wish: Wish,
        sets_up: bool,
    ) -> Result<Self> {
        let job = Job::PlanSite { project: project.path.clone().into(), wish };
        let planned: runner::Site = jobs::run(app, by, project.trusted, job).await?;
        let is_skipped = sets_up && planned.has_set_up_script && !project.trusted;
        Ok(Self {
            project: Some(project),
            path: Some(planned.path),
            branch: planned.branch,
            base: Some(planned.base),
            files: planned.files,
            sets_up,
            forked_from: None,
            warnings: Vec::from_iter(is_skipped.then(|| SET_UP_SKIPPED.to_owned())),
            to_make: planned.to_add.map(Making::Worktree),
        })
    }
}
