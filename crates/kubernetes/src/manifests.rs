//! The three objects of one user: a volume claim, a Secret with the pod's key, and the pod.

use agentwire_protocol::api::Resources;
use agentwire_sandbox::pod::{OURS, TEMP, VOLUME};
use anyhow::Context;
use k8s_openapi::api::core::v1::{PersistentVolumeClaim, Pod, Secret};
use serde_json::{Value, from_value, json};
use uuid::Uuid;

use crate::{
    init::{IDENTITY_VARIABLE, IDLE_VARIABLE, Identity, PORT, TRIAL_VARIABLE},
    settings::{Settings, amount},
    tls::short_hash,
};

pub const USER_LABEL: &str = "agentwire.dev/user";
/// A hash of the pod's spec, which tells a pod of older settings.
pub const SPEC_ANNOTATION: &str = "agentwire.dev/spec";
pub const AUTHORITY_ANNOTATION: &str = "agentwire.dev/authority";
pub const CONTAINER: &str = "runner";
/// The image's account `agent`.
const UID: u32 = 10001;
const SECRET_KEY: &str = "identity";
/// Holds the hook and a few small files for each instance.
const RUN_SIZE: &str = "256Mi";
/// A throwaway pod ends by itself, should its server die during the check.
pub const THROWAWAY_SECONDS: u32 = 300;

pub enum Tenancy<'a> {
    User {
        secret: &'a str,
    },
    /// It has no volume, and its key opens nothing that lasts.
    Throwaway {
        identity: &'a Identity,
        neighbour: Option<String>,
    },
}

pub fn is_throwaway(pod: &Pod) -> bool {
    pod.spec.iter().flat_map(|spec| spec.volumes.iter().flatten()).all(|it| it.persistent_volume_claim.is_none())
}

impl Settings {
    pub(crate) fn object_name(&self, user: Uuid) -> String {
        format!("{}-{user}", self.name)
    }

    pub(crate) fn selector(&self) -> String {
        self.own_labels().map(|(name, value)| format!("{name}={value}")).join(",")
    }

    fn own_labels(&self) -> [(&str, &str); 3] {
        [
            ("app.kubernetes.io/name", "agentwire"),
            ("app.kubernetes.io/component", "runner"),
            ("app.kubernetes.io/instance", &self.name),
        ]
    }

    fn metadata(&self, user: Uuid) -> Value {
        let mut labels = self.labels.clone();
        labels.extend(self.own_labels().map(|(name, value)| (name.into(), value.into())));
        labels.insert(USER_LABEL.into(), user.to_string());
        json!({"name": self.object_name(user), "labels": labels})
    }

    pub(crate) fn claim(&self, user: Uuid) -> anyhow::Result<PersistentVolumeClaim> {
        let spec = json!({
            "accessModes": ["ReadWriteOnce"],
            "storageClassName": self.storage_class,
            "resources": {"requests": {"storage": self.volume_size}},
        });
        Ok(from_value(json!({"metadata": self.metadata(user), "spec": spec}))?)
    }

    /// Its name changes with the authority and the claim, so it is never read or changed. It goes when the claim does.
    pub(crate) fn secret(
        &self,
        identity: &Identity,
        authority: &str,
        claim: &PersistentVolumeClaim,
    ) -> anyhow::Result<Secret> {
        let (name, uid) = (self.object_name(identity.user), claim.metadata.uid.as_ref().context("a claim has no uid")?);
        let mut metadata = self.metadata(identity.user);
        metadata["name"] = format!("{name}-{}", short_hash(format!("{authority}{uid}"))).into();
        metadata["ownerReferences"] =
            json!([{"apiVersion": "v1", "kind": "PersistentVolumeClaim", "name": name, "uid": uid}]);
        let data = json!({SECRET_KEY: serde_json::to_string(identity)?});
        Ok(from_value(json!({"metadata": metadata, "immutable": true, "stringData": data}))?)
    }

    /// A user's own limit on memory replaces the default.
    pub(crate) fn resources(&self, resources: Resources) -> Value {
        let limit = resources.memory_mb.map_or(self.memory_limit.clone(), |megabytes| format!("{megabytes}Mi"));
        let request = if amount(&self.memory_request) <= amount(&limit) { &self.memory_request } else { &limit };
        json!({
            "requests": {"cpu": self.cpu_request, "memory": request},
            "limits": {"cpu": self.cpu_limit, "memory": limit},
        })
    }

