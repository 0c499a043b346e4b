//! Deciding where an instance will work, and on which branch, before anything is made.

use std::path::{Path, PathBuf};

use agentwire_protocol::{
    api::Branches,
    runner::{FailureKind, NamedText, NewWorktree, ProjectFiles, Site, Wish},
};
use uuid::Uuid;

use crate::{
    command::Session,
    disk,
    error::{Error, Result},
    repository::{Base, HEADS, REMOTES, Repository},
    tree::Tree,
    worktree,
};

pub const CONFIG_FILE: &str = ".agentwire.yml";
pub const SET_UP_SCRIPT: &str = ".agentwire/setup";
const ROLES_DIRECTORY: &str = ".agentwire/roles";
/// Far above any real one. All roles together then fit a frame.
const MAX_TEXT_BYTES: usize = 128 << 10;
const MAX_ROLES: usize = 64;
/// Fills a menu.
const MAX_BRANCHES: &str = "--count=1000";

pub fn branches(session: &Session, project: &Path) -> Result<Branches> {
    let project = Repository::open(session, project)?;
    let format = "--format=%(if)%(symref)%(then)%(else)%(refname:lstrip=2)%(end)";
    let names = project.text(&["for-each-ref", "--sort=-committerdate", MAX_BRANCHES, format, HEADS, REMOTES])?;
    let names = names.lines().filter(|name| !name.is_empty()).map(str::to_owned).collect();
    Ok(Branches { default_base: project.default_base()?.name, names })
}

pub fn plan(session: &Session, project: &Path, wish: Wish) -> Result<Site> {
    let project = &Repository::open(session, project)?;
    let gone = || Error::not_found("There is no such worktree. If it was removed, recreate the instance.");
    let existing = |path: &Path| {
        let listed = worktree::list(project)?.into_iter().find(|listed| listed.path == path && path.is_dir());
        listed.ok_or_else(gone)
    };
    let stay = |path: PathBuf| {
        let branch = existing(&path)?.branch;
        // A damaged project must not keep out the shell that would repair it.
        let base = project.default_base().map_or("HEAD".into(), |base| base_name(base, branch.as_deref()));
        Ok(unconfigured(path, branch, base))
    };
    let new_worktree = |branch: String, start| {
        let path =
            worktree::directory_for(session, &project.directory).join(disk::directory_name(&branch, Uuid::new_v4()));
        NewWorktree { project: project.directory.clone(), path, branch, start, changes_of: None }
    };
    let (new, base, tree) = match wish {
        Wish::Beside { path } => return stay(path),
        Wish::Existing { path } => return configured(stay(path.clone())?, &Tree::Directory(path)),
        Wish::Branch { name, base } => {
            check_name(project, &name)?;
            let base = base.map_or_else(|| project.default_base(), |base| project.base(&base))?;
            let (start, content) = match project.commit_of(&format!("{HEADS}{name}"))? {
                Some(commit) => check_is_free(project, &name).map(|()| (None, commit))?,
                None => {
                    let start = project.commit_of(&format!("{REMOTES}origin/{name}"))?.unwrap_or(base.commit.clone());
                    (Some(start.clone()), start)
                }
            };
            (new_worktree(name, start), base, Tree::Commit(project, content))
        }
        Wish::Fork { of, branch } => {
            let original = existing(&of)?;
            let head = original.head.ok_or_else(|| Error::refused("The worktree's branch has no commit to fork."))?;
            let branch = match branch {
                Some(name) if check_name(project, &name).and_then(|()| project.has_branch(&name))? => {
                    return Err(Error::new(FailureKind::BranchInUse, format!("The branch {name} exists already.")));
                }
                Some(name) => name,
                None => unused_name(project, &original.branch.map_or("fork".into(), |name| name + "-fork"))?,
            };
            let new = NewWorktree { changes_of: Some(of.clone()), ..new_worktree(branch, Some(head)) };
            (new, project.default_base()?, Tree::Directory(of))
        }
        Wish::Fresh { like, base } => {
            let base = base.and_then(|base| project.base(&base).ok()).map_or_else(|| project.default_base(), Ok)?;
            let like = check_name(project, &like).map_or_else(|_| disk::slug(&like), |()| like.clone());
            let new = new_worktree(unused_name(project, &like)?, Some(base.commit.clone()));
            let tree = Tree::Commit(project, base.commit.clone());
            (new, base, tree)
        }
    };
    let site = unconfigured(new.path.clone(), Some(new.branch.clone()), base_name(base, Some(&new.branch)));
    configured(Site { to_add: Some(new), ..site }, &tree)
}

