//! The pieces of one word, found in a single pass.
//!
//! The parser leaves words as text. Its own reader for them takes exponential time on nested expansions, and does not
//! know a here-document inside `$(...)`, which is how agents write commit messages.

use std::borrow::Cow;

use super::Excess;

/// Of quotes, parentheses and expansions inside each other. Real lines stay below ten.
const MAX_DEPTH: usize = 32;
/// The tokenizer's time is quadratic in what follows a `<<` on its line.
const MAX_HERE_LINE_BYTES: usize = 4 << 10;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Quoting {
    None,
    /// The body of a here-document: expansions work, and quotes are plain text.
    Document,
}

#[derive(Debug, PartialEq)]
pub enum Piece<'a> {
    /// Text whose wildcards and braces are active.
    Bare(&'a str),
    Quoted(Cow<'a, str>),
    /// What follows `$`, without its braces.
    Parameter {
        body: &'a str,
        quoted: bool,
    },
    Command {
        script: Cow<'a, str>,
        quoted: bool,
    },
    Arithmetic(&'a str),
}

enum Stop {
    Unterminated,
    Excess,
}

/// Whether every quote and expansion of a whole script is closed.
pub fn is_balanced(script: &str) -> Result<bool, Excess> {
    match skip(script, 0, None, false, 0) {
        Err(Stop::Excess) => Err(Excess),
        result => Ok(result.is_ok()),
    }
}

/// Nothing if a quote or an expansion is not closed.
pub fn pieces(word: &str, quoting: Quoting) -> Option<Vec<Piece<'_>>> {
    let (mut pieces, mut at, mut quoted) = (Vec::new(), 0, quoting == Quoting::Document);
    let closed = |from, closer, arithmetic| skip(word, from, Some(closer), arithmetic, 0).ok();
    while at < word.len() {
        let rest = &word[at..];
        let (piece, end) = match rest.as_bytes() {
            [b'"', ..] | [b'$', b'"', ..] if quoting == Quoting::None && !(quoted && rest.starts_with('$')) => {
                quoted = !quoted;
                (Piece::Quoted("".into()), at + rest.find('"')? + 1)
            }
            [b'\\', b'\n', ..] => (Piece::Quoted("".into()), at + 2),
            [b'\\', next, ..] if !quoted || b"$`\\".contains(next) || *next == b'"' && quoting == Quoting::None => {
                let end = rest.ceil_char_boundary(2);
                (Piece::Quoted(rest[1..end].into()), at + end)
            }
            [b'\'', ..] if !quoted => {
                let length = rest[1..].find('\'')?;
                (Piece::Quoted(rest[1..=length].into()), at + length + 2)
            }
            [b'$', b'\'', ..] if !quoted => {
                let end = unescaped(word, at + 2, b'\'').ok()?;
                (Piece::Quoted(decode_escapes(&word[at + 2..end]).into()), end + 1)
            }
            [b'`', ..] => {
                let end = unescaped(word, at + 1, b'`').ok()?;
                let parts = word[at + 1..end].split("\\\\").map(|part| part.replace("\\`", "`").replace("\\$", "$"));
                (Piece::Command { script: parts.collect::<Vec<_>>().join("\\").into(), quoted }, end + 1)
            }
            [b'$', b'(', b'(', ..]
                if let Some(end) = closed(at + 3, b')', true)
                    && word[end..].starts_with("))") =>
            {
                (Piece::Arithmetic(&word[at + 3..end]), end + 2)
            }
            [b'$', b'(', ..] => {
                let end = closed(at + 2, b')', false)?;
                (Piece::Command { script: word[at + 2..end].into(), quoted }, end + 1)
            }
            [b'$', b'[', ..] => {
                closed(at + 2, b']', true).map(|end| (Piece::Arithmetic(&word[at + 2..end]), end + 1))?
            }
            [b'$', b'{', ..] => {
                let end = closed(at + 2, b'}', true)?;
                (Piece::Parameter { body: &word[at + 2..end], quoted }, end + 1)
            }
            [b'$', ..] if let length @ 1.. = parameter_name(&rest[1..]).len() => {
                let length = if rest.as_bytes()[1].is_ascii_digit() { 1 } else { length };
                (Piece::Parameter { body: &rest[1..=length], quoted }, at + length + 1)
            }
            [_, after @ ..] => {
                let length = 1 + after.iter().position(|byte| b"\\'\"`$".contains(byte)).unwrap_or(after.len());
                let text = &rest[..length];
                (if quoted { Piece::Quoted(text.into()) } else { Piece::Bare(text) }, at + length)
            }
            [] => break,
        };
        pieces.push(piece);
        at = end;
    }
    (quoted == (quoting == Quoting::Document)).then_some(pieces)
}

/// The name that `text` starts with.
pub fn parameter_name(text: &str) -> &str {
    let length = text.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || *byte == b'_').count();
    &text[..length.max(text.starts_with(['@', '*', '#', '?', '-', '$', '!']).into())]
}

fn unescaped(text: &str, mut at: usize, closer: u8) -> Result<usize, Stop> {
    loop {
        match *text.as_bytes().get(at).ok_or(Stop::Unterminated)? {
            byte if byte == closer => return Ok(at),
            byte => at += 1 + usize::from(byte == b'\\'),
        }
    }
}

