//! What a person is told, and whether they may decide on that alone. It does no I/O.

use agentwire_protocol::{
    api::{Occasion, Outcome, PushMessage, RequestKind, State, Status},
    tool::Details,
};
use chrono::{TimeDelta, Utc};
use serde::Deserialize;
use serde_json::Value;

use crate::{
    store::news::{InstanceNews, RequestNews},
    validate::is_hidden,
};

/// The two lines that the smallest notification with buttons shows without cutting.
const MAX_DECIDABLE_CHARS: usize = 80;
/// With these, a message stays far below the 4 KB that push services carry.
const MAX_TITLE_CHARS: usize = 120;
const MAX_BODY_CHARS: usize = 300;
/// A phone that comes back later than this is better served by the portal.
const NEWS_LIFE: TimeDelta = TimeDelta::hours(12);

/// A tool, what it does, the input that says on what, and inputs that do not change that.
const TOOLS: [(&str, &str, &str, &[&str]); 6] = [
    ("Bash", "run a command", "command", &["description", "timeout"]),
    ("Read", "read a file", "file_path", &["offset", "limit"]),
    ("WebFetch", "fetch a web page", "url", &["prompt"]),
    ("WebSearch", "search the web", "query", &[]),
    ("Write", "write a file", "file_path", &[]),
    ("Edit", "edit a file", "file_path", &[]),
];

pub struct Note {
    pub message: PushMessage,
    /// None for what the server has to say, which cannot be switched off.
    pub occasion: Option<Occasion>,
    /// How long a push service should hold it for a device that is off.
    pub worth_keeping: TimeDelta,
}

/// The arguments of `notify_user`.
#[derive(Deserialize)]
pub struct Message {
    title: String,
    body: String,
    path: String,
}

impl Note {
    fn new(occasion: Option<Occasion>, title: &str, body: &str, path: String) -> Self {
        let (title, body) = (readable(title, MAX_TITLE_CHARS), readable(body, MAX_BODY_CHARS));
        Self { message: PushMessage { title, body, path, decidable: None }, occasion, worth_keeping: NEWS_LIFE }
    }

    pub fn of_message(Message { title, body, path }: Message) -> Self {
        Self::new(None, &title, &body, path)
    }

    pub fn of_request(request: &RequestNews) -> Self {
        let none = Details::new();
        let details = request.details.as_deref().unwrap_or(&none);
        let text = |key: &str| details.get(key).and_then(Value::as_str);
        let tool = TOOLS.iter().find(|tool| tool.0 == request.operation);
        let (occasion, wish, body) = match (request.kind.0, tool) {
            (RequestKind::Question, _) => {
                let first = details.get("questions").and_then(|all| all[0]["question"].as_str());
                (Occasion::Questions, "has a question".to_owned(), first)
            }
            (RequestKind::Plan, _) => (Occasion::Requests, "has a plan for you to approve".to_owned(), text("plan")),
            (_, Some((_, act, key, _))) => (Occasion::Requests, format!("wants to {act}"), text(key)),
            (_, None) => (Occasion::Requests, "asks for permission".to_owned(), Some(&*request.operation)),
        };
        let asker = request.instance_name.as_deref().unwrap_or("An integration");
        let whose = if request.is_own { String::new() } else { format!(" ({})", request.owner_name) };
        let mark = if request.self_reported { " (self-reported)" } else { "" };
        let title = format!("{asker}{whose}{mark} {wish}");
        let mut note =
            Self::new(Some(occasion), &title, body.unwrap_or("Tap to see it."), format!("/approvals/{}", request.id));

        let says_all = match (request.kind.0, tool) {
            (RequestKind::Custom, _) => details.is_empty(),
            (_, Some((name, _, key, harmless))) => {
                !matches!(*name, "Write" | "Edit") && details.keys().all(|it| it == key || harmless.contains(&&**it))
            }
            _ => false,
        };
        let is_exact = request.details.is_some() && !request.is_masked && body.is_some_and(reads_as_it_runs);
        if says_all && is_exact && request.may_allow && !request.runs_elsewhere {
            note.message.decidable = Some(request.id);
        }
        Self { worth_keeping: request.expires_at - Utc::now(), ..note }
    }

    /// Nothing if the instance has moved on, or has a request that speaks for it.
    pub fn of_instance(instance: &InstanceNews) -> Option<Self> {
        let turn = instance.last_turn.as_deref();
        let said = turn.and_then(|turn| turn.message.as_deref());
        let (occasion, what, body) = match (instance.status.0, instance.state.0, turn.map(|turn| turn.outcome)) {
            (Status::Error, ..) => (Occasion::Failures, "failed", instance.status_message.as_deref()),
            (status, ..) if !status.is_live() || instance.has_asked => return None,
            (_, State::PendingApproval, _) => (Occasion::Requests, "asks for permission in its terminal", None),
            (_, State::WaitingInput, _) => (Occasion::Questions, "is waiting for your answer", said.map(ending)),
            (_, State::Idle, Some(Outcome::Failed)) => (Occasion::Failures, "stopped on an error", said),
            (_, State::Idle, Some(Outcome::Completed)) => (Occasion::Finished, "has finished", said),
            _ => return None,
        };
        let (title, path) = (format!("{} {what}", instance.name), format!("/instances/{}", instance.id));
        Some(Self::new(Some(occasion), &title, body.unwrap_or("Tap to see it."), path))
    }

