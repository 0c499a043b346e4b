//! The emulator as its owner sees it.

use std::mem;

use alacritty_terminal::vte::{Parser, Perform};

use crate::{
    Depth, Size, is_continuation,
    machine::{Effects, Machine},
    modes,
};

/// vte buffers an OSC string without limit. This leaves room for copying 100 KB to the clipboard.
const MAX_OSC_BYTES: usize = 140 << 10;
/// The limit above is checked after each piece.
const PIECE_BYTES: usize = 4 << 10;

pub struct Emulator {
    parser: Parser,
    machine: Machine,
    /// Bytes that the parser has taken since it last produced anything.
    silent_bytes: usize,
}

impl Emulator {
    pub fn new(size: Size) -> Self {
        Self { parser: Parser::new(), machine: Machine::new(size), silent_bytes: 0 }
    }

    /// Takes a program's output, cut anywhere, and adds to `effects`.
    pub fn feed(&mut self, output: &[u8], effects: &mut Effects) {
        mem::swap(&mut self.machine.effects, effects);
        output.chunks(PIECE_BYTES).for_each(|piece| self.parse(piece));
        mem::swap(&mut self.machine.effects, effects);
    }

    fn parse(&mut self, piece: &[u8]) {
        // vte 0.15 can lose the character after one that was cut in two, unless it gets the missing bytes alone.
        let continuation = piece.iter().take(3).take_while(|&&byte| is_continuation(byte)).count();
        let (rest_of_character, rest) = piece.split_at(continuation);
        for part in [rest_of_character, rest].into_iter().filter(|part| !part.is_empty()) {
            self.parser.advance(&mut self.machine, part);
        }
        self.machine.flush_run();

        self.silent_bytes = if mem::take(&mut self.machine.heard) { 0 } else { self.silent_bytes + piece.len() };
        if self.silent_bytes > MAX_OSC_BYTES {
            self.silent_bytes = 0;
            self.discard_osc();
        }
    }

    /// The parser hides its state. BEL ends an OSC string, and changes no other state.
    fn discard_osc(&mut self) {
        struct EndedOsc(bool);
        impl Perform for EndedOsc {
            fn osc_dispatch(&mut self, _params: &[&[u8]], _bell_terminated: bool) {
                self.0 = true;
            }
        }
        let mut ended = EndedOsc(false);
        self.parser.advance(&mut ended, b"\x07");
        if ended.0 {
            // What is left of the string becomes a command that has no meaning.
            self.parser = Parser::new();
            self.parser.advance(&mut ended, b"\x1b]discarded");
        }
    }

    pub fn size(&self) -> Size {
        self.machine.size
    }

    /// Terminals reflow in different ways, so viewers need a snapshot afterwards.
    pub fn resize(&mut self, size: Size) {
        self.machine.resize(size);
    }

    pub fn snapshot(&self, depth: Depth) -> Vec<u8> {
        self.machine.snapshot(depth)
    }

    /// Draws `cover` on a viewer's row, or else the row's own cells. The relay can go on after it.
    pub fn overlay(&self, row: usize, cover: Option<&str>) -> Vec<u8> {
        self.machine.overlay(row, cover)
    }

    /// For a viewer of another size, in its default modes: the part of the screen that fits and holds the cursor.
    pub fn cropped(&self, size: Size) -> Vec<u8> {
        self.machine.cropped(size)
    }

    pub fn cursor_row(&self) -> usize {
        self.machine.screen.y
    }

    /// How many rows of the main screen are in use, from the top.
    pub fn used_rows(&self) -> usize {
        self.machine.used_rows()
    }

    /// The last lines of the history and the visible screen, with soft wraps joined and no trailing blanks.
    pub fn text(&self, lines: usize) -> String {
        self.machine.text(lines)
    }

    pub fn bracketed_paste(&self) -> bool {
        self.machine.modes.has(modes::BRACKETED_PASTE)
    }
}
