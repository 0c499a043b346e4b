//! A live terminal: one PTY, its emulator and its viewers.
//!
//! One task reads the PTY, and each viewer has its own. They share a [`state::State`] behind a lock that nobody holds
//! while waiting, so no viewer can hold up the program, its input or another viewer.

mod device;
mod input;
mod pump;
mod state;
mod viewer;

use std::{collections::BTreeMap, ffi::OsString, fmt, path::PathBuf, sync::Arc, time::Instant};

use agentwire_protocol::{
    runner::{Viewer, wire::Wire},
    terminal,
};
use agentwire_terminal::{Depth, Effects, Emulator, Size};
use bytes::Bytes;
use tokio::{
    io::{AsyncRead, AsyncWrite},
    signal::unix::{SignalKind, signal},
    sync::broadcast,
};

use crate::{device::Device, state::Shared};

/// Signals tell of the present, so when this many are unread the oldest go.
const MAX_UNREAD_SIGNALS: usize = 64;

pub struct Command {
    pub argv: Vec<OsString>,
    /// The whole environment: nothing is inherited.
    pub env: BTreeMap<String, String>,
    pub cwd: PathBuf,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Signal {
    /// OSC 7501 (an agent's state) or OSC 133 (a shell's prompt marks).
    Osc {
        code: u16,
        payload: String,
    },
    Title(String),
    /// A viewer pressed Enter.
    Submitted,
}

pub struct Signals(broadcast::Receiver<Signal>);

impl Signals {
    /// None once the program has ended and every signal has been read. Safe to cancel.
    pub async fn recv(&mut self) -> Option<Signal> {
        loop {
            match self.0.recv().await {
                Ok(signal) => return Some(signal),
                Err(broadcast::error::RecvError::Lagged(_)) => {}
                Err(broadcast::error::RecvError::Closed) => return None,
            }
        }
    }
}

/// The program has not read its earlier input. None of the new input was taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct InputFull;

impl fmt::Display for InputFull {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("the program is not reading its input")
    }
}

impl std::error::Error for InputFull {}

/// A cheap handle. Dropping it ends nothing.
#[derive(Clone)]
pub struct Terminal(Arc<Shared>);

fn initial_size() -> Size {
    Size::clamped(terminal::Size::INITIAL.cols, terminal::Size::INITIAL.rows)
}

impl Terminal {
    /// Starts the command in a new session and returns its process id. Needs a tokio runtime, which reaps the child.
    pub fn spawn(command: Command) -> anyhow::Result<(Self, u32, Signals)> {
        // Listening starts first, or a quick exit would be missed.
        let child_exits = signal(SignalKind::child())?;
        let (device, child) = Device::spawn(command, initial_size())?;
        let (pid, port) = (child.id(), device.port());
        let (sender, receiver) = broadcast::channel(MAX_UNREAD_SIGNALS);
        let shared = Arc::new(Shared::running(Emulator::new(initial_size()), device, sender));
        tokio::spawn(pump::run(shared.clone(), port, child, child_exits));
        Ok((Self(shared), pid, Signals(receiver)))
    }

    /// A terminal whose program has ended, showing what [`Terminal::save`] returned.
    pub fn ended(saved: Option<&[u8]>, code: Option<i32>) -> Self {
        let emulator = match saved.and_then(<[u8]>::split_first_chunk) {
            Some((&[cols_high, cols_low, rows_high, rows_low], snapshot)) => {
                let (cols, rows) =
                    (u16::from_be_bytes([cols_high, cols_low]), u16::from_be_bytes([rows_high, rows_low]));
                let mut emulator = Emulator::new(Size::clamped(cols, rows));
                emulator.feed(snapshot, &mut Effects::default());
                emulator
            }
            None => Emulator::new(initial_size()),
        };
        Self(Arc::new(Shared::ended(emulator, code)))
    }

    /// The size, then a snapshot.
    pub fn save(&self) -> Vec<u8> {
        let mut state = self.0.lock();
        state.unsaved = false;
        let snapshot = state.snapshot(Depth::Full);
        [&state.size().cols().to_be_bytes()[..], &state.size().rows().to_be_bytes(), &snapshot].concat()
    }

    /// Returns once there is output that [`Terminal::save`] has not seen.
    pub async fn changed(&self) {
        self.0.wait_for(|state| state.unsaved.then_some(())).await;
    }

    /// Returns after the last output was parsed. The code is 128+N for signal N.
    pub async fn exited(&self) -> Option<i32> {
        self.0.wait_for(|state| state.exit).await.code
    }

    /// Never waits. Ctrl-C by itself discards the input that is queued. After the program's end, input is dropped.
    pub fn type_bytes(&self, bytes: Bytes) -> Result<(), InputFull> {
        self.0.lock().type_bytes(&bytes)
    }

    /// The last lines of the history and the screen, without escapes.
    pub fn text(&self, lines: usize) -> String {
        self.0.lock().emulate(|emulator| emulator.text(lines))
    }

    /// When a viewer last typed, and when the program last printed. Both begin at the terminal's start.
    pub fn last_used(&self) -> (Instant, Instant) {
        let state = self.0.lock();
        (state.typed_at, state.printed_at)
    }

    pub fn bracketed_paste(&self) -> bool {
        self.0.lock().emulate(|emulator| emulator.bracketed_paste())
    }

    /// Serves one viewer until it leaves, or has been told of the program's end.
    pub async fn serve_viewer<S: AsyncRead + AsyncWrite>(&self, wire: Wire<S>, viewer: Viewer) {
        if let Err(error) = viewer::serve(&self.0, wire, viewer).await {
            tracing::debug!(%error, "a viewer's connection broke");
        }
    }
}
