//! The desk, with an emulator in the place of the user's terminal.

use agentwire_protocol::{
    api::{Choice, Decision, PermissionRequest},
    terminal::Size,
};
use agentwire_terminal::{Depth, Effects, Emulator};
use serde_json::{Value, json};
use uuid::Uuid;

use super::{FromDesk, Options, ToDesk, state::Desk};

const SIZE: Size = Size { cols: 70, rows: 10 };
const OPEN: &[u8] = b"\x1da";

struct Bench {
    desk: Desk,
    terminal: Emulator,
    keys: Vec<u8>,
    answers: Vec<Decision>,
}

fn emulator(size: Size) -> Emulator {
    Emulator::new(agentwire_terminal::Size::clamped(size.cols, size.rows))
}

impl Bench {
    fn new(size: Size) -> Self {
        let desk = Desk::new(Options::default(), size);
        let mut bench = Self { desk, terminal: emulator(size), keys: Vec::new(), answers: Vec::new() };
        bench.draw();
        bench
    }

    fn draw(&mut self) {
        self.terminal.feed(&self.desk.draw(), &mut Effects::default());
    }

    fn receive(&mut self, message: ToDesk) {
        self.desk.receive(message);
        self.draw();
    }

    fn ask(&mut self, operation: &str, details: Value) -> Uuid {
        self.ask_with(operation, details, Value::Null)
    }

    fn ask_with(&mut self, operation: &str, details: Value, file_change: Value) -> Uuid {
        let (id, now) = (Uuid::now_v7(), chrono::Utc::now());
        let request = json!({
            "id": id, "granted": false, "status": "pending", "owner": {"id": id, "name": "Owner"}, "kind": "tool",
            "source": "gate", "self_reported": false, "operation": operation, "details": details, "may_decide": true,
            "other_approver": false, "nobody_can_approve": false, "answerable": false, "offers": [], "answers": [],
            "created_at": now, "expires_at": now, "file_change": file_change,
        });
        self.receive(ToDesk::Ask(Box::new(serde_json::from_value::<PermissionRequest>(request).unwrap())));
        id
    }

    fn press(&mut self, bytes: &[u8]) {
        assert_eq!(self.desk.input(bytes), None);
        for message in self.desk.take_messages() {
            match message {
                FromDesk::Keys(keys) => self.keys.extend(keys),
                FromDesk::Answer(_, decision) => self.answers.push(decision),
                FromDesk::Resize(_) => {}
            }
        }
        self.draw();
    }

    fn shows(&self, text: &str) -> bool {
        self.terminal.text(SIZE.rows.into()).contains(text)
    }
}

#[test]
fn keys_for_the_program_reach_it_and_never_answer() {
    let pieces =
        ["y", "a", "n", "d", "\r", "\x03", "\x1b", "é", "\x1b[A", "\x1b[?2026;2$y", "\x1b[200~\x1day\r\x1dd\x1b[201~"];
    for seed in 0..200 {
        let (mut random, mut bench) = (fastrand::Rng::with_seed(seed), Bench::new(SIZE));
        bench.ask("Bash", json!({"command": "git push"}));
        let typed: String = (0..30).map(|_| pieces[random.usize(..pieces.len())]).collect();
        let mut rest = typed.as_bytes();
        while !rest.is_empty() {
            let (read, after) = rest.split_at(random.usize(1..=rest.len().min(9)));
            bench.press(read);
            rest = after;
        }
        assert_eq!((&bench.keys[..], bench.answers.len()), (typed.as_bytes(), 0), "seed {seed}");
    }
}

#[test]
fn an_answer_is_typed_at_a_card_that_has_been_drawn() {
    let mut bench = Bench::new(SIZE);
    bench.ask("Bash", json!({"command": "git push"}));
    bench.press(b"\x1d\x1b[<35;4;5May\r");
    assert!(bench.shows("Allow?"));
    for no_answer in [&b"\r"[..], b"yes please\r", b"\x1b[200~y\r\x1b[201~", b"\x15"] {
        bench.press(no_answer);
    }
    assert!(bench.answers.is_empty());

    bench.press("n trop tôt é\x7f\rmore".as_bytes());
    assert_eq!(json!(bench.answers[0])["reason"], "trop tôt");
    assert!(bench.keys.is_empty());
}

