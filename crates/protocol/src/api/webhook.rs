use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use super::Timestamp;
use crate::word_enum;

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Webhook {
    pub id: Uuid,
    pub name: String,
    /// Null if it was stored under another server key.
    #[schema(required)]
    pub url: Option<String>,
    pub events: Vec<WebhookEvent>,
    /// While this is set, no event is queued for it.
    #[schema(required)]
    pub paused_because: Option<String>,
    #[schema(required, value_type = Option<String>, format = DateTime)]
    pub delivered_at: Option<Timestamp>,
    /// Why the latest attempt failed.
    #[schema(required)]
    pub failure: Option<String>,
    #[schema(value_type = String, format = DateTime)]
    pub created_at: Timestamp,
}

word_enum! {
    WebhookEvent {
        InstanceUpdated = "instance.updated",
        InstanceDeleted = "instance.deleted",
        PermissionRequested = "permission.requested",
        PermissionSettled = "permission.settled",
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewWebhook {
    pub url: String,
    /// The address's host by default.
    pub name: Option<String>,
    /// All of them by default.
    pub events: Option<Vec<WebhookEvent>>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct WebhookChange {
    pub url: Option<String>,
    pub name: Option<String>,
    pub events: Option<Vec<WebhookEvent>>,
    pub paused: Option<bool>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct WebhookWithSecret {
    /// `whsec_...`, for a Standard Webhooks library. It is not shown again.
    pub secret: String,
    #[serde(flatten)]
    pub webhook: Webhook,
}

/// One message to one destination, and how its latest attempt went.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct DeliveryRecord {
    /// Also the event's `id`, and the `webhook-id` header.
    pub id: Uuid,
    /// The event's type.
    #[serde(rename = "type")]
    pub topic: String,
    pub status: DeliveryStatus,
    pub attempts: i32,
    #[schema(required)]
    pub response_status: Option<i32>,
    /// Why it failed, or was skipped.
    #[schema(required)]
    pub detail: Option<String>,
    /// What a webhook was sent.
    #[schema(required)]
    pub body: Option<String>,
    #[schema(value_type = String, format = DateTime)]
    pub created_at: Timestamp,
    #[schema(required, value_type = Option<String>, format = DateTime)]
    pub attempted_at: Option<Timestamp>,
    #[schema(required, value_type = Option<String>, format = DateTime)]
    pub next_attempt_at: Option<Timestamp>,
}

word_enum! {
    DeliveryStatus { Pending = "pending", Delivered = "delivered", Failed = "failed", Skipped = "skipped" }
}
