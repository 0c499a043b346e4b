//! Users' files, into an archive and out of it.

mod pack;
mod sparse;
#[cfg(test)]
mod tests;
mod unpack;

use std::{
    fs::File,
    io,
    os::{fd::AsRawFd, unix::fs::OpenOptionsExt},
    path::{Path, PathBuf},
};

use agentwire_sandbox::SANDBOX_HOME;
pub use pack::pack;
pub use unpack::{Tree, Unpacker};
use uuid::Uuid;

use crate::archive::HOMES;

/// Each level holds a descriptor, of the usual 1,024.
const MAX_DEPTH: usize = 256;
/// No set-uid or set-gid bit.
const MODE_BITS: u32 = 0o1777;

/// A path to the very thing that is open, whatever has been renamed or replaced since.
fn through(handle: &File) -> PathBuf {
    format!("/proc/self/fd/{}", handle.as_raw_fd()).into()
}

/// The last name is not followed, and a device or a FIFO there is not opened.
fn pin(path: &Path) -> io::Result<File> {
    File::options().read(true).custom_flags(libc::O_PATH | libc::O_NOFOLLOW).open(path)
}

fn open_directory(path: &Path) -> io::Result<File> {
    File::options().read(true).custom_flags(libc::O_DIRECTORY | libc::O_NOFOLLOW).open(path)
}

/// Where a path in the user's former home is now, if that differs. A sandbox has the home at one fixed place, and
/// without one it lies in the data directory.
pub fn relocate(path: &Path, user: Uuid, home: &Path) -> Option<PathBuf> {
    let unwrapped = Path::new(HOMES).join(user.to_string());
    let former = path.ancestors().find(|it| it.is_absolute() && it.ends_with(&unwrapped));
    let former = former.unwrap_or(Path::new(SANDBOX_HOME));
    let rest = path.strip_prefix(former).ok().filter(|_| former != home)?;
    let moved: PathBuf = home.iter().chain(rest).collect();
    // No link can hold a longer one, and one user's link must not fail the restore.
    (moved.as_os_str().len() < libc::PATH_MAX as usize).then_some(moved)
}
