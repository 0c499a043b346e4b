use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::word_enum;

/// All that a worktree has changed since it left its base, committed or not.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Diff {
    #[schema(required)]
    pub branch: Option<String>,
    pub base: String,
    /// Where the branch left `base`.
    pub base_commit: String,
    /// How many paths a commit would take in.
    pub uncommitted: usize,
    /// How many commits a push would send.
    pub unpushed: usize,
    pub has_remote: bool,
    pub files: Vec<ChangedFile>,
    /// More files have changed than are listed. The patch has them all.
    pub truncated: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct ChangedFile {
    pub path: String,
    /// With `renamed`.
    #[schema(required)]
    pub old_path: Option<String>,
    pub status: FileStatus,
    pub binary: bool,
    pub additions: u32,
    pub deletions: u32,
    pub uncommitted: bool,
    /// Unified hunks, from the first `@@` on. Null if left out for its size: ask for this file alone with `path`.
    #[schema(required)]
    pub patch: Option<String>,
}

word_enum! {
    FileStatus { Added = "added", Modified = "modified", Deleted = "deleted", Renamed = "renamed" }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Review {
    pub comments: Vec<ReviewComment>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ReviewComment {
    pub path: String,
    pub line: u32,
    /// `line` counts in the file as the base had it.
    #[serde(default)]
    pub removed: bool,
    /// The line itself, so that the agent finds it even if it has moved.
    pub code: Option<String>,
    pub text: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewCommit {
    pub message: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Committed {
    pub commit: String,
}

impl Committed {
    /// The one refusal that leaves no work behind.
    pub const NOTHING: &str = "There is nothing to commit.";
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Pushed {
    pub branch: String,
    /// What the remote said, such as where to open a pull request.
    pub message: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Uploaded {
    /// As the agent sees it.
    pub path: String,
    pub bytes: u64,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewFork {
    /// Made up if absent.
    pub name: Option<String>,
    /// A new branch. By default the original's, with `-fork` after it.
    pub branch: Option<String>,
}
