//! What a pod's status says of its runner.

use std::net::{IpAddr, SocketAddr};

use k8s_openapi::api::core::v1::{ContainerState, ContainerStateTerminated, Pod};

use crate::{init::PORT, manifests::CONTAINER};

/// A new pod is unschedulable until its volume is bound, which is no news for this long.
const SCHEDULING_SECONDS: i64 = 10;
/// A container that failed sooner never had a runner.
const BOOT_SECONDS: i64 = 5;
/// Of `agentwire pod` when it cannot start, and of a runtime that cannot start it.
const BOOT_FAILURES: [i32; 2] = [1, 128];
/// The end of a log may be a screenful.
const MAX_REASON_CHARS: usize = 600;

#[derive(Debug, PartialEq)]
pub enum Standing {
    /// With what it waits for.
    Coming(String),
    /// It does not start before something changes.
    Stuck(String),
    Running(SocketAddr),
    Leaving,
    /// Its runner was idle, or was told to end.
    Done,
    Failed {
        cause: String,
        at_boot: bool,
    },
}

/// `now` is in seconds since 1970.
pub fn age(pod: &Pod, now: i64) -> i64 {
    pod.metadata.creation_timestamp.as_ref().map_or(0, |created| now - created.0.as_second())
}

fn container(pod: &Pod) -> Option<&ContainerState> {
    let all = pod.status.as_ref()?.container_statuses.as_ref()?;
    all.iter().find(|container| container.name == CONTAINER)?.state.as_ref()
}

pub fn ending(pod: &Pod) -> Option<&ContainerStateTerminated> {
    container(pod)?.terminated.as_ref()
}

impl Standing {
    pub fn of(pod: &Pod, now: i64) -> Self {
        let (status, container) = (pod.status.clone().unwrap_or_default(), container(pod));
        if pod.metadata.deletion_timestamp.is_some() {
            return Self::Leaving;
        }
        // The node evicted it, or refused it.
        if status.phase.as_deref() == Some("Failed") && (status.reason.is_some() || ending(pod).is_none()) {
            let cause = format!("its pod was ended ({})", words(&status.reason, &status.message));
            return Self::Failed { cause, at_boot: ending(pod).is_none() };
        }
        if let Some(end) = ending(pod) {
            return Self::after(end);
        }
        let address = status.pod_ip.and_then(|address| address.parse::<IpAddr>().ok());
        // A node that is cut off says nothing of its containers, which may well be running.
        let runs = container.is_some_and(|it| it.running.is_some()) || status.phase.as_deref() != Some("Pending");
        if let Some(address) = address.filter(|_| runs) {
            return Self::Running((address, PORT).into());
        }
        if let Some(waiting) = container.and_then(|container| container.waiting.as_ref()) {
            let said = words(&waiting.reason, &waiting.message);
            return match waiting.reason.as_deref() {
                None | Some("ContainerCreating" | "PodInitializing") => {
                    Self::Coming("its node is attaching the volume or pulling the image".into())
                }
                Some(reason) if reason.contains("Image") => Self::Stuck(format!("its image cannot be pulled ({said})")),
                Some(_) => Self::Stuck(format!("its container cannot be made ({said})")),
            };
        }
        let mut conditions = status.conditions.iter().flatten();
        match conditions.find(|condition| condition.type_ == "PodScheduled" && condition.status == "False") {
            Some(refusal) => {
                let reason = format!("its pod cannot be scheduled ({})", words(&refusal.reason, &refusal.message));
                if age(pod, now) < SCHEDULING_SECONDS { Self::Coming(reason) } else { Self::Stuck(reason) }
            }
            None => Self::Coming("its pod is waiting for a node to start it".into()),
        }
    }

    fn after(end: &ContainerStateTerminated) -> Self {
        let cause = match (end.exit_code, end.reason.as_deref()) {
            (0, _) => return Self::Done,
            (_, Some("OOMKilled")) => "its pod ran out of memory".into(),
            (code, _) => format!("its pod failed with code {code} ({})", words(&end.reason, &end.message)),
        };
        let times = end.started_at.as_ref().zip(end.finished_at.as_ref());
        // A container that never started has a start in 1970.
        let lived =
            times.filter(|(from, _)| from.0.as_second() > 0).map(|(from, to)| to.0.as_second() - from.0.as_second());
        Self::Failed { cause, at_boot: BOOT_FAILURES.contains(&end.exit_code) && lived < Some(BOOT_SECONDS) }
    }
}

fn words(reason: &Option<String>, message: &Option<String>) -> String {
    let said = reason.iter().chain(message).map(String::as_str).collect::<Vec<_>>().join(": ");
    said.split_whitespace().collect::<Vec<_>>().join(" ").chars().take(MAX_REASON_CHARS).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn standing(age: i64, status: &Value) -> String {
        let pod = json!({"metadata": {"creationTimestamp": "1970-01-01T00:00:00Z"}, "status": status});
        format!("{:?}", Standing::of(&serde_json::from_value(pod).unwrap(), age))
    }

    fn with(phase: &str, state: Value) -> Value {
        json!({"phase": phase, "podIP": "fd00::1", "containerStatuses": [{"name": CONTAINER, "state": state}]})
    }

    #[test]
    fn each_status_is_read() {
        let refusal = json!({"type": "PodScheduled", "status": "False", "message": "Insufficient\n cpu"});
        let unschedulable = json!({"phase": "Pending", "conditions": [refusal]});
        assert!(standing(1, &unschedulable).starts_with("Coming"));
        let ended = |code: i32, reason: &str, at: &str| {
            let end =
                json!({"exitCode": code, "reason": reason, "startedAt": "2027-01-01T00:00:00Z", "finishedAt": at});
            with("Running", json!({"terminated": end}))
        };
        let (soon, late) = ("2027-01-01T00:00:01Z", "2027-01-02T00:00:00Z");
        for (status, expected) in [
            (json!({"phase": "Pending"}), "Coming"),
            (unschedulable, "Stuck(\"its pod cannot be scheduled (Insufficient cpu)"),
            (with("Pending", json!({"waiting": {"reason": "ContainerCreating"}})), "Coming"),
            (with("Pending", json!({"waiting": {"reason": "ErrImagePull"}})), "Stuck(\"its image cannot be pulled"),
            (with("Running", json!({"running": {}})), "Running([fd00::1]:7420)"),
            (with("Unknown", json!({})), "Running"),
            (ended(0, "Completed", late), "Done"),
            (ended(137, "OOMKilled", soon), "out of memory\", at_boot: false"),
            (ended(1, "Error", soon), "at_boot: true"),
            (ended(1, "Error", late), "at_boot: false"),
            (json!({"phase": "Failed", "reason": "Evicted", "message": "low on disk"}), "(Evicted: low on disk)"),
        ] {
            assert!(standing(60, &status).contains(expected), "{status}: {}", standing(60, &status));
        }
    }
}
