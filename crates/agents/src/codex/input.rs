//! Typing a prompt into Codex's input box.

use crate::{Screen, prompt};

/// Ctrl-E and Ctrl-U remove one line of a draft, and its line break on the next press.
const CLEAR_LINE: &str = "\x05\x15\x15";
/// Backspace in an empty box leaves shell mode.
const LEAVE_SHELL_MODE: &str = "\x7f";

/// How the footer of a menu, a dialog or a search starts.
const MENU_HINTS: [&str; 5] = ["enter ", "enter/", "Press enter", "esc ", "reverse-i-search"];

/// Nothing while a menu or a dialog stands in the box's place, since Enter would choose in it.
pub fn keys(text: &str, screen: &Screen) -> Option<String> {
    let lines: Vec<&str> = screen.text.trim_end().lines().collect();
    let draft = &lines[lines.iter().rposition(|line| line.starts_with(['›', '!']))?..];
    if !screen.bracketed_paste || is_option(draft.first()?) || draft.last()?.split('·').any(is_menu_hint) {
        return None;
    }
    let text = prompt::as_text(text);
    // Codex trims a prompt before it looks for a command.
    let guard = if text.trim_start().starts_with(['!', '/']) { "\\" } else { "" };
    // The last space keeps a final `@name` or `$name` from taking the Enter.
    let paste = prompt::paste_and_enter(&format!("{guard}{text} "));
    Some(format!("{}{LEAVE_SHELL_MODE}{paste}", CLEAR_LINE.repeat(draft.len())))
}

/// The chosen line of a menu has the same mark as the input box, and then a number.
fn is_option(line: &str) -> bool {
    line.strip_prefix("› ")
        .and_then(|rest| rest.split_once(". "))
        .is_some_and(|(number, _)| number.parse::<u8>().is_ok())
}

fn is_menu_hint(hint: &str) -> bool {
    MENU_HINTS.iter().any(|start| hint.trim_start().starts_with(start)) && !hint.contains("esc again")
}
