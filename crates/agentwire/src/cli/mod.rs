//! The commands that work on this machine itself. Those that call a server are in `agentwire-client`.

mod agents;
mod allocator;
mod backup;
mod config_file;
mod doctor;
mod installed;
mod isolation;
mod logging;
mod pods;
mod recover;
mod safety;
mod serve;
mod systemd;

use std::{ffi::OsString, net::SocketAddr, path::PathBuf, process::ExitCode};

use agentwire_client::print::Out;
use clap::{Args, Subcommand};

use crate::config::{Config, LogFormat};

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
        /// End every agent and the private database with the server, as a container needs
        #[arg(long)]
        shutdown_on_exit: bool,
        #[command(flatten)]
        location: Location,
    },
    /// End the server, every agent and the private database
    #[command(after_help = "Examples:\n  agentwire shutdown")]
    Shutdown(Location),
    /// Save the database, the keys and the users' homes in one archive. The server may be running
    Backup(backup::Backup),
    /// Fill an empty data directory and an empty database from such an archive
    Restore(backup::Restore),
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
    Pod,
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
    /// Read ahead of the rest, whose warnings and errors are then logged in that format.
    fn log_format(&self) -> LogFormat {
        let config = Config::load(self.config.clone()).or_else(|_| Config::default().with_environment());
        config.map(|config| config.log_format).unwrap_or_default()
    }

    fn load(self) -> anyhow::Result<Config> {
        let mut config = Config::load(self.config)?;
        config.data_dir = self.data_dir.or(config.data_dir);
        Ok(config)
    }
}

impl Command {
    pub fn run(self, out: Out) -> anyhow::Result<ExitCode> {
        let format = match &self {
            Self::Serve { location, .. } => location.log_format(),
            _ => LogFormat::Text,
        };
        logging::start(format);
        match self.dispatch(out) {
            Err(error) if format == LogFormat::Json => {
                tracing::error!("{error:#}");
                Ok(ExitCode::FAILURE)
            }
            done => done,
        }
    }

    fn dispatch(self, out: Out) -> anyhow::Result<ExitCode> {
        let done = match self {
            Self::Agents(command) => command.run(out),
            Self::Init(command) => command.run(out),
            Self::MigrateConfig(command) => command.run(out),
            Self::Doctor(command) => return command.run(out),
            Self::Safety(command) => return command.run(out),
            Self::Serve { listen, shutdown_on_exit, location } => {
                serve::serve(&location.load()?, listen, shutdown_on_exit, out)
            }
            Self::Shutdown(location) => serve::shutdown(&location.load()?, out),
            Self::Backup(command) => command.run(out),
            Self::Restore(command) => command.run(out),
            Self::Recover(command) => command.run(out),
            Self::Openapi => {
                let document = agentwire_server::openapi_document();
                out.show(&document, || format!("{document:#}"))
            }
            Self::Launcher => agentwire_sandbox::launcher_main(),
            Self::Keeper => agentwire_sandbox::keeper_main(),
            Self::Pod => return agentwire_kubernetes::pod_main(),
            Self::Runner => agentwire_runner::main(),
            Self::GitJob => Ok(agentwire_git::main()?),
            Self::Nest { arguments } => agentwire_sandbox::nest_main(arguments),
        };
        done.map(|()| ExitCode::SUCCESS)
    }
}
