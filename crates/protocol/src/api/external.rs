//! Agents that run elsewhere, and tell the server about themselves.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use super::{Gate, Instance, Mode, PermissionRequest, Rule, State, Status, Todo, Turn};
use crate::{
    runner::UsageRecord,
    tool::{ToolCall, ToolLimits},
    word_enum,
};

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewRegistration {
    /// Also spelled `label`. Unique among the owner's live instances.
    #[serde(alias = "label")]
    pub name: String,
    /// Also spelled `cwd`. The absolute working directory on that machine, free of symlinks.
    #[serde(alias = "cwd")]
    pub path: String,
    pub agent_type: String,
    /// Registering it again goes on with the same instance, under new secrets, and cancels what was pending.
    pub external_id: Option<String>,
    /// How often it will report: 30 by default. After three times as long without one, it is `unreachable`.
    #[schema(minimum = 1, maximum = 3600)]
    pub heartbeat_seconds: Option<u32>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Registration {
    #[serde(flatten)]
    pub instance: Instance,
    /// The instance's own token. It is shown once.
    pub token: String,
    /// Tells the gate from the agent, which has the token too. It is shown once, and must be kept from the agent.
    pub gate_key: String,
    pub policy: GatePolicy,
}

/// What a gate needs to go on denying while the server is away.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct GatePolicy {
    /// Changes with any of the rest.
    pub version: String,
    pub mode: Mode,
    pub tools: ToolLimits,
    /// The roles' instructions.
    #[schema(required)]
    pub instructions: Option<String>,
    /// How long a call may wait for a person.
    pub timeout_seconds: u32,
    pub rule_sets: Vec<Restrictions>,
}

/// The deny and ask rules from one source.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Restrictions {
    pub team: bool,
    pub rules: Vec<NamedRule>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct NamedRule {
    pub name: String,
    pub rule: Rule,
}

/// What is left out stays as it is, so `{}` is a heartbeat.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct SelfReport {
    /// `stopped` and `error` end the instance, and its token with it.
    pub status: Option<Status>,
    pub status_message: Option<String>,
    pub exit_code: Option<i32>,
    pub state: Option<State>,
    /// `enforced` is recorded as `unverified`, since the server cannot see the gate.
    pub gate: Option<Gate>,
    pub warnings: Option<Vec<String>>,
    /// The highest turn that has begun.
    pub latest_turn: Option<i32>,
    pub last_turn: Option<Turn>,
    pub todos: Option<Vec<Todo>>,
    /// Each response counts once, however often it is sent.
    pub usage: Option<Vec<UsageRecord>>,
    /// The `version` of the policy that the caller has.
    pub policy_version: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct ReportReceipt {
    /// Present if `policy_version` was given and is out of date.
    #[schema(required)]
    pub policy: Option<GatePolicy>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct GateAsk {
    pub gate_key: String,
    /// A UUIDv7, which becomes the request's id. Asking again with it rejoins the request.
    pub id: Uuid,
    /// `operation`, `details` and `cwd`, and where its paths lead on that machine: `resolved_paths`, `surroundings`.
    #[schema(value_type = HashMap<String, serde_json::Value>)]
    pub call: ToolCall,
    /// Seconds until the request expires.
    #[schema(minimum = 1, maximum = 86400)]
    pub timeout: u32,
    /// The text of that machine's own `patterns.yaml`.
    pub patterns: Option<String>,
    /// Store nothing if it would wait for its owner.
    #[serde(default)]
    pub may_defer: bool,
    /// It was settled so while the server was away, and is only recorded.
    pub settled: Option<OfflineRuling>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct OfflineRuling {
    pub granted: bool,
    /// The rule that denied it. Without one, a person answered in the terminal.
    pub rule: Option<String>,
}

/// With neither field, the call was deferred.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct GateReply {
    #[schema(required)]
    pub request: Option<PermissionRequest>,
    /// Nothing was stored. Ask again once the call's searches have been checked for these globs.
    #[schema(required)]
    pub look_for: Option<Vec<String>>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct GateAnswer {
    pub gate_key: String,
    pub id: Uuid,
    pub outcome: GateOutcome,
    /// The agent has gone on already, so another decision that came first is audited as overtaken.
    #[serde(default)]
    pub done: bool,
}

word_enum! {
    /// `withdrawn`: the agent stopped waiting.
    GateOutcome { Allowed = "allowed", Denied = "denied", Withdrawn = "withdrawn" }
}
