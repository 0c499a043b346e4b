use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use super::{Named, Person, Timestamp};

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
    /// Whose account or instance it concerns.
    #[schema(required)]
    pub owner: Option<Person>,
    #[schema(required)]
    pub instance: Option<Named>,
    /// The user, token, rule, instance or request that was acted on.
    #[schema(required)]
    pub subject_id: Option<Uuid>,
    /// The caller's network address.
    #[schema(required)]
    pub address: Option<String>,
    /// For a decision: the request's `operation`, its input as `details`, and its `rule` and `reason`. Known secret
    /// values are masked.
    #[schema(value_type = HashMap<String, serde_json::Value>)]
    pub details: serde_json::Value,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Retention {
    /// Older events are removed, and their requests with them. Null keeps them for ever.
    #[serde(deserialize_with = "Option::deserialize")]
    #[schema(required, minimum = 3, maximum = 36500)]
    pub days: Option<u32>,
}
