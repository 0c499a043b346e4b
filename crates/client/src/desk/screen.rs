//! What the user's terminal is sent. A copy of the program's screen lets it be drawn over and brought back.

use std::mem;

use agentwire_protocol::terminal::Size;
use agentwire_terminal::{Depth, Effects, Emulator};

use crate::print::{Tone, clip, width};

/// How a snapshot starts.
const SNAPSHOT: &[u8] = b"\x18\x1bc";
/// Both would erase what the user had in the scrollback, so neither is passed on from a snapshot.
const FULL_RESET: &[u8] = b"\x1bc";
const ERASE_SCROLLBACK: &[u8] = b"\x1b[3J";
/// Undoes every mode that the relay can set.
const DEFAULT_MODES: &str = "\x1b[?1049l\x1b[!p\x1b[r\x1b[4l\x1b[20l\x1b[?1l\x1b[?6l\x1b[?7h\x1b[?25h\x1b>\x1b[?9l\
    \x1b[?1000l\x1b[?1002l\x1b[?1003l\x1b[?1004l\x1b[?1006l\x1b[?1016l\x1b[?2004l\x1b[?2026l\x1b[0 q\x1b]8;;\x1b\\\x1b[m";
const PUSH_TITLE: &str = "\x1b[22;0t";
const POP_TITLE: &str = "\x1b[23;0t";
const TAB_COLUMNS: usize = 8;
/// Past this, what scrolled by behind a card does not reach the scrollback.
const MAX_HELD_BYTES: usize = 1 << 20;

pub struct Screen {
    program: Emulator,
    own: Size,
    /// For the terminal, at the next `draw`.
    out: Vec<u8>,
    /// While a card shows: what brings the program's screen back.
    held: Option<Vec<u8>>,
    /// The relay cannot be passed on until the terminal has been painted.
    needs_paint: bool,
    /// The scrollback lacks some of the program's history.
    owes_history: bool,
    /// The next snapshot only follows a resize, and so brings no history that the terminal lacks.
    was_resized: bool,
    has_changed: bool,
    banner: Option<(usize, String)>,
}

impl Screen {
    pub fn new(own: Size) -> Self {
        Self {
            program: Emulator::new(clamped(own)),
            own,
            out: greeting(own),
            held: None,
            needs_paint: true,
            owes_history: true,
            was_resized: false,
            has_changed: true,
            banner: None,
        }
    }

    pub fn size(&self) -> Size {
        self.own
    }

    /// After the terminal was someone else's for a while.
    pub fn resume(&mut self) {
        self.out = greeting(self.own);
        self.repaint();
    }

    pub fn resize(&mut self, own: Size) {
        self.own = own;
        self.repaint();
    }

    pub fn resize_program(&mut self, size: Size) {
        if clamped(size) != self.program.size() {
            self.lift_banner();
            self.program.resize(clamped(size));
            self.was_resized = true;
            self.repaint();
        }
    }

    fn repaint(&mut self) {
        self.needs_paint = true;
        self.held.iter_mut().for_each(Vec::clear);
    }

    /// Otherwise the relay would wrap and scroll in the wrong places.
    fn fits(&self) -> bool {
        self.program.size() == clamped(self.own)
    }

    pub fn feed(&mut self, output: &[u8]) {
        self.lift_banner();
        if output.starts_with(SNAPSHOT) {
            self.owes_history |= !mem::take(&mut self.was_resized);
            self.repaint();
        }
        let mut effects = Effects::default();
        self.program.feed(output, &mut effects);
        self.has_changed = true;
        if self.fits() && !self.needs_paint {
            self.held.as_mut().unwrap_or(&mut self.out).extend(effects.relay);
        }
        if self.held.as_ref().is_some_and(|held| held.len() > MAX_HELD_BYTES) {
            self.repaint();
        }
    }

    fn lift_banner(&mut self) {
        if let Some((row, _)) = self.banner.take() {
            self.has_changed = true;
            if self.fits() && !self.needs_paint {
                self.out.extend(self.program.overlay(row, None));
            }
        }
    }

    pub fn ring(&mut self) {
        self.out.push(0x07);
    }

