//! Secrets that work once and expire: links to set up, to choose a password, and to pair a phone.

use agentwire_protocol::api::Timestamp;
use chrono::{TimeDelta, Utc};
use serde_json::json;
use sqlx::{PgConnection, PgExecutor, PgPool};
use uuid::Uuid;

use super::{
    audit::Entry,
    idempotency::{Attempt, earlier_id},
};
use crate::{
    authorize::{Authorized, ManageAccount},
    error::{Code, Error, Result},
    keys::{Keys, Purpose, hash_secret},
};

#[derive(Clone, Copy)]
pub enum Link {
    Setup,
    Invite,
    Reset,
    Pairing,
}

/// Whom a link is for, and what it depends on.
#[derive(Clone, Copy, Default)]
pub struct Parties {
    pub user: Option<Uuid>,
    /// The admin, whose links end when they stop being one.
    pub issuer: Option<Uuid>,
    /// The login that shows a pairing code, and that it ends with.
    pub login: Option<Uuid>,
}

pub struct Issued {
    pub link: Link,
    pub secret: String,
    pub expires_at: Timestamp,
}

/// A retried call makes the same secret again, which is therefore never stored.
pub fn secret_for(keys: &Keys, id: Uuid) -> String {
    keys.derive(Purpose::Link, id.as_bytes())
}

impl Link {
    /// An invite and a reset link do the same, so either replaces the other.
    const fn purpose(self) -> &'static str {
        match self {
            Self::Setup => "setup",
            Self::Invite | Self::Reset => "password",
            Self::Pairing => "pairing",
        }
    }

    const fn life(self) -> TimeDelta {
        match self {
            Self::Setup | Self::Reset => TimeDelta::days(1),
            Self::Invite => TimeDelta::days(7),
            // It is shown on a screen, where anyone who passes can scan it.
            Self::Pairing => TimeDelta::minutes(5),
        }
    }

    pub fn url(self, base: &str, secret: &str) -> String {
        let page = match self {
            Self::Setup => "setup",
            Self::Invite => "invite",
            Self::Reset => "reset",
            Self::Pairing => "pair",
        };
        format!("{base}/{page}#{secret}")
    }

    pub fn refusal(self) -> Error {
        let cure = match self {
            Self::Setup => "Sign in, or restart the server for a new link if there is no admin yet.",
            Self::Invite | Self::Reset => "Sign in, or ask an admin for a new one.",
            Self::Pairing => "Show a new code on the device that is signed in.",
        };
        Error::new(Code::InvalidLink, format!("This link is wrong, has expired or was already used. {cure}"))
    }

    /// It replaces the user's earlier link of the same purpose.
    pub async fn issue(self, db: impl PgExecutor<'_>, secret: String, parties: Parties) -> Result<Issued> {
        let expires_at = sqlx::query_scalar!(
            "INSERT INTO one_time_links (secret_hash, purpose, user_id, issued_by, login_id, expires_at)
             VALUES ($1, $2, $3, $4, $5, $6)
             ON CONFLICT (user_id, purpose) DO UPDATE SET secret_hash = $1, issued_by = $4, login_id = $5, expires_at = $6
             RETURNING expires_at",
            hash_secret(&secret),
            self.purpose(),
            parties.user,
            parties.issuer,
            parties.login,
            Utc::now() + self.life(),
        );
        Ok(Issued { link: self, secret, expires_at: expires_at.fetch_one(db).await? })
    }

    /// Issues and audits it, unless an earlier try of the call has.
    pub(super) async fn issue_once(
        self,
        transaction: &mut PgConnection,
        keys: &Keys,
        attempt: Option<&Attempt>,
        parties: Parties,
        entry: Entry,
    ) -> Result<Issued> {
        let id = Uuid::new_v4();
        let Some(earlier) = earlier_id(transaction, attempt, id).await? else {
            entry.record(&mut *transaction).await?;
            return self.issue(transaction, secret_for(keys, id), parties).await;
        };
        let secret = secret_for(keys, earlier);
        let expires_at =
            sqlx::query_scalar!("SELECT expires_at FROM one_time_links WHERE secret_hash = $1", hash_secret(&secret));
        let expires_at = expires_at.fetch_optional(transaction).await?;
        Ok(Issued { link: self, secret, expires_at: expires_at.ok_or_else(|| Error::not_found("link any more"))? })
    }

    /// Uses the link up, unless the transaction is rolled back.
    pub async fn redeem(self, db: impl PgExecutor<'_>, secret: &str) -> Result<Parties> {
        let parties = sqlx::query_as!(
            Parties,
            r#"DELETE FROM one_time_links WHERE secret_hash = $1 AND purpose = $2 AND expires_at > now()
               RETURNING user_id AS "user", issued_by AS issuer, login_id AS login"#,
            hash_secret(secret),
            self.purpose(),
        );
        parties.fetch_optional(db).await?.ok_or_else(|| self.refusal())
    }

    pub(super) async fn withdraw(self, db: impl PgExecutor<'_>, user: Uuid) -> Result<()> {
        let purpose = self.purpose();
        sqlx::query!("DELETE FROM one_time_links WHERE user_id = $1 AND purpose = $2", user, purpose)
            .execute(db)
            .await?;
        Ok(())
    }
}

pub async fn offer_pairing(
    db: &PgPool,
    keys: &Keys,
    by: &Authorized<ManageAccount>,
    attempt: Option<&Attempt>,
) -> Result<Issued> {
    let parties = Parties { user: Some(by.user_id()), issuer: None, login: by.caller().login() };
    let entry = Entry::by(by, "pairing.offered", by.user_id(), json!({}));
    let mut transaction = db.begin().await?;
    let issued = Link::Pairing.issue_once(&mut transaction, keys, attempt, parties, entry).await?;
    transaction.commit().await?;
    Ok(issued)
}

pub async fn withdraw_pairing(db: &PgPool, by: &Authorized<ManageAccount>) -> Result<()> {
    Link::Pairing.withdraw(db, by.user_id()).await
}
