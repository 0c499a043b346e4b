//! The history and the screen as plain text.

use alacritty_terminal::vte::{Parser, Perform};

use crate::machine::Machine;

struct PlainText(String);

impl Perform for PlainText {
    fn print(&mut self, character: char) {
        self.0.push(character);
    }

    fn execute(&mut self, byte: u8) {
        if byte == b'\n' {
            self.0.push('\n');
        }
    }
}

pub(crate) fn plain_text(painted: &[u8]) -> String {
    let mut text = PlainText(String::new());
    Parser::new().advance(&mut text, painted);
    text.0
}

impl Machine {
    pub fn text(&self, count: usize) -> String {
        let mut painted = Vec::new();
        let mut painter = self.history.paint(&mut painted);
        for (y, &continues) in self.screen.continues.iter().enumerate() {
            painter.row(self.screen.row(y), continues && (y > 0 || self.hidden.is_none()), &mut painted);
        }
        let text = plain_text(&painted);
        let lines: Vec<&str> = text.trim_end().lines().map(str::trim_end).collect();
        lines[lines.len().saturating_sub(count)..].join("\n")
    }
}
