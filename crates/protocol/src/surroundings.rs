//! What the file system looks like from where a call would run. Policy does no I/O, so a runner looks for it.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Surroundings {
    pub home: PathBuf,
    /// A lookup that could not be answered is left out.
    pub answers: Vec<(Lookup, Found)>,
    /// The globs of teams' and users' rules that searches were checked for, besides the built-in ones.
    pub looked_for: Vec<String>,
    pub objection: Option<Objection>,
    /// For a `Write` of one whole file.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub target: Option<Target>,
}

/// The largest old or new text that is compared. Both fit in one request's body, however they are escaped.
pub const MAX_COMPARED_BYTES: usize = 128 << 10;

/// What is now at the path that a `Write` names.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Target {
    Absent,
    Text(String),
    /// Something that cannot or may not be shown.
    Withheld,
}

/// One of the user's scripts has refused the call.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Objection {
    pub script: String,
    pub message: String,
}

/// A question about one path that a call names.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Lookup {
    /// Absolute, in the shell's glob syntax.
    pub pattern: String,
    pub reach: Reach,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reach {
    /// The directory entry, which may itself be a symlink.
    Entry,
    /// What the path leads to.
    Target,
    /// The same, and the protected files below it.
    Search,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Found {
    /// Each match, with symlinks and `..` resolved.
    pub paths: Vec<PathBuf>,
    /// For a search: absent if the tree was not walked to its end.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub protected: Option<Vec<ProtectedFile>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ProtectedFile {
    pub path: PathBuf,
    /// A `.gitignore` leaves it out.
    pub ignored: bool,
}
