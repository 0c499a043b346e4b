//! A program's output, a viewer's messages, and the frames between a server and a runner.

use std::time::{Duration, Instant};

use agentwire_protocol::{
    json,
    runner::{
        FromRunner, Hello, ToRunner,
        wire::{Codec, Frame},
    },
    terminal::{ClientMessage, ServerMessage},
};
use agentwire_terminal::{Depth, Effects, Emulator, Pacer, Signal, Size, Step};
use bytes::{Bytes, BytesMut};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;
use tokio_util::codec::{Decoder, Encoder};

use crate::{Target, files, lines};

const OUTPUT_SEED_BYTES: usize = 2000;

pub fn targets() -> Vec<Target> {
    let captures = files("tests/captures", ".raw");
    let output = captures.iter().flat_map(|capture| capture.chunks(OUTPUT_SEED_BYTES)).map(Vec::from).collect();
    let messages = Vec::from_iter(lines(&files("tests/fuzz/seeds", "runner.jsonl").concat()).map(Vec::from));
    let framed = |pair: &[Vec<u8>]| encode([Frame::Json(pair[0].clone().into()), Frame::Bytes(pair[1].clone().into())]);
    vec![
        Target::new("terminal-output", output, feed_output),
        Target::new("terminal-viewer", files("tests/fuzz/seeds", "viewer.jsonl"), feed_viewer),
        Target::new("runner-frames", messages.windows(2).map(framed).collect(), feed_frames),
        Target::new("runner-messages", messages.clone(), feed_message),
        Target::new("json", messages, feed_json),
    ]
}

/// The sizes follow from the input's first bytes, and are small, since faults lie at the edges.
fn feed_output(input: &[u8]) -> bool {
    let mut random = fastrand::Rng::with_seed(input.iter().take(8).map(|&byte| u64::from(byte)).product());
    let mut size = || Size::clamped(random.u16(..40), random.u16(..12));
    let (mut emulator, mut effects) = (Emulator::new(size()), Effects::default());
    for piece in input.chunks(input.len() / 3 + 1) {
        emulator.feed(piece, &mut effects);
        emulator.cropped(size());
        emulator.overlay(emulator.cursor_row(), None);
        emulator.resize(size());
    }
    for (adapter, signal) in
        agentwire_agents::registry().iter().flat_map(|it| effects.signals.iter().map(move |signal| (it, signal)))
    {
        match signal {
            Signal::Title(title) => drop(adapter.read_title(title)),
            Signal::Osc { code, payload } => drop(adapter.read_osc(*code, payload)),
        }
    }
    assert!(str::from_utf8(&effects.relay).is_ok(), "viewers get whole characters");
    let mut viewer = Emulator::new(emulator.size());
    viewer.feed(&emulator.snapshot(Depth::Full), &mut Effects::default());
    assert_eq!(viewer.cursor_row(), emulator.cursor_row());
    !emulator.text(100).is_empty()
}

fn feed_viewer(input: &[u8]) -> bool {
    let mut now = Instant::now();
    let (mut emulator, mut pacer) = (Emulator::new(Size::clamped(20, 5)), Pacer::new(true, now));
    let messages = Vec::from_iter(lines(input).filter_map(|line| serde_json::from_slice(line).ok()));
    for message in &messages {
        now += Duration::from_millis(10);
        pacer.push(&[b'x'; 5000]);
        if let Step::Paint(depth) = pacer.next(now) {
            pacer.painted(depth, 5000, now);
        }
        match *message {
            ClientMessage::Ack { bytes } => pacer.ack(bytes, now),
            ClientMessage::Resize { cols, rows } => emulator.resize(Size::clamped(cols, rows)),
        }
    }
    !messages.is_empty()
}

fn encode(frames: impl IntoIterator<Item = Frame>) -> Vec<u8> {
    let mut stream = BytesMut::new();
    frames.into_iter().for_each(|frame| Codec.encode(frame, &mut stream).unwrap());
    stream.into()
}

fn feed_frames(input: &[u8]) -> bool {
    let mut buffer = BytesMut::from(input);
    let frames = Vec::from_iter(std::iter::from_fn(|| Codec.decode(&mut buffer).ok()?));
    assert!(Bytes::copy_from_slice(input).starts_with(&encode(frames.clone())), "no byte is lost or made up");
    !frames.is_empty()
}

fn feed_message(input: &[u8]) -> bool {
    /// What is read is written so that it is read alike.
    fn read<T: Serialize + DeserializeOwned>(input: &[u8]) -> Option<T> {
        let message: T = serde_json::from_slice(input).ok()?;
        let written = serde_json::to_string(&message).unwrap();
        assert_eq!(serde_json::to_string(&serde_json::from_str::<T>(&written).unwrap()).unwrap(), written);
        Some(message)
    }
    if let Some(FromRunner::Ask(ask)) = read(input) {
        crate::texts::judge(&ask.call);
        return true;
    }
    read::<Hello>(input).is_some() | read::<ToRunner>(input).is_some() | read::<ServerMessage>(input).is_some()
}

fn feed_json(input: &[u8]) -> bool {
    let mended = json::mend(input);
    assert_eq!(json::mend(mended.as_bytes()), mended);
    let Ok(value) = serde_json::from_slice::<Value>(input) else { return false };
    let after: Value = serde_json::from_str(&mended).expect("mending breaks nothing");
    assert_eq!(after == value, depth(&value) <= json::MAX_DEPTH);
    assert!(depth(&after) <= json::MAX_DEPTH);
    true
}

fn depth(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Value::Object(fields) => 1 + fields.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}
