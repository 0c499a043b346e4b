use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Person;
use crate::word_enum;

/// What each user may take. A limit that is absent does not apply; among one user's own, the team's applies then.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Limits {
    /// Live instances on the server.
    pub instances: Option<u32>,
    /// For all of a user's instances together, where cgroups allow.
    pub memory_mb: Option<u32>,
    /// Processes and threads, for all of a user's instances together, where cgroups allow.
    pub processes: Option<u32>,
    /// A user whose home outgrows this is told. Nothing is refused.
    pub disk_warning_mb: Option<u32>,
    /// An instance that has had no work and no key for this long is stopped.
    pub idle_stop_seconds: Option<u32>,
    /// How long one instance's agent may work, over all its turns.
    pub instance_work_seconds: Option<u32>,
    /// What one instance may cost, by the estimate.
    pub instance_spend_usd: Option<f64>,
    /// How long all of a user's agents may work in a calendar month, in UTC.
    pub monthly_work_seconds: Option<u32>,
    pub monthly_spend_usd: Option<f64>,
}

word_enum! {
    /// A limit that interrupts an agent.
    Cap {
        InstanceWork = "instance_work_seconds",
        InstanceSpend = "instance_spend_usd",
        MonthlyWork = "monthly_work_seconds",
        MonthlySpend = "monthly_spend_usd",
    }
}

/// One user's limits, and what they have taken.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Quota {
    pub user: Person,
    /// Those that apply.
    pub limits: Limits,
    /// Those that an admin has set for this user alone.
    pub own_limits: Limits,
    pub instances: i64,
    pub monthly_work_seconds: f64,
    pub monthly_spend_usd: f64,
    /// Those used this month that have no price, and so count against no spend cap.
    pub unpriced_models: Vec<String>,
    /// As it was last measured. Null without a disk warning.
    #[schema(required)]
    pub disk_mb: Option<i32>,
}
