//! Bodies of the public HTTP API and of its event stream.

mod account;
mod agent;
mod audit;
mod conversation;
mod event;
mod external;
mod instance;
mod limits;
mod notification;
mod permission;
mod project;
mod recipe;
mod review;
mod rule;
mod sharing;
mod sign_in;
mod stored_rule;
mod system;
mod usage_report;
mod webhook;

pub use account::*;
pub use agent::*;
pub use audit::*;
pub use conversation::*;
pub use event::*;
pub use external::*;
pub use instance::*;
pub use limits::*;
pub use notification::*;
pub use permission::*;
pub use project::*;
pub use recipe::*;
pub use review::*;
pub use rule::*;
use serde::{Deserialize, Serialize};
pub use sharing::*;
pub use sign_in::*;
pub use stored_rule::*;
pub use system::*;
pub use usage_report::*;
use utoipa::ToSchema;
use uuid::Uuid;
pub use webhook::*;

pub type Timestamp = chrono::DateTime<chrono::Utc>;

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Named {
    pub id: Uuid,
    pub name: String,
}

impl Named {
    pub fn of(id: Option<Uuid>, name: Option<String>) -> Option<Self> {
        Some(Self { id: id?, name: name? })
    }
}

/// One page of a list.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Page<T> {
    pub items: Vec<T>,
    /// Pass it as `cursor` for the next page. Null on the last page.
    #[schema(required)]
    pub next_cursor: Option<String>,
}

/// An RFC 9457 error, sent as `application/problem+json`.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Problem {
    pub title: String,
    pub status: u16,
    /// A stable name for the kind of error.
    pub code: String,
    /// The cause, for a person.
    pub detail: String,
    /// With `already_settled`: the request with its standing outcome.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub request: Option<Box<PermissionRequest>>,
}
