//! Rows that have scrolled off the top, kept as the output that paints them: about a byte for each character.

use std::collections::VecDeque;

use crate::{cell::Cell, char_width, paint::Painter, text::plain_text};

pub const HISTORY_ROWS: usize = 2000;
/// Room for 1 KiB in every row. Output that needs more keeps fewer rows.
const MAX_BYTES: usize = 2 << 20;

#[derive(Default)]
pub(crate) struct History {
    bytes: Vec<u8>,
    /// Where each row starts, counted from the first byte ever stored.
    starts: VecDeque<usize>,
    /// How many bytes have been taken off the front.
    dropped: usize,
    painter: Painter,
}

impl History {
    pub fn push(&mut self, cells: &[Cell], continues: bool) {
        let start = self.painter.row(cells, continues, &mut self.bytes);
        self.starts.push_back(self.dropped + start);
        while self.starts.len() > HISTORY_ROWS || self.output().len() > MAX_BYTES {
            self.starts.pop_front();
        }
        // Moving the rest is paid for by the bytes that it frees.
        let stale = self.bytes.len() - self.output().len();
        if stale > self.bytes.len() / 4 {
            self.bytes.drain(..stale);
            self.dropped += stale;
        }
    }

    /// Works out where the last row ends for a viewer of another width.
    pub fn rewrap(&mut self, cols: usize) {
        let last_line = self.output().rsplit(|&byte| byte == b'\n').next().unwrap_or_default();
        let widths = plain_text(last_line).chars().map(char_width).collect::<Vec<_>>();
        let end = widths.iter().fold(0, |x, &width| if x + width > cols { width } else { x + width });
        self.painter.set_tail_length(cols - end);
    }

    pub fn is_empty(&self) -> bool {
        self.starts.is_empty()
    }

    pub fn output(&self) -> &[u8] {
        self.starts.front().map_or(&[], |start| &self.bytes[start - self.dropped..])
    }

    /// Writes the rows, and returns the painter with which to go on below them.
    pub fn paint(&self, out: &mut Vec<u8>) -> Painter {
        out.extend_from_slice(self.output());
        self.painter.clone()
    }
}
