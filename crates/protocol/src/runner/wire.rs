//! Framing: one byte of kind, four of big-endian length, then the payload.

use std::io;

use bytes::{Buf, BufMut, Bytes, BytesMut};
use futures_util::{Sink, SinkExt, Stream, StreamExt};
use serde::{Serialize, de::DeserializeOwned};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_util::codec::{Decoder, Encoder, Framed};

/// Room for a tool call that writes a large file, after JSON escaping.
pub const MAX_FRAME_BYTES: usize = 16 << 20;
/// What a quiet connection keeps for each direction.
pub const IDLE_BUFFER_BYTES: usize = 8 << 10;
const HEADER_BYTES: usize = 5;
const KIND_BYTES: u8 = 0;
const KIND_JSON: u8 = 1;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Frame {
    /// Terminal bytes.
    Bytes(Bytes),
    Json(Bytes),
}

impl Frame {
    pub fn json(message: &impl Serialize) -> io::Result<Self> {
        Ok(Self::Json(serde_json::to_vec(message)?.into()))
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Codec;

pub type Wire<S> = Framed<S, Codec>;

pub fn wire<S: AsyncRead + AsyncWrite>(stream: S) -> Wire<S> {
    Framed::new(stream, Codec)
}

pub async fn send(
    sink: &mut (impl Sink<Frame, Error = io::Error> + Unpin),
    message: &impl Serialize,
) -> io::Result<()> {
    sink.send(Frame::json(message)?).await
}

/// The next message. The end of the stream is an `UnexpectedEof` error.
pub async fn receive<T: DeserializeOwned>(
    stream: &mut (impl Stream<Item = io::Result<Frame>> + Unpin),
) -> io::Result<T> {
    match stream.next().await.ok_or(io::ErrorKind::UnexpectedEof)?? {
        Frame::Json(json) => serde_json::from_slice(&json).map_err(invalid),
        Frame::Bytes(_) => Err(invalid("terminal bytes where a message was expected")),
    }
}

fn invalid(cause: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, cause)
}

fn check_length(length: usize) -> io::Result<()> {
    if length > MAX_FRAME_BYTES {
        return Err(invalid(format!("a frame of {length} bytes is over the limit of {MAX_FRAME_BYTES}")));
    }
    Ok(())
}

impl Decoder for Codec {
    type Item = Frame;
    type Error = io::Error;

    fn decode(&mut self, buffer: &mut BytesMut) -> io::Result<Option<Frame>> {
        let Some(&[kind, ref length @ ..]) = buffer.first_chunk::<HEADER_BYTES>() else {
            return Ok(None);
        };
        let length = u32::from_be_bytes(*length) as usize;
        check_length(length)?;
        if buffer.len() < HEADER_BYTES + length {
            buffer.reserve(HEADER_BYTES + length - buffer.len());
            return Ok(None);
        }
        buffer.advance(HEADER_BYTES);
        let payload = buffer.split_to(length).freeze();
        // The buffer would keep a large frame's room for as long as the connection lasts.
        if length > IDLE_BUFFER_BYTES && buffer.is_empty() {
            *buffer = BytesMut::with_capacity(IDLE_BUFFER_BYTES);
        }
        match kind {
            KIND_BYTES => Ok(Some(Frame::Bytes(payload))),
            KIND_JSON => Ok(Some(Frame::Json(payload))),
            _ => Err(invalid(format!("unknown kind of frame {kind}"))),
        }
    }
}

impl Encoder<Frame> for Codec {
    type Error = io::Error;

    fn encode(&mut self, frame: Frame, buffer: &mut BytesMut) -> io::Result<()> {
        let (kind, payload) = match frame {
            Frame::Bytes(payload) => (KIND_BYTES, payload),
            Frame::Json(payload) => (KIND_JSON, payload),
        };
        check_length(payload.len())?;
        buffer.reserve(HEADER_BYTES + payload.len());
        buffer.put_u8(kind);
        buffer.put_u32(payload.len() as u32);
        buffer.put_slice(&payload);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn frames_survive_any_split() {
        let mut random = fastrand::Rng::with_seed(7);
        for _ in 0..200 {
            let sent: Vec<Frame> = (0..random.usize(1..8))
                .map(|_| {
                    let payload: Bytes = (0..random.usize(0..300)).map(|_| random.u8(..)).collect();
                    if random.bool() { Frame::Bytes(payload) } else { Frame::Json(payload) }
                })
                .collect();
            let mut stream = BytesMut::new();
            sent.iter().for_each(|frame| Codec.encode(frame.clone(), &mut stream).unwrap());

            let (mut buffer, mut received) = (BytesMut::new(), Vec::new());
            while !stream.is_empty() {
                buffer.extend(stream.split_to(random.usize(1..=stream.len().min(40))));
                received.extend(std::iter::from_fn(|| Codec.decode(&mut buffer).unwrap()));
            }
            assert_eq!(received, sent);
        }
    }

    #[test]
    fn an_oversized_frame_is_refused_from_its_header() {
        let mut header = BytesMut::from(&[KIND_JSON, 0xff, 0xff, 0xff, 0xff][..]);
        assert!(Codec.decode(&mut header).unwrap_err().to_string().contains("over the limit"));
    }
}
