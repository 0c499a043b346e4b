//! Sums over the responses of models, with their estimated cost.

use agentwire_protocol::api::{Named, Page, UsageDimension, UsageGroup, UsageReport, UsageTotal};
use chrono::NaiveDate;
use sqlx::PgPool;
use uuid::Uuid;

use super::Window;
use crate::{
    authorize::{Administer, Authorized, OnInstance, ReadUsage, SeeInstances},
    error::Result,
};

/// Planned for its arguments, a report takes the index that they suit, and by day it reads only the page's days.
const BEGIN_PLANNED: &str =
    "BEGIN READ ONLY; SET LOCAL plan_cache_mode = force_custom_plan; SET LOCAL work_mem = '32MB'";

#[derive(Default)]
pub struct Filter<'a> {
    pub from: Option<NaiveDate>,
    pub to: Option<NaiveDate>,
    pub user: Option<Uuid>,
    pub project: Option<Uuid>,
    pub instance: Option<Uuid>,
    pub agent_type: Option<&'a str>,
    pub model: Option<&'a str>,
}

/// Everyone's usage for an admin, and their own for anyone else.
pub async fn report(
    db: &PgPool,
    by: &Authorized<ReadUsage>,
    dimensions: &[UsageDimension],
    filter: &Filter<'_>,
    window: &Window<u32>,
) -> Result<UsageReport> {
    let only_of = by.also::<Administer>().is_none().then(|| by.user_id());
    sums(db, only_of, dimensions, filter, window).await
}

pub async fn of_instance(db: &PgPool, on: &OnInstance<SeeInstances>, window: &Window<u32>) -> Result<UsageReport> {
    let filter = Filter { instance: Some(on.row().id), ..Filter::default() };
    sums(db, Some(on.row().owner_id), &[UsageDimension::Model], &filter, window).await
}

/// The window's key is the number of groups on earlier pages.
async fn sums(
    db: &PgPool,
    only_of: Option<Uuid>,
    dimensions: &[UsageDimension],
    filter: &Filter<'_>,
    window: &Window<u32>,
) -> Result<UsageReport> {
    let skipped = window.after.unwrap_or(0);
    let (total, groups) = tokio::try_join!(
        groups(db, only_of, &[], filter, 0, 1),
        groups(db, only_of, dimensions, filter, skipped, window.rows()),
    )?;
    let Page { items, next_cursor } = window.page(groups, |_| skipped.saturating_add(window.limit), |group| group);
    Ok(UsageReport { items, next_cursor, total: total.first().map(|all| all.total).unwrap_or_default() })
}

struct Row {
    day: Option<NaiveDate>,
    user_id: Option<Uuid>,
    user_name: Option<String>,
    project_id: Option<Uuid>,
    project_name: Option<String>,
    instance_id: Option<Uuid>,
    instance_name: Option<String>,
    agent_type: Option<String>,
    model: Option<String>,
    responses: i64,
    input_tokens: i64,
    output_tokens: i64,
    cache_read_tokens: i64,
    cache_write_tokens: i64,
    cost: Option<f64>,
    unpriced: i64,
}

