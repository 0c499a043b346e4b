//! Learning what is installed and who is signed in, and signing in.

use agentwire_protocol::{
    api::{self, Capabilities},
    runner::Variables,
};
use serde_json::Value;

use crate::{Files, Launch, SpawnPlan};

pub struct Probes {
    /// Added to the user's variables for each probe.
    pub env: &'static [(&'static str, &'static str)],
    pub version: Probe<String>,
    /// For a version that we have not tested: words that its `--help` must have, and what is lost without each.
    pub flags: &'static [(&'static str, Narrow)],
    pub signed_in: SignedIn,
    /// Files that signing in or out changes, relative to the home.
    pub sign_in_files: &'static [&'static str],
}

pub type Narrow = fn(&mut Capabilities);

impl Probes {
    pub fn narrow(&self, mut capabilities: Capabilities, help: &str) -> Capabilities {
        let words = || help.split(|c: char| !c.is_alphanumeric() && c != '-' && c != '_');
        for (_, lose) in self.flags.iter().filter(|(flag, _)| !words().any(|word| word == *flag)) {
            lose(&mut capabilities);
        }
        capabilities
    }
}

pub enum SignedIn {
    Run(Probe<bool>),
    /// For an agent with no quick status command. It gets [`Probes::sign_in_files`], under those relative paths.
    Look(fn(&Variables, &Files) -> Option<bool>),
}

/// A run of the agent's command that never prompts and spends no tokens.
pub struct Probe<T> {
    pub args: &'static [&'static str],
    /// Gives nothing where the answer is not certain.
    pub parse: fn(&ProbeOutput) -> Option<T>,
}

#[derive(Default)]
pub struct ProbeOutput {
    /// Absent if a signal ended it.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl ProbeOutput {
    /// The first word of a successful run that starts with a digit and has a dot.
    pub fn version(&self) -> Option<String> {
        let is_version = |word: &&str| word.starts_with(|c: char| c.is_ascii_digit()) && word.contains('.');
        self.stdout.split_whitespace().find(is_version).filter(|_| self.code == Some(0)).map(str::to_owned)
    }
}

pub struct SignIn {
    pub keys: &'static [Key],
    pub login: Option<Login>,
    /// What a signed-out user should do.
    pub cure: &'static str,
}

/// A secret that a user can paste.
pub struct Key {
    pub id: &'static str,
    pub label: &'static str,
    pub place: KeyPlace,
}

pub enum KeyPlace {
    Variable(&'static str),
    /// A JSON file, relative to the home. The top-level fields that `fields` makes of the key replace the file's.
    File {
        path: &'static str,
        fields: fn(&str) -> Value,
    },
}

/// The agent's own login, in a terminal with no gate.
pub struct Login {
    /// As a person would type it.
    pub command_line: &'static str,
    pub plan: fn(&Launch) -> SpawnPlan,
}

impl From<&SignIn> for api::SignInWays {
    fn from(sign_in: &SignIn) -> Self {
        let describe = |key: &Key| api::KeyField {
            id: key.id.into(),
            label: key.label.into(),
            variable: match key.place {
                KeyPlace::Variable(name) => Some(name.into()),
                KeyPlace::File { .. } => None,
            },
        };
        let login_command = sign_in.login.as_ref().map(|login| login.command_line.into());
        Self { keys: sign_in.keys.iter().map(describe).collect(), login_command }
    }
}
