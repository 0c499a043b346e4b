//! Hostile output costs a bounded amount of memory, and time in proportion to its length.

use std::fs;

use agentwire_terminal::{Depth, Effects, Emulator, Size};

const MEGABYTE: usize = 1 << 20;

fn peak_memory() -> usize {
    let status = fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    line.trim().trim_end_matches(" kB").parse::<usize>().unwrap() << 10
}

/// The only test in its process, so that the peak is its own. Unbounded, most of these would hold all that they
/// were given, or run for hours.
#[test]
fn hostile_output_is_bounded() {
    let long = "x".repeat(4000);
    let title = format!("\x1b]0;{long}\x07\x1b[22t");
    let link = format!("\x1b]8;;https://example.com/{long}\x07x");
    let striped_link = format!("\x1b[H{link}{}\x1b]8;;\x07\x1b[H{}", "x".repeat(4000), "y\x1b[C".repeat(60));
    let marked = format!("\x1b[38;2;1;2;3;48;2;4;5;6mx{}\x1b[my", "\u{301}".repeat(20));
    let counts = "bLMST@PXIZ".chars().map(|action| format!("x\x1b[99999999999{action}")).collect::<String>();
    let baseline = peak_memory();
    for (name, start, repeated, megabytes) in [
        ("an endless OSC", "\x1b]0;", "x", 40),
        ("an endless OSC of separators", "\x1b]8", "x;", 40),
        ("an endless DCS", "\x1bP$q", "x", 40),
        ("an endless APC", "\x1b_", "x", 40),
        ("endless parameters", "\x1b[", "1;", 40),
        ("a pile of marks", "e", "\u{301}", 40),
        ("marks and colours in every cell", "", &marked, 40),
        ("one endless line", "", "x", 40),
        ("stacked titles", "", &title, 20),
        ("a link for each cell", "", &link, 40),
        ("a link in every other cell", "", &striped_link, 20),
        ("huge counts", "", &counts, 1),
        ("huge positions and sizes", "", "\x1b[99999;99999H\x1b[8;99999;99999t\x1b[1;99999r\x1b[?3h", 2),
        ("switching screens", "", "\x1b[?1049h          \x1b[?1049l          \x1bc", 1),
    ] {
        let mut emulator = Emulator::new(Size::clamped(120, 40));
        let piece = repeated.repeat((16 << 10) / repeated.len());
        for output in [start].into_iter().chain([piece.as_str()].repeat(megabytes * MEGABYTE / piece.len())) {
            let mut effects = Effects::default();
            emulator.feed(output.as_bytes(), &mut effects);
            assert!(effects.relay.len() <= 16 * piece.len(), "{name}: {} bytes for viewers", effects.relay.len());
        }
        let snapshot = emulator.snapshot(Depth::Full).len();
        assert!(snapshot < 3 * MEGABYTE, "{name}: a snapshot of {snapshot} bytes");
        let growth = peak_memory() - baseline;
        assert!(growth < 16 * MEGABYTE, "{name}: memory grew by {growth} bytes");

        emulator.feed(b"\x07\x1b\\\x1b[2J\r\nalive", &mut Effects::default());
        assert_eq!(emulator.text(1), "alive", "{name}");
    }
}
