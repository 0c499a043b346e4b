//! The server's side: prepares the machine once, then launches runners.

mod account;
mod cgroup;
mod custody;
mod data_dir;
mod launcher;
mod node;
mod probe;
mod stage;
mod starter;
mod view;

use std::{
    os::{fd::OwnedFd, unix::net::UnixListener},
    path::{Path, PathBuf},
    sync::{Mutex, MutexGuard, PoisonError},
};

use agentwire_protocol::api::{Boundary, Resources};
use anyhow::{Context, anyhow, bail};
use uuid::Uuid;

pub(crate) use self::starter::Tenant;
use self::{
    account::Account,
    data_dir::DataDir,
    launcher::Launcher,
    stage::Stage,
    starter::{Request, Starter},
    view::View,
};
pub use self::{cgroup::remove_cgroups, custody::Custody, data_dir::server_dir, launcher::launcher_main};
use crate::plan::Identity;

/// Nothing in a sandbox has the capability to listen on a lower port.
const FIRST_UNPRIVILEGED_PORT: u16 = 1024;

pub struct Settings {
    pub data_dir: PathBuf,
    pub tools_dir: PathBuf,
    /// Shown read-only to every sandbox, each at its own path.
    pub mounts: Vec<PathBuf>,
    /// Files with secrets, such as the configuration, that stay out of sight wherever they lie.
    pub hidden: Vec<PathBuf>,
    pub host_ports: Vec<u16>,
    pub offline: bool,
    /// Closed to a private network, but for `allowed_networks`.
    pub blocked_networks: Vec<ipnet::Ipv4Net>,
    pub allowed_networks: Vec<ipnet::Ipv4Net>,
    pub first_uid: u32,
    /// Use no newer Landlock than this, as an older kernel would.
    pub max_landlock_abi: Option<u32>,
}

pub struct RunnerSpec {
    pub user_id: Uuid,
    /// From 1. As root, the user's uid is `first_uid` plus this.
    pub user_number: u32,
    pub credential: String,
    /// Only the runner keeps it open, so a refused connection means that there is no runner.
    pub listener: UnixListener,
}

pub struct Host {
    boundary: Boundary,
    server_dir: PathBuf,
    relay_dir: PathBuf,
    /// Whom the server becomes, if it was started as root.
    account: Option<Account>,
    data: DataDir,
    first_uid: Option<u32>,
    route: Route,
    /// Trials share their two uids and homes.
    trial: Mutex<()>,
}

enum Route {
    Direct(Box<Starter>),
    ThroughLauncher(Launcher),
}

impl Host {
    /// Makes the directories, probes each layer and, as root, starts the launcher. No other thread may exist yet.
    pub fn prepare(settings: Settings) -> anyhow::Result<Self> {
        Self::prepare_for(settings, Account::find_or_create)
    }

    pub(crate) fn prepare_without_server(settings: Settings) -> anyhow::Result<Self> {
        Self::prepare_for(settings, || Ok(Account::NOBODY))
    }

    fn prepare_for(settings: Settings, server: fn() -> anyhow::Result<Account>) -> anyhow::Result<Self> {
        if let Some(port) = settings.host_ports.iter().find(|&&port| port < FIRST_UNPRIVILEGED_PORT) {
            bail!("sandbox.host_ports: {port} cannot be forwarded; use a port from {FIRST_UNPRIVILEGED_PORT} up");
        }
        let account = nix::unistd::geteuid().is_root().then(server).transpose()?;
        let data = DataDir::prepare(&settings.data_dir, account)?;
        let mut stage = Stage::enter(account.is_some());
        let reachable = stage.data_dir(&data)?;
        let view = View::survey(&settings, &data, reachable.bin(), &mut stage)?;
        let first_uid = account.map(|_| settings.first_uid);
        let (starter, boundary) = probe::strongest(&settings, &reachable, first_uid, view, &mut stage)?;
        let route = match account {
            Some(_) => Route::ThroughLauncher(Launcher::start(&starter)?),
            None => Route::Direct(Box::new(starter)),
        };
        let (server_dir, relay_dir) = (reachable.server(), reachable.relay());
        Ok(Self {
            boundary,
            server_dir,
            relay_dir,
            account,
            data: reachable,
            first_uid,
            route,
            trial: Mutex::default(),
        })
    }

