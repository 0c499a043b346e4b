//! Restoring an archive, wholly or not at all. Nothing that was there before is changed.

use std::{
    collections::HashMap,
    ffi::OsStr,
    fs::File,
    io::{self, BufReader, Read},
    os::unix::{ffi::OsStrExt, fs::OpenOptionsExt},
    path::PathBuf,
};

use agentwire_sandbox::Custody;
use agentwire_server::upkeep::{self, SECRET_FILE};
use anyhow::{Context, ensure};
use flate2::read::GzDecoder;
use serde_json::json;
use sqlx::{Connection, PgConnection};
use tar::{Archive, Entries};
use tokio::runtime::Runtime;

use crate::{
    Site, Summary,
    archive::{Checked, HOMES, Manifest, Part},
    files::{Tree, Unpacker},
    tables::{self, Loading},
    target::Target,
};

const BUFFER_BYTES: usize = 256 << 10;

/// No other thread may exist yet.
pub fn restore(site: Site, input: impl Read) -> anyhow::Result<Summary> {
    let mut archive = Archive::new(BufReader::with_capacity(BUFFER_BYTES, Checked(GzDecoder::new(input))));
    // Reading then goes on to the very end, where gzip has the checksum of the whole.
    archive.set_ignore_zeros(true);
    let mut entries = archive.entries()?;
    let manifest = Manifest::read(entries.next())?;
    let target = Target::claim(site)?;
    let runtime = crate::runtime()?;
    let job = Job { target: &target, manifest: &manifest, runtime: &runtime };
    let restored = target.open(&runtime).and_then(|mut database| {
        let mut transaction = runtime.block_on(database.begin())?;
        let summary = job.read(entries, &mut transaction)?;
        target.flush()?;
        runtime.block_on(transaction.commit())?;
        Ok(summary)
    });
    target.release(&runtime, restored)
}

struct Job<'a> {
    target: &'a Target,
    manifest: &'a Manifest,
    runtime: &'a Runtime,
}

impl Job<'_> {
    fn read(&self, entries: Entries<impl Read>, database: &mut PgConnection) -> anyhow::Result<Summary> {
        let loading = self.runtime.block_on(Loading::begin(database, self.manifest))?;
        let numbers: HashMap<_, _> = self.manifest.users.iter().copied().collect();
        let mut summary = Summary { users: numbers.len(), ..Summary::default() };
        let (mut unpacker, mut is_whole) = (None::<Unpacker>, false);
        for entry in entries {
            let mut entry = entry?;
            let path = &PathBuf::from(OsStr::from_bytes(&entry.path_bytes()));
            match (Part::of(path)?, self.target.empty_site()) {
                (Part::End, _) => is_whole = true,
                (Part::Rows { table }, _) if loading.has(table) => {
                    summary.rows += self.runtime.block_on(loading.copy(database, table, entry))?;
                }
                (Part::Rows { .. }, _) => summary.warn(format!("left out {path:?}: that table is not AgentWire's")),
                (Part::ServerFile(name), Some(custody)) => write_server_file(custody, name, entry)?,
                (Part::ServerFile(SECRET_FILE), None) => self.target.compare_key(entry, &mut summary)?,
                (Part::Tree { area, user }, Some(custody)) => {
                    let name: PathBuf = path.iter().take(2).collect();
                    let mut current = match unpacker.take() {
                        Some(current) if current.tree.name == name => current,
                        earlier => {
                            earlier.map(Unpacker::finish).transpose()?;
                            let number = numbers.get(&user).context("the archive has a home of no user")?;
                            let owner = custody.make_places(user, number.unsigned_abs())?;
                            let (home, runner) = custody.places(user);
                            summary.homes += usize::from(area == HOMES);
                            let root = if area == HOMES { home } else { runner };
                            Unpacker::new(Tree { name, root, user, owner, home: custody.home_as_seen(user) })?
                        }
                    };
                    current.add(path, &mut entry, &mut summary).with_context(|| format!("cannot restore {path:?}"))?;
                    unpacker = Some(current);
                }
                (Part::ServerFile(_) | Part::Tree { .. }, None) => {}
            }
        }
        ensure!(is_whole, "the archive is cut short: the backup that wrote it did not finish");
        unpacker.map(Unpacker::finish).transpose()?;
        if self.target.empty_site().is_some() && !self.manifest.has_homes {
            summary.warn("the archive has no homes, so users start with empty ones".into());
        }
        self.runtime.block_on(self.finish(loading, database))?;
        Ok(summary)
    }

    async fn finish(&self, loading: Loading, database: &mut PgConnection) -> anyhow::Result<()> {
        loading.finish(database, self.manifest).await?;
        if let Some(custody) = self.target.empty_site() {
            tables::relocate_paths(database, |user| custody.home_as_seen(user)).await?;
        }
        let details = json!({"taken_at": self.manifest.created_at, "version": self.manifest.version});
        upkeep::audit(database, "backup.restored", details).await
    }
}

fn write_server_file(custody: &Custody, name: &str, mut content: impl Read) -> anyhow::Result<()> {
    ensure!(upkeep::is_portable(name), "the archive has the server's file {name:?}, which no backup has");
    let path = custody.server_dir().join(name);
    let mut file = custody.as_server(|| Ok(File::options().write(true).create_new(true).mode(0o600).open(path)?))?;
    Ok(io::copy(&mut content, &mut file).map(drop)?)
}
