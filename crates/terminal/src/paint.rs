//! Turns rows back into terminal output. Soft wraps are left to the viewer, so the output suits any width.

use crate::{cell::Cell, emit::Emit, style::Style};

/// One long link that covers every other cell would be repeated for each of them. Past this, a row loses its links.
const MAX_LINKED_ROW_BYTES: usize = 16 << 10;

/// Paints rows one after another. How a row ends depends on the next, so its unwritten tail waits here.
#[derive(Clone, Default)]
pub(crate) struct Painter {
    pen: Cell,
    tail: Option<Tail>,
}

#[derive(Clone)]
struct Tail {
    length: usize,
    cell: Cell,
    /// A row that a wrap scrolled in was filled with the background of its first character.
    tinted: bool,
}

impl Painter {
    /// Ends the row before and paints this one. Returns where in `out` it starts; the pen is the default there.
    pub fn row(&mut self, cells: &[Cell], continues: bool, out: &mut Vec<u8>) -> usize {
        if continues {
            self.wrap_into(&cells[0], out);
        } else if self.finish(out) {
            out.text("\r\n");
        }
        let start = out.len();

        let last = &cells[cells.len() - 1];
        let unwritten = cells.iter().rev().take_while(|cell| cell.is_unwritten() && cell.has_same_pen(last)).count();
        // Only a character makes the viewer wrap.
        let length = (cells.len() - unwritten).max(continues.into());
        self.cells(&cells[..length], out);
        let tinted = continues && cells[0].style.erased() != Style::default();
        self.tail = Some(Tail { length: cells.len() - length, cell: last.clone(), tinted });
        start
    }

    pub fn set_tail_length(&mut self, length: usize) {
        if let Some(tail) = &mut self.tail {
            *tail = Tail { length, cell: tail.cell.erased(), tinted: true };
        }
    }

    /// Ends the last row and resets the pen, without leaving the row. False if no row was open.
    pub fn finish(&mut self, out: &mut Vec<u8>) -> bool {
        let tail = self.tail.take();
        match &tail {
            Some(Tail { length: 0, .. }) | None => {}
            Some(tail) if !tail.tinted && tail.cell.has_same_pen(&Cell::default()) => {}
            Some(tail) if tail.cell.has_same_pen(&tail.cell.erased()) => {
                self.take_pen(&tail.cell, out);
                out.text("\x1b[K");
            }
            Some(tail) => self.pad(tail, out),
        }
        self.take_pen(&Cell::default(), out);
        tail.is_some()
    }

    fn wrap_into(&mut self, first: &Cell, out: &mut Vec<u8>) {
        if let Some(tail) = self.tail.take() {
            // A wide character that does not fit leaves this very gap by itself.
            let left_by_wide = tail.length == 1 && first.is_left_half() && first.has_same_pen(&tail.cell);
            if tail.length > 0 && !left_by_wide {
                self.pad(&tail, out);
            }
        }
        self.take_pen(&Cell::default(), out);
    }

    fn pad(&mut self, tail: &Tail, out: &mut Vec<u8>) {
        self.take_pen(&tail.cell, out);
        out.resize(out.len() + tail.length, b' ');
    }

    pub fn cells(&mut self, mut cells: &[Cell], out: &mut Vec<u8>) {
        let limit = out.len() + MAX_LINKED_ROW_BYTES;
        while let Some(first) = cells.first() {
            if out.len() < limit {
                self.take_pen(first, out);
            } else {
                self.take_pen(&Cell::blank(first.style), out);
            }
            let plain = write_plain(cells, out);
            if plain == 0 {
                first.write_text(out);
            }
            cells = &cells[plain.max(1)..];
        }
    }

    #[inline]
    pub fn take_pen(&mut self, cell: &Cell, out: &mut Vec<u8>) {
        if self.pen.has_same_pen(cell) {
            return;
        }
        if self.pen.link() != cell.link() {
            cell.write_link(out);
        }
        let reset = self.pen.style != Style::default() || self.pen.extra.is_some();
        cell.style.write(cell.underline_color(), reset, out);
        self.pen.style = cell.style;
        self.pen.extra.clone_from(&cell.extra);
    }
}

/// Writes the leading cells that are one byte each and share a style, and returns how many.
#[inline]
fn write_plain(cells: &[Cell], out: &mut Vec<u8>) -> usize {
    let style = cells[0].style;
    let count = cells.iter().take_while(|cell| (cell.style == style) & cell.is_plain()).count();
    out.extend(cells[..count].iter().map(|cell| (cell.character as u8).max(b' ')));
    count
}
