//! One instance's journal. All of it blocks.

use std::{collections::BTreeMap, fs, io, path::PathBuf, sync::Arc};

use agentwire_agents::{Adapter, Ending, Log, Record};
use agentwire_protocol::api::{MAX_PAGE_ENTRIES, MAX_TODOS, Timestamp, Todo, Transcript};
use agentwire_protocol::{json, runner::TranscriptPart};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use uuid::Uuid;

use super::{
    Shared,
    entries::{Entries, Index, clip_text},
    tail::Position,
    usage::{self, Responses},
};
use crate::{
    files::{self, if_present},
    instance::Earlier,
};

const CHECKPOINT: &str = "checkpoint";
const UNPRICED: &str = "unpriced";
/// How much is read before others get their turn with the journal.
const SLICE_BYTES: u64 = 4 << 20;
/// Each is looked at on every read. Beyond this the oldest, which have long ended, are left.
const MAX_LOGS: usize = 128;
/// Hours of work on a full disk. Past this only usage is kept.
const MAX_UNWRITTEN_RECORDS: usize = 2000;
/// For a todo, a model's name or a response's id.
const MAX_LINE_BYTES: usize = 500;

/// Saved after what it describes, so a crash repeats records and loses none.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Checkpoint {
    agent_type: String,
    /// A run is under way, or its files were not read to their end.
    open: bool,
    /// Responses before this belong to whoever held the conversation earlier.
    since: Option<Timestamp>,
    /// A fork's parent, which is read once and not followed.
    parent: Option<PathBuf>,
    /// The adapter's memory at the parent's end, until the fork's own file takes it.
    inherited: Value,
    logs: Vec<Log>,
    positions: BTreeMap<PathBuf, Position>,
    todos: Vec<Todo>,
    revision: i64,
}

pub struct Summary {
    pub todos: Vec<Todo>,
    /// Grows when the transcript or the todos change.
    pub revision: i64,
    /// How many [`Record::Ending`]s this run has had, and the last of them.
    pub ending: (u64, Option<Ending>),
    pub has_more: bool,
}

pub struct Journal {
    shared: Arc<Shared>,
    instance: Uuid,
    directory: PathBuf,
    checkpoint: Checkpoint,
    index: Index,
    ending: (u64, Option<Ending>),
    /// What hooks have said and the disk has not taken. Unlike a row of a file, it cannot be read again.
    unwritten: Vec<Record>,
    is_behind: bool,
    has_ended: bool,
}

/// The records of one read, on their way to the disk.
struct Intake<'a> {
    journal: &'a mut Journal,
    entries: Entries,
    responses: Responses,
    has_news: bool,
}

impl Journal {
    /// One that is missing or damaged is empty, and its next run fills it again.
    pub(super) fn load(shared: Arc<Shared>, instance: Uuid) -> io::Result<Self> {
        let directory = shared.directory.join(instance.to_string());
        let saved = if_present(fs::read(directory.join(CHECKPOINT)))?;
        let checkpoint = saved.and_then(|json| serde_json::from_slice(&json).ok()).unwrap_or_default();
        let (index, ending, unwritten, is_behind, has_ended) = Default::default();
        Ok(Self { shared, instance, directory, checkpoint, index, ending, unwritten, is_behind, has_ended })
    }

    pub(super) fn begin(&mut self, adapter: &dyn Adapter, earlier: Option<Earlier>) -> io::Result<()> {
        self.has_ended = false;
        let checkpoint = &mut self.checkpoint;
        if checkpoint.agent_type.is_empty() && earlier.is_some() {
            checkpoint.since = Some(chrono::Utc::now());
        }
        (checkpoint.agent_type, checkpoint.open) = (adapter.identity().agent_type.into(), true);
        let needs_parent = adapter.transcripts().is_some_and(|transcripts| transcripts.fork_needs_parent());
        match earlier {
            Some(Earlier { file: Some(path), forked: false, .. }) => drop(self.follow(Log { path, subagent: false })),
            Some(Earlier { file, .. }) if needs_parent => checkpoint.parent = file,
            _ => {}
        }
        fs::create_dir_all(&self.directory)?;
        self.save()
    }

