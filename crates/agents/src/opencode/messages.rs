//! OpenCode's messages and their parts, as transcript, todos and usage. There is one message for each model response.

use std::{collections::VecDeque, path::PathBuf};

use agentwire_protocol::{
    api::{EntryKind, Timestamp, Tokens},
    runner::UsageRecord,
    tool::Details,
};
use serde::Deserialize;
use serde_json::Value;

use super::{events::Origin, tools};
use crate::Record;

/// Parts follow their message closely, so only a few messages need be remembered.
const MAX_RECENT: usize = 64;

#[derive(Deserialize)]
pub struct Message {
    pub id: String,
    #[serde(rename = "sessionID")]
    pub session: String,
    pub role: Role,
    pub time: Times,
    pub finish: Option<String>,
    pub error: Option<Failure>,
    /// True if it is the summary that replaces a full context.
    #[serde(default)]
    summary: Value,
    #[serde(rename = "modelID")]
    model: Option<String>,
    #[serde(default)]
    tokens: Value,
    cost: Option<f64>,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    User,
    Assistant,
}

/// In milliseconds.
#[derive(Deserialize)]
pub struct Times {
    created: i64,
    pub completed: Option<i64>,
}

#[derive(Deserialize)]
pub struct Failure {
    name: String,
    #[serde(default)]
    data: Value,
}

impl Failure {
    pub fn is_interrupt(&self) -> bool {
        self.name == "MessageAbortedError"
    }

    pub fn describe(&self) -> String {
        self.data["message"].as_str().unwrap_or(&self.name).to_owned()
    }
}

#[derive(Deserialize)]
pub struct Part {
    id: String,
    #[serde(rename = "sessionID")]
    pub session: String,
    #[serde(rename = "messageID")]
    pub message: String,
    #[serde(flatten)]
    content: Content,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
enum Content {
    Text {
        text: String,
        /// OpenCode wrote it for the model.
        #[serde(default)]
        synthetic: bool,
    },
    Reasoning {
        text: String,
    },
    Tool {
        tool: String,
        state: ToolState,
    },
}

#[derive(Deserialize)]
struct ToolState {
    input: Details,
    output: Option<String>,
    error: Option<String>,
}

impl Part {
    pub fn spoken(&self) -> Option<&str> {
        match &self.content {
            Content::Text { text, synthetic: false } => Some(text),
            _ => None,
        }
    }
}

#[derive(Default)]
pub struct Messages {
    pub directory: PathBuf,
    /// The names of the MCP servers.
    pub servers: Vec<String>,
    /// Those of the transcript: each one's id, what its texts count as, and its time.
    recent: VecDeque<(String, EntryKind, Timestamp)>,
}

impl Messages {
    pub fn message(&mut self, message: &Message, origin: Origin) -> Vec<Record> {
        let Some(at) = Timestamp::from_timestamp_millis(message.time.created) else { return Vec::new() };
        // A fork copies its parent's messages under new ids, but with their old times.
        let is_copy = message.time.created < origin.created;
        let mut records = Vec::from_iter(usage(message, at).filter(|_| !is_copy).map(Record::Usage));
        if origin.subagent || is_copy && !origin.past {
            return records;
        }
        if !self.recent.iter().any(|(id, ..)| *id == message.id) {
            let kind = match message.role {
                Role::User => EntryKind::User,
                Role::Assistant if message.summary == true => EntryKind::Notice,
                Role::Assistant => EntryKind::Assistant,
            };
            self.recent.truncate(MAX_RECENT);
            self.recent.push_front((message.id.clone(), kind, at));
        }
        records.extend(message.error.as_ref().map(|error| {
            let text = if error.is_interrupt() { "Interrupted.".into() } else { error.describe() };
            Record::message(&message.id, Some(at), EntryKind::Notice, text)
        }));
        records
    }

    pub fn part(&self, Part { id, message, content, .. }: Part) -> Vec<Record> {
        let Some(&(_, kind, at)) = self.recent.iter().find(|(id, ..)| *id == message) else { return Vec::new() };
        match content {
            Content::Text { synthetic: true, .. } => Vec::new(),
            Content::Text { text, .. } => vec![Record::message(id, Some(at), kind, text.trim())],
            Content::Reasoning { text } => vec![Record::message(id, Some(at), EntryKind::Thinking, text.trim())],
            Content::Tool { tool, state: ToolState { input, output, error } } => {
                // Read here and not from OpenCode's own list, which a fork does not inherit.
                let todos = input.get("todos").filter(|_| tool == "todowrite" && output.is_some());
                let todos = todos.and_then(|todos| Record::todos(todos, "content"));
                let (operation, details) = tools::common(&tool, input, &self.directory, &self.servers);
                let failed = error.is_some();
                let result = error.or(output).map(|text| Record::Result { id: id.clone(), text, failed });
                [Record::call(id, Some(at), operation, details)].into_iter().chain(result).chain(todos).collect()
            }
        }
    }
}

fn usage(message: &Message, at: Timestamp) -> Option<UsageRecord> {
    let count = |pointer: &str| message.tokens.pointer(pointer).and_then(Value::as_u64).unwrap_or_default();
    let tokens = Tokens {
        input: count("/input"),
        cache_read: count("/cache/read"),
        cache_write: count("/cache/write"),
        output: count("/output"),
        reasoning: count("/reasoning"),
    };
    // OpenCode gives a model whose price it does not know a cost of zero.
    let cost_usd = message.cost.filter(|cost| *cost > 0.0);
    let model = message.model.clone().filter(|_| tokens.total() > 0)?;
    Some(UsageRecord { key: message.id.clone(), at, model, tokens, cost_usd })
}
