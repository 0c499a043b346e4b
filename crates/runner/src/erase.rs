//! Deleting all that the user has. It happens inside their boundary, so a link that they left leads nowhere new.

use std::{
    fs::{self, Permissions},
    io,
    os::unix::fs::PermissionsExt,
    path::Path,
    time::Duration,
};

use agentwire_protocol::runner::{
    Answer,
    wire::{self, Wire},
};
use tokio::net::UnixStream;

use crate::{Runner, instance::failed};

/// Tells the server that a long deletion is still going on.
const PULSE: Duration = Duration::from_secs(5);

impl Runner {
    /// Serves `Call::Erase`.
    pub(crate) async fn erase(&self, wire: &mut Wire<UnixStream>) -> io::Result<()> {
        let _exit = self.exit.clone().drop_guard();
        self.instances.close().await;
        let directories = self.machine.erasable();
        let mut work = tokio::task::spawn_blocking(move || directories.iter().try_for_each(|dir| empty(dir)));
        let outcome = loop {
            // It goes on even if the server has left.
            wire::send(wire, &Answer::Ok(false)).await.ok();
            if let Ok(outcome) = tokio::time::timeout(PULSE, &mut work).await {
                break outcome?;
            }
        };
        wire::send(wire, &outcome.map(|()| true).map_err(|error| failed("delete the files", error))).await
    }
}

/// The directory itself stays: it is a mount point, in a parent that is not the user's.
fn empty(directory: &Path) -> io::Result<()> {
    unlock(directory)?;
    for entry in fs::read_dir(directory)? {
        let entry = entry?;
        if entry.file_type()?.is_dir() { fs::remove_dir_all(entry.path()) } else { fs::remove_file(entry.path()) }?;
    }
    Ok(())
}

/// Go's module cache, for one, makes its directories read-only.
fn unlock(root: &Path) -> io::Result<()> {
    let mut waiting = vec![root.to_owned()];
    while let Some(directory) = waiting.pop() {
        // A path that has grown too long is left to the removal, which works without paths.
        if fs::set_permissions(&directory, Permissions::from_mode(0o700)).is_err() {
            continue;
        }
        for entry in fs::read_dir(&directory)? {
            let entry = entry?;
            if entry.file_type()?.is_dir() {
                waiting.push(entry.path());
            }
        }
    }
    Ok(())
}
