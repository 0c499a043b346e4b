//! Tells the server when a worktree may have changed its branch. It reads no file: git is asked by a job.

use std::{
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
    let is_about_a_directory = AddWatchFlags::IN_ISDIR | AddWatchFlags::IN_Q_OVERFLOW;
    Ok(events.iter().any(|event| event.mask.intersects(is_about_a_directory) || event.name == Some("HEAD".into())))
}

/// Each directory is watched before it is listed, so that none is missed.
fn watch_heads(inotify: Inotify, projects: &Path) -> Inotify {
    let changes = AddWatchFlags::IN_CREATE | AddWatchFlags::IN_DELETE | AddWatchFlags::IN_MOVED_TO;
    let watch = |directory: &PathBuf| inotify.add_watch(directory, changes | AddWatchFlags::IN_ONLYDIR).is_ok();
    let children =
        |directory: PathBuf| fs::read_dir(directory).into_iter().flatten().flatten().map(|child| child.path());
    let repositories = [projects.to_owned()].into_iter().filter(watch).flat_map(children);
    let lists = repositories.map(|project| project.join(".git")).filter(watch).map(|git| git.join("worktrees"));
    lists.filter(watch).flat_map(children).take(MAX_WATCHES).for_each(|worktree| _ = watch(&worktree));
    inotify
}
