//! The sockets that HTTP is served on: the public port, and the relay for sandboxes.

use std::{
    fs::{self, File, Permissions, TryLockError},
    io,
    net::{SocketAddr, TcpListener},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, anyhow};
use axum::Router;
use axum_server::{
    Handle,
    tls_rustls::{RustlsAcceptor, RustlsConfig},
};
use ipnet::IpNet;
use tokio::{net::UnixListener, time::sleep};
use tokio_util::sync::CancellationToken;

use crate::{fairness::connections::Doorkeeper, state_dir::StateDir};

const RELAY_SOCKET: &str = "api.sock";
const RELAY_LOCK: &str = ".relay.lock";
/// How soon a replica takes the relay over from one that has ended.
const RELAY_POLL_INTERVAL: Duration = Duration::from_millis(100);
/// A connection that sends nothing is closed, so that idle ones cannot use up descriptors.
const REQUEST_HEAD_TIMEOUT: Duration = Duration::from_secs(75);
/// The kernel caps it at `somaxconn`. Every browser reconnects at once after a restart.
const BACKLOG: i32 = 4096;
/// Connections inherit it. The kernel would otherwise hold megabytes of stale output for a slow terminal viewer.
const MAX_UNSENT_BYTES: u32 = 16 << 10;

/// `setting` is what chose the address.
pub fn bind(address: SocketAddr, setting: &str) -> anyhow::Result<TcpListener> {
    let listener = TcpListener::bind(address).map_err(|error| {
        let cause = match error.kind() {
            io::ErrorKind::AddrInUse => {
                format!("the port is in use; stop what uses it, or choose another with {setting}")
            }
            _ => format!("{error}; choose another address with {setting}"),
        };
        anyhow!("cannot listen on {address}: {cause}")
    })?;
    let socket = socket2::SockRef::from(&listener);
    socket.listen(BACKLOG)?;
    socket.set_tcp_notsent_lowat(MAX_UNSENT_BYTES)?;
    Ok(listener)
}

pub async fn serve(
    listener: TcpListener,
    tls: Option<RustlsConfig>,
    proxies: &[IpNet],
    router: Router,
    handle: Handle<SocketAddr>,
) -> io::Result<()> {
    let service = router.into_make_service_with_connect_info::<SocketAddr>();
    let mut server = axum_server::from_tcp(listener)?.handle(handle).first_request_timeout(REQUEST_HEAD_TIMEOUT);
    server.http_builder().http1().header_read_timeout(REQUEST_HEAD_TIMEOUT);
    match tls {
        Some(config) => {
            server.acceptor(RustlsAcceptor::new(config).acceptor(Doorkeeper::new(proxies))).serve(service).await
        }
        None => server.acceptor(Doorkeeper::new(proxies)).serve(service).await,
    }
}

/// The socket through which runners reach the API. Of the replicas on one host, one has it at a time.
pub struct Relay {
    dir: PathBuf,
    turn: File,
    listener: Option<UnixListener>,
}

impl Relay {
    pub fn new(dir: PathBuf, state_dir: &StateDir) -> anyhow::Result<Self> {
        let mut relay = Self { dir, turn: File::create(state_dir.join(RELAY_LOCK))?, listener: None };
        relay.listener = relay.take_if_free()?;
        Ok(relay)
    }

    pub fn path(&self) -> PathBuf {
        self.dir.join(RELAY_SOCKET)
    }

    fn take_if_free(&self) -> anyhow::Result<Option<UnixListener>> {
        match self.turn.try_lock() {
            Err(TryLockError::WouldBlock) => Ok(None),
            locked => locked.map_err(anyhow::Error::from).and_then(|()| bind_relay(&self.dir)).map(Some),
        }
    }

    pub async fn serve(mut self, router: Router, stopping: CancellationToken) -> io::Result<()> {
        while self.listener.is_none() && stopping.run_until_cancelled(sleep(RELAY_POLL_INTERVAL)).await.is_some() {
            self.listener = self.take_if_free().map_err(io::Error::other)?;
        }
        let Self { listener: Some(listener), turn, .. } = self else { return Ok(()) };
        let hand_over = async move {
            stopping.cancelled().await;
            drop(turn);
        };
        axum::serve(listener, router).with_graceful_shutdown(hand_over).await
    }
}

/// Any sandbox may connect, as anyone may to the public port. A call needs a credential all the same.
fn bind_relay(dir: &Path) -> anyhow::Result<UnixListener> {
    let dir = StateDir::open(dir)?;
    let socket = dir.short_path(RELAY_SOCKET);
    // The last server's socket stays behind. If it can't be removed, binding says so.
    fs::remove_file(&socket).ok();
    let listener =
        UnixListener::bind(&socket).context("cannot make the socket through which sandboxes reach the API")?;
    fs::set_permissions(&socket, Permissions::from_mode(0o666))?;
    Ok(listener)
}
