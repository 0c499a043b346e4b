//! Claude's command line, managed settings and first-run answers.

use agentwire_protocol::runner::HookUse;
use serde_json::{Map, Value, json};

use super::{
    AGENT_TYPE, HOOK_VARIABLES,
    hooks::{ClaudeHooks, GATE_EVENTS, STATE_EVENTS},
    project, tools,
};
use crate::{BakedFile, Launch, Mount, Relay, SpawnPlan, StateFile, baked, instructions, variables};

const MANAGED_DIRECTORY: &str = "/etc/claude-code";
const SETTINGS_FILE: &str = "managed-settings.json";
const INSTRUCTIONS_FILE: &str = "instructions.md";
/// Claude remembers an approved API key by this many of its last characters.
const KEY_TAIL_CHARS: usize = 20;
/// These would run code in Claude's own `git` and shell, with no tool call.
const LOADER_VARIABLES: [&str; 4] = ["BASH_ENV", "LD_AUDIT", "LD_LIBRARY_PATH", "LD_PRELOAD"];

pub const ENV: [(&str, &str); 4] = [
    // With `--add-dir`, this loads the working directory's instructions although its settings are ignored.
    ("CLAUDE_CODE_ADDITIONAL_DIRECTORIES_CLAUDE_MD", "1"),
    // The agent view moves sessions into a daemon, away from this terminal.
    ("CLAUDE_CODE_DISABLE_AGENT_VIEW", "1"),
    // Some models get no todo tools otherwise.
    ("CLAUDE_CODE_ENABLE_TODO_TOOLS", "1"),
    // The installation is shared and read-only.
    ("DISABLE_AUTOUPDATER", "1"),
];

pub fn plan(launch: &Launch) -> SpawnPlan {
    let Launch { gate, tuning, .. } = launch;
    let mut plan = SpawnPlan { env: variables(&ENV), state_files: vec![answers(launch)], ..SpawnPlan::default() };
    // Each value is joined to its flag, so that none can be read as a flag.
    plan.args.push("--permission-mode=manual".into());
    // Only managed settings keep a project from loosening the gate.
    let loads_project = launch.trusted && (gate.can_mount || gate.is_baked || tuning.hooks != HookUse::Gate);
    if !loads_project {
        plan.args.extend(["--setting-sources=user".into(), format!("--add-dir={}", launch.cwd.display())]);
    }
    if launch.trusted && !loads_project {
        plan.warnings
            .push("Without a sandbox the project's Claude settings could undo the gate, so they are ignored.".into());
    }
    plan.args.extend(launch.model.map(|model| format!("--model={model}")));
    plan.args.extend(launch.conversation.map(|conversation| format!("--resume={conversation}")));
    plan.args.extend(launch.fork.then(|| "--fork-session".into()));
    if let Some(instructions) = &tuning.instructions {
        plan.gate_files.push((INSTRUCTIONS_FILE.into(), instructions.clone()));
        plan.args.push(format!("--append-system-prompt-file={}", gate.directory.join(INSTRUCTIONS_FILE).display()));
        // A resumed conversation would keep the instructions that it began with.
        plan.args.extend(launch.conversation.map(|_| "--system-prompt-snapshot=off".into()));
    }

    let settings = settings(launch, loads_project, &mut plan.warnings);
    plan.gate_files.push((SETTINGS_FILE.into(), settings.to_string()));
    if gate.can_mount {
        plan.mounts.push(Mount { source: String::new(), target: MANAGED_DIRECTORY.into() });
        plan.args.extend(tuning.config_path.as_ref().map(|path| format!("--settings={path}")));
    } else {
        plan.args.push(format!("--settings={}", gate.directory.join(SETTINGS_FILE).display()));
        plan.warnings.extend(tuning.config_path.as_ref().map(|_| "config_path is ignored: it needs a sandbox.".into()));
    }
    if gate.is_baked {
        plan.wrapper = baked::marker(AGENT_TYPE, launch);
    }
    if tuning.hooks != HookUse::Off {
        plan.hooks = Some(Box::new(ClaudeHooks::new(launch.home.into())));
    }
    plan
}

pub fn login(_launch: &Launch) -> SpawnPlan {
    SpawnPlan { args: vec!["auth".into(), "login".into()], env: variables(&ENV), ..SpawnPlan::default() }
}

