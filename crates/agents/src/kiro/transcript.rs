//! The rows of Kiro's session files. They count credits and no tokens, so there is no usage.

use agentwire_protocol::api::{EntryKind, Timestamp};
use serde_json::Value;
use uuid::Uuid;

use super::{Kiro, hooks::common};
use crate::{Record, Stored, Transcripts};

pub const SESSIONS: &str = ".kiro/sessions/cli";

impl Transcripts for Kiro {
    fn locate(&self, conversation: &str) -> Option<Stored> {
        Some(Stored::Lines { directory: SESSIONS, name_ends: format!("{}.jsonl", Uuid::try_parse(conversation).ok()?) })
    }

    fn read_row(&self, row: &[u8], _memory: &mut Value) -> Vec<Record> {
        let row: Value = serde_json::from_slice(row).unwrap_or_default();
        let at = row["data"]["meta"]["timestamp"].as_i64().and_then(|seconds| Timestamp::from_timestamp(seconds, 0));
        let record = |(position, block): (usize, &Value)| {
            let data = &block["data"];
            Some(match block["kind"].as_str()? {
                "text" => {
                    let kind = if row["kind"] == "Prompt" { EntryKind::User } else { EntryKind::Assistant };
                    let id = format!("{}.{position}", row["data"]["message_id"].as_str()?);
                    Record::message(id, at, kind, data.as_str().filter(|text| !text.is_empty())?)
                }
                "toolUse" => {
                    let (operation, details) = common(data["name"].as_str()?, data["input"].as_object()?.clone());
                    Record::call(data["toolUseId"].as_str()?, at, operation, details)
                }
                "toolResult" => {
                    let text =
                        |part: &Value| part["data"].as_str().map_or_else(|| part["data"].to_string(), Into::into);
                    let text = blocks(data).map(text).collect::<Vec<_>>().join("\n");
                    Record::Result { id: data["toolUseId"].as_str()?.into(), text, failed: data["status"] == "error" }
                }
                _ => return None,
            })
        };
        blocks(&row["data"]).enumerate().filter_map(record).collect()
    }
}

fn blocks(holder: &Value) -> impl Iterator<Item = &Value> {
    holder["content"].as_array().into_iter().flatten()
}
