//! Directories: naming, measuring, copying and removing them. No link is followed.

use std::{
    fs::{self, Permissions},
    io,
    os::unix::fs::{MetadataExt, PermissionsExt},
    path::Path,
};

use uuid::Uuid;

use crate::{command::Session, error::Result};

/// Keeps paths short enough to read in a prompt.
const MAX_SLUG_CHARS: usize = 40;
const BLOCK_BYTES: u64 = 512;

/// Only letters, digits and inner dashes, so that it is safe in a path or a branch whatever the name was.
pub fn slug(name: &str) -> String {
    let words: Vec<_> = name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let slug: String = words.join("-").to_lowercase().chars().take(MAX_SLUG_CHARS).collect();
    if slug.is_empty() { "work".into() } else { slug.trim_end_matches('-').into() }
}

/// The id's random end keeps it apart from every other, so a path is never used twice.
pub fn directory_name(name: &str, id: Uuid) -> String {
    format!("{}-{:08x}", slug(name), id.as_u128() as u32)
}

fn walk(root: &Path, mut visit: impl FnMut(&fs::DirEntry, &fs::Metadata)) {
    let mut directories = vec![root.to_owned()];
    while let Some(directory) = directories.pop() {
        for entry in fs::read_dir(directory).into_iter().flatten().flatten() {
            let Ok(metadata) = entry.metadata() else { continue };
            visit(&entry, &metadata);
            if metadata.is_dir() {
                directories.push(entry.path());
            }
        }
    }
}

pub fn usage(root: &Path) -> u64 {
    let mut bytes = 0;
    walk(root, |_, metadata| bytes += metadata.blocks() * BLOCK_BYTES);
    bytes
}

/// Also if it is missing, or has read-only directories, as some build tools leave.
pub fn remove_tree(root: &Path) -> io::Result<()> {
    match fs::remove_dir_all(root) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
            walk(root, |entry, metadata| {
                if metadata.is_dir() {
                    let _ = fs::set_permissions(entry.path(), Permissions::from_mode(0o700));
                }
            });
            fs::remove_dir_all(root)
        }
        result => result,
    }
}

pub fn copy_tree(session: &Session, from: &Path, to: &Path) -> Result<()> {
    let paths = [from, to].map(Path::to_string_lossy);
    let copied = session.tool("cp").run(&["--archive", "--no-target-directory", "--", &paths[0], &paths[1]]);
    copied.map(drop).or_else(|error| remove_tree(to).map_err(Into::into).and(Err(error)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_name_gives_one_plain_path_component() {
        assert_eq!(slug("-Fix/$(Login) 'ログイン'.."), "fix-login");
        let mut random = fastrand::Rng::with_seed(4);
        for _ in 0..1000 {
            let name: String = (0..random.usize(0..90)).map(|_| random.char('\0'..='ÿ')).collect();
            let slug = slug(&name);
            assert!(slug.chars().all(|c| c.is_ascii_alphanumeric() || c == '-'), "{name:?}");
            assert!(slug.trim_matches('-') == slug && (1..=MAX_SLUG_CHARS).contains(&slug.len()), "{name:?}");
        }
    }
}
