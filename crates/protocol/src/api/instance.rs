use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use super::{Cap, Capabilities, Choices, Cost, InstanceRight, SessionType, Timestamp, TodoProgress};
use crate::word_enum;

/// One agent, or a plain shell, in one terminal.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Instance {
    pub id: Uuid,
    pub name: String,
    pub owner_id: Uuid,
    pub owner_name: String,
    /// What the caller may do with it. Without `view`, all that comes from its terminal or conversation is null here.
    pub rights: Vec<InstanceRight>,
    /// Its owner has shared it with someone.
    pub shared: bool,
    /// The limit that it has reached. It takes no prompt, key or tool call meanwhile.
    #[schema(required)]
    pub capped: Option<Cap>,
    pub agent_type: String,
    pub agent_display_name: String,
    pub session_type: SessionType,
    pub mode: Mode,
    pub roles: Vec<String>,
    #[schema(required)]
    pub model: Option<String>,
    #[schema(required)]
    pub project_id: Option<Uuid>,
    /// What its worktree has checked out now.
    #[schema(required)]
    pub branch: Option<String>,
    /// The working directory, as the agent sees it.
    pub path: String,
    pub location: Location,
    /// It runs elsewhere, so its state, todos and requests are only what it says of itself.
    pub self_reported: bool,
    #[schema(required)]
    pub parent_id: Option<Uuid>,
    pub gate: Gate,
    pub warnings: Vec<String>,
    pub status: Status,
    /// Why it failed or stopped, when nobody asked it to.
    #[schema(required)]
    pub status_message: Option<String>,
    pub state: State,
    #[schema(value_type = String, format = DateTime)]
    pub state_since: Timestamp,
    #[schema(required)]
    pub exit_code: Option<i32>,
    /// The latest turn that has ended.
    #[schema(required)]
    pub last_turn: Option<Turn>,
    #[schema(required)]
    pub todos: Option<TodoProgress>,
    /// Null until it has used a model with a price.
    #[schema(required)]
    pub cost: Option<Cost>,
    /// Grows when the transcript or the todos change.
    pub transcript_revision: i64,
    /// The screen, while it shows a dialog that only the terminal can answer.
    #[schema(required)]
    pub dialog: Option<String>,
    /// It runs the agent's own login in the agent's place.
    pub login: bool,
    pub capabilities: Capabilities,
    #[schema(value_type = String, format = DateTime)]
    pub created_at: Timestamp,
}

word_enum! {
    Mode { Prompted = "prompted", Bypass = "bypass", Restricted = "restricted" }
}

word_enum! {
    Location { Hosted = "hosted", External = "external" }
}

word_enum! {
    /// What stops a tool call: our gate, the agent's own prompts, a gate that is not proven, or nothing.
    Gate { Enforced = "enforced", Native = "native", Unverified = "unverified", None = "none" }
}

word_enum! {
    /// `running` means ready for a prompt.
    Status {
        Starting = "starting",
        Running = "running",
        Unreachable = "unreachable",
        Stopped = "stopped",
        Error = "error",
    }
}

impl Status {
    pub const fn is_live(self) -> bool {
        !matches!(self, Self::Stopped | Self::Error)
    }
}

word_enum! {
    State {
        Working = "working",
        PendingApproval = "pending_approval",
        WaitingInput = "waiting_input",
        Idle = "idle",
        Unknown = "unknown",
    }
}

word_enum! {
    Outcome { Completed = "completed", Failed = "failed", Interrupted = "interrupted" }
}

/// One prompt and all that the agent did about it. Turns count from 1.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Turn {
    pub n: i32,
    pub outcome: Outcome,
    /// The agent's last message.
    #[schema(required)]
    pub message: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewInstance {
    /// Unique among the owner's live instances. Made up if absent.
    pub name: Option<String>,
    /// An `agent_type` of `GET /api/agents`.
    pub agent_type: Option<String>,
    pub session_type: Option<SessionType>,
    pub mode: Option<Mode>,
    /// Names from `GET /api/roles`, or of the project's own roles.
    pub roles: Option<Vec<String>>,
    pub model: Option<String>,
    /// Without a project, the instance works in a new scratch directory.
    pub project_id: Option<Uuid>,
    /// Gives it a new worktree. The branch is made unless the project or its `origin` has it. With neither `branch` nor
    /// `worktree`, the instance works in the project's own checkout.
    pub branch: Option<String>,
    /// What a new branch starts from and is compared with: a branch, tag or commit.
    pub base: Option<String>,
    /// The `path` of one of the project's worktrees, to go on there.
    pub worktree: Option<String>,
    /// Submitted as turn 1, once the agent is ready.
    pub prompt: Option<String>,
}

impl NewInstance {
    pub fn choices(&self) -> Choices {
        let Self { agent_type, session_type, mode, roles, model, .. } = self.clone();
        Choices { agent_type, session_type, mode, roles, model }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Prompt {
    pub text: String,
}

word_enum! {
    /// `queued` prompts are submitted as soon as the agent can take them.
    Delivery { Delivered = "delivered", Queued = "queued" }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct PromptReceipt {
    pub delivery: Delivery,
    /// The turn to `wait` for.
    pub turn: i32,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Output {
    /// History and screen, without escape sequences.
    pub text: String,
}
