//! The modes that programs set and ask about.

use crate::{emit::Emit, machine::Machine};

/// `CSI n h` or `CSI ? n h`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Mode {
    Ansi(u16),
    Private(u16),
}
use Mode::{Ansi, Private};

pub(crate) const INSERT: Mode = Ansi(4);
pub(crate) const NEWLINE: Mode = Ansi(20);
const CURSOR_KEYS: Mode = Private(1);
pub(crate) const ORIGIN: Mode = Private(6);
pub(crate) const AUTOWRAP: Mode = Private(7);
const CURSOR_BLINK: Mode = Private(12);
const CURSOR_VISIBLE: Mode = Private(25);
pub(crate) const KEYPAD: Mode = Private(66);
const FOCUS_EVENTS: Mode = Private(1004);
pub(crate) const BRACKETED_PASTE: Mode = Private(2004);
pub(crate) const SYNCHRONIZED: Mode = Private(2026);

/// Modes that are on or off by themselves.
const SWITCHES: [Mode; 11] = [
    INSERT,
    NEWLINE,
    CURSOR_KEYS,
    ORIGIN,
    AUTOWRAP,
    CURSOR_BLINK,
    CURSOR_VISIBLE,
    KEYPAD,
    FOCUS_EVENTS,
    BRACKETED_PASTE,
    SYNCHRONIZED,
];

impl Mode {
    #[inline]
    fn switch(self) -> Option<usize> {
        SWITCHES.iter().position(|&switch| switch == self)
    }

    pub fn write(self, on: bool, out: &mut Vec<u8>) {
        let end = if on { "h" } else { "l" };
        match self {
            // More terminals know this older spelling.
            KEYPAD => out.text(if on { "\x1b=" } else { "\x1b>" }),
            Ansi(number) => out.csi("", &[number.into()], end),
            Private(number) => out.csi("?", &[number.into()], end),
        }
    }
}

pub(crate) struct Modes {
    switches: [bool; SWITCHES.len()],
    mouse_events: Option<Mode>,
    mouse_encoding: Option<Mode>,
    /// The parameter of DECSCUSR; 0 leaves the shape to the viewer.
    pub cursor_shape: usize,
}

impl Default for Modes {
    fn default() -> Self {
        let switches = SWITCHES.map(|mode| mode == AUTOWRAP || mode == CURSOR_VISIBLE);
        Self { switches, mouse_events: None, mouse_encoding: None, cursor_shape: 0 }
    }
}

impl Modes {
    #[inline]
    pub fn has(&self, mode: Mode) -> bool {
        mode.switch().is_some_and(|index| self.switches[index])
    }

    /// False if the mode is unknown.
    fn set(&mut self, mode: Mode, on: bool) -> bool {
        match (mode, mode.switch()) {
            (_, Some(index)) => self.switches[index] = on,
            (Private(9 | 1000 | 1002 | 1003), _) => self.mouse_events = on.then_some(mode),
            (Private(1006 | 1016), _) => self.mouse_encoding = on.then_some(mode),
            _ => return false,
        }
        true
    }

    /// A soft reset keeps the mouse, and what xterm.js holds as options.
    pub fn soft_reset(&mut self) {
        let mut fresh =
            Self { mouse_events: self.mouse_events, mouse_encoding: self.mouse_encoding, ..Self::default() };
        for mode in [NEWLINE, CURSOR_BLINK] {
            fresh.set(mode, self.has(mode));
        }
        *self = fresh;
    }

    /// Resets a viewer. RIS alone leaves these modes as they were in xterm.js.
    pub fn write_reset(out: &mut Vec<u8>) {
        out.text("\x1bc");
        for mode in [NEWLINE, CURSOR_BLINK, CURSOR_VISIBLE] {
            mode.write(Self::default().has(mode), out);
        }
    }

    /// Brings a viewer from the defaults to these modes, but for the two that a snapshot must place itself.
    pub fn write(&self, out: &mut Vec<u8>) {
        let defaults = Self::default();
        for mode in SWITCHES.into_iter().filter(|&mode| mode != ORIGIN && mode != SYNCHRONIZED) {
            if self.has(mode) != defaults.has(mode) {
                mode.write(self.has(mode), out);
            }
        }
        for mode in [self.mouse_events, self.mouse_encoding].into_iter().flatten() {
            mode.write(true, out);
        }
        if self.cursor_shape != 0 {
            out.csi("", &[self.cursor_shape], " q");
        }
    }
}

impl Machine {
    pub fn set_mode(&mut self, mode: Mode, on: bool) {
        match (mode, on) {
            (Private(47 | 1047), true) => self.enter_alternate(),
            (Private(47 | 1047), false) => self.leave_alternate(),
            (Private(1048), true) => self.save_cursor(),
            (Private(1048), false) => self.restore_cursor(),
            (Private(1049), true) => {
                self.save_cursor();
                self.enter_alternate();
            }
            (Private(1049), false) => {
                self.leave_alternate();
                self.restore_cursor();
            }
            _ if self.modes.set(mode, on) => mode.write(on, &mut self.effects.relay),
            _ => {}
        }
        if mode == ORIGIN {
            self.place(0, 0);
        }
    }

    /// None if the mode is unknown.
    pub fn mode_state(&self, mode: Mode) -> Option<bool> {
        match mode {
            Private(47 | 1047 | 1049) => Some(self.hidden.is_some()),
            Private(9 | 1000 | 1002 | 1003) => Some(self.modes.mouse_events == Some(mode)),
            Private(1006 | 1016) => Some(self.modes.mouse_encoding == Some(mode)),
            _ => mode.switch().map(|_| self.modes.has(mode)),
        }
    }
}
