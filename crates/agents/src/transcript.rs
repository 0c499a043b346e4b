//! Transcript, todos and usage, as records that the runner keeps.
//!
//! An agent that writes lines of JSON names its files in [`crate::Hook::logs`], and the runner passes each new line to
//! [`Transcripts::read_row`] once. An agent that keeps a database has its plugin send the same facts, history included,
//! for [`crate::Hook::records`]. Any record may be repeated.

use std::path::PathBuf;

use agentwire_protocol::{
    api::{EntryKind, Outcome, Timestamp, Todo, ToolStatus, ToolUse, TranscriptEntry},
    runner::UsageRecord,
    tool::Details,
};
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub trait Transcripts: Sync {
    /// What must exist for this conversation to be resumed. Nothing for an id that is not one of this agent's.
    fn locate(&self, conversation: &str) -> Option<Stored>;

    /// What one line of a [`Log`] says. `memory` starts as null for each file and is saved with the position in it, so
    /// keep it small.
    fn read_row(&self, _row: &[u8], _memory: &mut Value) -> Vec<Record> {
        Vec::new()
    }

    /// Whether a fork's file leaves out some of its parent's rows. The runner then reads the parent's file first, and
    /// the fork's with the memory that this leaves.
    fn fork_needs_parent(&self) -> bool {
        false
    }
}

/// Paths are relative to the home.
pub enum Stored {
    /// A file of lines whose name ends like this, anywhere below the directory. It is read from the start of the run.
    Lines { directory: &'static str, name_ends: String },
    /// A file or directory that holds every conversation. It is never read.
    Database(&'static str),
}

/// A file of JSON lines under the home, or a directory of `*.jsonl` files. It need not exist yet.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Log {
    pub path: PathBuf,
    /// Only its usage counts.
    pub subagent: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Record {
    /// Adds an entry, or replaces the one with its id.
    Entry(TranscriptEntry),
    /// Completes the tool call with this id.
    Result {
        id: String,
        text: String,
        failed: bool,
    },
    /// The whole list.
    Todos(Vec<Todo>),
    Usage(UsageRecord),
    /// For an agent whose hooks and signals do not tell how a turn ends. Nothing while the turn goes on.
    Ending(Option<Ending>),
    /// The agent's own figure for all of this model's responses that have had no cost so far.
    Cost {
        model: String,
        usd: f64,
    },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ending {
    pub outcome: Outcome,
    pub message: Option<String>,
}

impl Record {
    pub fn message(id: impl Into<String>, at: Option<Timestamp>, kind: EntryKind, text: impl Into<String>) -> Self {
        Self::Entry(TranscriptEntry { id: id.into(), at, kind, text: text.into(), tool: None, truncated: false })
    }

    /// A tool call under its common name. Repeating it keeps a result that has arrived meanwhile.
    pub fn call(id: impl Into<String>, at: Option<Timestamp>, operation: String, details: Details) -> Self {
        let tool = Some(ToolUse { operation, details, status: ToolStatus::Called });
        Self::Entry(TranscriptEntry {
            id: id.into(),
            at,
            kind: EntryKind::Tool,
            text: String::new(),
            tool,
            truncated: false,
        })
    }

    /// The list in `items`, each with its text under `text_key` and a `status` in the common spelling.
    pub fn todos(items: &Value, text_key: &str) -> Option<Self> {
        let todo = |item: &Value| {
            let status = item["status"].as_str().and_then(|status| status.parse().ok());
            let status = status.unwrap_or(agentwire_protocol::api::TodoStatus::Pending);
            Some(Todo { text: item[text_key].as_str()?.into(), status })
        };
        Some(Self::Todos(items.as_array()?.iter().filter_map(todo).collect()))
    }

    pub fn is_spending(&self) -> bool {
        matches!(self, Self::Usage(_) | Self::Cost { .. })
    }
}
