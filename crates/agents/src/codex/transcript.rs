//! The rows of Codex's rollout files.

use std::{borrow::Cow, path::Path};

use agentwire_protocol::{
    api::{EntryKind, Outcome, Timestamp, Tokens},
    runner::UsageRecord,
};
use serde::Deserialize;
use serde_json::{Value, json};
use uuid::Uuid;

use super::{
    Codex,
    tools::{self, PLAN_TOOL},
};
use crate::{Ending, Record, Stored, Transcripts};

/// More than run side by side. A call that never got its result is forgotten after this many others.
const MAX_OPEN_CALLS: usize = 64;
/// A result has no flag for failure, so Codex's wording stands in for one.
const FAILURES: [&str; 5] = ["blocked by", "aborted", "rejected", "failed", "unsupported"];

/// The longest rows are of no use here. This skips them without building anything.
#[derive(Deserialize)]
struct Kind<'a> {
    #[serde(borrow)]
    r#type: Cow<'a, str>,
}

#[derive(Deserialize)]
struct Row {
    timestamp: Timestamp,
    payload: Value,
}

impl Transcripts for Codex {
    fn locate(&self, conversation: &str) -> Option<Stored> {
        let id = Uuid::try_parse(conversation).ok()?;
        Some(Stored::Lines { directory: ".codex/sessions", name_ends: format!("{id}.jsonl") })
    }

    /// `memory` has the model's own calls that await a result, by id. The calls of a script appear only once complete.
    fn read_row(&self, row: &[u8], memory: &mut Value) -> Vec<Record> {
        let mut read = || {
            let reader = match &*serde_json::from_slice::<Kind>(row).ok()?.r#type {
                "event_msg" => event,
                "response_item" => response_item,
                "token_usage_record" => usage,
                _ => return None,
            };
            let Row { timestamp, payload } = serde_json::from_slice(row).ok()?;
            reader(&payload, timestamp, memory)
        };
        read().unwrap_or_default()
    }

    fn fork_needs_parent(&self) -> bool {
        true
    }
}

fn event(event: &Value, at: Timestamp, memory: &mut Value) -> Option<Vec<Record>> {
    let notice = |text| Some(Record::message(event["turn_id"].as_str()?, Some(at), EntryKind::Notice, text));
    Some(match event["type"].as_str()? {
        "item_completed" => item(&event["item"], at, memory)?,
        "task_started" => vec![Record::Ending(None)],
        "turn_aborted" => vec![notice("The turn was interrupted.")?],
        "task_complete" => {
            let error = event["error"]["message"].as_str()?;
            vec![notice(error)?, Record::Ending(Some(Ending { outcome: Outcome::Failed, message: Some(error.into()) }))]
        }
        _ => return None,
    })
}

/// What Codex itself shows. The `response_item` rows repeat these messages among context that it injects.
fn item(item: &Value, at: Timestamp, memory: &mut Value) -> Option<Vec<Record>> {
    let id = item["id"].as_str()?;
    let message = |kind, text: String| (!text.is_empty()).then(|| vec![Record::message(id, Some(at), kind, text)]);
    let (name, input, text) = match item["type"].as_str()? {
        "UserMessage" => return message(EntryKind::User, text_of(&item["content"])),
        "AgentMessage" => return message(EntryKind::Assistant, text_of(&item["content"])),
        "Plan" => return message(EntryKind::Assistant, text_of(&item["text"])),
        "Reasoning" => return message(EntryKind::Thinking, text_of(&item["summary_text"])),
        "CommandExecution" => {
            let command = item["command"].as_array()?.last();
            ("Bash".into(), json!({"command": command}), text_of(&item["aggregated_output"]))
        }
        "FileChange" => {
            let patch: String = item["changes"].as_object()?.iter().map(as_patch).collect();
            ("apply_patch".into(), patch.into(), text_of(&item["stdout"]) + &text_of(&item["stderr"]))
        }
        "McpToolCall" => {
            let name = format!("mcp__{}__{}", item["server"].as_str()?, item["tool"].as_str()?);
            (name, item["arguments"].clone(), text_of(&item["result"]["content"]) + &text_of(&item["error"]["message"]))
        }
        _ => return None,
    };
    let call = take_open(memory, id).is_none().then(|| call(id, at, &name, input));
    let result = Record::Result { id: id.into(), text, failed: item["status"] != "completed" };
    Some(call.into_iter().chain([result]).collect())
}

