use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use super::{Instance, PermissionRequest, Project, Timestamp};

/// A text message of the `/api/events` WebSocket. Clients ignore types that they don't know.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Event {
    pub id: Uuid,
    #[schema(value_type = String, format = DateTime)]
    pub at: Timestamp,
    #[serde(flatten)]
    pub body: EventBody,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(tag = "type", content = "data")]
pub enum EventBody {
    /// Comes first, and again whenever events may have been missed. It replaces all that the client holds.
    #[serde(rename = "snapshot")]
    Snapshot(Snapshot),
    /// An instance was created or has changed.
    #[serde(rename = "instance.updated")]
    InstanceUpdated(Box<Instance>),
    /// An instance ran `say`. A snapshot does not repeat it.
    #[serde(rename = "instance.said")]
    InstanceSaid(Saying),
    #[serde(rename = "instance.deleted")]
    InstanceDeleted(Deleted),
    /// A project was created or has changed. A clone's progress comes this way.
    #[serde(rename = "project.updated")]
    ProjectUpdated(Box<Project>),
    #[serde(rename = "project.deleted")]
    ProjectDeleted(Deleted),
    #[serde(rename = "permission.requested")]
    PermissionRequested(Box<PermissionRequest>),
    #[serde(rename = "permission.settled")]
    PermissionSettled(Box<PermissionRequest>),
    /// Sent every 20 seconds, since a browser cannot see pings.
    #[serde(rename = "heartbeat")]
    Heartbeat {},
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Snapshot {
    /// Live instances first, then the newest ended ones, up to 1,000 in all. Of a service account's, its approvers get
    /// only the live ones.
    pub instances: Vec<Instance>,
    /// Newest first.
    pub projects: Vec<Project>,
    /// Pending requests, oldest first.
    pub permissions: Vec<PermissionRequest>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Deleted {
    pub id: Uuid,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Saying {
    pub instance_id: Uuid,
    pub instance_name: String,
    pub text: String,
    /// The `voice` of the project's settings.
    #[schema(required)]
    pub voice: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewSaying {
    pub text: String,
}
