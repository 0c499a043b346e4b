//! The boundary around each user, and the local launcher that builds it.
//!
//! ```text
//! server ── launcher (as root only) ── keeper ── bwrap ── runner ── PTY ── nested bwrap ── agent
//!                                  or  keeper ─────────── runner ── PTY ── reaper ──────── agent
//! ```
//!
//! [`Host`] decides once what sandboxes see. A keeper holds one user's sandbox open from outside, and [`inside`] is
//! the runner's end.

mod channel;
mod family;
mod forward;
mod host;
pub mod inside;
mod keeper;
mod os;
mod plan;
pub mod pod;
mod trial;

pub use host::{
    Custody, Host, RunnerSpec, Settings, launcher_main, node_dir, program_dirs, remove_cgroups, server_dir,
};
pub use inside::stages::nest_main;
pub use keeper::{STATE_DIR as RUNNER_STATE_DIR, keeper_main};
pub use plan::at::HOME as SANDBOX_HOME;
pub use trial::{check_isolation, find_boundary};
