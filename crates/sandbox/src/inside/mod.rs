//! The runner's end: what it is handed at start, and the sandbox that it puts around each instance.

pub(crate) mod landlock;
mod nest;
mod reaper;
mod seccomp;
pub(crate) mod stages;
mod tree;

use std::{
    fs::File,
    os::{fd::AsFd, unix::net::UnixListener},
    path::{Path, PathBuf},
};

use anyhow::Context;
use nix::sys::{prctl, signal::Signal};
use tokio::net::{TcpListener, UnixStream};
use uuid::Uuid;

use self::landlock::Domain;
pub(crate) use self::nest::link_into_etc;
pub use self::{
    nest::{Nest, Nested},
    tree::Tree,
};
use crate::{
    channel::Channel,
    forward::{LOOPBACK, forward, port_socket},
    keeper::routes,
    os,
    plan::{Handover, USER_NAME, at},
};

pub(crate) const API_SOCKET: &str = "api.sock";

pub struct Boot {
    pub user_id: Uuid,
    /// What the server proves itself with. It has never been in an argument, a variable or a file here.
    pub credential: String,
    pub listener: UnixListener,
    /// Each instance has a bubblewrap of its own, and so can be given mounts.
    pub sandboxed: bool,
    /// Instances cannot change what is in `run_dir`, or get at the server.
    pub protects_gate: bool,
    /// For USER and LOGNAME.
    pub user_name: String,
    pub home: PathBuf,
    /// Lasts, and is hidden from instances.
    pub state_dir: PathBuf,
    /// For sockets and gate files: the runner writes, and instances see it read-only.
    pub run_dir: PathBuf,
    /// The `agentwire` binary, for the runner and its instances.
    pub program: PathBuf,
    /// PATH: the tools, Node, each mount's `bin`, the system.
    pub path: String,
    /// After this long with nothing to do, the runner ends.
    pub idle_seconds: Option<u32>,
    bwrap: Option<PathBuf>,
    /// Each instance's, where Landlock stands in for bubblewrap.
    domain: Option<Domain>,
    temp_dir: Option<PathBuf>,
    relay_dir: PathBuf,
    host_ports: Vec<u16>,
    keeper: Channel,
}

impl Boot {
    /// The runner's first call, before any thread exists. Makes it non-dumpable.
    pub fn receive() -> anyhow::Result<Self> {
        prctl::set_dumpable(false)?;
        prctl::set_pdeathsig(Signal::SIGKILL)?;
        let keeper = Channel::from_stdin()?;
        seccomp::install().context("cannot install the system call filter")?;
        keeper.send(&(), Some(File::open("/proc/self/ns/net")?.as_fd()))?;
        keeper.send(&(), Some(routes::socket()?.as_fd()))?;
        let (handover, listener) = keeper.receive_with_descriptor::<Handover>()?;
        let domain = confine(&handover).context("cannot enter the user's Landlock domain")?;
        let account = nix::unistd::User::from_uid(nix::unistd::getuid()).ok().flatten();
        Ok(Self {
            user_id: handover.identity.user_id,
            credential: handover.identity.credential,
            listener: listener.into(),
            sandboxed: handover.bwrap.is_some(),
            protects_gate: handover.bwrap.is_some() || (handover.own_uid && domain.is_some()),
            user_name: account.map_or(USER_NAME.into(), |account| account.name),
            home: handover.home,
            state_dir: handover.state_dir,
            run_dir: handover.run_dir,
            program: handover.program,
            path: handover.path,
            idle_seconds: handover.idle_seconds,
            bwrap: handover.bwrap,
            domain,
            temp_dir: handover.temp_dir,
            relay_dir: handover.relay_dir,
            host_ports: handover.host_ports,
            keeper,
        })
    }

    /// Serves the inner ends of `host_ports` and the relay to the API. Returns the relay's URL.
    pub async fn serve_forwarders(&self) -> anyhow::Result<String> {
        let [ipv4, ipv6] = LOOPBACK;
        for &port in &self.host_ports {
            let listener =
                TcpListener::bind((ipv4, port)).await.with_context(|| format!("cannot forward port {port}"))?;
            // `localhost` may resolve to either address, but a machine may have no IPv6.
            for listener in [Some(listener), TcpListener::bind((ipv6, port)).await.ok()].into_iter().flatten() {
                forward_to_socket(listener, Path::new(at::PORTS), &port_socket(port))?;
            }
        }
        let relay = TcpListener::bind((ipv4, 0)).await?;
        let url = format!("http://{}", relay.local_addr()?);
        forward_to_socket(relay, &self.relay_dir, API_SOCKET)?;
        Ok(url)
    }

    /// Lets the server's launch return.
    pub fn ready(&self) {
        // Without its keeper the runner is about to be killed anyway.
        let _ = self.keeper.send(&(), None);
    }
}

/// Puts this process in the user's Landlock domain. Gives the one for instances, if they need one.
fn confine(handover: &Handover) -> anyhow::Result<Option<Domain>> {
    let abi = handover.landlock_abi;
    if handover.bwrap.is_some() && handover.shares_network && abi >= landlock::SCOPES {
        landlock::scope_abstract_sockets()?;
    }
    if handover.bwrap.is_some() || abi == 0 {
        return Ok(None);
    }
    let writable = [handover.home.clone()].into_iter().chain(handover.temp_dir.clone()).collect();
    let mut of_instances = Domain { abi, readable: handover.readable.clone(), writable };
    of_instances.readable.push(handover.run_dir.clone());

    let mut of_runner = of_instances.clone();
    of_runner.readable.push(handover.relay_dir.clone());
    of_runner.writable.extend([handover.run_dir.clone(), handover.state_dir.clone()]);
    of_runner.enter()?;
    Ok(Some(of_instances))
}

fn forward_to_socket(listener: TcpListener, dir: &Path, name: &str) -> anyhow::Result<()> {
    // The directory's own path may be too long for a socket address.
    let dir = File::open(dir).with_context(|| format!("cannot open {}", dir.display()))?;
    let name = name.to_owned();
    tokio::spawn(forward(listener, move || UnixStream::connect(os::descriptor_path(&dir).join(&name))));
    Ok(())
}