    /// An agent stands still until it is answered.
    pub fn is_urgent(&self) -> bool {
        matches!(self.occasion, Some(Occasion::Requests | Occasion::Questions))
    }

    /// For a lock screen that others may see.
    pub fn without_details(self) -> Self {
        let body = if self.is_urgent() { "An agent needs you." } else { "There is news." };
        Self { message: Self::new(None, "AgentWire", body, self.message.path).message, ..self }
    }
}

/// A notification has no way to mark look-alike letters, line breaks or runs of spaces, as the approval page does.
fn reads_as_it_runs(text: &str) -> bool {
    let is_word = |word: &str| !word.is_empty() && word.chars().all(|c| c.is_ascii_graphic());
    text.len() <= MAX_DECIDABLE_CHARS && text.split(' ').all(is_word)
}

/// An agent puts its question last.
fn ending(message: &str) -> &str {
    message.trim_end().rsplit("\n\n").next().unwrap_or(message)
}

fn readable(text: &str, max_chars: usize) -> String {
    let mut shown = text.trim().chars().map(|c| match c {
        '\n' => c,
        '\t' | '\r' => ' ',
        _ if is_hidden(c) => char::REPLACEMENT_CHARACTER,
        _ => c,
    });
    let start: String = shown.by_ref().take(max_chars).collect();
    if shown.next().is_some() { start + "…" } else { start }
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use sqlx::types::Json;
    use uuid::Uuid;

    use super::*;
    use crate::store::Word;

    fn request(operation: &str, details: Value) -> RequestNews {
        let is_tool = agentwire_protocol::tool::is_tool_name(operation);
        RequestNews {
            id: Uuid::nil(),
            instance_id: None,
            instance_name: Some("fix-login".into()),
            owner_name: "Owner".into(),
            is_own: true,
            is_pending: true,
            may_allow: true,
            kind: Word(if is_tool { RequestKind::Tool } else { RequestKind::Custom }),
            operation: operation.into(),
            details: Some(Json(serde_json::from_value(details).unwrap())),
            details_bytes: 0,
            is_masked: false,
            runs_elsewhere: false,
            self_reported: false,
            expires_at: Utc::now(),
        }
    }

    fn has_buttons(request: &RequestNews) -> bool {
        Note::of_request(request).message.decidable.is_some()
    }

    #[test]
    fn buttons_need_the_whole_input_in_plain_sight() {
        for (expected, operation, details) in [
            (true, "Bash", json!({"command": "git push", "description": "Push"})),
            (true, "Bash", json!({"command": "x".repeat(80)})),
            (true, "WebFetch", json!({"url": "https://example.com", "prompt": "Sum up"})),
            (true, "deploy to production", json!({})),
            (false, "Bash", json!({"command": "x".repeat(81)})),
            (false, "Bash", json!({"command": "ls\nrm x"})),
            (false, "Bash", json!({"command": "ls      ; rm x"})),
            (false, "Bash", json!({"command": "ls \u{202e}x mr"})),
            (false, "Bash", json!({"command": "curl ex\u{430}mple.com"})),
            (false, "Bash", json!({"command": ["ls"]})),
            (false, "Bash", json!({"command": "ls", "run_in_background": true})),
            (false, "Write", json!({"file_path": "/a"})),
            (false, "mcp__db__query", json!({})),
            (false, "deploy", json!({"target": "production"})),
        ] {
            assert_eq!(has_buttons(&request(operation, details.clone())), expected, "{operation} {details}");
        }
        let plain = || request("Bash", json!({"command": "rm -r build"}));
        assert!(has_buttons(&plain()));
        assert!(!has_buttons(&RequestNews { is_masked: true, ..plain() }));
        assert!(!has_buttons(&RequestNews { may_allow: false, ..plain() }));
        assert!(!has_buttons(&RequestNews { runs_elsewhere: true, ..plain() }));
        assert!(!has_buttons(&RequestNews { details: None, ..request("deploy", json!({})) }));
        assert_eq!(Note::of_request(&plain()).without_details().message.decidable, None);
    }

    #[test]
    fn an_instance_is_news_only_while_it_has_failed_or_waits_without_a_request() {
        let occasion = |status, state, has_asked| {
            let (id, name, status, state) = (Uuid::nil(), "job".to_owned(), Word(status), Word(state));
            let instance = InstanceNews { id, name, status, status_message: None, state, last_turn: None, has_asked };
            Note::of_instance(&instance).and_then(|note| note.occasion)
        };
        assert_eq!(occasion(Status::Error, State::Unknown, false), Some(Occasion::Failures));
        assert_eq!(occasion(Status::Running, State::PendingApproval, false), Some(Occasion::Requests));
        assert_eq!(occasion(Status::Running, State::PendingApproval, true), None);
        assert_eq!(occasion(Status::Running, State::Working, false), None);
        assert_eq!(occasion(Status::Stopped, State::WaitingInput, false), None);
    }

    #[test]
    fn any_text_fits_a_push_message() {
        for unit in ["\0", "\"", "\u{1F600}", "\u{202e}", "a\n"] {
            let long = unit.repeat(10_000);
            let asked = RequestNews { instance_name: Some(long.clone()), ..request("Bash", json!({"command": long})) };
            let message = Note::of_request(&asked).message;
            assert!(serde_json::to_vec(&message).unwrap().len() < 3000);
            assert!(message.body.ends_with('…') && !message.body.contains(['\0', '\u{202e}']));
        }
    }
}
