//! The screen of an agent that is not ready yet: dialogs to answer, and a conversation that is being loaded.

use std::time::{Duration, Instant};

use super::{SCREEN_RETRY, Tracker};
use crate::Screen;

/// A dialog that is still up after this long has missed its keys. Any sooner, they might reach the next one.
const REPEAT_AFTER: Duration = Duration::from_secs(5);

impl Tracker {
    pub(super) fn watch_opening(
        &mut self,
        screen: impl Fn() -> Screen,
        mut press: impl FnMut(String) -> bool,
        now: Instant,
    ) {
        let dialogs = self.adapter.controls().opening_dialogs;
        if self.is_ready() || dialogs.is_empty() && !self.is_resuming {
            return;
        }
        let screen = screen();
        if self.is_resuming && self.adapter.shows_history(&screen) {
            self.starting_until = None;
            return;
        }
        self.retry_at = Some(now + SCREEN_RETRY);
        let Some(&(shown, keys)) = dialogs.iter().find(|(shown, _)| screen.text.contains(shown)) else { return };
        let is_due = self.opening_answered.is_none_or(|(answered, at)| answered != shown || at + REPEAT_AFTER <= now);
        if is_due && press(keys.into()) {
            self.opening_answered = Some((shown, now));
        }
    }
}
