//! Finds the protected files that a search of a tree could print.

use std::{
    fs::{self, OpenOptions},
    io::Read,
    os::unix::fs::OpenOptionsExt,
    path::{Path, PathBuf},
};

use agentwire_policy::Watch;
use agentwire_protocol::surroundings::ProtectedFile;
use ignore::{Match, gitignore::GitignoreBuilder};
use nix::fcntl::OFlag;

use super::survey::under;

/// They hold most of a project's files and none of its owner's secrets.
const SKIPPED: [&str; 6] = [".git", "node_modules", "target", ".venv", "venv", "__pycache__"];
/// With more, the tree counts as not walked.
const MAX_PROTECTED: usize = 256;
const MAX_GITIGNORE_BYTES: u64 = 64 << 10;

pub struct Search<'a> {
    pub root: &'a Path,
    pub worktree: &'a Path,
    pub watch: &'a Watch,
}

impl Search<'_> {
    /// Follows no symlink, as search tools don't. Nothing if the walk cannot be finished.
    pub fn protected_below(&self, tops: &[PathBuf], entries_left: &mut usize) -> Option<Vec<ProtectedFile>> {
        let mut found = Vec::new();
        let mut directories: Vec<_> = tops.iter().map(|top| (top, top.clone())).collect();
        while let Some((top, directory)) = directories.pop() {
            for entry in fs::read_dir(under(self.root, &directory)).into_iter().flatten() {
                *entries_left = entries_left.checked_sub(1)?;
                let entry = entry.ok()?;
                let (name, kind) = (entry.file_name(), entry.file_type().ok()?);
                let path = directory.join(&name);
                if kind.is_dir() && !SKIPPED.iter().any(|skipped| name == *skipped) {
                    directories.push((top, path));
                } else if kind.is_file() && self.watch.is_protected(&path, || self.is_ignored(&path, false)) {
                    if found.len() == MAX_PROTECTED || path.to_str().is_none() {
                        return None;
                    }
                    // A directory that is named is searched even if it is ignored.
                    found.push(ProtectedFile {
                        ignored: self.is_ignored(&path, false) && !self.is_ignored(top, true),
                        path,
                    });
                }
            }
        }
        Some(found)
    }

    /// By the nearest `.gitignore` that has an opinion. Outside a repository, search tools heed none.
    fn is_ignored(&self, path: &Path, is_directory: bool) -> bool {
        let is_repository = |directory: &Path| under(self.root, directory).join(".git").symlink_metadata().is_ok();
        let opinion = |directory: &Path| {
            let mut text = String::new();
            let flags = (OFlag::O_NOFOLLOW | OFlag::O_NONBLOCK).bits();
            let file =
                OpenOptions::new().read(true).custom_flags(flags).open(under(self.root, directory).join(".gitignore"));
            file.ok()?.take(MAX_GITIGNORE_BYTES).read_to_string(&mut text).ok()?;
            let mut builder = GitignoreBuilder::new(directory);
            // Git passes over a line that it cannot read.
            text.lines().for_each(|line| drop(builder.add_line(None, line)));
            match builder.build().ok()?.matched_path_or_any_parents(path, is_directory) {
                Match::None => None,
                found => Some(found.is_ignore()),
            }
        };
        let mut directories = path.ancestors().skip(1).take_while(|directory| directory.starts_with(self.worktree));
        path.ancestors().any(is_repository) && directories.find_map(opinion).unwrap_or(false)
    }
}
