//! A viewer of any contestant. It draws nothing: it only looks for the text that it expects.

use std::{
    any::Any,
    io::{Read, Write},
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail, ensure};
use bytes::Bytes;
use memchr::memmem::Finder;
use portable_pty::{CommandBuilder, PtySize, native_pty_system};
use tungstenite::Message;

use crate::{link::Socket, processes::ENVIRONMENT};

pub const SHELL: [&str; 2] = ["bash", "--norc"];
/// AgentWire's protocol asks for an `ack` whenever this much is unacknowledged.
const ACK_BYTES: usize = 4096;
/// In ttyd's protocol, the first byte of a message of input or output.
const TTYD_DATA: &[u8] = b"0";

pub enum Transport {
    Pty { reader: Box<dyn Read + Send>, writer: Box<dyn Write + Send> },
    Ttyd(Socket),
    AgentWire { socket: Socket, acked: usize },
}

pub struct Terminal {
    transport: Transport,
    /// Bytes of output so far.
    pub received: usize,
    markers: usize,
    _owned: Option<Box<dyn Any + Send>>,
}

impl Terminal {
    pub fn new(transport: Transport) -> Self {
        Self { transport, received: 0, markers: 0, _owned: None }
    }

    /// Drops `owned` with the terminal.
    pub fn owning(self, owned: impl Any + Send) -> Self {
        Self { _owned: Some(Box::new(owned)), ..self }
    }

    /// The shell ends when the PTY closes.
    pub fn bare() -> Result<Self> {
        let pair = native_pty_system().openpty(PtySize { cols: 120, rows: 40, ..PtySize::default() })?;
        let mut command = CommandBuilder::from_argv(SHELL.map(Into::into).into());
        command.cwd("/");
        command.env_clear();
        ENVIRONMENT.into_iter().for_each(|(name, value)| command.env(name, value));
        pair.slave.spawn_command(command)?;
        Ok(Self::new(Transport::Pty { reader: pair.master.try_clone_reader()?, writer: pair.master.take_writer()? }))
    }

    pub fn send(&mut self, keys: &str) -> Result<()> {
        match &mut self.transport {
            Transport::Pty { writer, .. } => writer.write_all(keys.as_bytes())?,
            Transport::Ttyd(socket) => socket.send([TTYD_DATA, keys.as_bytes()].concat().into())?,
            Transport::AgentWire { socket, .. } => socket.send(keys.as_bytes().into())?,
        }
        Ok(())
    }

    /// The next output. It is empty for a message of another kind.
    pub fn receive(&mut self) -> Result<Bytes> {
        let output = match &mut self.transport {
            Transport::Pty { reader, .. } => {
                let mut buffer = [0; 4096];
                let length = reader.read(&mut buffer)?;
                ensure!(length > 0, "the shell has ended");
                Bytes::copy_from_slice(&buffer[..length])
            }
            Transport::Ttyd(socket) => match socket.read()? {
                Message::Binary(message) if message.starts_with(TTYD_DATA) => message.slice(1..),
                _ => Bytes::new(),
            },
            Transport::AgentWire { socket, acked } => {
                let Message::Binary(output) = socket.read()? else { return Ok(Bytes::new()) };
                if self.received + output.len() - *acked >= ACK_BYTES {
                    *acked = self.received + output.len();
                    socket.send(format!(r#"{{"type":"ack","bytes":{acked}}}"#).into())?;
                }
                output
            }
        };
        self.received += output.len();
        Ok(output)
    }

    pub fn wait_for(&mut self, text: &str) -> Result<()> {
        let (finder, mut recent) = (Finder::new(text), Vec::new());
        while finder.find(&recent).is_none() {
            recent.drain(..recent.len().saturating_sub(text.len()));
            recent.extend_from_slice(&self.receive().with_context(|| format!("waiting for {text:?}"))?);
        }
        Ok(())
    }

    /// A shell word, and the text that it stands for. That text is not in the echo of the word.
    pub fn marker(&mut self) -> (String, String) {
        self.markers += 1;
        (format!("MARK''-{}-", self.markers), format!("MARK-{}-", self.markers))
    }

    /// Returns once the viewer has seen the end of the command's output.
    pub fn run(&mut self, command: &str) -> Result<()> {
        self.run_then(command, ":")
    }

    /// The same, and `next` goes on to run.
    pub fn run_then(&mut self, command: &str, next: &str) -> Result<()> {
        let (word, text) = self.marker();
        self.send(&format!("{command}; echo {word}; {next}\r"))?;
        self.wait_for(&text)
    }

    /// Reads whatever comes for this long.
    pub fn watch_for(&mut self, duration: Duration) -> Result<()> {
        let deadline = Instant::now() + duration;
        self.socket()?.get_mut().deadline = Some(deadline);
        while Instant::now() < deadline {
            if let Err(error) = self.receive()
                && !matches!(error.downcast_ref(), Some(tungstenite::Error::Io(cause)) if cause.kind() == std::io::ErrorKind::WouldBlock)
            {
                return Err(error);
            }
        }
        self.socket()?.get_mut().deadline = None;
        Ok(())
    }

    fn socket(&mut self) -> Result<&mut Socket> {
        match &mut self.transport {
            Transport::Ttyd(socket) | Transport::AgentWire { socket, .. } => Ok(socket),
            Transport::Pty { .. } => bail!("a bare PTY has no socket"),
        }
    }
}
