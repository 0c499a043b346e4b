//! Claude's tools under their common names, with the paths that they name.

use std::path::{Path, PathBuf};

use agentwire_protocol::tool::{self, Details, ToolLimits};
use serde::Deserialize;

use crate::{Call, limits, place::Place, questions};

/// Common names, and Claude's own tools that go by each.
const TOOLS: [(&str, &[&str]); 12] = [
    ("Bash", &["Bash"]),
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
