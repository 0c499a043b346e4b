//! Turning a prompt into keys that a terminal program takes as text.

use crate::Screen;

/// Where Unicode keeps a visible picture of each C0 control.
const CONTROL_PICTURES: u32 = 0x2400;

/// Unifies line ends and makes every other control character but the tab visible, so that none acts as a key.
pub fn as_text(prompt: &str) -> String {
    let harmless = |character: char| match character {
        '\r' => '\n',
        '\n' | '\t' => character,
        '\0'..='\x1f' => char::from_u32(CONTROL_PICTURES + character as u32).unwrap_or(char::REPLACEMENT_CHARACTER),
        _ if character.is_control() => char::REPLACEMENT_CHARACTER,
        _ => character,
    };
    prompt.replace("\r\n", "\n").chars().map(harmless).collect()
}

/// For an agent that would read the file of an `@path` with no tool call, and so past the gate.
pub fn without_attachments(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        if character == '@' && !escaped.ends_with(|before: char| before.is_ascii_alphanumeric() || before == '\\') {
            escaped.push('\\');
        }
        escaped.push(character);
    }
    escaped
}

/// A bracketed paste, then Enter. `text` must come from [`as_text`], or it could end the paste early.
pub fn paste_and_enter(text: &str) -> String {
    format!("\x1b[200~{text}\x1b[201~\r")
}

/// For a program that reads lines.
pub fn as_line(prompt: &str, screen: &Screen) -> String {
    let text = as_text(prompt);
    let text = text.trim_end_matches('\n');
    if screen.bracketed_paste { paste_and_enter(text) } else { format!("{text}\r") }
}

#[cfg(test)]
mod tests {
    use crate::{Screen, registry};

    #[test]
    fn no_prompt_can_leave_its_paste_or_press_a_key() {
        let pieces =
            ["\x1b[201~", "\u{9b}201~", "\x1b", "\r", "\n", "\x03", "\0", "\x7f", "!", "/", "\\", " ", "é", "a"];
        let input_boxes = ["╹▀▀▀\n────\n❯\n────", "────\n›\n────", "────\n > Type your message"];
        let screens = input_boxes.map(|text| Screen { text: text.into(), bracketed_paste: true });
        let mut random = fastrand::Rng::with_seed(11);
        for _ in 0..2000 {
            let prompt: String = (0..random.usize(0..12)).map(|_| pieces[random.usize(..pieces.len())]).collect();
            for adapter in registry() {
                let keys = screens.iter().find_map(|screen| adapter.prompt_keys(&prompt, screen)).unwrap();
                let pasted = keys.split_once("\x1b[200~").unwrap().1.strip_suffix("\x1b[201~\r").unwrap();
                assert!(!pasted.contains(|c: char| c.is_control() && c != '\n'), "{prompt:?} became {keys:?}");
                assert_eq!(pasted.matches(['a', 'é']).count(), prompt.matches(['a', 'é']).count());
            }
        }
    }
}
