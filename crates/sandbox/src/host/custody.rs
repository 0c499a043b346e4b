//! The data directory as backup and restore work on it: as root, that is with every user's files in reach.

use std::{
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use nix::unistd::geteuid;
use uuid::Uuid;

use super::{
    Host, Settings, Tenant,
    account::Account,
    data_dir::{DataDir, PARTS, PRIVATE, ensure_dir},
    stage::Stage,
};
use crate::plan::at;

pub struct Custody {
    data: DataDir,
    server: Option<Account>,
    first_uid: Option<u32>,
    sandboxed: bool,
}

impl Custody {
    /// Makes nothing, and the directory may be missing. No other thread may exist yet.
    pub fn visit(data_dir: &Path) -> anyhow::Result<Self> {
        let mut data = DataDir(data_dir.canonicalize().unwrap_or(data_dir.into()));
        let owner = data.server().symlink_metadata().ok().filter(|_| geteuid().is_root());
        let server = owner.map(|owner| Account { uid: owner.uid(), gid: owner.gid() });
        if server.is_some() {
            data.check_control(server)?;
            data = Stage::enter(true).data_dir(&data)?;
        }
        Ok(Self { data, server, first_uid: None, sandboxed: false })
    }

    /// Lays the directory out as a server would, and finds the boundary. No other thread may exist yet.
    pub fn prepare(settings: Settings) -> anyhow::Result<Self> {
        let Host { data, account, first_uid, boundary, .. } = Host::prepare(settings)?;
        Ok(Self { data, server: account, first_uid, sandboxed: boundary.sandboxed })
    }

    /// Whether a server makes this entry of a data directory.
    pub fn is_part(entry: &Path) -> bool {
        PARTS.iter().any(|part| entry.ends_with(part))
    }

    /// The parts that hold data: the server's, the homes, and the runners'.
    pub fn areas_of(data_dir: &Path) -> [PathBuf; 3] {
        let data = DataDir(data_dir.into());
        [data.server(), data.homes(), data.runners()]
    }

    pub fn areas(&self) -> [PathBuf; 3] {
        Self::areas_of(&self.data.0)
    }

    /// By a path that works in [`Self::as_server`].
    pub fn server_dir(&self) -> PathBuf {
        self.data.server()
    }

    /// Root must not believe what the server's account can write, and Postgres does not run as root.
    pub fn as_server<T>(&self, work: impl FnOnce() -> anyhow::Result<T>) -> anyhow::Result<T> {
        match self.server {
            Some(account) => account.borrow(work),
            None => work(),
        }
    }

    /// A user's home, and their keeper's directory.
    pub fn places(&self, id: Uuid) -> (PathBuf, PathBuf) {
        Tenant::User { id, number: 0 }.places(&self.data, self.first_uid)
    }

    /// Gives the user's uid, if users have their own.
    pub fn make_places(&self, id: Uuid, number: u32) -> anyhow::Result<Option<u32>> {
        let account = self.first_uid.map(|first_uid| Account::of_user(first_uid, number)).transpose()?;
        let (home, dir) = self.places(id);
        ensure_dir(&home, PRIVATE, account)?;
        ensure_dir(&dir, PRIVATE, account)?;
        Ok(account.map(|account| account.uid))
    }

    /// Where the user's own programs will find their home. Known only after [`Self::prepare`].
    pub fn home_as_seen(&self, id: Uuid) -> PathBuf {
        if self.sandboxed { at::HOME.into() } else { self.places(id).0 }
    }
}
