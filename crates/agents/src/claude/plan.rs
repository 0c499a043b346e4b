//! Claude's command line, managed settings and first-run answers.

use std::time::Duration;

use serde_json::{Map, Value, json};

use super::hooks::{GATE_EVENTS, STATE_EVENTS};
use crate::{GateSetup, Launch, SpawnPlan, StateFile};

const MANAGED_DIRECTORY: &str = "/etc/claude-code";
const SETTINGS_FILE: &str = "managed-settings.json";
/// Our own denial, with its reason, must come before Claude gives up on the hook.
const HOOK_TIMEOUT_MARGIN: Duration = Duration::from_secs(60);
/// Claude remembers an approved API key by this many of its last characters.
const KEY_TAIL_CHARS: usize = 20;

pub const ENV: [(&str, &str); 3] = [
    // With `--add-dir`, this loads the working directory's instructions although its settings are ignored.
    ("CLAUDE_CODE_ADDITIONAL_DIRECTORIES_CLAUDE_MD", "1"),
    // The agent view moves sessions into a daemon, away from this terminal.
    ("CLAUDE_CODE_DISABLE_AGENT_VIEW", "1"),
    // The installation is shared and read-only.
    ("DISABLE_AUTOUPDATER", "1"),
];

pub fn plan(launch: &Launch) -> SpawnPlan {
    let gate = &launch.gate;
    // Each value is joined to its flag, so that none can be read as a flag.
    let mut args = vec![
        "--permission-mode=manual".to_owned(),
        "--setting-sources=user".to_owned(),
        format!("--add-dir={}", launch.cwd.display()),
    ];
    args.extend(launch.model.map(|model| format!("--model={model}")));
    args.extend(launch.conversation.map(|conversation| format!("--resume={conversation}")));
    if !gate.can_mount {
        args.push(format!("--settings={}", gate.directory.join(SETTINGS_FILE).display()));
    }
    SpawnPlan {
        args,
        env: ENV.into(),
        gate_files: vec![(SETTINGS_FILE, settings(gate).to_string())],
        gate_mount: gate.can_mount.then_some(MANAGED_DIRECTORY),
        state_file: Some(StateFile { path: ".claude.json", lock: ".claude.json.lock", defaults: answers(launch) }),
    }
}

fn settings(gate: &GateSetup) -> Value {
    // With `args` no shell stands between Claude and the hook.
    let (program, socket) = (gate.hook_program.to_string_lossy(), gate.socket.to_string_lossy());
    let hook = json!({"type": "command", "command": program, "args": [socket, "--observe"]});
    let timeout = (gate.timeout + HOOK_TIMEOUT_MARGIN).as_secs();
    let blocking_hook =
        json!({"type": "command", "command": program, "args": [socket], "timeout": timeout, "onFailure": "block"});

    let entry = |event: &str, hook: &Value| (event.to_owned(), json!([{"hooks": [hook]}]));
    let gates = GATE_EVENTS.iter().map(|event| entry(event, &blocking_hook));
    let hooks: Map<_, _> = gates.chain(STATE_EVENTS.iter().map(|event| entry(event, &hook))).collect();
    json!({
        "hooks": hooks,
        "disableAllHooks": false,
        // Another hook could change a call's input after a person has approved it.
        "allowManagedHooksOnly": true,
        "allowManagedPermissionRulesOnly": true,
        "disableAgentView": true,
        "disableAutoMode": "disable",
        // Commands inside a skill's text would run without being a tool call.
        "disableSkillShellExecution": true,
        "permissions": {"disableBypassPermissionsMode": "disable"},
        // These would run code in Claude's own `git` and shell, with no tool call.
        "env": {"BASH_ENV": "", "LD_AUDIT": "", "LD_LIBRARY_PATH": "", "LD_PRELOAD": ""},
    })
}

fn answers(launch: &Launch) -> Value {
    let mut answers = json!({
        "hasCompletedOnboarding": true,
        "projects": {launch.cwd.to_string_lossy(): {
            // Safe, since `--setting-sources` keeps out all that trust would load.
            "hasTrustDialogAccepted": true,
            // Instructions may not pull in files from outside the working directory.
            "hasClaudeMdExternalIncludesWarningShown": true,
            "hasClaudeMdExternalIncludesApproved": false,
        }},
    });
    if let Some(key) = launch.variables.get("ANTHROPIC_API_KEY").map(|key| key.trim()) {
        let tail: String = key.chars().skip(key.chars().count().saturating_sub(KEY_TAIL_CHARS)).collect();
        answers["customApiKeyResponses"] = json!({"approved": [tail]});
    }
    answers
}
