//! Whether an agent is installed and signed in, found by running it in a sandbox of its own.

use std::{
    collections::HashMap,
    ffi::OsString,
    fs,
    hash::{BuildHasher, Hash, RandomState},
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    process::Stdio,
    time::Duration,
};

use agentwire_agents::{Adapter, ProbeOutput, Probes, SignedIn, registry, variables};
use agentwire_protocol::{
    api::{Agent, Capabilities},
    runner::{Answer, Refusal, RefusalCode, Variables},
};
use anyhow::{Context, ensure};
use futures_util::future::join_all;
use nix::unistd::{AccessFlags, access};
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWriteExt},
    process::Command,
    sync::Mutex,
    time::{Instant, sleep_until},
};

use crate::{Runner, files::off_thread, instance::out_of_processes};

/// A hung agent may cost a caller this much, and no more.
const PROBE_TIMEOUT: Duration = Duration::from_secs(10);
/// A probe prints a few screens at most.
const MAX_OUTPUT_BYTES: u64 = 256 << 10;
/// A sign-in is believed for this long, in case a sign-out touches none of the files that we watch.
const SIGN_IN_GOOD_FOR: Duration = Duration::from_secs(60);
/// The same for a version, since a wrapper can stay as it is while the agent behind it is upgraded.
const VERSION_GOOD_FOR: Duration = Duration::from_secs(600);

/// Remembers only good news, so an install or a sign-in shows at once.
pub struct Prober {
    memos: HashMap<&'static str, Memos>,
    hasher: RandomState,
}

#[derive(Default)]
struct Memos {
    version: Memo<Answer<(Option<String>, Capabilities)>>,
    signed_in: Memo<Option<bool>>,
}

impl Default for Prober {
    fn default() -> Self {
        let memos = registry().iter().map(|adapter| (adapter.identity().agent_type, Memos::default())).collect();
        Self { memos, hasher: RandomState::new() }
    }
}

/// The latest answer, with a digest of all that it depends on and the time when it came.
struct Memo<T>(Mutex<Option<(u64, Instant, T)>>);

impl<T> Default for Memo<T> {
    fn default() -> Self {
        Self(Mutex::new(None))
    }
}

impl<T: Clone> Memo<T> {
    async fn get(&self, circumstances: u64, good_for: fn(&T) -> Duration, probe: impl Future<Output = T>) -> T {
        let asked = Instant::now();
        let mut latest = self.0.lock().await;
        match &*latest {
            // Callers that waited for one probe share its answer, good or not.
            Some((known, at, answer)) if *known == circumstances && *at + good_for(answer) > asked => answer.clone(),
            _ => {
                let answer = probe.await;
                latest.insert((circumstances, Instant::now(), answer)).2.clone()
            }
        }
    }
}

#[derive(Clone)]
pub struct Installed {
    /// The program, and any arguments that the configuration gives it.
    pub command: Vec<OsString>,
    pub version: Option<String>,
    pub capabilities: Capabilities,
    signed_in: Option<bool>,
}

/// One command with its variables, and the time by which all of its probes must have answered.
struct Subject<'a> {
    command: &'a [OsString],
    env: Variables,
    deadline: Instant,
}

impl Runner {
    pub async fn agents(&self, variables: &Variables) -> Vec<Agent> {
        join_all(registry().iter().map(|&adapter| self.describe(adapter, variables))).await
    }

