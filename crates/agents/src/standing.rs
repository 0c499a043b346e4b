//! A gate that stands in the agent's own settings, for when a person starts the agent by themselves.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use agentwire_protocol::runner::Variables;
use serde_json::Value;

use crate::{Event, Hooks};

/// Paths follow from the home and the environment.
pub struct Standing {
    /// A file of JSON.
    pub settings_file: fn(&Path, &Variables) -> PathBuf,
    /// Adds our hooks. An error names the part of the settings that has the wrong shape.
    pub add: fn(&mut Value, &Relay) -> Result<(), String>,
    /// Whether all that `add` would add is there.
    pub holds: fn(&Value, &Relay) -> bool,
    /// Takes out every hook whose arguments start with these, and whatever that leaves empty.
    pub remove: fn(&mut Value, &[&str]),
    /// What in these settings keeps hooks from running.
    pub obstacle: fn(&Value) -> Option<&'static str>,
    pub hooks: fn(&Path) -> Box<dyn Hooks>,
    /// Where the process with this id says what it is doing.
    pub status_file: fn(&Path, &Variables, u32) -> PathBuf,
    pub read_status: fn(&str) -> Vec<Event>,
}

/// The command that takes each payload. It behaves like [`crate::GateSetup::hook_program`].
pub struct Relay {
    pub program: String,
    pub args: Vec<String>,
    pub timeout: Duration,
}
