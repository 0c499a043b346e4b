//! Typing a prompt into Claude's input box.

use crate::{Screen, prompt};

/// Ctrl-S puts a person's draft aside until our prompt is sent, and Ctrl-U leaves shell mode. Many more keys at once
/// would be taken for a paste.
const CLEAR_INPUT: &str = "\x13\x15\x15\x15\x15\x15\x15\x15\x15";
/// Claude exits when the whole prompt is one of these.
const EXIT_WORDS: [&str; 6] = ["exit", "quit", ":q", ":q!", ":wq", ":wq!"];

/// Whether the input box has the keyboard. Menus such as `/model` send no signal, and Enter would choose in them.
pub fn is_open(screen: &Screen) -> bool {
    let lines: Vec<&str> = screen.text.lines().collect();
    let mut sections = lines.rsplit(|line| line.starts_with("──"));
    let (Some(footer), Some(input), Some(_above)) = (sections.next(), sections.next(), sections.next()) else {
        return false;
    };
    screen.bracketed_paste
        && input.first().is_some_and(|line| line.starts_with(['❯', '!']))
        && !footer.iter().any(|line| line.contains("search prompts:") || line.to_lowercase().contains("esc to cancel"))
}

/// The conversation on the screen, if the input box below it is empty.
pub fn above_empty_box(screen: &Screen) -> Option<&str> {
    let (above, below) = screen.text.rsplit_once("──\n❯")?;
    below.trim_start().starts_with("──").then_some(above)
}

pub fn keys(text: &str) -> String {
    let text = prompt::without_attachments(&prompt::as_text(text).replace(is_hidden, ""));
    // Claude drops invisible characters before it looks for a command.
    let visible = text.trim_matches(|c: char| !c.is_ascii_graphic() && (!c.is_alphanumeric() || is_filler(c)));
    // A space would not do: it does not stop a slash command, and just after the start it makes Claude hold a `!` back.
    let guard = if visible.starts_with(['!', '/']) || EXIT_WORDS.contains(&visible) { "\\" } else { "" };
    // The last space keeps a final `\` or `@name` from taking the Enter.
    format!("{CLEAR_INPUT}{}", prompt::paste_and_enter(&format!("{guard}{text} ")))
}

/// Claude removes these itself, and with many of them holds the prompt back for review.
fn is_hidden(character: char) -> bool {
    matches!(
        character,
        '\u{ad}' | '\u{34f}' | '\u{61c}' | '\u{180e}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{feff}'
    ) || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{206f}' | '\u{e0000}'..='\u{e0fff}')
}

/// Letters with no shape.
fn is_filler(character: char) -> bool {
    matches!(character, '\u{115f}' | '\u{1160}' | '\u{3164}' | '\u{ffa0}')
}
