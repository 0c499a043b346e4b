//! Cursor's hook payloads and tools.

use std::{path::PathBuf, time::SystemTime};

use agentwire_protocol::{
    api::{Outcome, Tokens},
    runner::UsageRecord,
    tool::Details,
};
use serde::Deserialize;
use serde_json::json;
use uuid::Uuid;

use crate::{Call, Event, Hook, Hooks, Launch, Log, Record, Request, Sender, Verdict, place::Place};

pub const STATE_EVENTS: [&str; 4] = ["sessionStart", "beforeSubmitPrompt", "afterAgentResponse", "stop"];

#[derive(Deserialize)]
struct Payload {
    conversation_id: Option<Uuid>,
    transcript_path: Option<PathBuf>,
    #[serde(flatten)]
    moment: Moment,
}

#[derive(Deserialize)]
#[serde(tag = "hook_event_name", rename_all = "camelCase")]
enum Moment {
    SessionStart {},
    BeforeSubmitPrompt {},
    PreToolUse { tool_name: String, tool_input: Details, tool_use_id: Option<String>, cwd: Option<PathBuf> },
    AfterAgentResponse { text: String },
    Stop(Stop),
}

#[derive(Deserialize)]
struct Stop {
    status: String,
    generation_id: Option<String>,
    model: Option<String>,
    input_tokens: Option<u64>,
    #[serde(default)]
    output_tokens: u64,
    #[serde(default)]
    cache_read_tokens: u64,
    #[serde(default)]
    cache_write_tokens: u64,
}

pub struct CursorHooks {
    home: PathBuf,
    cwd: PathBuf,
    last_message: Option<String>,
}

impl CursorHooks {
    pub fn new(launch: &Launch) -> Self {
        Self { home: launch.home.into(), cwd: launch.cwd.into(), last_message: None }
    }
}

impl Hooks for CursorHooks {
    fn read(&mut self, payload: &[u8], sender: Sender) -> Result<Hook, serde_json::Error> {
        let Payload { conversation_id, transcript_path, moment } = serde_json::from_slice(payload)?;
        let logs = Vec::from_iter(transcript_path.map(|path| Log { path, subagent: false }));
        let mut hook = Hook { logs, request: Request::Reply("{}".into()), ..Hook::default() };
        match moment {
            Moment::SessionStart {} => hook.events.push(Event::Ready),
            Moment::BeforeSubmitPrompt {} => {
                hook.events.extend(conversation_id.map(|id| Event::Conversation(id.to_string())));
                hook.events.extend([Event::Prompted, Event::Working]);
                hook.request = Request::Reply(json!({"continue": true}).to_string());
            }
            Moment::PreToolUse { tool_name, tool_input: input, tool_use_id: id, cwd } => {
                let own_cwd = input.get("working_directory").and_then(|directory| directory.as_str()).unwrap_or("");
                let cwd = self.cwd.join(cwd.unwrap_or_default()).join(own_cwd).components().collect::<PathBuf>();
                let (operation, mut details) = common(&tool_name, input.clone());
                let paths = Place { cwd: &cwd, home: &self.home }.paths(&operation, &mut details);
                hook.request = Request::Call(Call { id, operation, details, cwd, paths, input });
            }
            Moment::AfterAgentResponse { text } if sender == Sender::Agent => {
                self.last_message = Some(text);
            }
            Moment::AfterAgentResponse { .. } => {}
            Moment::Stop(stop) => {
                let outcome = match &*stop.status {
                    "completed" => Outcome::Completed,
                    "aborted" => Outcome::Interrupted,
                    _ => Outcome::Failed,
                };
                hook.events.push(Event::TurnEnded(outcome, self.last_message.take_if(|_| sender == Sender::Agent)));
                hook.records.extend(usage(stop).map(Record::Usage));
            }
        }
        Ok(hook)
    }

    fn verdict(&mut self, _call: &Call, verdict: &Verdict) -> String {
        let denial = || json!({"permission": "deny", "user_message": verdict.reason, "agent_message": verdict.reason});
        if verdict.granted { json!({"permission": "allow"}) } else { denial() }.to_string()
    }
}

/// Cursor counts a whole turn at once, and only here. Its input is taken to include the cache.
fn usage(stop: Stop) -> Option<UsageRecord> {
    let Stop { cache_read_tokens: cache_read, cache_write_tokens: cache_write, output_tokens: output, .. } = stop;
    let input = stop.input_tokens?.saturating_sub(cache_read).saturating_sub(cache_write);
    let tokens = Tokens { input, cache_read, cache_write, output, reasoning: 0 };
    Some(UsageRecord {
        key: stop.generation_id?,
        at: SystemTime::now().into(),
        model: stop.model?,
        tokens,
        cost_usd: None,
    })
}

/// An input that does not have the documented shape is a `Tool`, which always asks.
pub fn common(name: &str, mut input: Details) -> (String, Details) {
    let text = |key: &str| input.get(key).filter(|value| value.is_string()).cloned();
    let operation = match (name, text("file_path").or_else(|| text("path"))) {
        ("Shell", _) if text("command").is_some() => "Bash",
        ("Grep", _) if !input.contains_key("file_path") => "Grep",
        ("Task", _) => "Task",
        ("Read" | "Write", Some(path)) => {
            input.insert("file_path".into(), path);
            name
        }
        ("Delete", Some(path)) => {
            input.extend([("deleted_paths".into(), json!([path])), ("file_path".into(), path)]);
            "Edit"
        }
        _ => return ("Tool".into(), Call::other_tool(name, input)),
    };
    (operation.into(), input)
}
