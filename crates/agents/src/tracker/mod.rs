//! The state and the turns of one run, reduced from its events. Time is an argument, so all of it is pure.

mod attention;
mod opening;
#[cfg(test)]
mod tests;
mod unsignalled;

use std::{
    collections::VecDeque,
    time::{Duration, Instant},
};

use agentwire_protocol::api::{Outcome, State, Turn};

use self::attention::Attention;
pub use self::attention::LastWords;
use crate::{Adapter, Dialog, Ending, Event, Screen};

/// Each is held in memory until its turn.
const MAX_QUEUED_PROMPTS: usize = 32;
/// Its keys must fit a terminal's input queue, even if every character is escaped.
const MAX_PROMPT_BYTES: usize = 1 << 20;
/// Lines typed into a long-running program stay open until it ends. Past this, the oldest end with a later one.
const MAX_OPEN_TURNS: usize = 256;
/// A last message travels in every report.
const MAX_MESSAGE_BYTES: usize = 64 << 10;
/// Hooks and terminal output race, so a sign of rest is believed only once no work has followed it for this long.
const REST_DELAY: Duration = Duration::from_millis(500);
/// Far longer than a loaded machine needs to pass a paste to the agent.
const CONFIRM_TIMEOUT: Duration = Duration::from_secs(30);
/// Closing a menu sends no signal, so a prompt that waits for that looks at the screen this often.
const SCREEN_RETRY: Duration = Duration::from_millis(100);

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum PromptRefused {
    #[error("A prompt may have at most {MAX_PROMPT_BYTES} bytes.")]
    TooLong,
    #[error("{MAX_QUEUED_PROMPTS} prompts are queued already: wait for a turn to end.")]
    QueueFull,
}

pub struct Tracker {
    adapter: &'static dyn Adapter,
    /// Until the agent is ready: when to stop waiting for that.
    starting_until: Option<Instant>,
    /// The opening dialog that was last answered, and when.
    opening_answered: Option<(&'static str, Instant)>,
    is_resuming: bool,
    conversation: Option<String>,
    confirms_prompts: bool,
    tracks_state: bool,
    /// Terminal signals are all that there is.
    is_hookless: bool,
    preamble: Option<String>,

    latest_turn: i32,
    queued: VecDeque<(i32, String)>,
    retry_at: Option<Instant>,
    /// A turn that was typed, and until when the agent may confirm it.
    unconfirmed: Option<(i32, Instant)>,
    silent_turn: Option<unsignalled::Watch>,
    /// When to press Enter for it, and the pause before the next try.
    enter: Option<(Instant, Duration)>,
    delivered_turn: i32,
    /// Oldest first. A prompt typed ahead of queued ones has no number, since turns end in order.
    open: VecDeque<Option<i32>>,
    /// What the agent last said while turns stayed open.
    reply: Option<String>,
    /// How the transcript says that the open turn ends.
    logged: Option<Ending>,
    last_turn: Option<Turn>,

    busy: bool,
    dialog: Option<Dialog>,
    resting: Option<(Outcome, Instant)>,
    pending_asks: usize,
    attention: Attention,
}

impl Tracker {
    pub fn new(adapter: &'static dyn Adapter, turns_before: i32, conversation: Option<String>, now: Instant) -> Self {
        Self {
            adapter,
            starting_until: Some(now + adapter.controls().ready_within),
            opening_answered: None,
            is_resuming: false,
            conversation,
            confirms_prompts: adapter.controls().confirms_prompts,
            tracks_state: adapter.capabilities().state_tracking,
            is_hookless: false,
            preamble: None,
            latest_turn: turns_before,
            queued: VecDeque::new(),
            retry_at: None,
            unconfirmed: None,
            silent_turn: None,
            enter: None,
            delivered_turn: turns_before,
            open: VecDeque::new(),
            reply: None,
            logged: None,
            last_turn: None,
            busy: false,
            dialog: None,
            resting: None,
            pending_asks: 0,
            attention: Attention::default(),
        }
    }

    /// For a run of an agent whose hooks are switched off.
    pub fn go_without_hooks(&mut self) {
        self.is_hookless = true;
        let controls = self.adapter.controls();
        let still_signals = controls.signals_state && controls.signals_without_hooks;
        self.confirms_prompts &= still_signals;
        self.tracks_state &= still_signals;
    }

    /// Text that goes before the first prompt.
    pub fn set_preamble(&mut self, preamble: Option<String>) {
        self.preamble = preamble;
    }

    pub fn tracks_state(&self) -> bool {
        self.tracks_state
    }

    /// The agent starts only now, after a set-up script, so the wait for its readiness starts again.
    pub fn begin(&mut self, now: Instant) {
        self.starting_until = self.starting_until.map(|_| now + self.adapter.controls().ready_within);
    }

    pub fn is_ready(&self) -> bool {
        self.starting_until.is_none()
    }

