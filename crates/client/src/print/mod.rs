//! What commands print. Results go to standard output, and everything else to standard error.

mod progress;
pub mod request;
mod table;
mod text;

use std::io::{self, IsTerminal, Write};

pub use progress::Progress;
use serde::Serialize;
pub use table::Table;
pub use text::{Tone, age, clip, visible, visible_lines, width, wrap};

use crate::variable;

#[derive(Clone, Copy)]
pub struct Out {
    pub json: bool,
}

impl Out {
    /// One line of JSON with `--json`, or else the text. Others' words in it must have been through [`visible`].
    pub fn show(self, value: &impl Serialize, text: impl FnOnce() -> String) -> anyhow::Result<()> {
        let printed = if self.json { text::inert_json(&serde_json::to_string(value)?) } else { text() };
        if printed.is_empty() {
            return Ok(());
        }
        match writeln!(io::stdout(), "{printed}") {
            // The reader has what it wanted, as with `| head`.
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
            written => Ok(written?),
        }
    }
}

/// The text in colour, if standard output is a terminal.
pub fn paint(tone: Tone, text: &str) -> String {
    if takes_colour(&io::stdout()) { tone.apply(text) } else { text.to_owned() }
}

/// One line on standard error.
pub fn note(text: &str) {
    writeln!(io::stderr(), "{}", visible(text)).ok();
}

pub fn warn(text: &str) {
    labelled(Tone::Attention, "warning:", text);
}

pub fn fail(error: &anyhow::Error) {
    labelled(Tone::Bad, "agentwire:", &format!("{error:#}"));
}

fn labelled(tone: Tone, label: &str, text: &str) {
    let label = if takes_colour(&io::stderr()) { tone.apply(label) } else { label.to_owned() };
    writeln!(io::stderr(), "{label} {}", visible(&text.trim_end().replace('\n', " "))).ok();
}

fn takes_colour(stream: &impl IsTerminal) -> bool {
    is_capable(stream) && variable("NO_COLOR").is_none()
}

fn is_capable(stream: &impl IsTerminal) -> bool {
    stream.is_terminal() && variable("TERM").as_deref() != Some("dumb")
}
