use std::path::Path;

use agentwire_protocol::terminal::ServerMessage;
use agentwire_pty::{Command, Terminal};
use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};
use tokio::runtime::Handle;

use crate::client::*;

#[tokio::test]
async fn programs_that_end_at_once_lose_neither_status_nor_output() {
    let started: Vec<_> =
        (0..40).map(|code| Terminal::spawn(command(&format!("seq 3000; printf end; exit {code}"))).unwrap()).collect();
    for (code, (terminal, pid, _)) in (0..).zip(started) {
        assert_eq!(patiently(terminal.exited()).await, Some(code));
        assert_eq!(terminal.text(2), "3000\nend");
        assert!(!Path::new(&format!("/proc/{pid}")).exists(), "the child was not reaped");
        let mut late = Client::attach(&terminal, viewer("A", None));
        assert_eq!(late.exit_code().await, Some(code));
        assert_eq!(late.screen.text(2), "3000\nend");
    }
}

#[tokio::test]
async fn a_process_left_behind_does_not_hide_the_exit() {
    // `yes` ends by itself when the terminal closes.
    let (terminal, _) = start("trap '' HUP; yes & read; exit 7");
    patiently(terminal.changed()).await;
    terminal.type_bytes("\n".into()).unwrap();
    assert_eq!(patiently(terminal.exited()).await, Some(7));
}

/// Once every process has closed the terminal, the kernel reports it as ready for ever.
#[tokio::test]
async fn a_terminal_that_is_idle_or_closed_wakes_nothing() {
    for script in ["echo ready; exec sleep 100", "echo ready; exec sleep 100 <&- >&- 2>&-"] {
        let (terminal, pid, _) = Terminal::spawn(command(script)).unwrap();
        let mut client = Client::attach(&terminal, viewer("A", None));
        client.see("ready").await;
        terminal.type_bytes("\x0f".repeat(200_000).into()).unwrap();

        // A runtime with a spinning task never goes a whole pause on a few turns.
        let turns = || Handle::current().metrics().worker_park_count(0);
        let busy = || Handle::current().metrics().worker_total_busy_duration(0);
        let pause = std::time::Duration::from_millis(100);
        patiently(async {
            loop {
                let before = (turns(), busy());
                tokio::time::sleep(pause).await;
                if (1..5).contains(&(turns() - before.0)) && busy() - before.1 < pause / 10 {
                    break;
                }
            }
        })
        .await;

        kill(Pid::from_raw(pid as i32), Signal::SIGKILL).unwrap();
        assert_eq!(client.exit_code().await, Some(128 + 9));
    }
}

#[tokio::test]
async fn a_saved_terminal_shows_its_last_screen_at_its_size() {
    let (terminal, _) = start(r"read; seq 100; printf '\e[31mlast'");
    Client::attach(&terminal, viewer("A", Some((70, 20)))).type_bytes("\r").await;
    patiently(terminal.exited()).await;

    let restored = Terminal::ended(Some(&terminal.save()), None);
    assert_eq!(restored.save(), terminal.save());
    let mut client = Client::attach(&restored, viewer("A", None));
    assert_eq!(client.exit_code().await, None);
    assert_eq!(client.messages[0], ServerMessage::Size { cols: 70, rows: 20 });
    assert_eq!(client.screen.text(200), terminal.text(200));
    assert_eq!(Terminal::ended(Some(b"x"), None).text(9), "");
}

#[tokio::test]
async fn the_environment_is_only_what_was_given() {
    let (terminal, ..) = Terminal::spawn(Command { argv: vec!["env".into()], ..command("") }).unwrap();
    patiently(terminal.exited()).await;
    let text = terminal.text(9);
    // portable-pty adds SHELL.
    assert!(text.lines().filter(|line| !line.starts_with("SHELL=")).eq(["PATH=/usr/bin:/bin"]), "{text}");
}

#[tokio::test]
async fn a_command_that_cannot_start_is_an_error_that_names_the_cause() {
    for (command, cause) in [
        (Command { cwd: "/no/such/place".into(), ..command("") }, "/no/such/place"),
        (Command { argv: vec!["no-such-program".into()], ..command("") }, "no-such-program"),
    ] {
        let error = Terminal::spawn(command).err().unwrap().to_string();
        assert!(error.contains(cause), "{error}");
    }
}
