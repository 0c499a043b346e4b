//! Uploads and downloads. The kernel resolves each path and refuses to leave the root, so no link can be swapped in
//! between a check and the use.

use std::{
    fs::{self, File, Permissions},
    io::ErrorKind,
    os::{
        fd::{AsRawFd, OwnedFd},
        unix::fs::PermissionsExt,
    },
    path::{Path, PathBuf},
};

use agentwire_protocol::api::Uploaded;
use nix::{
    errno::Errno,
    fcntl::{OFlag, OpenHow, ResolveFlag, open, openat2},
    sys::stat::Mode,
};

use crate::{
    channel::Channel,
    error::{Error, Result},
};

/// Within the working directory, where an agent reads without asking.
const UPLOADS: &str = ".uploads";

pub fn download(channel: &Channel, root: &Path, path: &str) -> Result<()> {
    let file = open_file(root, path)?;
    // A file that keeps growing ends where it ended when it was opened.
    let length = file.metadata()?.len();
    channel.send_from(std::io::Read::take(file, length))
}

pub fn upload(channel: &Channel, root: &Path, directory: Option<&str>, name: &str) -> Result<Uploaded> {
    if name.contains('/') || [".", "..", ".git"].contains(&name) {
        return Err(Error::invalid("name must be a file's name, without a directory."));
    }
    let is_new = match directory.is_none().then(|| fs::create_dir(root.join(UPLOADS))) {
        Some(Err(error)) if matches!(error.kind(), ErrorKind::StorageFull | ErrorKind::QuotaExceeded) => {
            return Err(error.into());
        }
        made => made.is_some_and(|made| made.is_ok()),
    };
    let directory = directory.unwrap_or(UPLOADS);
    let opened = open_beneath(root, directory, OFlag::O_DIRECTORY)?;
    let place = PathBuf::from(format!("/proc/self/fd/{}", opened.as_raw_fd()));
    if is_new {
        // Left without the rule, the directory would put all later uploads into commits.
        fs::write(place.join(".gitignore"), "*\n").inspect_err(|_| _ = fs::remove_dir_all(root.join(UPLOADS)))?;
    }

    let mut file = tempfile::Builder::new().permissions(Permissions::from_mode(0o644)).tempfile_in(&place)?;
    let bytes = channel.receive_into(file.as_file_mut())?;
    let (stem, extension) = name.split_at(name.rfind('.').filter(|&dot| dot > 0).unwrap_or(name.len()));
    let mut names = [name.to_owned()].into_iter().chain((2..).map(|number: u64| format!("{stem}-{number}{extension}")));
    loop {
        let name = names.next().expect("the numbers do not end");
        file = match file.persist_noclobber(place.join(&name)) {
            Ok(_) => {
                let path: PathBuf = root.join(directory).join(name).components().collect();
                return Ok(Uploaded { path: path.to_string_lossy().into_owned(), bytes });
            }
            Err(refused) if refused.error.kind() == ErrorKind::AlreadyExists => refused.file,
            Err(refused) => return Err(refused.error.into()),
        };
    }
}

pub fn open_file(root: &Path, path: &str) -> Result<File> {
    // Opening a FIFO would otherwise never return.
    let file = File::from(open_beneath(root, path, OFlag::O_NONBLOCK | OFlag::O_NOCTTY)?);
    if !file.metadata()?.is_file() {
        return Err(Error::invalid(format!("{path} is not a regular file.")));
    }
    Ok(file)
}

/// `path` is relative to the root, or starts with it.
fn open_beneath(root: &Path, path: &str, flags: OFlag) -> Result<OwnedFd> {
    let relative = Path::new(path).strip_prefix(root).unwrap_or(path.as_ref());
    let opened_root = open(root, OFlag::O_DIRECTORY | OFlag::O_NOFOLLOW | OFlag::O_CLOEXEC, Mode::empty())
        .map_err(|_| Error::not_found("The instance's working directory no longer exists."))?;
    let how = OpenHow::new().flags(flags | OFlag::O_CLOEXEC).resolve(ResolveFlag::RESOLVE_BENEATH);
    let opened = match openat2(&opened_root, &Path::new(".").join(relative), how) {
        Err(Errno::ENOSYS) => open_resolved(root, relative, flags),
        opened => opened,
    };
    opened.map_err(|errno| match errno {
        Errno::EXDEV => Error::invalid(format!("{path} leads out of the working directory.")),
        Errno::ENOENT | Errno::ENOTDIR => Error::not_found(format!("There is no {path} in the working directory.")),
        _ => Error::invalid(format!("{path} cannot be opened: {}.", errno.desc())),
    })
}

/// For where the sandbox's filter refuses `openat2`. A link that is swapped meanwhile leads only to the user's own files.
fn open_resolved(root: &Path, relative: &Path, flags: OFlag) -> nix::Result<OwnedFd> {
    let resolve = |path: &Path| path.canonicalize().map_err(|error| Errno::from_raw(error.raw_os_error().unwrap_or(0)));
    let resolved = resolve(&root.join(relative))?;
    if !resolved.starts_with(resolve(root)?) {
        return Err(Errno::EXDEV);
    }
    open(&resolved, flags | OFlag::O_NOFOLLOW | OFlag::O_CLOEXEC, Mode::empty())
}
