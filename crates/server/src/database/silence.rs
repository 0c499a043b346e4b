//! Connections that die without a word: the database's host loses power, or a firewall forgets them.
//!
//! sqlx has neither keepalives nor a limit on the wait for an answer. A query on such a connection would wait for ever,
//! and with it a place in the pool, a runner's link or the job that expires requests.

use std::{fs, os::fd::RawFd, time::Duration};

use nix::sys::socket::{Shutdown, SockaddrStorage, getpeername, shutdown};
use sqlx::{Connection, PgConnection};
use tokio::time::timeout;

/// The connection that listens is pinged after this long without a notice.
pub const QUIET_TIME: Duration = Duration::from_secs(5);
/// A database that is merely busy answers a ping well within this.
pub const ANSWER_TIMEOUT: Duration = Duration::from_secs(10);
/// Short, since a wrong guess costs only a new connection, and the caller may have several dead ones to get past.
const POOLED_ANSWER_TIMEOUT: Duration = Duration::from_secs(1);

/// Postgres's side of the same: it ends the session of a server that has vanished, and so frees that server's locks.
/// The first setting works through a proxy too.
pub const SESSION_SETTINGS: &str = "SET idle_in_transaction_session_timeout = '30s'; SET tcp_keepalives_idle = 15;
    SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3; SET tcp_user_timeout = '30s'";

pub async fn answers(pooled: &mut PgConnection) -> bool {
    matches!(timeout(POOLED_ANSWER_TIMEOUT, pooled.ping()).await, Ok(Ok(())))
}

/// Fails whatever waits on a connection of this process to that port. The pool gives no hold on those that are in use.
///
/// The address is left out, since a failover may have changed what the name resolves to.
pub fn hang_up(port: u16) {
    let entries = fs::read_dir("/proc/self/fd").into_iter().flatten().flatten();
    for descriptor in entries.filter_map(|entry| entry.file_name().to_str()?.parse::<RawFd>().ok()) {
        let Ok(peer) = getpeername::<SockaddrStorage>(descriptor) else { continue };
        if peer.as_sockaddr_in().map(|it| it.port()).or(peer.as_sockaddr_in6().map(|it| it.port())) == Some(port) {
            shutdown(descriptor, Shutdown::Both).ok();
        }
    }
}
