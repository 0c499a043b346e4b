//! Opening what agents keep in the home. The runner can reach files that its instances cannot, so no path may lead out.

use std::{
    fs::{self, File},
    io::{self, Read},
    os::{fd::AsRawFd, unix::fs::OpenOptionsExt},
    path::{Path, PathBuf},
};

use agentwire_agents::Files;
use nix::fcntl::OFlag;
use serde_json::Value;

use crate::{
    files::{self, if_present},
    home::Home,
};

/// Settings and credentials are far smaller.
const MAX_TEXT_BYTES: u64 = 1 << 20;
/// Agents file transcripts by project or by date.
const MAX_DEPTH: u32 = 4;
/// More than a home has conversations.
const MAX_FILES_SEARCHED: usize = 100_000;
/// More than a conversation has subagents. Each is opened on every read.
const MAX_FILES_IN_A_LOG: usize = 1024;

impl Home {
    /// A regular file under the home, by an absolute path or one relative to the home.
    pub fn open(&self, path: &Path) -> io::Result<File> {
        #[cfg(target_os = "linux")]
        if self.is_managed {
            return self.open_within(path);
        }
        let file = File::options().read(true).custom_flags(OFlag::O_NONBLOCK.bits()).open(self.path.join(path))?;
        regular(file)
    }

    #[cfg(target_os = "linux")]
    fn open_within(&self, path: &Path) -> io::Result<File> {
        // This opens nothing yet, so a FIFO or a device cannot react. The kernel then says where the path led.
        let handle = File::from(nix::fcntl::open(
            &self.path.join(path),
            OFlag::O_PATH | OFlag::O_CLOEXEC,
            nix::sys::stat::Mode::empty(),
        )?);
        let link = PathBuf::from(format!("/proc/self/fd/{}", handle.as_raw_fd()));
        if !fs::read_link(&link)?.starts_with(&self.path) {
            return Err(io::Error::other("it is a link that leaves the home"));
        }
        let _open = regular(handle)?;
        File::open(link)
    }

    pub fn read_all(&self, paths: impl IntoIterator<Item = PathBuf>) -> Files {
        let read = |path: PathBuf| match self.read_text(&path) {
            Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => None,
            text => Some((path, text.ok())),
        };
        paths.into_iter().filter_map(read).collect()
    }

    /// Replaces some top-level fields of a JSON file, which only its owner can then read.
    pub fn set_fields(&self, path: &str, fields: Value) -> io::Result<()> {
        let text = if_present(self.read_text(Path::new(path)))?.filter(|text| !text.trim().is_empty());
        let mut object: serde_json::Map<_, _> = serde_json::from_str(text.as_deref().unwrap_or("{}"))?;
        object.extend(serde_json::from_value::<serde_json::Map<_, _>>(fields)?);
        self.replace(Path::new(path), &serde_json::to_vec_pretty(&object)?)
    }

    /// Writes through links, as long as they stay in the home.
    pub fn replace(&self, path: &Path, content: &[u8]) -> io::Result<()> {
        let path = self.path.join(path);
        let existing = path.ancestors().find(|ancestor| ancestor.exists()).unwrap_or(&self.path);
        let mut real = existing.canonicalize()?;
        if !real.starts_with(&self.path) {
            return Err(io::Error::other("it is a link that leaves the home"));
        }
        real.extend(path.strip_prefix(existing).map_err(io::Error::other)?);
        real.parent().map(fs::create_dir_all).transpose()?;
        files::replace(&real, content)
    }

    /// The newest file below a directory whose name ends like this.
    pub fn find_file(&self, directory: &str, name_ends: &str) -> Option<PathBuf> {
        let found = files_below(&self.path.join(directory), name_ends, MAX_FILES_SEARCHED);
        found.into_iter().max_by_key(|path| fs::metadata(path).and_then(|file| file.modified()).ok())
    }

    /// The file itself, or the files of JSON lines below a directory.
    pub fn open_lines(&self, path: &Path) -> impl Iterator<Item = (PathBuf, File)> {
        let path = self.path.join(path);
        let paths = if path.is_dir() { files_below(&path, ".jsonl", MAX_FILES_IN_A_LOG) } else { vec![path] };
        paths.into_iter().filter_map(|path| self.open(&path).ok().map(|file| (path, file)))
    }

    fn read_text(&self, path: &Path) -> io::Result<String> {
        let mut bytes = Vec::new();
        if self.open(path)?.take(MAX_TEXT_BYTES + 1).read_to_end(&mut bytes)? as u64 > MAX_TEXT_BYTES {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }
}

fn regular(file: File) -> io::Result<File> {
    if file.metadata()?.is_file() { Ok(file) } else { Err(io::Error::other("it is not a regular file")) }
}

/// Looks at no more than `limit` names, and follows no link.
fn files_below(directory: &Path, name_ends: &str, mut limit: usize) -> Vec<PathBuf> {
    let (mut found, mut directories) = (Vec::new(), vec![(directory.to_owned(), 0)]);
    while let Some((directory, depth)) = directories.pop() {
        for entry in fs::read_dir(directory).into_iter().flatten().flatten().take(limit) {
            limit -= 1;
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                directories.extend((depth < MAX_DEPTH).then(|| (entry.path(), depth + 1)));
            } else if entry.file_name().as_encoded_bytes().ends_with(name_ends.as_bytes()) {
                found.push(entry.path());
            }
        }
    }
    found
}
