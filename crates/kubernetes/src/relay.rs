//! How an instance in a pod calls the API, though no pod can reach a server.
//!
//! Each linked server keeps one connection waiting at the pod. The pod gives it the next caller, and the server opens
//! another.

use std::{convert::Infallible, io, path::PathBuf, sync::Arc, time::Duration};

use agentwire_protocol::runner::remote::{Remote, Stream};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt, copy_bidirectional},
    net::{UnixListener, UnixStream},
    sync::Semaphore,
};

/// For one user on one replica. A runner is not trusted to leave descriptors for the others.
const MAX_CONNECTIONS: usize = 128;
const RETRY_PAUSE: Duration = Duration::from_millis(500);
/// The pod's first byte: a caller follows.
const TAKEN: u8 = 1;

/// The pod's end of one connection.
pub async fn wait_for_instance(mut server: impl Stream, api: &UnixListener) -> io::Result<()> {
    let mut instance = tokio::select! {
        biased;
        // A server says nothing until it is called, so it has left.
        _ = server.read_u8() => return Ok(()),
        accepted = api.accept() => accepted?.0,
    };
    server.write_u8(TAKEN).await?;
    copy_bidirectional(&mut server, &mut instance).await.map(drop)
}

/// The server's end. Calls that are under way go on when this is dropped.
pub async fn offer<F: Future<Output = io::Result<Remote>>>(connect: impl Fn() -> F, api: PathBuf) -> Infallible {
    let places = Arc::new(Semaphore::new(MAX_CONNECTIONS));
    loop {
        let place = places.clone().acquire_owned().await;
        let taken = async {
            let mut pod = connect().await?;
            pod.read_u8().await?;
            io::Result::Ok((pod, UnixStream::connect(&api).await?))
        };
        match taken.await {
            Ok((mut pod, mut api)) => drop(tokio::spawn(async move {
                // On any failure both ends close, which is all that a client could be told.
                let _ = copy_bidirectional(&mut pod, &mut api).await;
                drop(place);
            })),
            Err(error) => {
                tracing::debug!("cannot relay for a pod: {error}");
                tokio::time::sleep(RETRY_PAUSE).await;
            }
        }
    }
}
