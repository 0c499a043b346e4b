//! What a worktree holds that exists nowhere else, and removal that respects it.

use std::{fs, path::Path};

use agentwire_protocol::{
    api::{Sample, Worktree},
    runner::FailureKind,
};

use crate::{
    command::{Session, records},
    create::Staging,
    disk,
    error::{Error, Result},
    repository::Repository,
    snapshot::{Change, Snapshot},
    worktree::{self, Listed},
};

/// Enough to recognise the work.
const SAMPLE_SIZE: usize = 20;
/// Counting stops here, since a project without a remote has its whole history unpushed.
const MAX_COUNTED: &str = "--max-count=1000";
const SUBMODULE_MODE: &str = "160000 ";

pub fn inspect_all(session: &Session, project: &Path) -> Result<Vec<Worktree>> {
    let project = Repository::open(session, project)?;
    let measured = |listed: &Listed| Worktree { disk_bytes: disk::usage(&listed.path), ..inspect(&project, listed) };
    Ok(worktree::list(&project)?.iter().map(measured).collect())
}

pub fn worktree(session: &Session, project: &Path, path: &Path, force: bool) -> Result<()> {
    let project = Repository::open(session, project)?;
    let _turn = project.lock()?;
    // Agents make worktrees of their own in an ignored directory of this one, and those go with it.
    let going: Vec<_> =
        worktree::list(&project)?.into_iter().skip(1).filter(|listed| listed.path.starts_with(path)).collect();
    if !going.iter().any(|listed| listed.path == path) {
        return Err(Error::not_found("There is no such worktree."));
    }
    if !force {
        refuse_to_lose(going.iter().map(|listed| inspect(&project, listed)))?;
    }
    going.iter().try_for_each(|listed| remove(&project, &listed.path))
}

pub fn project(session: &Session, path: &Path, force: bool) -> Result<()> {
    // Waits for a clone, and clears what one has left.
    let staging = Staging::beside(path);
    if path.exists() {
        let emptied = Repository::open(session, path).and_then(|project| {
            let listed = worktree::list(&project)?;
            if !force {
                refuse_to_lose(listed.iter().map(|listed| inspect(&project, listed)))?;
            }
            listed.iter().skip(1).try_for_each(|listed| remove(&project, &listed.path))
        });
        if !force {
            emptied?;
        }
    } else if !force && worktree::directory_for(session, path).read_dir().is_ok_and(|mut left| left.next().is_some()) {
        let detail =
            "The repository is gone, so git cannot say what its worktrees hold. Force the removal to lose them.";
        return Err(Error::new(FailureKind::UnsavedWork, detail));
    }
    disk::remove_tree(&worktree::directory_for(session, path))?;
    // A full disk has no room for the staging directory, and must not stand in the way of making some.
    if let Ok(staging) = &staging {
        let _ = fs::rename(path, staging.path.join("removed"));
    }
    Ok(disk::remove_tree(path)?)
}

fn remove(project: &Repository, path: &Path) -> Result<()> {
    // Elsewhere, git makes sure first that the directory really is this worktree.
    if path.parent() == Some(&worktree::directory_for(project.session, &project.directory)) {
        disk::remove_tree(path)?;
    }
    project.run(&["worktree", "remove", "--force", "--force", "--", &path.to_string_lossy()]).map(drop)
}

fn inspect(project: &Repository, listed: &Listed) -> Worktree {
    let mut worktree = Worktree {
        path: listed.path.to_string_lossy().into_owned(),
        branch: listed.branch.clone(),
        main: listed.path == project.directory,
        missing: !listed.path.exists(),
        disk_bytes: 0,
        uncommitted: Sample::default(),
        unpushed: Sample::default(),
        ignored: Sample::default(),
        problem: None,
        instances: Vec::new(),
    };
    worktree.problem = find_work(project, listed, &mut worktree).err().map(|error| error.0.detail);
    worktree
}

fn find_work(project: &Repository, listed: &Listed, worktree: &mut Worktree) -> Result<()> {
    let mut args = vec!["rev-list", "--oneline", MAX_COUNTED, "--ignore-missing"];
    args.extend(listed.head.as_deref());
    // The path leaves out commits that change nothing, such as a new project's first.
    let whole_project = ["--branches", "refs/stash", "--not", "--remotes", "--full-history", "--", "."];
    args.extend(if worktree.main { &whole_project[..] } else { &["--not", "--remotes", "HEAD", "--"] });
    worktree.unpushed = sample(project.text(&args)?.lines().map(str::to_owned));
    if worktree.missing {
        return Ok(());
    }

    let repository = Repository::open(project.session, &listed.path)?;
    let changes = Snapshot::take(&repository)?.changes;
    let index = repository.run(&["ls-files", "-v", "--stage", "-z"])?;
    let unseen = records(&index).filter_map(|entry| unseen_by_status(&listed.path, &String::from_utf8_lossy(entry)));
    worktree.uncommitted = sample(changes.iter().map(Change::name).chain(unseen));
    let ignored = repository.run(&["ls-files", "--others", "--ignored", "--exclude-standard", "--directory", "-z"])?;
    worktree.ignored = sample(records(&ignored).map(|path| String::from_utf8_lossy(path).into_owned()));
    Ok(())
}

/// An entry of `git ls-files -v --stage` counts as work if it could hold some that a status would not show.
fn unseen_by_status(worktree: &Path, entry: &str) -> Option<String> {
    let (tag, rest) = entry.split_once(' ')?;
    let path = rest.split_once('\t')?.1;
    if rest.starts_with(SUBMODULE_MODE) {
        // Looking into it would run git under its configuration.
        return worktree.join(path).join(".git").exists().then(|| format!("{path}/ (a submodule, not inspected)"));
    }
    let is_overlooked = tag == "S" || tag.starts_with(char::is_lowercase);
    (is_overlooked && worktree.join(path).exists())
        .then(|| format!("{path} (skip-worktree or assume-unchanged, not inspected)"))
}

fn sample(mut all: impl Iterator<Item = String>) -> Sample {
    let first: Vec<_> = all.by_ref().take(SAMPLE_SIZE).collect();
    Sample { count: first.len() + all.count(), first }
}

fn refuse_to_lose(worktrees: impl IntoIterator<Item = Worktree>) -> Result<()> {
    let mut losses = Vec::new();
    for Worktree { path, uncommitted, unpushed, problem, .. } in worktrees {
        for (what, Sample { count, first }) in [("Uncommitted", uncommitted), ("Unpushed", unpushed)] {
            let more = if count > first.len() { format!(", and {} more", count - first.len()) } else { String::new() };
            losses.extend((count > 0).then(|| format!("{what} in {path}: {}{more}.", first.join(", "))));
        }
        losses.extend(problem.map(|problem| format!("Cannot inspect {path}: {problem}")));
    }
    if losses.is_empty() {
        return Ok(());
    }
    let detail =
        format!("There is work that no remote has. Commit and push it, or force the removal.\n{}", losses.join("\n"));
    Err(Error::new(FailureKind::UnsavedWork, detail))
}
