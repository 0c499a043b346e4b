//! Takes known secret values out of what the audit log keeps.

use std::{borrow::Cow, sync::LazyLock};

use agentwire_protocol::tool::Details;
use aho_corasick::{AhoCorasick, AhoCorasickKind};
use regex::bytes::Regex;
use serde_json::Value;

use crate::auth::{API_TOKEN_PREFIX, INSTANCE_TOKEN_PREFIX};

/// Shorter values, such as `1` or `true`, are settings, and occur in any text.
const MIN_SECRET_BYTES: usize = 8;

/// An API or instance token, a login's JWT, or its refresh token. Each ends in 32 bytes of base64.
static OUR_TOKENS: LazyLock<Regex> = LazyLock::new(|| {
    let starts = format!(r"{API_TOKEN_PREFIX}|{INSTANCE_TOKEN_PREFIX}|eyJ[\w-]+\.eyJ[\w-]+\.|-[0-9a-f]{{12}}\.\d+\.");
    Regex::new(&format!(r"(?-u)(?:{starts})[\w-]{{43}}")).expect("the pattern is valid")
});

/// The default knows our own tokens only.
#[derive(Default)]
pub struct Mask {
    names: Vec<String>,
    values: Option<AhoCorasick>,
}

impl Mask {
    /// Takes each secret's name and value.
    pub fn new(secrets: impl IntoIterator<Item = (String, String)>) -> anyhow::Result<Self> {
        let trimmed = secrets.into_iter().map(|(name, value)| (name, value.trim().to_owned()));
        let (names, values): (Vec<_>, Vec<_>) = trimmed.filter(|(_, value)| value.len() >= MIN_SECRET_BYTES).unzip();
        // The default kind could take a kilobyte for each byte of a secret.
        let values = AhoCorasick::builder().kind(Some(AhoCorasickKind::ContiguousNFA)).build(values)?;
        Ok(Self { names, values: Some(values) })
    }

    /// Borrows the text if it holds no secret.
    pub fn text<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let tokens = OUR_TOKENS.find_iter(text.as_bytes()).map(|found| (found.range(), "token"));
        let values = self.values.iter().flat_map(|values| values.find_overlapping_iter(text));
        let mut secrets: Vec<_> = tokens.collect();
        for found in values {
            match secrets.last_mut() {
                // Joined as they are found, so that a long run of one letter is not a million entries.
                Some((last, _)) if last.contains(&found.start()) => last.end = last.end.max(found.end()),
                _ => secrets.push((found.range(), &self.names[found.pattern()])),
            }
        }
        if secrets.is_empty() {
            return Cow::Borrowed(text);
        }
        secrets.sort_by_key(|(range, _)| range.start);
        let (mut masked, mut done) = (String::new(), 0);
        for (range, name) in secrets {
            if range.start >= done {
                masked.extend([&text[done..range.start], "[masked ", name, "]"]);
            }
            done = done.max(range.end);
        }
        Cow::Owned(masked + &text[done..])
    }

    pub fn value(&self, value: &Value) -> Value {
        match value {
            Value::String(text) => self.text(text).into(),
            Value::Number(number) => match self.text(&number.to_string()) {
                Cow::Owned(masked) => masked.into(),
                Cow::Borrowed(_) => value.clone(),
            },
            Value::Array(items) => items.iter().map(|item| self.value(item)).collect(),
            Value::Object(fields) => self.details(fields).into(),
            Value::Null | Value::Bool(_) => value.clone(),
        }
    }

    pub fn details(&self, details: &Details) -> Details {
        details.iter().map(|(key, value)| (self.text(key).into_owned(), self.value(value))).collect()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use uuid::Uuid;

    use super::*;
    use crate::{
        auth::tokens::{LoginTokens, RefreshToken},
        keys::{Keys, random_secret},
    };

    fn mask(secrets: &[(&str, &str)]) -> Mask {
        Mask::new(secrets.iter().map(|&(name, value)| (name.to_owned(), value.to_owned()))).unwrap()
    }

    #[test]
    fn no_part_of_a_secret_is_left() {
        let mask =
            mask(&[("A", "abcdefgh\n"), ("B", "efghijklmn"), ("C", "-abcdefgh-"), ("D", "true"), ("E", "ééééé")]);
        for (text, masked) in [
            ("true", "true"),
            ("x abcdefgh y abcdefgh", "x [masked A] y [masked A]"),
            ("abcdefghijklmn!", "[masked A]!"),
            ("x-abcdefgh-y", "x[masked C]y"),
            ("日ééééééé本", "日[masked E]本"),
        ] {
            assert_eq!(mask.text(text), masked);
        }
    }

    #[test]
    fn keys_numbers_and_nested_values_are_masked() {
        let masked =
            mask(&[("PIN", "12345678")]).value(&json!({"12345678": [12_345_678, {"a": "=12345678"}, 1, null]}));
        assert_eq!(masked, json!({"[masked PIN]": ["[masked PIN]", {"a": "=[masked PIN]"}, 1, null]}));
    }

    #[test]
    fn our_own_tokens_are_known_by_their_shape() {
        let (keys, id) = (Keys::new(&[1; 32]), Uuid::new_v4());
        for token in [
            format!("{API_TOKEN_PREFIX}{}", random_secret()),
            format!("{INSTANCE_TOKEN_PREFIX}{}", random_secret()),
            LoginTokens::new(&keys).unwrap().issue_access(id, id, 60).unwrap(),
        ] {
            assert_eq!(Mask::default().text(&format!("Bearer {token}'")), "Bearer [masked token]'");
        }
        let refresh = RefreshToken { login: id, generation: 12 }.encode(&keys);
        assert!(Mask::default().text(&refresh).ends_with("[masked token]"));
    }
}
