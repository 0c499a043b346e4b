//! A Unix socket for terminal traffic, where each wake-up shows in the time that a key takes to echo.

use std::{
    io,
    os::fd::AsFd,
    pin::Pin,
    task::{Context, Poll, ready},
};

use tokio::{
    io::{AsyncRead, AsyncWrite, ReadBuf},
    net::{UnixStream, unix::pipe},
};
use tokio_util::{codec::FramedParts, either::Either};

use super::wire::{Codec, Frame, Wire};

/// tokio watches its sockets for room to write, so the kernel wakes the writer each time the peer reads. This one
/// watches for room only while there is none. tokio's pipe types watch one direction each.
pub struct QuietStream {
    reader: pipe::Receiver,
    blocked_writer: Option<pipe::Sender>,
}

/// The same connection, with nothing lost that it had buffered. One that is no Unix socket stays as it is.
pub fn quieten_local<R>(wire: Wire<Either<UnixStream, R>>) -> io::Result<Wire<Either<QuietStream, R>>> {
    with_stream(wire, |stream| match stream {
        Either::Left(local) => QuietStream::new(local).map(Either::Left),
        Either::Right(remote) => Ok(Either::Right(remote)),
    })
}

pub fn quieten(wire: Wire<UnixStream>) -> io::Result<Wire<QuietStream>> {
    with_stream(wire, QuietStream::new)
}

impl QuietStream {
    fn new(stream: UnixStream) -> io::Result<Self> {
        Ok(Self { reader: pipe::Receiver::from_owned_fd_unchecked(stream.into_std()?.into())?, blocked_writer: None })
    }
}

fn with_stream<A, B>(wire: Wire<A>, change: impl FnOnce(A) -> io::Result<B>) -> io::Result<Wire<B>> {
    let old = wire.into_parts();
    let mut new = FramedParts::new::<Frame>(change(old.io)?, Codec);
    (new.read_buf, new.write_buf) = (old.read_buf, old.write_buf);
    Ok(Wire::from_parts(new))
}

impl AsyncRead for QuietStream {
    fn poll_read(mut self: Pin<&mut Self>, context: &mut Context, buffer: &mut ReadBuf) -> Poll<io::Result<()>> {
        Pin::new(&mut self.reader).poll_read(context, buffer)
    }
}

impl AsyncWrite for QuietStream {
    fn poll_write(mut self: Pin<&mut Self>, context: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        loop {
            if let Some(writer) = &mut self.blocked_writer {
                let written = ready!(Pin::new(writer).poll_write(context, bytes));
                self.blocked_writer = None;
                return Poll::Ready(written);
            }
            match nix::unistd::write(&self.reader, bytes) {
                Err(nix::Error::EAGAIN) => {
                    let socket = self.reader.as_fd().try_clone_to_owned()?;
                    self.blocked_writer = Some(pipe::Sender::from_owned_fd_unchecked(socket)?);
                }
                written => return Poll::Ready(Ok(written?)),
            }
        }
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    /// The socket closes when it is dropped.
    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}