fn response_item(item: &Value, at: Timestamp, memory: &mut Value) -> Option<Vec<Record>> {
    let id = item["call_id"].as_str()?;
    let input = match item["type"].as_str()? {
        "function_call" => {
            serde_json::from_str(&agentwire_protocol::json::mend(item["arguments"].as_str()?.as_bytes())).ok()?
        }
        "custom_tool_call" => item["input"].clone(),
        "function_call_output" | "custom_tool_call_output" => {
            let (plan, text) = (take_open(memory, id)?, text_of(&item["output"]));
            let failed = text.lines().next().is_some_and(|line| FAILURES.iter().any(|words| line.contains(words)));
            let todos = Record::todos(&plan, "step").filter(|_| !failed);
            return Some([Record::Result { id: id.into(), text, failed }].into_iter().chain(todos).collect());
        }
        _ => return None,
    };
    let name = format!("{}{}", item["namespace"].as_str().unwrap_or_default(), item["name"].as_str()?);
    memory[id] = if name == PLAN_TOOL { input["plan"].clone() } else { Value::Null };
    let open = memory.as_object_mut()?;
    if let Some(oldest) = open.keys().next().filter(|_| open.len() > MAX_OPEN_CALLS).cloned() {
        open.shift_remove(&oldest);
    }
    Some(vec![call(id, at, &name, input)])
}

/// There is one of these for each response. The `token_count` rows repeat.
fn usage(record: &Value, at: Timestamp, _memory: &mut Value) -> Option<Vec<Record>> {
    let count = |name: &str| record["usage"][name].as_u64().unwrap_or_default();
    let (cache_read, cache_write) = (count("cached_input_tokens"), count("cache_write_input_tokens"));
    let reasoning = count("reasoning_output_tokens");
    let tokens = Tokens {
        input: count("input_tokens").saturating_sub(cache_read).saturating_sub(cache_write),
        cache_read,
        cache_write,
        output: count("output_tokens").saturating_sub(reasoning),
        reasoning,
    };
    let (key, model) = (record["response_id"].as_str()?.into(), record["model"].as_str()?.into());
    Some(vec![Record::Usage(UsageRecord { key, at, model, tokens, cost_usd: None })])
}

fn call(id: &str, at: Timestamp, name: &str, input: Value) -> Record {
    let (operation, details) = tools::common(name, tools::as_details(input), Path::new(""));
    Record::call(id, Some(at), operation, details)
}

fn take_open(memory: &mut Value, id: &str) -> Option<Value> {
    memory.as_object_mut()?.shift_remove(id)
}

/// One file's change, in the form in which the model wrote it.
fn as_patch((path, change): (&String, &Value)) -> String {
    match change["type"].as_str() {
        Some("add") => {
            let lines: Vec<_> = text_of(&change["content"]).lines().map(|line| format!("+{line}\n")).collect();
            format!("*** Add File: {path}\n{}", lines.concat())
        }
        Some("delete") => format!("*** Delete File: {path}\n"),
        _ => {
            let moved = change["move_path"].as_str().map(|target| format!("*** Move to: {target}\n"));
            format!("*** Update File: {path}\n{}{}\n", moved.unwrap_or_default(), text_of(&change["unified_diff"]))
        }
    }
}

/// Content is text, or a list of texts or of parts that have some.
fn text_of(content: &Value) -> String {
    match content {
        Value::Array(parts) => {
            parts.iter().filter_map(|part| part.as_str().or(part["text"].as_str())).collect::<Vec<_>>().join("\n")
        }
        _ => content.as_str().unwrap_or_default().into(),
    }
}
