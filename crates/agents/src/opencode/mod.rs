//! OpenCode. It has no hooks, so two plugins of ours run the hook program: see `plugin/`.

mod events;
mod hooks;
mod input;
mod messages;
mod plan;
#[cfg(test)]
mod tests;
mod tools;

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use agentwire_protocol::{api::Capabilities, runner::Variables};
use serde_json::{Value, json};

use crate::{
    Adapter, Controls, Event, Files, Identity, Key, KeyPlace, Launch, Login, Package, Probe, ProbeOutput, Probes,
    Screen, SignIn, SignedIn, SpawnPlan, Stored, Transcripts,
};

const CREDENTIALS: &str = ".local/share/opencode/auth.json";
const DATABASE: &str = ".local/share/opencode/opencode.db";
/// The best known of the many variables that give OpenCode a provider.
const KEY_VARIABLES: [&str; 5] =
    ["ANTHROPIC_API_KEY", "GEMINI_API_KEY", "OPENAI_API_KEY", "OPENCODE_API_KEY", "OPENROUTER_API_KEY"];
/// These carry our settings, keep plugins from loading, override our settings, or move the conversations.
const RESERVED_VARIABLES: [&str; 7] = [
    "OPENCODE_CONFIG_CONTENT",
    "OPENCODE_CONFIG_DIR",
    "OPENCODE_DB",
    "OPENCODE_DISABLE_PROJECT_CONFIG",
    "OPENCODE_PERMISSION",
    "OPENCODE_PURE",
    "OPENCODE_TEST_MANAGED_CONFIG_DIR",
];

pub struct OpenCode;

impl Adapter for OpenCode {
    fn identity(&self) -> &'static Identity {
        &Identity {
            agent_type: "opencode",
            display_name: "OpenCode",
            command: "opencode",
            package: Some(Package {
                name: "opencode-ai",
                version: "1.19.5",
                install_scripts: &[("opencode-ai", true)],
            }),
            gated: true,
        }
    }

    fn capabilities(&self) -> Capabilities {
        crate::EVERY_CAPABILITY
    }

    fn controls(&self) -> &'static Controls {
        const CONTROLS: Controls = Controls {
            // Its first start in a home installs a package.
            ready_within: Duration::from_secs(60),
            signals_without_hooks: false,
            // It looks for a file of that name before it takes a paste.
            enter_delay: Some(Duration::from_millis(50)),
            interrupt_keys: &["\x1b"; 2],
            // A second Ctrl-C would reach it as a signal while it saves.
            exit_keys: &["\x03", "\x04", "\x04"],
            ..Controls::USUAL
        };
        &CONTROLS
    }

    fn own_roles(&self) -> &'static [&'static str] {
        &["build", "plan"]
    }

    fn inspects(&self, home: &Path, _cwd: &Path) -> Vec<PathBuf> {
        vec![home.join(CREDENTIALS)]
    }

    fn plan(&self, launch: &Launch) -> Result<SpawnPlan, String> {
        plan::plan(launch)
    }

    /// Titles are on only while our plugins are off.
    fn read_title(&self, _title: &str) -> Vec<Event> {
        vec![Event::Ready]
    }

    fn prompt_keys(&self, text: &str, screen: &Screen) -> Option<String> {
        input::is_open(screen).then(|| input::keys(text))
    }

    fn gate_needs_mounts(&self) -> bool {
        false
    }

    fn reserves_variable(&self, name: &str) -> bool {
        RESERVED_VARIABLES.contains(&name)
    }

    fn undoes_gate(&self, variable: &str) -> bool {
        matches!(variable, "OPENCODE_PERMISSION" | "OPENCODE_PURE" | "OPENCODE_TEST_MANAGED_CONFIG_DIR")
    }

    fn probes(&self) -> Option<&'static Probes> {
        Some(&Probes {
            env: &[],
            version: Probe { args: &["--version"], parse: ProbeOutput::version },
            flags: &[
                ("--agent", |can| can.built_in_roles = false),
                ("--fork", |can| can.fork = false),
                ("--model", |can| can.model = false),
            ],
            signed_in: SignedIn::Look(signed_in),
            sign_in_files: &[CREDENTIALS],
        })
    }

    fn sign_in(&self) -> Option<&'static SignIn> {
        // Its own file, unlike a variable, reaches neither other agents nor the commands that it runs.
        macro_rules! key {
            ($provider:literal, $label:literal) => {
                Key {
                    id: $provider,
                    label: $label,
                    place: KeyPlace::File { path: CREDENTIALS, fields: |key| json!({$provider: {"type": "api", "key": key}}) },
                }
            };
        }
        Some(&SignIn {
            keys: &[
                key!("anthropic", "Anthropic API key"),
                key!("openai", "OpenAI API key"),
                key!("google", "Gemini API key"),
                key!("openrouter", "OpenRouter API key"),
                key!("opencode", "OpenCode Zen API key"),
            ],
            login: Some(Login { command_line: "opencode auth login", plan: plan::login }),
            cure: "store a provider's key, or run `opencode auth login` in a shell instance",
        })
    }

    fn transcripts(&self) -> Option<&'static dyn Transcripts> {
        Some(&OpenCode)
    }
}

impl Transcripts for OpenCode {
    fn locate(&self, conversation: &str) -> Option<Stored> {
        let id = conversation.strip_prefix("ses_")?;
        id.bytes().all(|byte| byte.is_ascii_alphanumeric()).then_some(Stored::Database(DATABASE))
    }
}

/// Never a certain no: a provider in its settings, or its maker's free model, needs no credential.
fn signed_in(variables: &Variables, files: &Files) -> Option<bool> {
    let stored = files.get(Path::new(CREDENTIALS)).and_then(|text| serde_json::from_str::<Value>(text.as_ref()?).ok());
    let has_stored = stored.is_some_and(|stored| stored.as_object().is_some_and(|providers| !providers.is_empty()));
    let has_variable = KEY_VARIABLES.iter().any(|name| variables.get(*name).is_some_and(|key| !key.is_empty()));
    (has_stored || has_variable).then_some(true)
}
