//! Lets other uids reach what root can reach, without opening up the directories on the way.
//!
//! As root, the server and all that it starts share a private mount namespace. What they need is mounted there under
//! one short path, which also keeps socket paths short. The host sees only an empty directory.

use std::{
    fs::{self, File, Permissions},
    os::unix::fs::{MetadataExt, PermissionsExt},
    path::{Path, PathBuf},
};

use anyhow::{Context, ensure};
use nix::{
    mount::{MsFlags, mount},
    sched::{CloneFlags, unshare},
    sys::stat::{Mode, SFlag, mknod},
};

use super::data_dir::{self, DataDir, PUBLIC};
use crate::plan::TUN;

const STAGE: &str = "/run/agentwire-stage";

pub enum Stage {
    /// Not root: everything runs with one uid.
    Unneeded,
    /// Root without the right to mount, as in a default container.
    Unavailable,
    Mounted {
        count: usize,
    },
}

impl Stage {
    pub fn enter(root: bool) -> Self {
        if !root {
            return Self::Unneeded;
        }
        match mount_stage() {
            Ok(()) => Self::Mounted { count: 0 },
            Err(error) => {
                tracing::debug!("no private mount namespace: {error:#}");
                Self::Unavailable
            }
        }
    }

    /// The data directory as other uids reach it. The path is the same after a restart, as the database needs.
    pub fn data_dir(&self, data: &DataDir) -> anyhow::Result<DataDir> {
        match self {
            Self::Unneeded => Ok(data.clone()),
            Self::Unavailable => {
                ensure!(
                    is_reachable(&data.0),
                    "other accounts cannot reach {}, and mounting is not allowed here; choose a data directory such as \
                     /var/lib/agentwire",
                    data.0.display()
                );
                fs::set_permissions(&data.0, Permissions::from_mode(data.0.metadata()?.mode() | 0o011))?;
                Ok(data.clone())
            }
            Self::Mounted { .. } => {
                for part in data_dir::PARTS {
                    bind(&data.0.join(part), &Path::new(STAGE).join(part))?;
                }
                Ok(DataDir(STAGE.into()))
            }
        }
    }

    /// A path by which any uid gets to `path`, which has no links in it. Its own mode still applies.
    pub fn reach(&mut self, path: &Path) -> anyhow::Result<PathBuf> {
        match self {
            Self::Mounted { count } if !is_reachable(path) => {
                *count += 1;
                let staged = Path::new(STAGE).join(count.to_string());
                bind(path, &staged)?;
                Ok(staged)
            }
            _ => Ok(path.into()),
        }
    }

    /// Gives the tun device its usual mode, in this namespace only, so that slirp4netns needs no root.
    pub fn share_tun(&self) -> anyhow::Result<()> {
        let (Self::Mounted { .. }, Ok(device)) = (self, fs::metadata(TUN)) else { return Ok(()) };
        if device.mode() & 0o006 == 0o006 {
            return Ok(());
        }
        let node = Path::new(STAGE).join("tun");
        mknod(&node, SFlag::S_IFCHR, Mode::empty(), device.rdev())?;
        fs::set_permissions(&node, Permissions::from_mode(0o666))?;
        bind(&node, Path::new(TUN))
    }
}

fn mount_stage() -> anyhow::Result<()> {
    unshare(CloneFlags::CLONE_NEWNS)?;
    mount(None::<&str>, "/", None::<&str>, MsFlags::MS_REC | MsFlags::MS_SLAVE, None::<&str>)?;
    data_dir::create(Path::new(STAGE), PUBLIC)?;
    Ok(mount(Some("tmpfs"), STAGE, Some("tmpfs"), MsFlags::MS_NOSUID, Some("mode=0755"))?)
}

fn bind(source: &Path, target: &Path) -> anyhow::Result<()> {
    if source.is_dir() {
        data_dir::create(target, PUBLIC)?;
    } else if !target.exists() {
        File::create_new(target)?;
    }
    mount(Some(source), target, None::<&str>, MsFlags::MS_BIND | MsFlags::MS_REC, None::<&str>)
        .with_context(|| format!("cannot mount {}", source.display()))
}

fn is_reachable(path: &Path) -> bool {
    path.ancestors().skip(1).all(|parent| parent.metadata().is_ok_and(|metadata| metadata.mode() & 0o001 != 0))
}
