//! The server's side: prepares the machine once, then launches runners.

mod account;
mod data_dir;
mod launcher;
mod node;
mod probe;
mod stage;
mod starter;
mod view;

use std::{
    os::unix::net::UnixListener,
    path::{Path, PathBuf},
    sync::Arc,
};

use agentwire_protocol::api::Boundary;
use anyhow::{anyhow, bail};
use uuid::Uuid;

use self::{
    account::Account,
    data_dir::DataDir,
    launcher::Launcher,
    stage::Stage,
    starter::{Starter, User},
    view::View,
};
pub use self::{data_dir::server_dir, launcher::launcher_main};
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
    pub first_uid: u32,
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
    route: Arc<Route>,
}

enum Route {
    Direct(Starter),
    ThroughLauncher(Launcher),
}

impl Host {
    /// Makes the directories, probes each layer and, as root, starts the launcher. No other thread may exist yet.
    pub fn prepare(settings: Settings) -> anyhow::Result<Self> {
        if let Some(port) = settings.host_ports.iter().find(|&&port| port < FIRST_UNPRIVILEGED_PORT) {
            bail!("sandbox.host_ports: {port} cannot be forwarded; use a port from {FIRST_UNPRIVILEGED_PORT} up");
        }
        let account = nix::unistd::geteuid().is_root().then(Account::find_or_create).transpose()?;
        let data = DataDir::prepare(&settings.data_dir, account)?;
        let mut stage = Stage::enter(account.is_some());
        let reachable = stage.data_dir(&data)?;
        let view = View::survey(&settings, &data, &mut stage)?;
        let first_uid = account.map(|_| settings.first_uid);
        let (starter, boundary) = probe::strongest(&settings, &reachable, first_uid, view, &mut stage)?;
        let route = match account {
            Some(_) => Route::ThroughLauncher(Launcher::start(&starter)?),
            None => Route::Direct(starter),
        };
        let (server_dir, relay_dir) = (reachable.server(), reachable.relay());
        Ok(Self { boundary, server_dir, relay_dir, account, route: Arc::new(route) })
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

    /// Returns once the runner is up.
    pub async fn launch(&self, spec: RunnerSpec) -> anyhow::Result<()> {
        let route = self.route.clone();
        let user = User { id: spec.user_id, number: spec.user_number };
        let identity = Identity { user_id: spec.user_id, credential: spec.credential };
        let outcome = tokio::task::spawn_blocking(move || {
            starter::converse(&identity, spec.listener.into(), |server| match &*route {
                Route::Direct(starter) => starter.start_runner(user, server),
                Route::ThroughLauncher(launcher) => launcher.start_runner(user, server),
            })
        });
        outcome.await??.map_err(|failure| anyhow!("the runner did not start: {}", failure.reason))
    }
}

/// Looks a program up in the server's PATH.
fn find_program(name: &str) -> Option<PathBuf> {
    let path = std::env::var_os("PATH").unwrap_or_else(|| view::SYSTEM_PATH.into());
    std::env::split_paths(&path)
        .filter(|dir| dir.is_absolute())
        .map(|dir| dir.join(name))
        .find(|file| file.is_file() && nix::unistd::access(file, nix::unistd::AccessFlags::X_OK).is_ok())
}
