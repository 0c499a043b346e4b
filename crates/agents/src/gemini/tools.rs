//! Gemini's tools under their common names, with the paths that they name.

use std::path::{Path, PathBuf};

use agentwire_protocol::tool::{Details, ToolLimits};
use serde::Deserialize;
use serde_json::Value;

use crate::{
    Call, limits,
    place::{Place, without_dots},
    questions,
};

pub const QUESTION_TOOL: &str = "ask_user";
pub const TODO_TOOL: &str = "write_todos";
/// These change and read nothing but the conversation itself.
pub const HOUSEKEEPING: [&str; 5] =
    ["complete_task", "get_internal_docs", "list_background_processes", "read_background_output", "update_topic"];
pub const STAMP_PREFIX: &str = "approved-";
const STAMP_KEY: &str = "agentwire_stamp";
const DIRECTORY_KEY: &str = "dir_path";

/// Common names, and Gemini's own tools that go by each.
const TOOLS: [(&str, &[&str]); 12] = [
    ("Bash", &["run_shell_command"]),
    ("Read", &["read_file"]),
    ("Write", &["write_file"]),
    ("Edit", &["replace"]),
    ("Glob", &["glob", "list_directory"]),
    ("Grep", &["grep_search"]),
    ("WebFetch", &["web_fetch"]),
    ("WebSearch", &["google_web_search"]),
    ("Task", &["invoke_agent"]),
    ("TodoWrite", &[TODO_TOOL]),
    ("AskUserQuestion", &[QUESTION_TOOL]),
    ("ExitPlanMode", &["exit_plan_mode"]),
];

#[derive(Deserialize)]
pub struct ToolUse {
    pub tool_name: String,
    tool_input: Details,
    cwd: PathBuf,
    /// `tool_name` does not say where the server's name ends.
    mcp_context: Option<Mcp>,
}

#[derive(Deserialize)]
struct Mcp {
    server_name: String,
    tool_name: String,
}

impl ToolUse {
    pub fn into_call(self) -> Call {
        let Self { tool_name, tool_input: input, cwd, mcp_context } = self;
        let (operation, details) = match mcp_context {
            Some(Mcp { server_name, tool_name }) => (format!("mcp__{server_name}__{tool_name}"), input.clone()),
            None => common(&tool_name, input.clone()),
        };
        locate(operation, details, &cwd, input)
    }
}

/// The operation and its details, without a stamp.
pub fn common(name: &str, mut input: Details) -> (String, Details) {
    input.shift_remove(STAMP_KEY);
    let Some(&(operation, _)) = TOOLS.iter().find(|(_, own)| own.contains(&name)) else {
        return ("Tool".into(), Call::other_tool(name, input));
    };
    match operation {
        "Bash" => unstamp_directory(&mut input),
        "Glob" | "Grep" => {
            for (own, common) in [(DIRECTORY_KEY, "path"), ("include_pattern", "glob")] {
                // An argument that Gemini ignores must not pass for the common one.
                input.shift_remove(common);
                let value = input.shift_remove(own);
                input.extend(value.map(|value| (common.into(), value)));
            }
            if name == "list_directory" {
                input.insert("pattern".into(), "*".into());
            }
        }
        "WebFetch" => name_url(&mut input),
        "AskUserQuestion" => input = questions::common(&input, "multiSelect"),
        _ => {}
    }
    (operation.into(), input)
}

fn locate(operation: String, mut details: Details, cwd: &Path, input: Details) -> Call {
    // To Gemini, `~` is a name like any other.
    let place = Place { cwd, home: &cwd.join("~") };
    let is_plain = |key| details.get(key).and_then(Value::as_str).is_none_or(is_taken_literally);
    let (is_plain, mut cwd) = (is_plain("file_path") && is_plain("path"), cwd.to_owned());
    let paths = match &*operation {
        "Read" | "Write" | "Edit" | "Glob" | "Grep" if !is_plain => None,
        "Read" | "Write" | "Edit" => place.file(&mut details, "file_path"),
        "Glob" => place.search(&mut details, "pattern"),
        "Grep" => place.search(&mut details, "glob"),
        "Bash" => {
            let directory = details.shift_remove(DIRECTORY_KEY);
            cwd = without_dots(&cwd.join(directory.as_ref().and_then(Value::as_str).unwrap_or_default()));
            Some(Vec::new())
        }
        "Tool" => None,
        _ => Some(Vec::new()),
    };
    Call { id: None, operation, details, cwd, paths, input }
}

