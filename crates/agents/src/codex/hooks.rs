//! Codex's hook payloads and replies.

use std::path::PathBuf;

use agentwire_protocol::api::Outcome;
use serde::Deserialize;
use serde_json::{Value, json};
use uuid::Uuid;

use super::tools::ToolUse;
use crate::{Call, Event, Hook, Hooks, Log, Record, Request, Sender, Verdict, questions};

pub const GATE_EVENTS: [&str; 2] = ["PreToolUse", "PermissionRequest"];
/// `Interrupt` is left out: it can arrive in the next turn, and OSC 7501 says the same.
pub const STATE_EVENTS: [&str; 4] = ["SessionStart", "UserPromptSubmit", "SubagentStart", "Stop"];
/// Only for the todo tool. When a script calls that, the transcript does not show it.
pub const PLAN_EVENT: &str = "PostToolUse";

#[derive(Deserialize)]
struct Payload {
    session_id: Uuid,
    /// Null in a thread that Codex keeps to itself, such as the one that makes up a title.
    transcript_path: Option<PathBuf>,
    /// Present in a subagent.
    agent_id: Option<String>,
    #[serde(flatten)]
    event: HookEvent,
}

#[derive(Deserialize)]
#[serde(tag = "hook_event_name")]
enum HookEvent {
    PreToolUse(ToolUse),
    PermissionRequest(ToolUse),
    PostToolUse { tool_input: Value },
    SessionStart { source: String },
    UserPromptSubmit,
    SubagentStart,
    Stop { last_assistant_message: Option<String> },
}

pub struct CodexHooks {
    pub home: PathBuf,
}

impl Hooks for CodexHooks {
    fn read(&mut self, payload: &[u8], _sender: Sender) -> Result<Hook, serde_json::Error> {
        let Payload { session_id, transcript_path, agent_id, event } = serde_json::from_slice(payload)?;
        let logs = Vec::from_iter(transcript_path.map(|path| Log { path, subagent: agent_id.is_some() }));
        Ok(match event {
            HookEvent::PreToolUse(tool) if tool.is_housekeeping() => Hook::default(),
            HookEvent::PreToolUse(tool) => Request::Call(tool.into_call(&self.home)).into(),
            HookEvent::PermissionRequest(tool) => Request::Dialog(tool.into_call(&self.home)).into(),
            _ if logs.is_empty() || agent_id.is_some() => Hook { logs, ..Hook::default() },
            HookEvent::SubagentStart => Hook::default(),
            HookEvent::PostToolUse { tool_input } => {
                Hook { records: Vec::from_iter(Record::todos(&tool_input["plan"], "step")), ..Hook::default() }
            }
            HookEvent::SessionStart { source } => {
                let is_new = ["startup", "clear"].contains(&&*source);
                Hook { records: Vec::from_iter(is_new.then(|| Record::Todos(Vec::new()))), logs, ..Hook::default() }
            }
            HookEvent::UserPromptSubmit => {
                Hook { logs, ..vec![Event::Conversation(session_id.to_string()), Event::Prompted].into() }
            }
            HookEvent::Stop { last_assistant_message } => {
                vec![Event::TurnEnded(Outcome::Completed, last_assistant_message)].into()
            }
        })
    }

    fn verdict(&mut self, call: &Call, verdict: &Verdict) -> String {
        // Codex takes an explicit "allow" for a failure of the hook.
        let Some(reason) = questions::objection(call, verdict) else { return String::new() };
        json!({"hookSpecificOutput": {
            "hookEventName": "PreToolUse",
            "permissionDecision": "deny",
            "permissionDecisionReason": reason,
        }})
        .to_string()
    }

    fn answer_dialog(&mut self, call: &Call, verdict: &Verdict) -> String {
        let decision = match questions::objection(call, verdict) {
            None => json!({"behavior": "allow"}),
            Some(reason) => json!({"behavior": "deny", "message": reason}),
        };
        json!({"hookSpecificOutput": {"hookEventName": "PermissionRequest", "decision": decision}}).to_string()
    }
}
