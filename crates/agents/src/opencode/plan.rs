//! OpenCode's command line and settings. The settings travel in a variable, which OpenCode reads after every file of
//! the user's or the repository's.

use std::path::Path;

use agentwire_protocol::runner::HookUse;
use serde_json::{Map, Value, json};

use super::{CREDENTIALS, hooks::OpenCodeHooks, input, tools};
use crate::{Launch, SpawnPlan, variables};

const PLUGIN_FILES: [(&str, &str); 5] = [
    ("gate.js", include_str!("plugin/gate.js")),
    ("hold.js", include_str!("plugin/hold.js")),
    ("hook.js", include_str!("plugin/hook.js")),
    ("reporter.js", include_str!("plugin/reporter.js")),
    ("screen.js", include_str!("plugin/screen.js")),
];
const INSTRUCTIONS_FILE: &str = "instructions.md";
/// OpenCode runs tools as if nothing were amiss when a plugin fails to load. So our settings deny every tool under this
/// pattern, and only the plugin removes it. It matches what `*` does, but is a key of its own and so the last rule.
const LOCK: &str = "***";
const BUILT_IN_AGENTS: [&str; 4] = ["build", "explore", "general", "plan"];
/// With any plugin, OpenCode waits at its start for an `npm install`, which with no network retries for over a minute.
/// The plugin keeps these from the agent's own commands.
const START_VARIABLES: [(&str, &str); 2] = [("npm_config_fetch_retries", "0"), ("npm_config_fetch_timeout", "15000")];

pub fn plan(launch: &Launch) -> Result<SpawnPlan, String> {
    let Launch { tuning, gate, .. } = launch;
    let mut plan = SpawnPlan {
        // The installation is shared and read-only.
        env: variables(&[("OPENCODE_DISABLE_AUTOUPDATE", "1"), ("OPENCODE_CONFIG_DIR", &text(gate.directory))]),
        gate_files: variables(&PLUGIN_FILES),
        ..SpawnPlan::default()
    };
    if let Some(model) = launch.model {
        // OpenCode would only flash a warning, and go on with another model.
        if !model.split_once('/').is_some_and(|(provider, name)| !provider.is_empty() && !name.is_empty()) {
            return Err(format!(
                "OpenCode names a model as PROVIDER/MODEL, such as anthropic/claude-sonnet-4-5, not {model:?}."
            ));
        }
        plan.args.push(format!("--model={model}"));
    }
    plan.args.extend(tuning.agent_role.iter().map(|role| format!("--agent={role}")));
    if let Some(path) = &tuning.config_path {
        let path = path.strip_prefix("~/").map_or_else(|| launch.cwd.join(path), |rest| launch.home.join(rest));
        plan.env.push(("OPENCODE_CONFIG".into(), text(&path)));
    }

    let mut settings = json!({"instructions": instructions(launch, &mut plan)});
    let mut screen_settings = json!({"keybinds": {"prompt_stash": input::STASH_KEY}});
    restrict_tools(launch, &mut settings);
    if !launch.trusted {
        keep_out_repository(&mut plan, &mut settings);
    }
    if tuning.hooks == HookUse::Off {
        open_without_plugins(launch, &mut plan);
    } else {
        let options = add_plugins(launch, &mut plan);
        let plugin = |file: &str| json!([[gate.directory.join(file).to_string_lossy(), options]]);
        (settings["plugin"], screen_settings["plugin"]) = (plugin("gate.js"), plugin("screen.js"));
    }
    plan.env.push(("OPENCODE_CONFIG_CONTENT".into(), literal(&settings)));
    // OpenCode ends if it cannot write this into a directory of settings.
    plan.gate_files.push((".gitignore".into(), String::new()));
    plan.gate_files.push(("tui.json".into(), literal(&screen_settings)));
    Ok(plan)
}

pub fn login(_launch: &Launch) -> SpawnPlan {
    SpawnPlan { args: vec!["auth".into(), "login".into()], env: variables(&START_VARIABLES), ..SpawnPlan::default() }
}

