//! Puts characters on the screen.

use std::mem;

use alacritty_terminal::{term::cell::Flags, vte::ansi::StandardCharset};
use unicode_width::UnicodeWidthChar;

use crate::{cell::Cell, emit::Emit, machine::Machine, modes};

/// The longest real use, a subdivision flag, takes 24 bytes.
const MAX_MARK_BYTES: usize = 32;

/// How many cells a character takes. The portal's table is generated from this.
pub fn char_width(character: char) -> usize {
    character.width().unwrap_or(0).min(2)
}

impl Machine {
    /// Places the pending run of ASCII.
    #[inline]
    pub fn flush_run(&mut self) {
        if !self.run.is_empty() {
            let mut run = mem::take(&mut self.run);
            self.print_ascii(&run);
            run.clear();
            self.run = run;
        }
    }

    fn print_ascii(&mut self, mut text: &[u8]) {
        let charset = self.charsets.active();
        if charset != StandardCharset::Ascii || self.modes.has(modes::INSERT) || !self.modes.has(modes::AUTOWRAP) {
            return text.iter().for_each(|&byte| self.print_char(charset.map(byte.into())));
        }
        self.heard = true;
        self.repeatable = text.last().map(|&byte| byte.into());
        self.effects.relay.extend_from_slice(text);
        while !text.is_empty() {
            if self.screen.x == self.screen.cols {
                self.wrap();
            }
            let x = self.screen.x;
            let (fits, rest) = text.split_at(text.len().min(self.screen.cols - x));
            let cells = self.screen.carve(x..x + fits.len(), &self.pen).iter_mut().zip(fits);
            match &self.pen {
                &Cell { style, extra: None, .. } => {
                    cells.for_each(|(cell, &byte)| *cell = Cell { character: byte.into(), ..Cell::blank(style) });
                }
                pen => cells.for_each(|(cell, &byte)| *cell = Cell { character: byte.into(), ..pen.clone() }),
            }
            self.screen.x += fits.len();
            text = rest;
        }
    }

    pub fn print_char(&mut self, character: char) {
        self.heard = true;
        if character.is_control() {
            return;
        }
        let width = char_width(character);
        if width == 0 {
            return self.add_mark(character);
        }
        let cols = self.screen.cols;
        if self.screen.x + width > cols {
            if self.modes.has(modes::AUTOWRAP) {
                self.screen.erase(self.screen.x..cols, &self.pen);
                self.wrap();
            } else {
                // Left to itself, xterm.js would keep half of a wide character here.
                self.place_and_relay(cols - 1, self.screen.y);
                if width == 2 {
                    return;
                }
            }
        }
        if self.modes.has(modes::INSERT) {
            self.screen.insert_cells(width, &self.pen);
        }
        let x = self.screen.x;
        let cell = |character, flags| Cell { character, flags, ..self.pen.clone() };
        match self.screen.carve(x..x + width, &self.pen) {
            [left, right] => (*left, *right) = (cell(character, Flags::WIDE_CHAR), cell('\0', Flags::WIDE_CHAR_SPACER)),
            narrow => narrow[0] = cell(character, Flags::empty()),
        }
        self.screen.x += width;
        self.repeatable = Some(character);
        self.effects.relay.char(character);
    }

    /// Joins a character of no width to the one before the cursor. With none there, it is dropped.
    fn add_mark(&mut self, mark: char) {
        let Some(before) = self.screen.x.checked_sub(1) else { return };
        let cell = &self.screen.row(self.screen.y)[before];
        if cell.is_unwritten() || cell.is_left_half() {
            return;
        }
        let base = before - usize::from(cell.is_right_half());
        let base = self.screen.cell_mut(base);
        if base.marks().len() + mark.len_utf8() <= MAX_MARK_BYTES {
            base.edit_extra(|extra| extra.marks.push(mark));
            self.effects.relay.char(mark);
        }
    }

    fn wrap(&mut self) {
        self.advance_row();
        self.screen.x = 0;
        self.screen.continues[self.screen.y] = true;
    }

    /// REP. Programs use it within a row; more would turn a few bytes into screens of work.
    pub fn repeat(&mut self, character: char, count: usize) {
        for _ in 0..count.min(self.screen.cols) {
            self.print_char(character);
        }
        self.repeatable = None;
    }
}
