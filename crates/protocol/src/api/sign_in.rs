use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use super::Timestamp;
use crate::word_enum;

word_enum! {
    /// How a login began. `link` is a set-up, invite or reset link.
    LoginMethod { Password = "password", Link = "link", Sso = "sso", Pairing = "pairing" }
}

/// One signed-in browser or client.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Login {
    pub id: Uuid,
    /// Whether it is the one that asks.
    pub current: bool,
    pub method: LoginMethod,
    /// What the device says it is.
    #[schema(required)]
    pub user_agent: Option<String>,
    /// Where it was last seen.
    #[schema(required)]
    pub address: Option<String>,
    #[schema(value_type = String, format = DateTime)]
    pub created_at: Timestamp,
    /// When it last renewed its access token.
    #[schema(value_type = String, format = DateTime)]
    pub last_seen_at: Timestamp,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct PasswordChange {
    pub current_password: String,
    pub password: String,
}

/// A link that works once. Its secret is the part after `#`, which a browser sends to no server.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct OneTimeLink {
    pub url: String,
    #[schema(value_type = String, format = DateTime)]
    pub expires_at: Timestamp,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct AcceptPairing {
    /// The part of the pairing link after `#`.
    pub secret: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct SsoStatus {
    /// The provider's name, for a button. Null if single sign-on is off.
    #[schema(required)]
    pub provider: Option<String>,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct SsoRedirect {
    /// The provider's page, where the browser goes next.
    pub url: String,
}

/// What the provider sent the browser back with.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct SsoReturn {
    pub code: String,
    pub state: String,
}
