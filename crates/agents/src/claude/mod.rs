//! Claude Code.

mod hooks;
mod input;
mod plan;
#[cfg(test)]
mod tests;
mod tools;

use std::time::Duration;

use agentwire_protocol::api::{Capabilities, Outcome};
use serde_json::Value;

use crate::{
    Adapter, Controls, Dialog, Event, Hooks, Identity, Launch, Package, Probe, Probes, Screen, SpawnPlan, Transcript,
    program_status::{self, ProgramStatus},
};

/// These move Claude's settings and state, or change how it loads and runs hooks.
const RESERVED_VARIABLES: [&str; 6] = [
    "CLAUDE_CONFIG_DIR",
    "CLAUDE_CODE_MANAGED_SETTINGS_PATH",
    "CLAUDE_CODE_PROCESS_WRAPPER",
    "CLAUDE_CODE_SAFE_MODE",
    "CLAUDE_CODE_SHELL_PREFIX",
    "CLAUDE_CODE_SIMPLE",
];

pub struct Claude;

impl Adapter for Claude {
    fn identity(&self) -> &'static Identity {
        &Identity {
            agent_type: "claude",
            display_name: "Claude Code",
            command: "claude",
            package: Some(Package { name: "@anthropic-ai/claude-code", version: "2.1.358" }),
            gated: true,
        }
    }

    fn capabilities(&self) -> Capabilities {
        Capabilities {
            hooks: true,
            permissions: true,
            model: true,
            session_id: true,
            resume: true,
            state_tracking: true,
            remote_approval: true,
            ..Capabilities::default()
        }
    }

    fn controls(&self) -> &'static Controls {
        const CONTROLS: Controls = Controls {
            ready_within: Duration::from_secs(30),
            confirms_prompts: true,
            interrupt_key: "\x1b",
            // Ctrl-C closes a dialog, ends a turn and clears a draft before two more make Claude exit.
            exit_keys: &["\x03"; 5],
            exit_code_is_its_own: true,
        };
        &CONTROLS
    }

    fn plan(&self, launch: &Launch) -> SpawnPlan {
        plan::plan(launch)
    }

    fn read_osc(&self, code: u16, payload: &str) -> Vec<Event> {
        let status = ProgramStatus::parse(payload).filter(|_| code == program_status::CODE);
        status.and_then(event_of_status).into_iter().collect()
    }

    fn prompt_keys(&self, text: &str, screen: &Screen) -> Option<String> {
        input::is_open(screen).then(|| input::keys(text))
    }

    fn reserves_variable(&self, name: &str) -> bool {
        RESERVED_VARIABLES.contains(&name) || plan::ENV.iter().any(|(ours, _)| *ours == name)
    }

    fn probes(&self) -> Option<&'static Probes> {
        Some(&Probes {
            version: Probe { args: &["--version"], parse: version },
            signed_in: Probe { args: &["auth", "status"], parse: signed_in },
            sign_in_files: &[".claude/.credentials.json", ".claude/settings.json"],
            sign_in_cure: "store ANTHROPIC_API_KEY as a variable, or run `claude auth login` in a shell instance",
        })
    }

    fn hooks(&self) -> Option<&'static dyn Hooks> {
        Some(&Claude)
    }

    fn transcript(&self, conversation: &str) -> Option<Transcript> {
        Some(Transcript { directory: ".claude/projects", file_name: format!("{conversation}.jsonl") })
    }
}

fn version(output: &str) -> Option<String> {
    output.lines().find_map(|line| line.trim().strip_suffix(" (Claude Code)")).map(str::to_owned)
}

fn signed_in(output: &str) -> Option<bool> {
    serde_json::from_str::<Value>(output).ok()?["loggedIn"].as_bool()
}

/// An interrupt fires no hook, so these signals are all that we learn of it.
fn event_of_status(status: ProgramStatus) -> Option<Event> {
    let only_background_tasks = status.message.as_ref().is_some_and(|message| message.ends_with(" still running"));
    Some(match status.state {
        "working" if only_background_tasks => Event::Resting(Outcome::Interrupted),
        "working" => Event::Working,
        "blocked" if status.kind == Some("permission") => Event::Blocked(Dialog::Permission),
        "blocked" => Event::Blocked(Dialog::Question),
        "done" => Event::Resting(Outcome::Completed),
        "idle" => Event::Aborted(Outcome::Interrupted, None),
        "error" => Event::Aborted(Outcome::Failed, status.message),
        _ => return None,
    })
}
