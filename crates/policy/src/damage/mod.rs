//! Damage control: the built-in rules that deny what cannot be undone, and ask before work or shared state is lost.

mod commands;
pub mod files;
mod git_config;

use agentwire_protocol::api::Effect;

pub use self::commands::{has_subcommand, of_command};

#[derive(Debug, PartialEq)]
pub struct Hazard {
    pub effect: Effect,
    pub name: &'static str,
    /// `{}` stands for the path.
    pub reason: &'static str,
}

const fn deny(name: &'static str, reason: &'static str) -> Hazard {
    Hazard { effect: Effect::Deny, name, reason }
}

const fn ask(name: &'static str, reason: &'static str) -> Hazard {
    Hazard { effect: Effect::Ask, name, reason }
}

pub static OVERSIZED: Hazard = deny(
    "oversized",
    "The command is too long or too deeply nested to check. Split it, or write files with a file tool.",
);
pub static FORK_BOMB: Hazard = deny("fork-bomb", "It starts copies of itself without end.");
pub static UNPARSED: Hazard = ask("unparsed", "The command cannot be parsed, so what it does is not known.");
pub static UNKNOWABLE: Hazard = ask("unknown-command", "It runs a command that cannot be known beforehand.");
pub static PIPED_DOWNLOAD: Hazard = ask("piped-download", "It runs code straight from the network.");
