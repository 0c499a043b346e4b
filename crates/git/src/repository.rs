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
/// As git lists it.
pub const HOOKS_PATH: &str = "core.hookspath";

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
            if !session.trusted && is_own_scope(scope) {
                repository.lacks_its_filters |= key.starts_with(b"filter.");
                let overrides = disarming(key).into_iter();
                repository.git =
                    overrides.fold(repository.git, |git, (key, value)| git.config(OsStr::from_bytes(key), value));
            }
        }
        Ok(repository)
    }

    /// The keys and values of its own configuration that only trust puts in force.
    pub fn armed_by_trust(&self) -> Result<Vec<(String, String)>> {
        let listing = self.run(&["config", "--list", "--show-scope", "-z"])?;
        let listing: Vec<_> = records(&listing).collect();
        let own = listing.as_chunks().0.iter().filter(|[scope, _]| is_own_scope(scope));
        let entries = own.filter_map(|[_, entry]| {
            let (key, value) = entry.split_at(entry.iter().position(|&byte| byte == b'\n')?);
            let is_armed = key == HOOKS_PATH.as_bytes() || !disarming(key).is_empty();
            is_armed.then(|| (String::from_utf8_lossy(key).into(), String::from_utf8_lossy(&value[1..]).into()))
        });
        Ok(entries.collect())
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

fn is_own_scope(scope: &[u8]) -> bool {
    !matches!(scope, b"system" | b"global" | b"command")
}

/// What overrides one key of a repository's own configuration, if it names a program. Keys that are overridden for
/// every repository are in `command`, and diff drivers are never asked for.
fn disarming(key: &[u8]) -> Vec<(&[u8], &'static str)> {
    let is = |section: &str, names: &[&str]| {
        key.starts_with(section.as_bytes()) && names.iter().any(|name| key.ends_with(name.as_bytes()))
    };
    if is("filter.", &[".clean", ".smudge", ".process", ".required"]) || is("credential.", &[".helper"]) {
        vec![(key, "")]
    } else if is("hook.", &[".command"]) {
        vec![(key, "true")]
    } else if is("gpg.", &["program", "command"]) {
        vec![(&b"commit.gpgSign"[..], "false"), (&b"push.gpgSign"[..], "false")]
    } else {
        Vec::new()
    }
}
