//! Cuts streams, and has xterm.js judge the outcome: see `tests/oracle` in the repository's root.

use std::{
    io::{BufRead, BufReader, Write},
    process::{Child, ChildStdout, Command, Stdio},
};

use agentwire_terminal::{Depth, Effects, Emulator};
use base64::{Engine, prelude::BASE64_STANDARD};
use fastrand::Rng;
use serde_json::json;

pub const REPOSITORY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

/// The part of a stream between two cuts.
#[derive(Clone)]
pub struct Piece {
    pub uncut: Vec<u8>,
    pub relay: Vec<u8>,
    pub snapshot: Vec<u8>,
}

/// Feeds the stream to the emulator, and takes a snapshot at each of `cuts` random bytes and at the end.
pub fn cut(emulator: &mut Emulator, stream: &[u8], cuts: usize, random: &mut Rng) -> Vec<Piece> {
    let mut offsets: Vec<usize> = (0..cuts).map(|_| random.usize(..=stream.len())).chain([0, stream.len()]).collect();
    offsets.sort();
    let piece = |ends: &[usize]| {
        let (uncut, mut effects) = (stream[ends[0]..ends[1]].to_vec(), Effects::default());
        emulator.feed(&uncut, &mut effects);
        Piece { uncut, relay: effects.relay, snapshot: emulator.snapshot(Depth::Full) }
    };
    offsets.windows(2).map(piece).collect()
}

pub struct Judge {
    node: Child,
    verdicts: BufReader<ChildStdout>,
}

impl Judge {
    pub fn start() -> Self {
        let mut node = Command::new("node")
            .args(["--import", "tsx", "tests/oracle/judge.ts"])
            .current_dir(REPOSITORY)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .expect("this test needs Node");
        Self { verdicts: BufReader::new(node.stdout.take().unwrap()), node }
    }

    /// The first way in which a viewer that attached at a cut differs from the uncut stream.
    pub fn fault(&mut self, emulator: &Emulator, pieces: &[Piece]) -> Option<String> {
        let encode = |bytes| BASE64_STANDARD.encode(bytes);
        let pieces: Vec<_> = pieces
            .iter()
            .map(|it| json!({"uncut": encode(&it.uncut), "relay": encode(&it.relay), "snapshot": encode(&it.snapshot)}))
            .collect();
        let case = json!({"cols": emulator.size().cols(), "rows": emulator.size().rows(), "pieces": pieces});
        let mut verdict = String::new();
        self.node.stdin.as_ref().unwrap().write_all(format!("{case}\n").as_bytes()).unwrap();
        self.verdicts.read_line(&mut verdict).unwrap();
        serde_json::from_str(&verdict).expect("the oracle has failed; has `npm ci` been run?")
    }
}

impl Drop for Judge {
    fn drop(&mut self) {
        // This closes its input first, which ends it.
        self.node.wait().unwrap();
    }
}
