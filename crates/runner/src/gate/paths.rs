//! Resolves paths as a process in another mount namespace sees them.

use std::{
    fs::File,
    path::{Component, Path, PathBuf},
};

use nix::{errno::Errno, fcntl::readlinkat};

/// As in the kernel.
pub const MAX_LINKS: u32 = 40;
/// No real call names more, and each costs system calls.
const MAX_PATHS: usize = 256;

/// Follows every symlink and `..` under `root`. What does not exist yet is kept as it is named.
pub fn resolve_all(root: &Path, paths: &[PathBuf]) -> Option<Vec<PathBuf>> {
    let root = File::open(root).ok().filter(|_| paths.len() <= MAX_PATHS)?;
    let resolve = |path: &PathBuf| {
        let (mut resolved, mut links_left) = (PathBuf::from("/"), MAX_LINKS);
        follow(&root, &mut resolved, path, &mut links_left)?;
        (path.is_absolute() && resolved.to_str().is_some()).then_some(resolved)
    };
    paths.iter().map(resolve).collect()
}

pub fn follow(root: &File, resolved: &mut PathBuf, path: &Path, links_left: &mut u32) -> Option<()> {
    for component in path.components() {
        if component == Component::ParentDir {
            resolved.pop();
            continue;
        }
        resolved.push(component);
        // Links there mean something else to each reader, or lead where no path does.
        if resolved.starts_with("/proc") {
            return None;
        }
        match readlinkat(root, &Path::new(".").join(resolved.strip_prefix("/").ok()?)) {
            Ok(target) => {
                *links_left = links_left.checked_sub(1)?;
                resolved.pop();
                follow(root, resolved, Path::new(&target), links_left)?;
            }
            Err(Errno::EINVAL) if !resolved.as_os_str().as_encoded_bytes().contains(&0) => {}
            Err(Errno::ENOENT | Errno::ENOTDIR) => {}
            Err(_) => return None,
        }
    }
    *resolved = resolved.components().collect();
    Some(())
}

#[cfg(test)]
mod tests {
    use std::{fs, os::unix::fs::symlink};

    use super::*;

    fn resolve(root: &Path, path: impl Into<PathBuf>) -> Option<PathBuf> {
        resolve_all(root, &[path.into()])?.pop()
    }

    #[test]
    fn links_are_followed_inside_the_given_root() {
        let root = tempfile::tempdir().unwrap();
        fs::create_dir(root.path().join("w")).unwrap();
        for (link, target) in [("out", "/etc"), ("dangling", "../new"), ("loop", "loop"), ("fd", "/proc/self/fd")] {
            symlink(target, root.path().join("w").join(link)).unwrap();
        }
        for (path, resolved) in [
            ("/w/new/file", Some("/w/new/file")),
            ("/w/out/passwd", Some("/etc/passwd")),
            ("/w/missing/../out", Some("/etc")),
            ("/w/dangling", Some("/new")),
            ("/../../w", Some("/w")),
            ("/w/loop", None),
            ("/w/fd/3", None),
            ("/w/a\0b", None),
            ("w", None),
        ] {
            assert_eq!(resolve(root.path(), path), resolved.map(PathBuf::from), "{path}");
        }
    }

    #[test]
    fn agrees_with_the_kernel_on_random_trees() {
        let mut random = fastrand::Rng::with_seed(5);
        let mut through_links = 0;
        for _ in 0..50 {
            let top = tempfile::tempdir().unwrap();
            let start = top.path().join("a/a");
            let mut walk = |longest| -> PathBuf {
                (0..random.usize(1..=longest)).map(|_| ["a", "b", "link", "..", "."][random.usize(..5)]).collect()
            };
            for directory in ["a/a/a", "a/a/b", "a/b", "a/a", "a"].map(|name| top.path().join(name)) {
                fs::create_dir_all(&directory).unwrap();
                symlink(walk(2), directory.join("link")).unwrap();
            }
            for path in (0..40).map(|_| start.join(walk(4))) {
                if let Ok(expected) = path.canonicalize() {
                    through_links += usize::from(path.iter().any(|name| name == "link"));
                    assert_eq!(resolve(Path::new("/"), &path), Some(expected), "{}", path.display());
                }
            }
        }
        assert!(through_links > 50);
    }
}
