use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::Variables;
use crate::api::{Capabilities, Classifier, Gate, State, Status, Timestamp, TodoProgress, Turn};
use crate::tool::ToolLimits;

/// What is known of an instance before it starts.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Prepared {
    /// The instance's scratch directory, as the agent will see it.
    pub path: PathBuf,
    pub capabilities: Capabilities,
    pub version: Option<String>,
    /// The runner's image carries this agent's managed settings.
    pub baked_gate: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct StartSpec {
    pub instance: Uuid,
    /// Counts starts of this instance, from 1.
    pub run: i32,
    pub agent_type: String,
    /// The working directory. It is made if it is missing.
    pub path: PathBuf,
    pub model: Option<String>,
    /// Submitted as the next turn, once the agent is ready.
    pub prompt: Option<String>,
    /// The conversation to resume.
    pub conversation: Option<String>,
    /// Go on from `conversation` in a new one, and leave it as it is.
    pub fork: bool,
    /// The user trusts the project, so the agent may load its hooks, plugins, MCP servers and environment.
    pub trusted: bool,
    /// Run the project's set-up script first, unless it has succeeded in this worktree.
    pub set_up: bool,
    pub tuning: Tuning,
    /// Run the agent's own login in its place, with no gate.
    pub login: bool,
    pub classifier: Classifier,
    /// The number of the last turn of earlier runs, or 0.
    pub turns_before: i32,
    /// The instance's own API token.
    pub token: String,
    /// What the admin lists by name, overlaid with the user's stored variables.
    pub variables: Variables,
    /// How long a gated call waits for a decision.
    pub permission_timeout_seconds: u32,
}

/// What configuration and roles ask of the agent.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Tuning {
    /// Replaces the agent's program. The adapter's own arguments follow it.
    pub command: Option<Vec<String>>,
    /// The roles' instructions, for an agent with the `system_prompt` capability.
    pub instructions: Option<String>,
    /// The same for an agent without it: they go before the first prompt of a new conversation.
    pub preamble: Option<String>,
    /// For the agent's own tool lists, where it has them. The gate enforces the limits as well.
    pub tools: ToolLimits,
    pub hooks: HookUse,
    /// One of the agent's built-in roles.
    pub agent_role: Option<String>,
    /// A further settings file for the agent.
    pub config_path: Option<String>,
}

/// With anything but `Gate`, the agent's own prompts stay on and nothing is approved for it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum HookUse {
    #[default]
    Gate,
    /// Hooks report state only.
    Observe,
    Off,
}

impl HookUse {
    /// What is left of an agent's capabilities.
    pub fn narrow(self, mut can: Capabilities) -> Capabilities {
        if self != Self::Gate {
            (can.remote_approval, can.answers_questions) = (false, false);
        }
        if self == Self::Off {
            (can.hooks, can.todo_tracking, can.transcript_access, can.usage_tracking) = (false, false, false, false);
        }
        can
    }
}

/// The whole state of one run of an instance, so a repeated or dropped report does no harm.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Report {
    pub instance: Uuid,
    pub run: i32,
    /// Grows with every report of this run, from 1.
    pub revision: i64,
    pub status: Status,
    pub status_message: Option<String>,
    pub state: State,
    pub state_since: Timestamp,
    pub gate: Gate,
    pub warnings: Vec<String>,
    pub exit_code: Option<i32>,
    /// The highest turn that was submitted or queued.
    pub latest_turn: i32,
    /// The latest turn of this run that has ended. Every earlier one has ended too.
    pub last_turn: Option<Turn>,
    /// Set once the agent has a conversation that it could resume.
    pub conversation: Option<String>,
    pub glance: Glance,
}

/// The fields of [`crate::api::Instance`] that have these names.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Glance {
    pub todos: Option<TodoProgress>,
    pub transcript_revision: i64,
    pub dialog: Option<String>,
}
