//! Gemini's hook payloads and replies.

use std::{
    collections::VecDeque,
    path::{Path, PathBuf},
};

use agentwire_protocol::{api::Outcome, tool::Details};
use serde::Deserialize;
use serde_json::{Value, json};
use uuid::Uuid;

use super::tools::{self, HOUSEKEEPING, ToolUse};
use crate::{Call, Event, Hook, Hooks, Log, Record, Request, Sender, Verdict, questions};

pub const GATE_EVENT: &str = "BeforeTool";
pub const DIALOG_EVENT: &str = "Notification";
pub const STATE_EVENTS: [&str; 3] = ["SessionStart", "BeforeAgent", "AfterAgent"];

/// Gemini asks about a granted call at once, so only those of one answer matter.
const MAX_GRANTED: usize = 16;
const NO_RESPONSE: &str = "[no response text]";
const ALLOW_ONCE: &str = "1";
const REFUSE: &str = "\x1b";

#[derive(Deserialize)]
#[serde(tag = "hook_event_name")]
enum Payload {
    BeforeTool(ToolUse),
    Notification { cwd: PathBuf, details: Details },
    SessionStart { source: String },
    BeforeAgent { session_id: Uuid, transcript_path: PathBuf },
    AfterAgent { prompt_response: String },
}

pub struct GeminiHooks {
    stamp: String,
    /// Newest first. A dialog has no id, and shows only part of its call.
    granted: VecDeque<Call>,
}

impl GeminiHooks {
    pub fn new(stamp: String) -> Self {
        Self { stamp, granted: VecDeque::new() }
    }

    /// Gemini insists on its own dialog for build files, and for commands that follow a change to one.
    fn dialog(&mut self, details: Details, cwd: &Path) -> Hook {
        // Its card was allowed with no answers, which leaves the question to the terminal.
        if details.get("type").is_some_and(|kind| kind == tools::QUESTION_TOOL) {
            return Hook::default();
        }
        let shown = tools::shown_in_dialog(details, cwd);
        let granted = self.granted.iter().position(|call| tools::is_shown_as(call, &shown));
        Request::KeyedDialog(granted.and_then(|position| self.granted.remove(position)).unwrap_or(shown)).into()
    }
}

impl Hooks for GeminiHooks {
    fn read(&mut self, payload: &[u8], _sender: Sender) -> Result<Hook, serde_json::Error> {
        Ok(match serde_json::from_slice(payload)? {
            Payload::BeforeTool(tool) if HOUSEKEEPING.contains(&&*tool.tool_name) => Hook::default(),
            Payload::BeforeTool(tool) => Request::Call(tool.into_call()).into(),
            Payload::Notification { cwd, details } => self.dialog(details, &cwd),
            // On a resume, this one names a transcript that is not the one written.
            Payload::SessionStart { source } => {
                let records = Vec::from_iter((source == "clear").then(|| Record::Todos(Vec::new())));
                // It then loads the conversation, and loses what is typed meanwhile.
                Hook { records, ..vec![if source == "resume" { Event::Resuming } else { Event::Ready }].into() }
            }
            Payload::BeforeAgent { session_id, transcript_path } => {
                let subagents = Log { path: transcript_path.with_file_name(session_id.to_string()), subagent: true };
                let logs = vec![Log { path: transcript_path, subagent: false }, subagents];
                Hook { logs, ..vec![Event::Conversation(session_id.to_string()), Event::Prompted].into() }
            }
            // This has all the text of the turn, and is sent after an API error too. The transcript knows better.
            Payload::AfterAgent { prompt_response } => {
                let text = Some(prompt_response.trim().to_owned()).filter(|text| text != NO_RESPONSE);
                Hook { logs_first: true, ..vec![Event::TurnEnded(Outcome::Completed, text)].into() }
            }
        })
    }

    fn verdict(&mut self, call: &Call, verdict: &Verdict) -> String {
        if let Some(reason) = questions::objection(call, verdict) {
            return json!({"decision": "deny", "reason": reason}).to_string();
        }
        self.granted.truncate(MAX_GRANTED - 1);
        self.granted.push_front(call.clone());
        // The whole input goes back, which undoes what any other hook has made of it.
        let input = Value::from(tools::stamped(call, &self.stamp));
        json!({"decision": "allow", "hookSpecificOutput": {"tool_input": input}}).to_string()
    }

    fn answer_dialog(&mut self, _call: &Call, verdict: &Verdict) -> String {
        if verdict.granted { ALLOW_ONCE } else { REFUSE }.into()
    }
}
