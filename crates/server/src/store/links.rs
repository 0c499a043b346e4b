//! Secrets that work once and expire: the set-up link and invites.

use sqlx::{PgConnection, PgExecutor};
use uuid::Uuid;

use crate::{
    error::{Code, Error, Result},
    keys::hash_secret,
};

#[derive(Clone, Copy)]
pub enum Link {
    Setup,
    Invite,
}

impl Link {
    const fn purpose_and_days(self) -> (&'static str, i32) {
        match self {
            Self::Setup => ("setup", 1),
            Self::Invite => ("invite", 7),
        }
    }

    pub fn refusal(self) -> Error {
        let cure = match self {
            Self::Setup => "Sign in, or restart the server for a new link if there is no admin yet.",
            Self::Invite => "Sign in, or ask an admin.",
        };
        Error::new(Code::InvalidLink, format!("This link is wrong, has expired or was already used. {cure}"))
    }

    pub async fn issue(self, db: impl PgExecutor<'_>, secret: &str, user: Option<Uuid>) -> Result<()> {
        let (purpose, days) = self.purpose_and_days();
        sqlx::query!(
            "INSERT INTO one_time_links (secret_hash, purpose, user_id, expires_at)
             VALUES ($1, $2, $3, now() + make_interval(days => $4))",
            hash_secret(secret),
            purpose,
            user,
            days,
        )
        .execute(db)
        .await?;
        Ok(())
    }

    /// Uses the link up, unless the transaction is rolled back. Returns the user that it was made for.
    pub(super) async fn redeem(self, transaction: &mut PgConnection, secret: &str) -> Result<Option<Uuid>> {
        let user = sqlx::query_scalar!(
            "DELETE FROM one_time_links WHERE secret_hash = $1 AND purpose = $2 AND expires_at > now() RETURNING user_id",
            hash_secret(secret),
            self.purpose_and_days().0,
        );
        user.fetch_optional(transaction).await?.ok_or_else(|| self.refusal())
    }
}
