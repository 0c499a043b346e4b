//! A socket pair that carries JSON messages, each with at most one descriptor.

use std::{
    fs::File,
    io::{IoSlice, IoSliceMut, stdin},
    os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, OwnedFd, RawFd},
    time::Duration,
};

use anyhow::{Context, bail, ensure};
use nix::{
    errno::Errno,
    sys::{
        socket::{
            AddressFamily, ControlMessage, ControlMessageOwned, MsgFlags, SockFlag, SockType, recvmsg, sendmsg,
            setsockopt, socketpair, sockopt,
        },
        time::{TimeVal, TimeValLike},
    },
    unistd::dup2_stdin,
};
use serde::{Serialize, de::DeserializeOwned};

/// The largest message is a plan; this fits one with several hundred mounts.
const MAX_MESSAGE: usize = 128 * 1024;
/// The kernel's limit for one message. With room for that many, none arrives unseen and stays open.
const MAX_DESCRIPTORS: usize = 253;

pub struct Channel(OwnedFd);

impl Channel {
    /// Our end, and the end to hand to another process.
    pub fn pair() -> anyhow::Result<(Self, OwnedFd)> {
        let (ours, theirs) = socketpair(AddressFamily::Unix, SockType::SeqPacket, None, SockFlag::SOCK_CLOEXEC)?;
        Ok((Self(ours), theirs))
    }

    /// Takes the channel that the parent gave as standard input, so that no child inherits it.
    pub fn from_stdin() -> anyhow::Result<Self> {
        let channel = stdin().as_fd().try_clone_to_owned()?;
        ensure!(
            nix::sys::socket::getsockopt(&channel, sockopt::SockType) == Ok(SockType::SeqPacket),
            "this command is started by `agentwire serve`, not by hand"
        );
        dup2_stdin(File::open("/dev/null")?)?;
        Ok(Self(channel))
    }

    pub fn set_timeout(&self, timeout: Duration) -> anyhow::Result<()> {
        Ok(setsockopt(&self.0, sockopt::ReceiveTimeout, &TimeVal::milliseconds(timeout.as_millis().try_into()?))?)
    }

    pub fn send(&self, message: &impl Serialize, descriptor: Option<BorrowedFd>) -> anyhow::Result<()> {
        let bytes = serde_json::to_vec(message)?;
        ensure!(bytes.len() <= MAX_MESSAGE, "a message of {} bytes is too large", bytes.len());
        let descriptors = descriptor.map(|descriptor| [descriptor.as_raw_fd()]);
        let rights = descriptors.as_ref().map(|descriptors| ControlMessage::ScmRights(descriptors));
        sendmsg::<()>(self.0.as_raw_fd(), &[IoSlice::new(&bytes)], rights.as_slice(), MsgFlags::MSG_NOSIGNAL, None)?;
        Ok(())
    }

    /// `None` once the other end has closed.
    pub fn receive<T: DeserializeOwned>(&self) -> anyhow::Result<Option<(T, Option<OwnedFd>)>> {
        let mut buffer = vec![0; MAX_MESSAGE];
        let mut space = nix::cmsg_space!([RawFd; MAX_DESCRIPTORS]);
        let (length, descriptors) = loop {
            let mut slices = [IoSliceMut::new(&mut buffer)];
            match recvmsg::<()>(self.0.as_raw_fd(), &mut slices, Some(&mut space), MsgFlags::MSG_CMSG_CLOEXEC) {
                Ok(message) => break (message.bytes, message.cmsgs()?.flat_map(own).collect::<Vec<_>>()),
                // A reset says that the peer closed with a message of ours unread. Its last words may still follow.
                Err(Errno::EINTR | Errno::ECONNRESET) => {}
                Err(Errno::EAGAIN) => bail!("no answer came in time"),
                Err(error) => return Err(error.into()),
            }
        };
        if length == 0 {
            return Ok(None);
        }
        Ok(Some((serde_json::from_slice(&buffer[..length])?, descriptors.into_iter().next())))
    }

    /// A message that has to come, and with a descriptor.
    pub fn receive_with_descriptor<T: DeserializeOwned>(&self) -> anyhow::Result<(T, OwnedFd)> {
        let (message, descriptor) = self.receive()?.context("the process ended early")?;
        Ok((message, descriptor.context("a descriptor is missing")?))
    }
}

impl From<OwnedFd> for Channel {
    fn from(descriptor: OwnedFd) -> Self {
        Self(descriptor)
    }
}

impl AsFd for Channel {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

#[expect(unsafe_code)]
fn own(message: ControlMessageOwned) -> Vec<OwnedFd> {
    let ControlMessageOwned::ScmRights(received) = message else { return Vec::new() };
    // SAFETY: the kernel has just made these descriptors for this process, and nothing else knows them.
    received.into_iter().map(|descriptor| unsafe { OwnedFd::from_raw_fd(descriptor) }).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn last_words_arrive_from_a_peer_that_did_not_read() {
        let (ours, theirs) = Channel::pair().unwrap();
        ours.send(&"unread", None).unwrap();
        Channel::from(theirs).send(&"refused", None).unwrap();
        assert_eq!(ours.receive::<String>().unwrap().unwrap().0, "refused");
        assert!(ours.receive::<String>().unwrap().is_none());
    }
}
