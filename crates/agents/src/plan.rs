//! What to run, and what must be in place first.

use std::{path::Path, time::Duration};

use agentwire_protocol::runner::Variables;
use serde_json::Value;

pub struct Launch<'a> {
    pub cwd: &'a Path,
    pub model: Option<&'a str>,
    /// The conversation to resume.
    pub conversation: Option<&'a str>,
    /// The admin's and the user's variables.
    pub variables: &'a Variables,
    pub gate: GateSetup<'a>,
}

pub struct GateSetup<'a> {
    /// Takes `socket` as its argument and a payload on standard input. Any failure is exit code 2, which blocks, or 1
    /// if a second argument says `--observe`.
    pub hook_program: &'a Path,
    pub socket: &'a Path,
    /// Where [`SpawnPlan::gate_files`] will be.
    pub directory: &'a Path,
    /// Whether [`SpawnPlan::gate_mount`] can be honoured, and the agent kept from changing the files.
    pub can_mount: bool,
    /// How long a call may wait for its verdict.
    pub timeout: Duration,
}

/// The program is [`crate::Identity::command`].
#[derive(Default)]
pub struct SpawnPlan {
    pub args: Vec<String>,
    pub env: Vec<(&'static str, &'static str)>,
    /// Names and contents.
    pub gate_files: Vec<(&'static str, String)>,
    /// Where the directory of gate files is also bound, read-only.
    pub gate_mount: Option<&'static str>,
    pub state_file: Option<StateFile>,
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
