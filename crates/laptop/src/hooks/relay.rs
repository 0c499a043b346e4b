//! The installed hook, and the watcher that it starts for each agent process.
//!
//! A hook lives for one payload. The watcher keeps the state between them, the gate key and the heartbeat, and ends
//! with the agent.

use std::{
    convert::Infallible,
    fs::{File, TryLockError},
    io::{self, BufRead, BufReader},
    os::unix::process::{CommandExt, parent_id},
    path::Path,
    process::{Command, ExitCode, Stdio},
};

use agentwire_client::{
    api::{Client, Server},
    print, variable,
};
use agentwire_recipe::find_agent;
use agentwire_runner::{Local, hook_command};
use anyhow::{Context, ensure};
use clap::Args;

use crate::{
    session::{self, Directory},
    uplink::Uplink,
};

/// A watcher holds a lock on this file for as long as it serves.
const SERVING: &str = "serving";
const READY: &str = "ready";
/// The exit code with which a hook blocks a tool call.
const BLOCK: u8 = 2;

#[derive(Args)]
pub struct Relay {
    agent: String,
    url: String,
    #[arg(long)]
    observe: bool,
}

#[derive(Args)]
pub struct Watch {
    agent: String,
    process: u32,
}

impl Relay {
    pub fn run(&self) -> ExitCode {
        // Under `run`, or in a hosted instance, the agent has a gate already.
        if variable("AGENTWIRE_INSTANCE_ID").is_some() {
            return io::copy(&mut io::stdin(), &mut io::sink()).map_or(ExitCode::FAILURE, |_| ExitCode::SUCCESS);
        }
        let Err(error) = self.become_hook();
        print::fail(&error.context("the gate failed (`agentwire hooks uninstall` removes it)"));
        if self.observe { ExitCode::FAILURE } else { ExitCode::from(BLOCK) }
    }

    fn become_hook(&self) -> anyhow::Result<Infallible> {
        let directory = Directory::of(parent_id())?;
        if !is_served(&directory) {
            // Hooks that come together start one watcher.
            let turn = File::open(directory.parent().unwrap_or(&directory))?;
            turn.lock()?;
            if !is_served(&directory) {
                self.start_watcher()?;
            }
        }
        Err(hook_command(&directory).args(self.observe.then_some("--observe")).exec().into())
    }

    fn start_watcher(&self) -> anyhow::Result<()> {
        let mut command = Command::new(std::env::current_exe()?);
        command.args(["hooks", "watch", &self.agent, &parent_id().to_string()]).env("AGENTWIRE_URL", &self.url);
        let mut watcher = command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        let mut said = String::new();
        BufReader::new(watcher.stdout.take().context("no output")?).read_line(&mut said)?;
        ensure!(said.trim_end() == READY, "its watcher did not start: {}", said.trim_end());
        Ok(())
    }
}

fn is_served(directory: &Path) -> bool {
    File::open(directory.join(SERVING))
        .is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
}

impl Watch {
    /// Its one line of output tells the hook that it may go on, or why not.
    pub async fn run(&self) -> anyhow::Result<()> {
        let (directory, _serving, uplink, local) = self.begin().await.inspect_err(|error| println!("{error:#}"))?;
        println!("{READY}");
        uplink.follow(&local).await?;
        drop(directory);
        Ok(())
    }

    async fn begin(&self) -> anyhow::Result<(Directory, File, std::sync::Arc<Uplink>, Local)> {
        session::hide_memory()?;
        // Out of reach of the terminal's signals, and of an agent that ends a hook's whole group.
        nix::unistd::setsid()?;
        let directory = Directory::make(self.process)?;
        let login = Client::from_environment().or_else(|_| Client::anonymous(Server::from_environment()?))?;
        let uplink = Uplink::new(login, session::registration(find_agent(&self.agent)?, None)?, None);
        // Unregistered, the last known denies hold and the agent's own dialog asks about the rest.
        uplink.register().await.ok();
        let local = Local::adopt(&directory.0, &session::home()?, session::start_spec(&uplink), self.process).await?;
        let serving = File::create(directory.0.join(SERVING))?;
        serving.lock()?;
        Ok((directory, serving, uplink, local))
    }
}
