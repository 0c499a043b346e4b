//! Reaching a user's runner at its pod's address.

use std::{
    collections::HashMap,
    convert::Infallible,
    io,
    net::SocketAddr,
    path::PathBuf,
    sync::{Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use agentwire_protocol::runner::remote::{Dialed, Remote};
use anyhow::{bail, ensure};
use kube::ResourceExt;
use uuid::Uuid;

use crate::{
    cluster::{Cluster, POLL_INTERVAL, now},
    manifests::AUTHORITY_ANNOTATION,
    relay,
    standing::Standing,
    tls::Lane,
};

/// A node takes a moment to say that a container has ended, and a network to let a new replica through.
const PATIENCE: Duration = Duration::from_secs(10);

/// Spares each call a question to the API, so linked runners also work while that is away.
#[derive(Default)]
pub struct Addresses(Mutex<HashMap<Uuid, SocketAddr>>);

impl Addresses {
    fn all(&self) -> MutexGuard<'_, HashMap<Uuid, SocketAddr>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Nothing answers at the address of a pod that is gone, not even with a refusal.
struct ForgetOnDrop<'a>(&'a Addresses, Uuid);

impl Drop for ForgetOnDrop<'_> {
    fn drop(&mut self) {
        self.0.all().remove(&self.1);
    }
}

impl Cluster {
    /// Only the API can say that there is no runner. A refused connection may be a network policy's doing.
    pub(crate) async fn reach(&self, user: Uuid) -> anyhow::Result<Dialed> {
        if let Ok(stream) = self.connect_again(user, Lane::Call).await {
            return Ok(Dialed::Open(stream));
        }
        self.addresses.all().remove(&user);
        let until = Instant::now() + PATIENCE;
        loop {
            let Some(pod) = self.find(user).await? else { return Ok(Dialed::Absent(None)) };
            let address = match Standing::of(&pod, now()) {
                Standing::Running(address) => address,
                Standing::Failed { cause, .. } => return Ok(Dialed::Absent(Some(cause))),
                Standing::Leaving => return Ok(Dialed::Absent(Some("its pod was deleted".into()))),
                Standing::Coming(_) | Standing::Stuck(_) | Standing::Done => return Ok(Dialed::Absent(None)),
            };
            let name = pod.name_any();
            ensure!(
                pod.annotations().get(AUTHORITY_ANNOTATION) == Some(&self.authority.fingerprint()),
                "the pod {name} was made under another secret key; an admin must put that key back, or delete the pod"
            );
            match self.caller.connect(address, user, Lane::Call).await {
                Ok(stream) => {
                    self.addresses.all().insert(user, address);
                    return Ok(Dialed::Open(Box::new(stream)));
                }
                Err(error) if Instant::now() >= until => bail!("the pod {name} does not answer ({error})"),
                Err(_) => tokio::time::sleep(POLL_INTERVAL).await,
            }
        }
    }

    async fn connect_again(&self, user: Uuid, lane: Lane) -> io::Result<Remote> {
        let address = self.addresses.all().get(&user).copied().ok_or(io::ErrorKind::NotConnected)?;
        Ok(Box::new(self.caller.connect(address, user, lane).await?))
    }

    pub(crate) async fn relay(&self, user: Uuid, api: PathBuf) -> Infallible {
        let _forget = ForgetOnDrop(&self.addresses, user);
        let connect = || async {
            if !self.addresses.all().contains_key(&user) {
                self.reach(user).await.map_err(io::Error::other)?;
            }
            self.connect_again(user, Lane::Relay).await
        };
        relay::offer(connect, api).await
    }
}
