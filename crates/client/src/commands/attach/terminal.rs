//! The terminal WebSocket, connected again whenever it is lost.

use agentwire_protocol::terminal::{ClientMessage, ServerMessage, Size};
use futures_util::{
    SinkExt, StreamExt,
    stream::{SplitSink, SplitStream},
};
use tokio::{
    sync::{mpsc, watch},
    time::{sleep, timeout},
};
use tokio_tungstenite::tungstenite::protocol::frame::coding::CloseCode;
use uuid::Uuid;

use super::{SILENCE_LIMIT, retry_delays};
use crate::{
    api::{self, Client, Message, Socket},
    desk::{FromDesk, ToDesk},
};

/// As the protocol asks.
const ACK_BYTES: u64 = 4 << 10;

pub enum Ending {
    Exited(Option<i32>),
    Revoked,
    DeskLeft,
}

pub struct Link<'a> {
    pub client: &'a Client,
    pub instance: Uuid,
    pub size: Size,
    pub types: bool,
    pub typed: mpsc::UnboundedReceiver<FromDesk>,
    pub to_desk: mpsc::Sender<ToDesk>,
}

impl Link<'_> {
    pub async fn connect(&self) -> api::Result<Socket> {
        connect(self.client, self.instance, self.size).await
    }

    pub async fn run(mut self, mut socket: Socket) -> api::Result<Ending> {
        let mut takes_size = true;
        loop {
            let ((sink, stream), (shown, acks)) = (socket.split(), watch::channel(0));
            let to_desk = self.to_desk.clone();
            // Two futures, so that a key never waits behind output.
            let ending = tokio::select! {
                ending = show(stream, &to_desk, shown) => ending,
                () = self.type_keys(sink, acks, std::mem::take(&mut takes_size)) => Some(Ending::DeskLeft),
            };
            if let Some(ending) = ending {
                return Ok(ending);
            }
            self.notice("The connection is lost. Trying again; keys are not sent. Ctrl-] d detaches").await;
            let size = self.size;
            let Some(again) = self.reconnect().await else { return Ok(Ending::DeskLeft) };
            (socket, takes_size) = (again?, size != self.size);
            self.notice("").await;
        }
    }

    async fn notice(&self, text: &str) {
        self.to_desk.send(ToDesk::Notice(text.to_owned())).await.ok();
    }

    /// Keys of the meantime are dropped: nobody saw the screen that they would land on.
    async fn reconnect(&mut self) -> Option<api::Result<Socket>> {
        let (client, instance, size) = (self.client, self.instance, self.size);
        let mut connected = std::pin::pin!(async {
            let mut delays = retry_delays();
            loop {
                sleep(delays.next().unwrap_or_default()).await;
                match connect(client, instance, size).await {
                    Err(error) if error.is_passing() => {}
                    outcome => return outcome,
                }
            }
        });
        loop {
            tokio::select! {
                biased;
                message = self.typed.recv() => match message? {
                    FromDesk::Resize(size) => self.size = size,
                    _ => self.notice("Not connected, so that key was not sent. Ctrl-] d detaches").await,
                },
                outcome = &mut connected => return Some(outcome),
            }
        }
    }

    /// Ends when the desk does. If the socket fails, the reading half tells why.
    async fn type_keys(&mut self, mut sink: SplitSink<Socket, Message>, mut acks: watch::Receiver<u64>, resize: bool) {
        let mut messages = if resize { self.resize() } else { Vec::new() };
        loop {
            for message in messages {
                sink.send(message).await.ok();
            }
            messages = tokio::select! {
                message = self.typed.recv() => match message {
                    None => return drop(sink.close().await),
                    Some(FromDesk::Keys(keys)) if self.types => vec![Message::binary(keys)],
                    Some(FromDesk::Resize(size)) => {
                        self.size = size;
                        self.resize()
                    }
                    Some(_) => Vec::new(),
                },
                Ok(()) = acks.changed() => vec![text(&ClientMessage::Ack { bytes: *acks.borrow() })],
            };
        }
    }

    /// An empty message counts as typing, which gives the instance this size.
    fn resize(&self) -> Vec<Message> {
        let resize = text(&ClientMessage::Resize { cols: self.size.cols, rows: self.size.rows });
        [resize].into_iter().chain(self.types.then(|| Message::binary(Vec::new()))).collect()
    }
}

async fn connect(client: &Client, instance: Uuid, size: Size) -> api::Result<Socket> {
    let (cols, rows) = (size.cols.to_string(), size.rows.to_string());
    let query = [("cols", &*cols), ("rows", &*rows), ("ack", "true")];
    client.socket(&format!("/api/instances/{instance}/terminal"), &query).await
}

/// None if the connection was lost.
async fn show(
    mut stream: SplitStream<Socket>,
    to_desk: &mpsc::Sender<ToDesk>,
    acks: watch::Sender<u64>,
) -> Option<Ending> {
    let mut total = 0;
    loop {
        let message = match timeout(SILENCE_LIMIT, stream.next()).await.ok()??.ok()? {
            Message::Binary(bytes) => {
                total += bytes.len() as u64;
                ToDesk::Output(bytes.into())
            }
            Message::Text(json) => match serde_json::from_str(&json) {
                Ok(ServerMessage::Size { cols, rows }) => ToDesk::Size(Size { cols, rows }),
                Ok(ServerMessage::Exit { code }) => return Some(Ending::Exited(code)),
                _ => continue,
            },
            Message::Close(frame) => return (frame?.code == CloseCode::Policy).then_some(Ending::Revoked),
            _ => continue,
        };
        // If the desk has left, the other half still has its last keys to send.
        to_desk.send(message).await.ok();
        if total - *acks.borrow() >= ACK_BYTES {
            acks.send_replace(total);
        }
    }
}

fn text(message: &ClientMessage) -> Message {
    Message::text(serde_json::to_string(message).expect("our messages have string keys only"))
}
