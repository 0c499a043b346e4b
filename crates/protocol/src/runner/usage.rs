//! What model responses cost.

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::api::{Timestamp, Tokens};

/// Keeps one batch to one quick statement.
pub const MAX_BATCH_RECORDS: usize = 500;

/// One model response.
///
/// It may arrive many times, and from several instances. Count it once for each user, agent type and `key`, for the
/// instance that sent it first. A repeat may know more: take the higher of each bucket, and its cost if it has one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct UsageRecord {
    /// The agent's own id for the response, which resumes and forks keep.
    pub key: String,
    #[schema(value_type = String, format = DateTime)]
    pub at: Timestamp,
    pub model: String,
    pub tokens: Tokens,
    /// The agent's own figure, in US dollars.
    pub cost_usd: Option<f64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct UsageBatch {
    pub id: Uuid,
    /// It may have been deleted since.
    pub instance: Uuid,
    /// Each has a different key.
    pub records: Vec<UsageRecord>,
}
