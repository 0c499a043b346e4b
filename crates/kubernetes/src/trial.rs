//! Shows what holds in this cluster: an instance in one throwaway pod tries to get out, and at another.

use std::time::{Duration, Instant};

use agentwire_protocol::api::{Crossing, Resources};
use anyhow::{Context, bail, ensure};
use k8s_openapi::api::core::v1::Pod;
use uuid::Uuid;

use crate::{
    cluster::{Cluster, POLL_INTERVAL, create, now},
    init::Identity,
    manifests::Tenancy,
    standing::{Standing, ending},
    tls::Lane,
};

/// For each of the two pods. A node that lacks the image has it by the next check.
const PATIENCE: Duration = Duration::from_secs(90);

impl Cluster {
    pub async fn trial(&self) -> anyhow::Result<Vec<Crossing>> {
        let [neighbour, intruder] = [Uuid::new_v4(), Uuid::new_v4()];
        let crossings = async {
            let address = self
                .run_throwaway(neighbour, None, |_, standing| async move {
                    match standing {
                        // A refusal proves something only if the same connection works for a server.
                        Standing::Running(at) => self.caller.connect(at, neighbour, Lane::Call).await.ok().map(|_| at),
                        _ => None,
                    }
                })
                .await?;
            let result =
                self.run_throwaway(intruder, Some(address.to_string()), |pod, _| async move {
                    ending(&pod)?.message.clone()
                })
                .await?;
            serde_json::from_str(&result).context("the throwaway pod's result cannot be read")
        };
        let crossings = crossings.await;
        let (first, second) = tokio::join!(self.delete_pod(neighbour), self.delete_pod(intruder));
        crossings.and_then(|crossings| first.and(second).map(|()| crossings))
    }

    fn throwaway(&self, user: Uuid, neighbour: Option<String>) -> anyhow::Result<Pod> {
        let identity =
            Identity { user, credential: Uuid::new_v4().to_string(), papers: self.authority.for_runner(user)? };
        let tenancy = Tenancy::Throwaway { identity: &identity, neighbour };
        self.settings.pod(user, tenancy, Resources::default(), &self.authority.fingerprint())
    }

    async fn run_throwaway<T, F: Future<Output = Option<T>>>(
        &self,
        user: Uuid,
        neighbour: Option<String>,
        outcome: impl Fn(Pod, Standing) -> F,
    ) -> anyhow::Result<T> {
        create(&self.pods, &self.throwaway(user, neighbour)?).await.context("a throwaway pod cannot be made")?;
        let until = Instant::now() + PATIENCE;
        loop {
            let pod = self.find(user).await?.context("a throwaway pod was deleted")?;
            let standing = Standing::of(&pod, now());
            let state = match &standing {
                Standing::Stuck(why) | Standing::Failed { cause: why, .. } => bail!("of a throwaway user, {why}"),
                Standing::Coming(why) => why.clone(),
                _ => "its pod does not answer".into(),
            };
            if let Some(outcome) = outcome(pod, standing).await {
                return Ok(outcome);
            }
            ensure!(Instant::now() < until, "of a throwaway user, {state}");
            tokio::time::sleep(POLL_INTERVAL).await;
        }
    }
}
