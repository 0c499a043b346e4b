//! Which agents a sandbox on this machine would find, learned without a server.

use std::{
    env,
    path::{Path, PathBuf},
    process::Stdio,
    time::Duration,
};

use agentwire_agents::{Adapter, BARE, Identity, ProbeOutput, registry};
use anyhow::{Context, anyhow, ensure};
use futures_util::future::join_all;
use nix::unistd::{AccessFlags, access};
use tokio::{process::Command, time::timeout};

/// As long as a runner waits.
const PROBE_TIMEOUT: Duration = Duration::from_secs(10);

pub struct Found {
    pub identity: &'static Identity,
    /// None if it is not installed. Else its version where that can be told, or why it does not run.
    pub version: Option<anyhow::Result<Option<String>>>,
}

pub async fn agents(settings: &agentwire_sandbox::Settings) -> Vec<Found> {
    let directories = agentwire_sandbox::program_dirs(settings);
    let path: Vec<_> = agentwire_sandbox::node_dir().into_iter().chain(directories.clone()).collect();
    let find = async |&adapter: &&'static dyn Adapter| {
        let identity = adapter.identity();
        let version = match search(directories.iter().cloned(), identity.command) {
            Some(program) => Some(version(adapter, &program, &path).await),
            None => None,
        };
        Found { identity, version }
    };
    join_all(registry().iter().filter(|adapter| adapter.identity().agent_type != BARE).map(find)).await
}

pub fn search(directories: impl Iterator<Item = PathBuf>, command: &str) -> Option<PathBuf> {
    let mut programs = directories.map(|directory| directory.join(command));
    programs.find(|program| program.is_file() && access(program, AccessFlags::X_OK).is_ok())
}

/// How to get the tested version.
pub fn cure(identity: &Identity) -> String {
    match identity.package {
        Some(_) => format!("run `agentwire agents install {}`", identity.agent_type),
        None => format!("install `{}` in /usr/local/bin", identity.command),
    }
}

/// In an empty home, so that it neither reads nor changes the operator's own settings.
async fn version(adapter: &dyn Adapter, program: &Path, path: &[PathBuf]) -> anyhow::Result<Option<String>> {
    let Some(probes) = adapter.probes() else { return Ok(None) };
    let home = tempfile::tempdir().context("cannot make a temporary directory")?;
    let mut command = Command::new(program);
    command.args(probes.version.args).current_dir(&home).stdin(Stdio::null()).kill_on_drop(true);
    command.env_clear().env("HOME", home.path()).env("PATH", env::join_paths(path)?).envs(probes.env.iter().copied());
    let output = timeout(PROBE_TIMEOUT, command.output()).await.map_err(|_| anyhow!("it did not answer in time"))??;
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    let output = ProbeOutput { code: output.status.code(), stdout, stderr };
    let version = (probes.version.parse)(&output);
    let complaint = output.stderr.lines().next().unwrap_or("it failed");
    ensure!(version.is_some() || output.code == Some(0), "{complaint}");
    Ok(version)
}
