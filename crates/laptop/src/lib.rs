//! Brings an agent on a person's own machine under a server's approvals.
//!
//! The runner's own machinery follows the agent and holds its calls. [`uplink`] stands where a server would, and turns
//! what the runner says into calls of the public API. Nothing here needs Linux.

mod hooks;
mod run;
mod session;
mod uplink;

use std::process::ExitCode;

use agentwire_client::print::Out;
use clap::Subcommand;

#[derive(Subcommand)]
pub enum Command {
    Run(run::Run),
    /// Put an agent that you start yourself under the server's approvals
    #[command(subcommand, after_help = "Examples:\n  agentwire hooks install\n  agentwire hooks status --json")]
    Hooks(hooks::Command),
}

impl Command {
    pub async fn run(self, out: Out) -> anyhow::Result<ExitCode> {
        match self {
            Self::Run(command) => command.run().await,
            Self::Hooks(command) => command.run(out).await,
        }
    }
}
