//! The database, as rows. The migrations make the schema again, so an archive fits any version of Postgres.

use std::{
    collections::HashSet,
    io::{Read, Write},
    path::Path,
};

use agentwire_server::upkeep::schema::{self, MIGRATIONS};
use anyhow::{Context, ensure};
use futures_util::TryStreamExt;
use sqlx::{AssertSqlSafe, PgConnection, query, query_as, query_scalar, raw_sql};
use uuid::Uuid;

use crate::{
    archive::{DATABASE, Manifest, Writer},
    files::relocate,
};

/// A tar entry states its size first, so rows are gathered in memory up to this.
const PIECE_BYTES: usize = 8 << 20;
/// Whatever the database's own settings are, values are written one way, and a long copy is not cut off.
const SESSION: &str = "SET IntervalStyle = postgres; SET extra_float_digits = 3; SET statement_timeout = 0; \
                       SET idle_in_transaction_session_timeout = 0";
/// Those of our schema that no extension owns.
const TABLES: &str = "SELECT relname::text FROM pg_class
    WHERE relnamespace = (SELECT oid FROM pg_namespace WHERE nspname = current_schema()) AND relkind = 'r'
      AND NOT EXISTS (SELECT FROM pg_depend WHERE objid = pg_class.oid AND deptype = 'e') ORDER BY 1";
const MIGRATIONS_TABLE: &str = "_sqlx_migrations";

async fn tables(connection: &mut PgConnection) -> sqlx::Result<Vec<String>> {
    query_scalar(TABLES).fetch_all(connection).await
}

fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

async fn run(connection: &mut PgConnection, statements: impl Iterator<Item = String>) -> sqlx::Result<()> {
    raw_sql(AssertSqlSafe(statements.collect::<Vec<_>>().join(";"))).execute(connection).await.map(drop)
}

/// Until [`end_snapshot`], the connection sees one moment, and keeps no server waiting.
pub async fn begin_snapshot(connection: &mut PgConnection, has_homes: bool) -> anyhow::Result<Manifest> {
    raw_sql(SESSION).execute(&mut *connection).await?;
    raw_sql("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY").execute(&mut *connection).await?;
    let migrations = schema::applied(connection).await?;
    ensure!(!migrations.is_empty(), "no AgentWire server has used this database; check DATABASE_URL");
    schema::check(&migrations, "the database")?;
    let sequences = "SELECT sequencename::text, last_value FROM pg_sequences
                     WHERE schemaname = current_schema() AND last_value IS NOT NULL";
    let sequences = query_as(sequences).fetch_all(&mut *connection).await?;
    let users = query_as("SELECT id, number FROM users ORDER BY number").fetch_all(connection).await?;
    Ok(Manifest::new(has_homes, migrations, sequences, users))
}

/// Writes every row, and counts them.
pub async fn end_snapshot(connection: &mut PgConnection, archive: &mut Writer<impl Write>) -> anyhow::Result<u64> {
    let mut count = 0;
    for table in tables(connection).await?.into_iter().filter(|table| table != MIGRATIONS_TABLE) {
        let mut rows = connection.copy_out_raw(&format!("COPY {} TO STDOUT", quoted(&table))).await?;
        for number in 1.. {
            let mut piece = Vec::new();
            let mut is_last = false;
            while piece.len() < PIECE_BYTES && !is_last {
                match rows.try_next().await? {
                    Some(row) => piece.extend_from_slice(&row),
                    None => is_last = true,
                }
                count += u64::from(!is_last);
            }
            if !piece.is_empty() {
                archive.add(format!("{DATABASE}/{table}/{number}"), &piece)?;
            }
            if is_last {
                break;
            }
        }
    }
    raw_sql("COMMIT").execute(connection).await?;
    Ok(count)
}

pub async fn check_is_empty(connection: &mut PgConnection) -> anyhow::Result<()> {
    let count = tables(connection).await?.len();
    ensure!(count == 0, "the database is not empty: it has {count} tables. Restore into one that no server has used");
    Ok(())
}

/// A database that is being filled. It stays empty unless the caller's transaction commits.
pub struct Loading {
    tables: HashSet<String>,
    foreign_keys: Vec<ForeignKey>,
}

