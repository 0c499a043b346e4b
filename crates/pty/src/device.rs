//! The kernel's side: the PTY and the child.

use std::{
    fs::File,
    io,
    os::{
        fd::{BorrowedFd, OwnedFd},
        unix::fs::OpenOptionsExt,
    },
    process::Child,
    sync::Arc,
};

use agentwire_terminal::Size;
use anyhow::{Context, anyhow, ensure};
use nix::{
    fcntl::{FcntlArg, OFlag, fcntl},
    sys::termios::{self, FlushArg, InputFlags, LocalFlags, SetArg},
};
use portable_pty::{CommandBuilder, MasterPty, PtySize, native_pty_system};
use tokio::io::{Interest, unix::AsyncFd};

use crate::Command;

/// The master side, non-blocking. It is watched for reading only, or each key that the program took would wake us.
pub(crate) type Port = Arc<AsyncFd<OwnedFd>>;

pub(crate) struct Device {
    /// Never asked for its writer, which types a newline and EOF when it is dropped.
    master: Box<dyn MasterPty + Send>,
    port: Port,
}

fn pty_size(size: Size) -> PtySize {
    PtySize { cols: size.cols(), rows: size.rows(), pixel_width: 0, pixel_height: 0 }
}

#[allow(unsafe_code)]
fn open_port(master: &dyn MasterPty) -> anyhow::Result<Port> {
    let descriptor = master.as_raw_fd().context("the PTY has no descriptor")?;
    // SAFETY: `master` owns the descriptor and is borrowed for as long as this is.
    let descriptor = unsafe { BorrowedFd::borrow_raw(descriptor) }.try_clone_to_owned()?;
    fcntl(&descriptor, FcntlArg::F_SETFL(OFlag::O_NONBLOCK))?;
    // SAFETY: an `OwnedFd` keeps its one descriptor open until it is dropped.
    Ok(Arc::new(unsafe { AsyncFd::register_with_interest(descriptor, Interest::READABLE) }.map_err(io::Error::from)?))
}

impl Device {
    pub fn spawn(command: Command, size: Size) -> anyhow::Result<(Self, Child)> {
        ensure!(!command.argv.is_empty(), "there is no command to run");
        // portable-pty would silently start in the home directory instead.
        ensure!(command.cwd.is_dir(), "the working directory {} does not exist", command.cwd.display());
        let mut builder = CommandBuilder::from_argv(command.argv);
        builder.cwd(command.cwd);
        builder.env_clear();
        command.env.into_iter().for_each(|(name, value)| builder.env(name, value));

        let pair = native_pty_system().openpty(pty_size(size)).context("cannot open a PTY")?;
        let port = open_port(&*pair.master)?;
        // So that Backspace erases a whole character in programs that leave line editing to the kernel.
        let mut settings = termios::tcgetattr(port.get_ref())?;
        settings.input_flags |= InputFlags::IUTF8;
        termios::tcsetattr(port.get_ref(), SetArg::TCSANOW, &settings)?;

        // The standard library's child gives a signal's number, where portable-pty's gives its name.
        let child: Box<dyn portable_pty::Child> = pair.slave.spawn_command(builder)?;
        let child = child.downcast::<Child>().map_err(|_| anyhow!("the PTY's child is not a local process"))?;
        Ok((Self { master: pair.master, port }, *child))
    }

    pub fn port(&self) -> Port {
        self.port.clone()
    }

    pub fn write(&self, bytes: &[u8]) -> io::Result<usize> {
        Ok(nix::unistd::write(self.port.get_ref(), bytes)?)
    }

    pub fn resize(&self, size: Size) -> anyhow::Result<()> {
        self.master.resize(pty_size(size))
    }

    /// Where Ctrl-C raises a signal it also discards unread input, but only once the kernel gets to it, and a full
    /// buffer keeps it waiting. This discards that input first. In other modes it does nothing.
    pub fn make_way_for_interrupt(&self) -> io::Result<()> {
        let flags = termios::tcgetattr(self.port.get_ref())?.local_flags;
        if let Some(path) = self.master.tty_name()
            && flags.contains(LocalFlags::ISIG)
            && !flags.contains(LocalFlags::NOFLSH)
        {
            let slave =
                File::options().read(true).custom_flags((OFlag::O_NOCTTY | OFlag::O_NONBLOCK).bits()).open(path)?;
            termios::tcflush(slave, FlushArg::TCIFLUSH)?;
        }
        Ok(())
    }
}
