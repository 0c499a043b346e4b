//! Kiro CLI 2.x, from its documentation.

mod hooks;
mod transcript;

use std::path::{Path, PathBuf};

use agentwire_protocol::{api::Capabilities, runner::HookUse};
use serde_json::{Value, json};

use crate::{
    Adapter, Controls, Identity, Launch, Login, Mount, Probe, ProbeOutput, Probes, Screen, SignIn, SignedIn, SpawnPlan,
    Transcripts, shell, untested,
};

/// `subagent` is left out, since hooks are reported not to fire inside one.
const TOOLS: [&str; 7] = ["shell", "read", "write", "grep", "glob", "web_fetch", "web_search"];
const PROJECT_FILES: [&str; 2] = [".kiro/hooks", ".kiro/settings/mcp.json"];

pub struct Kiro;

impl Adapter for Kiro {
    fn identity(&self) -> &'static Identity {
        &Identity { agent_type: "kiro", display_name: "Kiro", command: "kiro-cli", package: None, gated: true }
    }

    fn capabilities(&self) -> Capabilities {
        Capabilities {
            hooks: true,
            permissions: true,
            system_prompt: true,
            model: true,
            resume: true,
            state_tracking: true,
            transcript_access: true,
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
        let mut plan = SpawnPlan { args: vec!["chat".into()], ..SpawnPlan::default() };
        plan.args.extend(launch.model.map(|model| format!("--model={model}")));
        plan.args.extend(launch.conversation.map(|id| format!("--resume-id={id}")));
        if !launch.gate.can_mount {
            plan.warnings.push(untested::NO_SANDBOX.into());
            plan.warnings
                .extend(launch.tuning.instructions.as_ref().map(|_| "It gets no role instructions either.".into()));
            return Ok(plan);
        }
        // A project's agent of the same name would win, so the name cannot be guessed.
        let name = format!("agentwire-{}", launch.gate.nonce);
        plan.args.push(format!("--agent={name}"));
        plan.gate_files.push((format!("agents/{name}.json"), agent(&name, launch).to_string()));
        plan.mounts.push(Mount { source: "agents".into(), target: launch.home.join(".kiro/agents") });
        if launch.tuning.hooks != HookUse::Off {
            plan.hooks = Some(Box::new(hooks::KiroHooks { home: launch.home.into() }));
        }
        Ok(plan)
    }

    fn prompt_keys(&self, text: &str, screen: &Screen) -> Option<String> {
        untested::prompt_keys(text, screen)
    }

    fn reserves_variable(&self, name: &str) -> bool {
        name == "KIRO_HOME"
    }

    fn probes(&self) -> Option<&'static Probes> {
        Some(&Probes {
            env: &[],
            version: Probe { args: &["--version"], parse: ProbeOutput::version },
            flags: &[],
            signed_in: SignedIn::Run(Probe { args: &["whoami"], parse: signed_in }),
            sign_in_files: &[".local/share/kiro-cli/data.sqlite3"],
        })
    }

    fn sign_in(&self) -> Option<&'static SignIn> {
        Some(&SignIn {
            // Its API key works only without a terminal.
            keys: &[],
            login: Some(Login { command_line: "kiro-cli login --use-device-flow", plan: login }),
            cure: "run `kiro-cli login --use-device-flow` in a shell instance",
        })
    }

    fn transcripts(&self) -> Option<&'static dyn Transcripts> {
        Some(&Kiro)
    }
}

/// No tool is in `allowedTools`, so Kiro's own prompts stay on.
fn agent(name: &str, launch: &Launch) -> Value {
    let mut agent = json!({"name": name, "tools": TOOLS, "allowedTools": [], "hooks": {}});
    if let Some(instructions) = &launch.tuning.instructions {
        agent["prompt"] = instructions.clone().into();
    }
    if launch.tuning.hooks != HookUse::Off {
        for event in hooks::STATE_EVENTS {
            agent["hooks"][event] = json!([{"command": shell::observer_command(&launch.gate)}]);
        }
    }
    if launch.tuning.hooks == HookUse::Gate {
        // Only exit code 2 blocks, so anything but our allowance must end in it.
        let (hook, allowed) = (shell::gate_command(&launch.gate), hooks::ALLOWED);
        let command =
            format!(r#"said=$({hook}) && [ "$said" = {allowed} ] && exit 0; printf '%s\n' "$said" >&2; exit 2"#);
        let timeout = launch.gate.hook_timeout().as_millis();
        agent["hooks"]["preToolUse"] = json!([{"matcher": "*", "command": command, "timeout_ms": timeout}]);
    }
    agent
}

fn login(_launch: &Launch) -> SpawnPlan {
    SpawnPlan { args: vec!["login".into(), "--use-device-flow".into()], ..SpawnPlan::default() }
}

/// Exit code 1 is any failure, so only the words are a certain no.
fn signed_in(output: &ProbeOutput) -> Option<bool> {
    let says_no = [&output.stdout, &output.stderr].iter().any(|text| text.to_lowercase().contains("not logged in"));
    (says_no || output.code == Some(0)).then_some(!says_no)
}
