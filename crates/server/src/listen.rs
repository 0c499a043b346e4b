//! The sockets that HTTP is served on: the public port, and the relay for sandboxes.

use std::{
    fs::{self, Permissions},
    io,
    net::{SocketAddr, TcpListener},
    os::unix::fs::PermissionsExt,
    path::Path,
    time::Duration,
};

use anyhow::{Context, anyhow};
use axum::Router;
use axum_server::{
    Handle,
    accept::NoDelayAcceptor,
    tls_rustls::{RustlsAcceptor, RustlsConfig},
};
use tokio::net::UnixListener;

use crate::state_dir::StateDir;

const RELAY_SOCKET: &str = "api.sock";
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
    router: Router,
    handle: Handle<SocketAddr>,
) -> io::Result<()> {
    let service = router.into_make_service_with_connect_info::<SocketAddr>();
    let mut server = axum_server::from_tcp(listener)?.handle(handle).first_request_timeout(REQUEST_HEAD_TIMEOUT);
    server.http_builder().http1().header_read_timeout(REQUEST_HEAD_TIMEOUT);
    match tls {
        Some(config) => server.acceptor(RustlsAcceptor::new(config).acceptor(NoDelayAcceptor)).serve(service).await,
        None => server.acceptor(NoDelayAcceptor).serve(service).await,
    }
}

/// Any sandbox may connect, as anyone may to the public port. A call needs a credential all the same.
pub fn bind_relay(dir: &Path) -> anyhow::Result<UnixListener> {
    let dir = StateDir::open(dir)?;
    let socket = dir.short_path(RELAY_SOCKET);
    // The last server's socket stays behind. If it can't be removed, binding says so.
    fs::remove_file(&socket).ok();
    let listener =
        UnixListener::bind(&socket).context("cannot make the socket through which sandboxes reach the API")?;
    fs::set_permissions(&socket, Permissions::from_mode(0o666))?;
    Ok(listener)
}
