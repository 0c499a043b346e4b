//! One worktree of a repository, opened so that the repository's own configuration cannot run a program.

use std::{
    ffi::OsStr,
    fs::File,
    ops::Deref,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

use crate::{
    command::{Git, Session, records},
    error::{Error, Result},
};

pub const HEADS: &str = "refs/heads/";
pub const REMOTES: &str = "refs/remotes/";

pub struct Repository<'a> {
    pub git: Git<'a>,
    pub has_remote: bool,
    /// It has filters of its own, and they are switched off, so what it would commit is not what its user means.
    pub lacks_its_filters: bool,
}

impl<'a> Deref for Repository<'a> {
    type Target = Git<'a>;

    fn deref(&self) -> &Git<'a> {
        &self.git
    }
}

/// What a branch is compared with.
pub struct Base {
    /// A branch, which may move on, or else the commit.
    pub name: String,
    pub commit: String,
}

impl<'a> Repository<'a> {
    /// What the user has configured for all their repositories stays in force.
    pub fn open(session: &'a Session, path: &Path) -> Result<Self> {
        let git = session.git(path).env("GIT_WORK_TREE", path);
        let listing = git.run(&["config", "--list", "--show-scope", "--name-only", "-z"])?;
        let listing: Vec<_> = records(&listing).collect();
        let mut repository = Self { git, has_remote: false, lacks_its_filters: false };
        for &[scope, key] in listing.as_chunks().0 {
            repository.has_remote |= key == b"remote.origin.url";
            if !session.trusted && !matches!(scope, b"system" | b"global" | b"command") {
                repository.lacks_its_filters |= key.starts_with(b"filter.");
                repository.git = disarm(repository.git, key);
            }
        }
        Ok(repository)
    }

    pub fn branch(&self) -> Result<Option<String>> {
        let reference = self.ask(&["symbolic-ref", "--quiet", "HEAD"])?;
        Ok(reference.and_then(|reference| Some(reference.strip_prefix(HEADS)?.to_owned())))
    }

    pub fn commit_of(&self, revision: &str) -> Result<Option<String>> {
        self.ask(&["rev-parse", "--quiet", "--verify", "--end-of-options", &format!("{revision}^{{commit}}")])
    }

    pub fn has_branch(&self, name: &str) -> Result<bool> {
        Ok(self.ask(&["show-ref", "--quiet", "--verify", &format!("{HEADS}{name}")])?.is_some())
    }

    pub fn base(&self, revision: &str) -> Result<Base> {
        let commit = self.commit_of(revision)?;
        let commit = commit.ok_or_else(|| Error::invalid(format!("base `{revision}` is no branch, tag or commit.")))?;
        let full_name = self.text(&["rev-parse", "--verify", "--symbolic-full-name", "--end-of-options", revision])?;
        let branch = full_name.strip_prefix(HEADS).or(full_name.strip_prefix(REMOTES));
        Ok(Base { name: branch.map_or_else(|| commit.clone(), str::to_owned), commit })
    }

    /// This worktree's branch, or its upstream if that has all of it, so that a fetch is enough to start up to date.
    pub fn default_base(&self) -> Result<Base> {
        let is_behind = self.run(&["merge-base", "--is-ancestor", "HEAD", "@{upstream}"]).is_ok();
        let base = self.base(if is_behind { "@{upstream}" } else { "HEAD" }).or_else(|_| self.base("origin/HEAD"));
        base.map_err(|_| Error::refused("The project's own checkout is on a branch without commits. Name a base."))
    }

    /// The directory of this worktree's own git files, and the one that all worktrees share.
    pub fn git_directories(&self) -> Result<(PathBuf, PathBuf)> {
        let both = self.text(&["rev-parse", "--path-format=absolute", "--git-dir", "--git-common-dir"])?;
        let (own, common) = both.split_once('\n').ok_or_else(|| Error::refused("git did not name its directory."))?;
        Ok((own.into(), common.into()))
    }

    /// Makes jobs that add or remove this project's worktrees take turns, until the result is dropped.
    pub fn lock(&self) -> Result<File> {
        let directory = File::open(&self.directory)?;
        directory.lock()?;
        Ok(directory)
    }
}

/// Overrides one key of a repository's own configuration, if it names a program. Keys that are overridden for every
/// repository are in `command`, and diff drivers are never asked for.
fn disarm<'a>(git: Git<'a>, key: &[u8]) -> Git<'a> {
    let is = |section: &str, names: &[&str]| {
        key.starts_with(section.as_bytes()) && names.iter().any(|name| key.ends_with(name.as_bytes()))
    };
    if is("filter.", &[".clean", ".smudge", ".process", ".required"]) || is("credential.", &[".helper"]) {
        git.config(OsStr::from_bytes(key), "")
    } else if is("hook.", &[".command"]) {
        git.config(OsStr::from_bytes(key), "true")
    } else if is("gpg.", &["program", "command"]) {
        git.config("commit.gpgSign", "false").config("push.gpgSign", "false")
    } else {
        git
    }
}
