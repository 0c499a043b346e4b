//! Commit, fetch and push.

use std::path::Path;

use agentwire_protocol::api::{Branches, Committed, GitIdentity, Pushed};

use crate::{
    command::{Git, Session, read_all},
    error::{Error, Result, last_lines},
    profile,
    repository::{HEADS, Repository},
    site,
    snapshot::{Change, Snapshot, stage},
};

/// Among a repository's git files.
const LFS_OBJECTS: &str = "lfs/objects";

pub fn commit(session: &Session, path: &Path, message: &str, account: &GitIdentity) -> Result<Committed> {
    if !path.try_exists()? {
        return Err(Error::not_found(format!("The directory {} no longer exists.", path.display())));
    }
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
        return Err(Error::refused(Committed::NOTHING));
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
    if !session.trusted && repository.git_directories()?.1.join(LFS_OBJECTS).exists() {
        let cause = "Git LFS sends its files from a hook, and hooks are off until you trust the project";
        return Err(Error::refused(format!("{cause}, so the remote would lack them. Trust it first.")));
    }
    let git = online_to_origin(&repository, "--push")?.with_hooks_if_trusted().config("remote.origin.mirror", "false");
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

/// Hooks and filters inherit the tokens, so those of other hosts stay out. `direction` is `--push` or `--no-push`.
pub fn online_to_origin<'a>(repository: &Repository<'a>, direction: &str) -> Result<Git<'a>> {
    let addresses = match repository.has_remote {
        true => repository.text(&["remote", "get-url", direction, "--all", "origin"])?,
        false => String::new(),
    };
    Ok(repository.git.clone().online_with(|known| addresses.lines().any(|url| host_of(url) == host_of(&known.origin))))
}

/// Without scheme and port, which git compares by itself.
fn host_of(address: &str) -> String {
    let rest = address.split_once("://").map_or(address, |(_, rest)| rest);
    let authority = rest.split('/').next().unwrap_or_default();
    let host = authority.rsplit('@').next().unwrap_or_default();
    host.split(if host.starts_with('[') { ']' } else { ':' }).next().unwrap_or_default().to_lowercase()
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_of_address_gives_its_host() {
        for address in ["https://example.com", "https://u@Example.com:443/a@b", "git@example.com:a/b.git"] {
            assert_eq!(host_of(address), "example.com");
        }
        assert_eq!(host_of("http://[::1]:3000/a"), host_of("http://[::1]"));
        assert_ne!(host_of("http://[::1]"), host_of("http://[::2]"));
    }
}
