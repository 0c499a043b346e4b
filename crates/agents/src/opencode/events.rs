//! The events of all of OpenCode's sessions, as the turns of one instance.

use std::collections::{HashMap, HashSet};

use agentwire_protocol::api::Outcome;
use serde::Deserialize;
use serde_json::Value;

use super::messages::{Failure, Message, Messages, Part, Role};
use crate::{Dialog, Event, Hook};

/// Far more sessions and dialogs than one person keeps going. Further ones are not followed.
const MAX_OPEN: usize = 256;
/// More than a report keeps of a last message.
const MAX_TEXT_BYTES: usize = 128 << 10;
const LOST: &str = "The earlier conversation was not found in this project, so this is a new one.";

#[derive(Deserialize)]
pub struct Reported {
    origin: Origin,
    event: Published,
}

/// What the plugin knows of an event's session.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default)]
pub struct Origin {
    /// In milliseconds.
    pub created: i64,
    pub subagent: bool,
    /// It is told again as the conversation is opened.
    pub past: bool,
}

#[derive(Deserialize)]
#[serde(tag = "type", content = "properties")]
enum Published {
    /// The plugin's own: the input box is about to show, in this conversation if one was asked for and not `lost`.
    #[serde(rename = "ready")]
    Ready {
        #[serde(rename = "sessionID")]
        session: Option<String>,
        lost: bool,
    },
    /// The plugin's own.
    #[serde(rename = "prompted")]
    Prompted(In<Nothing>),
    #[serde(rename = "session.status")]
    Status(In<StatusChange>),
    #[serde(rename = "session.error")]
    Error(In<ErrorReport>),
    #[serde(rename = "message.updated")]
    Message { info: Message },
    #[serde(rename = "message.part.updated")]
    Part { part: Part },
    #[serde(rename = "permission.asked")]
    Permission { id: String },
    #[serde(rename = "question.asked")]
    Question { id: String },
    #[serde(rename = "permission.replied", alias = "question.replied", alias = "question.rejected")]
    Closed {
        #[serde(rename = "requestID")]
        id: String,
    },
}

#[derive(Deserialize)]
struct In<T> {
    #[serde(rename = "sessionID")]
    session: String,
    #[serde(flatten)]
    what: T,
}

#[derive(Deserialize)]
struct Nothing {}

#[derive(Deserialize)]
struct StatusChange {
    status: Value,
}

#[derive(Deserialize)]
struct ErrorReport {
    error: Failure,
}

#[derive(Default)]
pub struct Sessions {
    pub messages: Messages,
    /// By conversation. A person can start another while one is still at work.
    turns: HashMap<String, Turn>,
    /// The dialogs that only a person can close.
    dialogs: HashSet<String>,
    /// One has opened since the last rest.
    had_dialog: bool,
}

#[derive(Default)]
struct Turn {
    /// The model's latest.
    message: Option<Message>,
    text: String,
    error: Option<Failure>,
    was_idle: bool,
}

impl Sessions {
    pub fn follow(&mut self, Reported { origin, event }: Reported, hook: &mut Hook) {
        match event {
            Published::Message { info } => {
                hook.records.extend(self.messages.message(&info, origin));
                if let Some(turn) = self.turns.get_mut(&info.session).filter(|_| info.role == Role::Assistant) {
                    turn.note(info);
                }
            }
            Published::Part { part } => {
                if let Some(turn) = self.turns.get_mut(&part.session) {
                    turn.hear(&part);
                }
                hook.records.extend(self.messages.part(part));
            }
            Published::Permission { id } => hook.events.push(self.open_dialog(id, Dialog::Permission)),
            Published::Question { id } => hook.events.push(self.open_dialog(id, Dialog::Question)),
            Published::Closed { id } if self.dialogs.remove(&id) && self.dialogs.is_empty() => {
                hook.events.push(Event::Working);
            }
            Published::Closed { .. } => {}
            _ if origin.subagent => {}
            Published::Ready { session, lost } => {
                hook.events.extend(session.map(Event::Conversation).into_iter().chain([Event::Ready]));
                hook.warnings.extend(lost.then(|| LOST.to_owned()));
            }
            Published::Prompted(In { session, .. }) => {
                hook.events.extend([Event::Conversation(session), Event::Prompted])
            }
            Published::Error(In { session, what }) => {
                self.turns.entry(session).and_modify(|turn| turn.error = Some(what.error));
            }
            Published::Status(In { session, what }) if what.status["type"] == "idle" => {
                hook.events.extend(self.rest(&session));
            }
            Published::Status(In { session, .. }) => {
                if !self.turns.contains_key(&session) && self.turns.len() < MAX_OPEN {
                    self.turns.insert(session, Turn::default());
                    hook.events.push(Event::Working);
                }
            }
        }
    }

    fn open_dialog(&mut self, id: String, dialog: Dialog) -> Event {
        self.had_dialog = true;
        if self.dialogs.len() < MAX_OPEN {
            self.dialogs.insert(id);
        }
        Event::Blocked(dialog)
    }

    fn rest(&mut self, session: &str) -> Option<Event> {
        // A dialog whose turn we missed would otherwise keep the instance busy for good.
        if self.turns.is_empty() && std::mem::take(&mut self.had_dialog) {
            self.dialogs.clear();
            return Some(Event::Aborted(Outcome::Interrupted, None));
        }
        let turn = self.turns.get_mut(session)?;
        // After an error OpenCode is idle twice, and loses a prompt that comes before it has closed its message.
        let is_closing = turn.error.is_some() && turn.message.as_ref().is_some_and(|it| it.time.completed.is_none());
        if is_closing && !std::mem::replace(&mut turn.was_idle, true) {
            return None;
        }
        let turn = self.turns.remove(session).filter(|_| self.turns.is_empty())?;
        self.dialogs.clear();
        self.had_dialog = false;
        // Prompts that were typed meanwhile were taken into the same work, so all of them end.
        let (outcome, message) = turn.outcome();
        Some(Event::Aborted(outcome, message))
    }
}

impl Turn {
    fn note(&mut self, message: Message) {
        if self.message.as_ref().is_none_or(|latest| latest.id != message.id) {
            // An error that it went on from, as by compacting a full context, is not the outcome.
            *self = Self::default();
        }
        self.message = Some(message);
    }

    fn hear(&mut self, part: &Part) {
        let is_latest = self.message.as_ref().is_some_and(|message| message.id == part.message);
        if let Some(text) = part.spoken().filter(|_| is_latest && self.text.len() < MAX_TEXT_BYTES) {
            self.text += if self.text.is_empty() { "" } else { "\n\n" };
            self.text += text;
        }
    }

    fn outcome(self) -> (Outcome, Option<String>) {
        let (finish, error) = self.message.map_or((None, None), |message| (message.finish, message.error));
        match error.or(self.error) {
            Some(error) if error.is_interrupt() => (Outcome::Interrupted, None),
            Some(error) => (Outcome::Failed, Some(error.describe())),
            // It stopped between two steps: an interrupt, or a dialog that was dismissed.
            None if finish.is_none_or(|finish| finish == "tool-calls") => (Outcome::Interrupted, None),
            None => (Outcome::Completed, Some(self.text).filter(|text| !text.is_empty())),
        }
    }
}
