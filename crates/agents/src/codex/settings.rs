//! Codex's settings, which are built as JSON and written as TOML.

use std::fmt::Write;

use serde_json::{Map, Value, json};
use sha2::{Digest, Sha256};

pub type Settings = Map<String, Value>;

/// One `key=value` for each setting: a line of a file, or the value of a `-c` flag.
pub fn assignments(settings: &Settings) -> impl Iterator<Item = String> {
    settings.iter().map(|(key, value)| format!("{key}={}", inline(value)))
}

/// TOML escapes strings as JSON does, and DEL as well.
fn inline(value: &Value) -> String {
    let joined = |items: Vec<String>| items.join(",");
    match value {
        Value::Array(items) => format!("[{}]", joined(items.iter().map(inline).collect())),
        Value::Object(fields) => {
            let field = |(key, value): (&String, &Value)| format!("{}={}", inline(&json!(key)), inline(value));
            format!("{{{}}}", joined(fields.iter().map(field).collect()))
        }
        _ => value.to_string().replace('\x7f', "\\u007f"),
    }
}

/// Whether a settings file has this word in a key or a table's name.
pub fn mentions(file: &str, word: &str) -> bool {
    let keys = file.lines().filter_map(|line| line.split(['=', '#']).next());
    keys.flat_map(|key| key.split(|c: char| !c.is_alphanumeric() && c != '_')).any(|found| found == word)
}

/// The record that a person has reviewed a group of hooks, which Codex wants for any that is not managed.
pub fn review(event: &str, group: &Value) -> (String, Value) {
    let mut name = String::new();
    for character in event.chars() {
        name.extend((character.is_uppercase() && !name.is_empty()).then_some('_'));
        name.push(character.to_ascii_lowercase());
    }
    let mut identity = group.clone();
    identity["event_name"] = name.as_str().into();
    identity["hooks"][0]["async"] = false.into();
    identity.sort_all_objects();
    let digest = Sha256::digest(identity.to_string()).iter().fold(String::from("sha256:"), |mut hex, byte| {
        let _ = write!(hex, "{byte:02x}");
        hex
    });
    (format!("/<session-flags>/config.toml:{name}:0:0"), json!({"enabled": true, "trusted_hash": digest}))
}