    /// The program's screen, with a line over the row where it is least in the way.
    pub fn draw(&mut self, banner: Option<&str>) -> Vec<u8> {
        self.out.extend(self.held.take().unwrap_or_default());
        if self.needs_paint || self.banner.as_ref().map(|(_, text)| text.as_str()) != banner {
            self.lift_banner();
        }
        if mem::take(&mut self.needs_paint) {
            self.has_changed = true;
            let paint = match self.fits() {
                false => blank(self.own),
                true if self.owes_history => self.snapshot(Depth::Full),
                true => self.snapshot(Depth::Screen),
            };
            self.owes_history &= !self.fits() || self.program.used_rows() == 0;
            self.out.extend(paint);
        }
        if mem::take(&mut self.has_changed) && !self.fits() {
            self.out.extend(self.program.cropped(clamped(self.own)));
        }
        if let Some(text) = banner.filter(|_| self.banner.is_none()) {
            self.put_banner(text);
        }
        mem::take(&mut self.out)
    }

    fn put_banner(&mut self, text: &str) {
        let last = usize::from(self.own.rows) - 1;
        let row = if self.program.cursor_row() >= last { 0 } else { last };
        let line = bar(text, self.own);
        match self.fits() {
            true => self.out.extend(self.program.overlay(row, Some(&line))),
            false => self.out.extend(format!("\x1b7\x1b[{}H{line}\x1b8", row + 1).bytes()),
        }
        self.banner = Some((row, text.to_owned()));
    }

    /// Rows in place of the program's screen. The cursor stays at the end of the last.
    pub fn cover(&mut self, rows: &[String]) -> Vec<u8> {
        if self.held.is_none() {
            self.banner = None;
            self.needs_paint |= !self.fits();
            self.held = Some(if self.needs_paint { Vec::new() } else { self.snapshot(Depth::Screen) });
            // With bracketed paste, pasted text cannot press Enter.
            self.out.extend(format!("{DEFAULT_MODES}\x1b[?2004h").bytes());
        }
        for (index, row) in rows.iter().enumerate() {
            self.out.extend(format!("\x1b[{}H\x1b[2K{row}", index + 1).bytes());
        }
        mem::take(&mut self.out)
    }

    /// The program's last screen stays, and the cursor goes below it.
    pub fn leave(&mut self) -> Vec<u8> {
        [self.draw(None), parting(self.own, self.program.used_rows())].concat()
    }

    fn snapshot(&self, depth: Depth) -> Vec<u8> {
        let snapshot = replace(&self.program.snapshot(depth), ERASE_SCROLLBACK, b"");
        replace(&snapshot, FULL_RESET, &blank(self.own))
    }
}

/// A row in reverse, as wide as the terminal.
pub fn bar(text: &str, size: Size) -> String {
    let text = clip(&format!(" {text}"), size.cols.into());
    Tone::Inverse.apply(&format!("{text}{}", " ".repeat(usize::from(size.cols) - width(&text))))
}

/// Moves what the terminal shows into its scrollback.
fn greeting(size: Size) -> Vec<u8> {
    format!("{PUSH_TITLE}{}", "\n".repeat(usize::from(size.rows) - 1)).into_bytes()
}

pub fn parting(size: Size, used_rows: usize) -> Vec<u8> {
    let below = match used_rows.min(size.rows.into()) {
        0 => "\x1b[H".to_owned(),
        last => format!("\x1b[{last}H\r\n"),
    };
    format!("{}{POP_TITLE}{below}", defaults(size)).into_bytes()
}

fn blank(size: Size) -> Vec<u8> {
    format!("{}\x1b[H\x1b[J", defaults(size)).into_bytes()
}

fn defaults(size: Size) -> String {
    let stops = (TAB_COLUMNS..size.cols.into()).step_by(TAB_COLUMNS).map(|column| format!("\x1b[{}G\x1bH", column + 1));
    format!("{DEFAULT_MODES}\x1b[3g{}", stops.collect::<String>())
}

fn clamped(size: Size) -> agentwire_terminal::Size {
    agentwire_terminal::Size::clamped(size.cols, size.rows)
}

/// The first `old`, if there is one.
fn replace(bytes: &[u8], old: &[u8], new: &[u8]) -> Vec<u8> {
    match bytes.windows(old.len()).position(|window| window == old) {
        Some(at) => [&bytes[..at], new, &bytes[at + old.len()..]].concat(),
        None => bytes.to_vec(),
    }
}
