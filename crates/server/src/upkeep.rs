//! What backup and restore need of the server: its database, whether or not a server runs, and its directory.

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::ensure;
use nix::sys::signal::Signal;
use serde_json::Value;
use sqlx::{ConnectOptions, PgConnection};

pub use crate::{database::schema, keys::SECRET_FILE, state_dir::LOCK_FILE};
use crate::{
    database::{self, cluster},
    shutdown::end_process,
    state_dir::StateDir,
    store::audit::Entry,
};

/// Lies in the server's directory from a restore's first change until its last.
pub const RESTORING_FILE: &str = "restoring";
/// Lies there if the last server to start had `DATABASE_URL`.
const EXTERNAL_FILE: &str = ".external-database";

pub struct Database {
    /// Without one, it is the private cluster.
    pub url: Option<String>,
    pub bin_dir: Option<PathBuf>,
}

impl Database {
    /// Makes and starts the private cluster if need be. Nothing is migrated.
    pub async fn connect(&self, state_dir: &Path) -> anyhow::Result<PgConnection> {
        let options = match &self.url {
            Some(url) => database::external(url).await?,
            None => {
                let dir = Arc::new(StateDir::open(state_dir)?);
                let cluster = cluster::Cluster::open(dir, self.bin_dir.as_deref()).await?;
                return Ok(cluster.connect_options().disable_statement_logging().connect().await?);
            }
        };
        Ok(options.disable_statement_logging().connect().await?)
    }
}

/// Writes only a change, so that a full disk does not keep the server from starting.
pub(crate) fn note_database(dir: &StateDir, is_external: bool) -> anyhow::Result<()> {
    match (is_external, dir.join(EXTERNAL_FILE).exists()) {
        (true, false) => dir.replace(EXTERNAL_FILE, ""),
        (false, true) => Ok(fs::remove_file(dir.join(EXTERNAL_FILE))?),
        _ => Ok(()),
    }
}

/// A package's first start, or a move, leaves a private cluster that a command without the variable would take.
pub fn check_private_is_in_use(state_dir: &Path) -> anyhow::Result<()> {
    ensure!(
        !fs::exists(state_dir.join(EXTERNAL_FILE))?,
        "the server last ran on an external database; set DATABASE_URL as it is set for the server. If you mean the \
         private database, first start the server without it"
    );
    Ok(())
}

pub fn cluster_dir(state_dir: &Path) -> PathBuf {
    state_dir.join(cluster::DATA)
}

pub fn cluster_runs(state_dir: &Path) -> bool {
    StateDir::open(state_dir).is_ok_and(|dir| cluster::postmaster(&dir).is_some())
}

pub async fn stop_cluster(state_dir: &Path) -> anyhow::Result<()> {
    let postmaster = cluster::postmaster(&StateDir::open(state_dir)?);
    end_process(postmaster, Signal::SIGINT, "the private database").await.map(drop)
}

pub fn server_runs(state_dir: &Path) -> bool {
    StateDir::open(state_dir).is_ok_and(|dir| dir.lock_holder().is_ok_and(|holder| holder.is_some()))
}

/// No server starts on the directory while the file stays open.
pub fn lock(state_dir: &Path) -> anyhow::Result<File> {
    StateDir::open(state_dir)?.lock()
}

/// Whether a file of the server's directory means anything on another machine: keys and certificates do.
pub fn is_portable(name: &str) -> bool {
    !name.starts_with('.') && !name.starts_with(cluster::DATA) && ![LOCK_FILE, RESTORING_FILE].contains(&name)
}

/// Records in the audit log what someone did on the server's own machine.
pub async fn audit(connection: &mut PgConnection, action: &'static str, details: Value) -> anyhow::Result<()> {
    Ok(Entry { action, owner: None, actor: None, subject: None, address: None, details }.record(connection).await?)
}

pub fn check_is_whole(state_dir: &Path) -> anyhow::Result<()> {
    ensure!(
        !fs::exists(state_dir.join(RESTORING_FILE))?,
        "a restore into this data directory has not finished; let it end, or run `agentwire restore` again"
    );
    Ok(())
}
