//! Gemini's command line, and the settings, policy and extension that make its gate.
//!
//! Gemini takes a hook that fails or is switched off for a yes. So its policy denies every call that lacks this run's
//! stamp, and only our hook adds that, to a call that was granted.

use agentwire_protocol::runner::HookUse;
use serde_json::{Map, Value, json};

use super::{
    INSTRUCTIONS_FILE, KEY_VARIABLE, LOGIN_FILE, VERTEX_VARIABLE, has,
    hooks::{DIALOG_EVENT, GATE_EVENT, GeminiHooks, STATE_EVENTS},
    tools::{self, HOUSEKEEPING, QUESTION_TOOL, TODO_TOOL},
};
use crate::{Launch, SpawnPlan, instructions, shell, variables};

const PRELOAD_FILE: &str = "preload.cjs";
const SETTINGS_FILE: &str = "settings.json";
const POLICY_FILE: &str = "policy.toml";
const GOOGLE_LOGIN: &str = "oauth-personal";
/// In a trusted folder, `.env` could set these for the shell that runs our hook.
const LOADER_VARIABLES: [&str; 5] = ["BASH_ENV", "LD_AUDIT", "LD_LIBRARY_PATH", "LD_PRELOAD", "SHELLOPTS"];

pub const TRUST_VARIABLE: &str = "GEMINI_CLI_TRUST_WORKSPACE";
/// An `.env` file cannot replace a variable that is set, even an empty one.
pub const ENV: [(&str, &str); 4] = [
    ("GEMINI_CLI_HOME", ""),
    // These would start Gemini again in a child process, which costs 150 MB and loses the preload.
    ("GEMINI_CLI_NO_RELAUNCH", "true"),
    ("GEMINI_SANDBOX", "false"),
    ("NO_BROWSER", "true"),
];

pub fn plan(launch: &Launch) -> SpawnPlan {
    let Launch { gate, tuning, .. } = launch;
    let path = |name: &str| gate.directory.join(name).to_string_lossy().into_owned();
    // No settings file can name hooks or an extension whose name is new for each run.
    let (stamp, suffix) = gate.nonce.split_at(gate.nonce.len() / 2);
    let (stamp, name) = (format!("{}{stamp}", tools::STAMP_PREFIX), format!("agentwire-{suffix}"));

    let mut plan = SpawnPlan { env: variables(&ENV), ..SpawnPlan::default() };
    plan.env.extend(variables(&[
        ("NODE_OPTIONS", &format!("--require {}", json!(path(PRELOAD_FILE)))),
        ("GEMINI_CLI_SYSTEM_SETTINGS_PATH", &path(SETTINGS_FILE)),
        // `--skip-trust` would load the repository's variables, agents and commands.
        (TRUST_VARIABLE, &launch.trusted.to_string()),
    ]));
    plan.args = vec!["--approval-mode=default".into(), format!("--admin-policy={}", path(POLICY_FILE))];
    plan.args.extend(launch.model.map(|model| format!("--model={model}")));
    plan.args.extend(match launch.conversation_file.filter(|_| launch.fork) {
        Some(file) => Some(format!("--session-file={}", file.display())),
        None => launch.conversation.map(|conversation| format!("--resume={conversation}")),
    });

    let project = instructions::of_untrusted(launch, &[INSTRUCTIONS_FILE], &mut plan.warnings);
    let context = [tuning.instructions.clone(), project].into_iter().flatten().collect::<Vec<_>>().join("\n\n");
    let files = [
        (PRELOAD_FILE, include_str!("preload.cjs").into()),
        (SETTINGS_FILE, settings(launch).to_string()),
        ("system-defaults.json", defaults(launch).to_string()),
        (POLICY_FILE, policy(launch, &stamp)),
        ("gemini-extension.json", json!({"name": name, "version": "1.0.0"}).to_string()),
        ("hooks/hooks.json", json!({"hooks": hooks(launch, &name)}).to_string()),
        (INSTRUCTIONS_FILE, context),
    ];
    plan.gate_files.extend(files.into_iter().map(|(name, content)| (name.into(), content)));
    if tuning.hooks != HookUse::Off {
        plan.hooks = Some(Box::new(GeminiHooks::new(stamp)));
    }
    plan.warnings.extend(tuning.config_path.as_ref().map(|_| "Gemini takes no config_path, so it is ignored.".into()));
    plan
}

