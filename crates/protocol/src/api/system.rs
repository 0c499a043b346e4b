use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Named, Timestamp};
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
    /// Null without `tls.acme`.
    #[schema(required)]
    pub acme: Option<AcmeStatus>,
}

/// What separates users on this machine, as found by running each layer at start.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Boundary {
    /// Each user has a Kubernetes pod and a volume of their own.
    pub pods: bool,
    /// Each user's processes have a uid of their own.
    pub own_uid: bool,
    /// Each user has their own view of files and processes, from bubblewrap.
    pub sandboxed: bool,
    /// The version of Landlock that is used, or 0. From 2 it confines files, and from 6 signals and abstract sockets.
    pub landlock_abi: u32,
    /// Limits on each user's memory and processes can be enforced. In pods, only that on memory.
    pub cgroups: bool,
    pub network: Network,
    /// One line for each layer that is missing: the reason and the cure.
    pub limits: Vec<String>,
}

impl Boundary {
    /// Without this there can be one account only.
    pub fn separates_users(&self) -> bool {
        self.pods || self.sandboxed || (self.own_uid && self.landlock_abi > 0)
    }
}

word_enum! {
    /// `private` has outbound access but not the host's loopback, `offline` has neither, `shared` is the host's.
    Network { Private = "private", Offline = "offline", Shared = "shared" }
}

/// What two throwaway users could and could not do on this machine.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct IsolationReport {
    #[schema(value_type = String, format = DateTime)]
    pub checked_at: Timestamp,
    pub crossings: Vec<Crossing>,
}

/// One attempt to get across the boundary.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Crossing {
    /// Such as "Another user".
    pub target: String,
    /// Such as "Read their home".
    pub attempt: String,
    pub result: CrossingResult,
    /// What the kernel said, or why nothing was tried.
    pub detail: String,
}

word_enum! {
    /// `open` is a known limit of this machine's boundary. `broken` should have held.
    CrossingResult { Held = "held", Open = "open", Broken = "broken", Untested = "untested" }
}

/// A user's runner, for the admin page.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct RunnerStatus {
    pub user: Named,
    pub state: RunnerState,
    /// Null unless it runs.
    #[schema(required)]
    pub facts: Option<RunnerFacts>,
}

word_enum! {
    /// A runner starts when its user first needs it.
    RunnerState { Running = "running", Stopped = "stopped", Unreachable = "unreachable" }
}

/// What a runner says of itself.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct RunnerFacts {
    /// A runner outlives an upgrade of the server.
    pub version: String,
    #[schema(value_type = String, format = DateTime)]
    pub started_at: Timestamp,
    pub uid: u32,
    pub instances: u32,
}

/// What all of one user's processes may take together. `None` is no limit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Resources {
    pub memory_mb: Option<u32>,
    pub processes: Option<u32>,
}

/// How the server's certificate stands.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct AcmeStatus {
    pub domains: Vec<String>,
    /// Null until there is a certificate.
    #[schema(required, value_type = Option<String>, format = DateTime)]
    pub expires_at: Option<Timestamp>,
    /// Null during the first attempt.
    #[schema(required, value_type = Option<String>, format = DateTime)]
    pub next_attempt_at: Option<Timestamp>,
    /// Why the latest attempt failed.
    #[schema(required)]
    pub failure: Option<String>,
}
