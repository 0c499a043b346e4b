//! The task that reads a PTY, writes the input that had to wait, and reaps the child.

use std::{
    cell::RefCell,
    io,
    os::{fd::OwnedFd, unix::process::ExitStatusExt},
    process::Child,
    sync::Arc,
    time::{Duration, Instant},
};

use agentwire_terminal::Effects;
use tokio::{io::Interest, net::unix::pipe, signal::unix::Signal};

use crate::{device::Port, state::Shared};

/// The kernel hands over no more than this at a time.
const READ_BYTES: usize = 4 << 10;
/// Two bytes can clear a whole screen. A screen larger than this is read in smaller pieces, to bound the work in one.
const ORDINARY_CELLS: usize = 200 * 60;
/// How long one terminal may keep the thread from input, viewers and other terminals.
const TURN: Duration = Duration::from_micros(500);
/// A first read this short is an echo or a prompt, and goes out without a look for more.
const ECHO_BYTES: usize = 64;
/// More than the kernel buffers. A process that the child left behind could go on writing for ever.
const MAX_LAST_BYTES: usize = 256 << 10;

thread_local! {
    /// One set of buffers for all terminals, since only one is read at a time.
    static SCRATCH: RefCell<([u8; READ_BYTES], Effects)> = RefCell::new(([0; READ_BYTES], Effects::default()));
}

pub(crate) async fn run(shared: Arc<Shared>, port: Port, mut child: Child, mut child_exits: Signal) {
    let exit = async {
        loop {
            match child.try_wait() {
                Ok(None) => child_exits.recv().await?,
                Ok(Some(status)) => return status.code().or(status.signal().map(|signal| 128 + signal)),
                Err(_) => return None,
            }
        }
    };
    let transfer = async {
        // Either ends when no process has the terminal open any more. The child may still be running.
        let _ = tokio::try_join!(read_output(&shared, &port), write_queued_input(&shared, &port));
        std::future::pending().await
    };
    let code = tokio::select! {
        code = exit => code,
        never = transfer => never,
    };

    let mut last_bytes = 0;
    while last_bytes < MAX_LAST_BYTES
        && let Ok(length) = read_turn(&shared, port.get_ref())
    {
        last_bytes += length;
        tokio::task::yield_now().await;
    }
    shared.lock().end(code);
}

async fn read_output(shared: &Shared, port: &Port) -> io::Result<()> {
    loop {
        let mut ready = port.readable().await?;
        match read_turn(shared, port.get_ref()) {
            Ok(length) if length > ECHO_BYTES => tokio::task::yield_now().await,
            Err(error) if error.kind() != io::ErrorKind::WouldBlock => return Err(error),
            // A short read has emptied the buffer as surely as a refused one.
            _ => ready.clear_ready(),
        }
    }
}

/// Reads and parses for one turn, and returns how many bytes. An error is returned only if nothing was read.
fn read_turn(shared: &Shared, master: &OwnedFd) -> io::Result<usize> {
    SCRATCH.with_borrow_mut(|(buffer, effects)| {
        let size = shared.lock().size();
        let cells = usize::from(size.cols()) * usize::from(size.rows());
        let buffer = &mut buffer[..READ_BYTES.min(READ_BYTES * ORDINARY_CELLS / cells)];
        let mut read = || match nix::unistd::read(master, buffer)? {
            0 => Err(io::Error::from(io::ErrorKind::UnexpectedEof)),
            length => {
                shared.lock().take_output(&buffer[..length], effects);
                Ok(length)
            }
        };
        let started = Instant::now();
        let mut total = read()?;
        while total > ECHO_BYTES
            && started.elapsed() < TURN
            && let Ok(length) = read()
        {
            total += length;
        }
        shared.lock().wake_viewers();
        Ok(total)
    })
}

async fn write_queued_input(shared: &Shared, port: &Port) -> io::Result<()> {
    loop {
        shared.wait_for(|state| (!state.input.is_empty()).then_some(())).await;
        let watch = pipe::Sender::from_owned_fd_unchecked(port.get_ref().try_clone()?)?;
        loop {
            if watch.ready(Interest::WRITABLE).await?.is_write_closed() {
                return Err(io::ErrorKind::BrokenPipe.into());
            }
            if watch.try_io(|| shared.lock().flush_input()).is_ok() {
                break;
            }
        }
    }
}
