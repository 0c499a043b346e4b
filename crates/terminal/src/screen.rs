//! One of the two screens: its cells, cursor, margins and tab stops.

use std::ops::Range;

use alacritty_terminal::{
    grid::Grid,
    index::{Column, Line},
    vte::ansi::StandardCharset,
};

use crate::{Size, cell::Cell};

const TAB_WIDTH: usize = 8;

pub(crate) struct Screen {
    /// Holds no history, which would cost 24 bytes a cell.
    pub grid: Grid<Cell>,
    /// For each row, whether text wrapped into it from the row above.
    pub continues: Vec<bool>,
    pub cols: usize,
    pub rows: usize,
    /// Equal to `cols` while a wrap is pending.
    pub x: usize,
    pub y: usize,
    pub margins: Range<usize>,
    pub tabs: Vec<bool>,
    pub saved: SavedCursor,
}

#[derive(Clone, Default)]
pub(crate) struct SavedCursor {
    pub x: usize,
    pub y: usize,
    pub pen: Cell,
    pub charsets: Charsets,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Charsets {
    pub designated: [StandardCharset; 4],
    pub shift: usize,
}

impl Charsets {
    pub fn active(&self) -> StandardCharset {
        self.designated[self.shift]
    }
}

pub(crate) fn is_default_tab(column: usize) -> bool {
    column.is_multiple_of(TAB_WIDTH)
}

fn lines(rows: &Range<usize>) -> Range<Line> {
    Line(rows.start as i32)..Line(rows.end as i32)
}

impl Screen {
    pub fn new(size: Size) -> Self {
        let (cols, rows) = (size.cols().into(), size.rows().into());
        Self {
            grid: Grid::new(rows, cols, 0),
            continues: vec![false; rows],
            cols,
            rows,
            x: 0,
            y: 0,
            margins: 0..rows,
            tabs: (0..cols).map(is_default_tab).collect(),
            saved: SavedCursor::default(),
        }
    }

    #[inline]
    pub fn row(&self, y: usize) -> &[Cell] {
        &self.grid[Line(y as i32)][..]
    }

    /// The cursor's row up to a column. The grid remembers the furthest, and clears no more when it reuses the row.
    #[inline]
    fn cells_until(&mut self, end: usize) -> &mut [Cell] {
        &mut self.grid[Line(self.y as i32)][..Column(end)]
    }

    pub fn cell_mut(&mut self, x: usize) -> &mut Cell {
        &mut self.cells_until(x + 1)[x]
    }

    /// Columns of the cursor's row, to be replaced. A wide character that lies across either end becomes `blank`.
    #[inline(always)]
    pub fn carve(&mut self, columns: Range<usize>, blank: &Cell) -> &mut [Cell] {
        let cells = self.cells_until(self.cols.min(columns.end + 1));
        for edge in [columns.start, columns.end] {
            if cells.get(edge).is_some_and(Cell::is_right_half) {
                cells[edge - 1..=edge].fill(blank.clone());
            }
        }
        &mut cells[columns]
    }

    pub fn erase(&mut self, columns: Range<usize>, blank: &Cell) {
        self.carve(columns, blank).fill(blank.clone());
    }

    pub fn erase_rows(&mut self, rows: Range<usize>, blank: &Cell) {
        for y in rows {
            self.grid[Line(y as i32)].reset(blank);
            self.continues[y] = false;
        }
    }

    pub fn insert_cells(&mut self, count: usize, blank: &Cell) {
        let (x, cols) = (self.x, self.cols);
        let count = count.min(cols - x);
        self.erase(cols - count..cols, blank);
        self.carve(x..cols, blank).rotate_right(count);
    }

    pub fn delete_cells(&mut self, count: usize, blank: &Cell) {
        let (x, cols) = (self.x, self.cols);
        let count = count.min(cols - x);
        self.erase(x..x + count, blank);
        self.carve(x..cols, blank).rotate_left(count);
    }

    pub fn scroll_up(&mut self, rows: Range<usize>, count: usize, blank: Cell) {
        let count = count.min(rows.len());
        self.grid.cursor.template = blank;
        self.grid.scroll_up(&lines(&rows), count);
        self.continues.copy_within(rows.start + count..rows.end, rows.start);
        self.continues[rows.end - count..rows.end].fill(false);
    }

    pub fn scroll_down(&mut self, rows: Range<usize>, count: usize, blank: Cell) {
        let count = count.min(rows.len());
        self.grid.cursor.template = blank;
        self.grid.scroll_down(&lines(&rows), count);
        self.continues.copy_within(rows.start..rows.end - count, rows.start + count);
        self.continues[rows.start..rows.start + count].fill(false);
    }

    /// The cursor's column once a pending wrap is given up.
    pub fn column(&self) -> usize {
        self.x.min(self.cols - 1)
    }

    /// Does nothing while a wrap is pending.
    pub fn tab_forward(&mut self, count: usize) {
        if self.x < self.cols {
            self.x = (self.x + 1..self.cols).filter(|&x| self.tabs[x]).nth(count - 1).unwrap_or(self.cols - 1);
        }
    }

    /// Does nothing while a wrap is pending.
    pub fn tab_backward(&mut self, count: usize) {
        if self.x < self.cols {
            self.x = (0..self.x).rev().filter(|&x| self.tabs[x]).nth(count - 1).unwrap_or(0);
        }
    }

    pub fn set_tab(&mut self, present: bool) {
        if let Some(tab) = self.tabs.get_mut(self.x) {
            *tab = present;
        }
    }
}
