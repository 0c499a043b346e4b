use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use super::{Person, Timestamp};
use crate::{tool::Details, word_enum};

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct PermissionRequest {
    pub id: Uuid,
    /// True only when `status` is `granted`.
    pub granted: bool,
    pub status: RequestStatus,
    #[schema(required)]
    pub instance_id: Option<Uuid>,
    #[schema(required)]
    pub instance_name: Option<String>,
    pub kind: RequestKind,
    pub source: RequestSource,
    /// A tool name such as `Bash`, or any text from an integration.
    pub operation: String,
    /// The exact input that a decision binds.
    #[schema(value_type = HashMap<String, serde_json::Value>)]
    pub details: Details,
    /// Where the agent would run the call.
    #[schema(required)]
    pub cwd: Option<String>,
    /// The rule that settled it without a person.
    #[schema(required)]
    pub rule: Option<String>,
    #[schema(required)]
    pub reason: Option<String>,
    #[schema(required)]
    pub decided_by: Option<Person>,
    #[schema(value_type = String, format = DateTime)]
    pub created_at: Timestamp,
    #[schema(value_type = String, format = DateTime)]
    pub expires_at: Timestamp,
    #[schema(required, value_type = Option<String>, format = DateTime)]
    pub settled_at: Option<Timestamp>,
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
    /// The agent's model receives it.
    pub reason: Option<String>,
}
