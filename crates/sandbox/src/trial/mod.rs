//! Shows what holds on this machine: two throwaway users get real sandboxes, and one tries to get out of theirs.
//!
//! Every attempt aims at a file, process or socket that the trial has made itself. None sends a packet beyond loopback.

mod act;
mod cast;
mod crossings;
mod throwaway;

pub(crate) use self::cast::{actor_main, stand_in_main};
pub use self::throwaway::{check_isolation, find_boundary};
