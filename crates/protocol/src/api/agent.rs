use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// One kind of agent, as the caller would get it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Agent {
    pub agent_type: String,
    pub display_name: String,
    pub available: bool,
    #[schema(required)]
    pub version: Option<String>,
    /// Null where it cannot be known.
    #[schema(required)]
    pub authenticated: Option<bool>,
    /// What stands in the way of a start, with the cure.
    #[schema(required)]
    pub status_message: Option<String>,
    pub capabilities: Capabilities,
}

/// What an agent can do through AgentWire.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Capabilities {
    pub hooks: bool,
    pub permissions: bool,
    pub tool_allow_list: bool,
    pub tool_deny_list: bool,
    pub system_prompt: bool,
    pub model: bool,
    pub session_id: bool,
    pub resume: bool,
    pub fork: bool,
    pub built_in_roles: bool,
    pub state_tracking: bool,
    pub todo_tracking: bool,
    pub transcript_access: bool,
    pub usage_tracking: bool,
    pub remote_approval: bool,
}
