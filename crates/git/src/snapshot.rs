//! A worktree's uncommitted state, in an index of our own. Looking never locks or changes the index that an agent uses.

use std::{
    ffi::OsStr,
    fs,
    os::unix::{ffi::OsStrExt, fs::MetadataExt},
    path::{Path, PathBuf},
    time::Duration,
};

use tempfile::TempDir;

use crate::{
    command::{Git, records},
    disk,
    error::Result,
    repository::Repository,
};

/// Among a worktree's git files.
const OUR_DIRECTORY: &str = "agentwire";
/// Longer than any job lives.
const ABANDONED_AFTER: Duration = Duration::from_secs(4 * 60 * 60);

/// One line of `git status`.
pub struct Change {
    pub path: Vec<u8>,
    staged: u8,
    unstaged: u8,
}

impl Change {
    pub fn name(&self) -> String {
        String::from_utf8_lossy(&self.path).into_owned()
    }

    pub fn is_new(&self) -> bool {
        self.unstaged == b'?'
    }

    pub fn is_conflict(&self) -> bool {
        matches!([self.staged, self.unstaged], [b'U', _] | [_, b'U'] | [b'A', b'A'] | [b'D', b'D'])
    }

    /// A repository within this one, which git cannot take in.
    pub fn is_repository(&self) -> bool {
        self.path.ends_with(b"/")
    }

    pub fn size_in(&self, worktree: &Path) -> u64 {
        fs::symlink_metadata(worktree.join(OsStr::from_bytes(&self.path))).map_or(0, |file| file.len())
    }
}

pub struct Snapshot<'a> {
    /// Works on our index.
    pub git: Git<'a>,
    pub changes: Vec<Change>,
    objects: PathBuf,
    scratch: TempDir,
}

impl<'a> Snapshot<'a> {
    /// What `git status` learns about unchanged files and directories is kept for as long as the real index stays the
    /// same. Git replaces an index and never writes into it, so a hard link serves as a copy.
    pub fn take(repository: &Repository<'a>) -> Result<Self> {
        let (own, common) = repository.git_directories()?;
        let ours = own.join(OUR_DIRECTORY);
        fs::create_dir_all(&ours)?;
        let scratch = tempfile::tempdir_in(&ours)?;
        let (index, spare) = (scratch.path().join("index"), scratch.path().join("spare"));
        let kept = if own.join("index").exists() {
            fs::hard_link(own.join("index"), &index).or_else(|_| fs::copy(own.join("index"), &index).map(drop))?;
            let real = fs::metadata(&index)?;
            Some(ours.join(format!("index-{}-{}-{}-{}", real.ino(), real.len(), real.mtime(), real.mtime_nsec())))
        } else {
            None
        };
        // The cache only saves time, so a failure to use it is no error.
        let share = |from: &Path, to: &Path| {
            let _ = fs::hard_link(from, &spare).and_then(|()| fs::rename(&spare, to));
            let _ = fs::remove_file(&spare);
        };
        kept.iter().for_each(|kept| share(kept, &index));

        let git = (repository.git.clone().env("GIT_INDEX_FILE", &index))
            .config("core.splitIndex", "false")
            .config("core.untrackedCache", "true")
            .config("index.skipHash", "true")
            .config("status.showUntrackedFiles", "all");
        let status = git.run(&["status", "--porcelain", "-z", "--no-renames", "--ignore-submodules=dirty"])?;
        if let Some(kept) = kept {
            share(&index, &kept);
            sweep(&ours, &kept);
        }
        let changes = records(&status).filter_map(|record| match record {
            [staged, unstaged, b' ', path @ ..] => {
                Some(Change { path: path.into(), staged: *staged, unstaged: *unstaged })
            }
            _ => None,
        });
        Ok(Self { git, changes: changes.collect(), objects: common.join("objects"), scratch })
    }

    /// Keeps what is staged from now on out of the repository's object store.
    pub fn leave_no_objects(&mut self) -> Result<()> {
        let objects = self.scratch.path().join("objects");
        fs::create_dir_all(objects.join("info"))?;
        fs::write(objects.join("info/alternates"), self.objects.as_os_str().as_bytes())?;
        self.git = self.git.clone().env("GIT_OBJECT_DIRECTORY", objects).config("core.looseCompression", "0");
        Ok(())
    }
}

/// Brings these paths of `git`'s index up to date. Unlike `git add`, it never looks into a submodule.
pub fn stage<'c>(git: &Git, changes: impl IntoIterator<Item = &'c Change>) -> Result<()> {
    let changes = changes.into_iter().filter(|change| change.unstaged != b' ' && !change.is_repository());
    let (gone, present): (Vec<_>, Vec<_>) = changes.partition(|change| change.unstaged == b'D');
    let update = |how: &[&str], changes: &[&Change]| {
        let paths: Vec<u8> = changes.iter().flat_map(|change| change.path.iter().chain(&[0])).copied().collect();
        if paths.is_empty() {
            return Ok(());
        }
        git.feed(&[&["update-index"], how, &["-z", "--stdin"]].concat(), &paths).map(drop)
    };
    let any_way = ["--add", "--remove", "--replace"];
    // One pass is enough, unless a removed file's directory has become a link.
    update(&any_way, &[&gone[..], &present].concat())
        .or_else(|_| update(&["--force-remove"], &gone).and_then(|()| update(&any_way, &present)))
}

/// Removes outdated indexes, and what jobs that were killed have left.
fn sweep(ours: &Path, kept: &Path) {
    for entry in fs::read_dir(ours).into_iter().flatten().flatten().filter(|entry| entry.path() != kept) {
        let age = entry.metadata().and_then(|file| file.modified()).ok().and_then(|at| at.elapsed().ok());
        if fs::remove_file(entry.path()).is_err() && age > Some(ABANDONED_AFTER) {
            let _ = disk::remove_tree(&entry.path());
        }
    }
}
