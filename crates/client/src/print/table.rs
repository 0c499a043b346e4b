//! Columns that line up.

use super::{Tone, clip, paint, visible, width};

const GAP: usize = 2;
/// A last column that is cut still shows this much.
const MIN_LAST_COLUMNS: usize = 20;

pub struct Table<const N: usize> {
    rows: Vec<[(Tone, String); N]>,
}

impl<const N: usize> Table<N> {
    pub fn new(headings: [&str; N]) -> Self {
        Self { rows: vec![headings.map(|heading| (Tone::Faint, heading.to_owned()))] }
    }

    pub fn row(&mut self, cells: [(Tone, &str); N]) {
        self.rows.push(cells.map(|(tone, text)| (tone, visible(text))));
    }

    pub fn render(&self) -> String {
        self.render_within(usize::MAX)
    }

    /// On a terminal, with the last column cut to fit.
    pub fn render_clipped(&self) -> String {
        self.render_within(console::Term::stdout().size_checked().map_or(usize::MAX, |(_, columns)| columns.into()))
    }

    /// Headings alone are not worth a line.
    fn render_within(&self, room: usize) -> String {
        if self.rows.len() == 1 {
            return String::new();
        }
        let widest = |column: usize| self.rows.iter().map(|row| width(&row[column].1)).max().unwrap_or(0);
        let widths: Vec<usize> = (0..N - 1).map(|column| widest(column) + GAP).collect();
        let room = room.saturating_sub(widths.iter().sum()).max(MIN_LAST_COLUMNS);
        let line = |row: &[(Tone, String); N]| {
            let padded = |((tone, text), columns): (&(Tone, String), &usize)| {
                paint(*tone, text) + &" ".repeat(columns - width(text))
            };
            let (tone, last) = &row[N - 1];
            let line = row.iter().zip(&widths).map(padded).collect::<String>() + &paint(*tone, &clip(last, room));
            line.trim_end().to_owned()
        };
        self.rows.iter().map(line).collect::<Vec<_>>().join("\n")
    }
}
