//! The archive: a gzipped tar, which is written and read in one pass.
//!
//! ```text
//! manifest.json
//! server/NAME            keys and certificates
//! database/TABLE/N       whole rows, in the text format of COPY
//! homes/USER/...
//! runners/USER/state/... transcripts and last screens
//! end
//! ```

use std::{
    io::{self, BufWriter, Read, Write},
    path::{Component, Path},
};

use agentwire_server::upkeep::schema::{self, Applied};
use anyhow::{Context, bail, ensure};
use chrono::{DateTime, Utc};
use flate2::{Compression, write::GzEncoder};
use serde::{Deserialize, Serialize};
use tar::{Entry, EntryType, Header};
use uuid::Uuid;

pub const SERVER: &str = "server";
pub const DATABASE: &str = "database";
pub const HOMES: &str = "homes";
pub const RUNNERS: &str = "runners";
const MANIFEST: &str = "manifest.json";
/// A backup that fails still closes its tar and its gzip, so only this shows that an archive is whole.
const END: &str = "end";
const FORMAT: u32 = 1;
/// Holds 500,000 users.
const MAX_MANIFEST_BYTES: u64 = 32 << 20;
const BUFFER_BYTES: usize = 256 << 10;

#[derive(Serialize, Deserialize)]
pub struct Manifest {
    format: u32,
    pub version: String,
    pub created_at: DateTime<Utc>,
    pub has_homes: bool,
    pub migrations: Vec<Applied>,
    /// The last value of each.
    pub sequences: Vec<(String, i64)>,
    /// Each one's id, and the number that their uid comes from.
    pub users: Vec<(Uuid, i32)>,
}

impl Manifest {
    pub fn new(
        has_homes: bool,
        migrations: Vec<Applied>,
        sequences: Vec<(String, i64)>,
        users: Vec<(Uuid, i32)>,
    ) -> Self {
        let version = env!("CARGO_PKG_VERSION").into();
        Self { format: FORMAT, version, created_at: Utc::now(), has_homes, migrations, sequences, users }
    }

    /// Refuses what this version cannot restore.
    pub fn read(first: Option<io::Result<Entry<impl Read>>>) -> anyhow::Result<Self> {
        #[derive(Deserialize)]
        struct Any {
            format: u32,
        }
        let mut text = Vec::new();
        let entry = first.and_then(Result::ok).filter(|entry| *entry.path_bytes() == *MANIFEST.as_bytes());
        let entry = entry.context("this is not an archive of `agentwire backup`, or its beginning is damaged")?;
        entry.take(MAX_MANIFEST_BYTES).read_to_end(&mut text)?;
        let Any { format } = serde_json::from_slice(&text).context("the archive's manifest is damaged")?;
        ensure!(format == FORMAT, "a newer AgentWire made this archive (format {format}); restore it with that one");
        let manifest: Self = serde_json::from_slice(&text).context("the archive's manifest is damaged")?;
        schema::check(&manifest.migrations, "the archive")?;
        Ok(manifest)
    }
}

pub struct Writer<W: Write> {
    pub tar: tar::Builder<BufWriter<GzEncoder<W>>>,
}

impl<W: Write> Writer<W> {
    pub fn begin(output: W, manifest: &Manifest) -> anyhow::Result<Self> {
        // Most of a home is git objects and binaries, where trying harder gains little.
        let gzip = GzEncoder::new(output, Compression::fast());
        let mut writer = Self { tar: tar::Builder::new(BufWriter::with_capacity(BUFFER_BYTES, gzip)) };
        writer.add(MANIFEST, &serde_json::to_vec(manifest)?)?;
        Ok(writer)
    }

    pub fn add(&mut self, path: impl AsRef<Path>, content: &[u8]) -> io::Result<()> {
        let mut header = header(Header::new_gnu(), EntryType::Regular, 0o600, Utc::now().timestamp());
        header.set_size(content.len() as u64);
        self.tar.append_data(&mut header, path, content)
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.add(END, b"")?;
        self.tar.into_inner()?.into_inner()?.finish()?.flush()
    }
}

/// Owners are not recorded: a restore gives each home to its user.
pub fn header(mut header: Header, kind: EntryType, mode: u32, modified: i64) -> Header {
    header.set_entry_type(kind);
    header.set_mode(mode);
    header.set_mtime(modified.try_into().unwrap_or(0));
    header.set_uid(0);
    header.set_gid(0);
    header.set_size(0);
    header
}

/// What an entry is, by its path.
pub enum Part<'a> {
    ServerFile(&'a str),
    Rows { table: &'a str },
    Tree { area: &'static str, user: Uuid },
    End,
}

impl<'a> Part<'a> {
    pub fn of(path: &'a Path) -> anyhow::Result<Self> {
        ensure!(is_plain(path), "the archive has the path {path:?}, which leads outside it");
        let mut names = path.iter().map(|name| name.to_str().unwrap_or_default());
        Ok(match (names.next(), names.next(), names.next()) {
            (Some(END), None, _) => Self::End,
            (Some(SERVER), Some(name), None) => Self::ServerFile(name),
            (Some(DATABASE), Some(table), Some(_)) => Self::Rows { table },
            (Some(HOMES), Some(user), _) if let Ok(user) = user.parse() => Self::Tree { area: HOMES, user },
            (Some(RUNNERS), Some(user), _) if let Ok(user) = user.parse() => Self::Tree { area: RUNNERS, user },
            _ => bail!("the archive has {path:?}, which no backup has"),
        })
    }
}

pub fn is_plain(path: &Path) -> bool {
    path.components().all(|part| matches!(part, Component::Normal(_)))
}

/// Says whose fault a failure to read is, since it surfaces from wherever the bytes were going.
pub struct Checked<R>(pub R);

impl<R: Read> Read for Checked<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).map_err(|error| match error.raw_os_error() {
            Some(_) => error,
            None => io::Error::other(format!("the archive is cut short or damaged ({error})")),
        })
    }
}
