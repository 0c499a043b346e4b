//! `agentwire safety`: judging a command here, and reading what a server has decided.

use std::{env, path::Path, process::ExitCode};

use agentwire_client::{
    block_on,
    commands::decisions,
    print::{Out, visible},
};
use agentwire_protocol::{api::Effect, tool::ToolCall};
use anyhow::Context;
use clap::Subcommand;
use serde_json::json;

#[derive(Subcommand)]
pub enum Command {
    /// Judge a shell line by damage control, without running it. Exits with 0 for allow, 1 for deny and 3 for ask
    #[command(after_help = "Examples:\n  agentwire safety check 'git push --force'")]
    Check {
        /// The whole line, in quotes. The current directory counts as the worktree
        #[arg(allow_hyphen_values = true)]
        command: String,
    },
    #[command(flatten)]
    Decisions(decisions::Command),
}

impl Command {
    pub fn run(self, out: Out) -> anyhow::Result<ExitCode> {
        match self {
            Self::Check { command } => check(&command, out),
            Self::Decisions(command) => block_on(command.run(out)).map(|()| ExitCode::SUCCESS),
        }
    }
}

fn check(line: &str, out: Out) -> anyhow::Result<ExitCode> {
    let worktree = env::current_dir().context("cannot tell the current directory")?;
    let home = env::home_dir().context("cannot tell the home directory")?;
    let home = home.canonicalize().unwrap_or(home);
    let mut call = ToolCall::shell(line, Some(worktree.clone()));
    call.surroundings = Some(agentwire_runner::survey(Path::new("/"), &call, &home, &worktree, Vec::new()));
    let ruling = agentwire_policy::damage_control(&call, &worktree);
    out.show(&json!({"decision": ruling.decision, "reason": ruling.reason, "rule": ruling.rule}), || {
        format!("{}: {} ({})", ruling.decision, visible(&ruling.reason), ruling.rule)
    })?;
    Ok(ExitCode::from(match ruling.decision {
        Effect::Allow => 0,
        Effect::Deny => 1,
        Effect::Ask => 3,
    }))
}
