//! The two ways out of a private network: slirp4netns to the world, and forwarders to chosen ports of the host.

use std::{
    fs::{self, File},
    io::{self, PipeWriter, Read},
    net::SocketAddr,
    os::fd::{AsFd, AsRawFd, OwnedFd},
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    thread,
    time::Duration,
};

use anyhow::{Context, bail};
use tokio::net::{TcpStream, UnixListener};

use super::etc::HOST_RESOLV_CONF;
use crate::{
    forward::{LOOPBACK, forward, port_socket, without_delay},
    os,
    plan::{Failure, Layer, TUN},
};

/// The largest that slirp4netns takes; its speed depends on the number of packets.
const MTU: &str = "--mtu=65520";
/// Keeps a slirp4netns that crashes again and again from using a core.
const RESTART_PAUSE: Duration = Duration::from_secs(1);

/// Gives a network namespace outbound access and DNS for as long as this process lives.
pub fn connect_outbound(program: &Path, namespace: OwnedFd, log: PipeWriter) -> Result<(), Failure> {
    let network_failure = |reason| Failure { layer: Layer::Network, reason };
    if let Err(error) = File::options().read(true).write(true).open(TUN) {
        return Err(network_failure(format!("cannot open {TUN}: {error}")));
    }
    let slirp = Slirp { program: program.into(), namespace, log };
    let mut running = slirp.start().map_err(|error| network_failure(format!("{error:#}")))?;
    thread::spawn(move || {
        loop {
            let status = running.child.wait();
            thread::sleep(RESTART_PAUSE);
            tracing::warn!("slirp4netns ended ({status:?}); starting it again");
            match slirp.start() {
                Ok(restarted) => running = restarted,
                Err(error) => return tracing::error!("the sandbox has lost its outbound network: {error:#}"),
            }
        }
    });
    Ok(())
}

struct Slirp {
    program: PathBuf,
    namespace: OwnedFd,
    log: PipeWriter,
}

struct Running {
    child: Child,
    /// slirp4netns ends when this closes, however the keeper ends.
    _lifeline: PipeWriter,
}

impl Slirp {
    /// slirp4netns parses what users send, so it confines itself where it can. Where it cannot, it is still far
    /// better than a shared network.
    fn start(&self) -> anyhow::Result<Running> {
        // Confined, it sees only these two directories.
        let file = fs::canonicalize(HOST_RESOLV_CONF);
        if file.is_ok_and(|file| file.starts_with("/etc") || file.starts_with("/run")) {
            match self.start_with(&["--enable-sandbox", "--enable-seccomp"]) {
                Ok(running) => return Ok(running),
                Err(error) => tracing::warn!("slirp4netns cannot confine itself: {error:#}"),
            }
        }
        self.start_with(&[])
    }

    fn start_with(&self, options: &[&str]) -> anyhow::Result<Running> {
        let ((mut ready, ready_end), (lifeline_end, lifeline)) = (io::pipe()?, io::pipe()?);
        let mut command = Command::new(&self.program);
        command.args(["--configure", "--disable-host-loopback", MTU]).args(options);
        command.arg(format!("--ready-fd={}", ready_end.as_raw_fd()));
        command.arg(format!("--exit-fd={}", lifeline_end.as_raw_fd()));
        command.arg("--netns-type=path").arg(os::descriptor_path(&self.namespace)).arg("tap0");
        os::pass_descriptors(
            &mut command,
            vec![ready_end.as_raw_fd(), lifeline_end.as_raw_fd(), self.namespace.as_raw_fd()],
        );
        // Not the runner's: bubblewrap leaves that in a second user namespace, which has no power over the network.
        os::run_in_user_namespace(&mut command, os::owner_of_namespace(self.namespace.as_fd())?);
        command.env_clear().current_dir("/").stdout(Stdio::null()).stderr(self.log.try_clone()?);
        let mut child = command.spawn().context("cannot run slirp4netns")?;
        drop(ready_end);
        if ready.read_exact(&mut [0]).is_err() {
            bail!("slirp4netns failed with {}", child.wait()?);
        }
        Ok(Running { child, _lifeline: lifeline })
    }
}

/// Serves a socket in `dir` for each port, on a thread of its own.
pub fn serve_host_ports(dir: &Path, ports: &[u16]) -> anyhow::Result<()> {
    for stale in fs::read_dir(dir)? {
        fs::remove_file(stale?.path())?;
    }
    if ports.is_empty() {
        return Ok(());
    }
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    for &port in ports {
        let _context = runtime.enter();
        let listener = UnixListener::bind(dir.join(port_socket(port)))?;
        let addresses = LOOPBACK.map(|address| SocketAddr::new(address, port));
        let connect = move || async move { without_delay(TcpStream::connect(&addresses[..]).await?) };
        runtime.spawn(forward(listener, connect));
    }
    thread::spawn(move || runtime.block_on(std::future::pending::<()>()));
    Ok(())
}
