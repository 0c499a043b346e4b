//! Jobs on a user's repositories and files, done with the git CLI.
//!
//! One process does one job. The runner starts it in a sandbox, so it reaches no more than the user's own instances do.

mod channel;
mod command;
mod create;
mod diff;
mod disk;
mod error;
mod findings;
mod profile;
mod publish;
mod removal;
mod repository;
mod site;
mod snapshot;
mod transfer;
mod tree;
mod worktree;

use std::{
    io,
    os::{fd::AsFd, unix::net::UnixStream},
};

use agentwire_protocol::runner::{GitCall, Job, Variables};

pub use crate::disk::remove_tree;
use crate::{channel::Channel, command::Session};

/// The runner passes one socket as standard input and output.
pub fn main() -> io::Result<()> {
    serve(io::stdin().as_fd().try_clone_to_owned()?.into(), std::env::vars().collect())
}

/// Reads one [`GitCall`] and answers it. `environment` is all that git gets, and must have `HOME`.
pub fn serve(stream: UnixStream, environment: Variables) -> io::Result<()> {
    let channel = &Channel::new(stream);
    let GitCall { trusted, credentials, job, .. } = channel.receive()?;
    let session = &Session::new(environment, trusted, credentials)?;
    // These only read. Any other job runs to its end, or says itself when it may be cut short.
    if matches!(job, Job::Diff { .. } | Job::Patch { .. } | Job::Worktrees { .. } | Job::Fetch { .. }) {
        channel.cancel_on_hangup(session)?;
    }
    match job {
        Job::Profile { account } => channel.finish(profile::read(session, &account)),
        Job::SetIdentity { identity } => channel.finish(profile::set_identity(session, &identity)),
        Job::PlaceProject { id, name } => channel.finish(Ok(create::place(session, id, &name))),
        Job::CreateProject { project, source, account } => {
            channel.finish(create::project(session, channel, &project, &source, &account))
        }
        Job::RemoveProject { project, force } => channel.finish(removal::project(session, &project, force)),
        Job::SetRemote { project, url } => channel.finish(publish::set_remote(session, &project, &url)),
        Job::Fetch { project } => channel.finish(publish::fetch(session, &project)),
        Job::Branches { project } => channel.finish(site::branches(session, &project)),
        Job::CheckedOut { projects } => channel.finish(Ok(worktree::checked_out(session, &projects))),
        Job::Findings { project } => channel.finish(findings::of_project(session, &project)),
        Job::PlanSite { project, wish } => channel.finish(site::plan(session, &project, wish)),
        Job::AddWorktree(new) => channel.finish(worktree::add(session, &new)),
        Job::UndoWorktree(new) => channel.finish(worktree::undo(session, &new)),
        Job::Worktrees { project } => channel.finish(removal::inspect_all(session, &project)),
        Job::RemoveWorktree { project, path, force } => {
            channel.finish(removal::worktree(session, &project, &path, force))
        }
        Job::CopyDirectory { from, to } => channel.finish(disk::copy_tree(session, &from, &to)),
        Job::MeasureHome => channel.finish(Ok(disk::usage(&session.home))),
        Job::UndoCopy { to } => channel.finish(disk::remove_tree(&to).map_err(Into::into)),
        Job::Diff { of, only } => channel.finish(diff::describe(session, &of, only.as_deref())),
        Job::Patch { of } => channel.finish(diff::send_patch(session, channel, &of)),
        Job::Commit { path, message, account } => channel.finish(publish::commit(session, &path, &message, &account)),
        Job::Push { path } => channel.finish(publish::push(session, &path)),
        Job::Upload { root, directory, name } => {
            channel.finish(transfer::upload(channel, &root, directory.as_deref(), &name))
        }
        Job::Download { root, path } => channel.finish(transfer::download(channel, &root, &path)),
    }
}
