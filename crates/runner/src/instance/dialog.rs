//! Dialogs that the agent raises in its own terminal.

use std::time::Duration;

use agentwire_agents::{Call, Tracker};
use tokio::time::{sleep, timeout};

use super::Instance;
use crate::lock;

/// Between two dialogs an agent may say for a moment that it works, and a refusal closes the hook within this time.
const CLOSING_TIME: Duration = Duration::from_millis(400);
/// A dialog that no signal has announced by then was answered before its hook reached us.
const ANNOUNCED_WITHIN: Duration = Duration::from_secs(10);

impl Instance {
    pub fn shows_dialog(&self) -> bool {
        lock(&self.run).tracker.shows_dialog()
    }

    pub fn is_stopping(&self) -> bool {
        self.stopping.is_cancelled()
    }

    pub fn dialogs_closed(&self) -> u64 {
        lock(&self.run).tracker.dialogs_closed()
    }

    pub fn went_on_from_dialog(&self) -> bool {
        lock(&self.run).tracker.went_on_from_dialog()
    }

    /// Waits for a person to answer in the terminal, and says whether the agent went on with the call.
    pub async fn answered_in_terminal(&self, call: &Call) -> bool {
        let told = self.until(|tracker| tracker.answer_to(call.id.as_deref()?));
        let seen = async {
            loop {
                self.until(|tracker| tracker.shows_dialog().then_some(())).await;
                let went_on =
                    self.until(|tracker| (!tracker.shows_dialog()).then(|| tracker.went_on_from_dialog())).await;
                sleep(CLOSING_TIME).await;
                if !self.shows_dialog() {
                    return went_on;
                }
            }
        };
        tokio::select! {
            biased;
            granted = told => granted,
            went_on = seen => went_on,
        }
    }

    /// Says whether a dialog came up and is ready for keys.
    pub async fn dialog_is_drawn(&self) -> bool {
        timeout(ANNOUNCED_WITHIN, self.until(|tracker| tracker.dialog_is_drawn().then_some(()))).await.is_ok()
    }

    /// Says whether there still was a dialog to type into.
    pub fn type_into_dialog(&self, keys: String) -> bool {
        self.shows_dialog() && self.terminal.type_bytes(keys.into()).is_ok()
    }

    async fn until<T>(&self, check: impl Fn(&Tracker) -> Option<T>) -> T {
        let mut updates = self.updated.subscribe();
        loop {
            if let Some(found) = check(&lock(&self.run).tracker) {
                return found;
            }
            // The sender is a field of `self`.
            let _ = updates.changed().await;
        }
    }
}
