//! Gemini CLI.

mod hooks;
mod input;
mod plan;
#[cfg(test)]
mod tests;
mod tools;
mod transcript;

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use agentwire_protocol::{
    api::{Capabilities, Outcome},
    runner::Variables,
};

use crate::{
    Adapter, Controls, Dialog, Event, Files, Identity, Key, KeyPlace, Launch, Login, Package, Probe, ProbeOutput,
    Probes, Screen, SignIn, SignedIn, SpawnPlan, Transcripts, instructions, shell,
};

const INSTRUCTIONS_FILE: &str = "GEMINI.md";
const KEY_VARIABLE: &str = "GEMINI_API_KEY";
/// Holds a key that was typed into Gemini.
const KEY_FILE: &str = ".gemini/gemini-credentials.json";
const LOGIN_FILE: &str = ".gemini/oauth_creds.json";
const VERTEX_VARIABLE: &str = "GOOGLE_GENAI_USE_VERTEXAI";

pub struct Gemini;

impl Adapter for Gemini {
    fn identity(&self) -> &'static Identity {
        &Identity {
            agent_type: "gemini",
            display_name: "Gemini CLI",
            command: "gemini",
            package: Some(Package {
                name: "@google/gemini-cli",
                version: "0.72.0",
                install_scripts: &[("@github/keytar", false), ("node-pty", false)],
            }),
            gated: true,
        }
    }

    fn capabilities(&self) -> Capabilities {
        Capabilities { built_in_roles: false, ..crate::EVERY_CAPABILITY }
    }

    fn controls(&self) -> &'static Controls {
        const CONTROLS: Controls = Controls {
            // It takes some seconds to start even on an idle machine.
            ready_within: Duration::from_secs(60),
            // An Enter that follows a paste at once becomes a line break.
            enter_delay: Some(Duration::from_millis(200)),
            ..Controls::USUAL
        };
        &CONTROLS
    }

    fn inspects(&self, home: &Path, cwd: &Path) -> Vec<PathBuf> {
        [instructions::candidates(home, cwd, &[INSTRUCTIONS_FILE]), vec![home.join(LOGIN_FILE)]].concat()
    }

    fn plan(&self, launch: &Launch) -> Result<SpawnPlan, String> {
        Ok(plan::plan(launch))
    }

    /// An interrupt fires no hook, so the title is all that we learn of it at once.
    fn read_title(&self, title: &str) -> Vec<Event> {
        match title.chars().next() {
            Some('◇') => vec![Event::Resting(Outcome::Interrupted)],
            Some('✦' | '⏲') => vec![Event::Working],
            // A dialog about a tool call gets a card, or our keys. Any other is a question.
            Some('✋') => vec![Event::Blocked(Dialog::Question)],
            _ => Vec::new(),
        }
    }

    fn shows_history(&self, screen: &Screen) -> bool {
        input::shows_history(screen)
    }

    fn prompt_keys(&self, text: &str, screen: &Screen) -> Option<String> {
        input::keys(text, screen)
    }

    fn gate_needs_mounts(&self) -> bool {
        false
    }

    fn reserves_variable(&self, name: &str) -> bool {
        name.starts_with("GEMINI_CLI_SYSTEM_")
            || name == plan::TRUST_VARIABLE
            || plan::ENV.iter().any(|(ours, _)| *ours == name)
            || shell::STEERING_VARIABLES.contains(&name)
    }

    fn undoes_gate(&self, variable: &str) -> bool {
        shell::STEERING_VARIABLES.contains(&variable) && variable != shell::NESTED.0
    }

    fn probes(&self) -> Option<&'static Probes> {
        Some(&Probes {
            env: &plan::ENV,
            version: Probe { args: &["--version"], parse: ProbeOutput::version },
            flags: &[
                ("--model", |can| can.model = false),
                ("--resume", |can| can.resume = false),
                ("--session-file", |can| can.fork = false),
            ],
            signed_in: SignedIn::Look(signed_in),
            sign_in_files: &[KEY_FILE, LOGIN_FILE, ".env", ".gemini/.env"],
        })
    }

    fn sign_in(&self) -> Option<&'static SignIn> {
        Some(&SignIn {
            keys: &[Key { id: "api_key", label: "Gemini API key", place: KeyPlace::Variable(KEY_VARIABLE) }],
            login: Some(Login { command_line: "NO_BROWSER=true gemini", plan: plan::login }),
            cure: "store GEMINI_API_KEY as a variable, or run `NO_BROWSER=true gemini` in a shell instance",
        })
    }

    fn transcripts(&self) -> Option<&'static dyn Transcripts> {
        Some(&Gemini)
    }
}

fn has(variables: &Variables, name: &str) -> bool {
    variables.get(name).is_some_and(|value| !value.trim().is_empty())
}

/// Gemini has no status command.
fn signed_in(variables: &Variables, files: &Files) -> Option<bool> {
    if has(variables, KEY_VARIABLE) || [KEY_FILE, LOGIN_FILE].iter().any(|file| files.contains_key(Path::new(file))) {
        return Some(true);
    }
    // Google Cloud has ways of its own, and an `.env` file may hold a key.
    let uses_cloud =
        [VERTEX_VARIABLE, "GOOGLE_API_KEY", "GOOGLE_CLOUD_PROJECT"].iter().any(|name| has(variables, name));
    (!uses_cloud && files.is_empty()).then_some(false)
}
