//! OpenCode's tools under their common names, with the paths that they name.

use std::path::{Path, PathBuf};

use agentwire_protocol::tool::{Details, ToolLimits};
use serde_json::Value;

use crate::{Call, glob, limits, patch, place::without_dots, questions};

const PATCH: &str = "apply_patch";
/// OpenCode's name for each tool, the common one, and the permission that governs it.
const TOOLS: [(&str, &str, &str); 13] = [
    ("bash", "Bash", "bash"),
    ("read", "Read", "read"),
    ("write", "Write", "edit"),
    ("edit", "Edit", "edit"),
    (PATCH, "Edit", "edit"),
    ("glob", "Glob", "glob"),
    ("grep", "Grep", "grep"),
    ("webfetch", "WebFetch", "webfetch"),
    ("websearch", "WebSearch", "websearch"),
    ("task", "Task", "task"),
    ("todowrite", "TodoWrite", "todowrite"),
    ("question", "AskUserQuestion", "question"),
    ("plan_exit", "ExitPlanMode", "plan_exit"),
];
/// Each tool's own arguments and their common names. OpenCode ignores any other, so a card must not show it.
const ARGUMENTS: [(&str, &[(&str, &str)]); 6] = [
    ("bash", &[("command", "command"), ("description", "description"), ("timeout", "timeout")]),
    ("read", &[("filePath", "file_path"), ("offset", "offset"), ("limit", "limit")]),
    ("write", &[("filePath", "file_path"), ("content", "content")]),
    (
        "edit",
        &[
            ("filePath", "file_path"),
            ("oldString", "old_string"),
            ("newString", "new_string"),
            ("replaceAll", "replace_all"),
        ],
    ),
    ("glob", &[("pattern", "pattern"), ("path", "path")]),
    ("grep", &[("pattern", "pattern"), ("path", "path"), ("include", "glob")]),
];

pub fn call(tool: &str, input: Details, directory: &Path, servers: &[String]) -> Call {
    let (operation, mut details) = common(tool, input.clone(), directory, servers);
    let workdir = input.get("workdir").and_then(Value::as_str).filter(|_| operation == "Bash");
    let cwd = workdir.map_or_else(|| directory.to_owned(), |workdir| without_dots(&directory.join(workdir)));
    let paths = match &*operation {
        _ if tool == PATCH => patch::paths(&details),
        "Read" | "Write" | "Edit" => details.get_mut("file_path").and_then(|path| absolute(path, directory)),
        "Glob" => searched(&mut details, "pattern", directory),
        "Grep" => searched(&mut details, "glob", directory),
        "Tool" => None,
        _ => Some(Vec::new()),
    };
    Call { id: None, operation, details, cwd, paths, input }
}

/// The operation and its details.
pub fn common(tool: &str, mut input: Details, directory: &Path, servers: &[String]) -> (String, Details) {
    let Some((_, operation, _)) = TOOLS.iter().find(|(own, ..)| *own == tool) else {
        return match mcp_name(tool, servers) {
            Some(name) => (name, input),
            None => ("Tool".into(), Call::other_tool(tool, input)),
        };
    };
    let details = match ARGUMENTS.iter().find(|(own, _)| *own == tool) {
        Some((_, names)) => {
            names.iter().filter_map(|&(own, common)| Some((common.into(), input.shift_remove(own)?))).collect()
        }
        None if tool == PATCH => {
            patch::details(input.get("patchText").and_then(Value::as_str).unwrap_or(""), directory)
        }
        None if tool == "question" => questions::common(&input, "multiple"),
        None => input,
    };
    ((*operation).into(), details)
}

/// The permissions all of whose tools these limits rule out. Denying one hides its tools from the model.
pub fn hidden_by(limits: &ToolLimits) -> Vec<&'static str> {
    let governed = |permission| TOOLS.iter().filter(move |(.., governing)| *governing == permission);
    let is_hidden = |&permission: &&'static str| {
        governed(permission).all(|(own, common, _)| limits::rules_out(limits, common, &[own]))
    };
    TOOLS.iter().map(|(.., permission)| *permission).filter(is_hidden).collect()
}

/// OpenCode joins server and tool with `_`, which either name may hold. The longest server that fits is taken.
fn mcp_name(tool: &str, servers: &[String]) -> Option<String> {
    let spelled = |server: &String| server.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_");
    let split = |server: String| Some((tool.strip_prefix(&server)?.strip_prefix('_')?, server));
    let (name, server) = servers.iter().map(spelled).filter_map(split).max_by_key(|(_, server)| server.len())?;
    Some(format!("mcp__{server}__{name}"))
}

/// Makes a path absolute, and gives what it may reach. OpenCode neither trims it nor expands `~`. It drops `..` from a
/// relative path by the text alone, and from an absolute one only sometimes.
fn absolute(value: &mut Value, directory: &Path) -> Option<Vec<PathBuf>> {
    let path = Path::new(value.as_str()?);
    let meant = if path.is_absolute() { path.to_owned() } else { without_dots(&directory.join(path)) };
    let mut paths = vec![without_dots(&meant), meant];
    *value = paths[1].to_str()?.into();
    paths.dedup();
    Some(paths)
}

/// The directory that is searched, and where the pattern under `key` starts from there.
fn searched(details: &mut Details, key: &str, directory: &Path) -> Option<Vec<PathBuf>> {
    let roots = match details.get_mut("path") {
        None => vec![directory.to_owned()],
        Some(path) => absolute(path, directory)?,
    };
    let start = glob::literal_start(details.get(key).map_or(Some(""), Value::as_str)?)?;
    let mut paths: Vec<_> = roots.into_iter().flat_map(|root| [root.join(start), root]).collect();
    paths.dedup();
    Some(paths)
}
