//! The contract between the runner and each kind of agent.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use agentwire_protocol::api::Capabilities;

use crate::{BakedFile, Event, Launch, Probes, SignIn, SpawnPlan, Standing, Transcripts, classifier::Judge};

pub trait Adapter: Sync {
    fn identity(&self) -> &'static Identity;

    /// What works through AgentWire with the tested version. [`Probes::flags`] narrows it for any other.
    fn capabilities(&self) -> Capabilities;

    fn controls(&self) -> &'static Controls;

    /// The names that `Tuning::agent_role` may have.
    fn own_roles(&self) -> &'static [&'static str] {
        &[]
    }

    /// Files that [`Self::plan`] wants to see, in [`Launch::files`].
    fn inspects(&self, _home: &Path, _cwd: &Path) -> Vec<PathBuf> {
        Vec::new()
    }

    /// An error refuses the start. It is one sentence for the user, with the cure.
    fn plan(&self, launch: &Launch) -> Result<SpawnPlan, String>;

    /// What an OSC sequence in the agent's output means.
    fn read_osc(&self, _code: u16, _payload: &str) -> Vec<Event> {
        Vec::new()
    }

    /// What a new window title means.
    fn read_title(&self, _title: &str) -> Vec<Event> {
        Vec::new()
    }

    /// After [`Event::Resuming`]: whether the earlier conversation has been loaded.
    fn shows_history(&self, _screen: &Screen) -> bool {
        true
    }

    /// The conversation on the screen, while the input box is empty. Without hooks, a change in it shows that a prompt
    /// was taken.
    fn above_empty_input<'a>(&self, _screen: &'a Screen) -> Option<&'a str> {
        None
    }

    /// The keys that submit `text` as text, ending in Enter, or nothing while this screen cannot safely take them.
    fn prompt_keys(&self, text: &str, screen: &Screen) -> Option<String>;

    /// Whether the gate relies on this variable, so that users may not set it.
    fn reserves_variable(&self, _name: &str) -> bool {
        false
    }

    /// Whether this variable, in a person's own terminal, would get around the gate whatever the plan sets.
    fn undoes_gate(&self, _variable: &str) -> bool {
        false
    }

    /// Whether its gate is only whole with [`SpawnPlan::mounts`].
    fn gate_needs_mounts(&self) -> bool {
        true
    }

    /// The managed settings that take the place of those mounts, if an image carries them for all users.
    fn baked_gate(&self) -> Option<BakedFile> {
        None
    }

    /// Why the gate cannot be relied on where nothing can be mounted, if it cannot.
    fn doubt_without_sandbox(&self, gate_files_are_protected: bool, is_baked: bool) -> Option<String> {
        let name = self.identity().display_name;
        if !gate_files_are_protected {
            return Some("There is no sandbox, so the agent could change its own gate.".into());
        }
        (self.gate_needs_mounts() && !is_baked).then(|| {
            format!(
                "Without bubblewrap {name} has no managed settings, so settings in your home could loosen its gate."
            )
        })
    }

    /// Without probes, finding the command is enough.
    fn probes(&self) -> Option<&'static Probes> {
        None
    }

    fn sign_in(&self) -> Option<&'static SignIn> {
        None
    }

    /// How to ask one of its small models whether a turn needs an answer.
    fn judge(&self) -> Option<&'static Judge> {
        None
    }

    fn standing(&self) -> Option<&'static Standing> {
        None
    }

    fn transcripts(&self) -> Option<&'static dyn Transcripts> {
        None
    }
}

/// For an adapter that names only what it lacks.
pub const EVERY_CAPABILITY: Capabilities = Capabilities {
    hooks: true,
    permissions: true,
    tool_allow_list: true,
    tool_deny_list: true,
    system_prompt: true,
    model: true,
    session_id: true,
    resume: true,
    fork: true,
    built_in_roles: true,
    state_tracking: true,
    todo_tracking: true,
    transcript_access: true,
    usage_tracking: true,
    remote_approval: true,
    answers_questions: true,
};

pub struct Identity {
    pub agent_type: &'static str,
    pub display_name: &'static str,
    pub command: &'static str,
    /// A gated agent without one has never been run by our tests, and is always unverified.
    pub package: Option<Package>,
    /// Its tool calls go through our gate.
    pub gated: bool,
}

impl Identity {
    /// Why the gate cannot be relied on with this version, if it cannot.
    pub fn doubt(&self, version: Option<&str>) -> Option<String> {
        let name = self.display_name;
        match &self.package {
            None if self.gated => Some(format!(
                "{name} is unverified: its adapter follows its documentation only, and its own prompts stay on."
            )),
            Some(tested) if version != Some(tested.version) => {
                let version = version.unwrap_or("of an unknown version");
                Some(format!("{name} {version} is untested: the gate is verified only with {}.", tested.version))
            }
            _ => None,
        }
    }
}

/// An npm package, at the version that the tests run.
pub struct Package {
    pub name: &'static str,
    pub version: &'static str,
    /// Each package in its tree that has an install script, and whether the agent needs that to run.
    pub install_scripts: &'static [(&'static str, bool)],
}

/// How the agent is driven through its terminal.
pub struct Controls {
    /// With no [`Event::Ready`] by then, the instance counts as running anyway.
    pub ready_within: Duration,
    /// Dialogs that no setting prevents: a text on the screen before the agent is ready, and the keys that answer it.
    pub opening_dialogs: &'static [(&'static str, &'static str)],
    /// Otherwise its first hook comes with its first prompt.
    pub greets_at_start: bool,
    /// The agent takes one prompt at a time and answers each with [`Event::Prompted`]. Otherwise a prompt is typed at
    /// once, into whatever is running.
    pub confirms_prompts: bool,
    /// It says when it works and when it rests, also after an interrupt. Otherwise only its turns' ends are known.
    pub signals_state: bool,
    /// It says so in its terminal, and so also when its hooks are off.
    pub signals_without_hooks: bool,
    /// For an agent that misses an Enter right after a paste. Enter then follows this much later, and again after ever
    /// longer pauses until the prompt is confirmed.
    pub enter_delay: Option<Duration>,
    /// Pressed one by one, for as long as the agent is still occupied.
    pub interrupt_keys: &'static [&'static str],
    /// Pressed one by one to make the agent exit by itself. Never Enter, which would approve a dialog.
    pub exit_keys: &'static [&'static str],
    /// A shell passes on the code of its last command, which says nothing of the shell's own health.
    pub exit_code_is_its_own: bool,
}

impl Controls {
    /// What most agents want.
    pub const USUAL: Self = Self {
        ready_within: Duration::from_secs(30),
        opening_dialogs: &[],
        greets_at_start: true,
        confirms_prompts: true,
        signals_state: true,
        signals_without_hooks: true,
        enter_delay: None,
        interrupt_keys: &["\x1b"],
        // Ctrl-C closes a dialog, ends a turn and clears a draft before two more make an agent exit.
        exit_keys: &["\x03"; 5],
        exit_code_is_its_own: true,
    };
}

pub struct Screen {
    /// The last lines, without escape sequences.
    pub text: String,
    pub bracketed_paste: bool,
}