    pub fn state(&self) -> State {
        match self.dialog {
            _ if !self.tracks_state => State::Unknown,
            _ if self.pending_asks > 0 => State::PendingApproval,
            Some(Dialog::Permission) => State::PendingApproval,
            Some(Dialog::Question) => State::WaitingInput,
            None if !self.is_ready() => State::Unknown,
            None if self.is_occupied() || self.unconfirmed.is_some() => State::Working,
            None if self.attention.needs_answer => State::WaitingInput,
            None => State::Idle,
        }
    }

    pub fn conversation(&self) -> Option<&str> {
        self.conversation.as_deref()
    }

    pub fn latest_turn(&self) -> i32 {
        self.latest_turn
    }

    /// The latest of our prompts that the agent has taken.
    pub fn delivered_turn(&self) -> i32 {
        self.delivered_turn
    }

    pub fn last_turn(&self) -> Option<&Turn> {
        self.last_turn.as_ref()
    }

    /// Whether the agent has work or a dialog that the interrupt key would end.
    pub fn is_occupied(&self) -> bool {
        !self.open.is_empty() || self.busy && self.resting.is_none() || self.dialog.is_some() || self.pending_asks > 0
    }

    /// Whether a new prompt would have to wait for something other than the agent's confirmation.
    pub fn would_queue(&self) -> bool {
        let agent_is_taken = self.confirms_prompts && self.is_occupied();
        !self.is_ready() || agent_is_taken || self.unconfirmed.is_some() || !self.queued.is_empty()
    }

    /// Queues a prompt, and gives the number of its turn.
    pub fn submit(&mut self, text: String) -> Result<i32, PromptRefused> {
        if text.len() > MAX_PROMPT_BYTES {
            return Err(PromptRefused::TooLong);
        }
        if self.queued.len() == MAX_QUEUED_PROMPTS {
            return Err(PromptRefused::QueueFull);
        }
        self.latest_turn = self.latest_turn.saturating_add(1);
        let text = self.preamble.take().map_or_else(|| text.clone(), |preamble| format!("{preamble}\n\n{text}"));
        self.queued.push_back((self.latest_turn, text));
        Ok(self.latest_turn)
    }

    /// Types the prompts whose time has come. `press` says whether the terminal took the keys.
    pub fn type_queued(&mut self, screen: impl Fn() -> Screen, mut press: impl FnMut(String) -> bool, now: Instant) {
        self.retry_at = None;
        self.watch_opening(&screen, &mut press, now);
        self.look_for_silent_turn(&screen, now);
        if let Some((_, pause)) = self.enter.take_if(|(at, _)| *at <= now) {
            let is_safe = self.dialog.is_none();
            self.enter = self.unconfirmed.map(|_| (now + pause, pause * 2));
            if is_safe && self.unconfirmed.is_some() {
                press("\r".into());
            }
        }
        let enter_delay = self.adapter.controls().enter_delay.filter(|_| self.confirms_prompts);
        let without_enter =
            |keys: String| if enter_delay.is_some() { keys.trim_end_matches('\r').into() } else { keys };
        while let Some(&(turn, ref text)) = self.queued.front().filter(|_| self.can_type()) {
            let screen = screen();
            if !self.adapter.prompt_keys(text, &screen).map(without_enter).is_some_and(&mut press) {
                self.retry_at = Some(now + SCREEN_RETRY);
                return;
            }
            self.queued.pop_front();
            self.unconfirmed = Some((turn, now + CONFIRM_TIMEOUT));
            self.watch_for_silent_turn(&screen, now);
            self.enter = enter_delay.map(|delay| (now + delay, delay * 2));
            if !self.confirms_prompts {
                self.open_turn();
                // Nothing will tell of its end.
                if self.is_hookless {
                    self.rest(Outcome::Completed, None);
                }
            }
        }
    }

    fn can_type(&self) -> bool {
        let is_free = !self.busy && !self.is_occupied() && self.unconfirmed.is_none();
        self.is_ready() && (is_free || !self.confirms_prompts)
    }

    /// Takes in a [`crate::Record::Ending`], and says whether calls still wait although their turn was interrupted.
    pub fn set_logged(&mut self, ending: Option<Ending>) -> bool {
        self.logged = ending.filter(|_| !self.open.is_empty());
        self.pending_asks > 0 && self.logged.as_ref().is_some_and(|ending| ending.outcome == Outcome::Interrupted)
    }

    /// A gated call began to wait for a person.
    pub fn ask_opened(&mut self) {
        self.pending_asks += 1;
    }

    pub fn ask_closed(&mut self) {
        self.pending_asks = self.pending_asks.saturating_sub(1);
    }

