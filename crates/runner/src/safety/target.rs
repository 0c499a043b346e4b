//! What a `Write` would replace, for the diff on its card.

use std::{
    fs::File,
    io::{self, Read},
    os::{fd::OwnedFd, unix::fs::MetadataExt},
    path::Path,
};

use agentwire_policy::{Context, may_show_target};
use agentwire_protocol::{
    api::Mode,
    surroundings::{MAX_COMPARED_BYTES, Target},
    tool::ToolCall,
};
use nix::{
    fcntl::{OFlag, openat},
    sys::stat,
};

use super::survey::under;

/// `root` is where the agent's `/` is seen. The server checks again, with the team's and the user's rules.
pub fn of(root: &Path, call: &ToolCall, worktree: &Path) -> Option<Target> {
    let ("Write", Some([path])) = (call.operation.as_str(), call.resolved_paths.as_deref()) else { return None };
    let content = call.details.get("content")?.as_str()?;
    let entry = match under(root, path).symlink_metadata() {
        Ok(entry) => entry,
        Err(error) => return (error.kind() == io::ErrorKind::NotFound).then_some(Target::Absent),
    };
    // Policy keeps it to the worktree. Elsewhere the runner may be able to read more than the instance.
    let context = Context { mode: Mode::Prompted, worktree: Some(worktree), tools: &Default::default() };
    let is_shown = entry.is_file() && content.len() <= MAX_COMPARED_BYTES && may_show_target(call, &context, &[]);
    Some(is_shown.then(|| read(root, path)).flatten().map_or(Target::Withheld, Target::Text))
}

/// `path` had no symlink when it was judged. One that has appeared since is not followed, and a FIFO not waited for.
fn read(root: &Path, path: &Path) -> Option<String> {
    let flags = OFlag::O_RDONLY | OFlag::O_NOFOLLOW | OFlag::O_NONBLOCK | OFlag::O_NOCTTY | OFlag::O_CLOEXEC;
    let mut opened = OwnedFd::from(File::open(root).ok()?);
    for name in path.strip_prefix("/").ok()? {
        opened = openat(&opened, name, flags, stat::Mode::empty()).ok()?;
    }
    let file = File::from(opened);
    // A second name may be a protected one.
    file.metadata().ok().filter(|file| file.is_file() && file.nlink() == 1)?;
    let mut text = String::new();
    file.take(MAX_COMPARED_BYTES as u64 + 1).read_to_string(&mut text).ok()?;
    (text.len() <= MAX_COMPARED_BYTES && !text.contains('\0')).then_some(text)
}

#[cfg(test)]
mod tests {
    use std::{fs, os::unix::fs::symlink};

    use serde_json::json;

    use super::*;
    use crate::gate::paths::resolve_all;

    #[test]
    fn only_plain_text_that_the_agent_may_read_is_given() {
        let root = tempfile::tempdir().unwrap();
        let (root, worktree) = (root.path(), root.path().join("w"));
        fs::create_dir(&worktree).unwrap();
        for name in ["a", ".env", "id_rsa", ".env.local", "../outside"] {
            fs::write(worktree.join(name), "old").unwrap();
        }
        let long = vec![b'x'; MAX_COMPARED_BYTES + 1];
        for (name, bytes) in [("long", &long[..]), ("latin", b"\xe9"), ("binary", b"\0")] {
            fs::write(worktree.join(name), bytes).unwrap();
        }
        for (link, target) in [("to-a", "a"), ("to-env", ".env"), ("up", "..")] {
            symlink(target, worktree.join(link)).unwrap();
        }
        fs::hard_link(worktree.join(".env.local"), worktree.join("twin")).unwrap();
        nix::unistd::mkfifo(&worktree.join("fifo"), stat::Mode::S_IRWXU).unwrap();

        let target = |operation: &str, name: &str| {
            let path = Path::new("/w").join(name);
            let details = serde_json::from_value(json!({"file_path": path, "content": "new"})).unwrap();
            let (operation, resolved_paths) = (operation.into(), resolve_all(root, &[path]));
            of(root, &ToolCall { operation, details, cwd: None, resolved_paths, surroundings: None }, "/w".as_ref())
        };
        assert_eq!(target("Edit", "a"), None);
        assert_eq!(target("Write", "new/file"), Some(Target::Absent));
        for name in ["a", "to-a"] {
            assert_eq!(target("Write", name), Some(Target::Text("old".into())), "{name}");
        }
        for name in [".env", "id_rsa", "to-env", "twin", "up/outside", "long", "latin", "binary", "fifo"] {
            assert_eq!(target("Write", name), Some(Target::Withheld), "{name}");
        }
        for swapped_in in ["/w/to-a", "/w/up/outside", "/w/fifo"] {
            assert_eq!(read(root, swapped_in.as_ref()), None, "{swapped_in}");
        }
    }
}