    /// Rows that were written before these records are read first, so that the order holds.
    pub fn add(&mut self, records: Vec<Record>, logs: Vec<Log>) -> io::Result<Summary> {
        if self.unwritten.len() > MAX_UNWRITTEN_RECORDS {
            self.unwritten.retain(Record::is_spending);
            self.unwritten.truncate(MAX_UNWRITTEN_RECORDS);
        }
        self.unwritten.extend(records);
        let written = self.write_records();
        let has_new_logs = logs.into_iter().filter(|log| self.follow(log.clone())).count() > 0;
        let (has_news, has_more) = written?;
        if has_new_logs || has_news {
            self.save()?;
        }
        Ok(self.summary(has_more))
    }

    /// Says whether they were news, and whether the files have more to read.
    fn write_records(&mut self) -> io::Result<(bool, bool)> {
        let has_more = !self.unwritten.is_empty() && self.read_on()?.has_more;
        let records = self.unwritten.clone();
        let mut intake = self.intake()?;
        records.into_iter().try_for_each(|record| intake.take(record))?;
        let has_news = intake.finish()?;
        self.unwritten.clear();
        Ok((has_news, has_more))
    }

    /// False if it was behind already.
    pub(super) fn fall_behind(&mut self) -> bool {
        !std::mem::replace(&mut self.is_behind, true)
    }

    /// Does some of what a full disk has prevented. Says whether nothing is left to try.
    pub(super) fn catch_up(&mut self) -> bool {
        let was_removed = self.checkpoint.agent_type.is_empty();
        let mut has_more = || {
            fs::create_dir_all(&self.directory)?;
            let has_more = self.write_records()?.1 || self.read_on()?.has_more;
            // Its usage still counts.
            if was_removed {
                return self.remove().map(|()| false);
            }
            self.checkpoint.open &= has_more || !self.has_ended;
            // Entries that got through before the failure were no news on the second try.
            self.checkpoint.revision += 1;
            self.save().map(|()| has_more)
        };
        self.is_behind = has_more().unwrap_or_else(|error| files::is_disk_full(&error));
        !self.is_behind
    }

    /// Reads one slice of what the agent has written since the last time.
    pub fn read_on(&mut self) -> io::Result<Summary> {
        let transcripts = agentwire_agents::find(&self.checkpoint.agent_type).and_then(Adapter::transcripts);
        let Some(transcripts) = transcripts.filter(|_| self.checkpoint.open) else { return Ok(self.summary(false)) };
        let shared = self.shared.clone();
        let parent = self.checkpoint.parent.clone().map(|path| Log { path, subagent: false });
        let logs = parent.clone().map_or_else(|| self.checkpoint.logs.clone(), |parent| vec![parent]);
        let mut inherited = self.checkpoint.inherited.clone();
        let (mut budget, mut positions) = (SLICE_BYTES, self.checkpoint.positions.clone());
        let mut intake = self.intake()?;
        for log in &logs {
            for (path, file) in shared.home.open_lines(&log.path) {
                let at_start = || Position::at_start(if log.subagent { Value::Null } else { inherited.take() });
                positions.entry(path).or_insert_with(at_start).read_on(file, &mut budget, |row, memory| {
                    let mut records = transcripts.read_row(json::mend(row).as_bytes(), memory).into_iter();
                    records.try_for_each(|record| {
                        if log.subagent && !record.is_spending() { Ok(()) } else { intake.take(record) }
                    })
                })?;
            }
        }
        intake.finish()?;
        if let Some(parent) = self.checkpoint.parent.take_if(|_| budget > 0) {
            inherited = positions.remove(&parent).unwrap_or_default().memory;
        }
        (self.checkpoint.positions, self.checkpoint.inherited) = (positions, inherited);
        if budget < SLICE_BYTES {
            self.save()?;
        }
        Ok(self.summary(budget == 0 || parent.is_some()))
    }

    pub(super) fn read_to_close(&mut self) -> io::Result<Summary> {
        self.has_ended = true;
        self.read_on()
    }

