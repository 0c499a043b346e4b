//! The user whom a queued delivery is for.

use uuid::Uuid;

use super::Owner;

/// A delivery may say what that user's event stream would, at the time that it is sent.
#[derive(Clone, Copy)]
pub struct Recipient(Uuid);

impl Recipient {
    /// For the module that claims deliveries.
    pub fn of_delivery(user: Uuid) -> Self {
        Self(user)
    }
}

impl Owner for Recipient {
    fn owner_id(&self) -> Uuid {
        self.0
    }

    fn may_act_as_approver(&self) -> bool {
        true
    }

    fn may_be_guest(&self) -> bool {
        true
    }
}
