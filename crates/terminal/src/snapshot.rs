//! The output that brings a viewer, from any state, to the emulator's.

use crate::{
    cell::Cell,
    emit::Emit,
    history::History,
    machine::Machine,
    modes::{self, Modes},
    paint::Painter,
    screen::{Screen, is_default_tab},
};

/// Ends any sequence that a viewer was left in the middle of.
const CANCEL: u8 = 0x18;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Depth {
    /// Everything but the history, for a viewer that has fallen behind.
    Screen,
    Full,
}

impl Machine {
    /// Saved cursors, charsets and the title stack stay here: the relay carries their effects.
    pub fn snapshot(&self, depth: Depth) -> Vec<u8> {
        let history = Some(&self.history).filter(|history| depth == Depth::Full && !history.is_empty());
        let mut out = vec![CANCEL];
        Modes::write_reset(&mut out);
        modes::SYNCHRONIZED.write(true, &mut out);
        out.osc(0, &self.title);
        match &self.hidden {
            Some(main) => {
                paint_screen(main, history, &mut out);
                out.csi("", &[main.y + 1, main.column() + 1], "H");
                out.text("\x1b[?1049h\x1b[H");
                paint_screen(&self.screen, None, &mut out);
            }
            None => paint_screen(&self.screen, history, &mut out),
        }
        self.paint_cursor(&mut out);
        self.modes.write(&mut out);
        modes::SYNCHRONIZED.write(self.modes.has(modes::SYNCHRONIZED), &mut out);
        out
    }

    pub fn paint_cursor(&self, out: &mut Vec<u8>) {
        if self.modes.has(modes::ORIGIN) {
            modes::ORIGIN.write(true, out);
        }
        let cells = self.screen.row(self.screen.y);
        // A wrap is pending only after a character, so the last one is printed again.
        let reprinted = match cells.last() {
            Some(last) if self.screen.x == cells.len() => 1 + usize::from(last.is_right_half()),
            _ => 0,
        };
        let x = self.screen.x - reprinted;
        out.csi("", &[self.position()[0], x + 1], "H");
        let mut painter = Painter::default();
        painter.cells(&cells[x..self.screen.x], out);
        painter.take_pen(&self.pen, out);
    }
}

/// Paints from the top of an empty screen, so that the history scrolls off it. Then sets tab stops and margins.
fn paint_screen(screen: &Screen, history: Option<&History>, out: &mut Vec<u8>) {
    let mut painter = history.map_or_else(Painter::default, |history| history.paint(out));
    let wraps_from_nothing = history.is_none() && screen.continues[0];
    if wraps_from_nothing {
        painter.row(&vec![Cell::default(); screen.cols], false, out);
    }
    for (y, &continues) in screen.continues.iter().enumerate() {
        painter.row(screen.row(y), continues, out);
    }
    painter.finish(out);
    if wraps_from_nothing {
        out.text("\x1b[3J");
    }

    if screen.tabs.iter().enumerate().any(|(x, &present)| present != is_default_tab(x)) {
        out.text("\x1b[3g");
        for x in (0..screen.cols).filter(|&x| screen.tabs[x]) {
            out.csi("", &[x + 1], "G\x1bH");
        }
    }
    if screen.margins != (0..screen.rows) {
        out.csi("", &[screen.margins.start + 1, screen.margins.end], "r");
    }
}
