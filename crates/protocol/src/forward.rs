//! A TCP connection carried as chunks of bytes. An empty chunk says that its sender has no more.

use std::{future::pending, io, pin::pin};

use bytes::{Bytes, BytesMut};
use futures_util::{Sink, SinkExt, Stream, StreamExt};
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt},
    sync::Notify,
};

const CHUNK_BYTES: usize = 64 << 10;

/// Copies both ways until each has ended, or `incoming` has. Neither way reads faster than its far end takes.
pub async fn carry(
    connection: impl AsyncRead + AsyncWrite,
    outgoing: impl Sink<Bytes>,
    incoming: impl Stream<Item = Bytes>,
) -> io::Result<()> {
    let (mut reader, mut writer) = tokio::io::split(connection);
    let (mut outgoing, mut incoming) = (pin!(outgoing), pin!(incoming));
    let received_all = Notify::new();
    let send = async {
        loop {
            let mut chunk = BytesMut::with_capacity(CHUNK_BYTES);
            let length = reader.read_buf(&mut chunk).await?;
            if outgoing.send(chunk.freeze()).await.is_err() {
                // What the far end sent before it left is still to be delivered.
                return pending().await;
            }
            if length == 0 {
                received_all.notified().await;
                return Ok(());
            }
        }
    };
    // It reads on after the empty chunk, to answer pings and to see the far end leave.
    let receive = async {
        while let Some(chunk) = incoming.next().await {
            if chunk.is_empty() {
                writer.shutdown().await?;
                received_all.notify_one();
            }
            writer.write_all(&chunk).await?;
        }
        Ok(())
    };
    tokio::select! {
        sent = send => sent,
        received = receive => received,
    }
}
