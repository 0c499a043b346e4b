//! The network between a viewer and a server.

use std::{
    io::{self, Read, Write},
    net::{Shutdown, SocketAddr, TcpListener, TcpStream},
    thread,
    time::{Duration, Instant},
};

use anyhow::{Result, anyhow};
use socket2::Domain;
use tungstenite::{ClientRequestBuilder, WebSocket, client::client_with_config, protocol::WebSocketConfig};

/// Longer than any pause in a working run.
const PATIENCE: Duration = Duration::from_secs(120);
const PACKET_BYTES: usize = 1460;
/// 2 Mbit/s.
const BYTE_TIME: Duration = Duration::from_micros(4);
/// What the slow link itself can queue. The kernel doubles it.
const LINK_BUFFER_BYTES: usize = 16 << 10;
/// tungstenite clears its whole buffer before each read, which a larger one would add to every echo.
const READ_BUFFER_BYTES: usize = 16 << 10;

pub type Socket = WebSocket<Stream>;

#[derive(Clone, Copy)]
pub enum Link {
    Loopback,
    /// 2 Mbit/s towards the viewer.
    Slow,
}

impl Link {
    pub fn connect(self, server: SocketAddr, path: &str, (header, value): (&str, &str)) -> Result<Socket> {
        let tcp = match self {
            Self::Loopback => TcpStream::connect(server)?,
            Self::Slow => connect_slowly(server)?,
        };
        tcp.set_nodelay(true)?;
        tcp.set_read_timeout(Some(PATIENCE))?;
        let request = ClientRequestBuilder::new(format!("ws://{server}{path}").parse()?).with_header(header, value);
        let config = WebSocketConfig::default().read_buffer_size(READ_BUFFER_BYTES);
        let handshake = client_with_config(request, Stream { tcp, deadline: None }, Some(config));
        Ok(handshake.map_err(|error| anyhow!("{path}: {error}"))?.0)
    }
}

/// Connects through two threads that play the link.
fn connect_slowly(server: SocketAddr) -> Result<TcpStream> {
    let socket = socket2::Socket::new(Domain::IPV4, socket2::Type::STREAM, None)?;
    socket.set_recv_buffer_size(LINK_BUFFER_BYTES)?;
    socket.set_tcp_mss(PACKET_BYTES as u32)?;
    socket.connect(&server.into())?;
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let viewer = TcpStream::connect(listener.local_addr()?)?;
    let (near, far) = (listener.accept()?.0, TcpStream::from(socket));
    near.set_nodelay(true)?;
    far.set_nodelay(true)?;
    for (from, to, byte_time) in [(near.try_clone()?, far.try_clone()?, Duration::ZERO), (far, near, BYTE_TIME)] {
        thread::spawn(move || carry(&from, &to, byte_time).or_else(|_| to.shutdown(Shutdown::Both)));
    }
    Ok(viewer)
}

/// Delivers each packet once its time on the link has passed.
fn carry(mut from: &TcpStream, mut to: &TcpStream, byte_time: Duration) -> io::Result<()> {
    let (mut packet, mut free_at) = ([0; PACKET_BYTES], Instant::now());
    loop {
        let asked = Instant::now();
        let length = from.read(&mut packet)?;
        if length == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        // An idle link saves nothing up, but a late wake-up is made good.
        free_at += asked.elapsed() + byte_time * length as u32;
        thread::sleep(free_at.saturating_duration_since(Instant::now()));
        to.write_all(&packet[..length])?;
    }
}

/// A socket whose reads can be ended at a set time, also in the middle of a message.
pub struct Stream {
    tcp: TcpStream,
    pub deadline: Option<Instant>,
}

impl Read for Stream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Some(deadline) = self.deadline else { return self.tcp.read(buffer) };
        let left = deadline.checked_duration_since(Instant::now()).filter(|left| !left.is_zero());
        self.tcp.set_read_timeout(Some(left.ok_or(io::ErrorKind::WouldBlock)?))?;
        let result = self.tcp.read(buffer);
        self.tcp.set_read_timeout(Some(PATIENCE))?;
        result
    }
}

impl Write for Stream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.tcp.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.tcp.flush()
    }
}
