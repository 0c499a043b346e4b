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
mod error;
mod external;
mod first_run;
mod http;
mod hub;
mod keys;
mod lifecycle;
mod limits;
mod listen;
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
mod validate;
mod workers;

pub use approvals::MAX_TIMEOUT_SECONDS;
pub use http::openapi::document as openapi_document;
pub use recovery::recover;
pub use runners::{Launch, Launcher};
pub use server::{Bound, Machine, Server};
pub use shutdown::{Ended, shutdown};
pub use validate::variable_name as check_variable_name;