async fn groups(
    db: &PgPool,
    only_of: Option<Uuid>,
    dimensions: &[UsageDimension],
    filter: &Filter<'_>,
    skipped: u32,
    limit: i64,
) -> Result<Vec<UsageGroup>> {
    use UsageDimension::*;
    let by = |dimension| dimensions.contains(&dimension);
    macro_rules! sum_from {
        ($source:literal) => {
            sqlx::query_as!(
                Row,
                r#"SELECT page.*, (SELECT name FROM users WHERE id = user_id) AS user_name,
                          (SELECT name FROM instances WHERE id = instance_id) AS instance_name
                   FROM (
                       SELECT CASE WHEN $1 THEN day END AS day, CASE WHEN $2 THEN owner_id END AS user_id,
                              CASE WHEN $3 THEN project_id END AS project_id,
                              CASE WHEN $4 THEN instance_id END AS instance_id,
                              CASE WHEN $5 THEN agent_type END AS agent_type, CASE WHEN $6 THEN model END AS model,
                              max(project_name) FILTER (WHERE $3) AS project_name,
                              sum(responses)::bigint AS "responses!", sum(input_tokens)::bigint AS "input_tokens!",
                              sum(output_tokens)::bigint AS "output_tokens!",
                              sum(cache_read_tokens)::bigint AS "cache_read_tokens!",
                              sum(cache_write_tokens)::bigint AS "cache_write_tokens!",
                              sum(cost)::float8 AS cost,
                              coalesce(sum(responses) FILTER (WHERE cost IS NULL), 0)::bigint AS "unpriced!"
                       FROM ("# + $source + r#") used
                       WHERE day BETWEEN coalesce($8::date, '-infinity') AND coalesce($9::date, 'infinity')
                         AND ($7::uuid IS NULL OR owner_id = $7) AND ($10::uuid IS NULL OR owner_id = $10)
                         AND ($11::uuid IS NULL OR project_id = $11) AND ($12::uuid IS NULL OR instance_id = $12)
                         AND ($13::text IS NULL OR agent_type = $13) AND ($14::text IS NULL OR model = $14)
                       GROUP BY 1, 2, 3, 4, 5, 6
                       ORDER BY 1 DESC, sum(input_tokens + output_tokens + cache_read_tokens + cache_write_tokens) DESC,
                                2, 3, 4, 5, 6
                       OFFSET $15 LIMIT $16
                   ) page"#,
                by(Day),
                by(User),
                by(Project),
                by(Instance),
                by(Agent),
                by(Model),
                only_of,
                filter.from,
                filter.to,
                filter.user,
                filter.project,
                filter.instance,
                filter.agent_type,
                filter.model,
                i64::from(skipped),
                limit,
            )
        };
    }
    let of_each_user = by(User) && only_of.or(filter.user).is_none();
    let needs_detail = filter.project.is_some() || by(Project) || by(Instance);
    let totals = || {
        sum_from!(
            "SELECT * FROM priced_totals WHERE owner_id = coalesce($7::uuid, $10::uuid, '00000000-0000-0000-0000-000000000000')
                                           AND monthly = (NOT $1::boolean AND $8::date IS NULL AND $9::date IS NULL)"
        )
    };
    let rows = if filter.instance.is_some() {
        sum_from!("SELECT * FROM priced_usage WHERE instance_id = $12::uuid OFFSET 0").fetch_all(db).await?
    } else if needs_detail || of_each_user || by(Day) && filter.from.is_none() {
        let mut transaction = db.begin_with(BEGIN_PLANNED).await?;
        let rows = if needs_detail {
            sum_from!("SELECT * FROM priced_usage").fetch_all(&mut *transaction).await?
        } else if of_each_user {
            let each = sum_from!(
                "SELECT * FROM priced_totals WHERE owner_id <> '00000000-0000-0000-0000-000000000000'
                                               AND monthly = (NOT $1::boolean AND $8::date IS NULL AND $9::date IS NULL)"
            );
            each.fetch_all(&mut *transaction).await?
        } else {
            totals().fetch_all(&mut *transaction).await?
        };
        transaction.commit().await?;
        rows
    } else {
        totals().fetch_all(db).await?
    };
    let groups = rows.into_iter().map(|row| UsageGroup {
        day: row.day,
        user: Named::of(row.user_id, row.user_name),
        project: Named::of(row.project_id, row.project_name),
        instance: Named::of(row.instance_id, row.instance_name),
        agent_type: row.agent_type,
        model: row.model,
        total: UsageTotal {
            responses: row.responses,
            input_tokens: row.input_tokens,
            output_tokens: row.output_tokens,
            cache_read_tokens: row.cache_read_tokens,
            cache_write_tokens: row.cache_write_tokens,
            estimated_cost_usd: row.cost,
            unpriced_responses: row.unpriced,
        },
    });
    Ok(groups.collect())
}
