//! What the processes of this crate tell each other, and the fixed paths inside a sandbox.

use std::{net::Ipv4Addr, path::PathBuf};

use serde::{Deserialize, Serialize};
use uuid::Uuid;

/// Paths as a sandbox sees them.
pub mod at {
    pub const HOME: &str = "/home/agent";
    /// Holds all of the paths below but [`BASE_ETC`].
    pub const OURS: &str = "/agentwire";
    pub const BIN: &str = "/agentwire/bin";
    pub const PROGRAM: &str = "/agentwire/bin/agentwire";
    pub const TOOLS: &str = "/agentwire/tools";
    pub const NODE: &str = "/agentwire/node";
    pub const RUN: &str = "/agentwire/run";
    pub const STATE: &str = "/agentwire/state";
    pub const RELAY: &str = "/agentwire/relay";
    pub const PORTS: &str = "/agentwire/ports";
    /// `/etc` holds only links into this directory, so an instance gets its own `/etc` without one mount per entry.
    /// It lies at the same depth, which keeps relative links working.
    pub const BASE_ETC: &str = "/.etc";
}

/// The device that a private network needs for its way out.
pub const TUN: &str = "/dev/net/tun";

/// The account name of every user inside their sandbox.
pub const USER_NAME: &str = "agent";

/// How to start any user's runner. Paths are the ones by which a keeper reaches things.
#[derive(Clone, Serialize, Deserialize)]
pub struct Plan {
    pub program: PathBuf,
    pub relay_dir: PathBuf,
    /// The runner's PATH.
    pub path: String,
    pub sandbox: Option<Sandbox>,
    pub own_uid: bool,
    /// 0 for none.
    pub landlock_abi: u32,
    /// What Landlock lets users read of the host, if there is no sandbox.
    pub readable: Vec<PathBuf>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Sandbox {
    pub bwrap: PathBuf,
    /// Everything read-only that comes from the host, in order.
    pub view: Vec<Entry>,
    pub link: Link,
    pub host_ports: Vec<u16>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Entry {
    Bind {
        source: PathBuf,
        target: PathBuf,
    },
    Symlink {
        text: PathBuf,
        target: PathBuf,
    },
    /// An empty directory that covers what was there. Later entries may fill it.
    Cover {
        target: PathBuf,
    },
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Link {
    Private { slirp4netns: PathBuf, blocked: Vec<Range> },
    Offline,
    Shared,
}

/// An address and its mask.
pub type Range = (Ipv4Addr, Ipv4Addr);

/// From whoever starts a keeper. It comes with the keeper's channel to the server.
#[derive(Serialize, Deserialize)]
pub struct Job {
    pub plan: Plan,
    pub home: PathBuf,
    /// The keeper's own directory: the log, the runner's state and the port sockets.
    pub dir: PathBuf,
    pub duty: Duty,
}

/// What runs in the runner's place.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Duty {
    Runner,
    /// Tries an instance's sandbox, and ends.
    Probe,
    /// Starts the instances of [`crate::trial`].
    Trial,
}

impl Duty {
    pub fn arguments(self) -> &'static [&'static str] {
        match self {
            Self::Runner => &["runner"],
            Self::Probe => &["nest", "probe"],
            Self::Trial => &["nest", "trial"],
        }
    }
}

/// From the server to the keeper, with the runner's listener. The root launcher never sees it.
#[derive(Default, Serialize, Deserialize)]
pub struct Identity {
    pub user_id: Uuid,
    pub credential: String,
}

/// From the keeper to the runner, with the listener.
#[derive(Serialize, Deserialize)]
pub struct Handover {
    pub identity: Identity,
    pub path: String,
    /// The nested sandboxes' bubblewrap, if there is a sandbox.
    pub bwrap: Option<PathBuf>,
    pub program: PathBuf,
    pub home: PathBuf,
    pub state_dir: PathBuf,
    pub run_dir: PathBuf,
    pub relay_dir: PathBuf,
    /// Stands in for `/tmp`, if there is no sandbox.
    pub temp_dir: Option<PathBuf>,
    pub host_ports: Vec<u16>,
    pub own_uid: bool,
    pub shares_network: bool,
    pub landlock_abi: u32,
    pub readable: Vec<PathBuf>,
    pub idle_seconds: Option<u32>,
}

/// The one answer to a launch.
pub type Outcome = Result<(), Failure>;

#[derive(Debug, Serialize, Deserialize)]
pub struct Failure {
    pub layer: Layer,
    pub reason: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Layer {
    Network,
    Other,
}

impl From<anyhow::Error> for Failure {
    fn from(error: anyhow::Error) -> Self {
        Self { layer: Layer::Other, reason: format!("{error:#}") }
    }
}
