//! New projects. Each is built beside its place and moved there whole.

use std::{
    fs::{self, File},
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use agentwire_protocol::{
    api::{GitIdentity, Progress},
    runner::{FailureKind, PROJECTS_DIRECTORY, Source},
};
use uuid::Uuid;

use crate::{
    channel::Channel,
    command::{Git, Session, read_all},
    disk,
    error::{Error, Result},
    profile,
    repository::{HEADS, Repository},
};

/// Each report of progress is a write to the database, and an event.
const PROGRESS_PAUSE: Duration = Duration::from_millis(250);
const REPOSITORY: &str = "repository";
const FIRST_BRANCH: &str = "main";

pub fn place(session: &Session, id: Uuid, name: &str) -> PathBuf {
    session.home.join(PROJECTS_DIRECTORY).join(disk::directory_name(name, id))
}

/// An empty directory beside a project, which one job holds at a time. It is removed with all in it when dropped.
pub struct Staging {
    pub path: PathBuf,
    _turn: File,
}

impl Staging {
    pub fn beside(project: &Path) -> Result<Self> {
        let path = project.with_extension("partial");
        loop {
            fs::create_dir_all(&path)?;
            let Ok(turn) = File::open(&path) else { continue };
            turn.lock()?;
            // The job before this one has removed the directory that it held.
            if fs::metadata(&path).ok().map(|now| now.ino()) != Some(turn.metadata()?.ino()) {
                continue;
            }
            if fs::read_dir(&path)?.next().is_none() {
                return Ok(Self { path, _turn: turn });
            }
            // A job died here.
            disk::remove_tree(&path)?;
        }
    }
}

impl Drop for Staging {
    fn drop(&mut self) {
        // What stays is cleared by the next job on this project.
        let _ = disk::remove_tree(&self.path);
    }
}

pub fn project(
    session: &Session,
    channel: &Channel,
    path: &Path,
    source: &Source,
    account: &GitIdentity,
) -> Result<()> {
    let staging = Staging::beside(path)?;
    if path.exists() {
        return Ok(());
    }
    profile::ensure_identity(session, account)?;
    let (git, staged) = (session.git(&staging.path), staging.path.join(REPOSITORY));
    match source {
        Source::Empty => {
            git.run(&["init", "--initial-branch", FIRST_BRANCH, REPOSITORY])?;
            session.git(&staged).run(&["commit", "--allow-empty", "--no-gpg-sign", "--message=Initial commit"])?;
        }
        Source::Remote(url) => {
            channel.cancel_on_hangup(session)?;
            clone(&git.online(), channel, &["--no-checkout", "--origin=origin", "--", url, REPOSITORY])?;
            check_out(session, channel, &staged, "refs/remotes/origin/")?;
        }
        Source::Bundle => {
            channel.receive_into(&mut File::create(staging.path.join("upload.bundle"))?)?;
            // A bare clone makes each of the bundle's branches a branch here.
            // A bundle does not say which branch HEAD was on, so git guesses among those at the same commit.
            let git = git.env("GIT_ALLOW_PROTOCOL", "file").config("init.defaultBranch", FIRST_BRANCH);
            let args = ["--bare", "--origin=origin", "--", "upload.bundle", "repository/.git"];
            clone(&git, channel, &args).map_err(not_a_bundle)?;
            session.git(&staged).run(&["config", "core.bare", "false"])?;
            session.git(&staged).run(&["config", "--remove-section", "remote.origin"])?;
            check_out(session, channel, &staged, HEADS)?;
        }
        Source::Interrupted => {
            return Err(Error::refused("The transfer was cut short when the runner or the server ended. Try again."));
        }
    }
    Ok(fs::rename(staged, path)?)
}

fn not_a_bundle(error: Error) -> Error {
    if error.0.kind == FailureKind::DiskFull {
        return error;
    }
    let said = error.0.detail.find("git said").map_or(&*error.0.detail, |at| &error.0.detail[at..]);
    Error::invalid(format!("This is not a whole git bundle. Make one with `git bundle create FILE --all`.\n{said}"))
}

fn clone(git: &Git, channel: &Channel, args: &[&str]) -> Result<()> {
    with_progress(git, channel, &[&["clone", "--progress", "--no-recurse-submodules"], args].concat())
}

/// HEAD may name a branch that the source lacks, or none. `branches` is where the source's branches are.
///
/// A filter such as Git LFS downloads here, and needs the tokens. A new clone has no filter but the user's own.
fn check_out(session: &Session, channel: &Channel, path: &Path, branches: &str) -> Result<()> {
    let repository = Repository::open(session, path)?;
    let head = repository.commit_of("HEAD")?;
    let (branch, start) = match (repository.branch()?, head) {
        (Some(branch), Some(_)) => (branch, "HEAD".to_owned()),
        (_, head) => {
            let listing =
                repository.text(&["for-each-ref", "--sort=-committerdate", "--format=%(refname)", branches])?;
            let names: Vec<_> = listing.lines().filter_map(|name| name.strip_prefix(branches)).collect();
            let usual = [FIRST_BRANCH, "master"].into_iter().find(|name| names.contains(name));
            match (usual.or(names.first().copied()), head) {
                (Some(name), _) => (name.to_owned(), format!("{branches}{name}")),
                (None, Some(head)) => (FIRST_BRANCH.to_owned(), head),
                (None, None) => {
                    let cure = "Push a first commit to it, or start an empty project and set its remote.";
                    return Err(Error::refused(format!(
                        "The repository is empty: it has no branch to work on. {cure}"
                    )));
                }
            }
        }
    };
    with_progress(
        &repository.git.online(),
        channel,
        &["checkout", "--progress", "--force", "-B", &branch, &start, "--"],
    )
}

fn with_progress(git: &Git, channel: &Channel, args: &[&str]) -> Result<()> {
    let mut reported: Option<Instant> = None;
    let report = |line: &str| {
        if let Some(progress) = parse_progress(line)
            && reported.is_none_or(|at| at.elapsed() > PROGRESS_PAUSE)
        {
            reported = Some(Instant::now());
            channel.progress(progress);
        }
    };
    git.succeeded(git.execute(args, &[], read_all, report)?).map(drop)
}

fn parse_progress(line: &str) -> Option<Progress> {
    let (phase, rest) = line.trim_start_matches("remote: ").split_once(':')?;
    Some(Progress { phase: phase.to_owned(), percent: rest.split_once('%')?.0.trim().parse().ok()? })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn progress_is_a_phase_and_a_percentage() {
        let parsed = |line| parse_progress(line).map(|progress| (progress.phase, progress.percent));
        assert_eq!(parsed("Receiving objects:  45% (9/20), 1.2 MiB | 3 MiB/s"), Some(("Receiving objects".into(), 45)));
        assert_eq!(parsed("remote: Counting objects: 100% (3/3)  "), Some(("Counting objects".into(), 100)));
        assert_eq!(parsed("remote: Enumerating objects: 12"), None);
    }
}
