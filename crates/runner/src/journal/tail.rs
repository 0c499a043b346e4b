//! Reading the lines that an agent has added to a file.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, Read, Seek, SeekFrom},
    os::unix::fs::MetadataExt,
};

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// A longer row is skipped. It would be an attachment, and has to be parsed in memory.
const MAX_ROW_BYTES: u64 = 32 << 20;
const BUFFER_BYTES: usize = 128 << 10;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Position {
    inode: Option<u64>,
    offset: u64,
    /// The offset is inside a row that is too long.
    skipping: bool,
    /// The adapter's.
    pub memory: Value,
}

impl Position {
    pub fn at_start(memory: Value) -> Self {
        Self { memory, ..Self::default() }
    }

    /// Passes whole rows on until `budget` bytes are spent. A row that is still being written waits for the next time.
    pub fn read_on(
        &mut self,
        mut file: File,
        budget: &mut u64,
        mut take: impl FnMut(&[u8], &mut Value) -> io::Result<()>,
    ) -> io::Result<()> {
        let metadata = file.metadata()?;
        // Records may be repeated, so a file that was replaced or cut is simply read again.
        if *self.inode.get_or_insert(metadata.ino()) != metadata.ino() || metadata.len() < self.offset {
            *self = Self { inode: Some(metadata.ino()), ..Self::default() };
        }
        if metadata.len() == self.offset {
            return Ok(());
        }
        file.seek(SeekFrom::Start(self.offset))?;
        let (mut file, mut row) = (BufReader::with_capacity(BUFFER_BYTES, file), Vec::new());
        while *budget > 0 {
            row.clear();
            let length = file.by_ref().take(MAX_ROW_BYTES).read_until(b'\n', &mut row)? as u64;
            let is_whole = row.ends_with(b"\n");
            if !is_whole && length < MAX_ROW_BYTES {
                break;
            }
            if is_whole && !self.skipping {
                take(&row, &mut self.memory)?;
            }
            (self.offset, self.skipping) = (self.offset + length, !is_whole);
            *budget = budget.saturating_sub(length);
        }
        Ok(())
    }
}
