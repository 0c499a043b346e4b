//! The sentences of a Markdown message that are the agent's own words: no code, quotation, table or address.

use super::phrases::Words;

const QUESTION_MARKS: [char; 3] = ['?', '？', '؟'];
/// These end a sentence with no space after them.
const WIDE_STOPS: [char; 3] = ['。', '！', '？'];
/// What lies between these is cited.
const QUOTES: [(char, char); 5] = [('`', '`'), ('"', '"'), ('“', '”'), ('«', '»'), ('「', '」')];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Block {
    Paragraph,
    Item,
    Heading,
}

pub struct Sentence {
    pub words: Words,
    pub is_question: bool,
    pub block: Block,
    /// Counts the lines of the message.
    pub line: usize,
}

pub fn sentences(message: &str) -> Vec<Sentence> {
    let mut sentences = Vec::new();
    let mut lines = message.lines().map(str::trim).enumerate();
    while let Some((line, text)) = lines.next() {
        // A fence that is never closed hides nothing.
        let closing = fence(text).and_then(|fence| lines.clone().position(|(_, later)| later.starts_with(fence)));
        if let Some(lines_of_code) = closing {
            lines.nth(lines_of_code);
        } else if !text.starts_with(['>', '|']) {
            let (block, text) = block_of(text);
            for piece in split(&without_citations(text)) {
                let is_question = piece.ends_with(QUESTION_MARKS) || piece.ends_with("か。");
                sentences.push(Sentence { words: Words::of(piece), is_question, block, line });
            }
        }
    }
    sentences.retain(|sentence| !sentence.words.is_empty());
    sentences
}

fn fence(line: &str) -> Option<&str> {
    Some(&line[..line.len() - line.trim_start_matches(['`', '~']).len()]).filter(|fence| fence.len() >= 3)
}

fn block_of(line: &str) -> (Block, &str) {
    let (marker, rest) = line.trim_start_matches("**").split_once(' ').unwrap_or_default();
    let label = marker.trim_end_matches('*').strip_suffix(['.', ')']).map(|label| label.trim_start_matches('('));
    if marker.starts_with('#') {
        (Block::Heading, rest)
    } else if ["-", "*", "+", "•"].contains(&marker)
        || label.is_some_and(|label| label.len() == 1 || label.parse::<u8>().is_ok())
    {
        (Block::Item, rest)
    } else {
        (Block::Paragraph, line)
    }
}

/// Puts a neutral word in place of each citation and address, and drops emphasis.
fn without_citations(line: &str) -> String {
    let (mut kept, mut rest) = (String::new(), line);
    while let Some(character) = rest.chars().next() {
        rest = &rest[character.len_utf8()..];
        let closing = QUOTES.iter().find(|(opening, _)| *opening == character);
        match closing.and_then(|(_, closing)| rest.split_once(*closing)) {
            Some((_, after)) => {
                kept.push('x');
                rest = after;
            }
            None if matches!(character, '*' | '_' | '^') => {}
            None => kept.push(character),
        }
    }
    let word = |word: &str| match word.contains("://") {
        true => format!("x{}", &word[word.trim_end_matches(['.', ',', '?']).len()..]),
        false => word.to_owned(),
    };
    kept.split(' ').map(word).collect::<Vec<_>>().join(" ")
}

/// Each piece ends with its stop, if it has one.
fn split(line: &str) -> Vec<&str> {
    let (mut pieces, mut start) = (Vec::new(), 0);
    for (at, character) in line.char_indices() {
        let end = at + character.len_utf8();
        let is_stop = matches!(character, '.' | '!') || QUESTION_MARKS.contains(&character);
        let before_gap = line[end..].chars().next().is_none_or(|next| next == ' ' || next == ')');
        let is_abbreviation = ["e.g.", "i.e.", "vs."].iter().any(|short| line[..end].ends_with(short));
        if WIDE_STOPS.contains(&character) || is_stop && before_gap && !is_abbreviation {
            pieces.push(&line[start..end]);
            start = end;
        }
    }
    pieces.push(&line[start..]);
    pieces
}
