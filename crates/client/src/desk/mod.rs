//! A program's screen on the user's own terminal, where its permission requests can be answered.
//!
//! A request only puts up a banner, and keys go on to the program. It takes Ctrl-] and `a` to open its card, so nothing
//! that was meant for the program can answer it.

mod card;
mod keys;
mod screen;
mod state;
#[cfg(test)]
mod tests;
mod tty;

use agentwire_protocol::{
    api::{Decision, PermissionRequest},
    terminal::Size,
};
use anyhow::Context;
use nix::sys::signal::{Signal, raise};
use tokio::{
    io::AsyncWriteExt,
    signal::unix::{SignalKind, signal},
    sync::mpsc,
};
pub use tty::{require_terminal, size};
use uuid::Uuid;

use self::{state::Desk, tty::RawMode};

/// Messages that wait are taken together, so that a flood is painted once.
const MAX_BATCH: usize = 64;

#[derive(Clone, Default)]
pub struct Options {
    /// Whether the program goes on without this terminal.
    pub detachable: bool,
    /// Why requests can only be read here, with the cure.
    pub cannot_decide: Option<String>,
}

pub enum ToDesk {
    /// A piece of the relay, or of a snapshot.
    Output(Vec<u8>),
    /// The program's size, for the output that follows. Until then it is the desk's own.
    Size(Size),
    Ask(Box<PermissionRequest>),
    Settled(Uuid),
    /// All that are pending, in place of those asked so far.
    Pending(Vec<PermissionRequest>),
    /// Shown until the next key, or the next notice. An empty one shows nothing.
    Notice(String),
}

#[derive(Debug)]
pub enum FromDesk {
    Keys(Vec<u8>),
    Resize(Size),
    /// The desk has let go of the request. If the answer does not count, ask again.
    Answer(Uuid, Decision),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Left {
    /// The inbox was closed.
    Ended,
    Detached,
    /// A signal told this process to end, or its terminal is gone.
    Signal(u8),
}

/// Takes over the terminal, and gives it back as it was on every way out. It can be called once.
pub async fn sit(
    options: Options,
    mut inbox: mpsc::Receiver<ToDesk>,
    outbox: mpsc::UnboundedSender<FromDesk>,
) -> anyhow::Result<Left> {
    require_terminal()?;
    let listen = |which: Signal| signal(SignalKind::from_raw(which as i32)).context("cannot handle signals");
    let (mut resized, mut suspended) = (listen(Signal::SIGWINCH)?, listen(Signal::SIGTSTP)?);
    let (mut hangup, mut interrupt) = (listen(Signal::SIGHUP)?, listen(Signal::SIGINT)?);
    let (mut quit, mut terminate) = (listen(Signal::SIGQUIT)?, listen(Signal::SIGTERM)?);
    let by = |which: Signal| Some(Left::Signal(which as u8));

    let mut raw = RawMode::enter()?;
    let (mut desk, mut typed, mut stdout) = (Desk::new(options, size()), tty::read_keys(), tokio::io::stdout());
    let mut batch = Vec::new();
    loop {
        let mut left = tokio::select! {
            biased;
            _ = hangup.recv() => by(Signal::SIGHUP),
            _ = interrupt.recv() => by(Signal::SIGINT),
            _ = quit.recv() => by(Signal::SIGQUIT),
            _ = terminate.recv() => by(Signal::SIGTERM),
            _ = suspended.recv() => {
                drop(raw);
                raise(Signal::SIGSTOP)?;
                raw = RawMode::enter()?;
                desk.resume(size());
                None
            }
            _ = resized.recv() => {
                desk.resize(size());
                None
            }
            bytes = typed.recv() => bytes.map_or(by(Signal::SIGHUP), |bytes| desk.input(&bytes)),
            count = inbox.recv_many(&mut batch, MAX_BATCH) => {
                batch.drain(..).for_each(|message| desk.receive(message));
                (count == 0).then_some(Left::Ended)
            }
        };
        for message in desk.take_messages() {
            outbox.send(message).ok();
        }
        let drawn = if left.is_some() { desk.leave() } else { desk.draw() };
        if !drawn.is_empty() && (stdout.write_all(&drawn).await.is_err() || stdout.flush().await.is_err()) {
            left = left.or(by(Signal::SIGHUP));
        }
        if let Some(left) = left {
            raw.leave_screen_as_it_is();
            return Ok(left);
        }
    }
}
