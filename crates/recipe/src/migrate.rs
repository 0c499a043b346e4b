//! Brings a `config.yaml` that has only `agent.command` to the full form, by adding lines and changing none.

use agentwire_protocol::api::Mode;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::{AgentConfig, Fault, yaml};

const KEY: &str = "command";
const DEFAULT_INDENT: usize = 2;

#[derive(Debug)]
pub struct Migration {
    pub text: String,
    /// Each new key of `agent`, with its value.
    pub added: Map<String, Value>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct File {
    agent: AgentConfig,
}

/// None if the file needs nothing. What is added says what the file meant already.
pub fn migrate(file: &str, text: &str) -> Result<Option<Migration>, Fault> {
    let config = yaml::read::<File>(file, text)?.0.agent;
    config.check().map_err(|fault| Fault(format!("{file}: {fault}")))?;
    let mut expected = yaml::read::<Value>(file, text)?.0;
    let agent = expected.get_mut("agent").and_then(Value::as_object_mut);
    let (Some(agent), Some(agent_type)) = (agent.filter(|agent| !agent.contains_key("type")), config.command_agent())
    else {
        return Ok(None);
    };
    let mut added = full_form(&config, agent_type);
    added.retain(|key, _| !agent.contains_key(key));
    agent.extend(added.clone());

    // Reading the result back is what proves that a place was the right one.
    let candidates =
        text.match_indices(KEY).flat_map(|(at, _)| [in_block(text, at, &added), in_flow(text, at, &added)]);
    let is_right = |text: &String| yaml::read::<Value>(file, text).is_ok_and(|(value, _)| value == expected);
    match candidates.flatten().find(is_right) {
        Some(text) => Ok(Some(Migration { text, added })),
        None => Err(Fault(format!("{file}: cannot add to `agent` as it is written; add `type: {agent_type}` by hand"))),
    }
}

fn full_form(config: &AgentConfig, agent_type: &str) -> Map<String, Value> {
    let permissions = |agent| json!({"mode": config.mode(agent).unwrap_or(Mode::Prompted), "hooks_enabled": true});
    let mut form = json!({
        "type": agent_type,
        "claude": {"permissions": permissions("claude"), "session_id": null, "fork_session": false},
        "opencode": {"model": null, "role": null, "config_path": null},
    });
    form[agent_type]["permissions"] = permissions(agent_type);
    form["fallback"] = json!({
        "use_agentwire_hooks": true,
        "use_agentwire_permissions": true,
        "implement_role_filtering": true,
        "prepend_role_instructions": true,
        "warn_on_missing": true,
    });
    form.as_object().cloned().unwrap_or_default()
}

/// After the last line of the block that has its `command` key at `at`.
fn in_block(text: &str, at: usize, added: &Map<String, Value>) -> Option<String> {
    let indent_of = |line: &str| line.len() - line.trim_start_matches(' ').len();
    let start = text[..at].rfind('\n')? + 1;
    let indent = indent_of(&text[start..]);
    let (mut end, mut position) = (start, start);
    for line in text[start..].split_inclusive('\n') {
        position += line.len();
        match line.trim() {
            content if !content.is_empty() && indent_of(line) >= indent => end = position,
            content if content.is_empty() || content.starts_with('#') => {}
            _ => break,
        }
    }
    let mut lines = String::from(if text[..end].ends_with('\n') { "" } else { "\n" });
    write_block(added, indent, indent.max(DEFAULT_INDENT), &mut lines);
    let lines = if text.contains("\r\n") { lines.replace('\n', "\r\n") } else { lines };
    Some([&text[..end], &lines, &text[end..]].concat())
}

fn write_block(map: &Map<String, Value>, indent: usize, step: usize, out: &mut String) {
    for (key, value) in map {
        *out += &format!("{:indent$}{key}:", "");
        match value {
            Value::Object(inner) => {
                out.push('\n');
                write_block(inner, indent + step, step, out);
            }
            Value::String(word) => *out += &format!(" {word}\n"),
            other => *out += &format!(" {other}\n"),
        }
    }
}

/// Before the key, between braces. JSON is valid there, and keeps a file that is JSON so.
fn in_flow(text: &str, at: usize, added: &Map<String, Value>) -> Option<String> {
    let at = text[..at].trim_end_matches(['"', '\'']).len();
    let entries: String = added.iter().map(|(key, value)| format!("\"{key}\": {value}, ")).collect();
    Some([&text[..at], &entries, &text[at..]].concat())
}
