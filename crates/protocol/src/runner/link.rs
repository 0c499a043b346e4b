//! Messages of the link, over which a runner reports and asks.
//!
//! A runner sends everything to every linked server, and again to each new link until it is answered. Every message
//! is therefore safe to repeat.

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{Report, UsageBatch};
use crate::{
    api::Timestamp,
    tool::{QuestionAnswer, ToolCall},
};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum FromRunner {
    /// Kept until [`ToRunner::Recorded`] names it or a later revision.
    Report(Report),
    /// Kept until its [`ToRunner::Verdict`], its deadline, or its withdrawal.
    Ask(Ask),
    /// The gate no longer waits, and the call did not run.
    Withdraw { ask: Uuid },
    /// A person answered the agent's own dialog first. Kept until [`ToRunner::Noted`] names the ask.
    AnsweredInTerminal { ask: Uuid, granted: bool },
    /// Kept, on disk, until [`ToRunner::Noted`] names the batch. The next one comes only then.
    Usage(UsageBatch),
    /// The user's `patterns.yaml`, or why it cannot be read. It comes first, and again whenever it has changed.
    Patterns { text: Result<String, String> },
    /// Ends what a new link is sent first. Any other instance has ended, and any other ask was withdrawn.
    Synced { live_instances: Vec<Uuid>, waiting_asks: Vec<Uuid> },
    #[serde(other)]
    Unknown,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Ask {
    /// A UUIDv7 chosen by the runner. It becomes the id of the permission request.
    pub id: Uuid,
    pub instance: Uuid,
    pub call: ToolCall,
    /// The runner denies the call by itself at this time.
    pub expires_at: Timestamp,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum ToRunner {
    Recorded {
        instance: Uuid,
        run: i32,
        revision: i64,
    },
    Noted {
        id: Uuid,
    },
    /// The ask waits for a person.
    Pending {
        ask: Uuid,
    },
    /// Nothing was stored. The ask comes again once its searches have been checked for these globs.
    LookFor {
        ask: Uuid,
        globs: Vec<String>,
    },
    /// `reason` is ready to give to the model.
    Verdict {
        ask: Uuid,
        granted: bool,
        reason: String,
        answers: Vec<QuestionAnswer>,
    },
    #[serde(other)]
    Unknown,
}
