//! The runner's end of `agentwire forward`: one connection to a port in the user's own network.

use std::{
    future::ready,
    io,
    net::{Ipv4Addr, Ipv6Addr, SocketAddr},
    time::Duration,
};

use agentwire_protocol::{
    forward::carry,
    runner::{
        Answer, Refusal, RefusalCode,
        wire::{self, Frame, Wire},
    },
};
use futures_util::{SinkExt, StreamExt};
use tokio::{
    net::{TcpStream, UnixStream},
    sync::{Semaphore, SemaphorePermit},
    time::timeout,
};

/// A browser opens six for each port. Each takes descriptors from the server, which all users share.
const MAX_CONNECTIONS: usize = 128;
/// On loopback only a full backlog keeps a caller waiting.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

static PLACES: Semaphore = Semaphore::const_new(MAX_CONNECTIONS);

pub async fn serve(port: u16, mut server: Wire<UnixStream>) -> io::Result<()> {
    let (connection, _place) = match connect(port).await {
        Ok(connected) => connected,
        Err(refusal) => return wire::send(&mut server, &Answer::<()>::Err(refusal)).await,
    };
    connection.set_nodelay(true)?;
    wire::send(&mut server, &Answer::Ok(())).await?;
    let (outgoing, incoming) = server.split();
    let outgoing = outgoing.with(|chunk| ready(io::Result::Ok(Frame::Bytes(chunk))));
    let incoming =
        incoming.scan((), |(), frame| ready(if let Ok(Frame::Bytes(chunk)) = frame { Some(chunk) } else { None }));
    carry(connection, outgoing, incoming).await
}

async fn connect(port: u16) -> Answer<(TcpStream, SemaphorePermit<'static>)> {
    let place = PLACES.try_acquire().map_err(|_| {
        Refusal::new(RefusalCode::LimitReached, format!("{MAX_CONNECTIONS} forwarded connections are open already."))
    })?;
    // A dev server that is told `localhost` may take either.
    let addresses = [SocketAddr::from((Ipv4Addr::LOCALHOST, port)), (Ipv6Addr::LOCALHOST, port).into()];
    let detail = match timeout(CONNECT_TIMEOUT, TcpStream::connect(&addresses[..])).await {
        Ok(Ok(connection)) => return Ok((connection, place)),
        Ok(Err(_)) => format!("Nothing listens on port {port} in your sandbox."),
        Err(_) => format!("What listens on port {port} in your sandbox takes no connection."),
    };
    Err(Refusal::new(RefusalCode::Conflict, detail))
}
