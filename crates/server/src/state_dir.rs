//! The server's own directory: keys, the private cluster and the runners' sockets.

use std::{
    fs::{self, File},
    io::{self, Write},
    os::fd::AsRawFd,
    path::{Path, PathBuf},
};

use anyhow::{Context, bail};
use nix::{
    fcntl::{FcntlArg, fcntl},
    libc,
    unistd::Pid,
};

pub const LOCK_FILE: &str = "server.lock";

pub struct StateDir {
    path: PathBuf,
    handle: File,
}

impl StateDir {
    pub fn open(path: &Path) -> anyhow::Result<Self> {
        let handle = File::open(path).with_context(|| format!("cannot open {}", path.display()))?;
        Ok(Self { path: path.to_owned(), handle })
    }

    pub fn join(&self, name: impl AsRef<Path>) -> PathBuf {
        self.path.join(name)
    }

    /// A path that fits the 107 bytes of a socket address, however deep the directory lies.
    pub fn short_path(&self, name: impl AsRef<Path>) -> PathBuf {
        Path::new("/proc/self/fd").join(self.handle.as_raw_fd().to_string()).join(name)
    }

    /// Reads a file that is made once, for its owner alone, and never seen half written.
    pub fn read_or_create(&self, name: &str, make: impl FnOnce() -> anyhow::Result<String>) -> anyhow::Result<String> {
        let path = self.join(name);
        if !path.exists() {
            self.draft(&make()?)?.persist_noclobber(&path)?;
            self.handle.sync_all()?;
        }
        fs::read_to_string(&path).with_context(|| format!("cannot read {}", path.display()))
    }

    /// Writes a file for its owner alone. A reader sees the old one or the new one.
    pub fn replace(&self, name: &str, text: &str) -> anyhow::Result<()> {
        self.draft(text)?.persist(self.join(name))?;
        Ok(self.handle.sync_all()?)
    }

    fn draft(&self, text: &str) -> io::Result<tempfile::NamedTempFile> {
        let mut draft = tempfile::NamedTempFile::new_in(&self.path)?;
        draft.write_all(text.as_bytes())?;
        draft.as_file().sync_all().map(|()| draft)
    }

    /// Claims the directory for as long as the returned file stays open.
    pub fn lock(&self) -> anyhow::Result<File> {
        self.lock_with(whole_file_lock())
    }

    /// The same for one of several replicas, which keep out only a holder of [`Self::lock`].
    pub fn lock_shared(&self) -> anyhow::Result<File> {
        self.lock_with(libc::flock { l_type: libc::F_RDLCK as _, ..whole_file_lock() })
    }

    fn lock_with(&self, lock: libc::flock) -> anyhow::Result<File> {
        let file = File::options().read(true).write(true).create(true).truncate(false).open(self.join(LOCK_FILE))?;
        if fcntl(&file, FcntlArg::F_SETLK(&lock)).is_err() {
            bail!("another server is using this data directory; stop it, or choose another with --data-dir");
        }
        Ok(file)
    }

    /// A server that holds the lock. Unlike a pid file, this is never stale.
    pub fn lock_holder(&self) -> io::Result<Option<Pid>> {
        let file = match File::open(self.join(LOCK_FILE)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            other => other?,
        };
        let mut lock = whole_file_lock();
        fcntl(&file, FcntlArg::F_GETLK(&mut lock))?;
        Ok((lock.l_pid > 0).then(|| Pid::from_raw(lock.l_pid)))
    }
}

fn whole_file_lock() -> libc::flock {
    libc::flock { l_type: libc::F_WRLCK as _, l_whence: libc::SEEK_SET as _, l_start: 0, l_len: 0, l_pid: 0 }
}
