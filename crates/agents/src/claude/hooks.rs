//! Claude's hook payloads and replies.

use std::path::Path;

use agentwire_protocol::api::Outcome;
use serde::Deserialize;
use serde_json::json;
use uuid::Uuid;

use super::{Claude, tools::ToolUse};
use crate::{Call, Event, Hook, Hooks, Verdict};

pub const GATE_EVENTS: [&str; 2] = ["PreToolUse", "PermissionRequest"];
/// `StopFailure` is left out: Claude does not wait for it, so it can arrive in the next turn. OSC 7501 says the same.
pub const STATE_EVENTS: [&str; 3] = ["SessionStart", "UserPromptSubmit", "Stop"];

/// Starts the prompts with which Claude tells itself that a background task has ended.
const TASK_NOTIFICATION: &str = "<task-notification>";

#[derive(Deserialize)]
#[serde(tag = "hook_event_name")]
enum Payload {
    PreToolUse(ToolUse),
    PermissionRequest(ToolUse),
    SessionStart {
        session_id: Uuid,
        source: String,
    },
    UserPromptSubmit {
        session_id: Uuid,
        prompt: String,
    },
    Stop {
        last_assistant_message: Option<String>,
        #[serde(default)]
        background_tasks: Vec<BackgroundTask>,
    },
}

#[derive(Deserialize)]
struct BackgroundTask {
    r#type: String,
}

impl Hooks for Claude {
    fn read(&self, payload: &[u8], home: &Path) -> Result<Hook, serde_json::Error> {
        let events = match serde_json::from_slice(payload)? {
            Payload::PreToolUse(tool) => return Ok(Hook::Call(tool.into_call(home))),
            // A yes is no answer to a question, so its dialog stays.
            Payload::PermissionRequest(tool) if tool.tool_name == "AskUserQuestion" => Vec::new(),
            Payload::PermissionRequest(tool) => return Ok(Hook::Dialog(tool.into_call(home))),
            // A new conversation cannot be resumed before its first prompt.
            Payload::SessionStart { source, .. } if source == "startup" => vec![Event::Ready],
            Payload::SessionStart { session_id, .. } => vec![Event::Conversation(session_id.to_string()), Event::Ready],
            Payload::UserPromptSubmit { prompt, .. } if prompt.starts_with(TASK_NOTIFICATION) => Vec::new(),
            Payload::UserPromptSubmit { session_id, .. } => {
                vec![Event::Conversation(session_id.to_string()), Event::Prompted]
            }
            // A background shell may be a server that never ends, so only subagents hold a turn open.
            Payload::Stop { last_assistant_message, background_tasks } => {
                if background_tasks.iter().any(|task| task.r#type == "subagent") {
                    vec![Event::Replied(last_assistant_message)]
                } else {
                    vec![Event::TurnEnded(Outcome::Completed, last_assistant_message)]
                }
            }
        };
        Ok(Hook::Events(events))
    }

    fn verdict(&self, verdict: &Verdict) -> String {
        json!({"hookSpecificOutput": {
            "hookEventName": "PreToolUse",
            "permissionDecision": if verdict.granted { "allow" } else { "deny" },
            "permissionDecisionReason": verdict.reason,
        }})
        .to_string()
    }

    fn approve_dialog(&self, call: &Call) -> String {
        let mut decision = json!({"behavior": "allow"});
        // Without its input back, Claude leaves a plan's dialog open.
        if call.operation == "ExitPlanMode" {
            decision["updatedInput"] = call.details.clone().into();
        }
        json!({"hookSpecificOutput": {"hookEventName": "PermissionRequest", "decision": decision}}).to_string()
    }
}
