//! What waits for a person: a dialog in the terminal, or a question at the end of a turn.

use std::{
    collections::VecDeque,
    time::{Duration, Instant},
};

use agentwire_protocol::api::{State, Todo};

use super::Tracker;
use crate::classifier::classify;

/// An agent may announce a dialog before it draws it, and ignore keys for a moment after that.
const DRAWING_TIME: Duration = Duration::from_millis(400);
/// A dialog has long been drawn by the time that the pauses between looks have doubled to this.
const MAX_LOOK_PAUSE: Duration = Duration::from_secs(10);
/// More than an agent asks side by side.
const MAX_ANSWERS: usize = 64;

#[derive(Default)]
pub struct Attention {
    /// Until the present dialog is drawn: when it will be.
    drawn_at: Option<Instant>,
    /// When to look at its screen again, and the pause after that. An agent may hold a dialog back while keys arrive.
    next_look: Option<(Instant, Duration)>,
    dialogs_closed: u64,
    went_on: bool,
    answers: VecDeque<(String, bool)>,

    todos: Vec<Todo>,
    /// The last message, until the next turn opens.
    message: Option<String>,
    /// Counts the changes of `message`.
    ticket: u64,
    /// There is a verdict from outside, which beats the local one.
    is_judged: bool,
    pub needs_answer: bool,
}

/// The end of a turn, for a classifier that takes its time.
pub struct LastWords {
    pub ticket: u64,
    pub message: String,
    pub todos: Vec<Todo>,
}

impl Attention {
    pub fn dialog_opened(&mut self, now: Instant) {
        self.drawn_at = Some(now + DRAWING_TIME);
        self.next_look = Some((now + DRAWING_TIME * 2, DRAWING_TIME));
    }

    pub fn tick(&mut self, now: Instant) {
        self.drawn_at.take_if(|at| *at <= now);
        if let Some((_, pause)) = self.next_look.take_if(|(at, _)| *at <= now) {
            self.next_look = (pause < MAX_LOOK_PAUSE).then(|| (now + pause, pause * 2));
        }
    }

    pub fn deadline(&self) -> Option<Instant> {
        self.drawn_at.or(self.next_look.map(|(at, _)| at))
    }

    pub fn dialog_closed(&mut self, went_on: bool) {
        (self.drawn_at, self.next_look, self.went_on) = (None, None, went_on);
        self.dialogs_closed += 1;
    }

    pub fn answered(&mut self, call: String, granted: bool) {
        self.answers.truncate(MAX_ANSWERS - 1);
        self.answers.push_front((call, granted));
    }

    pub fn set_message(&mut self, message: Option<String>) {
        (self.message, self.is_judged) = (message, false);
        self.ticket += 1;
        self.classify();
    }

    fn classify(&mut self) {
        if !self.is_judged {
            let state = self.message.as_ref().map(|message| classify(message, &self.todos));
            self.needs_answer = state == Some(State::WaitingInput);
        }
    }
}

impl Tracker {
    pub fn shows_dialog(&self) -> bool {
        self.dialog.is_some()
    }

    pub fn dialog_is_drawn(&self) -> bool {
        self.shows_dialog() && self.attention.drawn_at.is_none()
    }

    /// Whether a dialog is up that no card stands for.
    pub fn needs_terminal(&self) -> bool {
        self.dialog_is_drawn() && self.pending_asks == 0
    }

    pub fn dialogs_closed(&self) -> u64 {
        self.attention.dialogs_closed
    }

    /// Whether work followed the last dialog. A refusal in the terminal ends the turn.
    pub fn went_on_from_dialog(&self) -> bool {
        self.attention.went_on
    }

    /// What [`crate::Event::Answered`] has said about this call.
    pub fn answer_to(&self, call: &str) -> Option<bool> {
        self.attention.answers.iter().find(|(id, _)| id == call).map(|&(_, granted)| granted)
    }

    /// The todos of a turn may be read after its end, and can change the local verdict.
    pub fn set_todos(&mut self, todos: Vec<Todo>) {
        self.attention.todos = todos;
        self.attention.classify();
    }

    /// Present from the end of a completed turn until [`Self::judge`] or the next turn.
    pub fn last_words(&self) -> Option<LastWords> {
        let Attention { message, ticket, todos, is_judged, .. } = &self.attention;
        let message = message.as_ref().filter(|_| !is_judged)?;
        Some(LastWords { ticket: *ticket, message: message.clone(), todos: todos.clone() })
    }

    /// Replaces the local verdict on [`LastWords`], unless a turn has opened or ended since.
    pub fn judge(&mut self, ticket: u64, state: State) {
        if ticket == self.attention.ticket {
            (self.attention.is_judged, self.attention.needs_answer) = (true, state == State::WaitingInput);
        }
    }

    pub(super) fn close_dialog(&mut self, went_on: bool) {
        if self.dialog.take().is_some() {
            self.attention.dialog_closed(went_on);
        }
    }
}
