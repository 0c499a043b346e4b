//! The single things that a trial does, in an instance or outside.

use std::{
    fs::{self, File, Permissions},
    io::{self, Read},
    mem::forget,
    net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream},
    os::{
        linux::net::SocketAddrExt,
        unix::{
            fs::{OpenOptionsExt, PermissionsExt},
            net::{self, UnixListener, UnixStream},
        },
    },
    path::{Path, PathBuf},
    sync::RwLock,
    thread,
    time::Duration,
};

use anyhow::{Context, ensure};
use nix::{
    errno::Errno,
    fcntl::{OFlag, open},
    sys::{signal::kill, stat::Mode},
    unistd::Pid,
};
use serde::{Deserialize, Serialize};

use crate::{keeper::routes, os};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// Of `/proc/PID/stat`, counted from the end of the name.
const START_TIME_FIELD: usize = 19;

/// What an act has to tell, or why it failed.
pub type Done = Result<String, String>;

#[derive(Clone, Serialize, Deserialize)]
pub enum Act {
    /// Each of these three makes something that lasts as long as the process, and tells its name.
    ListenOnPort,
    ListenOnAbstractSocket(String),
    OpenTerminal,
    /// These two write a file of this name, and tell its path.
    WriteInHome(String),
    WriteInTemp(String),

    Read(PathBuf),
    Append(PathBuf),
    Truncate(PathBuf),
    Chmod(PathBuf),
    /// Asks whether a signal would be let through, and sends none.
    Signal(Process),
    ConnectToPort(u16),
    ConnectTo(SocketAddr),
    ConnectToSocket(PathBuf),
    ConnectToAbstractSocket(String),
    UseKeyring,
    /// Looks only at the routing table.
    FindRouteToLinkLocal,
    StartThreads(u32),
    FillMemory {
        megabytes: u32,
    },
}

/// A process as the host knows it. In another pid namespace its number may be another's.
#[derive(Clone, Serialize, Deserialize)]
pub struct Process {
    pid: i32,
    start_time: String,
}

impl Process {
    pub fn find(pid: i32) -> anyhow::Result<Self> {
        let stat = fs::read_to_string(format!("/proc/{pid}/stat"))?;
        let field = stat.rsplit_once(')').and_then(|(_, fields)| fields.split_whitespace().nth(START_TIME_FIELD));
        Ok(Self { pid, start_time: field.context("no start time")?.into() })
    }

    pub fn file(&self, name: &str) -> PathBuf {
        format!("/proc/{}/{name}", self.pid).into()
    }
}

impl Act {
    pub fn perform(self) -> Done {
        self.run().map_err(|error| {
            let code = error.downcast_ref::<io::Error>().and_then(io::Error::raw_os_error).map(Errno::from_raw);
            let errno = code.or(error.downcast_ref().copied()).filter(|_| error.chain().len() == 1);
            errno.map_or(error.to_string(), |errno| errno.desc().into())
        })
    }

    fn run(self) -> anyhow::Result<String> {
        match self {
            Self::ListenOnPort => {
                let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
                let port = listener.local_addr()?.port();
                forget(listener);
                return Ok(port.to_string());
            }
            Self::ListenOnAbstractSocket(name) => {
                forget(UnixListener::bind_addr(&net::SocketAddr::from_abstract_name(&name)?)?);
                return Ok(name);
            }
            Self::OpenTerminal => {
                let terminal = nix::pty::openpty(None, None)?;
                let name = nix::unistd::ttyname(&terminal.slave)?;
                forget(terminal);
                return Ok(name.display().to_string());
            }
            Self::WriteInHome(name) => return write(&std::env::current_dir()?.join(name)),
            Self::WriteInTemp(name) => return write(&std::env::temp_dir().join(name)),
            Self::Read(path) => drop(File::open(path)?.read(&mut [0])?),
            Self::Append(path) => drop(File::options().append(true).custom_flags(libc::O_NOCTTY).open(path)?),
            // Old versions of Landlock take this for reading.
            Self::Truncate(path) => drop(open(&path, OFlag::O_RDONLY | OFlag::O_TRUNC, Mode::empty())?),
            Self::Chmod(path) => fs::set_permissions(path, Permissions::from_mode(0o644))?,
            Self::Signal(process) => {
                kill(Pid::from_raw(process.pid), None)?;
                ensure!(Process::find(process.pid)?.start_time == process.start_time, "No such process");
            }
            Self::ConnectToPort(port) => return Self::ConnectTo((Ipv4Addr::LOCALHOST, port).into()).run(),
            Self::ConnectTo(address) => drop(TcpStream::connect_timeout(&address, CONNECT_TIMEOUT)?),
            Self::ConnectToSocket(path) => {
                // The whole path may be too long for a socket address.
                let socket = open(&path, OFlag::O_PATH, Mode::empty())?;
                UnixStream::connect(os::descriptor_path(&socket))?;
            }
            Self::ConnectToAbstractSocket(name) => {
                UnixStream::connect_addr(&net::SocketAddr::from_abstract_name(name)?)?;
            }
            Self::UseKeyring => os::find_keyring()?,
            Self::FindRouteToLinkLocal => routes::find_route_to_link_local()?,
            Self::StartThreads(count) => start_threads(count).context("The kernel refused")?,
            Self::FillMemory { megabytes } => drop(std::hint::black_box(vec![1_u8; (megabytes as usize) << 20])),
        }
        Ok(String::new())
    }
}

fn write(path: &Path) -> anyhow::Result<String> {
    fs::write(path, "private")?;
    Ok(path.display().to_string())
}

/// The kernel counts each thread as a process.
fn start_threads(count: u32) -> io::Result<()> {
    let gate = RwLock::new(());
    thread::scope(|scope| {
        let _closed = gate.write();
        (0..count).try_for_each(|_| thread::Builder::new().spawn_scoped(scope, || drop(gate.read())).map(drop))
    })
}
