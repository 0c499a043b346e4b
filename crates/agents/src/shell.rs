//! For agents that run their hooks through `bash -c`.

use crate::{GateSetup, Relay};

/// With these, bash would run other code first, or nothing at all. Every agent's user is kept from setting the rest.
pub const STEERING_VARIABLES: [&str; 3] = ["BASHOPTS", "SHELLOPTS", "SHLVL"];
/// A first-level bash reads `.bashrc` if it thinks that its input comes from the network.
pub const NESTED: (&str, &str) = ("SHLVL", "1");

/// The command line of a hook that blocks the call if it fails.
pub fn gate_command(gate: &GateSetup) -> String {
    command_line(&gate.relay())
}

pub fn command_line(relay: &Relay) -> String {
    shell_words::join([&relay.program].into_iter().chain(&relay.args))
}

/// The command line of a hook that only tells of an event.
pub fn observer_command(gate: &GateSetup) -> String {
    format!("{} --observe", gate_command(gate))
}
