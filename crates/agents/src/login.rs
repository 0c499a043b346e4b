//! How a terminal that runs an agent's own login is driven: it is ready at once, and has no state and no turns.

use std::time::Duration;

use agentwire_protocol::api::Capabilities;

use crate::{Adapter, Controls, Identity, Launch, Screen, SpawnPlan, prompt};

/// Not in the registry: the program and its plan are those of the agent whose login it is.
pub struct LoginTerminal;

impl Adapter for LoginTerminal {
    fn identity(&self) -> &'static Identity {
        &Identity { agent_type: "login", display_name: "The login", command: "", package: None, gated: false }
    }

    fn capabilities(&self) -> Capabilities {
        Capabilities::default()
    }

    fn controls(&self) -> &'static Controls {
        &Controls {
            ready_within: Duration::ZERO,
            confirms_prompts: false,
            interrupt_keys: &["\x03"],
            exit_keys: &[],
            ..Controls::USUAL
        }
    }

    fn plan(&self, _launch: &Launch) -> Result<SpawnPlan, String> {
        Err("This agent has no login command: store a key instead.".into())
    }

    /// A prompt is the code that the login asks for.
    fn prompt_keys(&self, text: &str, screen: &Screen) -> Option<String> {
        Some(prompt::as_line(text, screen))
    }
}
