use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use super::Timestamp;
use crate::word_enum;

/// A git repository in its owner's home.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Project {
    pub id: Uuid,
    pub name: String,
    /// The main checkout, as instances see it.
    pub path: String,
    #[schema(required)]
    pub git_url: Option<String>,
    /// Its set-up script runs, and agents load its hooks, plugins, MCP servers and environment.
    pub trusted: bool,
    pub status: ProjectStatus,
    /// With `error`: the cause.
    #[schema(required)]
    pub status_message: Option<String>,
    /// With `cloning`: how far it is.
    #[schema(required)]
    pub progress: Option<Progress>,
    #[schema(value_type = String, format = DateTime)]
    pub created_at: Timestamp,
}

word_enum! {
    ProjectStatus { Cloning = "cloning", Ready = "ready", Error = "error" }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Progress {
    /// In git's words, such as `Receiving objects`.
    pub phase: String,
    /// Of this phase.
    pub percent: u8,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewProject {
    /// Unique among the owner's projects.
    pub name: String,
    /// HTTPS or SSH, without a password. If absent, the repository is new and has one empty commit.
    pub git_url: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ProjectRemote {
    /// Becomes the remote `origin`.
    pub git_url: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Branches {
    /// What a new branch starts from unless it names a `base`.
    pub default_base: String,
    /// Local branches and those of remotes, most recently changed first, up to 1,000.
    pub names: Vec<String>,
}

/// A checkout of a project, as git has it now.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Worktree {
    pub path: String,
    /// Null if no branch is checked out.
    #[schema(required)]
    pub branch: Option<String>,
    /// The project's own checkout, which goes only with the project.
    pub main: bool,
    /// Its directory was removed by hand.
    pub missing: bool,
    pub disk_bytes: u64,
    /// Paths with changes that no commit has.
    pub uncommitted: Sample,
    /// Commits that no remote has. For the main checkout, those of every branch and stash.
    pub unpushed: Sample,
    /// Paths that git ignores. They go with the worktree, but do not hold up its removal.
    pub ignored: Sample,
    /// Why git could not inspect it.
    #[schema(required)]
    pub problem: Option<String>,
    /// The names of the live instances that work here.
    pub instances: Vec<String>,
}

/// The first few of a list that may be long.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Sample {
    pub count: usize,
    pub first: Vec<String>,
}

/// What trusting a project would let it load or run.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct TrustReview {
    pub findings: Vec<Finding>,
    /// Stands for these findings in a [`TrustDecision`].
    pub digest: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Finding {
    pub kind: FindingKind,
    pub file: String,
    /// The event, server, variable or setting. Null if the finding is the whole file.
    #[schema(required)]
    pub name: Option<String>,
    pub content: String,
}

word_enum! {
    FindingKind {
        Script = "script",
        Hook = "hook",
        McpServer = "mcp_server",
        Plugin = "plugin",
        Environment = "environment",
        Setting = "setting",
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct TrustDecision {
    pub trusted: bool,
    /// Needed to trust: the `digest` of the review that the user saw.
    pub digest: Option<String>,
}

/// The name on a user's commits.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct GitIdentity {
    pub name: String,
    pub email: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct GitProfile {
    pub identity: GitIdentity,
    /// To be added to the user's account at a git host. Null if `ssh-keygen` is not installed.
    #[schema(required)]
    pub ssh_public_key: Option<String>,
    pub tokens: Vec<GitToken>,
}

/// A stored token, without its value.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct GitToken {
    /// Scheme, host and port. The token is sent nowhere else.
    pub origin: String,
    pub username: String,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewGitToken {
    /// Such as `github.com`, which means HTTPS.
    pub origin: String,
    /// `x-access-token` by default, which suits most hosts.
    pub username: Option<String>,
    pub token: String,
}
