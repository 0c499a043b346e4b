//! A repository's instruction files, for agents that read none in a folder that they do not trust.

use std::path::{Path, PathBuf};

use crate::Launch;

/// What Codex itself would read at most.
const MAX_BYTES: usize = 32 << 10;
const ROOT_MARKER: &str = ".git";

/// The working directory, and those above it that lie below the home.
pub fn directories<'a>(home: &Path, cwd: &'a Path) -> impl Iterator<Item = &'a Path> {
    cwd.ancestors().take_while(move |&directory| directory == cwd || directory != home && directory.starts_with(home))
}

/// For [`crate::Adapter::inspects`].
pub fn candidates(home: &Path, cwd: &Path, names: &[&str]) -> Vec<PathBuf> {
    let names = || names.iter().chain([&ROOT_MARKER]);
    directories(home, cwd).flat_map(|directory| names().map(|name| directory.join(name))).collect()
}

/// The repository that the working directory is a linked worktree of. It needs [`candidates`] to be inspected.
pub fn main_repository<'a>(launch: &Launch<'a>) -> Option<&'a Path> {
    let marker = directories(launch.home, launch.cwd).find_map(|it| launch.files.get(&it.join(ROOT_MARKER)))?;
    let (repository, _) = marker.as_deref()?.strip_prefix("gitdir: ")?.rsplit_once("/.git/worktrees/")?;
    Some(Path::new(repository))
}

/// The first of `names` in each directory from the repository's root down. Nothing if the agent reads them itself.
pub fn of_untrusted(launch: &Launch, names: &[&str], warnings: &mut Vec<String>) -> Option<String> {
    let mut directories: Vec<_> = directories(launch.home, launch.cwd).filter(|_| !launch.trusted).collect();
    let root = directories.iter().position(|directory| launch.files.contains_key(&directory.join(ROOT_MARKER)));
    directories.truncate(root.unwrap_or_default() + 1);

    let mut sections = Vec::new();
    for directory in directories.into_iter().rev() {
        match names.iter().find_map(|name| launch.files.get_key_value(&directory.join(name))) {
            Some((path, Some(text))) => sections.push(format!("# The repository's {}\n\n{text}", path.display())),
            Some((path, None)) => warnings.push(format!("{} could not be read, so it is ignored.", path.display())),
            None => {}
        }
    }
    let mut text = sections.join("\n\n");
    if text.len() > MAX_BYTES {
        text.truncate(text.floor_char_boundary(MAX_BYTES));
        warnings.push(format!("The repository's instructions were cut after {MAX_BYTES} bytes."));
    }
    (!text.is_empty()).then_some(text)
}
