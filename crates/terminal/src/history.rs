//! Rows that have scrolled off the top, kept as the output that paints them: about a byte for each character.

use std::collections::VecDeque;

use crate::{cell::Cell, char_width, paint::Painter, text::plain_text};

/// Whole blocks are dropped, so a few more are kept.
pub const HISTORY_ROWS: usize = 2000;
/// Room for 1 KiB in every row. Output that needs more keeps fewer rows.
const MAX_BYTES: usize = 2 << 20;
/// Small blocks of exact size leave little unused, and no byte is moved twice.
const BLOCK_ROWS: usize = 32;
const BLOCK_BYTES: usize = 8 << 10;

#[derive(Default)]
pub(crate) struct History {
    /// Each starts at the start of a row, with the default pen.
    blocks: VecDeque<Block>,
    rows_in_blocks: usize,
    bytes_in_blocks: usize,
    /// The block that is being filled.
    newest: Block,
    painter: Painter,
}

#[derive(Default)]
struct Block {
    rows: usize,
    bytes: Vec<u8>,
}

impl History {
    pub fn push(&mut self, cells: &[Cell], continues: bool) {
        let start = self.painter.row(cells, continues, &mut self.newest.bytes);
        if self.newest.rows == BLOCK_ROWS || start > BLOCK_BYTES {
            self.close_block(start);
        }
        self.newest.rows += 1;
    }

    fn close_block(&mut self, end: usize) {
        let block = Block { rows: std::mem::take(&mut self.newest.rows), bytes: self.newest.bytes[..end].to_vec() };
        self.newest.bytes.drain(..end);
        self.rows_in_blocks += block.rows;
        self.bytes_in_blocks += block.bytes.len();
        self.blocks.push_back(block);
        while let Some(oldest) = self.blocks.pop_front_if(|oldest| {
            self.rows_in_blocks - oldest.rows >= HISTORY_ROWS || self.bytes_in_blocks > MAX_BYTES
        }) {
            self.rows_in_blocks -= oldest.rows;
            self.bytes_in_blocks -= oldest.bytes.len();
        }
    }

    /// Works out where the last row ends for a viewer of another width.
    pub fn rewrap(&mut self, cols: usize) {
        let mut painted = Vec::new();
        self.paint(&mut painted);
        let last_line = plain_text(painted.rsplit(|&byte| byte == b'\n').next().unwrap_or_default());
        let end =
            last_line.chars().map(char_width).fold(0, |x, width| if x + width > cols { width } else { x + width });
        self.painter.set_tail_length(cols - end);
    }

    pub fn is_empty(&self) -> bool {
        self.newest.rows == 0
    }

    /// Writes the rows, and returns the painter with which to go on below them.
    pub fn paint(&self, out: &mut Vec<u8>) -> Painter {
        out.reserve(self.bytes_in_blocks + 2 * BLOCK_BYTES);
        self.blocks.iter().chain([&self.newest]).for_each(|block| out.extend_from_slice(&block.bytes));
        self.painter.clone()
    }
}
