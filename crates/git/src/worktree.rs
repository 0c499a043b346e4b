//! Listing and adding worktrees.

use std::path::{Path, PathBuf};

use agentwire_protocol::runner::NewWorktree;

use crate::{
    command::{Git, Session, records},
    disk,
    error::Result,
    publish::online_to_origin,
    repository::{HEADS, Repository},
    snapshot::{Snapshot, stage},
};

/// One entry of `git worktree list`. The project's own checkout is the first.
#[derive(Default)]
pub struct Listed {
    pub path: PathBuf,
    /// Absent on a branch without commits.
    pub head: Option<String>,
    pub branch: Option<String>,
}

/// Where we put a project's worktrees. Its user may have added others elsewhere.
pub fn directory_for(session: &Session, project: &Path) -> PathBuf {
    session.home.join("worktrees").join(project.file_name().unwrap_or_default())
}

pub fn list(git: &Git) -> Result<Vec<Listed>> {
    let mut listed: Vec<Listed> = Vec::new();
    for record in records(&git.run(&["worktree", "list", "--porcelain", "-z"])?).map(String::from_utf8_lossy) {
        match (record.split_once(' '), listed.last_mut()) {
            (Some(("worktree", path)), _) => listed.push(Listed { path: path.into(), ..Listed::default() }),
            (Some(("HEAD", id)), Some(last)) if id.bytes().any(|digit| digit != b'0') => last.head = Some(id.into()),
            (Some(("branch", name)), Some(last)) => last.branch = name.strip_prefix(HEADS).map(str::to_owned),
            _ => {}
        }
    }
    Ok(listed)
}

/// A project that git cannot read has nothing checked out.
pub fn checked_out(session: &Session, projects: &[PathBuf]) -> Vec<(PathBuf, String)> {
    let worktrees = projects.iter().flat_map(|project| list(&session.git(project)).unwrap_or_default());
    worktrees.filter(|worktree| worktree.path.is_dir()).filter_map(|one| Some((one.path, one.branch?))).collect()
}

pub fn add(session: &Session, new: &NewWorktree) -> Result<()> {
    let project = Repository::open(session, &new.project)?;
    let turn = project.lock()?;
    if let Some(start) = &new.start {
        project.run(&["branch", "--no-track", "--", &new.branch, start])?;
        // It fails for a branch that origin does not have.
        let _ = project.run(&["branch", &format!("--set-upstream-to=origin/{}", new.branch), "--", &new.branch]);
    }
    // Files come afterwards: a worktree's configuration may differ from the project's, and is disarmed by itself.
    let added = project.run(&["worktree", "add", "--no-checkout", "--", &new.path.to_string_lossy(), &new.branch]);
    drop(turn);
    added.and_then(|_| fill(session, new)).or_else(|error| undo(session, new).and(Err(error)))
}

fn fill(session: &Session, new: &NewWorktree) -> Result<()> {
    // A filter such as Git LFS downloads as it checks out.
    let worktree = online_to_origin(&Repository::open(session, &new.path)?, "--no-push")?;
    let Some(original) = &new.changes_of else {
        return worktree.run(&["read-tree", "--reset", "-u", "HEAD"]).map(drop);
    };
    let snapshot = Snapshot::take(&Repository::open(session, original)?)?;
    // An index with conflicts is no tree, and then nothing is staged in the copy.
    let staged = snapshot.git.text(&["write-tree"]).unwrap_or_else(|_| "HEAD".into());
    stage(&snapshot.git, &snapshot.changes)?;
    worktree.run(&["read-tree", "--reset", "-u", &snapshot.git.text(&["write-tree"])?])?;
    worktree.run(&["read-tree", "--reset", &staged]).map(drop)
}

pub fn undo(session: &Session, new: &NewWorktree) -> Result<()> {
    // The files go first, since git needs room to do the rest.
    disk::remove_tree(&new.path)?;
    let project = Repository::open(session, &new.project)?;
    let _turn = project.lock()?;
    if list(&project)?.iter().any(|worktree| worktree.path == new.path) {
        project.run(&["worktree", "remove", "--force", "--force", "--", &new.path.to_string_lossy()])?;
    }
    if new.start.is_some() && project.commit_of(&format!("{HEADS}{}", new.branch))? == new.start {
        project.run(&["branch", "--delete", "--force", "--", &new.branch])?;
    }
    Ok(())
}
