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
use clap::{CommandFactory, Parser, Subcommand};
use clap_complete::Shell;

#[derive(Parser)]
#[command(
    version,
    about,
    after_help = "Examples:
  agentwire serve                                       # on the server
  agentwire login agents.example.com                    # on any machine
  agentwire new -s shop/fix-login 'Fix the login test'
  agentwire attach -s shop/fix-login"
)]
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
    /// List the server's agents, as you would get them
    #[cfg(not(target_os = "linux"))]
    Agents,
    /// Read what policy has decided
    #[cfg(not(target_os = "linux"))]
    #[command(subcommand)]
    Safety(agentwire_client::commands::decisions::Command),
    /// Print the script that completes commands and flags in a shell
    #[command(after_help = "Examples:
  source <(agentwire completions bash)
  agentwire completions zsh > ~/.zfunc/_agentwire
  agentwire completions fish > ~/.config/fish/completions/agentwire.fish")]
    Completions { shell: Shell },
}

fn main() -> ExitCode {
    let Cli { command, json } = Cli::parse();
    let out = Out { json };
    let done = match command {
        Command::Client(command) => block_on(command.run(out)),
        Command::Laptop(command) => block_on(command.run(out)),
        #[cfg(target_os = "linux")]
        Command::Host(command) => command.run(out),
        #[cfg(not(target_os = "linux"))]
        Command::Agents => block_on(agentwire_client::commands::catalogue::agents(out)).map(|()| ExitCode::SUCCESS),
        #[cfg(not(target_os = "linux"))]
        Command::Safety(command) => block_on(command.run(out)).map(|()| ExitCode::SUCCESS),
        Command::Completions { shell } => completions(shell, out),
    };
    done.unwrap_or_else(|error| {
        print::fail(&error);
        ExitCode::FAILURE
    })
}

fn completions(shell: Shell, out: Out) -> anyhow::Result<ExitCode> {
    // The generators would offer the hidden commands too.
    let all = Cli::command();
    let shown = all.get_subcommands().filter(|command| !command.is_hide_set()).cloned();
    let mut public = clap::Command::new("agentwire").args(all.get_arguments()).subcommands(shown);
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut public, "agentwire", &mut script);
    let script = String::from_utf8(script)?;
    out.show(&script, || script.clone()).map(|()| ExitCode::SUCCESS)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check_examples(command: &clap::Command) {
        let help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
        let examples: Vec<&str> = help.lines().filter_map(|line| line.strip_prefix("  ")).collect();
        assert!(!examples.is_empty(), "`{command}` has no example");
        for example in examples {
            let words = shell_words::split(&example.replace("<(", "").replace(')', "")).unwrap();
            for call in words.split(|word| ["|", "||", "&&", ">", "<"].contains(&word.as_str())) {
                let call: Vec<_> = call.iter().skip_while(|word| *word != "agentwire").collect();
                let error = Cli::try_parse_from(&call).err().filter(|_| !call.is_empty());
                assert!(error.is_none(), "{example}: {}", error.unwrap());
            }
        }
        command.get_subcommands().filter(|command| !command.is_hide_set()).for_each(check_examples);
    }

    #[test]
    fn every_command_has_examples_that_parse() {
        Cli::command().debug_assert();
        check_examples(&Cli::command());
    }
}
