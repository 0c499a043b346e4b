//! `agentwire nest`: the two short steps around an instance's bubblewrap, each of which ends in `exec`.
//!
//! They carry two things past it. The environment goes in a nameless file, so that it can neither affect a program
//! that is still outside nor show in a process list. The terminal goes to a new session inside, so that Ctrl-C reaches
//! the command and not its wrappers.

use std::{
    collections::BTreeMap,
    ffi::OsString,
    fs::File,
    io::{BufReader, ErrorKind},
    os::{fd::AsRawFd, unix::process::CommandExt},
    process::Command,
};

use anyhow::{Context, bail, ensure};

use super::{Boot, Nest, Nested};
use crate::{os, plan::at};

/// Put before each variable's name while it passes the outer step.
const DISGUISE: &str = "NEST_";
/// The outer step replaces this argument with the number of the environment's descriptor.
const DESCRIPTOR_SLOT: &str = "--environment";
/// As in a shell.
const NOT_FOUND: i32 = 127;
const NOT_RUNNABLE: i32 = 126;

pub fn chain(wrapper: Vec<OsString>, command: Vec<OsString>, env: BTreeMap<String, String>) -> Nested {
    let mut argv = Vec::from([at::PROGRAM, "nest", "outer"].map(OsString::from));
    argv.extend(wrapper);
    argv.extend([at::PROGRAM, "nest", "inner", DESCRIPTOR_SLOT].map(OsString::from));
    argv.extend(command);
    Nested { argv, env: env.into_iter().map(|(name, value)| (format!("{DISGUISE}{name}"), value)).collect() }
}

pub fn nest_main(args: Vec<OsString>) -> anyhow::Result<()> {
    match args.as_slice() {
        [step, bwrap, args @ ..] if step == "outer" => outer(bwrap, args.into()),
        [step, descriptor, program, args @ ..] if step == "inner" => inner(descriptor, program, args),
        [step] if step == "probe" => probe(),
        _ => bail!("this command is started by a runner, not by hand"),
    }
}

fn outer(bwrap: &OsString, mut args: Vec<OsString>) -> anyhow::Result<()> {
    os::shed_inheritance()?;
    let env: BTreeMap<_, _> =
        std::env::vars().filter_map(|(name, value)| Some((name.strip_prefix(DISGUISE)?.to_owned(), value))).collect();
    let file = os::memory_file(&serde_json::to_vec(&env)?)?;
    *args.iter_mut().find(|arg| *arg == DESCRIPTOR_SLOT).context("no inner step")? =
        file.as_raw_fd().to_string().into();
    os::release_terminal()?;
    let mut command = Command::new(bwrap);
    os::pass_descriptors(command.args(args).env_clear(), vec![file.as_raw_fd()]);
    Err(command.exec()).context("cannot run bubblewrap")
}

fn inner(descriptor: &OsString, program: &OsString, args: &[OsString]) -> anyhow::Result<()> {
    let file = File::from(os::inherited(descriptor.to_string_lossy().parse()?)?);
    let env: BTreeMap<String, String> = serde_json::from_reader(BufReader::new(file))?;
    os::take_terminal().context("cannot take the terminal")?;
    let error = Command::new(program).args(args).env_clear().envs(env).exec();
    eprintln!("cannot run {}: {error}", program.display());
    std::process::exit(if error.kind() == ErrorKind::NotFound { NOT_FOUND } else { NOT_RUNNABLE })
}

/// Stands in for the runner, and starts one instance that does nothing.
fn probe() -> anyhow::Result<()> {
    let boot = Boot::receive()?;
    let env = BTreeMap::from([("PATH".into(), boot.path.clone())]);
    let nested = boot.nest(Nest { argv: vec!["true".into()], env, cwd: boot.home.clone(), read_only: Vec::new() })?;
    let status = Command::new(&nested.argv[0]).args(&nested.argv[1..]).envs(nested.env).status()?;
    ensure!(status.success(), "an instance's sandbox failed with {status}");
    boot.ready();
    Ok(())
}