    pub(crate) fn pod(
        &self,
        user: Uuid,
        tenancy: Tenancy,
        resources: Resources,
        authority: &str,
    ) -> anyhow::Result<Pod> {
        let plain = |name: &str, value: String| json!({"name": name, "value": value});
        let mut spec = Value::from(self.pod_spec.clone());
        let (env, home) = match tenancy {
            Tenancy::User { secret } => {
                let source = json!({"secretKeyRef": {"name": secret, "key": SECRET_KEY}});
                let identity = json!({"name": IDENTITY_VARIABLE, "valueFrom": source});
                let home = json!({"name": "home", "persistentVolumeClaim": {"claimName": self.object_name(user)}});
                (vec![identity, plain(IDLE_VARIABLE, self.idle_seconds.to_string())], home)
            }
            Tenancy::Throwaway { identity, neighbour } => {
                let identity = plain(IDENTITY_VARIABLE, serde_json::to_string(identity)?);
                let mut env = vec![identity, plain(IDLE_VARIABLE, THROWAWAY_SECONDS.to_string())];
                env.extend(neighbour.map(|address| plain(TRIAL_VARIABLE, address)));
                (env, json!({"name": "home", "emptyDir": {"sizeLimit": RUN_SIZE}}))
            }
        };
        let ours = json!({
            // A runner that ends has lost its instances, and the next call makes a pod of today's settings.
            "restartPolicy": "Never",
            "automountServiceAccountToken": false,
            "enableServiceLinks": false,
            "securityContext": {
                "runAsNonRoot": true,
                "runAsUser": UID,
                "runAsGroup": UID,
                "fsGroup": UID,
                // Otherwise every start would walk the home, and open up files such as SSH keys.
                "fsGroupChangePolicy": "OnRootMismatch",
                "seccompProfile": {"type": "RuntimeDefault"},
            },
            "containers": [{
                "name": CONTAINER,
                "image": self.image,
                "imagePullPolicy": self.image_pull_policy,
                "command": ["agentwire", "pod"],
                "workingDir": "/",
                "env": env,
                "ports": [{"name": "runner", "containerPort": PORT}],
                "resources": self.resources(resources),
                "terminationMessagePolicy": "FallbackToLogsOnError",
                "securityContext": {
                    "allowPrivilegeEscalation": false,
                    "readOnlyRootFilesystem": true,
                    "capabilities": {"drop": ["ALL"]},
                },
                "volumeMounts": [
                    {"name": "home", "mountPath": VOLUME},
                    {"name": "tmp", "mountPath": TEMP},
                    {"name": "run", "mountPath": OURS},
                ],
            }],
            "volumes": [
                home,
                {"name": "tmp", "emptyDir": {"sizeLimit": self.tmp_size}},
                {"name": "run", "emptyDir": {"sizeLimit": RUN_SIZE}},
            ],
        });
        ours.as_object().into_iter().flatten().for_each(|(key, value)| spec[key] = value.clone());

        let mut metadata = self.metadata(user);
        // Autoscalers would otherwise end agents in order to pack nodes. An idle pod leaves by itself.
        metadata["annotations"] =
            json!({"cluster-autoscaler.kubernetes.io/safe-to-evict": "false", "karpenter.sh/do-not-disrupt": "true"});
        let annotations = &mut metadata["annotations"];
        self.annotations.iter().for_each(|(name, value)| annotations[name] = value.as_str().into());
        annotations[SPEC_ANNOTATION] = short_hash(spec.to_string()).into();
        annotations[AUTHORITY_ANNOTATION] = authority.into();
        Ok(from_value(json!({"metadata": metadata, "spec": spec}))?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_operator_adds_to_a_pod_and_a_users_limit_bounds_its_request() {
        let given = json!({"labels": {"team": "a", USER_LABEL: "other"}, "pod_spec": {"runtimeClassName": "gvisor"}});
        let (settings, user): (Settings, _) = (from_value(given).unwrap(), Uuid::new_v4());
        let pod = |memory_mb| {
            let resources = Resources { memory_mb, processes: None };
            json!(settings.pod(user, Tenancy::User { secret: "key" }, resources, "").unwrap())
        };
        let memory = |pod: &Value| {
            ["requests", "limits"].map(|kind| pod["spec"]["containers"][0]["resources"][kind]["memory"].clone())
        };
        let (usual, small) = (pod(None), pod(Some(256)));
        assert_eq!(
            (memory(&usual), memory(&small)),
            (["512Mi", "8Gi"].map(Value::from), ["256Mi"; 2].map(Value::from))
        );
        assert_ne!(
            usual["metadata"]["annotations"][SPEC_ANNOTATION],
            small["metadata"]["annotations"][SPEC_ANNOTATION]
        );
        assert_eq!(usual["spec"]["runtimeClassName"], "gvisor");
        assert_eq!(usual["metadata"]["labels"]["team"], "a");
        assert_eq!(usual["metadata"]["labels"][USER_LABEL], user.to_string());
    }
}
