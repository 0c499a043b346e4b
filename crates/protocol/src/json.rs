//! JSON that others wrote, before it is parsed.
//!
//! A parser refuses a whole document for one bad character, or past 128 levels. What it does accept is later wrapped in
//! messages, pages and events, which would then be refused in their turn.

use std::{borrow::Cow, ops::Range};

/// Far deeper than any tool's input.
pub const MAX_DEPTH: usize = 64;
/// For a request's body, which may wrap such an input. It leaves room for every answer that quotes it.
pub const MAX_BODY_DEPTH: usize = 80;

/// The same document, with U+FFFD for invalid UTF-8 and for half a surrogate pair, which JavaScript leaves where it
/// cuts a string. What lies below [`MAX_DEPTH`] becomes a string that holds its JSON. A sound one is borrowed.
pub fn mend(json: &[u8]) -> Cow<'_, str> {
    let mut text = String::from_utf8_lossy(json);
    for at in lone_surrogates(text.as_bytes()) {
        text.to_mut().replace_range(at..at + 6, r"\ufffd");
    }
    let deep = deeper_than(text.as_bytes(), MAX_DEPTH);
    if deep.is_empty() {
        return text;
    }
    let (mut mended, mut done) = (String::new(), 0);
    for range in deep {
        mended.extend([&text[done..range.start], &serde_json::Value::from(&text[range.clone()]).to_string()]);
        done = range.end;
    }
    Cow::Owned(mended + &text[done..])
}

/// The arrays and objects that begin below this many levels. One that is never closed reaches to the end.
pub fn deeper_than(json: &[u8], levels: usize) -> Vec<Range<usize>> {
    let (mut found, mut depth, mut at) = (Vec::<Range<usize>>::new(), 0_usize, 0);
    while let Some(byte) = json.get(at) {
        match byte {
            b'"' => at = string_end(json, at + 1),
            b'[' | b'{' => {
                if depth == levels {
                    found.push(at..json.len());
                }
                depth += 1;
            }
            b']' | b'}' => {
                if let Some(last) = found.last_mut().filter(|_| depth == levels + 1) {
                    last.end = at + 1;
                }
                depth = depth.saturating_sub(1);
            }
            _ => {}
        }
        at += 1;
    }
    found
}

/// Where the closing quote is.
fn string_end(json: &[u8], start: usize) -> usize {
    let is_escaped = |quote| json[start..quote].iter().rev().take_while(|&&byte| byte == b'\\').count() % 2 == 1;
    let mut quotes = memchr::memchr_iter(b'"', &json[start..]).map(|offset| start + offset);
    quotes.find(|&quote| !is_escaped(quote)).unwrap_or(json.len())
}

/// Where the escapes of unpaired surrogates begin.
fn lone_surrogates(json: &[u8]) -> Vec<usize> {
    let unit = |at: usize| {
        let digits = json.get(at..at + 6)?.strip_prefix(br"\u")?;
        digits.iter().try_fold(0, |unit, &digit| Some(unit << 4 | char::from(digit).to_digit(16)?))
    };
    let (mut found, mut done) = (Vec::new(), 0);
    for at in memchr::memmem::find_iter(json, br"\u") {
        let is_escaped = || json[..at].iter().rev().take_while(|&&byte| byte == b'\\').count() % 2 == 1;
        match unit(at) {
            _ if at < done || is_escaped() => {}
            Some(0xD800..0xDC00) if matches!(unit(at + 6), Some(0xDC00..0xE000)) => done = at + 12,
            Some(0xD800..0xE000) => found.push(at),
            _ => {}
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;

    #[test]
    fn only_what_a_parser_would_refuse_is_changed() {
        for (json, mended) in [
            (&br#"["\ud83d\ude00", "\\ud83d", "\u0000", "[[\"{"]"#[..], None),
            (br#""cut \ud83d""#, Some(r#""cut \ufffd""#)),
            (br#""\ude00\ud83d\ud83d\ude00\\\uD83D""#, Some(r#""\ufffd\ufffd\ud83d\ude00\\\ufffd""#)),
            (b"\"a\xffb\"", Some("\"a\u{fffd}b\"")),
        ] {
            assert_eq!(mend(json), mended.map_or(String::from_utf8_lossy(json), Cow::from));
        }
    }

    #[test]
    fn what_lies_too_deep_is_kept_as_text() {
        let nested = |depth, core: &str| ["[".repeat(depth), core.into(), "]".repeat(depth)].concat();
        assert!(matches!(mend(nested(MAX_DEPTH, "1").as_bytes()), Cow::Borrowed(_)));
        let deep = nested(100_000, r#"{"a":"]\"\\"}"#);
        let value: Value = serde_json::from_str(&mend(nested(MAX_DEPTH, &deep).as_bytes())).unwrap();
        assert_eq!(value.pointer(&"/0".repeat(MAX_DEPTH)).unwrap(), &deep);
    }
}
