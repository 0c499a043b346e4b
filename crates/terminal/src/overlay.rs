//! For a client that mirrors the screen on a real terminal: drawing over it, and showing it at another size.

use crate::{Size, cell::Cell, emit::Emit, machine::Machine, modes, paint::Painter};

impl Machine {
    pub fn overlay(&self, y: usize, cover: Option<&str>) -> Vec<u8> {
        let mut out = Vec::new();
        let disturbing = [modes::ORIGIN, modes::INSERT].into_iter().filter(|&mode| self.modes.has(mode));
        disturbing.for_each(|mode| mode.write(false, &mut out));
        begin_row(y, &mut out);
        match cover {
            Some(cover) => out.text(cover),
            None => paint_cells(self.screen.row(y), &mut out),
        }
        self.paint_cursor(&mut out);
        if self.modes.has(modes::INSERT) {
            modes::INSERT.write(true, &mut out);
        }
        out
    }

    pub fn cropped(&self, size: Size) -> Vec<u8> {
        let (cols, rows) = (self.screen.cols.min(size.cols().into()), usize::from(size.rows()));
        let top = (self.screen.y + 1).saturating_sub(rows);
        let mut out = Vec::new();
        for y in 0..rows {
            begin_row(y, &mut out);
            if top + y < self.screen.rows {
                let cells = &self.screen.row(top + y)[..cols];
                paint_cells(&cells[..cols - usize::from(cells[cols - 1].is_left_half())], &mut out);
            }
        }
        out.csi("", &[self.screen.y - top + 1, self.screen.column() + 1], "H");
        modes::BRACKETED_PASTE.write(self.modes.has(modes::BRACKETED_PASTE), &mut out);
        out
    }

    pub fn used_rows(&self) -> usize {
        let main = self.hidden.as_ref().unwrap_or(&self.screen);
        (0..main.rows).rfind(|&y| !main.row(y).iter().all(Cell::is_unwritten)).map_or(0, |y| y + 1)
    }
}

fn begin_row(y: usize, out: &mut Vec<u8>) {
    out.osc(8, ";");
    out.csi("", &[y + 1], "H\x1b[m\x1b[2K");
}

fn paint_cells(cells: &[Cell], out: &mut Vec<u8>) {
    let mut painter = Painter::default();
    painter.row(cells, false, out);
    painter.finish(out);
}
