//! Claude's hook payloads and replies.

use std::{collections::VecDeque, path::PathBuf};

use agentwire_protocol::api::Outcome;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use uuid::Uuid;

use super::tools::ToolUse;
use crate::{Call, Event, Hook, Hooks, Log, Record, Request, Sender, Verdict};

pub const GATE_EVENTS: [&str; 2] = ["PreToolUse", "PermissionRequest"];
/// `StopFailure` is left out: Claude does not wait for it, so it can arrive in the next turn. OSC 7501 says the same.
pub const STATE_EVENTS: [&str; 3] = ["SessionStart", "UserPromptSubmit", "Stop"];

/// Starts the prompts with which Claude tells itself that a background task has ended.
pub const TASK_NOTIFICATION: &str = "<task-notification>";
/// Claude opens the dialog of an answered question at once, so only those of one reply matter.
const MAX_ANSWERED: usize = 16;

#[derive(Deserialize)]
#[serde(tag = "hook_event_name")]
enum Payload {
    PreToolUse(ToolUse),
    PermissionRequest(ToolUse),
    SessionStart {
        session_id: Uuid,
        transcript_path: PathBuf,
        source: String,
    },
    UserPromptSubmit {
        session_id: Uuid,
        transcript_path: PathBuf,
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

pub struct ClaudeHooks {
    home: PathBuf,
    /// Questions that a card has answered, newest first. Claude takes the answers only in reply to its own dialog.
    answered: VecDeque<(Call, Verdict)>,
}

impl ClaudeHooks {
    pub fn new(home: PathBuf) -> Self {
        Self { home, answered: VecDeque::new() }
    }

    /// A card that was allowed with no answers leaves the question to the terminal.
    fn question_dialog(&mut self, asked: &Call) -> Hook {
        let position = self.answered.iter().position(|(call, _)| call.details == asked.details);
        let Some((_, verdict)) = position.and_then(|at| self.answered.remove(at)) else { return Hook::default() };
        Request::Reply(self.answer_dialog(asked, &verdict)).into()
    }
}

impl Hooks for ClaudeHooks {
    fn read(&mut self, payload: &[u8], _sender: Sender) -> Result<Hook, serde_json::Error> {
        Ok(match serde_json::from_slice(payload)? {
            Payload::PreToolUse(tool) if tool.is_housekeeping() => Hook::default(),
            Payload::PreToolUse(tool) => Request::Call(tool.into_call(&self.home)).into(),
            Payload::PermissionRequest(tool) if tool.tool_name == "AskUserQuestion" => {
                self.question_dialog(&tool.into_call(&self.home))
            }
            Payload::PermissionRequest(tool) => Request::Dialog(tool.into_call(&self.home)).into(),
            Payload::SessionStart { session_id, transcript_path, source } => {
                // A new conversation or a fork cannot be resumed before its first prompt.
                let is_stored = !["startup", "fork"].contains(&&*source);
                let conversation = is_stored.then(|| Event::Conversation(session_id.to_string()));
                Hook {
                    events: conversation.into_iter().chain([Event::Ready]).collect(),
                    records: Vec::from_iter((source == "clear").then(|| Record::Todos(Vec::new()))),
                    logs: logs(transcript_path),
                    ..Hook::default()
                }
            }
            Payload::UserPromptSubmit { prompt, .. } if prompt.starts_with(TASK_NOTIFICATION) => Hook::default(),
            Payload::UserPromptSubmit { session_id, transcript_path, .. } => {
                let events = vec![Event::Conversation(session_id.to_string()), Event::Prompted];
                Hook { logs: logs(transcript_path), ..events.into() }
            }
            // A background shell may be a server that never ends, so only subagents hold a turn open.
            Payload::Stop { last_assistant_message, background_tasks } => {
                if background_tasks.iter().any(|task| task.r#type == "subagent") {
                    vec![Event::Replied(last_assistant_message)].into()
                } else {
                    vec![Event::TurnEnded(Outcome::Completed, last_assistant_message)].into()
                }
            }
        })
    }

    fn verdict(&mut self, call: &Call, verdict: &Verdict) -> String {
        // Answers whose dialog never came must not serve for the same question later.
        self.answered.retain(|(earlier, _)| earlier.id == call.id || earlier.details != call.details);
        if !verdict.answers.is_empty() {
            self.answered.truncate(MAX_ANSWERED - 1);
            self.answered.push_front((call.clone(), verdict.clone()));
        }
        let output = json!({
            "hookEventName": "PreToolUse",
            "permissionDecision": if verdict.granted { "allow" } else { "deny" },
            "permissionDecisionReason": verdict.reason,
        });
        json!({"hookSpecificOutput": output}).to_string()
    }

    fn answer_dialog(&mut self, call: &Call, verdict: &Verdict) -> String {
        let decision = match (verdict.granted, &*call.operation) {
            (false, _) => json!({"behavior": "deny", "message": verdict.reason}),
            // Without its input back, Claude leaves a plan's dialog open.
            (true, "ExitPlanMode") => json!({"behavior": "allow", "updatedInput": call.input}),
            (true, "AskUserQuestion") => json!({"behavior": "allow", "updatedInput": with_answers(call, verdict)}),
            (true, _) => json!({"behavior": "allow"}),
        };
        json!({"hookSpecificOutput": {"hookEventName": "PermissionRequest", "decision": decision}}).to_string()
    }
}

fn logs(transcript: PathBuf) -> Vec<Log> {
    let subagents = transcript.with_extension("").join("subagents");
    vec![Log { path: transcript, subagent: false }, Log { path: subagents, subagent: true }]
}

/// Claude knows an answer by the text of its question.
fn with_answers(call: &Call, verdict: &Verdict) -> Value {
    let questions = call.input.get("questions").and_then(Value::as_array).into_iter().flatten();
    let answer = |(position, question): (usize, &Value)| {
        Some((question["question"].as_str()?.to_owned(), verdict.answer(position)?.join(", ").into()))
    };
    let mut input = call.input.clone();
    input.insert("answers".into(), questions.enumerate().filter_map(answer).collect::<Map<_, _>>().into());
    input.into()
}
