//! What the job that enforces limits finds and records. It acts for nobody, so it takes no handle.

use std::collections::HashSet;

use agentwire_protocol::api::{Cap, Limits};
use serde_json::json;
use sqlx::{PgConnection, PgPool, types::Json};
use uuid::Uuid;

use super::{Lock, Word, audit::Entry, lock};
use crate::{error::Result, limits::words};

/// Where the portal shows a user their limits.
const LIMITS_PATH: &str = "/settings/account";
/// Where it names the models that lack a price.
const ADMIN_LIMITS_PATH: &str = "/admin/limits";

/// A live instance that has to be interrupted or stopped.
pub struct Target {
    pub id: Uuid,
    pub owner_id: Uuid,
    pub name: String,
    pub run: i32,
}

pub async fn is_needed(db: &PgPool) -> Result<bool> {
    let any = sqlx::query_scalar!(
        r#"SELECT EXISTS (SELECT FROM user_limits WHERE limits - '{instances, memory_mb, processes}'::text[] <> '{}')
               OR EXISTS (SELECT FROM instances WHERE capped IS NOT NULL) AS "any!""#
    );
    Ok(any.fetch_one(db).await?)
}

/// Brings each instance's `capped` up to date, and tells the owners of those that have just reached a cap.
pub async fn mark_capped(db: &PgPool) -> Result<()> {
    let mut transaction = db.begin().await?;
    lock(&mut transaction, Lock::Caps).await?;
    let changed = sqlx::query!(
        r#"WITH months AS MATERIALIZED (
                    SELECT owner_id, monthly_cap_reached(owner_id) AS cap FROM instances WHERE live GROUP BY owner_id),
                found AS MATERIALIZED (
                    SELECT id, CASE WHEN live THEN coalesce(cap, instance_cap_reached(owner_id, id)) END AS cap
                    FROM instances LEFT JOIN months USING (owner_id)
                    WHERE live AND agent_type <> 'bare' AND NOT login OR capped IS NOT NULL)
           UPDATE instances SET capped = cap, capped_at = CASE WHEN cap IS NOT NULL THEN now() END
           FROM found, user_limits
           WHERE instances.id = found.id AND user_id = owner_id AND capped IS DISTINCT FROM cap
           RETURNING instances.id, owner_id, name, cap AS "cap: Word<Cap>", limits AS "limits!: Json<Limits>""#
    );
    let mut told_of_month = HashSet::new();
    for row in changed.fetch_all(&mut *transaction).await? {
        let Some(Word(cap)) = row.cap else { continue };
        let details = json!({"name": row.name, "limit": cap});
        Entry::of_server(row.owner_id, "instance.capped", row.id, details).record(&mut *transaction).await?;
        if matches!(cap, Cap::InstanceWork | Cap::InstanceSpend) || told_of_month.insert(row.owner_id) {
            let (title, path) = (format!("{} has reached a cap", row.name), format!("/instances/{}", row.id));
            tell(&mut transaction, row.owner_id, &title, &words::reached(cap, &row.limits), &path).await?;
        }
    }
    Ok(transaction.commit().await?)
}

/// Keeps a warning on each live instance whose spend cap misses some of its usage, and tells the admins once a day at most.
pub async fn warn_of_unpriced(db: &PgPool) -> Result<()> {
    let mut transaction = db.begin().await?;
    lock(&mut transaction, Lock::Caps).await?;
    let changed = sqlx::query_scalar!(
        r#"WITH found AS MATERIALIZED (
                    SELECT id, limits ?| '{instance_spend_usd, monthly_spend_usd}'
                               AND EXISTS (SELECT FROM priced_usage WHERE instance_id = instances.id AND cost IS NULL) AS is_missed
                    FROM instances JOIN user_limits ON user_id = owner_id WHERE live)
           UPDATE instances
           SET start_warnings = CASE WHEN is_missed THEN array_append(start_warnings, $1) ELSE array_remove(start_warnings, $1) END
           FROM found WHERE instances.id = found.id AND is_missed <> ($1::text = ANY (start_warnings))
           RETURNING is_missed AS "is_missed!""#,
        words::UNPRICED,
    );
    if changed.fetch_all(&mut *transaction).await?.contains(&true) {
        let admins = sqlx::query_scalar!(
            r#"WITH due AS (UPDATE team SET told_of_unpriced_at = now()
                            WHERE told_of_unpriced_at < now() - interval '1 day' RETURNING only_row)
               SELECT id AS "id!" FROM approvers, due"#
        );
        for admin in admins.fetch_all(&mut *transaction).await? {
            tell(&mut transaction, admin, "A spend cap is not enforced", words::UNPRICED_FOR_ADMINS, ADMIN_LIMITS_PATH)
                .await?;
        }
    }
    Ok(transaction.commit().await?)
}

