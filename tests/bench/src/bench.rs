//! The contestants, all running, and their shared inputs.

use std::{env, fs, path::PathBuf, process::Command, thread};

use anyhow::{Context, Result};
use fastrand::Rng;
use tempfile::TempDir;

use crate::{
    agentwire::{self, Api},
    inputs::Inputs,
    link::Link,
    terminal::Terminal,
    ttyd::Ttyd,
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Contestant {
    Pty,
    Ttyd,
    Tmux,
    AgentWire,
}

impl Contestant {
    pub const ALL: [Self; 4] = [Self::Pty, Self::Ttyd, Self::Tmux, Self::AgentWire];
}

pub struct Bench {
    pub inputs: Inputs,
    pub admin: Api,
    seed: u64,
    rivals: PathBuf,
    ttyd: Ttyd,
    tmux: Ttyd,
    _server: agentwire::Server,
    _directory: TempDir,
}

impl Bench {
    pub fn start(seed: u64) -> Result<Self> {
        let rivals = PathBuf::from(env::var_os("BENCH_RIVALS").context("BENCH_RIVALS is not set")?);
        let directory = TempDir::new()?;
        let inputs = Inputs::write(&mut Rng::with_seed(seed))?;
        let (server, admin) = agentwire::Server::start(directory.path(), inputs.directory())?;
        let (ttyd, tmux) = (Ttyd::with_shell(&rivals)?, Ttyd::with_tmux(&rivals, directory.path())?);
        Ok(Self { inputs, admin, seed, rivals, ttyd, tmux, _server: server, _directory: directory })
    }

    /// The same sequence for each workload, whichever others run.
    pub fn random(&self) -> Rng {
        Rng::with_seed(self.seed)
    }

    /// A new shell at 120x40, at its prompt. A bare PTY has no link.
    pub fn open(&self, contestant: Contestant, link: Link) -> Result<Terminal> {
        let mut terminal = match contestant {
            Contestant::Pty => Terminal::bare()?,
            Contestant::Ttyd => self.ttyd.open(link)?,
            Contestant::Tmux => self.tmux.open(link)?,
            Contestant::AgentWire => self.admin.open(link)?,
        };
        terminal.run(":")?;
        Ok(terminal)
    }

    pub fn describe(&self) -> Result<String> {
        let version = |program, flag| -> Result<String> {
            let output = Command::new(self.rivals.join(program)).arg(flag).output()?;
            Ok(String::from_utf8(output.stdout)?.trim().into())
        };
        let processors = fs::read_to_string("/proc/cpuinfo")?;
        let model = processors.lines().find_map(|line| line.strip_prefix("model name\t: ")).unwrap_or("unknown model");
        Ok(format!(
            "Seed {}; {} cores ({model}); Linux {}; {}; {}.\nAgentWire's boundary: `{}`",
            self.seed,
            thread::available_parallelism()?,
            fs::read_to_string("/proc/sys/kernel/osrelease")?.trim(),
            version("ttyd", "--version")?,
            version("tmux", "-V")?,
            self.admin.get("/api/system")?["boundary"],
        ))
    }
}
