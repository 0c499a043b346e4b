use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use super::{Person, Timestamp};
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

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct AuditEvent {
    pub id: Uuid,
    #[schema(value_type = String, format = DateTime)]
    pub at: Timestamp,
    /// Such as `login.created` or `permission.granted`.
    pub action: String,
    /// Null when a rule, a deadline or the server acted.
    #[schema(required)]
    pub actor: Option<Person>,
    /// The user, token, instance or request that was acted on.
    #[schema(required)]
    pub subject_id: Option<Uuid>,
    /// The actor's network address.
    #[schema(required)]
    pub address: Option<String>,
    #[schema(value_type = HashMap<String, serde_json::Value>)]
    pub details: serde_json::Value,
}
