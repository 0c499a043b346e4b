//! One viewer's connection. Its two directions never wait for each other.

use std::{io, sync::Arc, time::Instant};

use agentwire_protocol::{
    runner::{
        Viewer,
        wire::{self, Codec, Frame, Wire},
    },
    terminal::{ClientMessage, ServerMessage},
};
use agentwire_terminal::{Pacer, Size, Step, frame_length};
use bytes::{Bytes, BytesMut};
use futures_util::{SinkExt, Stream, StreamExt};
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWrite},
    sync::Notify,
};
use tokio_util::codec::{FramedRead, FramedWrite};

use crate::{
    Signal,
    input::{self, CTRL_C},
    state::{Seat, Shared, State, ViewerId},
};

/// An ordinary snapshot is one message, and none nears the limits of WebSocket clients.
const MAX_SNAPSHOT_FRAME_BYTES: usize = 512 << 10;

/// A viewer's place at the terminal, given up when dropped.
struct Attachment<'a> {
    shared: &'a Shared,
    id: ViewerId,
    wake: Arc<Notify>,
}

impl Drop for Attachment<'_> {
    fn drop(&mut self) {
        self.shared.lock().detach(self.id);
    }
}

enum Next {
    Output(Bytes),
    Snapshot(Size, Bytes),
    Message(ServerMessage),
    Wait(Option<Instant>),
}

pub(crate) async fn serve<S: AsyncRead + AsyncWrite>(shared: &Shared, wire: Wire<S>, viewer: Viewer) -> io::Result<()> {
    let parts = wire.into_parts();
    let (reader, writer) = tokio::io::split(parts.io);
    let incoming = FramedRead::new(io::Cursor::new(parts.read_buf).chain(reader), Codec);

    let wake = Arc::new(Notify::new());
    let id = shared.lock().attach(Seat {
        person: viewer.person,
        size: viewer.size.map(|size| Size::clamped(size.cols, size.rows)),
        pacer: Pacer::new(viewer.acks, Instant::now()),
        viewers_changed: true,
        wake: wake.clone(),
    });
    let attachment = Attachment { shared, id, wake };
    tokio::select! {
        biased;
        result = attachment.receive(incoming, viewer.may_type) => result,
        // If sending fails the viewer has gone, but what it typed before that is still to be read.
        Ok(()) = attachment.send(FramedWrite::new(writer, Codec)) => Ok(()),
    }
}

async fn send_output(outgoing: &mut FramedWrite<impl AsyncWrite + Unpin, Codec>, bytes: Bytes) -> io::Result<()> {
    let is_large = bytes.len() > wire::IDLE_BUFFER_BYTES;
    outgoing.send(Frame::Bytes(bytes)).await?;
    // The buffer would keep a large frame's room for as long as the viewer stays.
    if is_large {
        *outgoing.write_buffer_mut() = BytesMut::new();
    }
    Ok(())
}

impl Attachment<'_> {
    fn seat<'state>(&self, state: &'state mut State) -> &'state mut Seat {
        state.seats.get_mut(&self.id).expect("a seat lasts as long as its attachment")
    }

    async fn receive(
        &self,
        mut incoming: impl Stream<Item = io::Result<Frame>> + Unpin,
        may_type: bool,
    ) -> io::Result<()> {
        while let Some(frame) = incoming.next().await {
            match frame? {
                Frame::Bytes(bytes) if may_type => self.type_bytes(&bytes).await,
                Frame::Bytes(_) => {}
                // Newer clients may send messages that this runner does not know.
                Frame::Json(json) => serde_json::from_slice(&json).into_iter().for_each(|message| self.handle(message)),
            }
        }
        Ok(())
    }

    fn handle(&self, message: ClientMessage) {
        let mut state = self.shared.lock();
        match message {
            ClientMessage::Ack { bytes } => {
                self.seat(&mut state).pacer.ack(bytes, Instant::now());
                self.wake.notify_one();
            }
            ClientMessage::Resize { cols, rows } => {
                let size = Size::clamped(cols, rows);
                self.seat(&mut state).size = Some(size);
                if state.typist == Some(self.id) {
                    state.resize(size);
                }
            }
        }
    }

    /// Waits for room rather than lose part of a paste, unless someone presses Ctrl-C meanwhile.
    async fn type_bytes(&self, bytes: &[u8]) {
        let interrupts = {
            let mut state = self.shared.lock();
            if input::is_typing(bytes) {
                self.become_typist(&mut state, bytes);
            }
            state.input.interrupts
        };
        let typed = |state: &mut State| {
            if state.input.interrupts == interrupts {
                state.type_bytes(bytes).ok()?;
                if input::is_submit(bytes) {
                    state.signal(Signal::Submitted);
                }
            }
            Some(())
        };
        self.shared.wait_for(typed).await;
    }

    fn become_typist(&self, state: &mut State, bytes: &[u8]) {
        (state.typist, state.typed_at) = (Some(self.id), Instant::now());
        let seat = self.seat(state);
        seat.pacer.typed(Instant::now());
        if bytes == CTRL_C {
            seat.pacer.interrupted();
        }
        if let Some(size) = seat.size {
            state.resize(size);
        }
    }

    async fn send(&self, mut outgoing: FramedWrite<impl AsyncWrite + Unpin, Codec>) -> io::Result<()> {
        let mut told_size = None;
        loop {
            match self.next(told_size.is_some()) {
                Next::Output(bytes) => send_output(&mut outgoing, bytes).await?,
                Next::Snapshot(size, mut bytes) => {
                    if told_size.replace(size) != Some(size) {
                        outgoing
                            .feed(Frame::json(&ServerMessage::Size { cols: size.cols(), rows: size.rows() })?)
                            .await?;
                    }
                    while !bytes.is_empty() {
                        let frame = bytes.split_to(frame_length(&bytes, MAX_SNAPSHOT_FRAME_BYTES));
                        send_output(&mut outgoing, frame).await?;
                    }
                }
                Next::Message(exit @ ServerMessage::Exit { .. }) => return wire::send(&mut outgoing, &exit).await,
                Next::Message(message) => wire::send(&mut outgoing, &message).await?,
                Next::Wait(None) => self.wake.notified().await,
                Next::Wait(Some(time)) => drop(tokio::time::timeout_at(time.into(), self.wake.notified()).await),
            }
        }
    }

    /// A snapshot is taken under the same lock that output is pushed under, so the relay goes on exactly from it.
    fn next(&self, has_painted: bool) -> Next {
        let (mut state, now) = (self.shared.lock(), Instant::now());
        let exit = state.exit;
        let seat = self.seat(&mut state);
        if has_painted && std::mem::take(&mut seat.viewers_changed) {
            let items = state.seats.values().map(|seat| seat.person.clone()).collect();
            return Next::Message(ServerMessage::Viewers { items });
        }
        match seat.pacer.next(now) {
            Step::Send(bytes) => Next::Output(bytes),
            Step::Paint(depth) => {
                let snapshot = state.snapshot(depth);
                self.seat(&mut state).pacer.painted(depth, snapshot.len(), now);
                Next::Snapshot(state.size(), snapshot.into())
            }
            Step::Wait(time) => Next::Wait(time),
            Step::UpToDate => {
                exit.map_or(Next::Wait(None), |exit| Next::Message(ServerMessage::Exit { code: exit.code }))
            }
        }
    }
}
