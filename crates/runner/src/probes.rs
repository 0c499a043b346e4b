//! Whether an agent is installed and signed in, found by running it in a sandbox of its own.

use std::{
    collections::HashMap,
    fs,
    hash::{BuildHasher, Hash, RandomState},
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    process::Stdio,
    time::{Duration, Instant},
};

use agentwire_agents::{Adapter, Probe, Probes, registry};
use agentwire_protocol::{
    api::Agent,
    runner::{Answer, Refusal, RefusalCode, Variables},
};
use agentwire_sandbox::inside::Nest;
use anyhow::Context;
use futures_util::future::join_all;
use nix::unistd::{AccessFlags, access};
use tokio::{io::AsyncReadExt, process::Command, sync::Mutex, time::timeout};

use crate::Runner;

/// A hung agent may cost a caller this much, and no more.
const PROBE_TIMEOUT: Duration = Duration::from_secs(10);
/// A probe prints a few lines.
const MAX_OUTPUT_BYTES: u64 = 64 << 10;
/// A good answer is kept this long, in case a sign-out touches none of the files that we watch.
const GOOD_FOR: Duration = Duration::from_secs(60);

/// Remembers only that an agent is ready to start, so an install or a sign-in shows at once.
pub struct Prober {
    latest: HashMap<&'static str, Mutex<Option<Remembered>>>,
    hasher: RandomState,
}

impl Default for Prober {
    fn default() -> Self {
        let latest = registry().iter().map(|adapter| (adapter.identity().agent_type, Mutex::default())).collect();
        Self { latest, hasher: RandomState::new() }
    }
}

struct Remembered {
    /// A digest of all that the answer depends on.
    circumstances: u64,
    at: Instant,
    answer: Answer<Installed>,
}

#[derive(Clone)]
pub struct Installed {
    pub program: PathBuf,
    pub version: Option<String>,
    signed_in: Option<bool>,
}

impl Runner {
    pub async fn agents(&self, variables: &Variables) -> Vec<Agent> {
        join_all(registry().iter().map(|&adapter| self.describe(adapter, variables))).await
    }

    /// The agent, if it can start. Only a certain "signed out" refuses.
    pub async fn startable(&self, adapter: &dyn Adapter, variables: &Variables) -> Answer<Installed> {
        let installed = self.find(adapter, variables).await?;
        signed_out(adapter, &installed).map_or(Ok(installed), Err)
    }

    async fn describe(&self, adapter: &dyn Adapter, variables: &Variables) -> Agent {
        let (installed, obstacle) = match self.find(adapter, variables).await {
            Ok(installed) => (Some(installed.clone()), signed_out(adapter, &installed)),
            Err(refusal) => (None, Some(refusal)),
        };
        Agent {
            agent_type: adapter.identity().agent_type.into(),
            display_name: adapter.identity().display_name.into(),
            available: installed.is_some(),
            authenticated: installed.as_ref().and_then(|installed| installed.signed_in),
            version: installed.and_then(|installed| installed.version),
            status_message: obstacle.map(|refusal| refusal.detail),
            capabilities: adapter.capabilities(),
        }
    }

