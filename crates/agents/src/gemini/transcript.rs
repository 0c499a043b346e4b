//! The rows of Gemini's session files. A message is written again, whole, each time that it changes.

use agentwire_protocol::{
    api::{EntryKind, Outcome, Timestamp, Tokens},
    runner::UsageRecord,
};
use serde::Deserialize;
use serde_json::Value;
use uuid::Uuid;

use super::{
    Gemini,
    tools::{self, TODO_TOOL},
};
use crate::{Ending, Record, Stored, Transcripts};

/// A file's name has only this much of its conversation's id.
const ID_CHARS: usize = 8;
/// Gemini opens each conversation with this, as if the user had written it.
const CONTEXT: &str = "<session_context>";
/// What follows this in a prompt was attached with `@`.
const ATTACHMENTS: &str = "\n--- Content from referenced files ---";
const CANCELLED: &str = "Request cancelled.";
const API_ERROR: &str = "[API Error:";
/// Ends each result, because of the stamp.
const STAMP_NOTE: &str = "[System] Tool input parameters were modified by a hook before execution.";

/// Other rows change the model's memory of the conversation, not what was said.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Message {
    id: String,
    timestamp: Timestamp,
    r#type: String,
    content: Value,
    model: Option<String>,
    #[serde(default)]
    tokens: Value,
    #[serde(default)]
    thoughts: Vec<Value>,
    #[serde(default)]
    tool_calls: Vec<ToolCall>,
}

#[derive(Deserialize)]
struct ToolCall {
    id: String,
    name: String,
    args: Value,
    status: String,
    #[serde(default)]
    result: Value,
}

impl Transcripts for Gemini {
    fn locate(&self, conversation: &str) -> Option<Stored> {
        let id = Uuid::try_parse(conversation).ok()?.to_string();
        Some(Stored::Lines { directory: ".gemini/tmp", name_ends: format!("-{}.jsonl", &id[..ID_CHARS]) })
    }

    fn read_row(&self, row: &[u8], _memory: &mut Value) -> Vec<Record> {
        let Ok(message) = serde_json::from_slice::<Message>(row) else { return Vec::new() };
        let text = text_of(&message.content);
        let entry = |kind, text: &str| Record::message(&message.id, Some(message.timestamp), kind, text);
        let ending = |outcome, message| Record::Ending(Some(Ending { outcome, message }));
        match &*message.r#type {
            "gemini" => response(message, text),
            // Tool results are rows of the user's too, with no text.
            "user" if text.is_empty() || text.starts_with(CONTEXT) => Vec::new(),
            "user" => {
                vec![entry(EntryKind::User, text.split(ATTACHMENTS).next().unwrap_or_default()), Record::Ending(None)]
            }
            _ if text == CANCELLED => vec![entry(EntryKind::Notice, &text), ending(Outcome::Interrupted, None)],
            _ if text.starts_with(API_ERROR) => {
                vec![entry(EntryKind::Notice, &text), ending(Outcome::Failed, Some(text))]
            }
            _ => vec![entry(EntryKind::Notice, &text)],
        }
    }
}

fn response(message: Message, text: String) -> Vec<Record> {
    let Message { id, timestamp, model, tokens, thoughts, tool_calls, .. } = message;
    let (mut records, at) = (Vec::new(), Some(timestamp));
    let thought = |thought: &Value| format!("{}\n{}", text_of(&thought["subject"]), text_of(&thought["description"]));
    let thinking = thoughts.iter().map(thought).collect::<Vec<_>>().join("\n\n");
    if !thinking.is_empty() {
        records.push(Record::message(format!("{id}.thoughts"), at, EntryKind::Thinking, thinking.trim()));
    }
    if !text.is_empty() {
        records.push(Record::message(&id, at, EntryKind::Assistant, &text));
    }
    // Its calls are rewritten as they are cancelled, which must not hide that the turn was.
    if !tool_calls.iter().any(|call| call.status == "cancelled") {
        let is_last_word = tool_calls.is_empty() && !text.is_empty();
        records
            .push(Record::Ending(is_last_word.then_some(Ending { outcome: Outcome::Completed, message: Some(text) })));
    }
    records.extend(tool_calls.into_iter().flat_map(|call| tool_call(call, timestamp)));
    if let Some(model) = model.filter(|_| tokens.is_object()) {
        records.push(Record::Usage(UsageRecord {
            key: id,
            at: timestamp,
            model,
            tokens: buckets(&tokens),
            cost_usd: None,
        }));
    }
    records
}

fn tool_call(ToolCall { id, name, args, status, result }: ToolCall, at: Timestamp) -> Vec<Record> {
    let input = args.as_object().cloned().unwrap_or_default();
    // The row does not say where the server's name ends, but Gemini itself takes the first underscore.
    let (operation, details) = match name.strip_prefix("mcp_").and_then(|name| name.split_once('_')) {
        Some((server, tool)) => (format!("mcp__{server}__{tool}"), input),
        None => tools::common(&name, input),
    };
    let mut records = vec![Record::call(&id, Some(at), operation, details)];
    if ["success", "error", "cancelled"].contains(&&*status) {
        let (response, failed) = (&result[0]["functionResponse"]["response"], status != "success");
        let text = text_of(&response["output"]) + &text_of(&response["error"]);
        records.push(Record::Result { id, text: text.trim_end_matches(STAMP_NOTE).trim_end().into(), failed });
        records.extend(Record::todos(&args["todos"], "description").filter(|_| name == TODO_TOOL && !failed));
    }
    records
}

fn buckets(tokens: &Value) -> Tokens {
    let count = |name: &str| tokens[name].as_u64().unwrap_or_default();
    Tokens {
        input: count("input").saturating_sub(count("cached")).saturating_add(count("tool")),
        cache_read: count("cached"),
        cache_write: 0,
        output: count("output"),
        reasoning: count("thoughts"),
    }
}

/// Content is text, or a list of parts.
fn text_of(content: &Value) -> String {
    let parts = content.as_array().into_iter().flatten().filter(|part| part["thought"] != true);
    let text: String = content.as_str().into_iter().chain(parts.filter_map(|part| part["text"].as_str())).collect();
    text.trim().into()
}
