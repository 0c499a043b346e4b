//! Claude Code.

mod hooks;
mod input;
mod judge;
mod plan;
mod project;
mod standing;
#[cfg(test)]
mod tests;
mod tools;
mod transcript;

use std::path::{Path, PathBuf};

use agentwire_protocol::api::{Capabilities, Outcome};
use serde_json::Value;

use crate::{
    Adapter, BakedFile, Controls, Dialog, Event, Identity, Key, KeyPlace, Launch, Login, Package, Probe, ProbeOutput,
    Probes, Screen, SignIn, SignedIn, SpawnPlan, Standing, Transcripts,
    classifier::Judge,
    instructions,
    program_status::{self, ProgramStatus},
};

const AGENT_TYPE: &str = "claude";
/// It would move Claude's settings and state away from where we answer its first-run dialogs.
const HOME_VARIABLE: &str = "CLAUDE_CONFIG_DIR";
/// These change how Claude loads and runs hooks, or what an approved command runs.
const HOOK_VARIABLES: [&str; 5] = [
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
            agent_type: AGENT_TYPE,
            display_name: "Claude Code",
            command: "claude",
            package: Some(Package {
                name: "@anthropic-ai/claude-code",
                version: "2.1.358",
                install_scripts: &[("@anthropic-ai/claude-code", true)],
            }),
            gated: true,
        }
    }

    fn capabilities(&self) -> Capabilities {
        Capabilities { built_in_roles: false, ..crate::EVERY_CAPABILITY }
    }

    fn controls(&self) -> &'static Controls {
        &Controls {
            opening_dialogs: &[
                // It comes if Claude has noted a repository as untrusted. The gate has no use for those permissions.
                ("❯ No, continue without its permissions", "\r"),
                // A settings file has a value that this version skips.
                ("❯ 1. Continue\n", "\r"),
            ],
            ..Controls::USUAL
        }
    }

    fn inspects(&self, home: &Path, cwd: &Path) -> Vec<PathBuf> {
        [project::settings_files(cwd), instructions::candidates(home, cwd, &[])].concat()
    }

    fn plan(&self, launch: &Launch) -> Result<SpawnPlan, String> {
        Ok(plan::plan(launch))
    }

    fn baked_gate(&self) -> Option<BakedFile> {
        Some(plan::baked_gate())
    }

    fn read_osc(&self, code: u16, payload: &str) -> Vec<Event> {
        let status = ProgramStatus::parse(payload).filter(|_| code == program_status::CODE);
        status.and_then(event_of_status).into_iter().collect()
    }

    fn prompt_keys(&self, text: &str, screen: &Screen) -> Option<String> {
        input::is_open(screen).then(|| input::keys(text))
    }

    fn above_empty_input<'a>(&self, screen: &'a Screen) -> Option<&'a str> {
        input::above_empty_box(screen)
    }

    fn reserves_variable(&self, name: &str) -> bool {
        name == HOME_VARIABLE || HOOK_VARIABLES.contains(&name) || plan::ENV.iter().any(|(ours, _)| *ours == name)
    }

    fn undoes_gate(&self, variable: &str) -> bool {
        HOOK_VARIABLES.contains(&variable)
    }

    fn probes(&self) -> Option<&'static Probes> {
        Some(&Probes {
            env: &[],
            version: Probe { args: &["--version"], parse: ProbeOutput::version },
            flags: &[
                ("--append-system-prompt", |can| can.system_prompt = false),
                ("--fork-session", |can| can.fork = false),
                ("--model", |can| can.model = false),
                ("--resume", |can| (can.resume, can.fork) = (false, false)),
            ],
            signed_in: SignedIn::Run(Probe { args: &["auth", "status"], parse: signed_in }),
            sign_in_files: &[".claude/.credentials.json", ".claude/settings.json"],
        })
    }

    fn sign_in(&self) -> Option<&'static SignIn> {
        Some(&SignIn {
            keys: &[
                Key { id: "api_key", label: "Anthropic API key", place: KeyPlace::Variable("ANTHROPIC_API_KEY") },
                Key {
                    id: "token",
                    label: "Token from `claude setup-token`",
                    place: KeyPlace::Variable("CLAUDE_CODE_OAUTH_TOKEN"),
                },
            ],
            login: Some(Login { command_line: "claude auth login", plan: plan::login }),
            cure: "store ANTHROPIC_API_KEY as a variable, or run `claude auth login` in a shell instance",
        })
    }

    fn judge(&self) -> Option<&'static Judge> {
        Some(&judge::JUDGE)
    }

    fn standing(&self) -> Option<&'static Standing> {
        Some(&standing::STANDING)
    }

    fn transcripts(&self) -> Option<&'static dyn Transcripts> {
        Some(&Claude)
    }
}

fn signed_in(output: &ProbeOutput) -> Option<bool> {
    serde_json::from_str::<Value>(&output.stdout).ok()?["loggedIn"].as_bool()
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
