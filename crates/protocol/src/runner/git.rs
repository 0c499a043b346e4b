//! Work on a user's repositories and files. The runner hands each [`GitCall`] to a process in a sandbox of its own.
//!
//! After the call's answer come any [`GitReply::Progress`] messages and bytes, then one [`GitReply::Done`]. A job that
//! takes bytes reads them up to an empty frame.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::Variables;
use crate::api::{GitIdentity, Progress};

/// Under the home.
pub const PROJECTS_DIRECTORY: &str = "projects";

#[derive(Serialize, Deserialize)]
pub struct GitCall {
    pub variables: Variables,
    /// The repository's own filters apply, and its hooks run for a commit or a push.
    pub trusted: bool,
    /// Only for jobs that reach a remote.
    pub credentials: Vec<GitCredential>,
    pub job: Job,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct GitCredential {
    pub origin: String,
    pub username: String,
    pub token: String,
}

/// Each variant names its result. `account` becomes the git identity of a user who has none.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "job", rename_all = "snake_case")]
pub enum Job {
    /// [`crate::api::GitProfile`], without tokens. Makes the SSH key if there is none.
    Profile { account: GitIdentity },
    /// `()`.
    SetIdentity { identity: GitIdentity },
    /// `PathBuf`: where a new project would lie.
    PlaceProject { id: Uuid, name: String },
    /// `()`, once the whole project is there. Safe to repeat.
    CreateProject { project: PathBuf, source: Source, account: GitIdentity },
    /// `()`, with all its worktrees.
    RemoveProject { project: PathBuf, force: bool },
    /// `()`.
    SetRemote { project: PathBuf, url: String },
    /// [`crate::api::Branches`], after the fetch.
    Fetch { project: PathBuf },
    /// [`crate::api::Branches`].
    Branches { project: PathBuf },
    /// `Vec<(PathBuf, String)>`: each worktree that is on a branch.
    CheckedOut { projects: Vec<PathBuf> },
    /// `Vec<`[`crate::api::Finding`]`>`.
    Findings { project: PathBuf },
    /// [`Site`]. Changes nothing.
    PlanSite { project: PathBuf, wish: Wish },
    /// `()`, or nothing is left of it.
    AddWorktree(NewWorktree),
    /// `()`: takes back an [`Job::AddWorktree`] that no instance came to use.
    UndoWorktree(NewWorktree),
    /// `Vec<`[`crate::api::Worktree`]`>`, without instances.
    Worktrees { project: PathBuf },
    /// `()`. The branch stays.
    RemoveWorktree { project: PathBuf, path: PathBuf, force: bool },
    /// `()`: copies a directory that belongs to no project.
    CopyDirectory { from: PathBuf, to: PathBuf },
    /// `()`: takes back a [`Job::CopyDirectory`].
    UndoCopy { to: PathBuf },
    /// `u64`: the bytes that the home takes on disk.
    MeasureHome,
    /// [`crate::api::Diff`], of one file if `only` names it.
    Diff { of: Comparison, only: Option<String> },
    /// Bytes for `git apply`, then `()`.
    Patch { of: Comparison },
    /// [`crate::api::Committed`].
    Commit { path: PathBuf, message: String, account: GitIdentity },
    /// [`crate::api::Pushed`].
    Push { path: PathBuf },
    /// Takes bytes. [`crate::api::Uploaded`].
    Upload { root: PathBuf, directory: Option<String>, name: String },
    /// Bytes, then `()`.
    Download { root: PathBuf, path: String },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    Empty,
    Remote(String),
    /// The job takes the bundle's bytes.
    Bundle,
    /// An earlier try was cut short: clear what it left, unless it had finished.
    Interrupted,
}

/// Where an instance wants to work.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Wish {
    /// In a worktree that exists.
    Existing { path: PathBuf },
    /// The same, for a shell that must open even if the configuration there is broken. None of that is read.
    Beside { path: PathBuf },
    /// In a new worktree, on a branch that is made from `base` unless it exists here or at `origin`.
    Branch { name: String, base: Option<String> },
    /// In a new worktree like the one at `of`, on a new branch.
    Fork { of: PathBuf, branch: Option<String> },
    /// In a new worktree from `base`, on a new branch whose name is close to `like`.
    Fresh { like: String, base: Option<String> },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Site {
    pub path: PathBuf,
    pub branch: Option<String>,
    /// What its changes are compared with.
    pub base: String,
    pub files: ProjectFiles,
    pub has_set_up_script: bool,
    /// Absent if the worktree exists.
    pub to_add: Option<NewWorktree>,
}

/// A project's `.agentwire.yml` and `.agentwire/roles/*.md`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ProjectFiles {
    pub config: Option<NamedText>,
    pub roles: Vec<NamedText>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct NamedText {
    /// From the worktree's root.
    pub path: String,
    pub text: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct NewWorktree {
    pub project: PathBuf,
    pub path: PathBuf,
    pub branch: String,
    /// The commit that the branch is made at. Absent if the branch exists.
    pub start: Option<String>,
    /// A worktree whose uncommitted changes are copied.
    pub changes_of: Option<PathBuf>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Comparison {
    pub project: PathBuf,
    pub path: PathBuf,
    /// The caller's choice, which must exist.
    pub base: Option<String>,
    /// Otherwise the instance's own, while it exists, and else the project's default.
    pub usual_base: Option<String>,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum GitReply<T> {
    Progress(Progress),
    Done(Result<T, Failure>),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Failure {
    pub kind: FailureKind,
    /// For the user: the cause and the cure.
    pub detail: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FailureKind {
    Invalid,
    NotFound,
    BranchInUse,
    UnsavedWork,
    DiskFull,
    #[serde(other)]
    Git,
}
