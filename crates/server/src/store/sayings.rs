//! What instances have said.

use agentwire_protocol::api::Saying;
use sqlx::PgPool;
use uuid::Uuid;

use crate::{
    authorize::{OnInstance, Owner, Speak},
    error::{Code, Error, Result},
};

/// More than anyone could listen to.
const MAX_PER_MINUTE: i64 = 60;

/// Also drops what the instance said over a minute ago, which every stream has had by then.
pub async fn add(db: &PgPool, on: &OnInstance<Speak>, text: &str) -> Result<()> {
    let added = sqlx::query!(
        r#"WITH old AS (DELETE FROM sayings WHERE instance_id = $2 AND at < now() - interval '1 minute'),
                added AS (
                    INSERT INTO sayings (id, instance_id, text) SELECT $1, $2, $3
                    WHERE (SELECT count(*) FROM sayings WHERE instance_id = $2 AND at >= now() - interval '1 minute') < $4
                    RETURNING id)
           SELECT id, wake_servers('said', id, $5)::text AS woken FROM added"#,
        Uuid::now_v7(),
        on.row().id,
        text,
        MAX_PER_MINUTE,
        on.by().owner_id(),
    );
    let too_often =
        || Error::new(Code::LimitReached, format!("An instance may speak {MAX_PER_MINUTE} times a minute."));
    added.fetch_optional(db).await?.map(drop).ok_or_else(too_often)
}

pub async fn find(db: &PgPool, of: &impl Owner, id: Uuid) -> Result<Option<Saying>> {
    let found = sqlx::query_as!(
        Saying,
        "SELECT instance_id, instances.name AS instance_name, text, instances.voice
         FROM sayings JOIN instances ON instances.id = instance_id
         WHERE sayings.id = $1 AND owner_id = $2",
        id,
        of.owner_id(),
    );
    Ok(found.fetch_optional(db).await?)
}
