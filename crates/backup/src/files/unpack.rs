//! Writing a tree. Every entry is made afresh in a directory that this has made, so no archive reaches outside.

use std::{
    ffi::OsStr,
    fs::{self, File, Permissions},
    io::{Read, Write},
    os::unix::{
        ffi::OsStrExt,
        fs::{PermissionsExt, fchown, lchown, symlink},
    },
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use anyhow::{Context, bail};
use tar::{Entry, EntryType};
use uuid::Uuid;

use super::{MODE_BITS, open_directory, relocate, sparse, through};
use crate::{Summary, archive::is_plain};

/// A longer file is not one of git's pointers, which hold one path.
const MAX_POINTER_BYTES: u64 = 4200;
/// Without root, a directory that cannot be entered could be neither linked into nor removed after a failure.
const ENTER: u32 = 0o500;

/// An empty directory to fill.
pub struct Tree {
    /// Its path in the archive.
    pub name: PathBuf,
    pub root: PathBuf,
    pub user: Uuid,
    /// The user's uid and gid, if users have their own.
    pub owner: Option<u32>,
    /// The user's home, as their programs see it.
    pub home: PathBuf,
}

pub struct Unpacker {
    pub tree: Tree,
    root: File,
    /// From the root down to the latest entry. Each gets its mode and time when it is left.
    open: Vec<(PathBuf, File, Stamp)>,
}

struct Stamp {
    mode: u32,
    modified: SystemTime,
}

impl Unpacker {
    pub fn new(tree: Tree) -> anyhow::Result<Self> {
        Ok(Self { root: open_directory(&tree.root)?, tree, open: Vec::new() })
    }

    /// Entries must come in the order of a walk, each directory before what it holds.
    pub fn add(&mut self, path: &Path, entry: &mut Entry<impl Read>, summary: &mut Summary) -> anyhow::Result<()> {
        let (Some(parent), Some(name)) = (path.parent().filter(|_| path != self.tree.name), path.file_name()) else {
            return Ok(());
        };
        while self.open.last().is_some_and(|(open, ..)| open != parent) {
            self.leave()?;
        }
        let place = match self.open.last() {
            Some((_, directory, _)) => through(directory).join(name),
            None if parent == self.tree.name => through(&self.root).join(name),
            None => bail!("the archive has it outside any of its directories"),
        };
        let header = entry.header();
        let modified = SystemTime::UNIX_EPOCH.checked_add(Duration::from_secs(header.mtime()?));
        let stamp = Stamp { mode: header.mode()? & MODE_BITS, modified: modified.unwrap_or(SystemTime::UNIX_EPOCH) };
        let target = PathBuf::from(OsStr::from_bytes(&entry.link_name_bytes().unwrap_or_default()));
        match header.entry_type() {
            EntryType::Directory => {
                fs::create_dir(&place)?;
                let mode = stamp.mode | if self.tree.owner.is_none() { ENTER } else { 0 };
                self.open.push((path.into(), open_directory(&place)?, Stamp { mode, ..stamp }));
            }
            EntryType::Regular => {
                let mut file = File::create_new(&place)?;
                match pointer_prefix(path).filter(|_| entry.size() <= MAX_POINTER_BYTES) {
                    Some(prefix) if entry.pax_extensions()?.is_none() => self.repoint(entry, prefix, &mut file)?,
                    _ => sparse::write(entry, &mut file)?,
                }
                self.apply(&file, stamp)?;
                (summary.files, summary.bytes) = (summary.files + 1, summary.bytes + entry.size());
            }
            EntryType::Symlink => {
                symlink(relocate(&target, self.tree.user, &self.tree.home).unwrap_or(target), &place)?;
                lchown(&place, self.tree.owner, self.tree.owner)?;
            }
            EntryType::Link => {
                self.hard_link(&target, &place)?;
                summary.files += 1;
            }
            other => bail!("no backup has an entry of the type {other:?}"),
        }
        Ok(())
    }

    pub fn finish(mut self) -> anyhow::Result<()> {
        while !self.open.is_empty() {
            self.leave()?;
        }
        Ok(())
    }

    fn leave(&mut self) -> anyhow::Result<()> {
        self.open.pop().map_or(Ok(()), |(_, directory, stamp)| self.apply(&directory, stamp))
    }

    fn apply(&self, file: &File, Stamp { mode, modified }: Stamp) -> anyhow::Result<()> {
        file.set_permissions(Permissions::from_mode(mode))?;
        file.set_modified(modified)?;
        Ok(fchown(file, self.tree.owner, self.tree.owner)?)
    }

    fn hard_link(&self, first: &Path, place: &Path) -> anyhow::Result<()> {
        let inner = first.strip_prefix(&self.tree.name).ok().filter(|inner| is_plain(inner));
        let (parents, name) =
            inner.and_then(|it| it.parent().zip(it.file_name())).context("it links out of its home")?;
        let mut directory = self.root.try_clone()?;
        for parent in parents {
            directory = open_directory(&through(&directory).join(parent))?;
        }
        Ok(fs::hard_link(through(&directory).join(name), place)?)
    }

    /// Does what `git worktree repair` would, without running git on a user's repository.
    fn repoint(&self, entry: &mut impl Read, prefix: &str, file: &mut File) -> anyhow::Result<()> {
        let mut text = Vec::new();
        entry.read_to_end(&mut text)?;
        let path = text.strip_prefix(prefix.as_bytes()).and_then(|rest| rest.strip_suffix(b"\n"));
        let moved = path.and_then(|path| relocate(Path::new(OsStr::from_bytes(path)), self.tree.user, &self.tree.home));
        let moved = moved.map(|path| [prefix.as_bytes(), path.as_os_str().as_bytes(), b"\n"].concat());
        Ok(file.write_all(&moved.unwrap_or(text))?)
    }
}

/// A worktree and its repository point at each other by absolute paths. This is what comes before the path.
fn pointer_prefix(path: &Path) -> Option<&'static str> {
    let mut names = path.iter().rev().map(OsStr::to_str);
    match (names.next()??, names.nth(1).flatten()) {
        (".git", _) => Some("gitdir: "),
        ("gitdir", Some("worktrees")) => Some(""),
        _ => None,
    }
}
