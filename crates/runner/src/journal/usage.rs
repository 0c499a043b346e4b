//! Usage on its way to the server. Each batch is a file until the server has recorded it, so it outlasts the instance,
//! the runner and any absence of the server.

use std::{
    collections::BTreeMap,
    fs::{self, File, OpenOptions},
    io::{self, BufRead, BufReader, Write},
    path::{Path, PathBuf},
    time::Duration,
};

use agentwire_protocol::runner::{MAX_BATCH_RECORDS, UsageBatch, UsageRecord};
use tokio::sync::Notify;
use uuid::Uuid;

use crate::{
    files::{self, if_present, off_thread},
    outbox::Outbox,
};

/// Keeps a failing disk from spinning.
const RETRY_DELAY: Duration = Duration::from_secs(5);

/// The latest record for each key.
pub type Responses = BTreeMap<String, UsageRecord>;

pub struct Spool {
    directory: PathBuf,
    added: Notify,
}

impl Spool {
    pub fn open(directory: PathBuf) -> io::Result<Self> {
        fs::create_dir_all(&directory)?;
        Ok(Self { directory, added: Notify::new() })
    }

    pub fn add(&self, instance: Uuid, responses: &Responses) -> io::Result<()> {
        for records in Vec::from_iter(responses.values().cloned()).chunks(MAX_BATCH_RECORDS) {
            let batch = UsageBatch { id: Uuid::now_v7(), instance, records: records.into() };
            files::replace(&self.directory.join(format!("{}.json", batch.id)), &serde_json::to_vec(&batch)?)?;
            self.added.notify_one();
        }
        Ok(())
    }

    pub fn is_empty(&self) -> bool {
        // A write that was cut short has no extension.
        fs::read_dir(&self.directory).into_iter().flatten().flatten().all(|file| file.path().extension().is_none())
    }

    /// Sends the batches one at a time, oldest first, for as long as the runner lives.
    pub async fn deliver(&self, outbox: &Outbox) {
        loop {
            match self.deliver_all(outbox).await {
                Ok(()) => self.added.notified().await,
                Err(error) => {
                    tracing::warn!(%error, "cannot deliver usage");
                    tokio::time::sleep(RETRY_DELAY).await;
                }
            }
        }
    }

    async fn deliver_all(&self, outbox: &Outbox) -> io::Result<()> {
        let directory = self.directory.clone();
        let list = move || fs::read_dir(directory)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>();
        let mut paths = off_thread(list).await?;
        paths.retain(|path| path.extension().is_some());
        paths.sort();
        for path in paths {
            match serde_json::from_slice(&tokio::fs::read(&path).await?) {
                Ok(batch) => outbox.usage(batch).await,
                Err(error) => tracing::warn!(%error, "dropped a damaged batch of usage"),
            }
            tokio::fs::remove_file(&path).await?;
        }
        Ok(())
    }
}

/// Keeps responses that have no cost, for an agent that gives a figure only for many at once.
pub fn keep_unpriced<'a>(path: &Path, records: impl Iterator<Item = &'a UsageRecord>) -> io::Result<()> {
    OpenOptions::new().append(true).create(true).open(path)?.write_all(&unpriced_lines(records)?)
}

fn unpriced_lines<'a>(records: impl Iterator<Item = &'a UsageRecord>) -> io::Result<Vec<u8>> {
    let mut lines = Vec::new();
    for record in records.filter(|record| record.cost_usd.is_none()) {
        // First, so that it ends a line that a full disk has cut short.
        lines.push(b'\n');
        serde_json::to_writer(&mut lines, record)?;
    }
    Ok(lines)
}

/// Shares a figure among the kept responses of one model, by their tokens. They are kept until `send` has them.
pub fn price(path: &Path, model: &str, usd: f64, send: impl FnOnce(&Responses) -> io::Result<()>) -> io::Result<()> {
    let mut kept = Responses::new();
    for line in if_present(File::open(path))?.into_iter().flat_map(|file| BufReader::new(file).split(b'\n')) {
        kept.extend(serde_json::from_slice::<UsageRecord>(&line?).map(|record| (record.key.clone(), record)));
    }
    let mut priced: Responses = kept.extract_if(.., |_, record| record.model == model).collect();
    let weight = |record: &UsageRecord| record.tokens.total().max(1) as f64;
    let whole: f64 = priced.values().map(weight).sum();
    priced.values_mut().for_each(|record| record.cost_usd = Some(usd * weight(record) / whole));
    send(&priced)?;
    files::replace(path, &unpriced_lines(kept.values())?)
}