/// Capped agents that are at work, each with whether it has gone on for `grace_seconds` under its cap.
pub async fn capped_at_work(db: &PgPool, grace_seconds: f64) -> Result<Vec<(Target, bool)>> {
    let rows = sqlx::query!(
        r#"SELECT id, owner_id, name, run, greatest(capped_at, state_since) < now() - make_interval(secs => $1) AS "overdue!"
           FROM instances
           WHERE capped IS NOT NULL AND live AND location = 'hosted' AND state IN ('working', 'pending_approval')"#,
        grace_seconds
    );
    let rows = rows.fetch_all(db).await?.into_iter();
    Ok(rows
        .map(|row| (Target { id: row.id, owner_id: row.owner_id, name: row.name, run: row.run }, row.overdue))
        .collect())
}

/// Instances whose state has been at rest for their idle limit, each with that limit. Only a runner knows of keys.
pub async fn at_rest(db: &PgPool) -> Result<Vec<(Target, u32)>> {
    let rows = sqlx::query!(
        r#"SELECT id, owner_id, name, run, seconds AS "seconds!"
           FROM instances JOIN user_limits ON user_id = owner_id, CAST(limits -> 'idle_stop_seconds' AS integer) seconds
           WHERE live AND location = 'hosted' AND state NOT IN ('working', 'pending_approval')
             AND state_since < now() - make_interval(secs => seconds)
             AND NOT EXISTS (SELECT FROM permission_requests
                             WHERE owner_id = user_id AND status = 'pending' AND instance_id = instances.id)"#
    );
    let rows = rows.fetch_all(db).await?.into_iter().map(|row| {
        (Target { id: row.id, owner_id: row.owner_id, name: row.name, run: row.run }, row.seconds.unsigned_abs())
    });
    Ok(rows.collect())
}

/// Says on the instance, and in the audit log, why it was stopped. Once, however many servers stopped it.
pub async fn note_stop(db: &PgPool, target: &Target, why: &str) -> Result<()> {
    let mut transaction = db.begin().await?;
    if super::instances::explain_stop(&mut *transaction, target.id, target.run, why).await? {
        let details = json!({"name": target.name, "reason": why});
        Entry::of_server(target.owner_id, "instance.stopped", target.id, details).record(&mut *transaction).await?;
    }
    Ok(transaction.commit().await?)
}

/// Takes on one home that is due to be measured. Only a home with a live instance grows.
pub async fn claim_home(db: &PgPool, interval_seconds: f64) -> Result<Option<Uuid>> {
    let user = sqlx::query_scalar!(
        "INSERT INTO homes (user_id)
         SELECT user_id FROM user_limits LEFT JOIN homes USING (user_id)
         WHERE limits ? 'disk_warning_mb' AND (measured_at > now() - make_interval(secs => $1)) IS NOT TRUE
           AND EXISTS (SELECT FROM instances WHERE owner_id = user_id AND live AND location = 'hosted')
         LIMIT 1
         ON CONFLICT (user_id) DO UPDATE SET measured_at = now() WHERE homes.measured_at <= now() - make_interval(secs => $1)
         RETURNING user_id",
        interval_seconds
    );
    Ok(user.fetch_optional(db).await?)
}

/// Warns once each time that the home outgrows its limit.
pub async fn note_home(db: &PgPool, user: Uuid, size_mb: i32) -> Result<()> {
    let mut transaction = db.begin().await?;
    let home = sqlx::query!(
        r#"UPDATE homes SET size_mb = $2, warned = coalesce($2 > most, false)
           FROM homes earlier JOIN user_limits USING (user_id), CAST(limits -> 'disk_warning_mb' AS integer) most
           WHERE homes.user_id = $1 AND earlier.user_id = $1
           RETURNING CASE WHEN homes.warned AND NOT earlier.warned THEN most END AS outgrown"#,
        user,
        size_mb,
    );
    if let Some(limit_mb) = home.fetch_one(&mut *transaction).await?.outgrown {
        let details = json!({"size_mb": size_mb, "limit_mb": limit_mb});
        Entry::of_server(user, "user.disk_warned", user, details).record(&mut *transaction).await?;
        tell(&mut transaction, user, "Disk warning", &words::disk(size_mb, limit_mb), LIMITS_PATH).await?;
    }
    Ok(transaction.commit().await?)
}

/// A service account hears through its approvers.
async fn tell(transaction: &mut PgConnection, owner: Uuid, title: &str, body: &str, path: &str) -> Result<()> {
    sqlx::query!(
        "SELECT notify_user(id, $2, CASE WHEN id = $1 THEN $3 ELSE (SELECT name FROM users WHERE id = $1) || ': ' || $3 END,
                            $4)::text
         FROM (SELECT $1::uuid UNION SELECT user_id FROM service_approvers WHERE account_id = $1) told (id)",
        owner,
        title,
        body,
        path,
    )
    .fetch_all(transaction)
    .await?;
    Ok(())
}
