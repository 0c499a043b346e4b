//! The protocol between a server and a runner. Old runners outlive upgrades, so it only ever grows.
//!
//! The server opens one connection for each [`Call`], sends [`Hello`], and reads one [`Answer`]. Some calls then keep
//! the connection, such as [`Call::Link`] and [`Call::Attach`].

mod git;
mod instance;
mod link;
pub mod quiet;
pub mod remote;
mod usage;
pub mod wire;

use std::collections::BTreeMap;

pub use git::*;
pub use instance::*;
pub use link::*;
use serde::{Deserialize, Serialize};
pub use usage::*;
use uuid::Uuid;

use crate::{api::Person, terminal::Size};

/// Changes only when the two sides could no longer understand each other.
pub const VERSION: u32 = 1;

pub type Variables = BTreeMap<String, String>;

/// The first frame of every connection.
#[derive(Serialize, Deserialize)]
pub struct Hello {
    pub version: u32,
    /// Proves that the caller is the server.
    pub credential: String,
    pub call: Call,
}

/// Each variant names the `T` of its [`Answer`].
#[derive(Serialize, Deserialize)]
#[serde(tag = "call", rename_all = "snake_case")]
pub enum Call {
    /// `()`, then [`FromRunner`] and [`ToRunner`] messages until either side leaves.
    Link,
    /// `()`, then terminal bytes and [`crate::terminal`] messages. An ended instance shows its last screen and exits.
    Attach { instance: Uuid, viewer: Viewer },
    /// `Vec<`[`crate::api::Agent`]`>`, as they would start with these variables.
    Agents { variables: Variables },
    /// `Vec<String>`: the types of the agents whose programs are there. Nothing is run.
    Installed,
    /// [`Prepared`]: checks that the agent can start, and changes nothing.
    Prepare { instance: Uuid, agent_type: String, variables: Variables, command: Option<Vec<String>>, login: bool },
    /// `()`: puts a pasted key into the agent's own file, for a [`crate::api::KeyField`] that has no variable.
    StoreKey { agent_type: String, key_id: String, key: String },
    /// [`Report`], once the process exists. Readiness follows on the link.
    Start(Box<StartSpec>),
    /// [`crate::api::PromptReceipt`].
    Prompt { instance: Uuid, text: String },
    /// [`ExaminedLine`]: a line for a shell instance, with its paths resolved. It is not run.
    ExamineLine { instance: Uuid, line: String },
    /// [`Report`], once the agent has been told.
    Interrupt { instance: Uuid },
    /// `Duration`: how long the instance has had no work and no key.
    IdleTime { instance: Uuid },
    /// `String`: the last lines of history and screen, also for an ended instance.
    Output { instance: Uuid, lines: usize },
    /// [`crate::api::Transcript`], also for an ended instance.
    Transcript { instance: Uuid, part: TranscriptPart, limit: u32 },
    /// `Vec<`[`crate::api::Todo`]`>`, also for an ended instance.
    Todos { instance: Uuid },
    /// [`Report`], once the whole process tree is gone.
    Stop { instance: Uuid },
    /// `()`: stops the instance and drops what the runner saved of it. Files that it made stay.
    Forget { instance: Uuid },
    /// `()`, then what [`GitCall`] describes.
    Git(Box<GitCall>),
    /// `()`, then a `()` whenever a worktree may be on another branch than the server knows.
    WatchBranches,
    /// `()`, then the chunks of a [`crate::forward`]ed connection to this port of the runner's loopback.
    Forward { port: u16 },
    /// [`crate::api::RunnerFacts`].
    Facts,
    /// `()`. Like any call of a user's, it begins the runner's idle time anew.
    Stay,
    /// `()`, once every instance has stopped and its report is saved. Then the runner exits.
    Shutdown,
    /// Deletes all of the user's files: `false` now and then while it lasts, then `true`. Then the runner exits.
    Erase,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TranscriptPart {
    /// The last entries before a position, or before the end.
    Before(Option<u64>),
    /// The earliest changes after a `changes_cursor`.
    ChangedSince(u64),
}

pub type Answer<T> = Result<T, Refusal>;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Refusal {
    pub code: RefusalCode,
    /// One line for the user: the cause and the cure.
    pub detail: String,
}

impl Refusal {
    pub fn new(code: RefusalCode, detail: impl Into<String>) -> Self {
        Self { code, detail: detail.into() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RefusalCode {
    Unauthorized,
    /// A version or a call that this runner does not know.
    Unsupported,
    UnknownInstance,
    NotRunning,
    AgentMissing,
    AgentSignedOut,
    /// A file of the user's or the project's stands in the way.
    Conflict,
    LimitReached,
    #[serde(other)]
    Failed,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Viewer {
    pub person: Person,
    /// The viewer's own size, which the PTY takes only once they type.
    pub size: Option<Size>,
    /// The viewer acknowledges what it has processed.
    pub acks: bool,
    /// Without this, input and sizes are ignored.
    pub may_type: bool,
}
