//! `agentwire serve` and `agentwire shutdown`: the server, on this host's sandbox.

use std::{net::SocketAddr, pin::Pin, sync::Arc};

use agentwire_client::print::Out;
use agentwire_protocol::api::{Crossing, Resources};
use agentwire_sandbox::{Host, RunnerSpec};
use agentwire_server::{Bound, Launch, Launcher, Machine, Placement, Stop};
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use serde_json::json;
use tokio::{
    runtime::Runtime,
    signal::unix::{SignalKind, signal},
};
use uuid::Uuid;

use super::pods::InCluster;
use crate::config::{Config, LogFormat};

type Pending<T> = Pin<Box<dyn Future<Output = anyhow::Result<T>> + Send>>;

struct LocalLauncher(Arc<Host>);

impl LocalLauncher {
    fn off_thread<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Host) -> anyhow::Result<T> + Send + 'static,
    ) -> Pending<T> {
        let host = self.0.clone();
        Box::pin(async { tokio::task::spawn_blocking(move || work(&host)).await? })
    }
}

impl Launcher for LocalLauncher {
    fn launch(&self, Launch { user_id, user_number, credential, listener }: Launch) -> Pending<()> {
        self.off_thread(move |host| host.launch(RunnerSpec { user_id, user_number, credential, listener }))
    }

    fn limit(&self, user_id: Uuid, user_number: u32, resources: Resources) -> Pending<()> {
        self.off_thread(move |host| host.limit(user_id, user_number, resources))
    }

    fn try_crossings(&self) -> Pending<Vec<Crossing>> {
        self.off_thread(Host::try_crossings)
    }
}

fn this_host(config: &Config) -> anyhow::Result<Machine> {
    let host = Host::prepare(config.sandbox_settings()?)?;
    host.drop_privileges()?;
    Ok(Machine {
        boundary: host.boundary().clone(),
        state_dir: host.server_dir().to_owned(),
        relay_dir: host.relay_dir().to_owned(),
        placement: Placement::Host(Box::new(LocalLauncher(Arc::new(host)))),
    })
}

pub fn serve(config: &Config, listen: Option<SocketAddr>, shutdown_on_exit: bool, out: Out) -> anyhow::Result<()> {
    super::allocator::give_back_large_blocks();
    // All that needs root comes first, and before any thread exists.
    let bound = Bound::new(config.server_settings(listen)?)?;
    let machine: Pending<Machine> = match InCluster::of(config)? {
        Some(pods) => Box::pin(pods.machine()),
        None => Box::pin(std::future::ready(Ok(this_host(config)?))),
    };
    // Each open terminal takes two descriptors, and the usual soft limit is 1,024.
    let (_, most) = getrlimit(Resource::RLIMIT_NOFILE)?;
    setrlimit(Resource::RLIMIT_NOFILE, most, most)?;

    let mut to_shut_down = None;
    let served = Runtime::new()?.block_on(async {
        let machine = machine.await?;
        let state_dir = machine.state_dir.clone();
        machine.boundary.limits.iter().for_each(|limit| tracing::warn!("{limit}"));
        let server = bound.start(machine).await?;
        to_shut_down = shutdown_on_exit.then_some(state_dir);
        let mut with_agents = to_shut_down.clone();
        let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
        // A collector merges standard output with the log.
        let out = Out { json: out.json || config.log_format == LogFormat::Json };
        let message = format!("AgentWire is listening on {}", server.url());
        out.show(&json!({"message": message, "url": server.url(), "setup_link": server.setup_link()}), || {
            let setup = server.setup_link().map(|link| format!("\nCreate the first admin: {link}"));
            format!("{message}{}", setup.unwrap_or_default())
        })?;
        super::systemd::report_ready();
        let stop = async || {
            let stop = tokio::select! {
                _ = terminate.recv() => Stop::Announced,
                _ = interrupt.recv() => Stop::Prompt,
            };
            if let Some(state_dir) = with_agents.take()
                && let Err(error) = agentwire_server::end_agents(&state_dir).await
            {
                tracing::warn!("stopping: {error:#}");
            }
            stop
        };
        server.run(stop).await
    });
    let Some(state_dir) = to_shut_down else {
        served?;
        tracing::info!("the server has stopped; agents and the private database go on until `agentwire shutdown`");
        return Ok(());
    };
    // The first runtime has gone, and with it the task that would start the database again.
    served.and(Runtime::new()?.block_on(agentwire_server::end_database(&state_dir)))?;
    tracing::info!("the server has stopped, with its agents");
    Ok(())
}

pub fn shutdown(config: &Config, out: Out) -> anyhow::Result<()> {
    let data_dir = config.data_dir()?;
    let ended = Runtime::new()?.block_on(agentwire_server::shutdown(&agentwire_sandbox::server_dir(&data_dir)))?;
    agentwire_sandbox::remove_cgroups(&data_dir)?;
    let runners = format!("{} runner{}", ended.runners, if ended.runners == 1 { "" } else { "s" });
    let parts = [(ended.server, "the server"), (ended.runners > 0, &runners), (ended.database, "the private database")];
    let parts: Vec<&str> = parts.into_iter().filter_map(|(ended, name)| ended.then_some(name)).collect();
    out.show(&json!({"server": ended.server, "runners": ended.runners, "database": ended.database}), || match parts[..]
    {
        [] => format!("Nothing is running from {}.", data_dir.display()),
        _ => format!("Ended {}.", parts.join(", ")),
    })
}
