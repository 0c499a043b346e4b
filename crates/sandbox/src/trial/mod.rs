//! Shows what holds on this machine: two throwaway users get real sandboxes, and one tries to get out of theirs.
//!
//! Every attempt aims at a file, process or socket that the trial has made itself. None sends a packet beyond loopback,
//! but for the one from a throwaway pod to another.

mod act;
mod cast;
mod crossings;
mod in_pod;
mod throwaway;

pub(crate) use self::cast::{actor_main, stand_in_main};
pub use self::{
    in_pod::try_crossings_in_pod,
    throwaway::{check_isolation, find_boundary},
};
