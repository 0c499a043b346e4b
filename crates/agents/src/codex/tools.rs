//! Codex's tools under their common names, with the paths that they name.

use std::path::{Path, PathBuf};

use agentwire_protocol::tool::Details;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{Call, patch, place::Place, questions};

pub const PLAN_TOOL: &str = "update_plan";
/// These only wait, tell the time, or speak in the conversation. Codex puts a tool's namespace before its name.
const HOUSEKEEPING: [&str; 7] = [
    "clockcurr_time",
    "clocksleep",
    "collaborationlist_agents",
    "collaborationwait_agent",
    "list_agent_models",
    "send_message_to_user_async",
    "wait",
];
const SUBAGENT_NAMESPACE: &str = "collaboration";

#[derive(Deserialize)]
pub struct ToolUse {
    tool_name: String,
    tool_input: Value,
    tool_use_id: Option<String>,
    /// A command's own working directory, if it has one.
    cwd: PathBuf,
    #[serde(default)]
    tool_target_is_remote: bool,
}

impl ToolUse {
    pub fn is_housekeeping(&self) -> bool {
        HOUSEKEEPING.contains(&&*self.tool_name)
    }

    pub fn into_call(self, home: &Path) -> Call {
        let Self { tool_name, tool_input, tool_use_id: id, cwd, tool_target_is_remote } = self;
        let input = as_details(tool_input);
        let (operation, mut details) = common(&tool_name, input.clone(), &cwd);
        let paths = match &*operation {
            "Read" => Place { cwd: &cwd, home }.file(&mut details, "file_path"),
            "Edit" => patched_files(&details, &cwd),
            "Tool" => None,
            _ => Some(Vec::new()),
        };
        Call { id, operation, details, cwd, paths: paths.filter(|_| !tool_target_is_remote), input }
    }
}

/// A free-form tool's input is plain text.
pub fn as_details(input: Value) -> Details {
    match input {
        Value::Object(details) => details,
        other => Details::from_iter([("input".into(), other)]),
    }
}

/// The operation and its details, from a hook's spelling or the model's.
pub fn common(name: &str, input: Details, cwd: &Path) -> (String, Details) {
    let first_of = |keys: &[&str]| keys.iter().find_map(|&key| input.get(key)).cloned().unwrap_or_default();
    let (operation, details) = match name {
        "Bash" | "exec_command" => ("Bash", as_details(json!({"command": first_of(&["command", "cmd"])}))),
        // Codex's own question about the call has the patch without its last line break.
        "apply_patch" => ("Edit", patch::details(first_of(&["command", "input"]).as_str().unwrap_or("").trim(), cwd)),
        "view_image" => ("Read", as_details(json!({"file_path": first_of(&["path"])}))),
        PLAN_TOOL => ("TodoWrite", input),
        "request_user_input" => ("AskUserQuestion", questions::common(&input, "multi_select")),
        "request_user_input_async" => ("AskUserQuestion", short_questions(&first_of(&["questions"]))),
        _ if name.starts_with("mcp__") => (name, input),
        _ if name == "spawn_agent" || name.starts_with(SUBAGENT_NAMESPACE) && !HOUSEKEEPING.contains(&name) => {
            ("Task", input)
        }
        _ => ("Tool", Call::other_tool(name, input)),
    };
    (operation.into(), details)
}

/// Each has a title, and options that are plain text.
fn short_questions(list: &Value) -> Details {
    let items = |list: &Value| list.as_array().cloned().unwrap_or_default().into_iter();
    let question = |own: Value| {
        let options: Value = items(&own["options"]).map(|label| json!({"label": label})).collect();
        json!({"question": own["title"], "options": options})
    };
    questions::common(&as_details(json!({"questions": items(list).map(question).collect::<Value>()})), "multi_select")
}

/// Nothing if Codex could take one of them for the home or for a URI.
fn patched_files(details: &Details, cwd: &Path) -> Option<Vec<PathBuf>> {
    let is_special = |path: &PathBuf| ["~", "file:"].iter().any(|start| path.starts_with(cwd.join(start)));
    patch::paths(details).filter(|paths| !paths.iter().any(is_special))
}
