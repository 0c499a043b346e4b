//! Users' pods and volumes, through the Kubernetes API.
//!
//! Replicas need no lock between them. An object's name follows from its user, so only one creation succeeds, and a
//! deletion names the uid of the pod that was judged, so it never hits that pod's successor.

use std::{
    fmt::Debug,
    time::{Duration, Instant},
};

use agentwire_protocol::{api::Resources, runner::remote::PodLaunch};
use anyhow::{Context, anyhow};
use k8s_openapi::api::core::v1::{PersistentVolumeClaim, Pod, Secret};
use kube::{
    Api, Client, Config, ResourceExt,
    api::{DeleteParams, ListParams, Patch, PatchParams, PostParams, Preconditions},
};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::json;
use uuid::Uuid;

use crate::{
    dial::Addresses,
    init::Identity,
    manifests::{CONTAINER, SPEC_ANNOTATION, THROWAWAY_SECONDS, Tenancy, USER_LABEL, is_throwaway},
    settings::{Settings, amount},
    standing::{Standing, age, ending},
    tls::{Authority, Caller, Lane},
};

pub const POLL_INTERVAL: Duration = Duration::from_millis(250);
const API_TIMEOUT: Duration = Duration::from_secs(15);
/// A pod that fails as it starts is tried no more often.
const RETRY_SECONDS: i64 = 30;
/// A failed pod stays this long for its log, unless its user needs the next.
const FAILED_SECONDS: i64 = 600;
const NOT_FOUND: u16 = 404;
const CONFLICT: u16 = 409;

pub struct Cluster {
    pub(crate) settings: Settings,
    pub(crate) client: Client,
    pub(crate) namespace: String,
    pub(crate) pods: Api<Pod>,
    pub(crate) claims: Api<PersistentVolumeClaim>,
    secrets: Api<Secret>,
    pub(crate) authority: Authority,
    pub(crate) caller: Caller,
    pub(crate) addresses: Addresses,
}

pub(crate) fn now() -> i64 {
    chrono::Utc::now().timestamp()
}

impl Cluster {
    /// By the pod's service account, or else by `KUBECONFIG`. All replicas must give the same 32 bytes.
    pub async fn connect(settings: Settings, seed: &[u8]) -> anyhow::Result<Self> {
        settings.check()?;
        // kube takes the process's provider. It fails only if there is one already.
        let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
        let config = Config::infer().await;
        let mut config =
            config.context("kubernetes.image is set, but there is no service account and no KUBECONFIG")?;
        (config.connect_timeout, config.read_timeout) = (Some(API_TIMEOUT), Some(API_TIMEOUT));
        let namespace = settings.namespace.clone().unwrap_or_else(|| config.default_namespace.clone());
        let (client, authority) = (Client::try_from(config)?, Authority::new(seed)?);
        Ok(Self {
            pods: Api::namespaced(client.clone(), &namespace),
            claims: Api::namespaced(client.clone(), &namespace),
            secrets: Api::namespaced(client.clone(), &namespace),
            caller: Caller::new(&authority.for_server()?)?,
            addresses: Addresses::default(),
            settings,
            client,
            namespace,
            authority,
        })
    }

    pub(crate) async fn find(&self, user: Uuid) -> anyhow::Result<Option<Pod>> {
        self.pods.get_opt(&self.settings.object_name(user)).await.map_err(plain).context("cannot look for its pod")
    }

    /// Nothing once the runner listens. Otherwise, why it does not yet.
    pub(crate) async fn bring_up(&self, launch: &PodLaunch) -> anyhow::Result<Option<String>> {
        loop {
            let reason = match self.advance(launch).await? {
                Standing::Running(address) => match self.caller.connect(address, launch.user, Lane::Call).await {
                    Ok(_) => return Ok(None),
                    Err(error) => format!("its pod does not answer yet ({error})"),
                },
                Standing::Stuck(reason) | Standing::Failed { cause: reason, .. } => return Ok(Some(reason)),
                Standing::Coming(reason) => reason,
                Standing::Leaving | Standing::Done => "its last pod is still ending".into(),
            };
            if Instant::now() >= launch.until {
                return Ok(Some(reason));
            }
            tokio::time::sleep(POLL_INTERVAL).await;
        }
    }

