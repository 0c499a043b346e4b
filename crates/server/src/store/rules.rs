//! The team's rules and each user's, written or remembered.

use agentwire_protocol::api::{Named, Page, Rule, RuleSource, StoredRule, Timestamp};
use serde_json::{Value, json};
use sqlx::{PgConnection, PgPool, types::Json};
use uuid::Uuid;

use super::{
    Window,
    audit::Entry,
    idempotency::{Attempt, earlier_id},
    json_text,
};
use crate::{
    approvals::Mask,
    authorize::{Authorized, Decide, ManageAccount, OnRequest, OnRule, Owner, ReadRules},
    error::{Code, Error, Result},
};

/// For a user, and again for the team. Every tool call is checked against them.
const MAX_RULES: i64 = 1000;

/// Each grows with every change to the rules, and a user's with every change to their secrets too.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Revisions {
    pub team: i64,
    pub user: i64,
}

pub async fn revisions(db: &PgPool, of: &impl Owner) -> Result<Revisions> {
    let revisions = sqlx::query_as!(
        Revisions,
        "SELECT team.policy_revision AS team, users.policy_revision AS user FROM team, users WHERE id = $1",
        of.owner_id()
    );
    Ok(revisions.fetch_one(db).await?)
}

struct Row {
    id: Uuid,
    owner_id: Option<Uuid>,
    name: Option<String>,
    rule: Json<Rule>,
    project_id: Option<Uuid>,
    project_name: Option<String>,
    instance_id: Option<Uuid>,
    instance_name: Option<String>,
    created_at: Timestamp,
}

impl From<Row> for StoredRule {
    fn from(row: Row) -> Self {
        Self {
            id: row.id,
            source: match (row.owner_id, &row.name) {
                (None, _) => RuleSource::Team,
                (Some(_), Some(_)) => RuleSource::User,
                (Some(_), None) => RuleSource::Remembered,
            },
            name: row.name,
            sentence: agentwire_policy::describe(&row.rule.matcher),
            rule: row.rule.0,
            project: Named::of(row.project_id, row.project_name),
            instance: Named::of(row.instance_id, row.instance_name),
            created_at: row.created_at,
        }
    }
}

macro_rules! select_rules {
    ($filter:literal $(, $argument:expr)*) => {
        sqlx::query_as!(
            Row,
            r#"SELECT id, owner_id, name, rule AS "rule: _", project_id, instance_id, created_at,
                      (SELECT name FROM projects WHERE id = rules.project_id) AS project_name,
                      (SELECT name FROM instances WHERE id = rules.instance_id) AS instance_name
               FROM rules WHERE (owner_id = $1 OR owner_id IS NULL) "# + $filter
            $(, $argument)*
        )
    };
}

pub async fn find(db: &PgPool, of: &impl Owner, id: Uuid) -> Result<Option<StoredRule>> {
    Ok(select_rules!("AND id = $2", of.owner_id(), id).fetch_optional(db).await?.map(Into::into))
}

/// The team's and the user's, oldest first.
pub async fn all(db: &PgPool, of: &impl Owner) -> Result<Vec<StoredRule>> {
    Ok(select_rules!("ORDER BY id", of.owner_id()).fetch_all(db).await?.into_iter().map(Into::into).collect())
}

/// Newest first.
pub async fn list(
    db: &PgPool,
    by: &Authorized<ReadRules>,
    source: Option<RuleSource>,
    window: &Window<Uuid>,
) -> Result<Page<StoredRule>> {
    let rows = select_rules!(
        "AND id < $2 AND ($4::text IS NULL OR
                          $4 = CASE WHEN owner_id IS NULL THEN 'team' WHEN name IS NULL THEN 'remembered' ELSE 'user' END)
         ORDER BY id DESC LIMIT $3",
        by.user_id(),
        window.after.unwrap_or(Uuid::max()),
        window.rows(),
        source.map(RuleSource::as_str)
    );
    Ok(window.page(rows.fetch_all(db).await?, |row| row.id, StoredRule::from))
}

/// A rule as a person wrote it.
pub struct Written<'a> {
    pub source: RuleSource,
    pub name: &'a str,
    pub rule: &'a Rule,
    /// For its audit event.
    pub mask: &'a Mask,
}

