//! Cursor's CLI, from its documentation.

mod hooks;
mod transcript;

use std::path::{Path, PathBuf};

use agentwire_protocol::{api::Capabilities, runner::HookUse};
use serde_json::{Value, json};

use crate::{
    Adapter, Controls, Identity, Key, KeyPlace, Launch, Login, Mount, Probe, ProbeOutput, Probes, Screen, SignIn,
    SignedIn, SpawnPlan, StateFile, Transcripts, shell, untested, variables,
};

const HOOKS_FILE: &str = ".cursor/hooks.json";
/// Cursor loads Claude's hooks too.
const PROJECT_FILES: [&str; 5] =
    [HOOKS_FILE, ".cursor/cli.json", ".cursor/mcp.json", ".claude/settings.json", ".claude/settings.local.json"];

pub struct Cursor;

impl Adapter for Cursor {
    fn identity(&self) -> &'static Identity {
        &Identity {
            agent_type: "cursor-agent",
            display_name: "Cursor",
            command: "cursor-agent",
            package: None,
            gated: true,
        }
    }

    fn capabilities(&self) -> Capabilities {
        Capabilities {
            hooks: true,
            permissions: true,
            model: true,
            resume: true,
            state_tracking: true,
            transcript_access: true,
            usage_tracking: true,
            remote_approval: true,
            ..Capabilities::default()
        }
    }

    fn controls(&self) -> &'static Controls {
        &Controls { interrupt_keys: &["\x03"], ..untested::CONTROLS }
    }

    fn inspects(&self, _home: &Path, cwd: &Path) -> Vec<PathBuf> {
        PROJECT_FILES.iter().map(|file| cwd.join(file)).collect()
    }

    fn plan(&self, launch: &Launch) -> Result<SpawnPlan, String> {
        untested::require_trust(launch)?;
        // This skips the question about the directory, and grants no tool.
        let mut plan = SpawnPlan { args: vec!["--trust".into()], ..SpawnPlan::default() };
        plan.args.extend(launch.model.map(|model| format!("--model={model}")));
        plan.args.extend(launch.conversation.map(|id| format!("--resume={id}")));
        if !launch.gate.can_mount {
            plan.warnings.push(untested::NO_SANDBOX.into());
        } else if launch.tuning.hooks != HookUse::Off {
            // The mount needs a file to cover, and an empty one would not be valid outside this instance.
            let defaults = json!({"version": 1, "hooks": {}});
            plan.state_files.push(StateFile { path: HOOKS_FILE, lock: ".cursor/hooks.json.lock", defaults });
            plan.gate_files.push(("hooks.json".into(), hooks_file(launch).to_string()));
            plan.mounts.push(Mount { source: "hooks.json".into(), target: launch.home.join(HOOKS_FILE) });
            plan.hooks = Some(Box::new(hooks::CursorHooks::new(launch)));
        }
        Ok(plan)
    }

    fn prompt_keys(&self, text: &str, screen: &Screen) -> Option<String> {
        untested::prompt_keys(text, screen)
    }

    fn reserves_variable(&self, name: &str) -> bool {
        name == "CURSOR_CONFIG_DIR"
    }

    fn probes(&self) -> Option<&'static Probes> {
        Some(&Probes {
            env: &[],
            version: Probe { args: &["--version"], parse: ProbeOutput::version },
            flags: &[],
            // Its status command is not known to see a key, nor its login to use only this file, so no is never certain.
            signed_in: SignedIn::Look(|variables, files| {
                (variables.contains_key("CURSOR_API_KEY") || !files.is_empty()).then_some(true)
            }),
            sign_in_files: &[".config/cursor/auth.json"],
        })
    }

    fn sign_in(&self) -> Option<&'static SignIn> {
        Some(&SignIn {
            keys: &[Key { id: "api_key", label: "Cursor API key", place: KeyPlace::Variable("CURSOR_API_KEY") }],
            login: Some(Login { command_line: "cursor-agent login", plan: login }),
            cure: "store CURSOR_API_KEY as a variable, or run `cursor-agent login` in a shell instance",
        })
    }

    fn transcripts(&self) -> Option<&'static dyn Transcripts> {
        Some(&Cursor)
    }
}

/// One event name that Cursor does not know voids the whole file.
fn hooks_file(launch: &Launch) -> Value {
    let mut file = json!({"version": 1, "hooks": {}});
    for event in hooks::STATE_EVENTS {
        file["hooks"][event] = json!([{"command": shell::observer_command(&launch.gate)}]);
    }
    if launch.tuning.hooks == HookUse::Gate {
        let (command, timeout) = (shell::gate_command(&launch.gate), launch.gate.hook_timeout().as_secs());
        file["hooks"]["preToolUse"] = json!([{"command": command, "timeout": timeout, "failClosed": true}]);
    }
    file
}

fn login(_launch: &Launch) -> SpawnPlan {
    SpawnPlan { args: vec!["login".into()], env: variables(&[("NO_OPEN_BROWSER", "1")]), ..SpawnPlan::default() }
}
