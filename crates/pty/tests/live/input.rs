use std::fs;

use agentwire_pty::{InputFull, Signal};
use bytes::Bytes;

use crate::client::*;

#[tokio::test]
async fn a_paste_larger_than_the_queue_arrives_whole() {
    let (directory, mut random) = (tempfile::tempdir().unwrap(), fastrand::Rng::with_seed(1));
    let file = directory.path().join("pasted");
    let mut paste = vec![0; 10 << 20];
    random.fill(&mut paste);
    let (terminal, _) = start(&format!("stty raw -echo; echo ready; head -c {} >{}", paste.len(), file.display()));
    let mut client = Client::attach(&terminal, viewer("A", None));
    client.see("ready").await;
    for part in paste.chunks(1 << 20) {
        client.type_bytes(part.to_vec()).await;
    }
    assert_eq!(patiently(terminal.exited()).await, Some(0));
    assert!(fs::read(file).unwrap() == paste);
}

#[tokio::test]
async fn ctrl_c_gets_past_input_that_nobody_reads() {
    let (terminal, _) = start("stty -echo; echo ready; exec sleep 100");
    wait_for_text(&terminal, "ready").await;
    let lines = Bytes::from("a line\n".repeat(100_000));
    let refusal = (0..100).find_map(|_| terminal.type_bytes(lines.clone()).err());
    assert_eq!(refusal, Some(InputFull));

    terminal.type_bytes("\x03".into()).unwrap();
    assert_eq!(patiently(terminal.exited()).await, Some(130));
}

#[tokio::test]
async fn ctrl_c_discards_a_queued_paste_and_closes_its_bracket() {
    let (terminal, _) =
        start(r#"stty raw -echo; echo ready; head -1 | { read -r it; echo "<${#it} ${it: -5}>" | cat -v; }"#);
    wait_for_text(&terminal, "ready").await;
    for input in [format!("\x1b[200~{}\x1b[201~", "x".repeat(3_000_000)), "\x03".into(), "\n".into()] {
        terminal.type_bytes(input.into()).unwrap();
    }
    wait_for_text(&terminal, " 201~^C>").await;
    let text = terminal.text(1);
    let length: usize = text.split(['<', ' ']).rev().nth(1).unwrap().parse().unwrap();
    assert!(length < 1_000_000, "{text}");
}

#[tokio::test]
async fn a_viewer_that_reads_nothing_can_still_stop_a_flood() {
    let (terminal, _) = start("exec yes");
    let mut client = Client::attach(&terminal, agentwire_protocol::runner::Viewer { acks: false, ..viewer("A", None) });
    for _ in 0..50 {
        patiently(terminal.changed()).await;
        terminal.save();
    }
    client.type_bytes("\x03").await;
    assert_eq!(patiently(terminal.exited()).await, Some(130));
}

#[tokio::test]
async fn signals_tell_of_states_titles_and_enter() {
    let (terminal, mut signals) = start(r"printf '\e[?2004h\e]7501;state=idle\e\\\e]0;hello\a'; read");
    assert_eq!(patiently(signals.recv()).await, Some(Signal::Osc { code: 7501, payload: "state=idle".into() }));
    assert_eq!(patiently(signals.recv()).await, Some(Signal::Title("hello".into())));
    assert!(terminal.bracketed_paste());
    let mut client = Client::attach(&terminal, viewer("A", None));
    client.type_bytes("x").await;
    client.type_bytes("\r").await;
    assert_eq!(patiently(signals.recv()).await, Some(Signal::Submitted));
    assert_eq!(patiently(signals.recv()).await, None);
}
