//! Each instance's transcript, todos and usage, in the common shape.
//!
//! An agent's files are read once, as they grow, and away from the thread that serves terminals. What they say is kept
//! on disk, so a page costs the same however long the conversation is, and whether or not the instance still runs.

mod entries;
mod reader;
mod tail;
#[cfg(test)]
mod tests;
mod usage;

use std::{
    collections::HashMap,
    fs, io,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, Weak},
    time::Duration,
};

use agentwire_agents::Adapter;
use agentwire_protocol::{
    api::{Todo, Transcript},
    runner::TranscriptPart,
};
use uuid::Uuid;

pub use self::reader::Summary;
use self::{reader::Journal, usage::Spool};
use crate::{
    files::{self, off_thread},
    home::Home,
    instance::Earlier,
    lock,
    outbox::Outbox,
};

/// Bounds the last read, so that a file which keeps growing cannot hold up a stop. It is 1 GiB.
const MAX_SLICES_AT_CLOSE: usize = 256;
/// Between tries on a full disk.
const CATCH_UP_PAUSE: Duration = Duration::from_secs(1);

/// Empty until it is first used.
type Cell = tokio::sync::Mutex<Option<Journal>>;

pub struct Journals {
    shared: Arc<Shared>,
    in_use: Mutex<HashMap<Uuid, Weak<Cell>>>,
}

struct Shared {
    directory: PathBuf,
    home: Home,
    spool: Spool,
}

#[derive(Clone)]
pub struct JournalHandle {
    shared: Arc<Shared>,
    instance: Uuid,
    cell: Arc<Cell>,
}

impl Journals {
    pub fn open(state_dir: &Path, home: Home) -> io::Result<Self> {
        let directory = state_dir.join("journals");
        fs::create_dir_all(&directory)?;
        let spool = Spool::open(state_dir.join("usage"))?;
        Ok(Self { shared: Arc::new(Shared { directory, home, spool }), in_use: Mutex::default() })
    }

    pub async fn deliver_usage(&self, outbox: &Outbox) {
        self.shared.spool.deliver(outbox).await;
    }

    pub fn has_usage_to_deliver(&self) -> bool {
        !self.shared.spool.is_empty()
    }

    pub async fn begin(
        &self,
        instance: Uuid,
        adapter: &'static dyn Adapter,
        earlier: Option<Earlier>,
    ) -> io::Result<JournalHandle> {
        let handle = self.of(instance);
        match handle.run(move |journal| journal.begin(adapter, earlier)).await {
            Err(error) if !files::is_disk_full(&error) => Err(error),
            _ => Ok(handle),
        }
    }

    pub async fn page(&self, instance: Uuid, part: TranscriptPart, limit: u32) -> io::Result<Transcript> {
        self.of(instance).run(move |journal| journal.read_on().and_then(|_| journal.page(part, limit))).await
    }

    pub async fn todos(&self, instance: Uuid) -> io::Result<Vec<Todo>> {
        Ok(self.of(instance).run(Journal::read_on).await?.todos)
    }

    /// Its usage is still delivered.
    pub async fn forget(&self, instance: Uuid) -> io::Result<()> {
        self.of(instance).run(Journal::remove).await
    }

    pub fn of(&self, instance: Uuid) -> JournalHandle {
        let mut in_use = lock(&self.in_use);
        in_use.retain(|_, cell| cell.strong_count() > 0);
        let cell = in_use.get(&instance).and_then(Weak::upgrade).unwrap_or_default();
        in_use.insert(instance, Arc::downgrade(&cell));
        JournalHandle { shared: self.shared.clone(), instance, cell }
    }
}

impl JournalHandle {
    /// Callers take turns in the order in which they came. What fails for lack of disk is made up for once there is room.
    pub async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Journal) -> io::Result<T> + Send + 'static,
    ) -> io::Result<T> {
        let attempt = self.with_journal(|journal| {
            let result = work(journal);
            (result.as_ref().is_err_and(files::is_disk_full) && journal.fall_behind(), result)
        });
        let (has_just_fallen_behind, result) = attempt.await?;
        if has_just_fallen_behind {
            tokio::spawn(self.clone().catch_up());
        }
        result
    }

    /// It outlasts the instance, whose usage would otherwise never be counted.
    async fn catch_up(self) {
        while self.with_journal(Journal::catch_up).await.is_ok_and(|is_done| !is_done) {
            tokio::time::sleep(CATCH_UP_PAUSE).await;
        }
    }

    async fn with_journal<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Journal) -> T + Send + 'static,
    ) -> io::Result<T> {
        let (mut cell, shared, instance) = (self.cell.clone().lock_owned().await, self.shared.clone(), self.instance);
        off_thread(move || {
            let journal = cell.take().map_or_else(|| Journal::load(shared, instance), Ok)?;
            Ok(work(cell.insert(journal)))
        })
        .await
    }

    /// Reads what an agent that has ended left behind.
    pub async fn close(&self) -> io::Result<Summary> {
        for _ in 0..MAX_SLICES_AT_CLOSE {
            if !self.run(Journal::read_to_close).await?.has_more {
                break;
            }
        }
        self.run(|journal| journal.close().and_then(|()| journal.read_on())).await
    }
}
