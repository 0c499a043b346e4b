//! A person's devices and ntfy topic, what they want to be told, and what they are looking at.

use agentwire_protocol::api::{Channel, NotificationPreferences, Occasion};
use serde_json::json;
use sqlx::{PgConnection, PgPool};
use uuid::Uuid;

use super::{Word, audit::Entry, unwrap_words};
use crate::{
    authorize::{Authorized, ManageAccount, Owner, Recipient},
    error::{Code, Error, Result},
};

const MAX_DEVICES: i64 = 20;
/// The portal repeats itself every 20 seconds, and one call may be lost.
const LOOKING_SECONDS: f64 = 45.0;

/// Newest first. The one without a login is ntfy.
pub async fn channels(db: &PgPool, by: &Authorized<ManageAccount>) -> Result<Vec<Channel>> {
    let channels = sqlx::query_as!(
        Channel,
        "SELECT id, name, login_id, delivered_at, failure FROM destinations
         WHERE user_id = $1 AND channel <> 'webhook' ORDER BY id DESC",
        by.user_id(),
    );
    Ok(channels.fetch_all(db).await?)
}

pub struct NewChannel<'a> {
    pub name: &'a str,
    /// The audit log gets no more of the address, whose path is a secret.
    pub host: &'a str,
    pub sealed_target: Vec<u8>,
    /// For push: the login that it belongs to, and the hash of its endpoint.
    pub subscription: Option<(Uuid, Vec<u8>)>,
}

/// Takes the place of the login's subscription, or of the user's topic, and of what was queued for it.
pub async fn set_channel(db: &PgPool, by: &Authorized<ManageAccount>, new: NewChannel<'_>) -> Result<Channel> {
    let (login, endpoint_hash) = new.subscription.unzip();
    let kind = if login.is_some() { "push" } else { "ntfy" };
    let mut transaction = db.begin().await?;
    lock_destinations(&mut transaction, by).await?;
    // A browser has one subscription, whoever signs in there, so it stops speaking for an earlier login.
    sqlx::query!(
        "DELETE FROM destinations WHERE login_id = $2 OR endpoint_hash = $3 OR user_id = $1 AND channel = 'ntfy' AND $2 IS NULL",
        by.user_id(),
        login,
        endpoint_hash,
    )
    .execute(&mut *transaction)
    .await?;
    let channel = sqlx::query_as!(
        Channel,
        "INSERT INTO destinations (id, user_id, channel, sealed_target, login_id, endpoint_hash, name)
         SELECT $1, $2, $3, $4, $5, $6, $7
         WHERE $3 = 'ntfy' OR (SELECT count(*) FROM destinations WHERE user_id = $2 AND channel = 'push') < $8
         RETURNING id, name, login_id, delivered_at, failure",
        Uuid::now_v7(),
        by.user_id(),
        kind,
        new.sealed_target,
        login,
        endpoint_hash,
        new.name,
        MAX_DEVICES,
    );
    let full = || Error::new(Code::LimitReached, format!("You have {MAX_DEVICES} devices. Remove one first."));
    let channel = channel.fetch_optional(&mut *transaction).await?.ok_or_else(full)?;
    let details = json!({"kind": kind, "name": new.name, "host": new.host});
    Entry::by(by, "channel.added", channel.id, details).record(&mut *transaction).await?;
    transaction.commit().await?;
    Ok(channel)
}

/// Held to count or replace a user's destinations.
pub(super) async fn lock_destinations(transaction: &mut PgConnection, by: &Authorized<ManageAccount>) -> Result<()> {
    sqlx::query!("SELECT id FROM users WHERE id = $1 FOR NO KEY UPDATE", by.user_id()).fetch_one(transaction).await?;
    Ok(())
}

pub async fn remove_channel(db: &PgPool, by: &Authorized<ManageAccount>, id: Uuid) -> Result<()> {
    let mut transaction = db.begin().await?;
    let removed = sqlx::query!(
        "DELETE FROM destinations WHERE user_id = $1 AND id = $2 AND channel <> 'webhook' RETURNING channel, name",
        by.user_id(),
        id,
    );
    let removed = removed.fetch_optional(&mut *transaction).await?.ok_or_else(|| Error::not_found("channel"))?;
    let details = json!({"kind": removed.channel, "name": removed.name});
    Entry::by(by, "channel.removed", id, details).record(&mut *transaction).await?;
    Ok(transaction.commit().await?)
}

pub async fn preferences(db: &PgPool, of: &impl Owner) -> Result<NotificationPreferences> {
    let row = sqlx::query!(
        r#"SELECT occasions AS "occasions!: Vec<Word<Occasion>>", show_details AS "show_details!",
                  escalate_after AS "escalate_after!"
           FROM notification_preferences WHERE user_id = $1"#,
        of.owner_id(),
    );
    let row = row.fetch_one(db).await?;
    Ok(NotificationPreferences {
        occasions: unwrap_words(row.occasions),
        show_details: row.show_details,
        escalate_after: row.escalate_after.unsigned_abs(),
    })
}

pub async fn set_preferences(db: &PgPool, by: &Authorized<ManageAccount>, new: &NotificationPreferences) -> Result<()> {
    sqlx::query!(
        "INSERT INTO notification_choices (user_id, occasions, show_details, escalate_after) VALUES ($1, $2, $3, $4)
         ON CONFLICT (user_id) DO UPDATE SET occasions = $2, show_details = $3, escalate_after = $4",
        by.user_id(),
        &new.occasions.iter().map(Occasion::to_string).collect::<Vec<_>>(),
        new.show_details,
        new.escalate_after.cast_signed(),
    )
    .execute(db)
    .await?;
    Ok(())
}

/// One tab has the focus at a time, and the goodbye of the one that lost it may arrive after the other's hello.
pub async fn set_looking(db: &PgPool, login: Uuid, tab: &str, instances: &[Uuid]) -> Result<()> {
    sqlx::query!(
        "INSERT INTO lookers (login_id, tab, instance_ids, until)
         SELECT id, $2, $3, now() + make_interval(secs => $4) FROM logins WHERE id = $1 FOR KEY SHARE
         ON CONFLICT (login_id) DO UPDATE SET tab = $2, instance_ids = $3, until = excluded.until
         WHERE lookers.tab = $2 OR cardinality($3::uuid[]) > 0",
        login,
        tab,
        instances,
        LOOKING_SECONDS,
    )
    .execute(db)
    .await?;
    Ok(())
}

/// On any of their devices.
pub async fn is_looking(db: &PgPool, who: Recipient, instance: Uuid) -> Result<bool> {
    let looking = sqlx::query_scalar!(
        r#"SELECT EXISTS (SELECT FROM lookers JOIN logins ON id = login_id
                          WHERE user_id = $1 AND $2 = ANY(instance_ids) AND until > now()) AS "looking!""#,
        who.owner_id(),
        instance,
    );
    Ok(looking.fetch_one(db).await?)
}

pub async fn first_admins_email(db: &PgPool) -> Result<String> {
    let email = sqlx::query_scalar!("SELECT email FROM users WHERE admin ORDER BY disabled, number LIMIT 1");
    Ok(email.fetch_one(db).await?)
}
