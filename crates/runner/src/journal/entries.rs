//! A conversation on disk, read by the page.
//!
//! One file holds entries as JSON, and only grows. Another holds a slot for each position in the conversation, which
//! points at that entry's latest form.

use std::{
    collections::HashMap,
    fs::{File, OpenOptions},
    io,
    os::unix::fs::FileExt,
    path::Path,
};

use agentwire_protocol::api::{PlacedEntry, ToolStatus, Transcript, TranscriptEntry};
use serde_json::Value;

/// A digest of the id, an offset and a length.
const SLOT_BYTES: u64 = 24;
/// Holds a prompt of 50 KB.
const MAX_MESSAGE_BYTES: usize = 64 << 10;
/// For a tool's result, and again for its input. The whole of a large one is in the agent's own file.
const MAX_TOOL_BYTES: usize = 16 << 10;
const MAX_LABEL_BYTES: usize = 256;
/// A page ends early once it is this large.
const MAX_PAGE_BYTES: u64 = 2 << 20;
/// These bound the disk and the index in memory. The longest real conversations are a tenth of either.
const MAX_FILE_BYTES: u64 = 2 << 30;
const MAX_ENTRIES: u64 = 1_000_000;

/// Positions by the digest of their id. It is read from the slots when the first entry is written.
pub type Index = Option<HashMap<u64, u64>>;

pub struct Entries {
    data: File,
    slots: File,
    data_bytes: u64,
    count: u64,
}

impl Entries {
    pub fn open(directory: &Path) -> io::Result<Self> {
        let open =
            |name| OpenOptions::new().read(true).write(true).create(true).truncate(false).open(directory.join(name));
        let (data, slots) = (open("entries")?, open("slots")?);
        Ok(Self { data_bytes: data.metadata()?.len(), count: slots.metadata()?.len() / SLOT_BYTES, data, slots })
    }

    /// Says whether that changed anything.
    pub fn put(&mut self, index: &mut Index, mut entry: TranscriptEntry) -> io::Result<bool> {
        let digest = digest(&entry.id);
        clip(&mut entry);
        let position = self.index(index)?.get(&digest).copied();
        let known = position.map(|position| self.read(position)).transpose()?.flatten();
        let status = |entry: &TranscriptEntry| entry.tool.as_ref().map(|tool| tool.status);
        let loses_result = |known| status(&entry) == Some(ToolStatus::Called) && status(known) != status(&entry);
        if known.as_ref().is_some_and(|known| *known == entry || loses_result(known)) {
            return Ok(false);
        }
        self.write(index, digest, position.unwrap_or(self.count), &entry)
    }

    pub fn complete(&mut self, index: &mut Index, id: &str, text: String, failed: bool) -> io::Result<bool> {
        let position = self.index(index)?.get(&digest(id)).copied();
        let known = position.map(|position| self.read(position)).transpose()?.flatten();
        let Some(mut entry @ TranscriptEntry { tool: Some(_), .. }) = known else { return Ok(false) };
        (entry.id, entry.text) = (id.into(), text);
        if let Some(tool) = &mut entry.tool {
            tool.status = if failed { ToolStatus::Failed } else { ToolStatus::Succeeded };
        }
        self.put(index, entry)
    }

    /// The last entries before a position, oldest first.
    pub fn page(&self, before: Option<u64>, limit: u32) -> io::Result<Transcript> {
        let mut position = before.unwrap_or(u64::MAX).min(self.count);
        let first = position.saturating_sub(limit.into());
        let (mut items, mut bytes) = (Vec::new(), 0);
        while position > first && bytes < MAX_PAGE_BYTES {
            position -= 1;
            bytes += self.slot(position)?[2];
            items.extend(self.placed(position)?);
        }
        items.reverse();
        let next_cursor = (position > 0).then(|| position.to_string());
        Ok(Transcript { items, next_cursor, changes_cursor: self.data_bytes, more_changes: false })
    }

