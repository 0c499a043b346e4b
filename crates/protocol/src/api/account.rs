use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use super::Timestamp;
use crate::word_enum;

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct User {
    pub id: Uuid,
    pub email: String,
    pub name: String,
    pub admin: bool,
    /// Offboarded: they cannot sign in, and nothing of theirs runs.
    pub disabled: bool,
    /// An admin has deleted their files since.
    pub files_deleted: bool,
    /// An account for CI, and no person.
    pub service: bool,
    pub has_password: bool,
    /// Connected to an identity at the single sign-on provider.
    pub has_sso: bool,
    #[schema(value_type = String, format = DateTime)]
    pub created_at: Timestamp,
}

/// Who did something.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Person {
    pub id: Uuid,
    pub name: String,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct SignIn {
    pub email: String,
    pub password: String,
}

/// The answer to a sign-in. It also sets the access and refresh cookies.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct SignedIn {
    pub access_token: String,
    /// Seconds until `access_token` expires.
    pub expires_in: u32,
    pub user: User,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct SetupStatus {
    /// True until the first admin exists.
    pub required: bool,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct FirstAdmin {
    /// The part of the set-up link after `#`.
    pub secret: String,
    pub email: String,
    pub name: String,
    pub password: String,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct AcceptInvite {
    /// The part of the invite or reset link after `#`.
    pub secret: String,
    pub password: String,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewUser {
    pub email: String,
    pub name: String,
    /// Without one, the answer has an invite link.
    pub password: Option<String>,
    pub admin: Option<bool>,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct CreatedUser {
    #[serde(flatten)]
    pub user: User,
    /// Where the new user chooses a password. It works once, for seven days.
    #[schema(required)]
    pub invite_url: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct UserChange {
    pub disabled: Option<bool>,
    pub admin: Option<bool>,
}

word_enum! {
    /// What an API token may do. `instances` is shell access as the token's owner.
    Scope { Read = "read", Instances = "instances", Request = "request", Approve = "approve", Admin = "admin" }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewToken {
    pub name: String,
    pub scopes: Vec<Scope>,
    /// 90 days from now by default.
    #[schema(value_type = Option<String>, format = DateTime)]
    pub expires_at: Option<Timestamp>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct ApiToken {
    pub id: Uuid,
    pub name: String,
    pub scopes: Vec<Scope>,
    #[schema(value_type = String, format = DateTime)]
    pub created_at: Timestamp,
    #[schema(value_type = String, format = DateTime)]
    pub expires_at: Timestamp,
    /// Accurate to a minute.
    #[schema(required, value_type = Option<String>, format = DateTime)]
    pub last_used_at: Option<Timestamp>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct CurrentToken {
    /// Null for a login, which may do all that its user may.
    #[schema(required)]
    pub token: Option<ApiToken>,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct CreatedToken {
    #[serde(flatten)]
    pub details: ApiToken,
    /// Shown only here.
    pub token: String,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct VariableValue {
    pub value: String,
}

/// A stored variable. Its value is never read back.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Variable {
    pub name: String,
    #[schema(value_type = String, format = DateTime)]
    pub updated_at: Timestamp,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, ToSchema)]
pub struct FirstSteps {
    /// A shell or an agent's login does not count.
    pub started_agent: bool,
    /// A person, not a rule, has allowed one of the user's requests.
    pub approved: bool,
}
