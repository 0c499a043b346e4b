//! What an agent said, planned and spent, in the same shape for every agent.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Timestamp;
use crate::{tool::Details, word_enum};

/// The most entries in one page of a transcript.
pub const MAX_PAGE_ENTRIES: u32 = 200;
/// A longer list is cut: nobody reads that far.
pub const MAX_TODOS: usize = 200;

/// A part of a conversation.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Transcript {
    /// Oldest first.
    pub items: Vec<PlacedEntry>,
    /// Pass it as `cursor` for older entries. Null if there are none, and in an answer to `since`.
    #[schema(required)]
    pub next_cursor: Option<String>,
    /// Pass it as `since` for what is added or changed after this answer.
    pub changes_cursor: u64,
    /// In an answer to `since`: more changes are waiting.
    pub more_changes: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct PlacedEntry {
    /// Its place in the conversation, from 0.
    pub position: u64,
    #[serde(flatten)]
    pub entry: TranscriptEntry,
}

/// One message or tool call.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct TranscriptEntry {
    /// Stays the same when the entry changes, as a tool call does when its result arrives.
    pub id: String,
    #[schema(required, value_type = Option<String>, format = DateTime)]
    pub at: Option<Timestamp>,
    pub kind: EntryKind,
    /// The message. For a tool call, its result so far.
    pub text: String,
    /// Present if `kind` is `tool`.
    #[schema(required)]
    pub tool: Option<ToolUse>,
    /// Some of it was too long to keep.
    pub truncated: bool,
}

word_enum! {
    /// A `notice` is the agent program speaking, as after an interrupt or an API error.
    EntryKind { User = "user", Assistant = "assistant", Thinking = "thinking", Tool = "tool", Notice = "notice" }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ToolUse {
    /// The common tool name, as in a permission request.
    pub operation: String,
    #[schema(value_type = HashMap<String, serde_json::Value>)]
    pub details: Details,
    pub status: ToolStatus,
}

word_enum! {
    /// `called` has no result, or none yet. `failed` includes denied.
    ToolStatus { Called = "called", Succeeded = "succeeded", Failed = "failed" }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Todo {
    pub text: String,
    pub status: TodoStatus,
}

word_enum! {
    TodoStatus { Pending = "pending", InProgress = "in_progress", Completed = "completed", Cancelled = "cancelled" }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct TodoProgress {
    pub completed: u32,
    /// Cancelled todos do not count.
    pub total: u32,
    /// The first todo that is in progress.
    #[schema(required)]
    pub current: Option<String>,
}

impl TodoProgress {
    /// Nothing for a list with nothing to do.
    pub fn of(todos: &[Todo]) -> Option<Self> {
        let with = |status| todos.iter().filter(move |todo| todo.status == status);
        let total = (todos.len() - with(TodoStatus::Cancelled).count()) as u32;
        let current = with(TodoStatus::InProgress).next().map(|todo| todo.text.clone());
        (total > 0).then(|| Self { completed: with(TodoStatus::Completed).count() as u32, total, current })
    }
}

/// The buckets do not overlap, so their sum is the total.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Tokens {
    /// Input that was neither read from a cache nor written to one.
    pub input: u64,
    pub cache_read: u64,
    pub cache_write: u64,
    /// Output other than reasoning.
    pub output: u64,
    pub reasoning: u64,
}

impl Tokens {
    pub fn total(self) -> u64 {
        [self.cache_read, self.cache_write, self.output, self.reasoning]
            .into_iter()
            .fold(self.input, u64::saturating_add)
    }
}
