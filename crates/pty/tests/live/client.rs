//! A terminal with a shell script in it, and viewers that talk to it over real sockets.

use std::{future::Future, time::Duration};

use agentwire_protocol::{
    api::Person,
    runner::{
        Viewer,
        quiet::quieten,
        wire::{self, Frame, Wire},
    },
    terminal::{self, ClientMessage, ServerMessage},
};
use agentwire_pty::{Command, Signals, Terminal};
use agentwire_terminal::{Effects, Emulator, Size};
use bytes::Bytes;
use futures_util::{SinkExt, StreamExt};
use tokio::net::UnixStream;

/// Only a failing test waits this long.
const PATIENCE: Duration = Duration::from_secs(60);

pub async fn patiently<T>(future: impl Future<Output = T>) -> T {
    tokio::time::timeout(PATIENCE, future).await.expect("it did not happen in time")
}

pub fn command(script: &str) -> Command {
    Command {
        argv: ["bash", "-c", script].map(Into::into).into(),
        env: [("PATH".into(), "/usr/bin:/bin".into())].into(),
        cwd: "/".into(),
    }
}

pub fn start(script: &str) -> (Terminal, Signals) {
    let (terminal, _, signals) = Terminal::spawn(command(script)).unwrap();
    (terminal, signals)
}

pub async fn wait_for_text(terminal: &Terminal, wanted: &str) {
    while !terminal.text(50).contains(wanted) {
        patiently(terminal.changed()).await;
        terminal.save();
    }
}

pub fn viewer(name: &str, size: Option<(u16, u16)>) -> Viewer {
    let size = size.map(|(cols, rows)| terminal::Size { cols, rows });
    Viewer { person: Person { id: uuid::Uuid::nil(), name: name.into() }, size, acks: true, may_type: true }
}

pub struct Client {
    wire: Wire<UnixStream>,
    /// Shows what the viewer has been sent.
    pub screen: Emulator,
    /// What a terminal in the viewer's place would have answered by itself.
    pub replies: Vec<u8>,
    pub messages: Vec<ServerMessage>,
    received: u64,
}

impl Client {
    pub fn attach(terminal: &Terminal, viewer: Viewer) -> Self {
        let ((near, far), terminal) = (UnixStream::pair().unwrap(), terminal.clone());
        tokio::spawn(async move { terminal.serve_viewer(quieten(wire::wire(far)).unwrap(), viewer).await });
        let screen = Emulator::new(Size::clamped(0, 0));
        Self { wire: wire::wire(near), screen, replies: Vec::new(), messages: Vec::new(), received: 0 }
    }

    pub async fn type_bytes(&mut self, bytes: impl Into<Bytes>) {
        patiently(self.wire.send(Frame::Bytes(bytes.into()))).await.unwrap();
    }

    pub async fn resize(&mut self, cols: u16, rows: u16) {
        wire::send(&mut self.wire, &ClientMessage::Resize { cols, rows }).await.unwrap();
    }

    pub async fn read_until(&mut self, done: impl Fn(&Self) -> bool) {
        while !done(self) {
            match patiently(self.wire.next()).await.expect("the connection ended").unwrap() {
                Frame::Bytes(bytes) => {
                    let mut effects = Effects::default();
                    self.screen.feed(&bytes, &mut effects);
                    self.replies.extend(effects.replies);
                    self.received += bytes.len() as u64;
                    // After `exit` the other side has gone.
                    let _ = wire::send(&mut self.wire, &ClientMessage::Ack { bytes: self.received }).await;
                }
                Frame::Json(json) => {
                    let message = serde_json::from_slice(&json).unwrap();
                    if let ServerMessage::Size { cols, rows } = message {
                        self.screen.resize(Size::clamped(cols, rows));
                    }
                    self.messages.push(message);
                }
            }
        }
    }

    pub async fn see(&mut self, wanted: &str) {
        self.read_until(|client| client.screen.text(50).contains(wanted)).await;
    }

    pub async fn exit_code(&mut self) -> Option<i32> {
        let code = |client: &Self| match client.messages.last() {
            Some(&ServerMessage::Exit { code }) => Some(code),
            _ => None,
        };
        self.read_until(|client| code(client).is_some()).await;
        code(self).unwrap()
    }

    pub async fn see_viewers(&mut self, names: &[&str]) {
        let lists_them = |message: &ServerMessage| match message {
            ServerMessage::Viewers { items } => Some(items.iter().map(|person| &person.name).eq(names)),
            _ => None,
        };
        self.read_until(|client| client.messages.iter().rev().find_map(lists_them) == Some(true)).await;
    }
}