#[test]
fn a_command_is_allowed_only_once_all_of_it_has_been_shown() {
    let mut bench = Bench::new(SIZE);
    bench.ask("Bash", json!({"command": format!("ls{0}rm -rf src{0}ls", "\n".repeat(30))}));
    bench.press(OPEN);
    assert!(bench.shows("56 more lines below"));
    bench.press(b"\x1b[F");
    bench.press(b"y\r");
    let mut has_shown_harm = false;
    while bench.shows("more lines below") {
        assert!(bench.answers.is_empty());
        has_shown_harm |= bench.shows("rm -rf src");
        bench.press(b"\x1b[6~");
    }
    bench.press(b"y\r");
    assert_eq!((bench.answers[0].decision, has_shown_harm), (Choice::Allow, true));
}

#[test]
fn a_card_shows_all_of_an_operation_that_its_title_cuts() {
    let mut bench = Bench::new(SIZE);
    bench.ask(&format!("{}to production", "deploy ".repeat(12)), json!({}));
    bench.press(OPEN);
    assert!(bench.shows("to production"));
}

#[test]
fn banners_and_cards_leave_no_trace() {
    let output = [
        "word ",
        "界😀",
        "\r\n",
        "\r\n\r\n\r\n",
        "a line that is long enough to wrap when it comes twice ",
        "\x1b[31;4m",
        "\x1b[m",
        "\x1b[H",
        "\x1b[10;70Hx",
        "\x1b[K",
        "\x1b[2L",
        "\x1b[4h",
        "\x1b[4l",
        "\x1b[3;8r",
        "\x1b[r",
        "\x1b[?6h",
        "\x1b[?6l",
        "\x1b[?1049h",
        "\x1b[?1049l",
        "\x1b[?2004h",
        "\x1b[?25l",
        "\x1b[?1003h",
    ];
    for seed in 0..150 {
        let mut random = fastrand::Rng::with_seed(seed);
        // The smallest terminals must not make it panic either.
        let size = if seed % 10 == 0 { Size { cols: random.u16(2..6), rows: random.u16(2..6) } } else { SIZE };
        let (mut bench, mut program) = (Bench::new(size), emulator(size));
        for _ in 0..80 {
            match random.u8(..12) {
                0 => drop(bench.ask("deploy", json!({"to": "界界界"}))),
                1 => bench.press(OPEN),
                2 => bench.press(b"\x1b"),
                3 => bench.receive(ToDesk::Pending(Vec::new())),
                _ => {
                    let mut effects = Effects::default();
                    program.feed(output[random.usize(..output.len())].as_bytes(), &mut effects);
                    bench.receive(ToDesk::Output(effects.relay));
                }
            }
        }
        bench.press(b"\x1b");
        bench.receive(ToDesk::Pending(Vec::new()));
        bench.receive(ToDesk::Notice(String::new()));
        // Soft wraps and trailing blanks may differ, and neither shows.
        let state = |emulator: &Emulator| {
            let (cells, all) = (emulator.cropped(emulator.size()), emulator.snapshot(Depth::Screen));
            let modes = ["\x1b[?1049h", "\x1b[?1003h", "\x1b[?25l", "\x1b[4h", "\x1b[?6h", "\x1b[3;8r"];
            let cells = String::from_utf8(cells).unwrap();
            let pieces: Vec<_> = cells.split('\x1b').map(|piece| piece.trim_end().to_owned()).collect();
            (pieces, modes.map(|mode| String::from_utf8_lossy(&all).contains(mode)))
        };
        assert_eq!(state(&bench.terminal), state(&program), "seed {seed}");
    }
}

#[test]
fn the_card_of_a_write_has_its_diff() {
    let mut bench = Bench::new(SIZE);
    bench.ask_with("Write", json!({"content": "new\n"}), json!({"kind": "edits", "diff": "-old\n+new\n"}));
    bench.press(OPEN);
    assert!(bench.shows("│ -old") && bench.shows("│ +new"));
}
