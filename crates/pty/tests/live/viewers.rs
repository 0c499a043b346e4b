use agentwire_protocol::{runner::Viewer, terminal::ServerMessage};
use agentwire_terminal::{Depth, HISTORY_ROWS, Size};

use crate::client::*;

/// Prints its size for each line that it reads.
const SIZES: &str =
    r#"stty -echo; echo ready; while read -r line; do [ "$line" = q ] && exit; echo "$line: $(stty size)"; done"#;

#[tokio::test]
async fn a_query_gets_one_answer_with_any_number_of_viewers() {
    for count in [0, 1, 3] {
        // A second answer to the first query would come before the answer to the last.
        let (terminal, _) =
            start(r#"stty -icanon -echo; echo ready; read; printf '\e[6n\e[5n'; read -rd n it; echo "<${it//$'\e'}>""#);
        let mut clients: Vec<_> = (0..count).map(|_| Client::attach(&terminal, viewer("A", None))).collect();
        wait_for_text(&terminal, "ready").await;
        for client in &mut clients {
            client.see("ready").await;
        }
        terminal.type_bytes("\n".into()).unwrap();
        wait_for_text(&terminal, "<[2;1R[0>").await;
        for client in &mut clients {
            client.exit_code().await;
            assert_eq!(client.replies, b"");
        }
    }
}

#[tokio::test]
async fn the_last_to_type_sets_the_size_and_watching_never_does() {
    let (terminal, _) = start(SIZES);
    let mut desk = Client::attach(&terminal, viewer("A", Some((100, 30))));
    let mut phone = Client::attach(&terminal, viewer("B", Some((50, 20))));
    desk.see("ready").await;
    assert_eq!(desk.messages[0], ServerMessage::Size { cols: 120, rows: 40 });

    desk.see_viewers(&["A", "B"]).await;
    phone.resize(45, 25).await;
    phone.type_bytes("\x1b[I").await;
    phone.type_bytes("\x1b[<64;1;1M").await;
    // A viewer leaves the list only after all that it sent was handled.
    drop(phone);
    desk.see_viewers(&["A"]).await;
    terminal.type_bytes("watched\n".into()).unwrap();
    desk.see("watched: 40 120").await;

    let mut phone = Client::attach(&terminal, viewer("B", Some((50, 20))));
    desk.type_bytes("desk\r").await;
    desk.see("desk: 30 100").await;
    phone.type_bytes("phone\r").await;
    desk.see("phone: 20 50").await;
    phone.resize(60, 10).await;
    desk.read_until(|desk| desk.screen.size() == Size::clamped(60, 10)).await;
    desk.type_bytes("").await;
    phone
        .read_until(|phone| phone.screen.size() == Size::clamped(100, 30) && phone.screen.text(9).contains("phone"))
        .await;

    drop((desk, phone));
    terminal.type_bytes("alone\nq\n".into()).unwrap();
    wait_for_text(&terminal, "alone: 30 100").await;
}

#[tokio::test]
async fn sizes_are_clamped() {
    let (terminal, _) = start(SIZES);
    let mut client = Client::attach(&terminal, viewer("A", Some((0, 0))));
    client.see("ready").await;
    client.type_bytes("").await;
    client.read_until(|client| client.messages.contains(&ServerMessage::Size { cols: 2, rows: 2 })).await;
    client.resize(u16::MAX, u16::MAX).await;
    client.type_bytes("huge\rq\r").await;
    client.see("huge: 256 512").await;
}

#[tokio::test]
async fn a_viewer_who_may_not_type_changes_nothing() {
    let (terminal, _) = start(SIZES);
    let mut owner = Client::attach(&terminal, viewer("A", None));
    let mut guest = Client::attach(&terminal, Viewer { may_type: false, ..viewer("B", Some((50, 20))) });
    owner.see("ready").await;
    owner.see_viewers(&["A", "B"]).await;
    guest.see_viewers(&["A", "B"]).await;
    guest.type_bytes("guest\r").await;
    guest.resize(30, 10).await;
    drop(guest);
    owner.see_viewers(&["A"]).await;

    owner.type_bytes("owner\rq\r").await;
    owner.exit_code().await;
    assert_eq!(owner.screen.text(9), "ready\nowner: 40 120");
}

#[tokio::test(flavor = "multi_thread")]
async fn viewers_that_attach_at_once_during_output_all_end_with_the_same_picture() {
    let (terminal, _) =
        start(r#"for ((n = 1; n < 1900; n++)); do printf '\e[3%dm%d\n' $((n % 8)) $n; ((n % 100)) || read -s; done"#);
    let mut clients = Vec::new();
    for round in 1..19 {
        wait_for_text(&terminal, &format!("{round}00")).await;
        terminal.type_bytes("\n".into()).unwrap();
        clients.extend([(); 2].map(|()| Client::attach(&terminal, viewer("A", None))));
    }
    patiently(terminal.exited()).await;
    for client in &mut clients {
        client.exit_code().await;
        assert!(terminal.save().ends_with(&client.screen.snapshot(Depth::Full)));
    }
}

#[tokio::test]
async fn a_stalled_viewer_holds_up_nobody_and_catches_up_with_its_history() {
    let (terminal, _) = start("read; seq 400000; read; echo last");
    let mut stalled = [true, false].map(|acks| Client::attach(&terminal, Viewer { acks, ..viewer("A", None) }));
    let mut live = Client::attach(&terminal, viewer("B", None));
    live.see_viewers(&["A", "A", "B"]).await;
    live.type_bytes("\r").await;
    live.see("400000").await;

    for client in &mut stalled {
        client.read_until(|client| client.screen.text(HISTORY_ROWS) == terminal.text(HISTORY_ROWS)).await;
    }
    stalled[0].type_bytes("\r").await;
    stalled[1].see("last").await;
}
