use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use super::{Matcher, Named, Offer, Person, Timestamp};
use crate::{
    tool::{Details, QuestionAnswer, is_tool_name},
    word_enum,
};

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct PermissionRequest {
    pub id: Uuid,
    /// True only when `status` is `granted`.
    pub granted: bool,
    pub status: RequestStatus,
    pub owner: Person,
    #[schema(required)]
    pub instance_id: Option<Uuid>,
    #[schema(required)]
    pub instance_name: Option<String>,
    #[schema(required)]
    pub project: Option<Named>,
    #[schema(required)]
    pub branch: Option<String>,
    pub kind: RequestKind,
    pub source: RequestSource,
    /// Its instance runs elsewhere, so the server cannot check that this is what would run.
    pub self_reported: bool,
    /// A tool name such as `Bash`, or any text from an integration.
    pub operation: String,
    /// The exact input that a decision binds. Once the request is settled, known secret values in it are masked.
    #[schema(value_type = HashMap<String, serde_json::Value>)]
    pub details: Details,
    /// What a gate's `Write` would do to its file. Null once the request is settled, and in webhooks.
    #[schema(required)]
    pub file_change: Option<FileChange>,
    /// Where the agent would run the call.
    #[schema(required)]
    pub cwd: Option<String>,
    /// Why it waited for a person. Null if policy settled it.
    #[schema(required)]
    pub asked: Option<Grounds>,
    /// False for someone who only views its instance.
    pub may_decide: bool,
    /// A team rule lets only someone other than the owner allow it. The owner can still deny it.
    pub other_approver: bool,
    /// It waits for another approver, and there is none.
    pub nobody_can_approve: bool,
    /// A decision may carry `answers` to the questions in `details`.
    pub answerable: bool,
    /// The rules that a decision may remember, the more useful one first. Empty once it is settled.
    pub offers: Vec<Offer>,
    /// The rule that settled it without a person.
    #[schema(required)]
    pub rule: Option<String>,
    #[schema(required)]
    pub reason: Option<String>,
    pub answers: Vec<QuestionAnswer>,
    #[schema(required)]
    pub decided_by: Option<Person>,
    #[schema(value_type = String, format = DateTime)]
    pub created_at: Timestamp,
    #[schema(value_type = String, format = DateTime)]
    pub expires_at: Timestamp,
    #[schema(required, value_type = Option<String>, format = DateTime)]
    pub settled_at: Option<Timestamp>,
}

/// As of the moment when the call was made.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum FileChange {
    Creates,
    /// `diff` has unified hunks with known secrets masked. It is empty if nothing changes.
    Edits {
        diff: String,
    },
    /// The file exists, and cannot be shown.
    Replaces,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Grounds {
    /// Such as `damage-control:force-push`, `mode:prompted` or `team:NAME`.
    pub rule: String,
    pub reason: String,
}

word_enum! {
    RequestStatus {
        Pending = "pending",
        Granted = "granted",
        Denied = "denied",
        Expired = "expired",
        Cancelled = "cancelled",
    }
}

word_enum! {
    RequestKind { Tool = "tool", Question = "question", Plan = "plan", Custom = "custom" }
}

impl RequestKind {
    pub fn of(operation: &str) -> Self {
        match operation {
            "AskUserQuestion" => Self::Question,
            "ExitPlanMode" => Self::Plan,
            operation if is_tool_name(operation) => Self::Tool,
            _ => Self::Custom,
        }
    }
}

/// The `rule` of a request that a person answered in the agent's own terminal.
pub const TERMINAL_RULE: &str = "terminal";

word_enum! {
    /// `gate` requests hold a real tool call. `api` requests are only what their caller says.
    RequestSource { Gate = "gate", Api = "api" }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewPermissionRequest {
    /// The id or name of one of the caller's instances.
    pub session: Option<String>,
    pub operation: String,
    #[serde(default)]
    #[schema(value_type = HashMap<String, serde_json::Value>)]
    pub details: Details,
    /// Seconds until the request expires: 30 by default.
    #[schema(minimum = 1, maximum = 86400)]
    pub timeout: Option<u32>,
}

word_enum! {
    Choice { Allow = "allow", Deny = "deny" }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Decision {
    pub decision: Choice,
    /// With `deny`, the agent's model receives it.
    pub reason: Option<String>,
    /// With `allow`. It takes a login.
    pub remember: Option<Remember>,
    /// With `allow`: one for each question. Without them, the agent puts its questions in its terminal.
    pub answers: Option<Vec<QuestionAnswer>>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Remember {
    pub scope: RememberScope,
    /// The `rule` of one of the request's `offers`.
    pub rule: Matcher,
}

word_enum! {
    /// Only the request's owner may choose more than `instance`.
    RememberScope { Instance = "instance", Project = "project", Always = "always" }
}
