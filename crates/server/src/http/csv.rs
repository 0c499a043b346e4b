//! Lists as CSV (RFC 4180) that a spreadsheet can open safely.

use axum::{
    http::header::{CONTENT_DISPOSITION, CONTENT_TYPE},
    response::{IntoResponse, Response},
};
use serde::Deserialize;
use utoipa::ToSchema;

/// A spreadsheet runs a cell that starts with one of these, also after blanks.
const FORMULA_STARTS: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];
/// Spreadsheets in some locales split at semicolons or tabs.
const NEED_QUOTES: [char; 6] = [',', ';', '\t', '"', '\r', '\n'];

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Format {
    #[default]
    Json,
    Csv,
}

pub struct Csv<const COLUMNS: usize> {
    file_name: &'static str,
    text: String,
}

impl<const COLUMNS: usize> Csv<COLUMNS> {
    pub fn new(file_name: &'static str, header: [&str; COLUMNS]) -> Self {
        Self { file_name, text: line(header) }
    }

    pub fn row(&mut self, cells: [String; COLUMNS]) {
        self.text.push_str(&line(cells));
    }
}

impl<const COLUMNS: usize> IntoResponse for Csv<COLUMNS> {
    fn into_response(self) -> Response {
        let disposition = format!("attachment; filename=\"{}\"", self.file_name);
        ([(CONTENT_TYPE, "text/csv; charset=utf-8"), (CONTENT_DISPOSITION, &disposition)], self.text).into_response()
    }
}

/// One row, for a list that is streamed.
pub fn line<const COLUMNS: usize>(cells: [impl AsRef<str>; COLUMNS]) -> String {
    cells.map(|text| cell(text.as_ref())).join(",") + "\r\n"
}

/// An apostrophe goes before whatever could be read as a formula, in any locale.
fn cell(text: &str) -> String {
    let defuse = |piece: &str| {
        let is_blank = |character: char| character.is_whitespace() || character.is_control() || character == '"';
        let is_formula = piece.trim_start_matches(is_blank).starts_with(FORMULA_STARTS);
        format!("{}{piece}", if is_formula { "'" } else { "" })
    };
    // A reader that splits at semicolons ignores the quotes around any cell but a row's first.
    let text: String = text.split_inclusive([';', '\t', '\r', '\n']).map(defuse).collect();
    if text.contains(NEED_QUOTES) { format!("\"{}\"", text.replace('"', "\"\"")) } else { text }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cells_are_quoted_and_never_formulas() {
        for (text, written) in [
            ("", ""),
            ("fix-login 1.5", "fix-login 1.5"),
            ("a,b", "\"a,b\""),
            ("say \"hi\"\n", "\"say \"\"hi\"\"\n\""),
            ("=1+1", "'=1+1"),
            ("  @SUM(A1)", "'  @SUM(A1)"),
            ("＝1", "'＝1"),
            ("\t-2", "\"\t'-2\""),
            ("a;+b\n=c", "\"a;'+b\n'=c\""),
        ] {
            assert_eq!(cell(text), written);
        }
    }
}
