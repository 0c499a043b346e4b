//! The limits that admins set, and what each user has taken of them.

use agentwire_protocol::api::{Cap, Limits, Page, Person, Quota};
use serde_json::{Value, json};
use sqlx::{PgConnection, PgExecutor, PgPool, types::Json};
use uuid::Uuid;

use super::{Window, Word, audit::Entry};
use crate::{
    authorize::{Administer, Authorized, Owner, SeeInstances},
    error::{Code, Error, Result},
};

pub async fn of_team(db: &PgPool) -> Result<Limits> {
    Ok(sqlx::query_scalar!(r#"SELECT limits AS "limits: Json<Limits>" FROM team"#).fetch_one(db).await?.0)
}

/// Those that apply to one user: their own, else the team's.
pub async fn of(db: impl PgExecutor<'_>, owner: &impl Owner) -> Result<Limits> {
    let limits = sqlx::query_scalar!(
        r#"SELECT limits AS "limits!: Json<Limits>" FROM user_limits WHERE user_id = $1"#,
        owner.owner_id()
    );
    Ok(limits.fetch_one(db).await?.0)
}

/// Sets one user's own, or else the team's.
pub async fn set(db: &PgPool, by: &Authorized<Administer>, user: Option<Uuid>, limits: &Limits) -> Result<()> {
    let mut transaction = db.begin().await?;
    let update = match user {
        Some(id) => sqlx::query_scalar!(
            "UPDATE users SET limits = jsonb_strip_nulls($2) WHERE id = $1 RETURNING limits",
            id,
            json!(limits)
        ),
        None => sqlx::query_scalar!("UPDATE team SET limits = jsonb_strip_nulls($1) RETURNING limits", json!(limits)),
    };
    let stored: Value = update.fetch_optional(&mut *transaction).await?.ok_or_else(|| Error::not_found("user"))?;
    let (action, whose) = user.map_or(("limits.changed", by.user_id()), |id| ("user.limited", id));
    Entry { owner: Some(whose), ..Entry::by(by, action, whose, stored) }.record(&mut *transaction).await?;
    Ok(transaction.commit().await?)
}

pub async fn quota(db: &PgPool, by: &Authorized<SeeInstances>) -> Result<Quota> {
    let page = quotas_of(db, Some(by.user_id()), &Window { limit: 1, after: None }).await?;
    page.items.into_iter().next().ok_or_else(|| Error::not_found("user"))
}

/// Oldest user first.
pub async fn quotas(db: &PgPool, _by: &Authorized<Administer>, window: &Window<Uuid>) -> Result<Page<Quota>> {
    quotas_of(db, None, window).await
}

async fn quotas_of(db: &PgPool, only: Option<Uuid>, window: &Window<Uuid>) -> Result<Page<Quota>> {
    let rows = sqlx::query!(
        r#"SELECT id, name, users.limits AS "own: Json<Limits>", user_limits.limits AS "limits!: Json<Limits>",
                  work_seconds AS "work_seconds!", spend_usd::float8 AS "spend_usd!",
                  ARRAY(SELECT DISTINCT model FROM priced_totals
                        WHERE holder = users.id AND monthly AND day = this_month() AND cost IS NULL ORDER BY 1) AS "unpriced!",
                  (SELECT count(*) FROM instances WHERE owner_id = users.id AND live AND location = 'hosted') AS "live!",
                  (SELECT size_mb FROM homes WHERE homes.user_id = id AND user_limits.limits ? 'disk_warning_mb') AS disk_mb
           FROM (SELECT id, name, limits FROM users WHERE NOT disabled AND id BETWEEN $1 AND $4 AND id <> $2 ORDER BY id LIMIT $3)
                    users,
                LATERAL (SELECT * FROM user_limits WHERE user_id = id OFFSET 0) user_limits,
                LATERAL (SELECT * FROM month_so_far WHERE user_id = id OFFSET 0) month_so_far
           ORDER BY id"#,
        only.or(window.after).unwrap_or(Uuid::nil()),
        window.after.unwrap_or(Uuid::nil()),
        window.rows(),
        only.unwrap_or(Uuid::max()),
    );
    Ok(window.page(
        rows.fetch_all(db).await?,
        |row| row.id,
        |row| Quota {
            user: Person { id: row.id, name: row.name },
            limits: row.limits.0,
            own_limits: row.own.0,
            instances: row.live,
            monthly_work_seconds: row.work_seconds,
            monthly_spend_usd: row.spend_usd,
            unpriced_models: row.unpriced,
            disk_mb: row.disk_mb,
        },
    ))
}

/// Refuses to make one more instance live, or to start one `again`. Within a transaction the answer holds until its end.
pub async fn check_room(connection: &mut PgConnection, owner: &impl Owner, again: Option<Uuid>) -> Result<()> {
    let Some(most) = of(&mut *connection, owner).await?.instances else {
        return Ok(());
    };
    sqlx::query!("SELECT id FROM users WHERE id = $1 FOR NO KEY UPDATE", owner.owner_id())
        .fetch_one(&mut *connection)
        .await?;
    let live = sqlx::query_scalar!(
        r#"SELECT count(*) AS "count!" FROM instances
           WHERE owner_id = $1 AND live AND location = 'hosted' AND id IS DISTINCT FROM $2"#,
        owner.owner_id(),
        again,
    );
    if live.fetch_one(connection).await? >= most.into() {
        let detail = format!("The limit on your live instances is {most}. Stop one, or ask an admin to raise it.");
        return Err(Error::new(Code::LimitReached, detail));
    }
    Ok(())
}

/// By the sums as they are now. Without an instance, only the month counts.
pub async fn cap_reached(db: &PgPool, owner: &impl Owner, instance: Option<Uuid>) -> Result<Option<Cap>> {
    let cap = sqlx::query_scalar!(
        r#"SELECT coalesce(monthly_cap_reached($1), instance_cap_reached($1, $2)) AS "cap: Word<Cap>""#,
        owner.owner_id(),
        instance,
    );
    Ok(cap.fetch_one(db).await?.map(|cap| cap.0))
}

/// The size of the user's home and its limit, if it was over that when it was last measured.
pub async fn disk_excess(db: &PgPool, owner: &impl Owner) -> Result<Option<(i32, i32)>> {
    let row = sqlx::query!(
        r#"SELECT size_mb AS "size!", (limits -> 'disk_warning_mb')::integer AS "limit!"
           FROM homes JOIN user_limits USING (user_id)
           WHERE user_id = $1 AND size_mb > (limits -> 'disk_warning_mb')::integer"#,
        owner.owner_id()
    );
    Ok(row.fetch_optional(db).await?.map(|row| (row.size, row.limit)))
}
