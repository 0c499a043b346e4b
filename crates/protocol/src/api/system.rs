use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::word_enum;

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Health {
    pub status: String,
}

/// How this server runs, for the admin page.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct System {
    pub version: String,
    pub boundary: Boundary,
}

/// What separates users on this machine, as found by running each layer at start.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Boundary {
    /// Each user's processes have a uid of their own.
    pub own_uid: bool,
    /// Each user has their own view of files and processes. Without it there can be one account only.
    pub sandboxed: bool,
    pub network: Network,
    /// One line for each layer that is missing: the reason and the cure.
    pub limits: Vec<String>,
}

word_enum! {
    /// `private` has outbound access but not the host's loopback, `offline` has neither, `shared` is the host's.
    Network { Private = "private", Offline = "offline", Shared = "shared" }
}
