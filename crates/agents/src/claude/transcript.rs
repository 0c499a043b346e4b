//! The rows of Claude's transcript files.

use std::{borrow::Cow, collections::BTreeMap};

use agentwire_protocol::{
    api::{EntryKind, MAX_TODOS, Timestamp, Tokens},
    runner::UsageRecord,
};
use serde::Deserialize;
use serde_json::{Value, json};
use uuid::Uuid;

use super::{Claude, hooks::TASK_NOTIFICATION, tools};
use crate::{Record, Stored, Transcripts};

/// The model of rows that Claude writes itself, such as an API error.
const NO_MODEL: &str = "<synthetic>";
/// User rows that start like this were not written by a person.
const NOTICES: [&str; 4] = ["[Request interrupted by user", TASK_NOTIFICATION, "<command-", "<local-command-"];

/// Most rows, and the longest, are of no use here. This skips them without building anything.
#[derive(Deserialize)]
struct Kind<'a> {
    #[serde(borrow)]
    r#type: Cow<'a, str>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Row {
    uuid: String,
    timestamp: Timestamp,
    message: Message,
    #[serde(default)]
    is_meta: bool,
    #[serde(default)]
    is_compact_summary: bool,
    #[serde(default)]
    tool_use_result: Value,
}

#[derive(Deserialize)]
struct Message {
    id: Option<String>,
    model: Option<String>,
    content: Value,
    #[serde(default)]
    usage: Value,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct CostState {
    model_usage: BTreeMap<String, Value>,
}

impl Transcripts for Claude {
    fn locate(&self, conversation: &str) -> Option<Stored> {
        let id = Uuid::try_parse(conversation).ok()?;
        Some(Stored::Lines { directory: ".claude/projects", name_ends: format!("{id}.jsonl") })
    }

    fn read_row(&self, row: &[u8], memory: &mut Value) -> Vec<Record> {
        let mut read = || match &*serde_json::from_slice::<Kind>(row).ok()?.r#type {
            "user" => Some(user(serde_json::from_slice(row).ok()?, memory)),
            "assistant" => Some(assistant(serde_json::from_slice(row).ok()?, memory)),
            "cost-state" => Some(costs(serde_json::from_slice(row).ok()?, memory)),
            _ => None,
        };
        read().unwrap_or_default()
    }

    /// A fork repeats the messages, but not the costs from which its own totals go on.
    fn fork_needs_parent(&self) -> bool {
        true
    }
}

fn user(row: Row, memory: &mut Value) -> Vec<Record> {
    let mut records = Vec::new();
    let results = row.message.content.as_array().into_iter().flatten().filter(|block| block["type"] == "tool_result");
    for (id, block) in results.filter_map(|block| Some((block["tool_use_id"].as_str()?, block))) {
        let failed = block["is_error"] == true;
        records.push(Record::Result { id: id.into(), text: text_of(&block["content"]), failed });
        let input = memory["calls"].as_object_mut().and_then(|calls| calls.shift_remove(id));
        records.extend(input.filter(|_| !failed).and_then(|input| todos(&input, &row.tool_use_result, memory)));
    }
    let text = text_of(&row.message.content);
    if !text.is_empty() && !row.is_meta {
        let is_notice = row.is_compact_summary || NOTICES.iter().any(|start| text.starts_with(start));
        let kind = if is_notice { EntryKind::Notice } else { EntryKind::User };
        records.push(Record::message(row.uuid, Some(row.timestamp), kind, text.trim()));
    }
    records
}

