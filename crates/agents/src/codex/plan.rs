//! Codex's command line and its managed requirements.

use agentwire_protocol::runner::HookUse;
use serde_json::{Value, json};

use super::{
    AGENT_TYPE, AUTH_FILE, CONFIG_FILE, ENV_FILE, INSTRUCTION_FILES,
    hooks::{CodexHooks, GATE_EVENTS, PLAN_EVENT, STATE_EVENTS},
    key_variable,
    settings::{self, Settings},
    tools::PLAN_TOOL,
};
use crate::{BakedFile, Launch, Mount, Relay, SpawnPlan, baked, instructions, shell, variables};

const MANAGED_DIRECTORY: &str = "/etc/codex";
const REQUIREMENTS_FILE: &str = "requirements.toml";
const EMPTY_FILE: &str = "empty";
/// Codex does not start with more than 10,000 tokens of managed instructions, at four bytes each.
const MAX_MANAGED_INSTRUCTION_BYTES: usize = 39_000;
/// Linux takes no longer argument.
const MAX_ARGUMENT_BYTES: usize = (128 << 10) - 1;
/// Codex's default, which a review must spell out.
const OBSERVER_TIMEOUT_SECONDS: u64 = 600;

pub fn plan(launch: &Launch) -> Result<SpawnPlan, String> {
    let Launch { gate, tuning, .. } = launch;
    let mut plan = SpawnPlan { env: variables(&[shell::NESTED]), ..SpawnPlan::default() };
    let is_gated = tuning.hooks == HookUse::Gate;
    let (mut flags, mut required) = (defaults(launch), Settings::new());
    let mut set = |key: &str, value: Value| flags.insert(key.into(), value);

    set("projects", trust(launch));
    set("check_for_update_on_startup", false.into());
    // Otherwise a model may answer Codex's own prompts.
    set("approvals_reviewer", "user".into());
    if is_gated {
        // No hook sees a search that the vendor runs, or what is typed into a command's terminal.
        set("web_search", "disabled".into());
        set("features.unified_exec_tty", false.into());
        required.extend(gate_requirements());
    }
    if tuning.hooks != HookUse::Off {
        let mut hooks = hooks(&gate.relay(), tuning.hooks);
        set("features.hooks", true.into());
        if gate.can_mount {
            required.extend(hook_requirements(hooks));
        } else if !gate.is_baked {
            let reviews: Settings = hooks.iter().map(|(event, groups)| settings::review(event, &groups[0])).collect();
            hooks.insert("state".into(), reviews.into());
            set("hooks", hooks.into());
        }
        plan.hooks = Some(Box::new(CodexHooks { home: launch.home.into() }));
    }
    let project = instructions::of_untrusted(launch, &INSTRUCTION_FILES, &mut plan.warnings);
    match [tuning.instructions.clone(), project].into_iter().flatten().collect::<Vec<_>>().join("\n\n") {
        text if text.is_empty() => None,
        // These add to the user's own, where the flag replaces them.
        text if gate.can_mount && text.len() <= MAX_MANAGED_INSTRUCTION_BYTES => {
            required.insert("additional_developer_instructions".into(), text.into())
        }
        text => set("developer_instructions", text.into()),
    };

    plan.args = arguments(launch, &flags);
    if plan.args.iter().any(|argument| argument.len() > MAX_ARGUMENT_BYTES) {
        return Err("The instructions are too long for Codex: shorten the roles.".into());
    }
    if gate.can_mount {
        plan.gate_files.push((REQUIREMENTS_FILE.into(), file_of(&required)));
        plan.mounts.push(Mount { source: String::new(), target: MANAGED_DIRECTORY.into() });
    }
    if gate.is_baked {
        plan.wrapper = baked::marker(AGENT_TYPE, launch);
    }
    if is_gated {
        hide_env_file(launch, &mut plan)?;
    }
    plan.warnings.extend(tuning.config_path.as_ref().map(|_| "Codex takes no config_path, so it is ignored.".into()));
    Ok(plan)
}

pub fn baked_gate() -> BakedFile {
    let hooks = hook_requirements(hooks(&baked::relay(AGENT_TYPE), HookUse::Gate));
    let content = file_of(&gate_requirements().into_iter().chain(hooks).collect());
    BakedFile { path: format!("{MANAGED_DIRECTORY}/{REQUIREMENTS_FILE}"), content }
}

fn gate_requirements() -> [(String, Value); 3] {
    [
        ("allowed_web_search_modes".into(), json!(["disabled"])),
        ("features.unified_exec_tty".into(), false.into()),
        // Another hook could change a call's input after a person has approved it.
        ("allow_managed_hooks_only".into(), true.into()),
    ]
}

