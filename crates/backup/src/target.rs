//! Where a restore goes: checked to be empty, kept from servers meanwhile, and emptied again after a failure.

use std::{
    fs::{self, File},
    io::{self, Read},
    path::{Path, PathBuf},
};

use agentwire_sandbox::Custody;
use agentwire_server::upkeep::{self, RESTORING_FILE, SECRET_FILE};
use anyhow::{Context, bail, ensure};
use sqlx::PgConnection;
use tokio::runtime::Runtime;

use crate::{Site, Summary, tables};

/// A volume that was just formatted has it.
const LOST_AND_FOUND: &str = "lost+found";

pub struct Target {
    custody: Custody,
    database: upkeep::Database,
    /// The server's key, where only the database is restored.
    existing_key: Option<PathBuf>,
    /// Set if a private cluster is made for this.
    makes_cluster: bool,
    _lock: Option<File>,
}

impl Target {
    /// No other thread may exist yet.
    pub fn claim(Site { sandbox, database, key_file, database_only }: Site) -> anyhow::Result<Self> {
        let (data_dir, is_private) = (sandbox.data_dir.clone(), database.url.is_none());
        let custody = if database_only {
            Custody::visit(&data_dir)?
        } else {
            check_is_empty(&sandbox)?;
            Custody::prepare(sandbox)?
        };
        let state_dir = custody.server_dir();
        if database_only {
            upkeep::check_is_whole(&state_dir)?;
            let name = data_dir.display();
            ensure!(!is_private || state_dir.exists(), "no server has used {name}; leave out --database-only");
            ensure!(
                !is_private || !upkeep::cluster_dir(&state_dir).exists(),
                "{name} has a private database already; run `agentwire shutdown` and move server/postgres away, or \
                 set DATABASE_URL to an empty one"
            );
        }
        let lock = state_dir.exists().then(|| custody.as_server(|| upkeep::lock(&state_dir))).transpose()?;
        let existing_key = database_only.then(|| key_file.unwrap_or(state_dir.join(SECRET_FILE)));
        Ok(Self { custody, database, existing_key, makes_cluster: is_private, _lock: lock })
    }

    /// The data directory, unless only the database is restored.
    pub fn empty_site(&self) -> Option<&Custody> {
        self.existing_key.is_none().then_some(&self.custody)
    }

    pub fn open(&self, runtime: &Runtime) -> anyhow::Result<PgConnection> {
        let state_dir = self.custody.server_dir();
        if self.empty_site().is_some() {
            self.custody.as_server(|| Ok(File::create(state_dir.join(RESTORING_FILE))?.sync_all()?))?;
            // An earlier restore may have been killed.
            self.clear(runtime)?;
        }
        let mut connection = self.custody.as_server(|| runtime.block_on(self.database.connect(&state_dir)))?;
        runtime.block_on(tables::check_is_empty(&mut connection)).map(|()| connection)
    }

    /// With another key, nobody's stored variables, git tokens or delivery addresses could be read.
    pub fn compare_key(&self, mut archived: impl Read, summary: &mut Summary) -> anyhow::Result<()> {
        let (Some(path), mut text) = (&self.existing_key, String::new()) else { return Ok(()) };
        archived.read_to_string(&mut text)?;
        let cure = format!("the server needs the archive's server/{SECRET_FILE}");
        match self.custody.as_server(|| Ok(fs::read_to_string(path)))? {
            Ok(key) => {
                ensure!(key.trim() == text.trim(), "the archive belongs to another key than this server's; {cure}")
            }
            Err(error) if error.kind() == io::ErrorKind::NotFound => summary.warn(cure),
            Err(error) => return Err(error).context("cannot read the server's key"),
        }
        Ok(())
    }

    /// Puts the files on disk, which must come before the database's commit.
    pub fn flush(&self) -> anyhow::Result<()> {
        for area in self.empty_site().into_iter().flat_map(Custody::areas) {
            nix::unistd::syncfs(File::open(area)?).context("cannot write the files")?;
        }
        Ok(())
    }

    /// Leaves nothing running.
    pub fn release<T>(self, runtime: &Runtime, outcome: anyhow::Result<T>) -> anyhow::Result<T> {
        let tidied = if outcome.is_ok() { self.stop_cluster(runtime) } else { self.clear(runtime) };
        let tidied = tidied.and_then(|()| match self.empty_site() {
            Some(custody) => Ok(fs::remove_file(custody.server_dir().join(RESTORING_FILE))?),
            None => Ok(()),
        });
        match (outcome, tidied) {
            (Ok(value), tidied) => tidied.map(|()| value),
            (Err(error), Ok(())) => Err(error.context("nothing was restored")),
            (Err(error), Err(left)) => Err(error.context(format!("the restore failed, and left files ({left:#})"))),
        }
    }

    fn stop_cluster(&self, runtime: &Runtime) -> anyhow::Result<()> {
        let stop = || runtime.block_on(upkeep::stop_cluster(&self.custody.server_dir()));
        if self.makes_cluster || self.empty_site().is_some() { self.custody.as_server(stop) } else { Ok(()) }
    }

    /// Removes what a restore has made, and nothing else.
    fn clear(&self, runtime: &Runtime) -> anyhow::Result<()> {
        self.stop_cluster(runtime)?;
        let made = match self.empty_site() {
            Some(custody) => custody.areas().iter().flat_map(|area| contents(area)).collect(),
            None if self.makes_cluster => vec![upkeep::cluster_dir(&self.custody.server_dir())],
            None => Vec::new(),
        };
        for path in made {
            let removed = match path.symlink_metadata() {
                Ok(found) if !found.is_dir() => fs::remove_file(&path),
                _ => agentwire_git::remove_tree(&path),
            };
            removed.with_context(|| format!("cannot remove {}", path.display()))?;
        }
        Ok(())
    }
}

/// What in a directory is somebody's data.
fn contents(directory: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(directory).into_iter().flatten().flatten();
    let is_data = |name: &str| ![LOST_AND_FOUND, RESTORING_FILE, upkeep::LOCK_FILE].contains(&name);
    entries.filter(|entry| is_data(&entry.file_name().to_string_lossy())).map(|entry| entry.path()).collect()
}

/// Installed tools and the settings may be there, and so may what an unfinished restore has left.
fn check_is_empty(settings: &agentwire_sandbox::Settings) -> anyhow::Result<()> {
    let data_dir = &settings.data_dir;
    let [server, homes, runners] = Custody::areas_of(data_dir);
    let is_unfinished = server.join(RESTORING_FILE).exists();
    let is_settings =
        |path: &PathBuf| settings.hidden.iter().chain([&settings.tools_dir]).any(|it| it.starts_with(path));
    let foreign = contents(data_dir).into_iter().filter(|path| !Custody::is_part(path) && !is_settings(path));
    let data = [server, homes, runners].into_iter().filter(|_| !is_unfinished).flat_map(|area| contents(&area));
    if let Some(found) = data.chain(foreign).next() {
        bail!(
            "{} is not empty: it has {}. Choose another --data-dir, or run `agentwire shutdown` and move this one away",
            data_dir.display(),
            found.strip_prefix(data_dir)?.display()
        );
    }
    Ok(())
}
