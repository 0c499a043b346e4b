use std::io::Write;

use agentwire_agents::{Log, find};
use agentwire_protocol::{
    api::{EntryKind, TodoStatus, ToolStatus, TranscriptEntry},
    runner::{UsageBatch, UsageRecord},
};
use serde_json::json;

use super::*;

const RECORDED: &str = include_str!("../../../agents/fixtures/claude/transcript.jsonl");
const INSTANCE: Uuid = Uuid::nil();

/// A home with one transcript of Claude's, and a runner's state beside it.
struct Site {
    root: tempfile::TempDir,
    journals: Journals,
}

impl Site {
    async fn new(earlier: Option<Earlier>) -> Self {
        let root = tempfile::tempdir().unwrap();
        fs::create_dir(root.path().join("home")).unwrap();
        let site = Self { journals: Self::open(root.path()), root };
        let journal = site.journals.begin(INSTANCE, find("claude").unwrap(), earlier).await.unwrap();
        let logs =
            [("main.jsonl", false), ("subagents", true)].map(|(path, subagent)| Log { path: path.into(), subagent });
        journal.run(|journal| journal.add(Vec::new(), logs.into())).await.unwrap();
        site
    }

    fn open(root: &Path) -> Journals {
        Journals::open(&root.join("state"), Home::at(&root.join("home"))).unwrap()
    }

    fn append(&self, name: &str, bytes: impl AsRef<[u8]>) {
        let path = self.root.path().join("home").join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::OpenOptions::new().append(true).create(true).open(path).unwrap().write_all(bytes.as_ref()).unwrap();
    }

    /// All pages, oldest entry first.
    async fn entries(&self) -> Vec<TranscriptEntry> {
        let (mut entries, mut before) = (Vec::new(), None);
        loop {
            let page = self.journals.page(INSTANCE, TranscriptPart::Before(before), 3).await.unwrap();
            entries.splice(..0, page.items.into_iter().map(|placed| placed.entry));
            before = page.next_cursor.map(|cursor| cursor.parse().unwrap());
            if before.is_none() {
                return entries;
            }
        }
    }

    /// What a server would hold after every batch.
    fn usage(&self) -> Vec<UsageRecord> {
        let mut paths: Vec<_> =
            fs::read_dir(self.root.path().join("state/usage")).unwrap().map(|file| file.unwrap().path()).collect();
        paths.sort();
        let batches = paths.iter().map(|path| serde_json::from_slice::<UsageBatch>(&fs::read(path).unwrap()).unwrap());
        let latest: usage::Responses =
            batches.flat_map(|batch| batch.records).map(|record| (record.key.clone(), record)).collect();
        latest.into_values().collect()
    }
}

fn said(id: &str, text: &str) -> String {
    let message =
        json!({"id": id, "model": "m", "content": [{"type": "text", "text": text}], "usage": {"input_tokens": 1}});
    format!("{}\n", json!({"type": "assistant", "uuid": id, "timestamp": chrono::Utc::now(), "message": message}))
}

#[tokio::test]
async fn a_recorded_transcript_gives_the_same_however_it_arrives_and_whenever_the_runner_restarts() {
    let whole = Site::new(None).await;
    whole.append("main.jsonl", RECORDED);
    let (entries, usage) = (whole.entries().await, whole.usage());
    let outline: Vec<_> = entries.iter().take(4).map(|entry| (entry.kind, &*entry.text)).collect();
    use EntryKind::*;
    assert_eq!(
        outline,
        [(User, "Create a file #run:shell"), (Assistant, "Running it."), (Tool, "ok"), (Assistant, "Done.")]
    );
    assert_eq!(
        entries[2].tool.as_ref().map(|tool| (&*tool.operation, tool.status)),
        Some(("Bash", ToolStatus::Succeeded))
    );
    let todos = whole.journals.todos(INSTANCE).await.unwrap();
    assert_eq!(
        Vec::from_iter(todos.iter().map(|todo| (&*todo.text, todo.status))),
        [("Write tests", TodoStatus::InProgress)]
    );
    assert_eq!(Vec::from_iter(usage.iter().map(|record| record.tokens.total())), [192; 5]);
    assert!((usage.iter().filter_map(|record| record.cost_usd).sum::<f64>() - 0.008076).abs() < 1e-9);

    for seed in 0..5 {
        let (mut random, mut site, mut rest) =
            (fastrand::Rng::with_seed(seed), Site::new(None).await, RECORDED.as_bytes());
        while !rest.is_empty() {
            site.append("main.jsonl", rest.split_off(..random.usize(..6000).min(rest.len())).unwrap());
            site.journals.todos(INSTANCE).await.unwrap();
            if random.bool() {
                site.journals = Site::open(site.root.path());
            }
        }
        assert_eq!((&site.entries().await, &site.usage()), (&entries, &usage), "seed {seed}");
        assert_eq!(site.journals.todos(INSTANCE).await.unwrap(), todos, "seed {seed}");
    }
}

#[tokio::test]
async fn a_row_is_read_once_and_not_after_the_run() {
    let site = Site::new(None).await;
    let first = said("a", "first");
    site.append("main.jsonl", &first);
    site.entries().await;
    // The same inode and length, so only a reader that went back would see this.
    fs::write(site.root.path().join("home/main.jsonl"), first.replace("first", "later")).unwrap();
    site.append("main.jsonl", said("b", "second"));
    site.append("subagents/deep/agent.jsonl", said("c", "aside"));
    site.journals.of(INSTANCE).close().await.unwrap();
    site.append("main.jsonl", said("d", "of another instance"));

    assert_eq!(Vec::from_iter(site.entries().await.into_iter().map(|entry| entry.text)), ["first", "second"]);
    site.journals.forget(INSTANCE).await.unwrap();
    assert_eq!(site.entries().await, []);
    assert_eq!(Vec::from_iter(site.usage().into_iter().map(|record| record.key)), ["a", "b", "c"]);
}

#[tokio::test]
async fn a_fork_shows_its_history_and_pays_only_for_its_own() {
    let inherited = said("a", "before");
    let site = Site::new(Some(Earlier { id: String::new(), file: None, forked: true })).await;
    site.append("main.jsonl", inherited + &said("b", "after"));
    assert_eq!(site.entries().await.len(), 2);
    assert_eq!(Vec::from_iter(site.usage().into_iter().map(|record| record.key)), ["b"]);
}

#[tokio::test]
async fn damaged_and_oversized_rows_cost_only_themselves() {
    let site = Site::new(None).await;
    site.append("main.jsonl", b"{\"type\": \"assistant\"}\n\xff\0\n\n");
    site.append("main.jsonl", [&vec![b'x'; 33 << 20][..], said("a", "in a row that is too long").as_bytes()].concat());
    site.append("main.jsonl", said("b", &"é".repeat(100_000)));
    site.journals.of(INSTANCE).close().await.unwrap();
    let [entry] = &site.entries().await[..] else { panic!("expected one entry") };
    assert_eq!((entry.truncated, entry.text.len()), (true, 64 << 10));
}

#[tokio::test]
async fn nothing_outside_the_home_is_read() {
    let site = Site::new(None).await;
    site.append("../secret.jsonl", said("a", "secret"));
    std::os::unix::fs::symlink("../secret.jsonl", site.root.path().join("home/main.jsonl")).unwrap();
    nix::unistd::mkfifo(&site.root.path().join("home/subagents"), nix::sys::stat::Mode::S_IRWXU).unwrap();
    assert_eq!((site.entries().await, site.usage()), (Vec::new(), Vec::new()));
}