    pub fn installed(&self) -> Vec<&'static str> {
        let identities = registry().iter().map(|adapter| adapter.identity());
        identities.filter(|agent| self.on_path(agent.command).is_some()).map(|agent| agent.agent_type).collect()
    }

    /// The agent, if it can start. Only a certain "signed out" refuses, and never a login.
    pub async fn startable(
        &self,
        adapter: &dyn Adapter,
        variables: &Variables,
        command: Option<&[String]>,
        login: bool,
    ) -> Answer<Installed> {
        let installed = self.find(adapter, variables, command.filter(|_| !login)).await?;
        signed_out(adapter, &installed).filter(|_| !login).map_or(Ok(installed), Err)
    }

    async fn describe(&self, adapter: &dyn Adapter, variables: &Variables) -> Agent {
        let (installed, obstacle) = match self.find(adapter, variables, None).await {
            Ok(installed) => (Some(installed.clone()), signed_out(adapter, &installed)),
            Err(refusal) => (None, Some(refusal)),
        };
        let identity = adapter.identity();
        let version = installed
            .as_ref()
            .map_or(identity.package.as_ref().map(|tested| tested.version), |installed| installed.version.as_deref());
        Agent {
            agent_type: identity.agent_type.into(),
            display_name: identity.display_name.into(),
            available: installed.is_some(),
            authenticated: installed.as_ref().and_then(|installed| installed.signed_in),
            unverified: identity.doubt(version).or_else(|| self.doubt_of_machine(adapter)),
            status_message: obstacle.map(|refusal| refusal.detail),
            capabilities: installed.as_ref().map_or(adapter.capabilities(), |installed| installed.capabilities),
            sign_in: adapter.sign_in().map(Into::into).unwrap_or_default(),
            version: installed.and_then(|installed| installed.version),
        }
    }

    async fn find(&self, adapter: &dyn Adapter, user: &Variables, configured: Option<&[String]>) -> Answer<Installed> {
        let own = adapter.identity().command;
        let (name, arguments) =
            configured.and_then(<[_]>::split_first).map_or((own, &[][..]), |(name, rest)| (name, rest));
        let program = self.on_path(name).ok_or_else(|| match configured {
            Some(_) if name != own => Refusal::new(
                RefusalCode::AgentMissing,
                format!("`{name}` was not found: ask the admin to correct `agent.command`."),
            ),
            _ => missing(adapter, "is not installed"),
        })?;
        let command: Vec<OsString> =
            [program.clone().into()].into_iter().chain(arguments.iter().map(Into::into)).collect();
        let Some(probes) = adapter.probes() else {
            return Ok(Installed { command, version: None, capabilities: adapter.capabilities(), signed_in: None });
        };

        // After other arguments, the words of a status command could be taken for a prompt. So behind a wrapper, whose
        // arguments cannot be left out, only the version is asked for.
        let is_wrapped = !program.ends_with(own);
        let mut env = self.home.environment(adapter, user);
        env.extend(variables(probes.env));
        let probed = if is_wrapped { &command[..] } else { &command[..1] };
        let subject = Subject { command: probed, env, deadline: Instant::now() + PROBE_TIMEOUT };
        let memos = &self.prober.memos[adapter.identity().agent_type];
        let installation = self.prober.hasher.hash_one((stamp(&program), probed));
        let files: Vec<_> = probes.sign_in_files.iter().map(|file| stamp(&self.home.path.join(file))).collect();
        let (version, signed_in) = tokio::join!(
            memos.version.get(
                installation,
                |version| if version.is_ok() { VERSION_GOOD_FOR } else { Duration::ZERO },
                self.version(adapter, probes, &subject),
            ),
            memos.signed_in.get(
                self.prober.hasher.hash_one((installation, files, &subject.env)),
                |signed_in| if *signed_in == Some(true) { SIGN_IN_GOOD_FOR } else { Duration::ZERO },
                self.signed_in(probes, &subject, is_wrapped),
            ),
        );
        let (version, capabilities) = version?;
        Ok(Installed { command, version, capabilities, signed_in })
    }

    /// An absolute name stands for itself. The working directory is never searched.
    pub fn on_path(&self, name: &str) -> Option<PathBuf> {
        std::env::split_paths(self.machine.path())
            .map(|directory| directory.join(name))
            .find(|program| program.is_file() && access(program, AccessFlags::X_OK).is_ok())
    }

    async fn version(
        &self,
        adapter: &dyn Adapter,
        probes: &Probes,
        subject: &Subject<'_>,
    ) -> Answer<(Option<String>, Capabilities)> {
        let probed = async {
            let output = self.run_probe(subject, probes.version.args).await?;
            let version = (probes.version.parse)(&output);
            let status = output.code.map_or("a signal".into(), |code| format!("code {code}"));
            ensure!(
                version.is_some() || output.code == Some(0),
                "`{}` ended with {status}",
                probes.version.args.join(" ")
            );
            if probes.flags.is_empty() || adapter.identity().doubt(version.as_deref()).is_none() {
                return Ok((version, adapter.capabilities()));
            }
            let help = self.run_probe(subject, &["--help"]).await?;
            Ok((version, probes.narrow(adapter.capabilities(), &format!("{}\n{}", help.stdout, help.stderr))))
        };
        probed.await.map_err(|error| {
            out_of_processes("run the agent", &error)
                .unwrap_or_else(|| missing(adapter, &format!("does not run ({error:#})")))
        })
    }

    async fn signed_in(&self, probes: &Probes, subject: &Subject<'_>, is_wrapped: bool) -> Option<bool> {
        match &probes.signed_in {
            // At their own machine, a person signs in when the agent asks.
            _ if is_wrapped || !self.home.is_managed => None,
            SignedIn::Run(probe) => (probe.parse)(&self.run_probe(subject, probe.args).await.ok()?),
            SignedIn::Look(look) => {
                let (home, paths) = (self.home.clone(), probes.sign_in_files.iter().map(PathBuf::from));
                look(&subject.env, &off_thread(move || Ok(home.read_all(paths))).await.ok()?)
            }
        }
    }

    async fn run_probe(&self, subject: &Subject<'_>, args: &[&str]) -> anyhow::Result<ProbeOutput> {
        let argv = subject.command.iter().cloned().chain(args.iter().map(Into::into)).collect();
        let output = self.run_once(argv, subject.env.clone(), &[], sleep_until(subject.deadline)).await?;
        output.with_context(|| format!("`{}` gave no answer in {PROBE_TIMEOUT:?}", args.join(" ")))
    }

    /// Runs a command in a sandbox of its own. Gives nothing if `give_up` comes first, and leaves no process.
    pub async fn run_once(
        &self,
        argv: Vec<OsString>,
        env: Variables,
        input: &[u8],
        give_up: impl Future<Output = ()>,
    ) -> anyhow::Result<Option<ProbeOutput>> {
        let nested = self.machine.confine(agentwire_pty::Command { argv, env, cwd: "/".into() }, Vec::new())?;
        let mut command = Command::new(&nested.argv[0]);
        command.args(&nested.argv[1..]).env_clear().envs(nested.env).current_dir("/").process_group(0);
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        let tree = self.machine.tree(child.id().context("no process id")?)?;
        let (stdout, stderr) = child.stdout.take().zip(child.stderr.take()).context("no output")?;
        let mut stdin = child.stdin.take().context("no input")?;

        // A program may end without reading it.
        let feed = async move { stdin.write_all(input).await.or(Ok(())) };
        let all = async { tokio::try_join!(feed, read_text(stdout), read_text(stderr), child.wait()) };
        let finished = tokio::select! {
            finished = all => Some(finished),
            () = give_up => None,
        };
        tree.end(Duration::ZERO).await;
        Ok(finished.transpose()?.map(|((), stdout, stderr, status)| ProbeOutput {
            code: status.code(),
            stdout,
            stderr,
        }))
    }
}

async fn read_text(pipe: impl AsyncRead + Unpin) -> std::io::Result<String> {
    let mut bytes = Vec::new();
    pipe.take(MAX_OUTPUT_BYTES).read_to_end(&mut bytes).await?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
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
    let cure = adapter.sign_in().filter(|_| installed.signed_in == Some(false))?.cure;
    let detail = format!(
        "{} is not signed in. Sign in under Settings in the portal, or {cure}.",
        adapter.identity().display_name
    );
    Some(Refusal::new(RefusalCode::AgentSignedOut, detail))
}
