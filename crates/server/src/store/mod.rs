//! All SQL, checked at compile time. Functions that act for a caller take a handle from `authorize`.
//!
//! A statement is planned once, for any arguments. So a list has one `UNION` arm for each index that a filter may need,
//! and `owner = ANY(ARRAY[$1]) ORDER BY owner, id` stands where `owner = $1 ORDER BY id` would let Postgres walk all ids
//! in search of one owner's.

pub mod allowances;
pub mod audit;
pub mod audit_log;
pub mod census;
pub mod classifier;
pub mod credentials;
pub mod deliveries;
pub mod delivery_log;
pub mod drafts;
pub mod endings;
pub mod git_tokens;
pub mod housekeeping;
pub mod idempotency;
pub mod identities;
pub mod instances;
pub mod limits;
pub mod links;
pub mod logins;
pub mod news;
pub mod notifications;
pub mod offboarding;
pub mod passwords;
pub mod patrol;
pub mod permissions;
pub mod prices;
pub mod progress;
pub mod projects;
pub mod replicas;
pub mod responses;
pub mod roles;
pub mod rules;
pub mod sayings;
pub mod service_accounts;
pub mod shares;
pub mod tokens;
pub mod usage;
pub mod users;
pub mod variables;
pub mod webhooks;

use std::str::FromStr;

use agentwire_protocol::api::Page;
use serde::Serialize;
use sqlx::{
    Decode, PgConnection, Postgres, Type,
    error::BoxDynError,
    postgres::{PgHasArrayType, PgTypeInfo, PgValueRef},
};

use crate::error::{Error, Result};

/// A text column that holds one of an enum's words.
#[derive(Clone, Copy, Debug)]
pub struct Word<T>(pub T);

impl<T> From<T> for Word<T> {
    fn from(word: T) -> Self {
        Self(word)
    }
}

impl<T> Type<Postgres> for Word<T> {
    fn type_info() -> PgTypeInfo {
        <str as Type<Postgres>>::type_info()
    }
}

impl<T> PgHasArrayType for Word<T> {
    fn array_type_info() -> PgTypeInfo {
        <&str>::array_type_info()
    }
}

impl<T: FromStr<Err: std::error::Error + Send + Sync + 'static>> Decode<'_, Postgres> for Word<T> {
    fn decode(value: PgValueRef<'_>) -> Result<Self, BoxDynError> {
        Ok(Self(value.as_str()?.parse()?))
    }
}

fn unwrap_words<T>(words: Vec<Word<T>>) -> Vec<T> {
    words.into_iter().map(|word| word.0).collect()
}

/// Which part of a list is wanted: up to `limit` items after the one with key `after`.
pub struct Window<K> {
    pub limit: u32,
    pub after: Option<K>,
}

impl<K: ToString> Window<K> {
    /// One row more than a page tells whether there is another.
    fn rows(&self) -> i64 {
        i64::from(self.limit) + 1
    }

    /// Ends the page early, once the items on it take `max_bytes`.
    fn fitting(self, sizes: impl Iterator<Item = i32>, max_bytes: i64) -> Self {
        let mut taken = 0;
        let fitting = sizes.take_while(|&bytes| {
            let has_room = taken < max_bytes;
            taken += i64::from(bytes);
            has_room
        });
        Self { limit: self.limit.min(fitting.count() as u32), ..self }
    }

    fn page<Row, T>(&self, mut rows: Vec<Row>, key: impl Fn(&Row) -> K, item: impl FnMut(Row) -> T) -> Page<T> {
        let more = rows.len() > self.limit as usize;
        rows.truncate(self.limit as usize);
        let next_cursor = rows.last().filter(|_| more).map(|row| key(row).to_string());
        Page { items: rows.into_iter().map(item).collect(), next_cursor }
    }
}

/// Keys of advisory locks, which end with their transaction.
#[derive(Clone, Copy)]
#[repr(i64)]
enum Lock {
    /// Held to count users or admins and act on the count.
    Accounts = 0x6177_0001,
    Expiry = 0x6177_0002,
    Housekeeping = 0x6177_0003,
    Caps = 0x6177_0011,
    Silence = 0x6177_0012,
}

async fn lock(transaction: &mut PgConnection, lock: Lock) -> Result<()> {
    sqlx::query!("SELECT pg_advisory_xact_lock($1)", lock as i64).execute(transaction).await?;
    Ok(())
}

/// For a `json` column. Binding a value would go through `jsonb`, which refuses NULs and reorders keys.
fn json_text(value: &impl Serialize) -> Result<String> {
    serde_json::to_string(value).map_err(Error::internal)
}

/// Makes a runner's or a header's text fit a `text` column.
fn storable(text: &str, max_chars: usize) -> String {
    text.chars().take(max_chars).map(|c| if c == '\0' { char::REPLACEMENT_CHARACTER } else { c }).collect()
}