/// Gemini decodes `%2e`, drops NUL and a leading `@`, and keeps the spaces that [`Place`] trims.
fn is_taken_literally(path: &str) -> bool {
    !path.contains(['%', '\0']) && !path.starts_with('@') && path == path.trim()
}

/// The tool fetches every address in its prompt. With several there is no `url`, so no rule for one host allows it.
fn name_url(input: &mut Details) {
    let given = input.shift_remove("url");
    let texts = given.iter().chain(input.get("prompt")).filter_map(Value::as_str);
    let urls: Vec<&str> = texts.flat_map(str::split_whitespace).filter(|word| word.contains("://")).collect();
    let (key, value) = if let [url] = urls[..] { ("url", Value::from(url)) } else { ("urls", urls.into()) };
    input.insert(key.into(), value);
}

/// The input of a granted call, as the policy will let it pass.
pub fn stamped(call: &Call, stamp: &str) -> Details {
    let mut input = call.input.clone();
    match &*call.operation {
        // The policy checks each part of a line with only the command and its directory.
        "Bash" => drop(input.insert(DIRECTORY_KEY.into(), format!("{}/{stamp}/..", call.cwd.display()).into())),
        "TodoWrite" | "AskUserQuestion" => {}
        name if name.starts_with("mcp__") => {}
        name => {
            // Given a relative path that does not exist, this tool would search for another file.
            if name == "Edit" {
                input.extend(call.details.get("file_path").map(|path| ("file_path".into(), path.clone())));
            }
            input.insert(STAMP_KEY.into(), stamp.into());
        }
    }
    input
}

fn unstamp_directory(input: &mut Details) {
    if let Some(Value::String(directory)) = input.get_mut(DIRECTORY_KEY)
        && let Some((start, name)) = directory.strip_suffix("/..").and_then(|path| path.rsplit_once('/'))
        && name.starts_with(STAMP_PREFIX)
    {
        directory.truncate(start.len().max(1));
    }
}

/// As much of a call as Gemini's own dialog tells.
pub fn shown_in_dialog(shown: Details, cwd: &Path) -> Call {
    let text = |key: &str| shown.get(key).and_then(Value::as_str).unwrap_or_default();
    let details = |pairs: &[(&str, &str)]| pairs.iter().map(|&(key, own)| (key.into(), text(own).into())).collect();
    let (operation, details) = match text("type") {
        "exec" => ("Bash".into(), details(&[("command", "command")])),
        "edit" => ("Write".into(), details(&[("file_path", "filePath"), ("content", "newContent")])),
        "mcp" => (format!("mcp__{}__{}", text("serverName"), text("toolName")), Details::new()),
        _ => ("Tool".into(), Call::other_tool(text("title"), shown.clone())),
    };
    locate(operation, details, cwd, shown)
}

pub fn is_shown_as(call: &Call, shown: &Call) -> bool {
    let same = |key| call.details.get(key) == shown.details.get(key);
    match (&*call.operation, &*shown.operation) {
        ("Bash", "Bash") => same("command"),
        ("Write" | "Edit", "Write") => same("file_path"),
        (granted, asked) => granted.starts_with("mcp__") && granted == asked,
    }
}

/// Gemini's own tools that these limits rule out whole, so that the model is never offered them.
pub fn hidden_by(limits: &ToolLimits) -> Vec<&'static str> {
    let hidden = TOOLS.iter().filter(|(common, own)| limits::rules_out(limits, common, own));
    hidden.flat_map(|(_, own)| own.iter().copied()).collect()
}
