//! The real terminal.

use std::{
    io::{self, IsTerminal, Read, Write},
    thread,
};

use agentwire_protocol::terminal::Size;
use anyhow::{Context, ensure};
use nix::sys::termios::{SetArg, Termios, cfmakeraw, tcdrain, tcgetattr, tcsetattr};
use tokio::sync::mpsc;

use super::screen;

const READ_BYTES: usize = 16 << 10;

pub fn require_terminal() -> anyhow::Result<()> {
    ensure!(io::stdin().is_terminal() && io::stdout().is_terminal(), "this command needs a terminal");
    Ok(())
}

pub fn size() -> Size {
    let (rows, cols) = console::Term::stdout().size();
    let size = agentwire_terminal::Size::clamped(cols, rows);
    Size { cols: size.cols(), rows: size.rows() }
}

/// Ends when dropped, so also with an error or a panic.
pub struct RawMode {
    before: Termios,
    resets_screen: bool,
}

impl RawMode {
    pub fn enter() -> anyhow::Result<Self> {
        // This stops a background job until `fg`. Before that, the settings are those of the shell's line editor.
        tcdrain(io::stdin()).ok();
        let before = tcgetattr(io::stdin()).context("cannot read the terminal's settings")?;
        let mut raw = before.clone();
        cfmakeraw(&mut raw);
        tcsetattr(io::stdin(), SetArg::TCSANOW, &raw).context("cannot change the terminal's settings")?;
        Ok(Self { before, resets_screen: true })
    }

    pub fn leave_screen_as_it_is(mut self) {
        self.resets_screen = false;
    }
}

impl Drop for RawMode {
    fn drop(&mut self) {
        if self.resets_screen {
            let mut stdout = io::stdout();
            stdout.write_all(&screen::parting(size(), usize::MAX)).and_then(|()| stdout.flush()).ok();
        }
        // Flushing keeps a late mouse report from reaching the shell.
        tcsetattr(io::stdin(), SetArg::TCSAFLUSH, &self.before).ok();
    }
}

/// A thread, since a non-blocking descriptor would be non-blocking for the user's shell too.
pub fn read_keys() -> mpsc::Receiver<Vec<u8>> {
    let (sender, receiver) = mpsc::channel(1);
    thread::spawn(move || {
        let mut buffer = vec![0; READ_BYTES];
        loop {
            match io::stdin().read(&mut buffer) {
                Ok(count @ 1..) if sender.blocking_send(buffer[..count].to_vec()).is_ok() => {}
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                _ => return,
            }
        }
    });
    receiver
}