    /// Takes the one step that brings the user's pod nearer to running.
    async fn advance(&self, launch: &PodLaunch) -> anyhow::Result<Standing> {
        let Some(pod) = self.find(launch.user).await? else {
            // A quota or a policy may refuse it today, and admit it in a minute.
            return Ok(self.create(launch).await.unwrap_or_else(|error| Standing::Stuck(format!("{error:#}"))));
        };
        let standing = Standing::of(&pod, now());
        let is_replaced = match &standing {
            Standing::Done => true,
            Standing::Failed { at_boot, .. } => !at_boot || age(&pod, now()) >= RETRY_SECONDS,
            // The settings that it is stuck on may have been mended.
            Standing::Stuck(_) => {
                let wanted = self.manifest(launch, &self.claim(launch.user).await?)?.1;
                wanted.annotations().get(SPEC_ANNOTATION) != pod.annotations().get(SPEC_ANNOTATION)
            }
            Standing::Coming(_) | Standing::Running(_) | Standing::Leaving => false,
        };
        if is_replaced {
            return self.delete(&pod).await.map(|()| Standing::Leaving);
        }
        Ok(standing)
    }

    async fn create(&self, launch: &PodLaunch) -> anyhow::Result<Standing> {
        let claim = self.claim(launch.user).await?;
        if claim.metadata.deletion_timestamp.is_some() {
            return Ok(Standing::Coming("its last volume is still being deleted".into()));
        }
        let (secret, pod) = self.manifest(launch, &claim)?;
        create(&self.secrets, &secret).await.context("its key cannot be stored")?;
        if create(&self.pods, &pod).await.context("its pod cannot be made")? {
            tracing::info!(user = %launch.user, "made the pod {}", pod.name_any());
        }
        Ok(Standing::Coming("its pod has just been made".into()))
    }

    fn manifest(&self, launch: &PodLaunch, claim: &PersistentVolumeClaim) -> anyhow::Result<(Secret, Pod)> {
        let (user, authority) = (launch.user, self.authority.fingerprint());
        let identity =
            Identity { user, credential: launch.credential.clone(), papers: self.authority.for_runner(user)? };
        let secret = self.settings.secret(&identity, &authority, claim)?;
        let pod =
            self.settings.pod(user, Tenancy::User { secret: &secret.name_any() }, launch.resources, &authority)?;
        Ok((secret, pod))
    }

    /// It is looked for first, since a full quota refuses even to say that it exists.
    async fn claim(&self, user: Uuid) -> anyhow::Result<PersistentVolumeClaim> {
        let name = self.settings.object_name(user);
        if let Some(claim) = self.claims.get_opt(&name).await.map_err(plain).context("cannot look for its volume")? {
            return Ok(claim);
        }
        create(&self.claims, &self.settings.claim(user)?).await.context("its volume cannot be made")?;
        self.claims.get(&name).await.map_err(plain)
    }

    pub(crate) async fn delete(&self, pod: &Pod) -> anyhow::Result<()> {
        let only_this = DeleteParams::default().preconditions(Preconditions { uid: pod.uid(), resource_version: None });
        let deleted = self.pods.delete(&pod.name_any(), &only_this).await;
        unless(&[NOT_FOUND, CONFLICT], deleted).map(drop).context("cannot delete its pod")
    }

    pub(crate) async fn delete_pod(&self, user: Uuid) -> anyhow::Result<()> {
        match self.find(user).await? {
            Some(pod) => self.delete(&pod).await,
            None => Ok(()),
        }
    }

    pub(crate) async fn delete_claim(&self, user: Uuid) -> anyhow::Result<()> {
        self.delete_pod(user).await?;
        let deleted = self.claims.delete(&self.settings.object_name(user), &DeleteParams::default()).await;
        unless(&[NOT_FOUND], deleted).map(drop).context("cannot delete its volume")
    }

    async fn list(&self, fields: &str) -> anyhow::Result<Vec<Pod>> {
        let ours = ListParams::default().labels(&self.settings.selector()).fields(fields);
        Ok(self.pods.list(&ours).await.map_err(plain).context("cannot list the pods")?.items)
    }

