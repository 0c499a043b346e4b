//! The contract between the runner and each kind of agent.

use std::{path::Path, time::Duration};

use agentwire_protocol::api::Capabilities;

use crate::{Call, Event, Launch, SpawnPlan};

pub trait Adapter: Sync {
    fn identity(&self) -> &'static Identity;

    /// Only what works through AgentWire today.
    fn capabilities(&self) -> Capabilities;

    fn controls(&self) -> &'static Controls;

    fn plan(&self, launch: &Launch) -> SpawnPlan;

    /// What an OSC sequence in the agent's output means.
    fn read_osc(&self, code: u16, payload: &str) -> Vec<Event>;

    /// The keys that submit `text` as text, or nothing while this screen cannot safely take them.
    fn prompt_keys(&self, text: &str, screen: &Screen) -> Option<String>;

    /// Whether the gate relies on this variable, so that users may not set it.
    fn reserves_variable(&self, _name: &str) -> bool {
        false
    }

    /// The names of the agent's built-in roles.
    fn own_roles(&self) -> &'static [&'static str] {
        &[]
    }

    /// Without probes, finding the command is enough.
    fn probes(&self) -> Option<&'static Probes> {
        None
    }

    fn hooks(&self) -> Option<&'static dyn Hooks> {
        None
    }

    /// The file without which this conversation cannot be resumed.
    fn transcript(&self, _conversation: &str) -> Option<Transcript> {
        None
    }
}

pub struct Identity {
    pub agent_type: &'static str,
    pub display_name: &'static str,
    pub command: &'static str,
    pub package: Option<Package>,
    /// Its tool calls go through our gate.
    pub gated: bool,
}

/// An npm package, at the version that the tests run.
pub struct Package {
    pub name: &'static str,
    pub version: &'static str,
}

/// How the agent is driven through its terminal.
pub struct Controls {
    /// With no [`Event::Ready`] by then, the instance counts as running anyway.
    pub ready_within: Duration,
    /// The agent takes one prompt at a time and answers each with [`Event::Prompted`]. Otherwise a prompt is typed at
    /// once, into whatever is running.
    pub confirms_prompts: bool,
    pub interrupt_key: &'static str,
    /// Pressed one by one to make the agent exit by itself. Never Enter, which would approve a dialog.
    pub exit_keys: &'static [&'static str],
    /// A shell passes on the code of its last command, which says nothing of the shell's own health.
    pub exit_code_is_its_own: bool,
}

pub struct Screen {
    /// The last lines, without escape sequences.
    pub text: String,
    pub bracketed_paste: bool,
}

pub struct Probes {
    pub version: Probe<String>,
    pub signed_in: Probe<bool>,
    /// Files under the home that signing in or out changes.
    pub sign_in_files: &'static [&'static str],
    /// What a signed-out user should do.
    pub sign_in_cure: &'static str,
}

/// A run of the agent's command that never prompts and spends no tokens.
pub struct Probe<T> {
    pub args: &'static [&'static str],
    /// Reads standard output. Gives nothing where the answer is not certain.
    pub parse: fn(&str) -> Option<T>,
}

/// A file of this name, anywhere below a directory of the home.
pub struct Transcript {
    pub directory: &'static str,
    pub file_name: String,
}

/// The agent's side of the gate.
pub trait Hooks: Sync {
    fn read(&self, payload: &[u8], home: &Path) -> Result<Hook, serde_json::Error>;

    /// The hook's standard output for a [`Hook::Call`].
    fn verdict(&self, verdict: &Verdict) -> String;

    /// The hook's standard output that closes a [`Hook::Dialog`] with a yes.
    fn approve_dialog(&self, call: &Call) -> String;
}

#[derive(Debug, PartialEq)]
pub enum Hook {
    Events(Vec<Event>),
    /// The tool runs only if the verdict grants it.
    Call(Call),
    /// The agent asks in its own terminal about a call that has passed the gate.
    Dialog(Call),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Verdict {
    pub granted: bool,
    /// For the model.
    pub reason: String,
}

impl Verdict {
    pub fn deny(reason: impl Into<String>) -> Self {
        Self { granted: false, reason: reason.into() }
    }
}
