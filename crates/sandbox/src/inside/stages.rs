//! `agentwire nest`: the two short steps around an instance's bubblewrap, or around the reaper that stands in for it.
//!
//! They carry two things past it. The environment goes in a nameless file, so that it can neither affect a program
//! that is still outside nor show in a process list. The terminal goes to a new session inside, so that Ctrl-C reaches
//! the command and not its wrappers.

use std::{
    collections::BTreeMap,
    ffi::OsString,
    fs::{self, File},
    io::{BufReader, ErrorKind},
    os::{fd::AsRawFd, unix::process::CommandExt},
    path::Path,
    process::Command,
};

use anyhow::{Context, bail, ensure};
use nix::sys::{
    prctl,
    resource::{Resource, getrlimit, setrlimit},
    signal::{SigSet, Signal},
};
use serde::{Deserialize, Serialize};

use super::{Boot, Nest, Nested, landlock::Domain, reaper, seccomp};
use crate::{os, trial};

/// Put before each variable's name while it passes the outer step.
const DISGUISE: &str = "NEST_";
const DOMAIN_VARIABLE: &str = "LANDLOCK_DOMAIN";
/// The outer step replaces this argument with the number of the environment's descriptor.
const DESCRIPTOR_SLOT: &str = "--environment";
/// When memory runs out, the kernel takes an instance's process rather than the runner or the server.
const OOM_SCORE: &str = "500";
/// Processes and threads of one instance in bubblewrap: far more than a build needs, and a quarter of the smallest usual
/// process table, so that a runaway cannot fill it.
const MAX_INSTANCE_TASKS: u64 = 8192;
/// As in a shell.
const NOT_FOUND: i32 = 127;
const NOT_RUNNABLE: i32 = 126;

pub enum Wrapper {
    Bubblewrap(Vec<OsString>),
    Reaper(Option<Domain>),
}

/// From the outer step to the inner one.
#[derive(Serialize, Deserialize)]
struct Cargo {
    env: BTreeMap<String, String>,
    domain: Option<Domain>,
    /// The kernel then counts the instance's processes apart from all others of its uid.
    has_user_namespace: bool,
}

pub fn chain(
    program: &Path,
    wrapper: Wrapper,
    command: Vec<OsString>,
    env: BTreeMap<String, String>,
) -> anyhow::Result<Nested> {
    let mut env: BTreeMap<_, _> = env.into_iter().map(|(name, value)| (format!("{DISGUISE}{name}"), value)).collect();
    let mut argv = vec![program.into(), "nest".into()];
    match wrapper {
        Wrapper::Bubblewrap(bwrap) => argv.extend(["outer".into()].into_iter().chain(bwrap)),
        Wrapper::Reaper(domain) => {
            argv.push("reaper".into());
            env.insert(DOMAIN_VARIABLE.into(), serde_json::to_string(&domain)?);
        }
    }
    argv.extend([program.into(), "nest".into(), "inner".into(), DESCRIPTOR_SLOT.into()]);
    argv.extend(command);
    Ok(Nested { argv, env })
}

pub fn nest_main(args: Vec<OsString>) -> anyhow::Result<()> {
    match args.as_slice() {
        [step, bwrap, args @ ..] if step == "outer" => {
            let (mut command, _cargo) = outer(bwrap, args.into(), true)?;
            Err(command.exec()).context("cannot run bubblewrap")
        }
        [step, program, args @ ..] if step == "reaper" => {
            let (command, _cargo) = outer(program, args.into(), false)?;
            std::process::exit(reaper::supervise(command)?)
        }
        [step, descriptor, program, args @ ..] if step == "inner" => inner(descriptor, program, args),
        [step] if step == "probe" => probe(),
        [step] if step == "trial" => trial::stand_in_main(),
        [step] if step == "actor" => trial::actor_main(),
        _ => bail!("this command is started by a runner, not by hand"),
    }
}

/// The next command, and the file that must stay open until it runs.
fn outer(program: &OsString, mut args: Vec<OsString>, has_user_namespace: bool) -> anyhow::Result<(Command, File)> {
    os::shed_inheritance()?;
    let env = std::env::vars().filter_map(|(name, value)| Some((name.strip_prefix(DISGUISE)?.to_owned(), value)));
    let domain = std::env::var(DOMAIN_VARIABLE).map_or(Ok(None), |json| serde_json::from_str(&json))?;
    let file = os::memory_file(&serde_json::to_vec(&Cargo { env: env.collect(), domain, has_user_namespace })?)?;
    *args.iter_mut().find(|arg| *arg == DESCRIPTOR_SLOT).context("no inner step")? =
        file.as_raw_fd().to_string().into();
    os::release_terminal()?;
    let mut command = Command::new(program);
    os::pass_descriptors(command.args(args).env_clear(), vec![file.as_raw_fd()]);
    Ok((command, file))
}

fn inner(descriptor: &OsString, program: &OsString, args: &[OsString]) -> anyhow::Result<()> {
    let file = File::from(os::inherited(descriptor.to_string_lossy().parse()?)?);
    let Cargo { env, domain, has_user_namespace } = serde_json::from_reader(BufReader::new(file))?;
    // The command ends with its reaper, and does not inherit the signals that a reaper blocks.
    prctl::set_pdeathsig(Signal::SIGKILL)?;
    SigSet::empty().thread_set_mask()?;
    // This fails only where the score is higher already.
    let _ = fs::write("/proc/self/oom_score_adj", OOM_SCORE);
    if has_user_namespace {
        let most = getrlimit(Resource::RLIMIT_NPROC)?.0.min(MAX_INSTANCE_TASKS);
        setrlimit(Resource::RLIMIT_NPROC, most, most)?;
    }
    os::take_terminal().context("cannot take the terminal")?;
    if let Some(domain) = domain {
        domain.enter().context("cannot enter the instance's Landlock domain")?;
        if domain.misses_truncation() {
            seccomp::guard_truncation().context("cannot install the system call filter")?;
        }
    }
    let error = Command::new(program).args(args).env_clear().envs(env).exec();
    eprintln!("cannot run {}: {error}", program.display());
    std::process::exit(if error.kind() == ErrorKind::NotFound { NOT_FOUND } else { NOT_RUNNABLE })
}

/// Stands in for the runner, and starts one instance that does nothing.
fn probe() -> anyhow::Result<()> {
    let boot = Boot::receive()?;
    let status = boot.plain_instance(vec!["true".into()])?.status()?;
    ensure!(status.success(), "an instance's sandbox failed with {status}");
    boot.ready();
    Ok(())
}

impl Boot {
    /// An instance with no terminal and no gate, for a runner's stand-in.
    pub(crate) fn plain_instance(&self, argv: Vec<OsString>) -> anyhow::Result<Command> {
        let env = BTreeMap::from([("PATH".into(), self.path.clone())]);
        let nested = self.nest(Nest { argv, env, cwd: self.home.clone(), read_only: Vec::new() })?;
        let mut command = Command::new(&nested.argv[0]);
        command.args(&nested.argv[1..]).envs(nested.env).current_dir(&self.home);
        Ok(command)
    }
}