fn instructions(launch: &Launch, plan: &mut SpawnPlan) -> Vec<String> {
    // OpenCode now looks for the user's own in our directory.
    let mut files = vec![launch.home.join(".config/opencode/AGENTS.md")];
    if !launch.trusted {
        files.extend(["AGENTS.md", "CLAUDE.md"].map(|name| launch.cwd.join(name)));
    }
    if let Some(instructions) = &launch.tuning.instructions {
        plan.gate_files.push((INSTRUCTIONS_FILE.into(), instructions.clone()));
        files.push(launch.gate.directory.join(INSTRUCTIONS_FILE));
    }
    files.iter().map(|file| text(file)).collect()
}

/// The last rule that matches decides, and an agent's own rules come after the general ones.
fn restrict_tools(launch: &Launch, settings: &mut Value) {
    let mut rules = Map::new();
    if launch.tuning.hooks != HookUse::Gate {
        // By default OpenCode asks for almost nothing.
        rules.extend([("**", "ask"), ("question", "allow"), ("todowrite", "allow")].map(rule));
        settings["agent"]["plan"]["permission"]["edit"] = "deny".into();
    }
    rules.extend(tools::hidden_by(&launch.tuning.tools).into_iter().map(|permission| rule((permission, "deny"))));
    settings["permission"] = rules.into();
    if launch.tuning.hooks != HookUse::Off {
        settings["permission"][LOCK] = "deny".into();
        for agent in BUILT_IN_AGENTS {
            settings["agent"][agent]["permission"][LOCK] = "deny".into();
        }
    }
}

fn rule((permission, action): (&str, &str)) -> (String, Value) {
    (permission.into(), action.into())
}

fn keep_out_repository(plan: &mut SpawnPlan, settings: &mut Value) {
    plan.env.push(("OPENCODE_DISABLE_PROJECT_CONFIG".into(), "1".into()));
    // Only the loader that ignores that variable reads this key.
    plan.gate_files.push(("opencode.json".into(), json!({"plugins": ["./hold.js"]}).to_string()));
    // These would run programs from the repository after a mere read or edit.
    (settings["lsp"], settings["formatter"]) = (false.into(), false.into());
}

/// Gives the plugins' options.
fn add_plugins(launch: &Launch, plan: &mut SpawnPlan) -> Value {
    let is_unset = |(name, _): &(&str, &str)| !launch.variables.keys().any(|own| own.eq_ignore_ascii_case(name));
    let start_variables: Vec<_> = START_VARIABLES.into_iter().filter(is_unset).collect();
    plan.env.extend(variables(&start_variables));
    // The first title would count as ready, before the conversation is open.
    plan.env.push(("OPENCODE_DISABLE_TERMINAL_TITLE".into(), "1".into()));
    plan.hooks = Some(Box::<OpenCodeHooks>::default());
    json!({
        "hook": text(launch.gate.hook_program),
        "socket": text(launch.gate.socket),
        "gate": launch.tuning.hooks == HookUse::Gate,
        "lock": LOCK,
        "choseHosted": chose_hosted_models(launch),
        "startVariables": start_variables.iter().map(|(name, _)| *name).collect::<Value>(),
        "directory": text(launch.cwd),
        "conversation": launch.conversation,
        "fork": launch.fork,
    })
}

/// Whether the user has a key for the models that OpenCode's maker hosts, or has asked for one of them.
fn chose_hosted_models(launch: &Launch) -> bool {
    let stored = launch.files.get(&launch.home.join(CREDENTIALS)).and_then(Option::as_deref).unwrap_or_default();
    serde_json::from_str::<Value>(stored).is_ok_and(|keys| keys.get("opencode").is_some())
        || launch.variables.contains_key("OPENCODE_API_KEY")
        || launch.model.is_some_and(|model| model.starts_with("opencode/"))
}

fn open_without_plugins(launch: &Launch, plan: &mut SpawnPlan) {
    match launch.conversation {
        Some(_) if launch.fork => {
            plan.warnings.push("With hooks off, OpenCode cannot fork a conversation, so this is a new one.".into());
        }
        conversation => plan.args.extend(conversation.map(|id| format!("--session={id}"))),
    }
}

fn text(path: &Path) -> String {
    path.to_string_lossy().into()
}

/// OpenCode fills in these placeholders anywhere in the text of its settings, even in a directory's name.
fn literal(settings: &Value) -> String {
    settings.to_string().replace("{env:", "\\u007benv:").replace("{file:", "\\u007bfile:")
}
