//! Codex CLI.

mod hooks;
mod input;
mod plan;
mod settings;
#[cfg(test)]
mod tests;
mod tools;
mod transcript;

use std::path::{Path, PathBuf};

use agentwire_protocol::{
    api::{Capabilities, Outcome},
    runner::Variables,
};
use serde_json::json;

use crate::{
    Adapter, BakedFile, Controls, Dialog, Event, Files, Identity, Key, KeyPlace, Launch, Login, Package, Probe,
    ProbeOutput, Probes, Screen, SignIn, SignedIn, SpawnPlan, Transcripts, instructions,
    program_status::{self, ProgramStatus},
    shell,
};

const AGENT_TYPE: &str = "codex";
const AUTH_FILE: &str = ".codex/auth.json";
const CONFIG_FILE: &str = ".codex/config.toml";
/// Codex gives its variables to the shell that runs each hook.
const ENV_FILE: &str = ".codex/.env";
const INSTRUCTION_FILES: [&str; 2] = ["AGENTS.override.md", "AGENTS.md"];
const KEY_VARIABLES: [&str; 2] = ["CODEX_API_KEY", "OPENAI_API_KEY"];
/// These would move Codex's files out of our sight, or its commands to another machine.
const RESERVED_VARIABLES: [&str; 2] = ["CODEX_HOME", "CODEX_EXEC_SERVER_URL"];

pub struct Codex;

impl Adapter for Codex {
    fn identity(&self) -> &'static Identity {
        &Identity {
            agent_type: AGENT_TYPE,
            display_name: "Codex",
            command: "codex",
            package: Some(Package { name: "@openai/codex", version: "0.177.4", install_scripts: &[] }),
            gated: true,
        }
    }

    fn capabilities(&self) -> Capabilities {
        Capabilities { tool_allow_list: false, tool_deny_list: false, built_in_roles: false, ..crate::EVERY_CAPABILITY }
    }

    fn controls(&self) -> &'static Controls {
        &Controls {
            // The first keeps the folder untrusted. The second keeps the model that was asked for.
            opening_dialogs: &[("› 1. Open restricted", "\r"), ("2. Use existing model", "2")],
            greets_at_start: false,
            // A Ctrl-C while it shuts down would end it before it has saved.
            exit_keys: &["\x03", "\x04", "\x04", "\x04"],
            ..Controls::USUAL
        }
    }

    fn inspects(&self, home: &Path, cwd: &Path) -> Vec<PathBuf> {
        let own = [AUTH_FILE, CONFIG_FILE, ENV_FILE].map(|file| home.join(file));
        [instructions::candidates(home, cwd, &INSTRUCTION_FILES), own.into()].concat()
    }

    fn plan(&self, launch: &Launch) -> Result<SpawnPlan, String> {
        plan::plan(launch)
    }

    fn baked_gate(&self) -> Option<BakedFile> {
        Some(plan::baked_gate())
    }

    fn read_osc(&self, code: u16, payload: &str) -> Vec<Event> {
        let Some(status) = ProgramStatus::parse(payload).filter(|_| code == program_status::CODE) else {
            return Vec::new();
        };
        match status.state {
            "idle" => vec![Event::Ready, Event::Aborted(Outcome::Interrupted, None)],
            "working" => vec![Event::Working],
            "blocked" if status.kind == Some("permission") => vec![Event::Blocked(Dialog::Permission)],
            "blocked" => vec![Event::Blocked(Dialog::Question)],
            "done" => vec![Event::Resting(Outcome::Completed)],
            // Resting leaves time to read the cause from the transcript.
            "error" => vec![Event::Resting(Outcome::Failed)],
            _ => Vec::new(),
        }
    }

    fn prompt_keys(&self, text: &str, screen: &Screen) -> Option<String> {
        input::keys(text, screen)
    }

    fn reserves_variable(&self, name: &str) -> bool {
        RESERVED_VARIABLES.contains(&name) || shell::STEERING_VARIABLES.contains(&name)
    }

    fn undoes_gate(&self, variable: &str) -> bool {
        self.reserves_variable(variable) && variable != shell::NESTED.0
    }

    fn probes(&self) -> Option<&'static Probes> {
        Some(&Probes {
            env: &[],
            version: Probe { args: &["--version"], parse: ProbeOutput::version },
            flags: &[
                ("--model", |can| can.model = false),
                ("fork", |can| can.fork = false),
                ("resume", |can| can.resume = false),
            ],
            // `codex login status` knows nothing of variables or of other providers.
            signed_in: SignedIn::Look(signed_in),
            sign_in_files: &[AUTH_FILE, CONFIG_FILE],
        })
    }

    fn sign_in(&self) -> Option<&'static SignIn> {
        Some(&SignIn {
            keys: &[Key {
                id: "api_key",
                label: "OpenAI API key",
                place: KeyPlace::File {
                    path: AUTH_FILE,
                    fields: |key| json!({"auth_mode": "apikey", "OPENAI_API_KEY": key}),
                },
            }],
            login: Some(Login {
                command_line: "codex login --device-auth",
                plan: |_| SpawnPlan { args: vec!["login".into(), "--device-auth".into()], ..SpawnPlan::default() },
            }),
            cure: "store OPENAI_API_KEY as a variable, or run `codex login --device-auth` in a shell instance",
        })
    }

    fn transcripts(&self) -> Option<&'static dyn Transcripts> {
        Some(&Codex)
    }
}

fn key_variable(variables: &Variables) -> Option<&'static str> {
    KEY_VARIABLES.into_iter().find(|&name| variables.get(name).is_some_and(|key| !key.trim().is_empty()))
}

fn signed_in(variables: &Variables, files: &Files) -> Option<bool> {
    if files.contains_key(Path::new(AUTH_FILE)) || key_variable(variables).is_some() {
        return Some(true);
    }
    let signs_in_elsewhere = |config: &Option<String>| {
        let keys = ["model_provider", "cli_auth_credentials_store"];
        config.as_ref().is_none_or(|config| keys.iter().any(|key| settings::mentions(config, key)))
    };
    let is_unknown = variables.contains_key("CODEX_ACCESS_TOKEN")
        || files.get(Path::new(CONFIG_FILE)).is_some_and(signs_in_elsewhere);
    (!is_unknown).then_some(false)
}
