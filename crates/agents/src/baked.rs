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

#[cfg(test)]
mod tests {
    use agentwire_protocol::runner::Tuning;

    use super::*;
    use crate::trial::Trial;

    #[test]
    fn a_baked_gate_is_marked_and_brings_no_second_hook() {
        let baked: Vec<_> = crate::registry().iter().filter_map(|&agent| Some((agent, agent.baked_gate()?))).collect();
        assert_eq!(baked.len(), 2);
        for (agent, file) in baked {
            let agent_type = agent.identity().agent_type;
            assert!(file.content.contains(BAKED_HOOK) && file.content.contains(&format!("--baked={agent_type}")));
            assert!(agent.doubt_without_sandbox(true, true).is_none());
            assert!(agent.doubt_without_sandbox(true, false).is_some());
            assert!(agent.doubt_without_sandbox(false, true).is_some());

            for (hooks, word) in [(HookUse::Gate, "gate"), (HookUse::Observe, "observe"), (HookUse::Off, "off")] {
                let trial = Trial { baked: true, tuning: Tuning { hooks, ..Tuning::default() }, ..Trial::default() };
                let plan = trial.plan(agent).unwrap();
                assert_eq!(plan.wrapper[1], format!("AGENTWIRE_GATE={agent_type}:{word}:/the gate/socket"));
                assert!(plan.mounts.is_empty());
                assert!(!format!("{:?}", (plan.args, plan.gate_files)).contains("/the gate/hook"));
            }
        }
    }
}
