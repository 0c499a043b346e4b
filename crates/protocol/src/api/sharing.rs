use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use super::{Person, Timestamp};
use crate::word_enum;

word_enum! {
    /// What an owner can give. `drive` is full shell access as the owner, and includes `view`.
    ShareRight { View = "view", Approve = "approve", Drive = "drive" }
}

word_enum! {
    /// What someone may do with an instance. `stop` comes with `drive` and with being an admin. `own` is all the rest.
    InstanceRight { View = "view", Approve = "approve", Drive = "drive", Stop = "stop", Own = "own" }
}

/// Someone whom an instance can be shared with.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Colleague {
    pub id: Uuid,
    pub name: String,
    pub email: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Share {
    pub user: Colleague,
    /// As they were given. `drive` acts as `view` while an admin has it switched off.
    pub rights: Vec<ShareRight>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ShareChange {
    pub rights: Vec<ShareRight>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct SharingPolicy {
    /// Whether a share may give `drive`.
    pub allow_drive: bool,
}

/// An account for a CI job or a bot. It belongs to the team, and acts through API tokens alone.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct ServiceAccount {
    pub id: Uuid,
    pub name: String,
    /// They view all its instances and decide all its requests.
    pub approvers: Vec<Person>,
    pub disabled: bool,
    #[schema(value_type = String, format = DateTime)]
    pub created_at: Timestamp,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewServiceAccount {
    /// Lower-case letters, digits and dashes.
    pub name: String,
    pub approver_ids: Vec<Uuid>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Approvers {
    pub approver_ids: Vec<Uuid>,
}