/// A branch that was compared with itself would never show a commit.
fn base_name(base: Base, branch: Option<&str>) -> String {
    if Some(&*base.name) == branch { base.commit } else { base.name }
}

fn unconfigured(path: PathBuf, branch: Option<String>, base: String) -> Site {
    Site { path, branch, base, files: ProjectFiles::default(), has_set_up_script: false, to_add: None }
}

fn configured(site: Site, tree: &Tree) -> Result<Site> {
    let paths = tree.list(&[CONFIG_FILE, SET_UP_SCRIPT, ROLES_DIRECTORY])?;
    let read = |path: &String| {
        let content =
            tree.read(path, MAX_TEXT_BYTES).map_err(|problem| Error::invalid(format!("{path} {problem}.")))?;
        let text = String::from_utf8(content).map_err(|_| Error::invalid(format!("{path} is not UTF-8 text.")))?;
        Ok(NamedText { path: path.clone(), text })
    };
    let is_role = |path: &&String| Path::new(path).parent() == Some(ROLES_DIRECTORY.as_ref()) && path.ends_with(".md");
    if paths.iter().filter(is_role).count() > MAX_ROLES {
        return Err(Error::invalid(format!("{ROLES_DIRECTORY} has more than {MAX_ROLES} roles.")));
    }
    let files = ProjectFiles {
        config: paths.iter().find(|path| *path == CONFIG_FILE).map(read).transpose()?,
        roles: paths.iter().filter(is_role).map(read).collect::<Result<_>>()?,
    };
    Ok(Site { files, has_set_up_script: paths.iter().any(|path| path == SET_UP_SCRIPT), ..site })
}

fn check_name(project: &Repository, name: &str) -> Result<()> {
    let is_special = name.starts_with('-') || ["HEAD", "@"].contains(&name);
    if is_special || project.ask(&["check-ref-format", &format!("{HEADS}{name}")])?.is_none() {
        let rule = "no space, `..`, `@{` or any of ~ ^ : ? * [ \\, and no `.`, `/` or `.lock` at its end";
        return Err(Error::invalid(format!("Git does not take `{name}` as a branch. A name has {rule}.")));
    }
    Ok(())
}

fn check_is_free(project: &Repository, branch: &str) -> Result<()> {
    let Some(user) = worktree::list(project)?.into_iter().find(|listed| listed.branch.as_deref() == Some(branch))
    else {
        return Ok(());
    };
    let cause = format!("The branch {branch} is already checked out at {}", user.path.display());
    Err(Error::new(FailureKind::BranchInUse, format!("{cause}. Work in that worktree, or choose another branch.")))
}

/// `name`, or else the same with the next free number at its end. No remote has it either.
fn unused_name(project: &Repository, name: &str) -> Result<String> {
    let taken = project.text(&["for-each-ref", "--format=%(refname:lstrip=2)", HEADS, REMOTES])?;
    let is_taken = |name: &str| taken.lines().any(|other| other == name || other.strip_prefix("origin/") == Some(name));
    let counted = name.rsplit_once('-').filter(|(stem, number)| number.parse::<u16>().is_ok() && is_taken(stem));
    let stem = counted.map_or(name, |(stem, _)| stem);
    let mut candidates = [name.to_owned()].into_iter().chain((2..).map(|number| format!("{stem}-{number}")));
    Ok(candidates.find(|candidate| !is_taken(candidate)).expect("the numbers do not end"))
}
