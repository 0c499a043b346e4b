//! All that AgentWire knows about each agent CLI, free of I/O.
//!
//! No code outside an adapter matches on an agent's name. A new agent is one module and one line of [`registry`].

mod adapter;
mod baked;
mod bare;
mod call;
pub mod classifier;
mod claude;
mod codex;
mod cursor;
mod event;
mod gemini;
mod glob;
mod hooks;
mod instructions;
mod kiro;
mod limits;
mod login;
mod opencode;
mod patch;
mod place;
mod plan;
mod probe;
mod program_status;
mod prompt;
mod questions;
mod shell;
mod standing;
mod tracker;
mod transcript;
#[cfg(test)]
mod trial;
mod untested;

pub use adapter::*;
pub use baked::{BAKED_HOOK, BakedFile};
pub use call::{Call, Grants};
pub use event::*;
pub use hooks::*;
pub use login::LoginTerminal;
pub use plan::*;
pub use probe::*;
pub use standing::{Relay, Standing};
pub use tracker::{LastWords, PromptRefused, Tracker};
pub use transcript::*;

/// The agent type of a plain shell.
pub const BARE: &str = "bare";

/// Every adapter, in order of preference.
pub fn registry() -> &'static [&'static dyn Adapter] {
    &[&claude::Claude, &codex::Codex, &opencode::OpenCode, &gemini::Gemini, &kiro::Kiro, &cursor::Cursor, &bare::Bare]
}

pub fn find(agent_type: &str) -> Option<&'static dyn Adapter> {
    registry().iter().copied().find(|adapter| adapter.identity().agent_type == agent_type)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_adapter_does_what_it_declares() {
        for adapter in registry() {
            let (identity, capabilities) = (adapter.identity(), adapter.capabilities());
            assert_eq!(capabilities.built_in_roles, !adapter.own_roles().is_empty(), "{}", identity.agent_type);
            assert_eq!(capabilities.remote_approval, identity.gated, "{}", identity.agent_type);
            assert_eq!(capabilities.resume, adapter.transcripts().is_some(), "{}", identity.agent_type);
            let exit_keys = adapter.controls().exit_keys.concat();
            assert!(!exit_keys.contains(['\r', '\n']), "Enter would approve a dialog of {}", identity.agent_type);
        }
    }
}
