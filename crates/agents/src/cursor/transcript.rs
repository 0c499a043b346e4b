//! The rows of Cursor's transcript files. They have no ids, no times and no tool results.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use agentwire_protocol::api::EntryKind;
use serde_json::Value;
use uuid::Uuid;

use super::{Cursor, hooks::common};
use crate::{Record, Stored, Transcripts};

impl Transcripts for Cursor {
    fn locate(&self, conversation: &str) -> Option<Stored> {
        let id = Uuid::try_parse(conversation).ok()?;
        Some(Stored::Lines { directory: ".cursor/projects", name_ends: format!("{id}.jsonl") })
    }

    fn read_row(&self, row: &[u8], memory: &mut Value) -> Vec<Record> {
        // A digest of this row and all before it, so that a file which is read again gives the same ids.
        let id = BuildHasherDefault::<DefaultHasher>::default().hash_one((memory.as_u64(), row));
        *memory = id.into();
        let row: Value = serde_json::from_slice(row).unwrap_or_default();
        let kind = if row["role"] == "user" { EntryKind::User } else { EntryKind::Assistant };
        let record = |(position, block): (usize, &Value)| {
            let id = format!("{id:x}.{position}");
            if block["type"] != "tool_use" {
                return Some(Record::message(id, None, kind, block["text"].as_str()?));
            }
            let (operation, details) = common(block["name"].as_str()?, block["input"].as_object()?.clone());
            Some(Record::call(id, None, operation, details))
        };
        row["message"]["content"].as_array().into_iter().flatten().enumerate().filter_map(record).collect()
    }
}
