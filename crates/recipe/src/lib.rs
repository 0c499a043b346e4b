//! From configuration, roles and a request to what will run, free of I/O.
//!
//! [`resolve`] is the one step. The preview in the portal and the start itself both call it, so they cannot disagree.

mod ceiling;
mod command;
mod config;
mod enforce;
mod layers;
mod migrate;
mod project;
mod resolve;
mod roles;
mod session_types;
pub mod yaml;

pub use ceiling::Ceiling;
pub use config::{AgentConfig, find_agent};
pub use migrate::{Migration, migrate};
pub use project::Project;
pub use resolve::{COORDINATOR_ROLE, Consent, Inputs, Place, Recipe, Start, chosen_agent, resolve};
pub use roles::{MAX_ROLE_BYTES, built_in_roles, check_role_name, parse_role};

/// Why something cannot be read or cannot run: one line, with the cure.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault(pub String);

impl std::fmt::Display for Fault {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl std::error::Error for Fault {}
