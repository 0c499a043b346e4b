//! `agentwire pod`: the first process of a runner pod. It starts the runner, and is the only way in to it.
//!
//! It alone holds the pod's key, which comes in its environment and is in no file. It is not dumpable, so no process
//! of the same uid can read that environment or its memory, whether the kernel has Landlock or not.

use std::{
    env, fs,
    net::{Ipv4Addr, Ipv6Addr, SocketAddr},
    process::ExitCode,
    sync::Arc,
    time::Duration,
};

use agentwire_sandbox::pod::{Entrance, Pod};
use anyhow::Context;
use serde::{Deserialize, Serialize};
use socket2::{Domain, Socket, Type};
use tokio::{
    io::copy_bidirectional,
    net::{TcpListener, TcpStream, UnixListener},
    signal::unix::{SignalKind, signal},
    sync::{OwnedSemaphorePermit, Semaphore},
};
use uuid::Uuid;

use crate::{
    relay,
    tls::{Lane, Papers, Porter},
};

pub const PORT: u16 = 7420;
pub const IDENTITY_VARIABLE: &str = "AGENTWIRE_POD_IDENTITY";
pub const IDLE_VARIABLE: &str = "AGENTWIRE_POD_IDLE_SECONDS";
/// The address of another throwaway pod. With it, this pod tries the crossings and ends.
pub const TRIAL_VARIABLE: &str = "AGENTWIRE_POD_TRIAL";
const TERMINATION_MESSAGE: &str = "/dev/termination-log";
/// More from outside the pod wait in the backlog.
const MAX_HANDSHAKES: usize = 256;
const BACKLOG: i32 = 1024;
/// Accepting fails when descriptors run out; trying again at once would spin.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

#[derive(Serialize, Deserialize)]
pub struct Identity {
    pub user: Uuid,
    pub credential: String,
    pub papers: Papers,
}

/// No other thread may exist yet.
pub fn pod_main() -> anyhow::Result<ExitCode> {
    let identity = env::var(IDENTITY_VARIABLE).context("this command is started by `agentwire serve`, not by hand")?;
    let Identity { user, credential, papers } = serde_json::from_str(&identity).context(IDENTITY_VARIABLE)?;
    if let Ok(neighbour) = env::var(TRIAL_VARIABLE) {
        let crossings = agentwire_sandbox::pod::try_crossings(neighbour.parse()?)?;
        fs::write(TERMINATION_MESSAGE, serde_json::to_vec(&crossings)?)?;
        return Ok(ExitCode::SUCCESS);
    }
    let idle_seconds = env::var(IDLE_VARIABLE).context(IDLE_VARIABLE)?.parse()?;
    let (pod, entrance, api) = Pod::start(user, credential, idle_seconds)?;

    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
    let _context = runtime.enter();
    api.set_nonblocking(true)?;
    let door = Arc::new(Door { porter: Porter::new(&papers)?, entrance, api: UnixListener::from_std(api)? });
    let mut terminate = signal(SignalKind::terminate())?;
    runtime.spawn(door.clone().serve(listen().with_context(|| format!("cannot listen on port {PORT}"))?));
    runtime.spawn(async move {
        terminate.recv().await;
        door.entrance.end_runner();
    });
    tracing::info!(%user, "the runner is ready");
    Ok(u8::try_from(pod.wait()?).map_or(ExitCode::FAILURE, ExitCode::from))
}

/// On whichever families of addresses the cluster has.
fn listen() -> anyhow::Result<TcpListener> {
    let bind = |address: SocketAddr| {
        let socket = Socket::new(Domain::for_address(address), Type::STREAM.nonblocking(), None)?;
        if address.is_ipv6() {
            socket.set_only_v6(false)?;
        }
        socket.bind(&address.into())?;
        socket.listen(BACKLOG)?;
        TcpListener::from_std(socket.into())
    };
    Ok(bind((Ipv6Addr::UNSPECIFIED, PORT).into()).or_else(|_| bind((Ipv4Addr::UNSPECIFIED, PORT).into()))?)
}

struct Door {
    porter: Porter,
    entrance: Entrance,
    /// Where the runner brings its instances' calls of the API.
    api: UnixListener,
}

impl Door {
    async fn serve(self: Arc<Self>, listener: TcpListener) {
        let [from_outside, from_inside] = [(); 2].map(|()| Arc::new(Semaphore::new(MAX_HANDSHAKES)));
        loop {
            let Ok((stream, peer)) = listener.accept().await else {
                tokio::time::sleep(ACCEPT_PAUSE).await;
                continue;
            };
            // An instance must not be able to keep out the server that comes to stop it.
            let is_inside =
                peer.ip().to_canonical().is_loopback() || stream.local_addr().is_ok_and(|own| own.ip() == peer.ip());
            let place = match is_inside {
                true => from_inside.clone().try_acquire_owned().ok(),
                false => from_outside.clone().acquire_owned().await.ok(),
            };
            let Some(place) = place else { continue };
            let door = self.clone();
            tokio::spawn(async move {
                if let Err(error) = door.carry(stream, place).await {
                    tracing::debug!(%peer, "a connection ended: {error:#}");
                }
            });
        }
    }

    async fn carry(&self, stream: TcpStream, place: OwnedSemaphorePermit) -> anyhow::Result<()> {
        let (lane, mut server) = self.porter.admit(stream).await?;
        drop(place);
        match lane {
            Lane::Call => copy_bidirectional(&mut server, &mut self.entrance.connect().await?).await.map(drop)?,
            Lane::Relay => relay::wait_for_instance(server, &self.api).await?,
        }
        Ok(())
    }
}
