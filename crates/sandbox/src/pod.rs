//! A keeper's work, for the first process of a pod. The pod is the user's boundary, so there is no sandbox to build:
//! each instance gets a Landlock domain and a reaper.

use std::{
    env,
    fs::{self, DirBuilder},
    io,
    os::{
        fd::{AsFd, OwnedFd},
        unix::{fs::DirBuilderExt, net::UnixListener},
    },
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, ensure};
use nix::{
    fcntl::{OFlag, open},
    sys::{
        prctl,
        signal::{Signal, kill},
        stat::{Mode, umask},
    },
    unistd::Pid,
};
use serde::de::IgnoredAny;
use tokio::net::UnixStream;
use uuid::Uuid;

pub use crate::trial::try_crossings_in_pod as try_crossings;
use crate::{
    channel::Channel,
    family,
    inside::{API_SOCKET, landlock},
    os,
    plan::{Duty, Handover, Identity, at},
};

/// Where a pod has its three writable mounts. The home lies inside the volume, whose own root belongs to the node.
pub const VOLUME: &str = "/home";
pub const TEMP: &str = "/tmp";
pub const OURS: &str = at::OURS;
const STATE: &str = "/home/.agentwire";
/// With these three, all else at the top of the image is for instances to read.
const UNREAD: [&str; 3] = ["/dev", "/proc", "/run"];
const CALLS_SOCKET: &str = "/agentwire/calls.sock";

/// The version of Landlock here, and what a pod lacks with it.
pub fn landlock() -> (u32, Option<&'static str>) {
    let abi = landlock::usable_abi(None);
    let lack = match abi {
        0 => "This node has no Landlock (Linux 5.19), so in a pod on such a node an agent can change its own gate.",
        1..landlock::SCOPES => {
            "An instance can signal its user's runner and other instances: Landlock stops that from Linux 6.12."
        }
        _ => return (abi, None),
    };
    (abi, Some(lack))
}

pub struct Pod {
    runner: Pid,
}

/// The runner's socket. It has no name any more, so only the holder of this can connect.
pub struct Entrance {
    socket: OwnedFd,
    runner: Pid,
}

impl Pod {
    /// Returns once the runner is ready, with the socket to which it brings calls of the API. The runner dies with
    /// the thread that calls this.
    pub fn start(
        user_id: Uuid,
        credential: String,
        idle_seconds: u32,
    ) -> anyhow::Result<(Self, Entrance, UnixListener)> {
        prepare()?;
        let (calls, api) =
            (UnixListener::bind(CALLS_SOCKET)?, UnixListener::bind(Path::new(at::RELAY).join(API_SOCKET))?);
        let socket = open(CALLS_SOCKET, OFlag::O_PATH | OFlag::O_CLOEXEC, Mode::empty())?;
        fs::remove_file(CALLS_SOCKET)?;
        let runner = spawn(Duty::Runner, Identity { user_id, credential }, Some(idle_seconds), calls.into())?;
        Ok((Self { runner }, Entrance { socket, runner }, api))
    }

    /// Ends what a killed reaper leaves, until the runner ends. Gives its exit code.
    pub fn wait(self) -> anyhow::Result<i32> {
        family::reap_until_end_of(self.runner)
    }
}

impl Entrance {
    pub async fn connect(&self) -> io::Result<UnixStream> {
        UnixStream::connect(os::descriptor_path(&self.socket)).await
    }

    /// It stops its instances and saves their screens first.
    pub fn end_runner(&self) {
        // This fails only if it has ended already.
        let _ = kill(self.runner, Signal::SIGTERM);
    }
}

pub(crate) fn prepare() -> anyhow::Result<()> {
    // From here on, this process's environment and descriptors are closed to its own uid.
    prctl::set_dumpable(false)?;
    prctl::set_no_new_privs()?;
    ensure!(Pid::this().as_raw() == 1, "this command must be the first process of its container");
    umask(Mode::from_bits_truncate(0o022));
    for dir in [at::HOME, STATE, at::RUN, at::RELAY] {
        let made = DirBuilder::new().recursive(true).mode(0o700).create(dir);
        made.with_context(|| format!("cannot make {dir}; its volume must be writable for the pod's fsGroup"))?;
    }
    Ok(())
}

pub(crate) fn spawn(
    duty: Duty,
    identity: Identity,
    idle_seconds: Option<u32>,
    listener: OwnedFd,
) -> anyhow::Result<Pid> {
    let program = env::current_exe()?;
    let (runner, runners_end) = Channel::pair()?;
    let child =
        Command::new(&program).args(duty.arguments()).env_clear().current_dir("/").stdin(runners_end).spawn()?;
    // It offers its network, which only a keeper on a host has a use for.
    for _ in 0..2 {
        runner.receive_with_descriptor::<IgnoredAny>().context("the runner did not come up")?;
    }
    let tools = env::var("AGENTWIRE_TOOLS_DIR").map(|dir| format!("{dir}/node_modules/.bin:")).unwrap_or_default();
    let handover = Handover {
        identity,
        path: tools + &env::var("PATH").context("the image sets no PATH")?,
        bwrap: None,
        program,
        home: at::HOME.into(),
        state_dir: STATE.into(),
        run_dir: at::RUN.into(),
        relay_dir: at::RELAY.into(),
        temp_dir: Some(TEMP.into()),
        host_ports: Vec::new(),
        // No other user and no server has a process here.
        own_uid: true,
        shares_network: false,
        landlock_abi: landlock().0,
        readable: image()?,
        idle_seconds,
    };
    runner.send(&handover, Some(listener.as_fd()))?;
    runner.receive::<IgnoredAny>()?.context("the runner ended before it was ready")?;
    Ok(Pid::from_raw(child.id().try_into()?))
}

/// So a team's toolchain works wherever its image puts it.
fn image() -> io::Result<Vec<PathBuf>> {
    let mut readable = Vec::new();
    for entry in fs::read_dir("/")? {
        let (entry, mut kept_apart) = (entry?, UNREAD.into_iter().chain([VOLUME, TEMP, OURS]));
        // A rule would open what a link leads to.
        if !entry.file_type()?.is_symlink() && !kept_apart.any(|dir| entry.path() == Path::new(dir)) {
            readable.push(entry.path());
        }
    }
    Ok(readable)
}
