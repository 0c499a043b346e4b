//! Copies connections between a loopback port and a Unix socket, which is how they cross a network namespace.

use std::{io, net::IpAddr, sync::Arc, time::Duration};

use tokio::{
    io::{AsyncRead, AsyncWrite, copy_bidirectional},
    net::{TcpListener, TcpStream, UnixListener, UnixStream},
    sync::Semaphore,
};

/// For one port of one user. More wait in the listener's backlog, so a flood cannot use up the descriptors.
const MAX_CONNECTIONS: usize = 128;
/// Accepting fails when descriptors run out; trying again at once would spin.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

pub const LOOPBACK: [IpAddr; 2] =
    [IpAddr::V4(std::net::Ipv4Addr::LOCALHOST), IpAddr::V6(std::net::Ipv6Addr::LOCALHOST)];

pub trait Stream: AsyncRead + AsyncWrite + Unpin + Send + 'static {}
impl<S: AsyncRead + AsyncWrite + Unpin + Send + 'static> Stream for S {}

pub trait Listener {
    type Stream: Stream;
    fn next(&self) -> impl Future<Output = io::Result<Self::Stream>> + Send;
}

impl Listener for TcpListener {
    type Stream = TcpStream;
    async fn next(&self) -> io::Result<TcpStream> {
        without_delay(self.accept().await?.0)
    }
}

impl Listener for UnixListener {
    type Stream = UnixStream;
    async fn next(&self) -> io::Result<UnixStream> {
        Ok(self.accept().await?.0)
    }
}

pub fn port_socket(port: u16) -> String {
    format!("{port}.sock")
}

/// Model streams are small writes, which must not wait for more.
pub fn without_delay(stream: TcpStream) -> io::Result<TcpStream> {
    stream.set_nodelay(true)?;
    Ok(stream)
}

pub async fn forward<Far: Stream, Connecting>(listener: impl Listener, connect: impl Fn() -> Connecting)
where
    Connecting: Future<Output = io::Result<Far>> + Send + 'static,
{
    let slots = Arc::new(Semaphore::new(MAX_CONNECTIONS));
    while let Ok(slot) = slots.clone().acquire_owned().await {
        let Ok(mut near) = listener.next().await else {
            tokio::time::sleep(ACCEPT_PAUSE).await;
            continue;
        };
        let connecting = connect();
        tokio::spawn(async move {
            // On any failure both ends close, which is all that a client could be told.
            if let Ok(mut far) = connecting.await {
                let _ = copy_bidirectional(&mut near, &mut far).await;
            }
            drop(slot);
        });
    }
}
