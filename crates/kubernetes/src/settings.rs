//! The `kubernetes` section of the settings.

use std::{collections::BTreeMap, path::PathBuf};

use anyhow::{Context, ensure};
use k8s_openapi::api::core::v1::PodSpec;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// With a user's id and a suffix, it must fit the 63 characters of a host name.
const MAX_NAME_CHARS: usize = 20;
/// A pod must outlast the pause between two calls of one start.
const MIN_SECONDS: u32 = 10;
const PULL_POLICIES: [&str; 3] = ["Always", "IfNotPresent", "Never"];
/// Where a pod runs, and as whom its image is pulled. Nothing here can weaken `restricted`.
const POD_SPEC_KEYS: &str = "affinity dnsConfig dnsPolicy hostAliases hostUsers imagePullSecrets nodeSelector \
    priorityClassName runtimeClassName schedulerName serviceAccountName tolerations topologySpreadConstraints";
const UNITS: [(&str, f64); 9] = [
    ("m", 1e-3),
    ("k", 1e3),
    ("M", 1e6),
    ("G", 1e9),
    ("T", 1e12),
    ("Ki", (1u64 << 10) as f64),
    ("Mi", (1u64 << 20) as f64),
    ("Gi", (1u64 << 30) as f64),
    ("Ti", (1u64 << 40) as f64),
];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Settings {
    /// With one, runners are pods.
    pub image: Option<String>,
    pub key_file: Option<PathBuf>,
    pub(crate) namespace: Option<String>,
    pub(crate) name: String,
    pub(crate) image_pull_policy: String,
    pub(crate) storage_class: Option<String>,
    pub(crate) volume_size: String,
    pub(crate) cpu_request: String,
    pub(crate) cpu_limit: String,
    pub(crate) memory_request: String,
    pub(crate) memory_limit: String,
    pub(crate) tmp_size: String,
    pub(crate) idle_seconds: u32,
    pub(crate) start_seconds: u32,
    pub(crate) labels: BTreeMap<String, String>,
    pub(crate) annotations: BTreeMap<String, String>,
    pub(crate) pod_spec: Map<String, Value>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            image: None,
            key_file: None,
            namespace: None,
            name: "agentwire".into(),
            image_pull_policy: "IfNotPresent".into(),
            storage_class: None,
            volume_size: "20Gi".into(),
            cpu_request: "250m".into(),
            cpu_limit: "4".into(),
            memory_request: "512Mi".into(),
            memory_limit: "8Gi".into(),
            tmp_size: "4Gi".into(),
            idle_seconds: 900,
            start_seconds: 900,
            labels: BTreeMap::new(),
            annotations: BTreeMap::new(),
            pod_spec: Map::new(),
        }
    }
}

impl Settings {
    /// A mistake stops the server, rather than its first user's pod.
    pub fn check(&self) -> anyhow::Result<()> {
        let Self { name, image_pull_policy: policy, .. } = self;
        let is_plain = name.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-');
        ensure!(
            is_plain && (1..=MAX_NAME_CHARS).contains(&name.len()) && name.trim_matches('-') == name,
            "kubernetes.name: `{name}` is not up to {MAX_NAME_CHARS} small letters, digits and inner hyphens"
        );
        ensure!(
            PULL_POLICIES.contains(&policy.as_str()),
            "kubernetes.image_pull_policy: `{policy}` is not one of {}",
            PULL_POLICIES.join(", ")
        );
        let read = |key: &str, text: &str| {
            amount(text).with_context(|| format!("kubernetes.{key}: `{text}` is not a quantity like 500m, 2 or 8Gi"))
        };
        read("volume_size", &self.volume_size).and(read("tmp_size", &self.tmp_size))?;
        for (what, request, limit) in
            [("cpu", &self.cpu_request, &self.cpu_limit), ("memory", &self.memory_request, &self.memory_limit)]
        {
            let fits = read(&format!("{what}_request"), request)? <= read(&format!("{what}_limit"), limit)?;
            ensure!(fits, "kubernetes.{what}_request ({request}) is above kubernetes.{what}_limit ({limit})");
        }
        for (key, seconds) in [("idle_seconds", self.idle_seconds), ("start_seconds", self.start_seconds)] {
            ensure!(seconds >= MIN_SECONDS, "kubernetes.{key} must be at least {MIN_SECONDS}");
        }
        for key in self.pod_spec.keys() {
            let is_known = POD_SPEC_KEYS.split(' ').any(|known| known == key);
            ensure!(is_known, "kubernetes.pod_spec: `{key}` is not one of {}", POD_SPEC_KEYS.replace(' ', ", "));
        }
        serde_json::from_value::<PodSpec>(self.pod_spec.clone().into()).map(drop).context("kubernetes.pod_spec")
    }
}

/// A positive quantity as Kubernetes writes it, in bytes or cores.
pub(crate) fn amount(text: &str) -> Option<f64> {
    let (number, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len()));
    let factor = if unit.is_empty() { 1.0 } else { UNITS.iter().find(|(name, _)| *name == unit)?.1 };
    Some(number.parse::<f64>().ok()? * factor).filter(|&amount| amount > 0.0)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_mistake_is_named() {
        let check = |given| serde_json::from_value::<Settings>(given).unwrap().check().map_err(|it| format!("{it:#}"));
        check(json!({"cpu_limit": "0.5", "pod_spec": {"nodeSelector": {"pool": "agents"}}})).unwrap();
        for (given, cause) in [
            (json!({"name": "Team"}), "kubernetes.name"),
            (json!({"name": "a".repeat(21)}), "kubernetes.name"),
            (json!({"image_pull_policy": "always"}), "IfNotPresent"),
            (json!({"volume_size": "20GB"}), "volume_size: `20GB`"),
            (json!({"memory_limit": "0"}), "memory_limit: `0`"),
            (json!({"memory_limit": "500M"}), "is above"),
            (json!({"idle_seconds": 9}), "at least 10"),
            (json!({"pod_spec": {"hostNetwork": true}}), "`hostNetwork` is not one of"),
            (json!({"pod_spec": {"tolerations": "all"}}), "pod_spec: invalid type"),
        ] {
            let error = check(given).unwrap_err();
            assert!(error.contains(cause), "{error}");
        }
    }
}
