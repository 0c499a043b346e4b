//! Gates in managed settings that an image carries, for where nothing can be mounted.
//!
//! One file serves every user and instance, so it names no socket. Each instance is started with a marker on its
//! command line instead, which the hook finds among its ancestors.

use std::time::Duration;

use agentwire_protocol::runner::HookUse;

use crate::{Launch, Relay};

pub const BAKED_HOOK: &str = "/usr/local/lib/agentwire/hook";
/// Longer than any `permissions.timeout`, so that the runner's own denial comes first.
const TIMEOUT: Duration = Duration::from_secs(25 * 60 * 60);

pub struct BakedFile {
    pub path: String,
    pub content: String,
}

/// How this agent's baked settings run the hook.
pub(crate) fn relay(agent_type: &str) -> Relay {
    Relay { program: BAKED_HOOK.into(), args: vec![format!("--baked={agent_type}")], timeout: TIMEOUT }
}

/// The [`crate::SpawnPlan::wrapper`] that leads this agent's baked hooks to the instance's runner.
pub(crate) fn marker(agent_type: &str, launch: &Launch) -> Vec<String> {
    let hooks = match launch.tuning.hooks {
        HookUse::Gate => "gate",
        HookUse::Observe => "observe",
        HookUse::Off => "off",
    };
    vec!["/usr/bin/env".into(), format!("AGENTWIRE_GATE={agent_type}:{hooks}:{}", launch.gate.socket.display())]
}
