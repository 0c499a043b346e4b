//! A worktree against its base: committed, uncommitted and new files in one comparison.

mod parse;

use std::{collections::HashSet, thread};

use agentwire_protocol::{
    api::{ChangedFile, Diff, FileStatus},
    runner::Comparison,
};

use self::parse::Limits;
use crate::{
    channel::Channel,
    command::Session,
    error::{Error, Result},
    repository::Repository,
    snapshot::{Change, Snapshot, stage},
};

/// A list stays small enough to show at once. Any file of it can be asked for alone.
const LIST: Limits = Limits { files: 3000, file_bytes: 256 << 10, total_bytes: 2 << 20 };
/// Fits a frame after JSON escaping.
const ONE_FILE: Limits = Limits { files: 1, file_bytes: 4 << 20, total_bytes: 4 << 20 };
/// A new file over this size is listed without being read.
const MAX_NEW_FILE_BYTES: u64 = 16 << 20;
/// Counting stops here, since a project without a remote has its whole history unpushed.
const MAX_COUNTED: &str = "--max-count=1000";
const DIFF: [&str; 6] =
    ["diff-index", "--cached", "--find-renames", "--no-ext-diff", "--no-textconv", "--ignore-submodules=dirty"];

pub fn describe(session: &Session, of: &Comparison, only: Option<&str>) -> Result<Diff> {
    let repository = Repository::open(session, &of.path)?;
    let (diff, snapshot) = thread::scope(|scope| {
        let header = scope.spawn(|| header(&repository, of));
        let snapshot = Snapshot::take(&repository);
        (header.join().expect("it does not panic"), snapshot)
    });
    let (mut snapshot, mut diff) = (snapshot?, diff?);
    snapshot.leave_no_objects()?;

    let (new, tracked): (Vec<_>, Vec<_>) = snapshot.changes.iter().partition(|change| change.is_new());
    let is_readable = |change: &&Change| !change.is_repository() && change.size_in(&of.path) <= MAX_NEW_FILE_BYTES;
    let asked_for = new.iter().skip(LIST.files).filter(|change| only.is_some_and(|path| path == change.name()));
    let (readable, unread): (Vec<_>, Vec<_>) =
        new.iter().take(LIST.files).chain(asked_for).copied().partition(is_readable);
    stage(&snapshot.git, tracked.into_iter().chain(readable))?;
    let args = [&DIFF[..], &["--raw", "--numstat", "--patch", "-z", &diff.base_commit, "--"]].concat();
    let limits = if only.is_some() { ONE_FILE } else { LIST };
    (diff.files, diff.truncated) = snapshot.git.stream(&args, |output| Ok(parse::files(output, only, limits)?))?;

    diff.files.extend(unread.into_iter().map(unread_file).filter(|file| only.is_none_or(|path| path == file.path)));
    diff.truncated |= only.is_none() && new.len() > LIST.files;
    let uncommitted: HashSet<_> = snapshot.changes.iter().map(Change::name).collect();
    diff.files.iter_mut().for_each(|file| file.uncommitted = uncommitted.contains(&file.path));
    diff.uncommitted = uncommitted.len();
    Ok(diff)
}

pub fn send_patch(session: &Session, channel: &Channel, of: &Comparison) -> Result<()> {
    let repository = Repository::open(session, &of.path)?;
    let mut snapshot = Snapshot::take(&repository)?;
    let (_, base_commit) = find_base(&repository, of)?;
    snapshot.leave_no_objects()?;
    stage(&snapshot.git, &snapshot.changes)?;
    snapshot.git.stream(&[&DIFF[..], &["--binary", &base_commit, "--"]].concat(), |patch| channel.send_from(patch))
}

/// All but the files.
fn header(repository: &Repository, of: &Comparison) -> Result<Diff> {
    let (base, base_commit) = find_base(repository, of)?;
    let unpushed =
        repository.text(&["rev-list", "--count", MAX_COUNTED, "--ignore-missing", "HEAD", "--not", "--remotes"])?;
    Ok(Diff {
        branch: repository.branch()?,
        base,
        base_commit,
        uncommitted: 0,
        unpushed: unpushed.parse().unwrap_or_default(),
        has_remote: repository.has_remote,
        files: Vec::new(),
        truncated: false,
    })
}

/// The base, and the commit where this worktree left it.
fn find_base(repository: &Repository, of: &Comparison) -> Result<(String, String)> {
    let fork_point = |base: &str| repository.ask(&["merge-base", "--end-of-options", base, "HEAD"]).ok().flatten();
    if let Some(base) = of.base.as_ref().or(of.usual_base.as_ref())
        && let Some(commit) = fork_point(base)
    {
        return Ok((base.clone(), commit));
    }
    let (name, base) = match &of.base {
        Some(base) => (base.clone(), repository.commit_of(base)?),
        None => {
            let default = Repository::open(repository.session, &of.project)?.default_base()?;
            (default.name, Some(default.commit))
        }
    };
    let base = base.ok_or_else(|| Error::invalid(format!("base `{name}` is no branch, tag or commit.")))?;
    // A branch that was deleted by hand, or has a history of its own, is compared with the base as it is.
    Ok((name, fork_point(&base).unwrap_or(base)))
}

fn unread_file(change: &Change) -> ChangedFile {
    ChangedFile {
        path: change.name(),
        old_path: None,
        status: FileStatus::Added,
        binary: true,
        additions: 0,
        deletions: 0,
        uncommitted: true,
        patch: Some(String::new()),
    }
}
