//! `agentwire backup` and `agentwire restore`. They need no other program, and no running server.
//!
//! As root this is the one place that opens users' files from outside their boundary. It works from open directories,
//! one name at a time, and follows no link.

mod archive;
mod files;
mod load;
mod save;
mod tables;
mod target;

use std::path::PathBuf;

use agentwire_server::upkeep;
pub use load::restore;
pub use save::backup;
use serde::Serialize;

/// The server to back up, or to restore.
pub struct Site {
    pub sandbox: agentwire_sandbox::Settings,
    pub database: upkeep::Database,
    /// Where the server's key is, if not in the data directory.
    pub key_file: Option<PathBuf>,
    /// Leave the homes out.
    pub database_only: bool,
}

/// What went into an archive, or came out of it.
#[derive(Default, Serialize)]
pub struct Summary {
    pub users: usize,
    pub rows: u64,
    pub homes: usize,
    pub files: u64,
    pub bytes: u64,
    /// The first of the warnings.
    pub warnings: Vec<String>,
    pub more_warnings: u64,
}

/// A user can cause any number.
const MAX_WARNINGS: usize = 100;

impl Summary {
    fn warn(&mut self, text: String) {
        if self.warnings.len() < MAX_WARNINGS { self.warnings.push(text) } else { self.more_warnings += 1 }
    }
}

/// It starts no thread until it is used, so a mount namespace can still be entered.
fn runtime() -> std::io::Result<tokio::runtime::Runtime> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()
}
