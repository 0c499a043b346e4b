//! `agentwire backup` and `agentwire restore`: where the archive goes and comes from, and what is said about it.

use std::{
    fs::File,
    io::{self, IsTerminal},
    os::fd::AsFd,
    path::{Path, PathBuf},
};

use agentwire_backup::{Site, Summary};
use agentwire_client::print::{self, Out};
use anyhow::{Context, bail, ensure};
use clap::Args;

use super::Location;

const STANDARD_STREAM: &str = "-";

#[derive(Args)]
#[command(after_help = "Examples:
  sudo agentwire backup /var/backups/agentwire.tar.gz
  sudo agentwire backup - | age -r age1example > agentwire.tar.gz.age")]
pub struct Backup {
    /// The archive to make, or - for standard output. It holds every user's files and secrets
    file: PathBuf,
    /// Leave out the users' homes
    #[arg(long)]
    database_only: bool,
    #[command(flatten)]
    location: Location,
}

#[derive(Args)]
#[command(after_help = "Examples:
  sudo agentwire restore /var/backups/agentwire.tar.gz
  DATABASE_URL=postgres://db.example.com/agentwire agentwire restore --database-only database.tar.gz")]
pub struct Restore {
    /// The archive, or - for standard input
    file: PathBuf,
    /// Fill an empty database, and leave the data directory's keys and homes as they are
    #[arg(long)]
    database_only: bool,
    #[command(flatten)]
    location: Location,
}

fn site(location: Location, database_only: bool) -> anyhow::Result<Site> {
    let config = location.load()?;
    let key_file = config.kubernetes()?.map(|(_, key_file)| key_file);
    if key_file.is_some() && !database_only {
        print::warn("on Kubernetes the homes are volumes, which this does not reach; use snapshots for them");
    }
    let database_only = database_only || key_file.is_some();
    Ok(Site { sandbox: config.sandbox_settings()?, database: config.database()?, key_file, database_only })
}

impl Backup {
    pub fn run(self, out: Out) -> anyhow::Result<()> {
        let (site, name) = (site(self.location, self.database_only)?, self.file.display());
        if self.file == Path::new(STANDARD_STREAM) {
            ensure!(!io::stdout().is_terminal(), "an archive is not for a terminal; redirect it, or name a file");
            // Rust's own handle looks for line breaks.
            let summary = agentwire_backup::backup(&site, File::from(io::stdout().as_fd().try_clone_to_owned()?))?;
            print::note(&describe("Backed up", &summary));
            return Ok(());
        }
        ensure!(self.file.symlink_metadata().is_err(), "{name} exists; choose another name, or remove it");
        let path = std::path::absolute(&self.file)?;
        let directory =
            path.parent().unwrap_or(&path).canonicalize().with_context(|| format!("cannot write {name}"))?;
        let sandbox = &site.sandbox;
        let mut shown = [&sandbox.data_dir, &sandbox.tools_dir].into_iter().chain(&sandbox.mounts);
        if let Some(dir) = shown.find(|dir| dir.canonicalize().is_ok_and(|dir| directory.starts_with(dir))) {
            bail!("{name} lies in {}, where users might reach it; choose another place", dir.display());
        }
        // Only its owner can read it, and it gets its name once it is whole.
        let draft = tempfile::Builder::new().prefix("agentwire-").suffix(".partial").tempfile_in(&directory);
        let draft = draft.with_context(|| format!("cannot write {name}"))?;
        let summary = agentwire_backup::backup(&site, draft.as_file())?;
        draft.as_file().sync_all().with_context(|| format!("cannot write {name}"))?;
        draft.persist_noclobber(&path).with_context(|| format!("cannot write {name}"))?;
        File::open(directory)?.sync_all()?;
        let text = describe("Backed up", &summary);
        out.show(&summary, || text)
    }
}

impl Restore {
    pub fn run(self, out: Out) -> anyhow::Result<()> {
        let site = site(self.location, self.database_only)?;
        let input = if self.file == Path::new(STANDARD_STREAM) {
            ensure!(!io::stdin().is_terminal(), "an archive does not come from a terminal; pipe it in, or name a file");
            File::from(io::stdin().as_fd().try_clone_to_owned()?)
        } else {
            File::open(&self.file).with_context(|| format!("cannot read {}", self.file.display()))?
        };
        let summary = agentwire_backup::restore(site, input)?;
        let text = describe("Restored", &summary);
        out.show(&summary, || format!("{text} Start the server to go on."))
    }
}

/// Prints the warnings, too.
fn describe(verb: &str, summary: &Summary) -> String {
    let Summary { users, rows, homes, files, bytes, warnings, more_warnings } = summary;
    warnings.iter().for_each(|warning| print::warn(warning));
    if *more_warnings > 0 {
        print::warn(&format!("and {more_warnings} more"));
    }
    let count = |number: u64, noun: &str| format!("{number} {noun}{}", if number == 1 { "" } else { "s" });
    let database = format!("{verb} the database ({}, {})", count(*users as u64, "user"), count(*rows, "row"));
    match *homes as u64 {
        0 => format!("{database}, and no homes."),
        homes => {
            format!(
                "{database} and {} ({}, {:.1} MB).",
                count(homes, "home"),
                count(*files, "file"),
                *bytes as f64 / 1e6
            )
        }
    }
}
