//! The user's `patterns.yaml`. A call costs one `stat`, and the text travels only when it has changed.

use std::{
    fs,
    io::{self, Read},
    os::unix::fs::MetadataExt,
    path::Path,
};

use agentwire_policy::{MAX_PATTERNS_BYTES, PATTERNS_FILE};
use agentwire_protocol::runner::PatternsFile;
use uuid::Uuid;

use crate::{Runner, files::if_present, lock};

/// Changes when the file is written, replaced or removed.
type Stamp = Result<(u64, u64, i64, i64), io::ErrorKind>;

pub struct Reading {
    stamp: Stamp,
    pub file: PatternsFile,
}

impl Runner {
    pub fn refresh_patterns(&self) {
        let path = self.home.path.join(".agentwire").join(PATTERNS_FILE);
        // Held until the text is in the outbox, so that no other call overtakes it.
        let mut known = lock(&self.safety.patterns);
        let stamp = fs::metadata(&path).map(|file| (file.ino(), file.size(), file.ctime(), file.ctime_nsec()));
        let stamp = stamp.map_err(|error| error.kind());
        let (reader, revision) = match &*known {
            Some(known) if known.stamp == stamp => return,
            Some(Reading { file, .. }) => (file.reader, file.revision + 1),
            None => (Uuid::new_v4(), 0),
        };
        let text = self.read_patterns(&path).map_err(|error| error.to_string());
        let file = PatternsFile { reader, revision, text };
        self.outbox.patterns(file.clone());
        *known = Some(Reading { stamp, file });
    }

    fn read_patterns(&self, path: &Path) -> io::Result<String> {
        let mut text = String::new();
        if let Some(file) = if_present(self.home.open(path))? {
            // One byte more than the limit, so that the server sees that it is too large.
            file.take(MAX_PATTERNS_BYTES as u64 + 1).read_to_string(&mut text)?;
        }
        Ok(text)
    }
}