impl Written<'_> {
    fn logged(&self) -> Value {
        self.mask.value(&json!({"source": self.source, "name": self.name, "rule": self.rule}))
    }
}

/// The id of the new rule, or of the one that an earlier try created.
pub async fn create(
    db: &PgPool,
    by: &Authorized<ManageAccount>,
    attempt: Option<&Attempt>,
    new: &Written<'_>,
) -> Result<Uuid> {
    let (id, owner) = (Uuid::now_v7(), by.rule_owner(new.source)?);
    let mut transaction = db.begin().await?;
    if let Some(earlier) = earlier_id(&mut transaction, attempt, id).await? {
        return Ok(earlier);
    }
    sqlx::query!(
        "INSERT INTO rules (id, owner_id, name, rule) VALUES ($1, $2, $3, $4::text::json)",
        id,
        owner,
        new.name,
        json_text(new.rule)?,
    )
    .execute(&mut *transaction)
    .await?;
    check_room(&mut transaction, owner).await?;
    Entry::by(by, "rule.created", id, new.logged()).record(&mut *transaction).await?;
    transaction.commit().await?;
    Ok(id)
}

pub async fn change(db: &PgPool, on: &OnRule, new: &Written<'_>) -> Result<()> {
    let (id, rule) = (on.rule().id, json_text(new.rule)?);
    let mut transaction = db.begin().await?;
    let update = sqlx::query!("UPDATE rules SET name = $2, rule = $3::text::json WHERE id = $1", id, new.name, rule);
    if update.execute(&mut *transaction).await?.rows_affected() == 0 {
        return Err(Error::not_found("rule"));
    }
    Entry::by(on.by(), "rule.changed", id, new.logged()).record(&mut *transaction).await?;
    Ok(transaction.commit().await?)
}

pub async fn remove(db: &PgPool, on: &OnRule, mask: &Mask) -> Result<()> {
    let StoredRule { id, source, name, rule, .. } = on.rule();
    let mut transaction = db.begin().await?;
    if sqlx::query!("DELETE FROM rules WHERE id = $1", id).execute(&mut *transaction).await?.rows_affected() == 0 {
        return Err(Error::not_found("rule"));
    }
    let logged = mask.value(&json!({"source": source, "name": name, "rule": rule}));
    Entry::by(on.by(), "rule.removed", *id, logged).record(&mut *transaction).await?;
    Ok(transaction.commit().await?)
}

pub struct Remembered {
    pub rule: Rule,
    pub project: Option<Uuid>,
    pub instance: Option<Uuid>,
}

/// Keeps it for the request's owner, unless they have it already.
pub async fn remember(transaction: &mut PgConnection, on: &OnRequest<Decide>, new: &Remembered) -> Result<()> {
    let (id, owner) = (Uuid::now_v7(), Some(on.owner_id()));
    let insert = sqlx::query!(
        "INSERT INTO rules (id, owner_id, rule, project_id, instance_id)
         SELECT $1, $2, $3::text::json, $4, $5
         WHERE ($5::uuid IS NULL OR EXISTS (SELECT FROM instances WHERE id = $5 AND live FOR SHARE))
           AND NOT EXISTS (SELECT FROM rules WHERE owner_id = $2 AND name IS NULL AND rule::text = $3
                                               AND (project_id, instance_id) IS NOT DISTINCT FROM ($4::uuid, $5))",
        id,
        owner,
        json_text(&new.rule)?,
        new.project,
        new.instance,
    );
    if insert.execute(&mut *transaction).await?.rows_affected() == 0 {
        return Ok(());
    }
    check_room(transaction, owner).await?;
    let logged = json!({"rule": new.rule, "project_id": new.project, "instance_id": new.instance});
    Entry { owner, ..Entry::by(on.by(), "rule.remembered", id, logged) }.record(transaction).await
}

/// Call it after the insert, whose trigger locks the owner's revision and so orders racing inserts.
async fn check_room(transaction: &mut PgConnection, owner: Option<Uuid>) -> Result<()> {
    let count =
        sqlx::query_scalar!("SELECT count(*) FROM rules WHERE owner_id = $1 OR owner_id IS NULL AND $1 IS NULL", owner);
    if count.fetch_one(transaction).await? > Some(MAX_RULES) {
        return Err(Error::new(Code::LimitReached, format!("There are {MAX_RULES} rules already. Remove one first.")));
    }
    Ok(())
}
