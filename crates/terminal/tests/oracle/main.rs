//! In xterm.js, a snapshot and the rest of a stream must equal the uncut stream: cells, cursor and modes.
//!
//! `ORACLE_SEEDS=5000` makes a longer run.

mod judge;
mod streams;

use std::{env, fs, ops::Range};

use agentwire_terminal::{Depth, Effects, Emulator, HISTORY_ROWS, Size};
use fastrand::Rng;
use judge::{Judge, Piece, REPOSITORY, cut};
use streams::Generator;

fn seeds() -> Range<u64> {
    0..env::var("ORACLE_SEEDS").map_or(300, |count| count.parse().unwrap())
}

/// Small, so that most actions meet an edge.
fn small_size(random: &mut Rng) -> Size {
    Size::clamped(random.u16(2..24), random.u16(2..9))
}

#[track_caller]
fn assert_exact(judge: &mut Judge, emulator: &Emulator, pieces: &[Piece], name: &str) {
    if let Some(fault) = judge.fault(emulator, pieces) {
        panic!("{name}, {:?}: {fault}", emulator.size());
    }
}

#[test]
fn captures_of_real_agents() {
    let mut judge = Judge::start();
    for (seed, agent) in (0..).zip(["claude", "codex", "gemini", "opencode"]) {
        let capture = fs::read(format!("{REPOSITORY}/tests/captures/{agent}.raw")).unwrap();
        let mut emulator = Emulator::new(Size::clamped(120, 40));
        let pieces = cut(&mut emulator, &capture, 40, &mut Rng::with_seed(seed));
        assert_exact(&mut judge, &emulator, &pieces, agent);
    }
}

#[test]
fn generated_streams() {
    let mut judge = Judge::start();
    for seed in seeds() {
        let random = &mut Rng::with_seed(seed);
        let size = small_size(random);
        let (stream, mut emulator) = (Generator { random, size }.tame(120), Emulator::new(size));
        let pieces = cut(&mut emulator, stream.as_bytes(), 6, random);
        assert_exact(&mut judge, &emulator, &pieces, &format!("seed {seed}"));
    }
}

#[test]
fn more_lines_than_the_history_holds() {
    let (random, size) = (&mut Rng::with_seed(1), Size::clamped(30, 10));
    let (stream, mut emulator) = (Generator { random, size }.log(2 * HISTORY_ROWS), Emulator::new(size));
    let pieces = cut(&mut emulator, stream.as_bytes(), 4, random);
    assert_exact(&mut Judge::start(), &emulator, &pieces, "a long log");
}

/// Terminals disagree about such output, and about reflow, so the measure is a viewer that was there from the start.
#[test]
fn garbage_after_a_resize() {
    let mut judge = Judge::start();
    for seed in seeds() {
        let random = &mut Rng::with_seed(seed);
        let mut emulator = Emulator::new(small_size(random));
        for _ in 0..random.u8(..3) {
            emulator.feed(&Generator { random, size: emulator.size() }.wild(40), &mut Effects::default());
            emulator.resize(small_size(random));
        }
        let start = emulator.snapshot(Depth::Full);
        let stream = Generator { random, size: emulator.size() }.wild(120);
        let mut pieces = cut(&mut emulator, &stream, 6, random);
        pieces.iter_mut().for_each(|piece| piece.uncut = piece.relay.clone());
        pieces[0].uncut.splice(..0, start);
        assert_exact(&mut judge, &emulator, &pieces, &format!("seed {seed}"));
    }
}

#[test]
fn the_oracle_notices_each_part_that_a_snapshot_lacks() {
    let stream = "history\r\n\r\n\r\n\r\nwraps here\x1b[3g\x1b[3G\x1bH\x1b[?1049h\x1b]2;title\x07\x1b[2;4r\x1b[?1006h\x1b[?25l\
                  \x1b[5 q\x1b[?2004h\x1b]8;;https://example.com\x07l\x1b]8;;\x07\x1b[31m漢e\u{301}\x1b[2;8H\x1b[32mx\x1b[1m";
    let mut emulator = Emulator::new(Size::clamped(8, 4));
    let whole = cut(&mut emulator, stream.as_bytes(), 0, &mut Rng::with_seed(0)).remove(0);
    let mut judge = Judge::start();
    assert_exact(&mut judge, &emulator, std::slice::from_ref(&whole), "the whole snapshot");

    let snapshot = String::from_utf8(whole.snapshot.clone()).unwrap();
    for (part, broken) in [
        ("\x1bc", ""),
        ("history\r\n", ""),
        ("wraps he", "wraps he\r\n"),
        ("\x1b[3g", ""),
        ("\x1b[?1049h", ""),
        ("title", ""),
        ("\x1b[2;4r", ""),
        ("\x1b[?1006h", ""),
        ("\x1b[?25l", ""),
        ("\x1b[5 q", ""),
        ("\x1b[?2004h", ""),
        ("example.com", "example.org"),
        ("31m", "m"),
        ("\u{301}", ""),
        ("1;32m", "32m"),
        ("1;32m", "1;32m\x1b[2;8H"),
    ] {
        let piece = Piece { snapshot: snapshot.replace(part, broken).into(), ..whole.clone() };
        assert!(judge.fault(&emulator, &[piece]).is_some(), "{part:?} as {broken:?} went unnoticed in {snapshot:?}");
    }
}
