//! Claude's tools under their common names, with the paths that they name.

use std::path::{Path, PathBuf};

use agentwire_protocol::tool::{self, Details, ToolLimits};
use serde::Deserialize;

use crate::{Call, limits, place::Place, questions};

/// It runs a shell line and reads what that prints, or else listens on a WebSocket.
const MONITOR: &str = "Monitor";
/// These touch nothing but the conversation. The first loads a tool's description, as the todo tools need.
const HOUSEKEEPING: [&str; 3] = ["ToolSearch", "CronList", "ReportFindings"];
/// Common names, and Claude's own tools that go by each.
const TOOLS: [(&str, &[&str]); 12] = [
    ("Bash", &["Bash", MONITOR]),
    ("Read", &["Read"]),
    ("Write", &["Write"]),
    ("Edit", &["Edit", "NotebookEdit"]),
    ("Glob", &["Glob"]),
    ("Grep", &["Grep"]),
    ("WebFetch", &["WebFetch"]),
    ("WebSearch", &["WebSearch"]),
    ("Task", &["Agent"]),
    ("TodoWrite", &["TodoWrite", "TaskCreate", "TaskUpdate", "TaskGet", "TaskList"]),
    ("AskUserQuestion", &["AskUserQuestion"]),
    ("ExitPlanMode", &["ExitPlanMode"]),
];

#[derive(Deserialize)]
pub struct ToolUse {
    pub tool_name: String,
    tool_input: Details,
    tool_use_id: Option<String>,
    cwd: PathBuf,
}

impl ToolUse {
    pub fn is_housekeeping(&self) -> bool {
        HOUSEKEEPING.contains(&&*self.tool_name)
    }

    pub fn into_call(self, home: &Path) -> Call {
        let Self { tool_name, tool_input: input, tool_use_id: id, cwd } = self;
        let (operation, mut details) = common(&tool_name, input.clone());
        let paths = Place { cwd: &cwd, home }.paths(&operation, &mut details);
        Call { id, operation, details, cwd, paths, input }
    }
}

/// The operation and its details.
pub fn common(name: &str, mut input: Details) -> (String, Details) {
    match name {
        "AskUserQuestion" => input = questions::common(&input, "multiSelect"),
        "NotebookEdit" => {
            let path = input.shift_remove("notebook_path").unwrap_or_default();
            input.insert("file_path".into(), path);
        }
        // Neither stays within what its common name stands for: a remote subagent works where there is no gate.
        MONITOR if !input.contains_key("command") => return ("Tool".into(), Call::other_tool(name, input)),
        "Agent" if input.get("isolation").is_some_and(|place| place != "worktree" && !place.is_null()) => {
            return ("Tool".into(), Call::other_tool(name, input));
        }
        _ => {}
    }
    match TOOLS.iter().find(|(_, own)| own.contains(&name)) {
        Some((operation, _)) => ((*operation).into(), input),
        None if name != "Tool" && tool::is_tool_name(name) => (name.into(), input),
        None => ("Tool".into(), Call::other_tool(name, input)),
    }
}

/// Claude's own tools that these limits rule out whole, so that the model is never offered them.
pub fn hidden_by(limits: &ToolLimits) -> Vec<&'static str> {
    TOOLS
        .iter()
        .filter(|(name, own)| limits::rules_out(limits, name, own))
        .flat_map(|(_, own)| own.iter().copied())
        .collect()
}
