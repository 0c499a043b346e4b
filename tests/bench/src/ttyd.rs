//! The rival: ttyd, with a shell or with tmux behind it.

use std::{
    ffi::OsStr,
    fs,
    net::{SocketAddr, TcpListener, TcpStream},
    path::Path,
    thread,
    time::Duration,
};

use anyhow::{Result, ensure};

use crate::{
    link::Link,
    processes::{Process, with_clean_environment},
    terminal::{SHELL, Terminal, Transport},
};

pub struct Ttyd {
    address: SocketAddr,
    _process: Process,
}

impl Ttyd {
    pub fn with_shell(rivals: &Path) -> Result<Self> {
        Self::start(rivals, &SHELL.map(OsStr::new))
    }

    /// Each connection gets a session of one tmux server, which has a socket and a configuration of its own.
    pub fn with_tmux(rivals: &Path, directory: &Path) -> Result<Self> {
        let (tmux, socket, config) = (rivals.join("tmux"), directory.join("tmux.sock"), directory.join("tmux.conf"));
        fs::write(
            &config,
            "set -g history-limit 2000\nset -g status off\nset -g destroy-unattached on\nset -s exit-empty off\n",
        )?;
        let mut command = vec![tmux.as_os_str(), "-S".as_ref(), socket.as_ref(), "-f".as_ref(), config.as_ref()];
        command.extend(["new-session"].iter().chain(&SHELL).map(OsStr::new));
        Self::start(rivals, &command)
    }

    fn start(rivals: &Path, command: &[&OsStr]) -> Result<Self> {
        // Nothing else in this network namespace could take the port in between.
        let address = TcpListener::bind("127.0.0.1:0")?.local_addr()?;
        let mut ttyd = with_clean_environment(rivals.join("ttyd"));
        ttyd.args(["--writable", "--debug", "1", "--interface", "lo", "--port", &address.port().to_string()]);
        let mut process = Process(ttyd.args(command).spawn()?);
        while TcpStream::connect(address).is_err() {
            ensure!(process.0.try_wait()?.is_none(), "ttyd did not start");
            thread::sleep(Duration::from_millis(10));
        }
        Ok(Self { address, _process: process })
    }

    pub fn open(&self, link: Link) -> Result<Terminal> {
        let mut socket = link.connect(self.address, "/ws", ("Sec-WebSocket-Protocol", "tty"))?;
        socket.send(r#"{"columns":120,"rows":40}"#.into())?;
        Ok(Terminal::new(Transport::Ttyd(socket)))
    }
}
