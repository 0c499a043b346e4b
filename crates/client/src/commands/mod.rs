//! One module for each group of commands.

pub mod decisions;
mod forward;
mod say;

use std::process::ExitCode;

use clap::Subcommand;

use crate::print::Out;

#[derive(Subcommand)]
pub enum Command {
    Forward(forward::Forward),
    Say(say::Say),
}

impl Command {
    pub async fn run(self, out: Out) -> anyhow::Result<ExitCode> {
        let _ = out;
        let done = match self {
            Self::Forward(command) => command.run(out).await,
            Self::Say(command) => command.run().await,
        };
        done.map(|()| ExitCode::SUCCESS)
    }
}
