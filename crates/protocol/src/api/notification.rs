use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use super::Timestamp;
use crate::word_enum;

/// How a person is reached, and when.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Notifications {
    /// The `applicationServerKey` to subscribe with, in base64url.
    pub vapid_public_key: String,
    /// The caller's own login. A device with this `login_id` is the calling browser.
    pub login_id: Uuid,
    /// Browsers with a push subscription, newest first.
    pub devices: Vec<Channel>,
    #[schema(required)]
    pub ntfy: Option<Channel>,
    pub preferences: NotificationPreferences,
}

/// A browser's push subscription, or an ntfy topic.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Channel {
    pub id: Uuid,
    /// A device's name, or the host of the ntfy server.
    pub name: String,
    #[schema(required)]
    pub login_id: Option<Uuid>,
    #[schema(required, value_type = Option<String>, format = DateTime)]
    pub delivered_at: Option<Timestamp>,
    /// Why the latest attempt failed.
    #[schema(required)]
    pub failure: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NotificationPreferences {
    pub occasions: Vec<Occasion>,
    /// Without it, a push names no instance, command or message, and has no buttons.
    pub show_details: bool,
    /// Seconds after which a request of the caller's also notifies the others who may approve it.
    #[schema(minimum = 0, maximum = 86400)]
    pub escalate_after: u32,
}

word_enum! {
    Occasion { Requests = "requests", Questions = "questions", Failures = "failures", Finished = "finished" }
}

/// `endpoint` and `keys` are those of the browser's `PushSubscription`.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewPushSubscription {
    pub name: String,
    pub endpoint: String,
    pub keys: PushKeys,
}

/// Both in base64url.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct PushKeys {
    pub p256dh: String,
    pub auth: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewNtfy {
    /// The topic's address, such as `https://ntfy.example.com/a-long-random-name`.
    pub url: String,
    /// An access token, for a protected topic.
    pub token: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Looking {
    /// Any name for the browser tab. An empty list counts only from the tab that spoke last.
    pub tab: String,
    pub instance_ids: Vec<Uuid>,
}

/// What a push message holds, once decrypted.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct PushMessage {
    pub title: String,
    pub body: String,
    /// The portal page that a tap opens, such as `/approvals/ID`.
    pub path: String,
    /// A request that may be decided from the notification, since `body` is all that it would do.
    #[schema(required)]
    pub decidable: Option<Uuid>,
}