fn hook_requirements(hooks: Settings) -> [(String, Value); 2] {
    [("features.hooks".into(), true.into()), ("hooks".into(), hooks.into())]
}

fn file_of(required: &Settings) -> String {
    settings::assignments(required).map(|line| line + "\n").collect()
}

fn arguments(launch: &Launch, flags: &Settings) -> Vec<String> {
    // Behind the gate, Codex's own sandbox would fail a command that was approved, and then ask about it again.
    let sandbox = if launch.tuning.hooks == HookUse::Gate { "danger-full-access" } else { "read-only" };
    let mut args = Vec::from_iter(launch.conversation.map(|_| if launch.fork { "fork" } else { "resume" }.to_owned()));
    // A daemon would outlive the instance, and run the hooks of later ones.
    args.extend(["--no-daemon".into(), "--ask-for-approval=on-request".into(), format!("--sandbox={sandbox}")]);
    // Without this, a conversation from another directory opens with a question.
    args.push(format!("--cd={}", launch.cwd.display()));
    args.extend(launch.model.map(|model| format!("--model={model}")));
    args.extend(settings::assignments(flags).map(|assignment| format!("--config={assignment}")));
    args.extend(launch.conversation.map(str::to_owned));
    args
}

/// What the user's own settings leave open.
fn defaults(launch: &Launch) -> Settings {
    let config = launch.files.get(&launch.home.join(CONFIG_FILE)).and_then(Option::as_deref).unwrap_or_default();
    let mut defaults = Settings::new();
    if !settings::mentions(config, PLAN_TOOL) {
        defaults.insert(format!("tools.{PLAN_TOOL}.enabled"), true.into());
    }
    if !settings::mentions(config, "animations") {
        // They redraw the screen for every viewer even while Codex is idle.
        defaults.insert("tui.animations".into(), false.into());
    }
    if let Some(provider) = provider(launch).filter(|_| !settings::mentions(config, "model_provider")) {
        defaults.insert("model_provider".into(), "environment".into());
        defaults.insert("model_providers.environment".into(), provider);
    }
    defaults
}

/// Codex's built-in provider takes neither its key nor its address from a variable.
fn provider(launch: &Launch) -> Option<Value> {
    let has_login = launch.files.contains_key(&launch.home.join(AUTH_FILE));
    let (key, address) =
        (key_variable(launch.variables).filter(|_| !has_login), launch.variables.get("OPENAI_BASE_URL"));
    let mut provider = json!({"name": "OpenAI", "requires_openai_auth": key.is_none()});
    for (field, value) in [("env_key", key), ("base_url", address.map(String::as_str))] {
        if let Some(value) = value {
            provider[field] = value.into();
        }
    }
    (key.is_some() || address.is_some()).then_some(provider)
}

/// Each directory is named, since Codex loads settings from any that the user's own list trusts.
fn trust(launch: &Launch) -> Value {
    let level = json!({"trust_level": if launch.trusted { "trusted" } else { "untrusted" }});
    let directories = instructions::directories(launch.home, launch.cwd);
    directories.map(|directory| (directory.to_string_lossy(), level.clone())).collect()
}

fn hooks(relay: &Relay, wanted: HookUse) -> Settings {
    let (command, timeout) = (shell::command_line(relay), relay.timeout.as_secs());
    let observer =
        json!({"type": "command", "command": format!("{command} --observe"), "timeout": OBSERVER_TIMEOUT_SECONDS});
    let blocker = json!({"type": "command", "command": command, "timeout": timeout, "onFailure": "block"});

    let mut hooks: Settings =
        STATE_EVENTS.iter().map(|&event| (event.into(), json!([{"hooks": [observer]}]))).collect();
    hooks.insert(PLAN_EVENT.into(), json!([{"matcher": PLAN_TOOL, "hooks": [observer]}]));
    if wanted == HookUse::Gate {
        hooks.extend(GATE_EVENTS.map(|event| (event.into(), json!([{"hooks": [blocker]}]))));
    }
    hooks
}

/// One variable from that file can make every hook end in silence, which Codex takes for a yes.
fn hide_env_file(launch: &Launch, plan: &mut SpawnPlan) -> Result<(), String> {
    let target = launch.home.join(ENV_FILE);
    let problem = format!("~/{ENV_FILE} could switch the gate off");
    match launch.files.get(&target) {
        None => return Ok(()),
        Some(Some(_)) if launch.gate.can_mount => plan.mounts.push(Mount { source: EMPTY_FILE.into(), target }),
        Some(_) => return Err(format!("{problem}: remove it, and store its variables in AgentWire.")),
    }
    plan.gate_files.push((EMPTY_FILE.into(), String::new()));
    plan.warnings.push(format!("{problem}, so it is ignored: store its variables in AgentWire."));
    Ok(())
}
