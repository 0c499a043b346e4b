//! Commit, fetch and push.

use std::path::Path;

use agentwire_protocol::api::{Branches, Committed, GitIdentity, Pushed};

use crate::{
    command::{Session, read_all},
    error::{Error, Result, last_lines},
    profile,
    repository::{HEADS, Repository},
    site,
    snapshot::{Change, Snapshot, stage},
};

pub fn commit(session: &Session, path: &Path, message: &str, account: &GitIdentity) -> Result<Committed> {
    let repository = Repository::open(session, path)?;
    current_branch(&repository)?;
    if repository.lacks_its_filters {
        let cause = "This repository's own git filters are off until you trust the project";
        return Err(Error::refused(format!("{cause}, so files would be committed unfiltered. Trust it first.")));
    }
    let changes = Snapshot::take(&repository)?.changes;
    if let Some(conflict) = changes.iter().find(|change| change.is_conflict()) {
        return Err(Error::refused(format!("{} has a conflict. Resolve it and `git add` it first.", conflict.name())));
    }
    stage(&repository, &changes)?;
    // `git commit` would find that out by a status, which runs git inside submodules.
    let is_unchanged = || repository.run(&["diff-index", "--cached", "--quiet", "HEAD", "--"]).is_ok();
    if changes.iter().all(Change::is_repository) || is_unchanged() {
        return Err(Error::refused("There is nothing to commit."));
    }
    profile::ensure_identity(session, account)?;
    let git = repository.git.clone().with_hooks_if_trusted();
    git.feed(&["commit", "--quiet", "--cleanup=whitespace", "--file=-"], message.as_bytes())?;
    Ok(Committed { commit: repository.text(&["rev-parse", "HEAD"])? })
}

pub fn push(session: &Session, path: &Path) -> Result<Pushed> {
    let repository = with_remote(session, path)?;
    let branch = current_branch(&repository)?;
    // Named in full, so that neither configuration nor a `+` in the name makes it a forced push or another branch's.
    let refspec = format!("{HEADS}{branch}:{HEADS}{branch}");
    let git = repository.git.online().with_hooks_if_trusted().config("remote.origin.mirror", "false");
    let args = ["push", "--set-upstream", "--no-follow-tags", "--recurse-submodules=no", "--", "origin", &refspec];
    let ended = git.execute(&args, &[], read_all, |_| ())?;
    let message = last_lines(&ended.printed);
    git.succeeded(ended)?;
    Ok(Pushed { branch, message })
}

pub fn fetch(session: &Session, project: &Path) -> Result<Branches> {
    let git = with_remote(session, project)?.git.online();
    git.run(&["fetch", "--quiet", "--prune", "--recurse-submodules=no", "origin"])?;
    site::branches(session, project)
}

pub fn set_remote(session: &Session, project: &Path, url: &str) -> Result<()> {
    let repository = Repository::open(session, project)?;
    repository.run(&["remote", if repository.has_remote { "set-url" } else { "add" }, "--", "origin", url]).map(drop)
}

fn with_remote<'a>(session: &'a Session, path: &Path) -> Result<Repository<'a>> {
    Some(Repository::open(session, path)?)
        .filter(|repository| repository.has_remote)
        .ok_or_else(|| Error::refused("The project has no remote named origin. Set one on the project's page."))
}

fn current_branch(repository: &Repository) -> Result<String> {
    let cure = "Finish any rebase, or run `git switch -c NAME` in a shell.";
    repository.branch()?.ok_or_else(|| Error::refused(format!("The worktree is on no branch. {cure}")))
}
