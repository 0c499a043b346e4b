//! One module for each group of commands.

mod approvals;
mod attach;
pub mod catalogue;
pub mod decisions;
mod dev;
pub mod find;
mod forward;
mod instances;
mod login;
mod projects;
mod repository;
mod say;
pub mod sign_in;
mod start;
mod turns;

use std::process::ExitCode;

use clap::Subcommand;

use crate::print::Out;

#[derive(Subcommand)]
pub enum Command {
    Login(login::Login),
    Logout(login::Logout),
    New(start::New),
    List(instances::List),
    Attach(attach::Attach),
    Send(turns::Send),
    Output(turns::Output),
    Wait(turns::Wait),
    Kill(instances::Kill),
    Fork(start::Fork),
    /// Start an instance again, in the same directory and conversation
    #[command(after_help = "Examples:\n  agentwire restart -s fix-login")]
    Restart(find::Session),
    /// Start an instance afresh, with a new worktree and conversation
    ///
    /// Its old work stays on its old branch
    #[command(after_help = "Examples:\n  agentwire recreate -s shop/fix-login")]
    Recreate(find::Session),
    Dev(dev::Dev),
    Projects(projects::Projects),
    Roles(catalogue::Roles),
    Approvals(approvals::Approvals),
    Approve(approvals::Approve),
    Deny(approvals::Deny),
    Forward(forward::Forward),
    Say(say::Say),
}

impl Command {
    pub async fn run(self, out: Out) -> anyhow::Result<ExitCode> {
        let done = match self {
            Self::Login(command) => command.run(out).await,
            Self::Logout(command) => command.run(out).await,
            Self::New(command) => return command.run(out).await,
            Self::List(command) => command.run(out).await,
            Self::Attach(command) => return command.run().await,
            Self::Send(command) => return command.run(out).await,
            Self::Output(command) => command.run(out).await,
            Self::Wait(command) => return command.run(out).await,
            Self::Kill(command) => command.run(out).await,
            Self::Fork(command) => command.run(out).await,
            Self::Restart(session) => start::again(session, "restart", out).await,
            Self::Recreate(session) => start::again(session, "recreate", out).await,
            Self::Dev(command) => return command.run(out).await,
            Self::Projects(command) => command.run(out).await,
            Self::Roles(command) => command.run(out).await,
            Self::Approvals(command) => command.run(out).await,
            Self::Approve(command) => command.run(out).await,
            Self::Deny(command) => command.run(out).await,
            Self::Forward(command) => command.run(out).await,
            Self::Say(command) => command.run().await,
        };
        done.map(|()| ExitCode::SUCCESS)
    }
}