/// Its table, name and definition.
type ForeignKey = (String, String, String);

impl Loading {
    /// Makes the archive's schema. Triggers are off, since what they once wrote is among the rows.
    pub async fn begin(connection: &mut PgConnection, manifest: &Manifest) -> anyhow::Result<Self> {
        raw_sql(SESSION).execute(&mut *connection).await?;
        let version = manifest.migrations.last().context("the archive has no schema")?.version;
        MIGRATIONS.run_direct(Some(version), &mut *connection, false).await.context("cannot make the tables")?;
        let tables: HashSet<_> = tables(connection).await?.into_iter().filter(|it| it != MIGRATIONS_TABLE).collect();
        let foreign_keys = "SELECT conrelid::regclass::text, quote_ident(conname), pg_get_constraintdef(oid)
                            FROM pg_constraint WHERE contype = 'f'
                            AND connamespace = (SELECT oid FROM pg_namespace WHERE nspname = current_schema())";
        let foreign_keys: Vec<ForeignKey> = query_as(foreign_keys).fetch_all(&mut *connection).await?;
        let loosen = foreign_keys.iter().map(|(table, name, _)| format!("ALTER TABLE {table} DROP CONSTRAINT {name}"));
        let empty =
            tables.iter().map(|it| format!("ALTER TABLE {0} DISABLE TRIGGER USER; DELETE FROM {0}", quoted(it)));
        run(connection, loosen.chain(empty)).await?;
        Ok(Self { tables, foreign_keys })
    }

    pub fn has(&self, table: &str) -> bool {
        self.tables.contains(table)
    }

    pub async fn copy(&self, connection: &mut PgConnection, table: &str, mut rows: impl Read) -> anyhow::Result<u64> {
        let mut piece = Vec::new();
        rows.read_to_end(&mut piece)?;
        let copy = async {
            let mut copy = connection.copy_in_raw(&format!("COPY {} FROM STDIN", quoted(table))).await?;
            copy.send(piece).await?;
            copy.finish().await
        };
        copy.await.with_context(|| format!("cannot restore the table {table}"))
    }

    /// Checks the foreign keys, and brings the schema up to this version's.
    pub async fn finish(self, connection: &mut PgConnection, manifest: &Manifest) -> anyhow::Result<()> {
        let keys =
            self.foreign_keys.iter().map(|(table, name, it)| format!("ALTER TABLE {table} ADD CONSTRAINT {name} {it}"));
        let tables =
            self.tables.iter().map(|it| format!("ALTER TABLE {0} ENABLE TRIGGER USER; ANALYZE {0}", quoted(it)));
        run(connection, keys.chain(tables)).await.context("the archive's rows do not fit together")?;
        for (name, value) in &manifest.sequences {
            let set = query("SELECT setval(to_regclass(quote_ident($1)), $2)").bind(name).bind(value);
            set.execute(&mut *connection).await?;
        }
        schema::migrate(connection).await
    }
}

/// Makes the paths of projects and instances lie in their owners' homes as those are now seen.
pub async fn relocate_paths(
    connection: &mut PgConnection,
    home_of: impl Fn(Uuid) -> std::path::PathBuf,
) -> anyhow::Result<()> {
    for (table, hosted) in [("projects", "true"), ("instances", "location = 'hosted'")] {
        let all = AssertSqlSafe(format!("SELECT id, owner_id, path FROM {table} WHERE {hosted}"));
        let all: Vec<(Uuid, Uuid, String)> = query_as(all).fetch_all(&mut *connection).await?;
        let moved = all.into_iter().filter_map(|(id, owner, path)| {
            Some((id, relocate(Path::new(&path), owner, &home_of(owner))?.to_str()?.to_owned()))
        });
        let (ids, paths): (Vec<_>, Vec<_>) = moved.unzip();
        let update = format!(
            "UPDATE {table} SET path = moved.path FROM unnest($1::uuid[], $2::text[]) AS moved (id, path)
             WHERE {table}.id = moved.id"
        );
        query(AssertSqlSafe(update)).bind(ids).bind(paths).execute(&mut *connection).await?;
    }
    Ok(())
}