    pub fn installed(&self) -> Vec<&'static str> {
        let identities = registry().iter().map(|adapter| adapter.identity());
        identities.filter(|agent| self.on_path(agent.command).is_some()).map(|agent| agent.agent_type).collect()
    }

    fn on_path(&self, command: &str) -> Option<PathBuf> {
        std::env::split_paths(&self.boot.path)
            .map(|directory| directory.join(command))
            .find(|program| program.is_file() && access(program, AccessFlags::X_OK).is_ok())
    }

    async fn find(&self, adapter: &dyn Adapter, variables: &Variables) -> Answer<Installed> {
        let program = self.on_path(adapter.identity().command).ok_or_else(|| missing(adapter, "is not installed"))?;
        let Some(probes) = adapter.probes() else {
            return Ok(Installed { program, version: None, signed_in: None });
        };
        let environment = self.home.environment(adapter, variables);
        let sign_in_files: Vec<_> = probes.sign_in_files.iter().map(|file| stamp(&self.home.path.join(file))).collect();
        let circumstances = self.prober.hasher.hash_one((stamp(&program), sign_in_files, &environment));

        let asked = Instant::now();
        let mut latest = self.prober.latest[adapter.identity().agent_type].lock().await;
        if let Some(known) = latest.as_ref().filter(|known| known.circumstances == circumstances) {
            let is_good = known.answer.as_ref().is_ok_and(|installed| installed.signed_in == Some(true));
            // Callers that waited for one probe share its answer, good or not.
            if known.at > asked || is_good && known.at.elapsed() < GOOD_FOR {
                return known.answer.clone();
            }
        }
        let answer = self.probe(adapter, probes, program, &environment).await;
        *latest = Some(Remembered { circumstances, at: Instant::now(), answer: answer.clone() });
        answer
    }

    async fn probe(
        &self,
        adapter: &dyn Adapter,
        probes: &Probes,
        program: PathBuf,
        env: &Variables,
    ) -> Answer<Installed> {
        let (version, signed_in) =
            tokio::join!(self.run(&probes.version, &program, env), self.run(&probes.signed_in, &program, env));
        let version = version.map_err(|error| missing(adapter, &format!("does not run ({error:#})")))?;
        Ok(Installed { program, version, signed_in: signed_in.ok().flatten() })
    }

    /// An error if the program hangs, or fails without an answer.
    async fn run<T>(&self, probe: &Probe<T>, program: &Path, env: &Variables) -> anyhow::Result<Option<T>> {
        let argv = [program.into()].into_iter().chain(probe.args.iter().map(Into::into)).collect();
        let nested = self.boot.nest(Nest { argv, env: env.clone(), cwd: "/".into(), read_only: Vec::new() })?;
        let mut command = Command::new(&nested.argv[0]);
        command.args(&nested.argv[1..]).env_clear().envs(nested.env).current_dir("/").process_group(0);
        let mut child = command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        let tree = self.boot.tree(child.id().context("no process id")?)?;
        let stdout = child.stdout.take().context("no standard output")?;

        let mut output = Vec::new();
        let finished = timeout(PROBE_TIMEOUT, async {
            stdout.take(MAX_OUTPUT_BYTES).read_to_end(&mut output).await?;
            child.wait().await
        })
        .await;
        tree.end(Duration::ZERO).await;

        let args = probe.args.join(" ");
        let status = finished.ok().with_context(|| format!("`{args}` gave no answer in {PROBE_TIMEOUT:?}"))??;
        let answer = (probe.parse)(&String::from_utf8_lossy(&output));
        anyhow::ensure!(answer.is_some() || status.success(), "`{args}` ended with {status}");
        Ok(answer)
    }
}

/// Changes when the file is written, replaced or removed.
fn stamp(path: &Path) -> impl Hash + use<> {
    fs::metadata(path).ok().map(|file| (file.ino(), file.size(), file.ctime(), file.ctime_nsec()))
}

fn missing(adapter: &dyn Adapter, problem: &str) -> Refusal {
    let identity = adapter.identity();
    let cure = match identity.package {
        Some(_) => format!("run `agentwire agents install {}`", identity.agent_type),
        None => format!("install `{}`", identity.command),
    };
    Refusal::new(RefusalCode::AgentMissing, format!("{} {problem}: ask the admin to {cure}.", identity.display_name))
}

fn signed_out(adapter: &dyn Adapter, installed: &Installed) -> Option<Refusal> {
    let cure = adapter.probes().filter(|_| installed.signed_in == Some(false))?.sign_in_cure;
    let detail = format!("{} is not signed in: {cure}.", adapter.identity().display_name);
    Some(Refusal::new(RefusalCode::AgentSignedOut, detail))
}
