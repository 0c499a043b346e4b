//! Text from agents and other people must not move the cursor, or hide part of itself.

use agentwire_protocol::api::Timestamp;
use agentwire_terminal::char_width;
use chrono::Utc;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tone {
    Plain,
    Strong,
    Faint,
    Good,
    Attention,
    Bad,
    Inverse,
}

impl Tone {
    pub fn apply(self, text: &str) -> String {
        let code = match self {
            Self::Plain => return text.to_owned(),
            Self::Strong => 1,
            Self::Faint => 2,
            Self::Inverse => 7,
            Self::Bad => 31,
            Self::Good => 32,
            Self::Attention => 33,
        };
        format!("\x1b[{code}m{text}\x1b[0m")
    }
}

/// Controls, and the characters that reorder text or take no room.
fn is_hidden(letter: char) -> bool {
    letter.is_control()
        || matches!(letter, '\u{ad}' | '\u{61c}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}')
        || matches!(letter, '\u{2060}'..='\u{206f}' | '\u{feff}' | '\u{e0000}'..='\u{e007f}')
}

fn escaped(text: &str, kept: &[char]) -> String {
    let mut shown = String::with_capacity(text.len());
    for letter in text.chars() {
        match is_hidden(letter) && !kept.contains(&letter) {
            true => shown.extend(letter.escape_default()),
            false => shown.push(letter),
        }
    }
    shown
}

/// As one line.
pub fn visible(text: &str) -> String {
    escaped(text, &[])
}

/// With its line breaks and tabs.
pub fn visible_lines(text: &str) -> String {
    escaped(text, &['\n', '\t'])
}

/// The same value. JSON must escape only some of what a terminal acts on.
pub(super) fn inert_json(json: &str) -> String {
    let mut inert = String::with_capacity(json.len());
    for letter in json.chars() {
        match is_hidden(letter) {
            true => inert.extend(letter.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}"))),
            false => inert.push(letter),
        }
    }
    inert
}

pub fn width(text: &str) -> usize {
    text.chars().map(char_width).sum()
}

/// At most `columns` wide, with a mark where it was cut.
pub fn clip(text: &str, columns: usize) -> String {
    if width(text) <= columns {
        return text.to_owned();
    }
    let mut used = 0;
    let fits = |&letter: &char| {
        used += char_width(letter);
        used < columns
    };
    text.chars().take_while(fits).chain((columns > 0).then_some('…')).collect()
}

/// One line as rows of at most `columns`, with nothing left out.
pub fn wrap(line: &str, columns: usize) -> Vec<String> {
    let (mut rows, mut row, mut used) = (Vec::new(), String::new(), 0);
    for letter in line.chars() {
        if used > 0 && used + char_width(letter) > columns {
            rows.push(std::mem::take(&mut row));
            used = 0;
        }
        used += char_width(letter);
        row.push(letter);
    }
    rows.push(row);
    rows
}

/// Such as `40s` or `3d`.
pub fn age(since: Timestamp) -> String {
    let seconds = (Utc::now() - since).num_seconds().max(0);
    let units = [(86_400, 'd'), (3600, 'h'), (60, 'm')];
    let (length, unit) = units.into_iter().find(|&(length, _)| seconds >= length).unwrap_or((1, 's'));
    format!("{}{unit}", seconds / length)
}

#[cfg(test)]
mod tests {
    use super::*;

    const PIECES: [&str; 12] =
        ["a", " ", "é", "界", "😀", "\x1b[2J", "\n", "\r", "\u{9b}", "\u{202e}", "\u{e0041}", "\""];

    #[test]
    fn text_stays_text() {
        assert_eq!(visible("naïve 界\x1b]0;x\x07\r\n\u{202e}"), r"naïve 界\u{1b}]0;x\u{7}\r\n\u{202e}");
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let text: String = (0..random.usize(..20)).map(|_| PIECES[random.usize(..PIECES.len())]).collect();
            let (shown, json) = (visible(&text), inert_json(&serde_json::to_string(&text).unwrap()));
            assert!(!shown.chars().chain(json.chars()).any(is_hidden), "{text:?}");
            assert_eq!(serde_json::from_str::<String>(&json).unwrap(), text);

            let columns = random.usize(2..30);
            let rows = wrap(&shown, columns);
            assert_eq!(rows.concat(), shown);
            assert!(rows.iter().chain([&clip(&shown, columns)]).all(|row| width(row) <= columns), "{text:?}");
        }
    }
}
