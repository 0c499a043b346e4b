//! What to run, and what must be in place first.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    time::Duration,
};

use agentwire_protocol::runner::{Tuning, Variables};
use serde_json::Value;

use crate::{Hooks, Relay};

/// Files that exist, with their text. It is absent for one that is too large, is no regular file, or leaves the home.
pub type Files = BTreeMap<PathBuf, Option<String>>;

pub struct Launch<'a> {
    pub home: &'a Path,
    pub cwd: &'a Path,
    pub model: Option<&'a str>,
    /// The conversation to resume. It is known to exist.
    pub conversation: Option<&'a str>,
    /// The file that [`crate::Transcripts::locate`] led to.
    pub conversation_file: Option<&'a Path>,
    /// Go on from `conversation` in a new one. It may have been held in another directory.
    pub fork: bool,
    /// The project's hooks, plugins, MCP servers and environment may load, as long as the gate holds.
    pub trusted: bool,
    /// The runner sees to `command` and `preamble`.
    pub tuning: &'a Tuning,
    /// The admin's and the user's variables.
    pub variables: &'a Variables,
    /// Those of [`crate::Adapter::inspects`].
    pub files: &'a Files,
    pub gate: GateSetup<'a>,
}

pub struct GateSetup<'a> {
    /// Takes `socket` as its argument and a payload on standard input. Any failure is exit code 2, which blocks, or 1
    /// if a second argument says `--observe`.
    pub hook_program: &'a Path,
    pub socket: &'a Path,
    /// Where [`SpawnPlan::gate_files`] will be.
    pub directory: &'a Path,
    /// Whether [`SpawnPlan::mounts`] can be honoured, and the agent kept from changing the files.
    pub can_mount: bool,
    /// Nothing can be mounted, but [`crate::Adapter::baked_gate`] is in place.
    pub is_baked: bool,
    /// How long a call may wait for its verdict.
    pub timeout: Duration,
    /// Random letters and digits, new for each run.
    pub nonce: &'a str,
}

impl GateSetup<'_> {
    /// How this instance's own settings run the hook.
    pub fn relay(&self) -> Relay {
        let (program, socket) = (self.hook_program.to_string_lossy().into(), self.socket.to_string_lossy().into());
        Relay { program, args: vec![socket], timeout: self.hook_timeout() }
    }

    /// How long the agent must wait for a hook, so that our own denial, with its reason, comes first.
    pub fn hook_timeout(&self) -> Duration {
        self.timeout + Duration::from_secs(60)
    }
}

/// The command line is `wrapper`, then the agent's program, then `args`.
#[derive(Default)]
pub struct SpawnPlan {
    pub wrapper: Vec<String>,
    pub args: Vec<String>,
    /// These beat the user's variables.
    pub env: Vec<(String, String)>,
    /// Paths relative to [`GateSetup::directory`], and contents. One that starts with `#!` is executable.
    pub gate_files: Vec<(String, String)>,
    /// Leave it empty unless [`GateSetup::can_mount`].
    pub mounts: Vec<Mount>,
    pub state_files: Vec<StateFile>,
    /// Absent if nothing of the agent will call the socket.
    pub hooks: Option<Box<dyn Hooks>>,
    /// What was asked for and could not be done.
    pub warnings: Vec<String>,
}

/// Binds a gate file or directory read-only, for this instance alone. Binding over a file of the user's masks it.
pub struct Mount {
    /// Relative to [`GateSetup::directory`]. Empty for all of it.
    pub source: String,
    /// Under `/etc`, the home or the working directory. One that is missing there is made, empty, and stays.
    pub target: PathBuf,
}

/// For [`SpawnPlan::env`].
pub fn variables(pairs: &[(&str, &str)]) -> Vec<(String, String)> {
    pairs.iter().map(|&(name, value)| (name.into(), value.into())).collect()
}

/// A JSON file of the user's that must hold some answers, or the agent would open with a dialog.
pub struct StateFile {
    /// Relative to the home.
    pub path: &'static str,
    /// The directory that the agent makes while it writes the file, relative to the home.
    pub lock: &'static str,
    pub defaults: Value,
}

impl StateFile {
    /// Adds the keys and list items that `state` lacks, and says whether there were any. No value is replaced.
    pub fn fill(&self, state: &mut Value) -> bool {
        fill(state, &self.defaults)
    }
}

fn fill(state: &mut Value, defaults: &Value) -> bool {
    let mut changed = false;
    match (state, defaults) {
        (Value::Object(state), Value::Object(defaults)) => {
            for (key, default) in defaults {
                changed |= match state.get_mut(key) {
                    Some(value) => fill(value, default),
                    None => state.insert(key.clone(), default.clone()).is_none(),
                };
            }
        }
        (Value::Array(state), Value::Array(defaults)) => {
            for default in defaults {
                if !state.contains(default) {
                    state.push(default.clone());
                    changed = true;
                }
            }
        }
        _ => {}
    }
    changed
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn defaults_fill_gaps_and_replace_nothing() {
        let defaults = json!({"done": true, "keys": ["new"], "projects": {"/b": {"trusted": true}}, "odd": {"a": 1}});
        let file = StateFile { path: "", lock: "", defaults };
        let mut state = json!({"done": false, "keys": ["old"], "projects": {"/a": {}}, "odd": 7, "theme": "light"});

        assert!(file.fill(&mut state));
        let projects = json!({"/a": {}, "/b": {"trusted": true}});
        assert_eq!(
            state,
            json!({"done": false, "keys": ["old", "new"], "projects": projects, "odd": 7, "theme": "light"})
        );
        assert!(!file.fill(&mut state));
    }
}
