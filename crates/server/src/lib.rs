//! The HTTP service: accounts, instances and permission requests.
//!
//! It never opens a user's file or runs a user's program. All of that goes through the user's runner.

mod acme;
mod app;
mod approvals;
mod auth;
mod authorize;
pub mod checkup;
mod database;
mod deliveries;
mod drain;
mod error;
mod external;
mod fairness;
mod first_run;
mod http;
mod hub;
mod keys;
mod lifecycle;
mod limits;
mod listen;
mod metrics;
mod offboarding;
mod projects;
mod recipes;
mod recovery;
mod runners;
mod server;
pub mod settings;
mod shutdown;
mod state_dir;
mod store;
mod tls;
pub mod upkeep;
mod validate;
mod workers;

pub use approvals::MAX_TIMEOUT_SECONDS;
pub use drain::Stop;
pub use http::openapi::document as openapi_document;
pub use keys::{adopt_key_file, authority_seed};
pub use recovery::recover;
pub use runners::{Launch, Launcher, Placement};
pub use server::{Bound, Machine, Server};
pub use shutdown::{Ended, end_agents, end_database, shutdown};
pub use validate::variable_name as check_variable_name;