/// Gemini has no login command. It signs in as it starts, and its first prompt then ends it.
pub fn login(_launch: &Launch) -> SpawnPlan {
    let own = [("GEMINI_CLI_AUTH_OVERRIDE", GOOGLE_LOGIN), (TRUST_VARIABLE, "false")];
    let env = variables(&[&ENV[..], &own].concat());
    SpawnPlan { args: vec!["--prompt-interactive=/quit".into()], env, ..SpawnPlan::default() }
}

/// These beat the user's settings and the repository's.
fn settings(launch: &Launch) -> Value {
    let mut settings = json!({
        // The installation is shared and read-only.
        "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
        "ui": {"hideWindowTitle": false, "dynamicWindowTitle": true},
        // A model could rewrite an edit after a person has approved it.
        "tools": {"disableLLMCorrection": true},
        // A list of allowed extensions would shut ours out.
        "security": {"disableYoloMode": true, "disableAlwaysAllow": true, "allowedExtensions": []},
    });
    if launch.tuning.hooks != HookUse::Off {
        settings["hooksConfig"] = json!({"enabled": true});
    }
    if !launch.trusted {
        // Gemini would still take an API key from there, and with it the account that sees the conversation.
        settings["advanced"] = json!({"ignoreLocalEnv": true});
    }
    settings
}

/// The user's settings beat these.
fn defaults(launch: &Launch) -> Value {
    let method = match launch.variables {
        variables if has(variables, VERTEX_VARIABLE) => "vertex-ai",
        variables if !has(variables, KEY_VARIABLE) && launch.files.contains_key(&launch.home.join(LOGIN_FILE)) => {
            GOOGLE_LOGIN
        }
        _ => "gemini-api-key",
    };
    json!({
        "security": {"auth": {"selectedType": method}},
        "hooksConfig": {"notifications": false},
        // It redraws at 60 KB/s for as long as a call waits.
        "ui": {"showSpinner": false},
    })
}

fn hooks(launch: &Launch, name: &str) -> Map<String, Value> {
    let gate = &launch.gate;
    let blanks = LOADER_VARIABLES.map(|variable| (variable, ""));
    let env: Value = blanks.into_iter().chain([shell::NESTED]).collect();
    let entry = |event: &str, command: String| {
        let timeout = gate.hook_timeout().as_millis();
        let hook = json!({"type": "command", "name": name, "command": command, "timeout": timeout, "env": env});
        (event.to_owned(), json!([{"hooks": [hook]}]))
    };
    let observer = |event: &str| entry(event, shell::observer_command(gate));
    // Only exit code 2, with some text, makes Gemini block a call.
    let blocker = format!("{} || {{ echo 'AgentWire did not approve this.' >&2; exit 2; }}", shell::gate_command(gate));
    let gates = [entry(GATE_EVENT, blocker), observer(DIALOG_EVENT)];
    match launch.tuning.hooks {
        HookUse::Gate => STATE_EVENTS.map(observer).into_iter().chain(gates).collect(),
        HookUse::Observe => STATE_EVENTS.map(observer).into_iter().collect(),
        HookUse::Off => Map::new(),
    }
}

/// The first rule that matches decides. None may have priority 950, which `disableAlwaysAllow` drops.
fn policy(launch: &Launch, stamp: &str) -> String {
    let hidden = tools::hidden_by(&launch.tuning.tools);
    let mut rules = Vec::from_iter((!hidden.is_empty()).then(|| json!({"toolName": hidden, "decision": "deny"})));
    if launch.tuning.hooks == HookUse::Gate {
        let harmless = [&HOUSEKEEPING[..], &[TODO_TOOL]].concat();
        rules.extend([
            json!({"toolName": QUESTION_TOOL, "decision": "ask_user"}),
            json!({"toolName": harmless, "decision": "allow"}),
            // A stamp would reach the server, whose schema may forbid it. Our keys answer this dialog instead.
            json!({"toolName": "*", "mcpName": "*", "decision": "ask_user"}),
            json!({
                "toolName": "*",
                "argsPattern": stamp,
                "decision": "allow",
                "allowRedirection": true,
                "allowCommandSubstitution": true,
            }),
            // Without a pattern, this would hide every tool from the model.
            json!({"toolName": "*", "argsPattern": ".*", "decision": "deny", "denyMessage": "AgentWire's gate is off."}),
        ]);
    }
    let table = |(rule, priority): (&Value, u16)| {
        let fields = rule.as_object().into_iter().flatten().map(|(key, value)| format!("{key} = {value}\n"));
        format!("[[rule]]\npriority = {priority}\n{}", fields.collect::<String>())
    };
    rules.iter().zip((0..900).rev()).map(table).collect()
}
