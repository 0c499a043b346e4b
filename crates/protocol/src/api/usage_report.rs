use chrono::NaiveDate;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Named;
use crate::word_enum;

/// The sums over some responses of models. No token is in two of the counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct UsageTotal {
    pub responses: i64,
    pub input_tokens: i64,
    /// With reasoning.
    pub output_tokens: i64,
    pub cache_read_tokens: i64,
    pub cache_write_tokens: i64,
    /// The agent's own figures, else the admin's prices. Null if no response has either.
    #[schema(required)]
    pub estimated_cost_usd: Option<f64>,
    /// How many of the responses the estimate leaves out.
    pub unpriced_responses: i64,
}

word_enum! {
    UsageDimension {
        Day = "day",
        User = "user",
        Project = "project",
        Instance = "instance",
        Agent = "agent",
        Model = "model",
    }
}

/// The usage of one group. A dimension that is not grouped by is null, and so is the project of work outside any.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct UsageGroup {
    /// In UTC.
    #[schema(required)]
    pub day: Option<NaiveDate>,
    #[schema(required)]
    pub user: Option<Named>,
    #[schema(required)]
    pub project: Option<Named>,
    #[schema(required)]
    pub instance: Option<Named>,
    #[schema(required)]
    pub agent_type: Option<String>,
    #[schema(required)]
    pub model: Option<String>,
    #[serde(flatten)]
    pub total: UsageTotal,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct UsageReport {
    /// The latest day first, then the most tokens.
    pub items: Vec<UsageGroup>,
    #[schema(required)]
    pub next_cursor: Option<String>,
    /// Over all pages.
    pub total: UsageTotal,
}

/// What a million tokens of one model cost, in US dollars.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Price {
    /// Exactly as usage reports name it.
    pub model: String,
    pub input: f64,
    pub output: f64,
    pub cache_read: f64,
    pub cache_write: f64,
}

/// What an instance has cost so far, over all its runs and subagents.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, ToSchema)]
pub struct Cost {
    pub estimated_usd: f64,
    /// False if some of its models have no price, and are left out.
    pub complete: bool,
}
