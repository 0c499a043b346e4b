//! The `agentwire` binary.

mod agents;
mod client;
mod config;
mod portal;
mod safety;
mod say;
mod serve;

use std::{
    ffi::OsString,
    io::{self, IsTerminal},
    net::SocketAddr,
    path::PathBuf,
    process::ExitCode,
};

use clap::{Args, Parser, Subcommand};
use tracing_subscriber::EnvFilter;

use crate::config::Config;

#[derive(Parser)]
#[command(version, about)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run the server. Agents and the private database go on when it ends
    Serve {
        /// Address and port [default: 127.0.0.1:8765]
        #[arg(long, value_name = "ADDRESS")]
        listen: Option<SocketAddr>,
        #[command(flatten)]
        location: Location,
    },
    /// End the server, every agent and the private database
    Shutdown(Location),
    /// Manage the agent CLIs
    #[command(subcommand)]
    Agents(AgentsCommand),
    /// Check a command, and see what policy has decided
    #[command(subcommand)]
    Safety(safety::Command),
    /// Inside an instance: send a few words to the event stream
    Say {
        #[arg(required = true, trailing_var_arg = true, allow_hyphen_values = true)]
        text: Vec<String>,
    },
    /// Print the OpenAPI document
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

#[derive(Subcommand)]
enum AgentsCommand {
    /// Read an agent's last message on standard input, and print `waiting_input` or `idle`
    Classify,
    /// Install the tested versions of agents from npm, for all users
    Install {
        /// Such as `claude codex`
        #[arg(required = true)]
        agents: Vec<String>,
        #[command(flatten)]
        location: Location,
    },
}

#[derive(Args)]
struct Location {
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

fn main() -> ExitCode {
    let command = Cli::parse().command;
    tracing_subscriber::fmt()
        .with_env_filter(EnvFilter::try_from_env("AGENTWIRE_LOG").unwrap_or_else(|_| "info,sqlx=warn".into()))
        .with_writer(io::stderr)
        .with_ansi(io::stderr().is_terminal())
        .with_target(false)
        .init();
    match run(command) {
        Ok(code) => code,
        Err(error) => {
            eprintln!("agentwire: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn run(command: Command) -> anyhow::Result<ExitCode> {
    let done = match command {
        Command::Safety(command) => return safety::run(command),
        Command::Say { text } => say::say(&text),
        Command::Serve { listen, location } => serve::serve(&location.load()?, listen),
        Command::Shutdown(location) => serve::shutdown(&location.load()?),
        Command::Agents(AgentsCommand::Install { agents, location }) => agents::install(&location.load()?, &agents),
        Command::Agents(AgentsCommand::Classify) => agents::classify(),
        Command::Openapi => {
            println!("{}", agentwire_server::openapi_document().to_pretty_json()?);
            Ok(())
        }
        Command::Launcher => agentwire_sandbox::launcher_main(),
        Command::Keeper => agentwire_sandbox::keeper_main(),
        Command::Runner => agentwire_runner::main(),
        Command::GitJob => Ok(agentwire_git::main()?),
        Command::Nest { arguments } => agentwire_sandbox::nest_main(arguments),
    };
    done.map(|()| ExitCode::SUCCESS)
}
