use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Gate, Mode};
use crate::{tool::ToolLimits, word_enum};

word_enum! {
    /// A type that names one agent becomes the nearest type of the agent that runs.
    SessionType {
        Bare = "bare",
        Standard = "standard",
        Worker = "worker",
        Voice = "voice",
        ClaudeBypass = "claude-bypass",
        ClaudePrompted = "claude-prompted",
        ClaudeRestricted = "claude-restricted",
        OpencodeStandard = "opencode-standard",
        OpencodeWorker = "opencode-worker",
        OpencodeVoice = "opencode-voice",
    }
}

/// How an instance should run. As a user's preferences, it fills in what a request and its project leave open.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Choices {
    pub agent_type: Option<String>,
    pub session_type: Option<SessionType>,
    pub mode: Option<Mode>,
    pub roles: Option<Vec<String>>,
    pub model: Option<String>,
}

/// What a new instance would run as.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Preview {
    pub agent_type: String,
    pub agent_display_name: String,
    pub session_type: SessionType,
    pub mode: Mode,
    pub roles: Vec<String>,
    #[schema(required)]
    pub model: Option<String>,
    pub tools: ToolLimits,
    /// What it is expected to be once the agent has started.
    pub gate: Gate,
    /// The project's voice, for `say`.
    #[schema(required)]
    pub voice: Option<String>,
    pub warnings: Vec<String>,
}

word_enum! {
    /// Where a role comes from. Of two with one name, the first in this order counts.
    RoleScope { Project = "project", User = "user", Team = "team", BuiltIn = "built_in" }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Role {
    pub name: String,
    pub scope: RoleScope,
    #[schema(required)]
    pub description: Option<String>,
    pub tools: ToolLimits,
    #[schema(required)]
    pub model: Option<String>,
    #[schema(required)]
    pub color: Option<String>,
    pub instructions: String,
    /// The Markdown file, front matter included.
    pub source: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct RoleSource {
    /// A Markdown file whose body is the instructions. Its optional front matter takes `name`, `description`,
    /// `tools`, `disallowedTools`, `model` and `color`.
    pub source: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct SavedRole {
    pub role: Role,
    /// Keys of the front matter that are not known.
    pub warnings: Vec<String>,
}
