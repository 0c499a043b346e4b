//! Tool calls, in the names that are the same for every agent.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::surroundings::Surroundings;

pub type Details = serde_json::Map<String, serde_json::Value>;

/// Tools with a name of their own. Any other is `Tool {name}`, or `mcp__SERVER__TOOL`.
pub const NAMED_TOOLS: [&str; 13] = [
    "Bash",
    "Read",
    "Write",
    "Edit",
    "Glob",
    "Grep",
    "WebFetch",
    "WebSearch",
    "Task",
    "TodoWrite",
    "AskUserQuestion",
    "ExitPlanMode",
    "Tool",
];

pub fn is_tool_name(operation: &str) -> bool {
    NAMED_TOOLS.contains(&operation) || operation.starts_with("mcp__")
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolCall {
    pub operation: String,
    pub details: Details,
    /// Where the agent would run it.
    pub cwd: Option<PathBuf>,
    /// Every file or directory that the call names: absolute, with symlinks and `..` resolved where the agent runs.
    /// Absent if any could not be resolved, and then nothing is allowed on the strength of a path.
    pub resolved_paths: Option<Vec<PathBuf>>,
    /// The same for the paths inside a shell line or below a search. Only a runner can tell.
    pub surroundings: Option<Surroundings>,
}

impl ToolCall {
    /// A shell line whose paths have not been looked at yet.
    pub fn shell(command: &str, cwd: Option<PathBuf>) -> Self {
        let details = Details::from_iter([("command".into(), command.into())]);
        Self { operation: "Bash".into(), details, cwd, resolved_paths: None, surroundings: None }
    }
}

/// Which tools an instance's roles leave it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct ToolLimits {
    /// Null leaves every tool that is not denied.
    #[schema(required)]
    pub allowed: Option<Vec<String>>,
    pub denied: Vec<String>,
}

/// A person's answer to one question of an `AskUserQuestion` call.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct QuestionAnswer {
    /// The question's `id` in the request's `details.questions`.
    pub question_id: String,
    /// Labels of options, or free text.
    pub values: Vec<String>,
}
