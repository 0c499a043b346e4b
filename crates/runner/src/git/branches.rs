//! Tells the server when a worktree may have changed its branch. It reads no file: git is asked by a job.

use std::{
    ffi::OsString,
    fs, io,
    os::fd::AsFd,
    path::{Path, PathBuf},
};

use agentwire_protocol::runner::{
    PROJECTS_DIRECTORY,
    wire::{self, Wire},
};
use futures_util::StreamExt;
use nix::sys::inotify::{AddWatchFlags, InitFlags, Inotify};
use tokio::net::{UnixStream, unix::pipe::Receiver};

use crate::{Runner, files::off_thread};

/// Watches come from a quota that the user's own tools need too.
const MAX_WATCHES: usize = 4096;

impl Runner {
    /// Runs until the server leaves.
    pub async fn watch_branches(&self, server: Wire<UnixStream>) -> io::Result<()> {
        let (mut news, mut leaving) = server.split();
        tokio::select! {
            result = self.announce_moves(&mut news) => result,
            _ = leaving.next() => Ok(()),
        }
    }

    async fn announce_moves(
        &self,
        news: &mut (impl futures_util::Sink<wire::Frame, Error = io::Error> + Unpin),
    ) -> io::Result<()> {
        let projects = self.home.path.join(PROJECTS_DIRECTORY);
        let mut finished = self.git_jobs.finished.subscribe();
        // A user without projects takes none of the few inotify instances.
        while !tokio::fs::try_exists(&projects).await? {
            finished.changed().await.map_err(io::Error::other)?;
        }
        let mut inotify = Inotify::init(InitFlags::IN_NONBLOCK | InitFlags::IN_CLOEXEC)?;
        // A pipe's receiver waits on any descriptor, and needs no unsafe code.
        let events = Receiver::from_owned_fd_unchecked(inotify.as_fd().try_clone_to_owned()?)?;
        loop {
            let projects = projects.clone();
            inotify = off_thread(move || Ok(watch_heads(inotify, &projects))).await?;
            wire::send(news, &()).await?;
            while !next_events_move_a_head(&inotify, &events).await? {}
        }
    }
}

async fn next_events_move_a_head(inotify: &Inotify, events: &Receiver) -> io::Result<bool> {
    events.readable().await?;
    let events = match events.try_io(|| Ok(inotify.read_events()?)) {
        Err(error) if error.kind() == io::ErrorKind::WouldBlock => return Ok(false),
        events => events?,
    };
    let is_head = |name: &Option<OsString>| name.as_ref().is_some_and(|name| name == "HEAD" || name == "tables.list");
    let is_about_a_directory = AddWatchFlags::IN_ISDIR | AddWatchFlags::IN_Q_OVERFLOW;
    Ok(events.iter().any(|event| event.mask.intersects(is_about_a_directory) || is_head(&event.name)))
}

/// Each directory is watched before it is listed, so that none is missed.
fn watch_heads(inotify: Inotify, projects: &Path) -> Inotify {
    let changes = AddWatchFlags::IN_CREATE | AddWatchFlags::IN_DELETE | AddWatchFlags::IN_MOVED_TO;
    let watch = |directory: &PathBuf| inotify.add_watch(directory, changes | AddWatchFlags::IN_ONLYDIR).is_ok();
    let children =
        |directory: PathBuf| fs::read_dir(directory).into_iter().flatten().flatten().map(|child| child.path());
    let repositories = [projects.to_owned()].into_iter().filter(watch).flat_map(children);
    // In the reftable format the file HEAD never changes: each update replaces `reftable/tables.list`.
    let watch_git = |git: &PathBuf| watch(git).then(|| watch(&git.join("reftable"))).is_some();
    let lists = repositories.map(|project| project.join(".git")).filter(watch_git).map(|git| git.join("worktrees"));
    lists.filter(watch).flat_map(children).take(MAX_WATCHES).for_each(|worktree| _ = watch_git(&worktree));
    inotify
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_head_moves_in_either_of_gits_formats() {
        let projects = tempfile::tempdir().unwrap();
        let git = projects.path().join("app/.git");
        for directory in ["reftable", "worktrees/one/reftable"] {
            fs::create_dir_all(git.join(directory)).unwrap();
        }
        let inotify = watch_heads(Inotify::init(InitFlags::IN_NONBLOCK).unwrap(), projects.path());
        let events = Receiver::from_owned_fd_unchecked(inotify.as_fd().try_clone_to_owned().unwrap()).unwrap();
        for file in ["HEAD", "reftable/tables.list", "worktrees/one/HEAD", "worktrees/one/reftable/tables.list"] {
            let lock = git.join(format!("{file}.lock"));
            fs::write(&lock, "").unwrap();
            fs::rename(lock, git.join(file)).unwrap();
            let moved = async { while !next_events_move_a_head(&inotify, &events).await.unwrap() {} };
            tokio::time::timeout(std::time::Duration::from_secs(60), moved).await.expect(file);
        }
    }
}
