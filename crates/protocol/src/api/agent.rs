use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::word_enum;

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
    /// Why its gate cannot be relied on: an agent or a version that was never tested.
    #[schema(required)]
    pub unverified: Option<String>,
    pub capabilities: Capabilities,
    pub sign_in: SignInWays,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct SignInWays {
    pub keys: Vec<KeyField>,
    /// The agent's own login, which can be run in a terminal.
    #[schema(required)]
    pub login_command: Option<String>,
}

/// A secret that a user can paste.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct KeyField {
    pub id: String,
    pub label: String,
    /// The variable that takes it. Null if it goes into a file of the agent's.
    #[schema(required)]
    pub variable: Option<String>,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct AgentKey {
    /// The `id` of one of the agent's `sign_in.keys`.
    pub key_id: String,
    pub key: String,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewLogin {
    /// The instance's name. Made up if absent.
    pub name: Option<String>,
}

word_enum! {
    /// What tells `waiting_input` from `idle`. `model` asks a small model through the user's own agent login.
    Classifier { Local = "local", Model = "model" }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ClassifierChoice {
    pub classifier: Classifier,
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
    /// A decision can carry the answers to its questions.
    pub answers_questions: bool,
}
