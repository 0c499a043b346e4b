//! The layout of the data directory.
//!
//! As root, every directory whose entries root touches can be written by root alone, so nobody can put a link where
//! a `chown` or a mount would follow it.

use std::{
    fs::{self, DirBuilder, File, Permissions},
    io::ErrorKind,
    os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt, lchown},
    path::{Path, PathBuf},
};

use anyhow::{Context, ensure};
use nix::unistd::geteuid;
use serde::{Deserialize, Serialize};

use super::account::Account;

const SERVER: &str = "server";
const RELAY: &str = "relay";
const HOMES: &str = "homes";
const RUNNERS: &str = "runners";
const PROBE: &str = "probe";
const BIN: &str = "bin";
/// All that is ours in the directory.
pub const PARTS: [&str; 6] = [SERVER, RELAY, HOMES, RUNNERS, PROBE, BIN];

const RUNNING_BINARY: &str = "/proc/self/exe";
pub const PRIVATE: u32 = 0o700;
/// Others may go through the directory, but not list it.
const PASSAGE: u32 = 0o711;
pub const PUBLIC: u32 = 0o755;

pub fn server_dir(data_dir: &Path) -> PathBuf {
    data_dir.join(SERVER)
}

#[derive(Clone, Serialize, Deserialize)]
pub struct DataDir(pub PathBuf);

impl DataDir {
    /// `server` is the account that the server will become, if it is root now.
    pub fn prepare(path: &Path, server: Option<Account>) -> anyhow::Result<Self> {
        let created = path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| create(path, PRIVATE));
        let root = created.and_then(|_| path.canonicalize());
        let data = Self(root.with_context(|| format!("cannot use {} as the data directory", path.display()))?);
        data.check_control(server)?;
        let (shared, public) = if server.is_some() { (PASSAGE, PUBLIC) } else { (PRIVATE, PRIVATE) };
        ensure_dir(&data.server(), PRIVATE, server)?;
        ensure_dir(&data.relay(), public, server)?;
        for part in [HOMES, RUNNERS, PROBE, BIN] {
            ensure_dir(&data.0.join(part), shared, None)?;
        }
        data.pin_program().with_context(|| format!("cannot write {}", data.program().display()))?;
        Ok(data)
    }

    pub fn server(&self) -> PathBuf {
        server_dir(&self.0)
    }

    pub fn relay(&self) -> PathBuf {
        self.0.join(RELAY)
    }

    pub fn homes(&self) -> PathBuf {
        self.0.join(HOMES)
    }

    pub fn runners(&self) -> PathBuf {
        self.0.join(RUNNERS)
    }

    pub fn probe(&self) -> PathBuf {
        self.0.join(PROBE)
    }

    pub fn cgroup_record(&self) -> PathBuf {
        self.probe().join("cgroups")
    }

    pub fn bin(&self) -> PathBuf {
        self.0.join(BIN)
    }

    pub fn program(&self) -> PathBuf {
        self.bin().join("agentwire")
    }

    pub fn check_control(&self, server: Option<Account>) -> anyhow::Result<()> {
        let (name, metadata) = (self.0.display(), self.0.metadata()?);
        ensure!(
            metadata.uid() == geteuid().as_raw(),
            "the data directory {name} belongs to uid {}; start as that user, or choose another directory",
            metadata.uid()
        );
        // An ordinary user's group is usually theirs alone.
        let foreign_write = if server.is_some() { 0o022 } else { 0o002 };
        ensure!(
            metadata.mode() & foreign_write == 0,
            "others can write to the data directory {name}; choose another, or remove that right with chmod go-w"
        );
        let Some(server) = server else { return Ok(()) };
        for parent in self.0.ancestors().skip(1) {
            let metadata = parent.metadata()?;
            let writable =
                metadata.mode() & 0o002 != 0 || (metadata.gid() == server.gid && metadata.mode() & 0o020 != 0);
            ensure!(
                metadata.uid() != server.uid && (!writable || metadata.mode() & libc::S_ISVTX != 0),
                "the server's account could replace the data directory, since it can write to {}; choose another place",
                parent.display()
            );
        }
        Ok(())
    }

    /// Keeps a copy of the running binary, which users' uids can run and which an upgrade does not take away.
    fn pin_program(&self) -> std::io::Result<()> {
        let (running, pinned) = (fs::metadata(RUNNING_BINARY)?, self.program());
        let modified = running.modified()?;
        if pinned.metadata().is_ok_and(|copy| copy.len() == running.len() && copy.modified().ok() == Some(modified)) {
            return Ok(());
        }
        let mut copy = tempfile::NamedTempFile::new_in(self.0.join(BIN))?;
        std::io::copy(&mut File::open(RUNNING_BINARY)?, copy.as_file_mut())?;
        copy.as_file().set_permissions(Permissions::from_mode(PUBLIC))?;
        copy.as_file().set_modified(modified)?;
        copy.as_file().sync_all()?;
        // Running sandboxes keep the file that they have mounted.
        copy.persist(pinned)?;
        Ok(())
    }
}

/// Makes a directory, whatever the umask. False if something has that name already.
pub fn create(path: &Path, mode: u32) -> std::io::Result<bool> {
    match DirBuilder::new().mode(mode).create(path) {
        Ok(()) => fs::set_permissions(path, Permissions::from_mode(mode)).map(|()| true),
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(false),
        Err(error) => Err(error),
    }
}

/// Makes or checks a directory of `owner`, by default this process. What has another owner is never given away.
pub fn ensure_dir(path: &Path, mode: u32, owner: Option<Account>) -> anyhow::Result<()> {
    let name = path.display();
    create(path, mode).with_context(|| format!("cannot create {name}"))?;
    let (metadata, us) = (path.symlink_metadata()?, geteuid().as_raw());
    ensure!(metadata.is_dir(), "{name} must be a directory, not a link or a file; mount other storage there instead");
    let wanted = owner.map_or(us, |owner| owner.uid);
    ensure!(
        [us, wanted].contains(&metadata.uid()),
        "{name} belongs to uid {}, not to {wanted}; if that is a mistake, correct it with chown -R",
        metadata.uid()
    );
    fs::set_permissions(path, Permissions::from_mode(mode))?;
    if let Some(owner) = owner {
        lchown(path, Some(owner.uid), Some(owner.gid))
            .with_context(|| format!("cannot give {name} to uid {wanted}"))?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_link_in_place_of_a_directory_is_refused_and_not_followed() {
        let scratch = tempfile::tempdir().unwrap();
        let (victim, link) = (scratch.path().join("victim"), scratch.path().join("link"));
        create(&victim, PRIVATE).unwrap();
        std::os::unix::fs::symlink(&victim, &link).unwrap();
        assert!(ensure_dir(&link, PUBLIC, None).unwrap_err().to_string().contains("not a link"));
        assert_eq!(victim.metadata().unwrap().mode() & 0o777, PRIVATE);
    }

    #[test]
    fn a_data_directory_that_others_can_write_is_refused_and_left_alone() {
        let scratch = tempfile::tempdir().unwrap();
        let open = scratch.path().join("open");
        create(&open, 0o777).unwrap();
        assert!(DataDir::prepare(&open, None).err().unwrap().to_string().contains("others can write"));
        assert_eq!(fs::read_dir(&open).unwrap().count(), 0);
    }
}