/// Each content block has a row of its own, which repeats the usage of the whole response.
fn assistant(Row { uuid, timestamp, message, .. }: Row, memory: &mut Value) -> Vec<Record> {
    let (mut records, at) = (Vec::new(), Some(timestamp));
    let model = message.model.filter(|model| model != NO_MODEL);
    for (position, block) in message.content.as_array().into_iter().flatten().enumerate() {
        let field = |name: &str| block[name].as_str().unwrap_or_default();
        let (kind, text) = match field("type") {
            "text" if model.is_none() => (EntryKind::Notice, field("text")),
            "text" => (EntryKind::Assistant, field("text")),
            "thinking" => (EntryKind::Thinking, field("thinking")),
            "tool_use" => {
                let input = block["input"].as_object().cloned().unwrap_or_default();
                let (operation, details) = tools::common(field("name"), input);
                if operation == "TodoWrite" {
                    memory["calls"][field("id")] = block["input"].clone();
                }
                records.push(Record::call(field("id"), at, operation, details));
                continue;
            }
            _ => continue,
        };
        records.extend((!text.is_empty()).then(|| Record::message(format!("{uuid}.{position}"), at, kind, text)));
    }
    if let Some((key, model)) = message.id.zip(model) {
        let tokens = tokens(&message.usage);
        records.push(Record::Usage(UsageRecord { key, at: timestamp, model, tokens, cost_usd: None }));
    }
    records
}

fn tokens(usage: &Value) -> Tokens {
    let count = |value: &Value| value.as_u64().unwrap_or_default();
    let output = count(&usage["output_tokens"]);
    let reasoning = count(&usage["output_tokens_details"]["thinking_tokens"]).min(output);
    Tokens {
        input: count(&usage["input_tokens"]),
        cache_read: count(&usage["cache_read_input_tokens"]),
        cache_write: count(&usage["cache_creation_input_tokens"]),
        output: output - reasoning,
        reasoning,
    }
}

/// Claude writes these as it exits. They are totals for the conversation, subagents included.
fn costs(state: CostState, memory: &mut Value) -> Vec<Record> {
    let growth = |(model, usage): (String, Value)| {
        let total = usage["costUSD"].as_f64()?;
        let before = std::mem::replace(&mut memory["costs"][&model], total.into()).as_f64().unwrap_or_default();
        // A lower total means that Claude has started to count afresh.
        let usd = if total < before { total } else { total - before };
        (usd > 0.0).then_some(Record::Cost { model, usd })
    };
    state.model_usage.into_iter().filter_map(growth).collect()
}

/// The list after a todo tool has succeeded. `TodoWrite` gives it whole; the task tools change one item.
fn todos(input: &Value, result: &Value, memory: &mut Value) -> Option<Record> {
    if input["todos"].is_array() {
        return Record::todos(&input["todos"], "content");
    }
    if memory["tasks"].is_null() {
        memory["tasks"] = json!({});
    }
    let tasks = memory["tasks"].as_object_mut()?;
    if input["taskId"].is_null() {
        // Claude clears a finished list, and writes no row about that.
        if tasks.values().all(|task| task["status"] == "completed") && result["task"].is_object() {
            tasks.clear();
        }
        let id = result["task"]["id"].as_str().filter(|_| tasks.len() < MAX_TODOS)?;
        tasks.insert(id.into(), json!({"subject": input["subject"], "status": "pending"}));
    } else {
        let id = result["taskId"].as_str().filter(|_| result["success"] == true)?;
        let task = tasks.get_mut(id)?;
        for field in ["subject", "status"].into_iter().filter(|field| input[field].is_string()) {
            task[field] = input[field].clone();
        }
        tasks.retain(|_, task| task["status"] != "deleted");
    }
    Record::todos(&tasks.values().cloned().collect(), "subject")
}

/// Content is text, or a list of blocks.
fn text_of(content: &Value) -> String {
    let text = |block: &Value| match block["type"].as_str()? {
        "text" => block["text"].as_str().map(str::to_owned),
        "image" => Some("[image]".into()),
        _ => None,
    };
    match content {
        Value::Array(blocks) => blocks.iter().filter_map(text).collect::<Vec<_>>().join("\n"),
        _ => content.as_str().unwrap_or_default().into(),
    }
}
