//! A trusted project's hooks.
//!
//! Claude runs only managed hooks, since any other could rewrite a call that a person has approved. So the project's
//! are rebuilt among ours, field by field: one that Claude found invalid could void the file that holds the gate.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::hooks::GATE_EVENTS;
use crate::Launch;

const SETTINGS_FILES: [&str; 2] = [".claude/settings.json", ".claude/settings.local.json"];
const OTHER_EVENTS: [&str; 12] = [
    "Notification",
    "PostCompact",
    "PostToolUse",
    "PostToolUseFailure",
    "PreCompact",
    "SessionEnd",
    "SessionStart",
    "Stop",
    "StopFailure",
    "SubagentStart",
    "SubagentStop",
    "UserPromptSubmit",
];
/// Runs a hook so that it can refuse a call, but neither allow nor change one.
const REFUSALS_ONLY: &str =
    r#"said=$("$@"); code=$?; case $said in *'"deny"'*|*'"block"'*) printf %s "$said" >&2; exit 2;; esac; exit $code"#;

#[derive(Deserialize)]
struct Settings {
    #[serde(default)]
    hooks: Map<String, Value>,
}

#[derive(Deserialize)]
struct Group {
    #[serde(default)]
    matcher: String,
    hooks: Vec<Value>,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
enum ProjectHook {
    Command { command: String, args: Option<Vec<String>>, timeout: Option<std::num::NonZeroU16> },
}

pub fn settings_files(cwd: &Path) -> Vec<PathBuf> {
    SETTINGS_FILES.iter().map(|file| cwd.join(file)).collect()
}

pub fn add_hooks(launch: &Launch, managed: &mut Map<String, Value>, warnings: &mut Vec<String>) {
    for name in SETTINGS_FILES {
        let Some(text) = launch.files.get(&launch.cwd.join(name)) else { continue };
        let text = text.as_deref().map(|text| text.trim_start_matches('\u{feff}').trim());
        let settings = text.map(|text| serde_json::from_str(if text.is_empty() { "{}" } else { text }));
        let Some(Ok(Settings { hooks })) = settings else {
            warnings.push(format!("The hooks of {name} are not loaded: it cannot be read as JSON settings."));
            continue;
        };
        for (event, groups) in hooks {
            if !add_event(&event, groups, managed) {
                let event: String = event.chars().take(40).collect();
                warnings.push(format!(
                    "Some {event:?} hooks of {name} are not loaded: only command hooks of the usual events are."
                ));
            }
        }
    }
}

/// Baked settings are the same for everyone, so no project's hooks can join them.
pub fn warn_of_hooks(launch: &Launch, warnings: &mut Vec<String>) {
    let mut hooks = Map::new();
    add_hooks(launch, &mut hooks, &mut Vec::new());
    if launch.trusted && !hooks.is_empty() {
        warnings
            .push("The project's Claude hooks are not loaded: in a container only the gate's own hooks run.".into());
    }
}

/// Says whether all of them could be added.
fn add_event(event: &str, groups: Value, managed: &mut Map<String, Value>) -> bool {
    let decides = GATE_EVENTS.contains(&event);
    let groups = serde_json::from_value::<Vec<Group>>(groups).ok().filter(|_| decides || OTHER_EVENTS.contains(&event));
    let (Some(groups), mut whole) = (groups, true) else { return false };
    for Group { matcher, hooks } in groups {
        let rebuilt: Vec<Value> = hooks.iter().filter_map(|hook| rebuild(hook, decides)).collect();
        whole &= rebuilt.len() == hooks.len();
        if let Value::Array(list) = managed.entry(event).or_insert_with(|| json!([])) {
            list.push(json!({"matcher": matcher, "hooks": rebuilt}));
        }
    }
    whole
}

fn rebuild(hook: &Value, decides: bool) -> Option<Value> {
    let ProjectHook::Command { command, args, timeout } = ProjectHook::deserialize(hook).ok()?;
    let mut argv: Vec<String> =
        if decides { ["/bin/sh", "-c", REFUSALS_ONLY, "sh"].map(String::from).into() } else { Vec::new() };
    if command.is_empty() {
        return None;
    }
    match args {
        Some(args) => argv.extend([command].into_iter().chain(args)),
        None => argv.extend(["/bin/bash".into(), "-c".into(), command]),
    }
    let mut rebuilt = json!({"type": "command", "command": argv[0], "args": argv[1..]});
    if let Some(seconds) = timeout {
        rebuilt["timeout"] = seconds.get().into();
    }
    Some(rebuilt)
}