/// The position of `closer`, past all that is nested. In `arithmetic` there are no comments or here-documents.
fn skip(text: &str, mut at: usize, closer: Option<u8>, arithmetic: bool, depth: usize) -> Result<usize, Stop> {
    if depth > MAX_DEPTH {
        return Err(Stop::Excess);
    }
    let (bytes, in_quotes) = (text.as_bytes(), closer == Some(b'"'));
    let is_script = !in_quotes && !arithmetic;
    let nested = |from, closer, arithmetic| skip(text, from, Some(closer), arithmetic, depth + 1);
    let line_end = |from: usize| text[from..].find('\n').map_or(text.len(), |length| from + length);
    let mut documents: Vec<(usize, String, bool)> = Vec::new();
    while let Some(rest @ [byte, ..]) = bytes.get(at..) {
        if documents.first().is_some_and(|(start, ..)| at - start > MAX_HERE_LINE_BYTES) {
            return Err(Stop::Excess);
        }
        at = 1 + match rest {
            _ if Some(*byte) == closer => return Ok(at),
            [b'\\', ..] | [b'$', b'$', ..] => at + 1,
            [b'`', ..] => unescaped(text, at + 1, b'`')?,
            [b'$', b'(', after @ ..] => nested(at + 2, b')', after.starts_with(b"("))?,
            [b'$', b'{', ..] => nested(at + 2, b'}', true)?,
            [b'$', b'[', ..] => nested(at + 2, b']', true)?,
            _ if in_quotes => at,
            [b'"', ..] => nested(at + 1, b'"', false)?,
            [b'$', b'\'', ..] => unescaped(text, at + 2, b'\'')?,
            [b'\'', ..] => at + 1 + text[at + 1..].find('\'').ok_or(Stop::Unterminated)?,
            [b'(', after @ ..] if closer != Some(b'}') => nested(at + 1, b')', arithmetic || after.starts_with(b"("))?,
            _ if !is_script => at,
            [b'#', ..] if at == 0 || b" \t\n;&|(".contains(&bytes[at - 1]) => line_end(at) - 1,
            [b'<', b'<', b'<', ..] => at + 2,
            [b'<', b'<', after @ ..] => {
                let strips_tabs = after.starts_with(b"-");
                documents.push((at, document_tag(&text[at + 2 + usize::from(strips_tabs)..])?, strips_tabs));
                at + 1
            }
            [b'\n', ..] => {
                for (_, tag, strips_tabs) in documents.drain(..) {
                    loop {
                        let line = &text[(at < text.len()).then_some(at + 1).ok_or(Stop::Unterminated)?..];
                        let line = line.split('\n').next().unwrap_or_default();
                        at += 1 + line.len();
                        if tag == if strips_tabs { line.trim_start_matches('\t') } else { line } {
                            break;
                        }
                    }
                }
                at
            }
            _ => at,
        };
    }
    if closer.is_none() && documents.is_empty() { Ok(text.len()) } else { Err(Stop::Unterminated) }
}

/// Only plain tags are taken, since shells and the parser disagree on the others.
fn document_tag(text: &str) -> Result<String, Stop> {
    let text = text.trim_start_matches([' ', '\t']);
    let word = match text.chars().next() {
        Some(quote @ ('\'' | '"')) => text[1..].find(quote).map(|length| &text[..length + 2]),
        _ => text.split([' ', '\t', '\n', ';', '&', '|', '<', '>', '(', ')']).next(),
    };
    let tag = word.unwrap_or_default().replace(['\'', '"', '\\'], "");
    if tag.is_empty() || tag.contains(['$', '`', '\n']) { Err(Stop::Unterminated) } else { Ok(tag) }
}

/// Reads the backslashes of `$'...'`, `printf` and `echo -e`.
pub fn decode_escapes(text: &str) -> String {
    let (mut decoded, mut rest) = (String::new(), text);
    while let Some((before, escape)) = rest.split_once('\\') {
        decoded += before;
        let Some(first) = escape.chars().next() else { return decoded + "\\" };
        let (skipped, radix, longest) = match first {
            'x' => (1, 16, 2),
            'u' => (1, 16, 4),
            'U' => (1, 16, 8),
            _ => (0, 8, 3),
        };
        let digits = escape[skipped..].chars().take(longest).take_while(|digit| digit.is_digit(radix)).count();
        let number = u32::from_str_radix(&escape[skipped..skipped + digits], radix).ok().and_then(char::from_u32);
        rest = &escape[if digits > 0 { skipped + digits } else { first.len_utf8() }..];
        match (number, first) {
            (Some(letter), _) => decoded.push(letter),
            (_, 'n') => decoded.push('\n'),
            (_, 't') => decoded.push('\t'),
            (_, 'r') => decoded.push('\r'),
            (_, '\\' | '\'' | '"') => decoded.push(first),
            (_, 'c') => decoded.push(super::UNKNOWN),
            _ => decoded.extend(['\\', first]),
        }
    }
    decoded + rest
}
