use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use super::{Mode, Named, Offer, Rule, Ruling, Timestamp};
use crate::word_enum;

word_enum! {
    /// A `remembered` rule is a user's too, but came from a card.
    RuleSource { Team = "team", User = "user", Remembered = "remembered" }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct StoredRule {
    pub id: Uuid,
    pub source: RuleSource,
    /// Null for a remembered rule, which rulings name by its id.
    #[schema(required)]
    pub name: Option<String>,
    pub rule: Rule,
    /// The calls that it is about, for a person.
    pub sentence: String,
    /// The only project that it applies in.
    #[schema(required)]
    pub project: Option<Named>,
    /// The only instance that it applies in.
    #[schema(required)]
    pub instance: Option<Named>,
    #[schema(value_type = String, format = DateTime)]
    pub created_at: Timestamp,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewRule {
    /// Cards and the audit log name the rule by it.
    pub name: String,
    pub rule: Rule,
    /// Makes it hold for everyone. Only an admin may.
    #[serde(default)]
    pub team: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct RuleChange {
    pub name: String,
    pub rule: Rule,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Trial {
    /// A shell line. It is never run.
    pub command: String,
    /// By default the instance's, or else `prompted`.
    pub mode: Option<Mode>,
    /// Adds this instance's role limits and remembered rules.
    pub instance_id: Option<Uuid>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct TrialOutcome {
    #[serde(flatten)]
    pub ruling: Ruling,
    /// What its card would offer to remember.
    pub offers: Vec<Offer>,
}
