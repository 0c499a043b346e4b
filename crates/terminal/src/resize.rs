//! Sizes, and reflow from one to another.

use alacritty_terminal::{
    grid::{Dimensions, GridCell},
    index::{Column, Line, Point},
    term::cell::Flags,
};

use crate::{
    cell::Cell,
    history::{HISTORY_ROWS, History},
    screen::{Screen, is_default_tab},
};

/// A size within the limits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Size {
    cols: u16,
    rows: u16,
}

impl Size {
    /// Two columns hold a wide character, and xterm.js needs a second row to wrap one.
    const MIN: Self = Self { cols: 2, rows: 2 };
    /// More than a 4K display shows at a readable size, and 3 MB of cells for a screen.
    pub const MAX: Self = Self { cols: 512, rows: 256 };

    pub fn clamped(cols: u16, rows: u16) -> Self {
        Self { cols: cols.clamp(Self::MIN.cols, Self::MAX.cols), rows: rows.clamp(Self::MIN.rows, Self::MAX.rows) }
    }

    pub fn cols(self) -> u16 {
        self.cols
    }

    pub fn rows(self) -> u16 {
        self.rows
    }
}

impl Screen {
    /// With a history, lines are wrapped again and those that no longer fit go there. Without one they are cut.
    pub fn resize(&mut self, size: Size, mut history: Option<&mut History>) {
        let (cols, rows) = (size.cols().into(), size.rows().into());
        let reflow = history.is_some();
        let first_continues = self.continues[0];
        self.mark_wraps();
        self.grid.cursor.point = Point::new(Line(self.y as i32), Column(self.column()));
        self.grid.cursor.input_needs_wrap = self.x == self.cols;
        self.grid.cursor.template = Cell::default();
        if reflow {
            // Without the empty rows at the bottom, longer lines fill those rows before they push others off the top.
            let used = (self.y + 1..self.rows).rfind(|&y| !self.row(y).iter().all(Cell::is_empty)).unwrap_or(self.y);
            self.grid.update_history(HISTORY_ROWS);
            self.grid.resize(true, used + 1, cols);
        }
        self.grid.resize(reflow, rows, cols);

        let mut continues = first_continues;
        self.continues.clear();
        for line in self.grid.topmost_line().0..rows as i32 {
            let cells = &mut self.grid[Line(line)][..];
            let wraps = unmark(cells);
            match &mut history {
                Some(history) if line < 0 => history.push(cells, continues),
                _ => self.continues.push(continues),
            }
            continues = wraps && reflow;
        }
        if let Some(history) = history.filter(|_| cols != self.cols) {
            // Viewers wrap the history themselves, so its last row no longer ends at the right edge.
            history.rewrap(cols);
            self.continues[0] = false;
        }
        self.grid.update_history(0);
        self.grid.truncate();

        let cursor = &self.grid.cursor;
        self.x = (cursor.point.column.0 + usize::from(cursor.input_needs_wrap)).min(cols);
        self.y = (cursor.point.line.0.max(0) as usize).min(rows - 1);
        self.tabs = (0..cols).map(|x| self.tabs.get(x).copied().unwrap_or(is_default_tab(x))).collect();
        (self.cols, self.rows, self.margins) = (cols, rows, 0..rows);
    }

    /// The grid's reflow looks for soft wraps in the last cell of the row before.
    fn mark_wraps(&mut self) {
        for y in (1..self.rows).filter(|&y| self.continues[y]) {
            let starts_wide = self.grid[Line(y as i32)][Column(0)].is_left_half();
            let last = &mut self.grid[Line(y as i32 - 1)][Column(self.cols - 1)];
            last.flags.set(Flags::LEADING_WIDE_CHAR_SPACER, starts_wide && last.is_unwritten());
            last.flags.insert(Flags::WRAPLINE);
        }
    }
}

/// Takes the marks of reflow off a row, and any half of a wide character that lost the other. True if the row wraps.
fn unmark(cells: &mut [Cell]) -> bool {
    let wraps = cells.last().is_some_and(|cell| cell.flags.contains(Flags::WRAPLINE));
    for x in 0..cells.len() {
        cells[x].flags &= Flags::WIDE_CHAR | Flags::WIDE_CHAR_SPACER;
        let lost_right = cells[x].is_left_half() && !cells.get(x + 1).is_some_and(Cell::is_right_half);
        let lost_left = cells[x].is_right_half() && (x == 0 || !cells[x - 1].is_left_half());
        if lost_right || lost_left {
            cells[x] = cells[x].erased();
        }
    }
    wraps
}
