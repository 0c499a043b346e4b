//! Messages of the link, over which a runner reports and asks.
//!
//! A runner sends everything to every linked server, and again to each new link until it is answered. Every message
//! is therefore safe to repeat.

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{Report, UsageBatch};
use crate::{
    api::{PermissionRequest, RequestStatus, Timestamp},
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
    /// It comes first, and again whenever it has changed.
    Patterns(PatternsFile),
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
    /// Rather than hold it for its owner, the answer may be [`ToRunner::Deferred`].
    #[serde(default)]
    pub may_defer: bool,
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
    /// Nothing was stored. The agent opens its own dialog, and the call is asked again while that is up.
    Deferred {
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

/// One reading of the user's `patterns.yaml`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PatternsFile {
    /// Stays the same while the runner lives, and `revision` grows.
    pub reader: Uuid,
    pub revision: u64,
    /// Or why it cannot be read.
    pub text: Result<String, String>,
}

/// A line for a shell. It does not travel over the link, so it brings the patterns that hold for it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ExaminedLine {
    pub call: ToolCall,
    pub patterns: Option<PatternsFile>,
}

impl From<PermissionRequest> for ToRunner {
    fn from(request: PermissionRequest) -> Self {
        let person = request.decided_by.map(|person| person.name);
        let who = person.or(request.rule).unwrap_or_else(|| "AgentWire".to_owned());
        let (granted, reason) = explain(request.status, &who, request.reason.as_deref());
        Self::Verdict { ask: request.id, granted, reason, answers: request.answers }
    }
}

/// Whether the call may run, and what its model is told.
pub fn explain(status: RequestStatus, who: &str, reason: Option<&str>) -> (bool, String) {
    let explanation = match (status, reason) {
        (RequestStatus::Granted, _) => format!("Allowed by {who}."),
        (RequestStatus::Denied, Some(reason)) => format!("Denied by {who}: {reason}"),
        (RequestStatus::Denied, None) => format!("Denied by {who}."),
        (RequestStatus::Expired, _) => "Nobody approved this call before its request expired.".to_owned(),
        (RequestStatus::Cancelled | RequestStatus::Pending, _) => "The request for this call was cancelled.".to_owned(),
    };
    (status == RequestStatus::Granted, explanation)
}
