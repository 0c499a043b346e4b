//! Typing a prompt into OpenCode's input box.

use crate::{Screen, prompt};

/// The key that our settings bind to putting a person's draft aside.
pub const STASH_KEY: &str = "f12";
const STASH: &str = "\x1b[24~";
/// With one of these on the screen, Enter would approve a call or run the prompt as a shell command.
const UNSAFE: [&str; 2] = ["△ Permission required", "esc exit shell mode"];
/// OpenCode exits when the whole prompt is one of these.
const EXIT_WORDS: [&str; 3] = ["exit", "quit", ":q"];
/// A paste that is the path of such a file is replaced by the file.
const ATTACHED: [&str; 8] = [".avif", ".gif", ".jpeg", ".jpg", ".pdf", ".png", ".svg", ".webp"];
/// It has no shape, but OpenCode does not trim it.
const WORD_JOINER: &str = "\u{2060}";

/// Whether the input box has the keyboard. Menus send no event, and Enter would choose in them.
pub fn is_open(Screen { text, bracketed_paste }: &Screen) -> bool {
    // A transparent theme draws no edge, and a person may have moved the command key.
    let has_box = text.contains("╹▀▀▀") || text.contains("ctrl+p commands");
    // A menu lies over the box, with this in its top right corner.
    let has_menu = text.lines().any(|line| line.ends_with("        esc") || line.contains("        esc  "));
    *bracketed_paste && has_box && !has_menu && !UNSAFE.iter().any(|sign| text.contains(sign))
}

pub fn keys(text: &str) -> String {
    let text = prompt::as_text(text);
    let trimmed = text.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
    // It is typed, since a long paste is trimmed. A `!` needs none: only the key starts shell mode.
    let before = if trimmed.starts_with('/') { " " } else { "" };
    let name = trimmed.trim_end_matches(['"', '\'']).to_lowercase();
    let is_special = EXIT_WORDS.contains(&trimmed) || ATTACHED.iter().any(|ending| name.ends_with(ending));
    let after = if is_special { WORD_JOINER } else { "" };
    // The last space keeps a final `@name` from taking the Enter.
    format!("{STASH}{before}{}", prompt::paste_and_enter(&format!("{text} {after}")))
}
