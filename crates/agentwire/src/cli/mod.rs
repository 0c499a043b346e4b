//! The commands that work on this machine itself. Those that call a server are in `agentwire-client`.

mod agents;
mod config_file;
mod doctor;
mod installed;
mod isolation;
mod recover;
mod safety;
mod serve;

use std::{
    ffi::OsString,
    io::{self, IsTerminal},
    net::SocketAddr,
    path::PathBuf,
    process::ExitCode,
};

use agentwire_client::print::Out;
use clap::{Args, Subcommand};
use tracing_subscriber::EnvFilter;

use crate::config::Config;

#[derive(Subcommand)]
pub enum Command {
    Agents(agents::Agents),
    /// Check a command, and see what policy has decided
    #[command(subcommand, after_help = "Examples:\n  agentwire safety check 'rm -rf build'\n  agentwire safety logs")]
    Safety(safety::Command),
    Init(config_file::Init),
    MigrateConfig(config_file::MigrateConfig),
    Doctor(doctor::Doctor),
    /// Run the server. Agents and the private database go on when it ends
    #[command(after_help = "Examples:\n  agentwire serve\n  sudo agentwire serve --listen 0.0.0.0:8765")]
    Serve {
        /// Address and port [default: 127.0.0.1:8765]
        #[arg(long, value_name = "ADDRESS")]
        listen: Option<SocketAddr>,
        #[command(flatten)]
        location: Location,
    },
    /// End the server, every agent and the private database
    #[command(after_help = "Examples:\n  agentwire shutdown")]
    Shutdown(Location),
    /// Let a locked-out admin back in, with a link that sets a new password
    Recover(recover::Command),
    /// Print the OpenAPI document
    #[command(after_help = "Examples:\n  agentwire openapi > agentwire.json")]
    Openapi,
    #[command(hide = true)]
    Launcher,
    #[command(hide = true)]
    Keeper,
    #[command(hide = true)]
    Runner,
    #[command(hide = true)]
    GitJob,
    #[command(hide = true, disable_help_flag = true)]
    Nest {
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        arguments: Vec<OsString>,
    },
}

#[derive(Args)]
pub struct Location {
    /// Where the database, the keys and the users' homes are [default: ~/.agentwire/data, or /var/lib/agentwire as root]
    #[arg(long, value_name = "DIR")]
    data_dir: Option<PathBuf>,
    /// The settings [default: config.yaml in ~/.agentwire, else in /etc/agentwire]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
}

impl Location {
    fn load(self) -> anyhow::Result<Config> {
        let mut config = Config::load(self.config)?;
        config.data_dir = self.data_dir.or(config.data_dir);
        Ok(config)
    }
}

impl Command {
    pub fn run(self, out: Out) -> anyhow::Result<ExitCode> {
        start_logging();
        let done = match self {
            Self::Agents(command) => command.run(out),
            Self::Init(command) => command.run(out),
            Self::MigrateConfig(command) => command.run(out),
            Self::Doctor(command) => return command.run(out),
            Self::Safety(command) => return command.run(out),
            Self::Serve { listen, location } => serve::serve(&location.load()?, listen, out),
            Self::Shutdown(location) => serve::shutdown(&location.load()?, out),
            Self::Recover(command) => command.run(out),
            Self::Openapi => {
                let document = agentwire_server::openapi_document();
                document.to_pretty_json().map_err(Into::into).and_then(|pretty| out.show(&document, || pretty))
            }
            Self::Launcher => agentwire_sandbox::launcher_main(),
            Self::Keeper => agentwire_sandbox::keeper_main(),
            Self::Runner => agentwire_runner::main(),
            Self::GitJob => Ok(agentwire_git::main()?),
            Self::Nest { arguments } => agentwire_sandbox::nest_main(arguments),
        };
        done.map(|()| ExitCode::SUCCESS)
    }
}

fn start_logging() {
    tracing_subscriber::fmt()
        .with_env_filter(EnvFilter::try_from_env("AGENTWIRE_LOG").unwrap_or_else(|_| "info,sqlx=warn".into()))
        .with_writer(io::stderr)
        .with_ansi(io::stderr().is_terminal())
        .with_target(false)
        .init();
}
