//! Typing a prompt into Codex's input box.

use crate::{Screen, prompt};

/// Ctrl-E and Ctrl-U remove one line of a draft, and its line break on the next press.
const CLEAR_LINE: &str = "\x05\x15\x15";
/// Backspace in an empty box leaves shell mode.
const LEAVE_SHELL_MODE: &str = "\x7f";

/// Nothing while a menu or a dialog stands in the box's place, since Enter would choose in it.
pub fn keys(text: &str, screen: &Screen) -> Option<String> {
    let lines: Vec<&str> = screen.text.lines().collect();
    let mut sections = lines.rsplit(|line| line.starts_with("──"));
    let (footer, draft, _above) = (sections.next()?, sections.next()?, sections.next()?);
    let has_menu = footer.iter().any(|line| line.starts_with('›') || line.to_lowercase().contains("enter "));
    if !screen.bracketed_paste || has_menu || !draft.first()?.starts_with(['›', '!']) {
        return None;
    }
    let text = prompt::as_text(text);
    // Codex trims a prompt before it looks for a command.
    let guard = if text.trim_start().starts_with(['!', '/']) { "\\" } else { "" };
    // The last space keeps a final `@name` or `$name` from taking the Enter.
    let paste = prompt::paste_and_enter(&format!("{guard}{text} "));
    Some(format!("{}{LEAVE_SHELL_MODE}{paste}", CLEAR_LINE.repeat(draft.len())))
}
