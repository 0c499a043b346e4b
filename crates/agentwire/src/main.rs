//! The `agentwire` binary: the client's commands and, on Linux, those that work on the server's own machine.

#[cfg(target_os = "linux")]
mod cli;
#[cfg(target_os = "linux")]
mod config;
#[cfg(target_os = "linux")]
mod portal;

use std::process::ExitCode;

use agentwire_client::{
    block_on,
    print::{self, Out},
};
use clap::{Parser, Subcommand};

#[derive(Parser)]
#[command(version, about)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Print JSON
    #[arg(long, global = true, display_order = 100)]
    json: bool,
}

#[derive(Subcommand)]
enum Command {
    #[command(flatten)]
    Client(agentwire_client::commands::Command),
    #[command(flatten)]
    Laptop(agentwire_laptop::Command),
    #[cfg(target_os = "linux")]
    #[command(flatten)]
    Host(cli::Command),
}

fn main() -> ExitCode {
    let Cli { command, json } = Cli::parse();
    let out = Out { json };
    let done = match command {
        Command::Client(command) => block_on(command.run(out)),
        Command::Laptop(command) => block_on(command.run(out)),
        #[cfg(target_os = "linux")]
        Command::Host(command) => command.run(out),
    };
    done.unwrap_or_else(|error| {
        print::fail(&error);
        ExitCode::FAILURE
    })
}
