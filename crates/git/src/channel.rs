//! A job's connection to the server.

use std::{
    io::{self, Read, Write},
    os::unix::net::UnixStream,
    sync::{Mutex, atomic::Ordering},
};

use agentwire_protocol::{
    api::Progress,
    runner::{
        GitReply,
        wire::{Codec, Frame},
    },
};
use bytes::{Bytes, BytesMut};
use serde::{Serialize, de::DeserializeOwned};
use tokio_util::codec::{Decoder, Encoder};

use crate::{
    command::Session,
    error::{Error, Result},
};

const PIECE_BYTES: usize = 128 << 10;

pub struct Channel {
    stream: UnixStream,
    received: Mutex<BytesMut>,
}

impl Channel {
    pub fn new(stream: UnixStream) -> Self {
        Self { stream, received: Mutex::default() }
    }

    pub fn receive<T: DeserializeOwned>(&self) -> io::Result<T> {
        let (Frame::Json(json) | Frame::Bytes(json)) = self.next_frame()?;
        Ok(serde_json::from_slice(&json)?)
    }

    /// Copies an upload, and gives its size. One that ends without its empty frame is an error.
    pub fn receive_into(&self, file: &mut impl Write) -> Result<u64> {
        let mut size = 0;
        loop {
            match self.next_frame() {
                Ok(Frame::Bytes(piece)) if piece.is_empty() => return Ok(size),
                Ok(Frame::Bytes(piece)) => size += file.write_all(&piece).map(|()| piece.len() as u64)?,
                _ => return Err(Error::invalid("The upload was cut short.")),
            }
        }
    }

    pub fn send_from(&self, mut source: impl Read) -> Result<()> {
        let mut piece = vec![0; PIECE_BYTES];
        loop {
            match source.read(&mut piece)? {
                0 => return Ok(()),
                length => self.send(Frame::Bytes(Bytes::copy_from_slice(&piece[..length])))?,
            }
        }
    }

    /// A server that has left is noticed by [`Channel::cancel_on_hangup`].
    pub fn progress(&self, progress: Progress) {
        let _ = Frame::json(&GitReply::<()>::Progress(progress)).and_then(|frame| self.send(frame));
    }

    pub fn finish<T: Serialize>(&self, result: Result<T>) -> io::Result<()> {
        match Frame::json(&GitReply::Done(result.map_err(|error| error.0))).and_then(|frame| self.send(frame)) {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
            Err(error) => self.send(Frame::json(&GitReply::<()>::Done(Err(Error::from(error).0)))?),
            sent => sent,
        }
    }

    /// Ends the session's commands once the server has left. Nothing can be received afterwards.
    pub fn cancel_on_hangup(&self, session: &Session) -> io::Result<()> {
        let (mut stream, cancelled) = (self.stream.try_clone()?, session.cancelled.clone());
        std::thread::spawn(move || {
            let _ = io::copy(&mut stream, &mut io::sink());
            cancelled.store(true, Ordering::Relaxed);
        });
        Ok(())
    }

    fn send(&self, frame: Frame) -> io::Result<()> {
        let mut encoded = BytesMut::new();
        Codec.encode(frame, &mut encoded)?;
        (&self.stream).write_all(&encoded)
    }

    fn next_frame(&self) -> io::Result<Frame> {
        let (mut received, mut piece) = (self.received.lock().expect("one thread receives"), vec![0; PIECE_BYTES]);
        loop {
            if let Some(frame) = Codec.decode(&mut received)? {
                return Ok(frame);
            }
            match (&self.stream).read(&mut piece)? {
                0 => return Err(io::ErrorKind::UnexpectedEof.into()),
                length => received.extend_from_slice(&piece[..length]),
            }
        }
    }
}
