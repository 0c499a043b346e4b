//! Writing the audit log. Events of permission requests are written by a trigger on their table.

use std::net::IpAddr;

use serde_json::{Value, json};
use sqlx::PgExecutor;
use uuid::Uuid;

use crate::{
    approvals::Mask,
    auth::Credential,
    authorize::{Authorized, OnInstance, Right},
    error::Result,
};

pub struct Entry {
    pub action: &'static str,
    pub owner: Option<Uuid>,
    pub actor: Option<Uuid>,
    pub subject: Option<Uuid>,
    pub address: Option<IpAddr>,
    pub details: Value,
}

impl Entry {
    /// Something that a caller did to what is theirs.
    pub fn by<R: Right>(by: &Authorized<R>, action: &'static str, subject: Uuid, details: Value) -> Self {
        let (owner, actor, details) = (Some(by.user_id()), Some(by.caller().user().id), naming_token(by, details));
        Self { action, owner, actor, subject: Some(subject), address: by.caller().address(), details }
    }

    /// Something that a caller did to an instance, whoever owns it.
    pub fn on<R: Right>(on: &OnInstance<R>, action: &'static str, details: Value) -> Self {
        Self { owner: Some(on.row().owner_id), ..Self::by(on.by(), action, on.row().id, details) }
    }

    /// Something that the server did by itself.
    pub fn of_server(owner: Uuid, action: &'static str, subject: Uuid, details: Value) -> Self {
        Self { action, owner: Some(owner), actor: None, subject: Some(subject), address: None, details }
    }

    /// Something that a user did before they had a credential.
    pub fn of_user(user: Uuid, action: &'static str, subject: Uuid, address: Option<IpAddr>) -> Self {
        let details = json!({});
        Self { action, owner: Some(user), actor: Some(user), subject: Some(subject), address, details }
    }

    /// The email is left out, since people type passwords there.
    pub fn failed_login(user: Option<Uuid>, address: Option<IpAddr>) -> Self {
        Self { action: "login.failed", owner: user, actor: None, subject: user, address, details: json!({}) }
    }

    pub async fn record(self, db: impl PgExecutor<'_>) -> Result<()> {
        sqlx::query!(
            "INSERT INTO audit_events (action, owner_id, actor_id, subject_id, address, details, instance_id)
             VALUES ($1, $2, $3, $4, $5, $6, (SELECT id FROM instances WHERE id = $4))",
            self.action,
            self.owner,
            self.actor,
            self.subject,
            self.address.map(|address| address.to_string()),
            Mask::default().value(&self.details),
        )
        .execute(db)
        .await?;
        Ok(())
    }
}

/// Adds the API token or the instance that acted, if any.
pub fn naming_token<R: Right>(by: &Authorized<R>, mut details: Value) -> Value {
    if let Credential::ApiToken { id, .. } = by.caller().credential() {
        details["api_token_id"] = id.to_string().into();
    }
    if let Some(id) = by.confined_to() {
        details["by_instance"] = id.to_string().into();
    }
    details
}
