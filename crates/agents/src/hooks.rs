//! The agent's side of the gate.
//!
//! A hook program, or a plugin inside the agent, makes one connection to [`crate::GateSetup::socket`] for each payload.
//! Each way, a message is four bytes of big-endian length and then the payload. A connection that the runner closes
//! without a reply is a denial. One that the agent closes withdraws its request.

use std::borrow::Cow;

use agentwire_protocol::{json, tool::QuestionAnswer};

use crate::{Call, Event, Log, Record};

/// Lives as long as one run, so it may remember what earlier payloads said.
pub trait Hooks: Send {
    fn read(&mut self, payload: &[u8], sender: Sender) -> Result<Hook, serde_json::Error>;

    /// The reply to a [`Request::Call`].
    fn verdict(&mut self, call: &Call, verdict: &Verdict) -> String;

    /// For a run with no terminal of ours: the reply to a [`Request::Call`] that makes the agent open its own dialog.
    fn deferral(&self) -> Option<String> {
        None
    }

    /// The reply to a [`Request::Dialog`], or the keys that answer a [`Request::KeyedDialog`].
    fn answer_dialog(&mut self, call: &Call, verdict: &Verdict) -> String {
        self.verdict(call, verdict)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sender {
    /// The instance's own agent.
    Agent,
    /// An agent that the agent runs. Its calls are gated and its usage counts, but the runner drops the rest.
    Nested,
}

/// All that one payload says.
#[derive(Debug, Default, PartialEq)]
pub struct Hook {
    pub events: Vec<Event>,
    /// Transcript, todos and usage that arrive here and not in a file.
    pub records: Vec<Record>,
    /// Files to read from now on. Naming one again does nothing.
    pub logs: Vec<Log>,
    /// The logs are read before `events` count, since they hold a [`Record::Ending`] for them.
    pub logs_first: bool,
    /// What was asked for, and has only now turned out impossible.
    pub warnings: Vec<String>,
    pub request: Request,
}

impl Hook {
    /// Nothing for a payload that is malformed. There is no error to give, since a parser's would quote the payload.
    pub fn read(hooks: &mut dyn Hooks, payload: &[u8], sender: Sender) -> Option<Self> {
        let mended = json::mend(payload);
        let hook = hooks.read(mended.as_bytes(), sender).ok()?;
        match (&hook.request, mended) {
            // The tool would get the bytes as they were, and so could reach another file than the one that was judged.
            (Request::Call(call), Cow::Owned(_)) if call.names_a_replacement_character() => None,
            _ => Some(hook),
        }
    }
}

#[derive(Debug, PartialEq)]
pub enum Request {
    /// Nothing to decide: this is the reply.
    Reply(String),
    /// The tool runs only if the verdict grants it.
    Call(Call),
    /// The agent has a question of its own about a call, and waits for the hook. If the call was granted just now it
    /// is approved at once. Otherwise it becomes a card, which an answer in the terminal clears.
    Dialog(Call),
    /// The same for a dialog that only keys can answer. The hook gets an empty reply at once, and the keys are typed
    /// only while a terminal signal says [`Event::Blocked`].
    KeyedDialog(Call),
}

impl Default for Request {
    fn default() -> Self {
        Self::Reply(String::new())
    }
}

impl From<Vec<Event>> for Hook {
    fn from(events: Vec<Event>) -> Self {
        Self { events, ..Self::default() }
    }
}

impl From<Request> for Hook {
    fn from(request: Request) -> Self {
        Self { request, ..Self::default() }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Verdict {
    pub granted: bool,
    /// For the model.
    pub reason: String,
    /// For a granted `AskUserQuestion`. Without any, the person answers in the terminal.
    pub answers: Vec<QuestionAnswer>,
}

impl Verdict {
    pub fn allow(reason: impl Into<String>) -> Self {
        Self { granted: true, reason: reason.into(), answers: Vec::new() }
    }

    pub fn deny(reason: impl Into<String>) -> Self {
        Self { granted: false, ..Self::allow(reason) }
    }

    /// What was answered to the question at this position of [`crate::questions::common`].
    pub fn answer(&self, position: usize) -> Option<&[String]> {
        let id = position.to_string();
        self.answers.iter().find(|answer| answer.question_id == id).map(|answer| &answer.values[..])
    }
}