    pub(crate) async fn running_users(&self) -> anyhow::Result<Vec<Uuid>> {
        let pods = self.list("status.phase!=Succeeded,status.phase!=Failed").await?;
        Ok(pods.iter().filter_map(|pod| pod.labels().get(USER_LABEL)?.parse().ok()).collect())
    }

    /// Changes a pod in place, which ends no agent.
    pub(crate) async fn resize(&self, user: Uuid, resources: Resources) -> anyhow::Result<()> {
        let Some(pod) = self.find(user).await? else { return Ok(()) };
        let wanted = self.settings.resources(resources);
        let containers = json!(pod.spec.as_ref().map(|spec| &spec.containers));
        let memory = |resources: &serde_json::Value| resources["limits"]["memory"].as_str().and_then(amount);
        if memory(&containers[0]["resources"]) == memory(&wanted) {
            return Ok(());
        }
        let part = |kind: &str| json!({"memory": wanted[kind]["memory"]});
        let resources = json!({"requests": part("requests"), "limits": part("limits")});
        let patch = Patch::Strategic(json!({"spec": {"containers": [{"name": CONTAINER, "resources": resources}]}}));
        let resized = self.pods.patch_subresource("resize", &pod.name_any(), &PatchParams::default(), &patch).await;
        resized
            .map(drop)
            .map_err(plain)
            .context("they hold from the user's next pod on, since this one cannot be resized")
    }

    pub(crate) async fn sweep(&self) -> anyhow::Result<()> {
        let mut failures = Vec::new();
        for pod in self.list("status.phase!=Running").await? {
            let keep_seconds = match Standing::of(&pod, now()) {
                // A check reads its result from the pod that has ended.
                Standing::Done if is_throwaway(&pod) => THROWAWAY_SECONDS.into(),
                Standing::Done => 0,
                Standing::Failed { .. } => {
                    let ended = ending(&pod).and_then(|end| end.finished_at.as_ref());
                    FAILED_SECONDS + ended.map_or(0, |at| age(&pod, at.0.as_second()))
                }
                Standing::Coming(_) | Standing::Stuck(_) => self.settings.start_seconds.into(),
                Standing::Running(_) | Standing::Leaving => continue,
            };
            if age(&pod, now()) >= keep_seconds {
                failures.extend(self.delete(&pod).await.err());
            }
        }
        failures.pop().map_or(Ok(()), Err)
    }
}

/// False if it exists already.
pub(crate) async fn create<K>(api: &Api<K>, object: &K) -> anyhow::Result<bool>
where
    K: Clone + Debug + Serialize + DeserializeOwned,
{
    was_made(api.create(&PostParams::default(), object).await)
}

/// Two creations that race for one quota get a 409 too, and then the object is not there.
fn was_made<T>(answer: kube::Result<T>) -> anyhow::Result<bool> {
    match answer {
        Err(kube::Error::Api(status)) if status.is_already_exists() => Ok(false),
        other => other.map(|_| true).map_err(plain),
    }
}

/// Nothing for an answer that says that the work has been done by someone else.
fn unless<T>(harmless: &[u16], answer: kube::Result<T>) -> anyhow::Result<Option<T>> {
    match answer {
        Err(kube::Error::Api(status)) if harmless.contains(&status.code) => Ok(None),
        other => other.map(Some).map_err(plain),
    }
}

/// The API's own sentence, without kube's dump of the whole answer.
pub(crate) fn plain(error: kube::Error) -> anyhow::Error {
    match error {
        kube::Error::Api(status) => anyhow!("{}", status.message),
        other => anyhow!("the Kubernetes API does not answer ({other})"),
    }
}

#[cfg(test)]
mod tests {
    use kube::core::Status;

    use super::*;

    #[test]
    fn a_conflict_over_a_quota_does_not_mean_that_the_object_exists() {
        let refused =
            |reason| was_made::<()>(Err(kube::Error::Api(Status::failure("no", reason).with_code(CONFLICT).boxed())));
        assert!(!refused("AlreadyExists").unwrap());
        assert!(refused("Conflict").is_err());
    }
}