    /// Stops following the agent's files, which another instance may go on with.
    pub(super) fn close(&mut self) -> io::Result<()> {
        if std::mem::take(&mut self.checkpoint.open) { self.save() } else { Ok(()) }
    }

    pub(super) fn page(&self, part: TranscriptPart, limit: u32) -> io::Result<Transcript> {
        let Some(entries) = if_present(Entries::open(&self.directory))? else { return Ok(Transcript::default()) };
        let limit = limit.clamp(1, MAX_PAGE_ENTRIES);
        match part {
            TranscriptPart::Before(position) => entries.page(position, limit),
            TranscriptPart::ChangedSince(offset) => entries.changes(offset, limit),
        }
    }

    pub(super) fn remove(&mut self) -> io::Result<()> {
        (self.checkpoint, self.index) = Default::default();
        if_present(fs::remove_dir_all(&self.directory)).map(drop)
    }

    /// Says whether the log is a new one.
    fn follow(&mut self, log: Log) -> bool {
        let Checkpoint { logs, positions, .. } = &mut self.checkpoint;
        if logs.iter().any(|known| known.path == log.path) {
            return false;
        }
        logs.push(log);
        if logs.len() > MAX_LOGS {
            // The conversation's own file may be the oldest of all.
            let left = logs.remove(logs.iter().position(|log| log.subagent).unwrap_or_default());
            positions.retain(|path, _| !path.starts_with(&left.path));
        }
        true
    }

    fn intake(&mut self) -> io::Result<Intake<'_>> {
        Ok(Intake {
            entries: Entries::open(&self.directory)?,
            journal: self,
            responses: Responses::new(),
            has_news: false,
        })
    }

    fn summary(&self, has_more: bool) -> Summary {
        Summary {
            todos: self.checkpoint.todos.clone(),
            revision: self.checkpoint.revision,
            ending: self.ending.clone(),
            has_more,
        }
    }

    fn save(&self) -> io::Result<()> {
        files::replace(&self.directory.join(CHECKPOINT), &serde_json::to_vec(&self.checkpoint)?)
    }
}

impl Intake<'_> {
    fn take(&mut self, record: Record) -> io::Result<()> {
        let Journal { index, checkpoint, ending, .. } = &mut *self.journal;
        match record {
            Record::Entry(entry) => self.has_news |= self.entries.put(index, entry)?,
            Record::Result { id, text, failed } => self.has_news |= self.entries.complete(index, &id, text, failed)?,
            Record::Todos(mut todos) => {
                todos.truncate(MAX_TODOS);
                for todo in &mut todos {
                    clip_text(&mut todo.text, MAX_LINE_BYTES);
                }
                self.has_news |= std::mem::replace(&mut checkpoint.todos, todos) != checkpoint.todos;
            }
            Record::Ending(latest) => *ending = (ending.0 + 1, latest),
            Record::Usage(usage) if checkpoint.since.is_some_and(|since| usage.at < since) => {}
            Record::Usage(mut usage) => {
                clip_text(&mut usage.key, MAX_LINE_BYTES);
                clip_text(&mut usage.model, MAX_LINE_BYTES);
                self.responses.insert(usage.key.clone(), usage);
            }
            Record::Cost { model, usd } => {
                self.spool_responses()?;
                let Journal { shared, instance, .. } = &*self.journal;
                usage::price(&self.unpriced(), &model, usd, |priced| shared.spool.add(*instance, priced))?;
            }
        }
        Ok(())
    }

    /// Says whether the transcript or the todos have changed.
    fn finish(mut self) -> io::Result<bool> {
        self.spool_responses()?;
        self.journal.checkpoint.revision += i64::from(self.has_news);
        Ok(self.has_news)
    }

    fn spool_responses(&mut self) -> io::Result<()> {
        let responses = std::mem::take(&mut self.responses);
        if responses.is_empty() {
            return Ok(());
        }
        usage::keep_unpriced(&self.unpriced(), responses.values())?;
        self.journal.shared.spool.add(self.journal.instance, &responses)
    }

    fn unpriced(&self) -> PathBuf {
        self.journal.directory.join(UNPRICED)
    }
}
