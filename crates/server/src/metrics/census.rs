//! What is looked up for each scrape, and so costs nothing in between.

use std::{fs, time::Duration};

use nix::sys::{
    resource::{Resource, UsageWho, getrlimit, getrusage},
    time::TimeValLike,
};
use prometheus_client::{
    metrics::{
        counter::ConstCounter,
        family::Family,
        gauge::{ConstGauge, Gauge},
    },
    registry::Registry,
};

use super::PREFIX;
use crate::{app::App, store::census};

/// Well under Prometheus's own 10 s, so that an outage of the database shows as one.
const DATABASE_TIMEOUT: Duration = Duration::from_secs(3);

pub async fn take(app: &App) -> Registry {
    let mut registry = Registry::default();
    process(registry.sub_registry_with_prefix("process"));
    let ours = registry.sub_registry_with_prefix(PREFIX);
    let (open, idle) = (i64::from(app.db().size()), app.db().num_idle() as i64);
    gauge(ours, "database_connections", "Open connections of this replica's pool", open);
    gauge(ours, "database_connections_busy", "Those that are in use", open - idle);
    gauge(ours, "draining", "Whether this replica is about to stop", app.drain.has_begun().into());
    let counted = tokio::time::timeout(DATABASE_TIMEOUT, census::take(app.db())).await.ok().and_then(Result::ok);
    gauge(ours, "database_up", "Whether the database answered", counted.is_some().into());
    if let Some(counted) = counted {
        team(ours, counted);
    }
    registry
}

/// The same on every replica.
fn team(registry: &mut Registry, counted: census::Census) {
    gauge(registry, "users", "Accounts that are not offboarded", counted.users);
    gauge(registry, "pending_requests", "Permission requests that wait for a person", counted.pending_requests);
    gauge(registry, "oldest_pending_request_seconds", "The longest of those waits", counted.oldest_pending_seconds);
    gauge(registry, "pending_deliveries", "Pushes and webhook calls that are queued", counted.pending_deliveries);
    gauge(registry, "database_size_bytes", "The database's size on disk", counted.database_bytes);
    let instances = Family::<_, Gauge>::default();
    for census::Group { location, status, state, count } in counted.instances {
        instances.get_or_create(&[("location", location), ("status", status), ("state", state)]).set(count);
    }
    registry.register("instances", "Live instances", instances);
}

/// Under the names that every Prometheus client gives them.
fn process(registry: &mut Registry) {
    if let Ok(usage) = getrusage(UsageWho::RUSAGE_SELF) {
        let seconds = (usage.user_time() + usage.system_time()).num_microseconds() as f64 / 1e6;
        registry.register("cpu_seconds", "User and system time", ConstCounter::new(seconds));
    }
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let resident = status.lines().find_map(|line| line.strip_prefix("VmRSS:")?.split_whitespace().next());
    if let Some(kibibytes) = resident.and_then(|number| number.parse::<i64>().ok()) {
        gauge(registry, "resident_memory_bytes", "Resident memory", kibibytes << 10);
    }
    if let (Ok(open), Ok((most, _))) = (fs::read_dir("/proc/self/fd"), getrlimit(Resource::RLIMIT_NOFILE)) {
        gauge(registry, "open_fds", "Open file descriptors", open.count() as i64);
        gauge(registry, "max_fds", "Their limit", most.try_into().unwrap_or(i64::MAX));
    }
}

fn gauge(registry: &mut Registry, name: &str, help: &str, value: i64) {
    registry.register(name, help, ConstGauge::new(value));
}
