//! A turn that neither a hook nor a signal tells of: an agent signals no work that is over before it has drawn any.

use std::time::{Duration, Instant};

use agentwire_protocol::api::Outcome;

use super::Tracker;
use crate::Screen;

/// A signal comes with the frame that shows the prompt, so by the look after that one it has been seen.
const LOOK_INTERVAL: Duration = Duration::from_secs(1);

pub(super) struct Watch {
    /// The conversation as it was when the prompt was typed.
    before: Option<String>,
    has_changed: bool,
    pub next_look: Instant,
}

impl Tracker {
    pub(super) fn watch_for_silent_turn(&mut self, screen: &Screen, now: Instant) {
        let before = || self.adapter.above_empty_input(screen).map(str::to_owned);
        self.silent_turn =
            self.is_hookless.then(|| Watch { before: before(), has_changed: false, next_look: now + LOOK_INTERVAL });
    }

    pub(super) fn look_for_silent_turn(&mut self, screen: impl Fn() -> Screen, now: Instant) {
        self.silent_turn.take_if(|_| self.unconfirmed.is_none());
        let Some(watch) = self.silent_turn.as_mut().filter(|watch| watch.next_look <= now) else { return };
        let screen = screen();
        let has_changed = self.adapter.above_empty_input(&screen).is_some_and(|it| watch.before.as_deref() != Some(it));
        watch.next_look = now + LOOK_INTERVAL;
        if std::mem::replace(&mut watch.has_changed, has_changed) && has_changed {
            self.silent_turn = None;
            self.open_turn();
            self.rest(Outcome::Completed, None);
        }
    }
}
