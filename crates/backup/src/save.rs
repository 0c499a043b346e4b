//! Making an archive. A server may be running, and is not held up.

use std::{
    fs,
    io::Write,
    path::{Path, PathBuf},
};

use agentwire_sandbox::{Custody, RUNNER_STATE_DIR};
use agentwire_server::upkeep::{self, SECRET_FILE};
use anyhow::{Context, ensure};
use serde_json::json;
use sqlx::Connection;

use crate::{
    Site, Summary,
    archive::{HOMES, Manifest, RUNNERS, SERVER, Writer},
    files::pack,
    tables,
};

/// No other thread may exist yet.
pub fn backup(site: &Site, output: impl Write) -> anyhow::Result<Summary> {
    let custody = Custody::visit(&site.sandbox.data_dir)?;
    let (runtime, state_dir) = (crate::runtime()?, custody.server_dir());
    // The rows come first, so that whatever they name is among the files.
    let (mut archive, manifest, mut summary) = custody.as_server(|| {
        upkeep::check_is_whole(&state_dir)?;
        let server_files = server_files(site, &state_dir)?;
        let is_private = site.database.url.is_none();
        ensure!(
            !is_private || upkeep::cluster_dir(&state_dir).exists(),
            "{} has no private database; set DATABASE_URL as it is set for the server",
            site.sandbox.data_dir.display()
        );
        if is_private {
            upkeep::check_private_is_in_use(&state_dir)?;
        }
        let was_stopped = is_private && !upkeep::cluster_runs(&state_dir);
        let saved = runtime.block_on(save_database(site, &state_dir, server_files, output));
        if was_stopped && !upkeep::server_runs(&state_dir) {
            runtime.block_on(upkeep::stop_cluster(&state_dir))?;
        }
        saved
    })?;
    for &(user, _) in manifest.users.iter().filter(|_| manifest.has_homes) {
        let ((home, runner), name) = (custody.places(user), |area: &str| Path::new(area).join(user.to_string()));
        summary.homes += usize::from(pack(&mut archive.tar, &mut summary, &home, &name(HOMES), None)?);
        pack(&mut archive.tar, &mut summary, &runner, &name(RUNNERS), Some(RUNNER_STATE_DIR))?;
    }
    archive.finish().context("cannot write the archive")?;
    Ok(summary)
}

async fn save_database<W: Write>(
    site: &Site,
    state_dir: &Path,
    server_files: Vec<(PathBuf, Vec<u8>)>,
    output: W,
) -> anyhow::Result<(Writer<W>, Manifest, Summary)> {
    let mut connection = site.database.connect(state_dir).await?;
    let manifest = tables::begin_snapshot(&mut connection, !site.database_only).await?;
    let mut archive = Writer::begin(output, &manifest)?;
    for (name, content) in server_files {
        archive.add(Path::new(SERVER).join(name), &content)?;
    }
    let rows = tables::end_snapshot(&mut connection, &mut archive).await.context("cannot back up the database")?;
    let mut summary = Summary { users: manifest.users.len(), rows, ..Summary::default() };
    // A read-only standby is a good place to take a backup from.
    if let Err(error) = upkeep::audit(&mut connection, "backup.taken", json!({"homes": manifest.has_homes})).await {
        summary.warn(format!("the audit log does not show this backup: {error}"));
    }
    connection.close().await?;
    Ok((archive, manifest, summary))
}

fn server_files(site: &Site, state_dir: &Path) -> anyhow::Result<Vec<(PathBuf, Vec<u8>)>> {
    let key = fs::read(site.key_file.clone().unwrap_or(state_dir.join(SECRET_FILE))).with_context(|| {
        let data_dir = site.sandbox.data_dir.display();
        format!(
            "cannot read the key of {data_dir}; give the server's --data-dir, and run this as the user who starts it"
        )
    })?;
    let mut files = vec![(SECRET_FILE.into(), key)];
    for entry in fs::read_dir(state_dir).into_iter().flatten() {
        let entry = entry?;
        let name = entry.file_name();
        if entry.file_type()?.is_file() && name != SECRET_FILE && name.to_str().is_some_and(upkeep::is_portable) {
            files.push((name.into(), fs::read(entry.path())?));
        }
    }
    Ok(files)
}
