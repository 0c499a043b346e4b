//! Reading a tree that its user may be changing, or may have prepared to mislead.

use std::{
    collections::HashMap,
    ffi::{OsStr, OsString},
    fs::{self, File, Metadata},
    io::{self, ErrorKind, Write},
    os::unix::{
        ffi::OsStrExt,
        fs::{MetadataExt, OpenOptionsExt},
    },
    path::{Path, PathBuf},
};

use anyhow::Context;
use tar::{Builder, EntryType, Header};

use super::{MAX_DEPTH, MODE_BITS, pin, sparse, through};
use crate::{Summary, archive};

const READABLE_BY_ALL: u32 = 0o004;
/// What a header has room for. A longer name goes in an entry before it, and the header gets a stand-in.
const MAX_NAME_BYTES: usize = 100;
const STAND_IN: &str = "@LongLink";

/// Adds the directory `root` under `name`: all of it, or `only` one thing in it. False if it cannot be had.
pub fn pack(
    tar: &mut Builder<impl Write>,
    summary: &mut Summary,
    root: &Path,
    name: &Path,
    only: Option<&str>,
) -> anyhow::Result<bool> {
    let root = match pin(root) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(false),
        pinned => pinned.with_context(|| format!("cannot open {}", root.display()))?,
    };
    let metadata = root.metadata()?;
    anyhow::ensure!(metadata.is_dir(), "{} is not a directory", name.display());
    let names = match only.map_or_else(|| names(&root), |only| Ok(vec![only.into()])) {
        Err(error) if error.kind() == ErrorKind::PermissionDenied => {
            summary.warn(format!("left out {name:?}: {error}"));
            return Ok(false);
        }
        names => names.with_context(|| format!("cannot read {}", name.display()))?,
    };
    let mut packer = Packer { tar, summary, owner: metadata.uid(), linked: HashMap::new() };
    packer.directory(&root, &metadata, name, names, 0)?;
    Ok(true)
}

struct Packer<'a, W: Write> {
    tar: &'a mut Builder<W>,
    summary: &'a mut Summary,
    owner: u32,
    /// The first name of each file that has several, by device, inode and time of change, since inodes are reused.
    linked: HashMap<(u64, u64, i64, i64), PathBuf>,
}

enum Found {
    Directory(File, Vec<OsString>),
    File(File),
    Symlink(OsString),
    /// A socket, a FIFO or a device, which holds no data.
    Other,
}