    pub fn boundary(&self) -> &Boundary {
        &self.boundary
    }

    /// The server's private directory, by a path that works after [`Self::drop_privileges`].
    pub fn server_dir(&self) -> &Path {
        &self.server_dir
    }

    /// Where the server binds `api.sock`. Sandboxes see the directory read-only.
    pub fn relay_dir(&self) -> &Path {
        &self.relay_dir
    }

    /// Becomes the server account for good. Does nothing if not root. No other thread may exist yet.
    pub fn drop_privileges(&self) -> anyhow::Result<()> {
        self.account.map_or(Ok(()), Account::assume)
    }

    /// Blocks until the runner is up.
    pub fn launch(&self, spec: RunnerSpec) -> anyhow::Result<()> {
        let user = Tenant::User { id: spec.user_id, number: spec.user_number };
        let identity = Identity { user_id: spec.user_id, credential: spec.credential };
        self.start(user, &identity, spec.listener.into()).context("the runner did not start")
    }

    /// Holds all of a running user's processes to `resources`. Needs [`Boundary::cgroups`], and blocks.
    pub fn limit(&self, user_id: Uuid, user_number: u32, resources: Resources) -> anyhow::Result<()> {
        self.set_limits(Tenant::User { id: user_id, number: user_number }, resources)
    }

    pub(crate) fn start(&self, tenant: Tenant, identity: &Identity, listener: OwnedFd) -> anyhow::Result<()> {
        self.ask(Request::Start(tenant), Some((identity, listener)))
    }

    pub(crate) fn set_limits(&self, tenant: Tenant, resources: Resources) -> anyhow::Result<()> {
        self.ask(Request::Limit(tenant, resources), None)
    }

    pub(crate) fn home_of(&self, tenant: Tenant) -> PathBuf {
        tenant.places(&self.data, self.first_uid).0
    }

    pub(crate) fn trial_lock(&self) -> MutexGuard<'_, ()> {
        self.trial.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn ask(&self, request: Request, introduction: Option<(&Identity, OwnedFd)>) -> anyhow::Result<()> {
        let outcome = starter::converse(introduction, |server| match &self.route {
            Route::Direct(starter) => {
                starter.serve(request, server);
                Ok(())
            }
            Route::ThroughLauncher(launcher) => launcher.send(&request, server),
        });
        outcome?.map_err(|failure| anyhow!(failure.reason))
    }
}

/// Where sandboxes find programs, as paths of the host, in order.
pub fn program_dirs(settings: &Settings) -> Vec<PathBuf> {
    let mounts = settings.mounts.iter().map(|mount| mount.join("bin"));
    let system = std::env::split_paths(view::SYSTEM_PATH);
    [settings.tools_dir.join("node_modules/.bin")].into_iter().chain(mounts).chain(system).collect()
}

/// Where the Node is that sandboxes get, unless it is the system's. They see nothing else of that directory.
pub fn node_dir() -> Option<PathBuf> {
    Some(node::Node::find()?.binary.parent()?.to_owned())
}

/// Looks a program up in the server's PATH.
fn find_program(name: &str) -> Option<PathBuf> {
    let path = std::env::var_os("PATH").unwrap_or_else(|| view::SYSTEM_PATH.into());
    std::env::split_paths(&path)
        .filter(|dir| dir.is_absolute())
        .map(|dir| dir.join(name))
        .find(|file| file.is_file() && nix::unistd::access(file, nix::unistd::AccessFlags::X_OK).is_ok())
}
