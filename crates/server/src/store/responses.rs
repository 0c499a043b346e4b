//! The responses of models that runners report. Each counts once, however often it arrives.

use agentwire_protocol::{
    api::Tokens,
    runner::{MAX_BATCH_RECORDS, UsageBatch, UsageRecord},
};
use sqlx::PgPool;

use super::storable;
use crate::{
    authorize::{Owner, RunnerOf},
    error::{Error, Result},
};

/// A runner is not trusted. These are far above any real response, and keep every sum in range.
const MAX_TOKENS: u64 = 1_000_000_000;
const MAX_COST_USD: f64 = 1e6;
/// The longest that a model's name may be elsewhere, and more than any id has.
const MAX_NAME_CHARS: usize = 200;

/// A repeat from the same instance may raise the counts and add a cost. One from another instance is ignored.
pub async fn record(db: &PgPool, runner: RunnerOf, batch: &UsageBatch) -> Result<()> {
    if batch.records.len() > MAX_BATCH_RECORDS {
        return Err(Error::invalid(format!("A batch has at most {MAX_BATCH_RECORDS} records.")));
    }
    let records = || batch.records.iter();
    let names =
        |name: fn(&UsageRecord) -> &str| Vec::from_iter(records().map(|record| storable(name(record), MAX_NAME_CHARS)));
    let counts = |count: fn(Tokens) -> u64| {
        Vec::from_iter(records().map(|record| count(record.tokens).min(MAX_TOKENS).cast_signed()))
    };
    let costs =
        Vec::from_iter(records().map(|record| record.cost_usd.filter(|usd| (0.0..=MAX_COST_USD).contains(usd))));
    sqlx::query!(
        "INSERT INTO model_responses AS known
         SELECT DISTINCT ON (key) owner_id, agent_type, key, id, sent.model, least(at, now()), input, output, cache_read,
                cache_write, sent.cost
         FROM instances,
              unnest($3::text[], $4::text[], $5::timestamptz[], $6::bigint[], $7::bigint[], $8::bigint[], $9::bigint[],
                     $10::float8[]) AS sent (key, model, at, input, output, cache_read, cache_write, cost)
         WHERE owner_id = $1 AND id = $2
         ON CONFLICT (owner_id, agent_type, response_id) DO UPDATE
         SET input_tokens = greatest(known.input_tokens, excluded.input_tokens),
             output_tokens = greatest(known.output_tokens, excluded.output_tokens),
             cache_read_tokens = greatest(known.cache_read_tokens, excluded.cache_read_tokens),
             cache_write_tokens = greatest(known.cache_write_tokens, excluded.cache_write_tokens),
             cost_usd = coalesce(excluded.cost_usd, known.cost_usd)
         WHERE known.instance_id = excluded.instance_id",
        runner.owner_id(),
        batch.instance,
        &names(|record| &record.key),
        &names(|record| &record.model),
        &Vec::from_iter(records().map(|record| record.at.max(chrono::DateTime::UNIX_EPOCH))),
        &counts(|tokens| tokens.input),
        &counts(|tokens| tokens.output.saturating_add(tokens.reasoning)),
        &counts(|tokens| tokens.cache_read),
        &counts(|tokens| tokens.cache_write),
        &costs as _,
    )
    .execute(db)
    .await?;
    sqlx::query!(
        "SELECT refresh_costs(ARRAY(SELECT id FROM instances WHERE owner_id = $1 AND id = $2))::text",
        runner.owner_id(),
        batch.instance,
    )
    .fetch_one(db)
    .await?;
    Ok(())
}