pub fn baked_gate() -> BakedFile {
    let settings = guarded(hook_entries(&baked::relay(AGENT_TYPE), HookUse::Gate), true);
    BakedFile { path: format!("{MANAGED_DIRECTORY}/{SETTINGS_FILE}"), content: format!("{settings:#}\n") }
}

fn settings(launch: &Launch, loads_project: bool, warnings: &mut Vec<String>) -> Value {
    let Launch { gate, tuning, .. } = launch;
    let is_gated = tuning.hooks == HookUse::Gate;
    let mut hooks = Map::new();
    if gate.is_baked {
        project::warn_of_hooks(launch, warnings);
    } else {
        hooks = hook_entries(&gate.relay(), tuning.hooks);
        if is_gated && loads_project {
            project::add_hooks(launch, &mut hooks, warnings);
        }
    }
    let mut settings = guarded(hooks, is_gated);
    // Baked settings leave this out, since it would void each instance's own list of hidden tools.
    settings["allowManagedPermissionRulesOnly"] = is_gated.into();
    settings["disableAutoMode"] = "disable".into();
    settings["permissions"] =
        json!({"disableBypassPermissionsMode": "disable", "deny": tools::hidden_by(&tuning.tools)});
    if loads_project {
        settings["enableAllProjectMcpServers"] = true.into();
    }
    settings
}

/// Hooks, with the settings that keep them running.
fn guarded(hooks: Map<String, Value>, no_other_hooks: bool) -> Value {
    // Any other settings file could set these.
    let blanked = LOADER_VARIABLES.iter().chain(&HOOK_VARIABLES).map(|name| (*name, ""));
    let env: Map<_, _> = blanked.chain(ENV).map(|(name, value)| (name.to_owned(), value.into())).collect();
    json!({
        "hooks": hooks,
        "disableAllHooks": false,
        // Another hook could change a call's input after a person has approved it.
        "allowManagedHooksOnly": no_other_hooks,
        "disableAgentView": true,
        // Commands inside a skill's text would run without being a tool call.
        "disableSkillShellExecution": true,
        "env": env,
    })
}

/// With `args` no shell stands between Claude and the hook.
pub fn hook_entries(Relay { program, args, timeout }: &Relay, hooks: HookUse) -> Map<String, Value> {
    let observing: Vec<&str> = args.iter().map(String::as_str).chain(["--observe"]).collect();
    let observer = json!({"type": "command", "command": program, "args": observing});
    let blocker = json!({"type": "command", "command": program, "args": args, "timeout": timeout.as_secs(), "onFailure": "block"});

    let (gates, states): (&[&str], &[&str]) = match hooks {
        HookUse::Gate => (&GATE_EVENTS, &STATE_EVENTS),
        HookUse::Observe => (&[], &STATE_EVENTS),
        HookUse::Off => (&[], &[]),
    };
    let entry = |event: &str, hook: &Value| (event.to_owned(), json!([{"hooks": [hook]}]));
    gates.iter().map(|event| entry(event, &blocker)).chain(states.iter().map(|event| entry(event, &observer))).collect()
}

fn answers(launch: &Launch) -> StateFile {
    let mut defaults = json!({"hasCompletedOnboarding": true});
    // Claude files some answers under the repository that a worktree belongs to.
    for directory in [launch.cwd].into_iter().chain(instructions::main_repository(launch)) {
        let answers = &mut defaults["projects"][&*directory.to_string_lossy()];
        // Instructions may not pull in files from outside the working directory.
        *answers =
            json!({"hasClaudeMdExternalIncludesWarningShown": true, "hasClaudeMdExternalIncludesApproved": false});
        // In a project that is not trusted, `--setting-sources` keeps out all that this would load.
        if directory == launch.cwd || launch.trusted {
            answers["hasTrustDialogAccepted"] = true.into();
        }
    }
    if let Some(key) = launch.variables.get("ANTHROPIC_API_KEY").map(|key| key.trim()) {
        let tail: String = key.chars().skip(key.chars().count().saturating_sub(KEY_TAIL_CHARS)).collect();
        defaults["customApiKeyResponses"] = json!({"approved": [tail]});
    }
    StateFile { path: ".claude.json", lock: ".claude.json.lock", defaults }
}