impl<W: Write> Packer<'_, W> {
    fn directory(
        &mut self,
        directory: &File,
        metadata: &Metadata,
        path: &Path,
        names: Vec<OsString>,
        depth: usize,
    ) -> anyhow::Result<()> {
        self.tar.append_data(&mut header(Header::new_gnu(), EntryType::Directory, metadata), path, io::empty())?;
        for name in names {
            let path = &path.join(&name);
            match self.look(directory, &name, depth) {
                Ok((Found::Directory(inner, names), metadata)) => {
                    self.directory(&inner, &metadata, path, names, depth + 1)?;
                }
                Ok((Found::File(file), metadata)) => {
                    self.file(&file, &metadata, path).with_context(|| format!("cannot back up {path:?}"))?;
                }
                Ok((Found::Symlink(target), metadata)) => self.link(EntryType::Symlink, &metadata, path, &target)?,
                Ok((Found::Other, _)) => {}
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                // What a user can cause must not cost everyone their backup.
                Err(error) if matches!(error.kind(), ErrorKind::PermissionDenied | ErrorKind::WouldBlock) => {
                    self.summary.warn(format!("left out {path:?}: {error}"));
                }
                Err(error) => return Err(error).with_context(|| format!("cannot read {path:?}")),
            }
        }
        Ok(())
    }

    fn look(&self, directory: &File, name: &OsStr, depth: usize) -> io::Result<(Found, Metadata)> {
        let refused = |reason: String| Err(io::Error::new(ErrorKind::PermissionDenied, reason));
        let pinned = pin(&through(directory).join(name))?;
        let metadata = pinned.metadata()?;
        // A restore would give it to the user. It may be a hard link to someone else's secret.
        if metadata.uid() != self.owner && metadata.mode() & READABLE_BY_ALL == 0 {
            return refused(format!("it is private to uid {}", metadata.uid()));
        }
        let found = match metadata.file_type() {
            kind if kind.is_dir() && depth >= MAX_DEPTH => return refused(format!("it is {MAX_DEPTH} levels deep")),
            kind if kind.is_dir() => names(&pinned).map(|names| Found::Directory(pinned, names))?,
            // Its owner could hold up a blocking open with a lease.
            kind if kind.is_file() => {
                Found::File(File::options().read(true).custom_flags(libc::O_NONBLOCK).open(through(&pinned))?)
            }
            kind if kind.is_symlink() => Found::Symlink(nix::fcntl::readlinkat(&pinned, "")?),
            _ => Found::Other,
        };
        Ok((found, metadata))
    }

    fn file(&mut self, file: &File, metadata: &Metadata, path: &Path) -> io::Result<()> {
        self.summary.files += 1;
        if metadata.nlink() > 1 {
            let identity = (metadata.dev(), metadata.ino(), metadata.ctime(), metadata.ctime_nsec());
            let first = self.linked.entry(identity).or_insert_with(|| path.into()).clone();
            if first != path {
                return self.link(EntryType::Link, metadata, path, first.as_os_str());
            }
        }
        let extents = sparse::extents(file, metadata)?;
        let stored = extents.iter().map(|extent| extent.end - extent.start).sum();
        let has_holes = stored < metadata.len();
        let mut name = path;
        if has_holes {
            sparse::announce(self.tar, &extents, metadata.len())?;
            // For a POSIX header the library refuses a long name that it happens to cut right after `..`.
            if path.as_os_str().len() > MAX_NAME_BYTES {
                self.long_name(EntryType::GNULongName, path.as_os_str())?;
                name = Path::new(STAND_IN);
            }
        }
        // GNU tar looks for that announcement only before a POSIX header.
        let mut header =
            header(if has_holes { Header::new_ustar() } else { Header::new_gnu() }, EntryType::Regular, metadata);
        header.set_size(stored);
        let mut content = sparse::Content::new(file, &extents);
        self.tar.append_data(&mut header, name, &mut content)?;
        if content.was_cut {
            self.summary.warn(format!("{path:?} shrank while it was read, so its copy ends in zeros"));
        }
        self.summary.bytes += stored;
        Ok(())
    }

    fn link(&mut self, kind: EntryType, metadata: &Metadata, path: &Path, target: &OsStr) -> io::Result<()> {
        let mut header = header(Header::new_gnu(), kind, metadata);
        // The library's own way would tidy the target's text.
        if header.set_link_name_literal(target.as_bytes()).is_err() {
            self.long_name(EntryType::GNULongLink, target)?;
            header.set_link_name_literal(STAND_IN)?;
        }
        self.tar.append_data(&mut header, path, io::empty())
    }

    fn long_name(&mut self, kind: EntryType, name: &OsStr) -> io::Result<()> {
        let mut long = archive::header(Header::new_gnu(), kind, 0, 0);
        long.set_size(name.len() as u64 + 1);
        self.tar.append_data(&mut long, STAND_IN, &*[name.as_bytes(), b"\0"].concat())
    }
}

fn header(blank: Header, kind: EntryType, metadata: &Metadata) -> Header {
    archive::header(blank, kind, metadata.mode() & MODE_BITS, metadata.mtime())
}

fn names(directory: &File) -> io::Result<Vec<OsString>> {
    let mut names = fs::read_dir(through(directory))?.map(|it| Ok(it?.file_name())).collect::<io::Result<Vec<_>>>()?;
    names.sort();
    // A file that is replaced meanwhile may be listed twice, and a restore refuses an archive that has a name twice.
    names.dedup();
    Ok(names)
}