    /// The first entries whose latest form was written at this offset or later.
    pub fn changes(&self, since: u64, limit: u32) -> io::Result<Transcript> {
        let slots = self.all_slots()?.into_iter().zip(0..).filter(|([_, offset, _], _)| *offset >= since);
        let mut changed: Vec<_> = slots.map(|([_, offset, length], position)| (offset, length, position)).collect();
        changed.sort_unstable();
        let (mut items, mut bytes, mut left_at) = (Vec::new(), 0, None);
        for (offset, length, position) in changed {
            if items.len() >= limit as usize || bytes >= MAX_PAGE_BYTES {
                left_at = Some(offset);
                break;
            }
            bytes += length;
            items.extend(self.placed(position)?);
        }
        items.sort_unstable_by_key(|item| item.position);
        let changes_cursor = left_at.unwrap_or(self.data_bytes);
        Ok(Transcript { items, next_cursor: None, changes_cursor, more_changes: left_at.is_some() })
    }

    fn placed(&self, position: u64) -> io::Result<Option<PlacedEntry>> {
        Ok(self.read(position)?.map(|entry| PlacedEntry { position, entry }))
    }

    fn all_slots(&self) -> io::Result<Vec<[u64; 3]>> {
        let mut slots = vec![0; (self.count * SLOT_BYTES) as usize];
        self.slots.read_exact_at(&mut slots, 0)?;
        Ok(slots.as_chunks().0.iter().map(fields).collect())
    }

    fn index<'a>(&self, index: &'a mut Index) -> io::Result<&'a mut HashMap<u64, u64>> {
        if index.is_none() {
            *index = Some(self.all_slots()?.into_iter().map(|[digest, ..]| digest).zip(0..).collect());
        }
        Ok(index.get_or_insert_default())
    }

    fn slot(&self, position: u64) -> io::Result<[u64; 3]> {
        let mut slot = [0; SLOT_BYTES as usize];
        self.slots.read_exact_at(&mut slot, position * SLOT_BYTES)?;
        Ok(fields(&slot))
    }

    /// Nothing for an entry that a crash of the host cut short.
    fn read(&self, position: u64) -> io::Result<Option<TranscriptEntry>> {
        let [_, offset, length] = self.slot(position)?;
        if offset.saturating_add(length) > self.data_bytes {
            return Ok(None);
        }
        let mut json = vec![0; length as usize];
        self.data.read_exact_at(&mut json, offset)?;
        Ok(serde_json::from_slice(&json).ok())
    }

    fn write(&mut self, index: &mut Index, digest: u64, position: u64, entry: &TranscriptEntry) -> io::Result<bool> {
        if self.data_bytes >= MAX_FILE_BYTES || position >= MAX_ENTRIES {
            return Ok(false);
        }
        let json = serde_json::to_vec(entry)?;
        self.data.write_all_at(&json, self.data_bytes)?;
        let slot = [digest, self.data_bytes, json.len() as u64].map(u64::to_le_bytes);
        self.slots.write_all_at(slot.as_flattened(), position * SLOT_BYTES)?;
        self.data_bytes += json.len() as u64;
        self.count = self.count.max(position + 1);
        self.index(index)?.insert(digest, position);
        Ok(true)
    }
}

fn fields(slot: &[u8; SLOT_BYTES as usize]) -> [u64; 3] {
    std::array::from_fn(|field| u64::from_le_bytes(slot.as_chunks().0[field]))
}

/// FNV-1a, since the standard hashers may change from one release to the next.
fn digest(id: &str) -> u64 {
    id.bytes().fold(0xcbf2_9ce4_8422_2325, |digest, byte| (digest ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3))
}

fn clip(entry: &mut TranscriptEntry) {
    clip_text(&mut entry.id, MAX_LABEL_BYTES);
    entry.truncated |=
        clip_text(&mut entry.text, if entry.tool.is_some() { MAX_TOOL_BYTES } else { MAX_MESSAGE_BYTES });
    let Some(tool) = &mut entry.tool else { return };
    clip_text(&mut tool.operation, MAX_LABEL_BYTES);
    let share = MAX_TOOL_BYTES / tool.details.len().max(1);
    let fields = tool.details.len();
    tool.details.retain(|key, _| key.len() <= share.min(MAX_LABEL_BYTES));
    entry.truncated |= tool.details.len() < fields;
    for value in tool.details.values_mut() {
        if !value.is_string() && value.to_string().len() > share {
            *value = value.to_string().into();
        }
        if let Value::String(text) = value {
            entry.truncated |= clip_text(text, share);
        }
    }
}

/// Says whether anything was cut.
pub fn clip_text(text: &mut String, max_bytes: usize) -> bool {
    let is_too_long = text.len() > max_bytes;
    text.truncate(text.floor_char_boundary(max_bytes));
    is_too_long
}
