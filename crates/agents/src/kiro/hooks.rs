//! Kiro's hook payloads and tools.

use std::path::PathBuf;

use agentwire_protocol::{api::Outcome, tool::Details};
use serde::Deserialize;
use uuid::Uuid;

use super::transcript::SESSIONS;
use crate::{Call, Event, Hook, Hooks, Log, Request, Sender, Verdict, place::Place};

pub const STATE_EVENTS: [&str; 3] = ["agentSpawn", "userPromptSubmit", "stop"];
/// The one reply on which the wrapper lets a call pass.
pub const ALLOWED: &str = "allowed";

#[derive(Deserialize)]
#[serde(tag = "hook_event_name", rename_all = "camelCase")]
enum Payload {
    AgentSpawn {},
    UserPromptSubmit { session_id: Option<Uuid> },
    PreToolUse { tool_name: String, tool_input: Details, cwd: PathBuf },
    Stop { assistant_response: Option<String> },
}

pub struct KiroHooks {
    pub home: PathBuf,
}

impl Hooks for KiroHooks {
    fn read(&mut self, payload: &[u8], _sender: Sender) -> Result<Hook, serde_json::Error> {
        Ok(match serde_json::from_slice(payload)? {
            Payload::AgentSpawn {} => vec![Event::Ready].into(),
            Payload::UserPromptSubmit { session_id } => {
                let conversation = session_id.map(|id| Event::Conversation(id.to_string()));
                let log = session_id.map(|id| Log { path: format!("{SESSIONS}/{id}.jsonl").into(), subagent: false });
                let events = conversation.into_iter().chain([Event::Prompted, Event::Working]).collect();
                Hook { events, logs: Vec::from_iter(log), ..Hook::default() }
            }
            Payload::PreToolUse { tool_name, tool_input: input, cwd } => {
                let (operation, mut details) = common(&tool_name, input.clone());
                let paths = Place { cwd: &cwd, home: &self.home }.paths(&operation, &mut details);
                Request::Call(Call { id: None, operation, details, cwd, paths, input }).into()
            }
            Payload::Stop { assistant_response } => {
                vec![Event::TurnEnded(Outcome::Completed, assistant_response)].into()
            }
        })
    }

    fn verdict(&mut self, _call: &Call, verdict: &Verdict) -> String {
        if verdict.granted { ALLOWED.into() } else { format!("Not run. {}", verdict.reason) }
    }
}

/// An input that does not have the documented shape is a `Tool`, which always asks.
pub fn common(name: &str, mut input: Details) -> (String, Details) {
    let has = |key: &str| input.get(key).is_some_and(|value| value.is_string());
    let operation = match name {
        "shell" | "execute_bash" if has("command") && !has("working_dir") => "Bash",
        "read" | "fs_read" if has("path") && !input.contains_key("operations") => "Read",
        "write" | "fs_write" if has("path") => "Write",
        "grep" if has("pattern") => "Grep",
        "glob" if has("pattern") => "Glob",
        "web_fetch" if has("url") => "WebFetch",
        "web_search" => "WebSearch",
        _ => match name.strip_prefix('@').and_then(|name| name.split_once('/')) {
            Some((server, tool)) => return (format!("mcp__{server}__{tool}"), input),
            None => return ("Tool".into(), Call::other_tool(name, input)),
        },
    };
    if let ("Read" | "Write", Some(path)) = (operation, input.get("path").cloned()) {
        input.insert("file_path".into(), path);
    }
    (operation.into(), input)
}
