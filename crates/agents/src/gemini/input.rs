//! Typing a prompt into Gemini's input box.

use crate::{Screen, prompt};

const PLACEHOLDER: &str = "Type your message";
/// Esc twice clears a draft, such as a prompt that was interrupted. In an empty box it would open a menu. Spelled as
/// plain bytes, the two would be read as one key.
const CLEAR_DRAFT: &str = "\x1b[27u\x1b[27u";
/// Gemini exits when the whole prompt is one of these.
const EXIT_WORDS: [&str; 2] = ["exit", "quit"];
/// Gemini's own header and notices are far shorter.
const MAX_OPENING_LINES: usize = 100;

/// Whether there is a message above the input box, or the end of one that is too long to be seen whole.
pub fn shows_history(screen: &Screen) -> bool {
    let Some((above, _)) = screen.text.rsplit_once("\n──") else { return false };
    above.lines().count() > MAX_OPENING_LINES
        || above.lines().any(|line| line.starts_with("✦") || line.starts_with(" > "))
}

/// Nothing while a dialog stands in the box's place, or the box is in shell mode.
pub fn keys(text: &str, screen: &Screen) -> Option<String> {
    let lines: Vec<&str> = screen.text.lines().collect();
    let composer = &lines[lines.iter().rposition(|line| line.starts_with("──"))?..];
    let input = composer.iter().find(|line| line.starts_with(" >"))?;
    if !screen.bracketed_paste || composer.iter().any(|line| line.starts_with('╰')) {
        return None;
    }
    let clear = if input.contains(PLACEHOLDER) { "" } else { CLEAR_DRAFT };
    // Gemini would replace any `@word` with the name of some file, and send that file with no tool call.
    let text = prompt::as_text(text).replace('@', "\\@");
    let is_command = text.trim_start().starts_with(['!', '/']) || EXIT_WORDS.contains(&text.trim());
    // The last space keeps a final `\` from taking the Enter.
    Some(format!("{clear}{}", prompt::paste_and_enter(&format!("{}{text} ", if is_command { "\\" } else { "" }))))
}
