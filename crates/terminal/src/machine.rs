//! The terminal's whole state, and the actions that several sequences share.

use std::{collections::VecDeque, mem, ops::Range, sync::Arc};

use crate::{
    Size,
    cell::Cell,
    emit::Emit,
    history::History,
    modes::{self, Modes},
    screen::{Charsets, SavedCursor, Screen},
};

/// What a program tells its host rather than its viewers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Signal {
    /// OSC 7501 (an agent's state) or OSC 133 (a shell's prompt marks).
    Osc {
        code: u16,
        payload: String,
    },
    Title(String),
}

/// What came of a piece of output.
#[derive(Default)]
pub struct Effects {
    /// For viewers. It goes on from any snapshot taken before, and ends between sequences.
    pub relay: Vec<u8>,
    /// Answers to queries, for the program's input.
    pub replies: Vec<u8>,
    pub signals: Vec<Signal>,
}

pub(crate) struct Machine {
    pub size: Size,
    pub screen: Screen,
    /// The main screen, while the alternate one shows.
    pub hidden: Option<Screen>,
    pub history: History,
    pub pen: Cell,
    pub modes: Modes,
    /// Applied before the relay, so viewers have no charset to keep.
    pub charsets: Charsets,
    pub title: String,
    pub title_stack: VecDeque<String>,
    /// Every link that a cell may still hold.
    pub links: Vec<Arc<str>>,
    /// Printable ASCII that has not reached the grid yet. A run is much cheaper to place than its characters.
    pub run: Vec<u8>,
    /// The character that REP would repeat.
    pub repeatable: Option<char>,
    /// Whether the parser has produced anything since this was last cleared.
    pub heard: bool,
    pub effects: Effects,
}

impl Machine {
    pub fn new(size: Size) -> Self {
        Self {
            size,
            screen: Screen::new(size),
            hidden: None,
            history: History::default(),
            pen: Cell::default(),
            modes: Modes::default(),
            charsets: Charsets::default(),
            title: String::new(),
            title_stack: VecDeque::new(),
            links: Vec::new(),
            run: Vec::new(),
            repeatable: None,
            heard: true,
            effects: Effects::default(),
        }
    }

    pub fn resize(&mut self, size: Size) {
        self.size = size;
        match &mut self.hidden {
            Some(main) => {
                // The saved cursor is where the shell goes on, so it has to move with its line.
                let saved_here = (main.saved.x, main.saved.y) == (main.x, main.y);
                main.resize(size, Some(&mut self.history));
                if saved_here {
                    (main.saved.x, main.saved.y) = (main.x, main.y);
                }
                self.screen.resize(size, None);
            }
            None => self.screen.resize(size, Some(&mut self.history)),
        }
    }

    /// The rows that the cursor can be placed in. Positions in sequences count from the first.
    pub fn addressable_rows(&self) -> Range<usize> {
        if self.modes.has(modes::ORIGIN) { self.screen.margins.clone() } else { 0..self.screen.rows }
    }

    /// Moves the cursor as near to a cell as it may go.
    pub fn place(&mut self, x: usize, y: usize) {
        let rows = self.addressable_rows();
        self.screen.x = x.min(self.screen.cols - 1);
        self.screen.y = y.clamp(rows.start, rows.end - 1);
    }

    /// The cursor's row and column as sequences give them.
    pub fn position(&self) -> [usize; 2] {
        [self.screen.y - self.addressable_rows().start + 1, self.screen.column() + 1]
    }

    pub fn place_and_relay(&mut self, x: usize, y: usize) {
        self.place(x, y);
        let position = self.position();
        self.effects.relay.csi("", &position, "H");
    }

    /// Moves the cursor down, or scrolls at the bottom margin. False if it is on the last row, below that margin.
    pub fn advance_row(&mut self) -> bool {
        let screen = &mut self.screen;
        if screen.y + 1 == screen.margins.end {
            if screen.margins.start == 0 && self.hidden.is_none() {
                self.history.push(screen.row(0), screen.continues[0]);
            }
            screen.scroll_up(screen.margins.clone(), 1, self.pen.erased());
        } else if screen.y + 1 < screen.rows {
            screen.y += 1;
        } else {
            return false;
        }
        true
    }

    pub fn save_cursor(&mut self) {
        self.screen.saved =
            SavedCursor { x: self.screen.x, y: self.screen.y, pen: self.pen.clone(), charsets: self.charsets };
    }

    /// Viewers are told the outcome: xterm.js lets its own saved position drift as history grows.
    pub fn restore_cursor(&mut self) {
        let SavedCursor { x, y, pen, charsets } = self.screen.saved.clone();
        self.charsets = charsets;
        self.pen.style = pen.style;
        self.set_underline_color(pen.underline_color());
        self.pen.write_style(&mut self.effects.relay);
        self.place_and_relay(x, y);
    }

    pub fn enter_alternate(&mut self) {
        if self.hidden.is_none() {
            let main = mem::replace(&mut self.screen, Screen::new(self.size));
            self.screen.erase_rows(0..main.rows, &self.pen.erased());
            self.effects.relay.text("\x1b[?1049h");
            self.place_and_relay(main.x, main.y);
            self.hidden = Some(main);
        }
    }

    pub fn leave_alternate(&mut self) {
        if let Some(main) = self.hidden.take() {
            let alternate = mem::replace(&mut self.screen, main);
            self.effects.relay.text("\x1b[?1049l");
            self.pen.write_style(&mut self.effects.relay);
            self.place_and_relay(alternate.x, alternate.y);
        }
    }

    pub fn soft_reset(&mut self) {
        self.modes.soft_reset();
        self.pen = Cell::default();
        self.charsets = Charsets::default();
        self.screen.margins = 0..self.screen.rows;
        self.screen.saved = SavedCursor::default();
        self.effects.relay.text("\x1b[!p");
    }

    pub fn full_reset(&mut self) {
        *self =
            Self { title: mem::take(&mut self.title), effects: mem::take(&mut self.effects), ..Self::new(self.size) };
        Modes::write_reset(&mut self.effects.relay);
    }
}
