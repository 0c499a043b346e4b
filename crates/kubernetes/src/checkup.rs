//! Whether the cluster would let the server do its work, and what boundary that gives. Nothing is made.

use agentwire_protocol::api::{Boundary, Network, Resources};
use anyhow::{Context, ensure};
use k8s_openapi::api::authorization::v1::SelfSubjectAccessReview;
use kube::{Api, api::PostParams};
use serde_json::json;
use uuid::Uuid;

use crate::{
    cluster::{Cluster, plain},
    manifests::Tenancy,
};

const NEEDED: [(&str, &[&str]); 4] = [
    ("pods", &["get", "list", "create", "delete"]),
    ("pods/resize", &["patch"]),
    ("persistentvolumeclaims", &["get", "create", "delete"]),
    ("secrets", &["create"]),
];

/// Landlock is as this node has it. A runner on a node without it says so on each instance.
pub fn boundary() -> Boundary {
    let (landlock_abi, lack) = agentwire_sandbox::pod::landlock();
    let processes = "The limit on a user's processes is not enforced in a pod: set podPidsLimit on the kubelets.";
    Boundary {
        pods: true,
        own_uid: false,
        sandboxed: false,
        landlock_abi,
        cgroups: true,
        network: Network::Private,
        limits: lack.into_iter().chain([processes]).map(String::from).collect(),
    }
}

impl Cluster {
    /// Says where pods would run.
    pub async fn checkup(&self) -> anyhow::Result<String> {
        let (reviews, namespace) = (Api::<SelfSubjectAccessReview>::all(self.client.clone()), &self.namespace);
        let mut lacking = Vec::new();
        for (name, verbs) in NEEDED {
            let (resource, subresource) = name.split_once('/').unwrap_or((name, ""));
            for verb in verbs {
                let act =
                    json!({"namespace": namespace, "resource": resource, "subresource": subresource, "verb": verb});
                let review = serde_json::from_value(json!({"spec": {"resourceAttributes": act}}))?;
                let answer = reviews.create(&PostParams::default(), &review).await.map_err(plain)?;
                lacking.extend((!answer.status.is_some_and(|it| it.allowed)).then(|| format!("{verb} {name}")));
            }
        }
        ensure!(lacking.is_empty(), "in the namespace {namespace}, give this account a Role to {}", lacking.join(", "));

        let (user, dry_run) = (Uuid::new_v4(), PostParams { dry_run: true, field_manager: None });
        let pod = self.settings.pod(user, Tenancy::User { secret: "key" }, Resources::default(), "")?;
        self.pods.create(&dry_run, &pod).await.map_err(plain).context("a runner pod would be refused")?;
        let claim = self.claims.create(&dry_run, &self.settings.claim(user)?).await;
        let claim = claim.map_err(plain).context("a user's volume would be refused")?;
        let class = claim.spec.and_then(|spec| spec.storage_class_name);
        let class = class.map_or("no storage class".into(), |name| format!("the storage class {name}"));
        Ok(format!("the namespace {namespace} admits runner pods, and volumes of {class}"))
    }
}