    pub fn apply(&mut self, event: Event, now: Instant) {
        if self.is_hookless && matches!(event, Event::Aborted(..) | Event::Resting(_)) {
            self.starting_until = None;
        }
        match event {
            Event::Ready => self.starting_until = None,
            Event::Resuming => self.is_resuming = true,
            Event::Conversation(id) => self.conversation = Some(id),
            Event::Prompted => {
                self.open_turn();
                // A repeated or late event would otherwise leave a turn open that no signal is going to end.
                if !self.busy && self.adapter.controls().signals_state {
                    self.resting = Some((Outcome::Interrupted, now + CONFIRM_TIMEOUT));
                }
            }
            Event::Began if self.open.is_empty() => self.open_turn(),
            Event::Began => {}
            Event::Working => {
                if self.is_hookless && self.open.is_empty() {
                    self.open_turn();
                }
                self.close_dialog(true);
                (self.busy, self.resting) = (true, None);
            }
            Event::Blocked(dialog) => {
                self.attention.dialog_opened(now);
                (self.busy, self.dialog, self.resting) = (true, Some(dialog), None);
            }
            Event::Answered { call, granted } => self.attention.answered(call, granted),
            Event::Replied(message) => self.reply = message,
            // No signal would end a turn that was interrupted in the terminal, so it ends with this one.
            Event::TurnEnded(outcome, message) if !self.adapter.controls().signals_state => self.rest(outcome, message),
            Event::TurnEnded(outcome, message) => {
                let turn = self.open.pop_front().flatten();
                self.reply = message.clone().filter(|_| !self.open.is_empty());
                self.record(turn, outcome, message);
                if self.open.is_empty() && self.busy {
                    self.resting = Some((outcome, now + REST_DELAY));
                }
            }
            // Without work before it, this is only the agent saying that it is idle, perhaps late.
            Event::Aborted(outcome, message) if self.busy => self.rest(outcome, message),
            Event::Aborted(..) => {}
            Event::Resting(outcome) if self.open.is_empty() => self.rest(outcome, None),
            Event::Resting(outcome) => {
                self.close_dialog(false);
                self.resting = Some((outcome, now + REST_DELAY));
            }
        }
    }

    /// When [`Self::tick`] and [`Self::type_queued`] are next due. Nothing while the run is idle.
    pub fn deadline(&self) -> Option<Instant> {
        let timers =
            [self.starting_until, self.retry_at, self.unconfirmed.map(|(_, at)| at), self.resting.map(|(_, at)| at)];
        let next_look = self.silent_turn.as_ref().map(|watch| watch.next_look);
        timers.into_iter().chain([self.enter.map(|(at, _)| at), next_look, self.attention.deadline()]).flatten().min()
    }

    pub fn tick(&mut self, now: Instant) {
        self.attention.tick(now);
        self.starting_until.take_if(|until| *until <= now);
        if let Some((outcome, _)) = self.resting.take_if(|(_, at)| *at <= now) {
            // An agent that has answered took the open prompts into that answer.
            let reply = self.reply.take();
            self.rest(if reply.is_some() { Outcome::Completed } else { outcome }, reply);
        }
        if let Some((turn, _)) = self.unconfirmed.take_if(|(_, until)| *until <= now) {
            self.record(Some(turn), Outcome::Failed, Some("The agent did not accept the prompt.".into()));
        }
    }

    /// The process is gone, and every turn ends with it.
    pub fn end(&mut self, outcome: Outcome) {
        self.rest(outcome, None);
        let undelivered = self.queued.drain(..).next_back().map(|(turn, _)| turn);
        let undelivered = undelivered.or(self.unconfirmed.take().map(|(turn, _)| turn));
        self.record(undelivered, if outcome == Outcome::Completed { Outcome::Failed } else { outcome }, None);
    }

    fn open_turn(&mut self) {
        self.attention.set_message(None);
        self.enter = None;
        let turn = if let Some((turn, _)) = self.unconfirmed.take() {
            self.delivered_turn = turn;
            Some(turn)
        } else if self.queued.is_empty() {
            self.latest_turn = self.latest_turn.saturating_add(1);
            Some(self.latest_turn)
        } else {
            None
        };
        if self.open.len() == MAX_OPEN_TURNS {
            let oldest = self.open.pop_front().flatten();
            self.open[0] = self.open[0].or(oldest);
        }
        self.open.push_back(turn);
    }

    fn rest(&mut self, outcome: Outcome, message: Option<String>) {
        let turn = self.open.drain(..).flatten().next_back();
        self.record(turn, outcome, message);
        self.close_dialog(false);
        (self.busy, self.resting, self.reply) = (false, None, None);
    }

    fn record(&mut self, turn: Option<i32>, outcome: Outcome, message: Option<String>) {
        // Text in the transcript does not make a turn complete that was cut short.
        let logged = self.logged.take().filter(|it| it.outcome != Outcome::Completed || outcome == Outcome::Completed);
        let Ending { outcome, message } = logged.unwrap_or(Ending { outcome, message });
        if let Some(n) = turn {
            let message = message.map(|message| message[..message.floor_char_boundary(MAX_MESSAGE_BYTES)].to_owned());
            self.attention.set_message(message.clone().filter(|_| outcome == Outcome::Completed));
            self.last_turn = Some(Turn { n, outcome, message });
        }
    }
}
