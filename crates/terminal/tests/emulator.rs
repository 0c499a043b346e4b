//! What the oracle cannot judge: answers, signals, text, reflow, and bounds on hostile output.

use agentwire_terminal::{Depth, Effects, Emulator, HISTORY_ROWS, Signal, Size};

fn feed(emulator: &mut Emulator, output: impl AsRef<[u8]>) -> Effects {
    let mut effects = Effects::default();
    emulator.feed(output.as_ref(), &mut effects);
    effects
}

fn after(cols: u16, rows: u16, output: impl AsRef<[u8]>) -> (Emulator, Effects) {
    let mut emulator = Emulator::new(Size::clamped(cols, rows));
    let effects = feed(&mut emulator, output);
    (emulator, effects)
}

fn lossy(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into()
}

#[test]
fn a_query_gets_its_answer_and_never_reaches_a_viewer() {
    for (query, answer) in [
        ("\x1b[c", "\x1b[?1;2c"),
        ("\x1b[>c", "\x1b[>0;276;0c"),
        ("\x1b[5n", "\x1b[0n"),
        ("\x1b[6n", "\x1b[3;7R"),
        ("\x1b[?6n", "\x1b[?3;7R"),
        ("\x1b[18t", "\x1b[8;24;80t"),
        ("\x1b[4$p", "\x1b[4;2$y"),
        ("\x1b[?2004$p", "\x1b[?2004;1$y"),
        ("\x1b[?2026$p", "\x1b[?2026;2$y"),
        ("\x1b[?2031$p", "\x1b[?2031;0$y"),
        ("\x1b[>q", concat!("\x1bP>|AgentWire(", env!("CARGO_PKG_VERSION"), ")\x1b\\")),
        ("\x1b]11;?\x07", "\x1b]11;rgb:0b0b/1212/1010\x07"),
        ("\x1b]4;196;?\x1b\\", "\x1b]4;196;rgb:ffff/0000/0000\x1b\\"),
        ("\x1b]7501;?\x1b\\", "\x1b]7501;?\x1b\\"),
        ("\x1bP$qm\x1b\\", "\x1bP0$r\x1b\\"),
        ("\x1bP+q544e\x1b\\", "\x1bP0+r\x1b\\"),
        ("\x1b]52;c;?\x07", ""),
        ("\x1b[21t", ""),
        ("\x1b[?u", ""),
        ("\x1b_Ga=q\x1b\\", ""),
        ("\x05", ""),
        ("\u{9b}", ""),
    ] {
        let (mut emulator, _) = after(80, 24, "\x1b[?2004h\x1b[3;7H");
        let effects = feed(&mut emulator, query);
        assert_eq!((lossy(&effects.replies), lossy(&effects.relay)), (answer.into(), "".into()), "{query:?}");
    }
}

#[test]
fn a_program_may_write_to_the_clipboard() {
    assert_eq!(lossy(&after(80, 24, "\x1b]52;c;aGk=\x07").1.relay), "\x1b]52;c;aGk=\x1b\\");
}

#[test]
fn states_marks_and_titles_become_signals() {
    let (_, effects) =
        after(80, 24, "\x1b]7501;state=idle:app=x\x1b\\\x1b]133;D;0\x07\x1b]2;a;b\x07\x1b[22t\x1b]0;c\x07\x1b[23t");
    let osc = |code, payload: &str| Signal::Osc { code, payload: payload.into() };
    let title = |title: &str| Signal::Title(title.into());
    assert_eq!(
        effects.signals,
        [osc(7501, "state=idle:app=x"), osc(133, "D;0"), title("a;b"), title("c"), title("a;b")]
    );
}

#[test]
fn the_outcome_does_not_depend_on_where_output_is_cut() {
    let output = "éa€\x1b[1;31m漢e\u{301}🫠\x1b]0;é\x07ż1€".as_bytes();
    let (whole, expected) = after(5, 3, output);
    for cut in 0..output.len() {
        let (mut emulator, mut effects) = after(5, 3, &output[..cut]);
        emulator.feed(&output[cut..], &mut effects);
        assert_eq!(lossy(&effects.relay), lossy(&expected.relay), "cut at {cut}");
        assert_eq!(emulator.snapshot(Depth::Full), whole.snapshot(Depth::Full), "cut at {cut}");
    }
}

#[test]
fn the_cursor_is_restored_to_its_place_on_the_screen_after_a_scroll() {
    let (_, effects) = after(10, 3, "\x1b[2;4H\x1b7\n\n\n\n\x1b8\x1b[6n");
    assert_eq!(lossy(&effects.replies), "\x1b[2;4R");
    assert!(effects.relay.ends_with(b"\x1b[2;4H"));
}

#[test]
fn text_joins_soft_wraps_and_has_no_escapes() {
    let (emulator, _) = after(6, 3, "one\r\n\x1b[31mtwo is a long line\x1b[m\r\n\r\nabcde漢字  \r\n");
    assert_eq!(emulator.text(9), "one\ntwo is a long line\n\nabcde漢字");
    assert_eq!(emulator.text(1), "abcde漢字");
    assert_eq!(emulator.text(0), "");
}

#[test]
fn the_history_keeps_its_newest_rows() {
    let (emulator, _) = after(80, 10, (1..=5000).map(|line| format!("\r\n{line}")).collect::<String>());
    assert!(emulator.text(usize::MAX).lines().count() < HISTORY_ROWS + 100);
    let text = emulator.text(HISTORY_ROWS + 10);
    assert!(text.lines().map(|line| line.parse::<usize>().unwrap()).eq(5000 - HISTORY_ROWS - 9..=5000));
    assert!(!lossy(&emulator.snapshot(Depth::Screen)).contains("4990"));
}

#[test]
fn a_resize_wraps_lines_again_and_the_cursor_follows() {
    let lines = "a line of some length\n漢字漢字漢字漢字\n$";
    let (mut emulator, _) = after(30, 8, lines.replace('\n', "\r\n"));
    for (cols, rows, position) in [(9, 8, "\x1b[6;2R"), (30, 8, "\x1b[3;2R"), (30, 2, "\x1b[2;2R")] {
        emulator.resize(Size::clamped(cols, rows));
        assert_eq!(emulator.text(9), lines);
        assert_eq!(lossy(&feed(&mut emulator, "\x1b[6n").replies), position);
    }
}

#[test]
fn the_shell_goes_on_at_its_prompt_after_a_resize_under_a_full_screen_program() {
    let (mut emulator, _) = after(30, 8, "a line of some length\r\n$ \x1b[?1049heditor");
    emulator.resize(Size::clamped(9, 8));
    feed(&mut emulator, "\x1b[?1049lnext");
    assert_eq!(emulator.text(9), "a line of some length\n$ next");
}
