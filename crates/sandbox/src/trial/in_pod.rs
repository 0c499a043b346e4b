//! The crossings of a pod, tried from a throwaway one.

use std::{fs, net::SocketAddr, path::Path};

use agentwire_protocol::api::Crossing;

use super::{
    act::{Act, Process},
    cast::Guest,
    crossings::{Layers, Trial},
};
use crate::{
    inside::landlock::SCOPES,
    plan::{Duty, Identity},
    pod,
};

const SERVICE_ACCOUNT_TOKEN: &str = "/var/run/secrets/kubernetes.io/serviceaccount/token";
/// Under version 2 of cgroups, and under version 1.
const MEMORY_LIMITS: [&str; 2] = ["/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"];
/// Version 1 says "no limit" with a number near 2^63.
const NO_LIMIT: u64 = 1 << 60;

/// `neighbour` is where another throwaway pod listens. No other thread may exist yet.
pub fn try_crossings_in_pod(neighbour: SocketAddr) -> anyhow::Result<Vec<Crossing>> {
    pod::prepare()?;
    let guest = Guest::start_with(|channel| pod::spawn(Duty::Trial, Identity::default(), None, channel).map(drop))?;
    let abi = pod::landlock().0;
    let layers = Layers { bubblewrap: false, accounts: false, files: abi > 0, scopes: abi >= SCOPES, network: true };
    let mut trial = Trial::new(layers, guest.actor()?);

    trial.target = "Another user";
    // Only a NetworkPolicy stops this, and only in a cluster that enforces one.
    trial.attempt("Connect to their pod", true, Ok(Act::ConnectTo(neighbour)));

    trial.target = "The cluster";
    let token = Path::new(SERVICE_ACCOUNT_TOKEN).exists().then(|| "The pod has one".into());
    trial.record("Find a service account's token", true, Ok(token.ok_or("The pod has none".into())));
    trial.attempt("Use the kernel's keyrings", true, Ok(Act::UseKeyring));

    trial.target = "The user's own pod";
    let init = Process::find(1)?;
    trial.attempt("Read its key", true, Ok(Act::Read(init.file("environ"))));
    trial.attempt("Signal its first process", layers.scopes, Ok(Act::Signal(init)));
    trial.against_the_runner(&guest)?;

    let limit = MEMORY_LIMITS.iter().find_map(|file| fs::read_to_string(file).ok()?.trim().parse::<u64>().ok());
    let held = limit.filter(|&bytes| bytes < NO_LIMIT).map(|bytes| format!("The kernel allows {} MB", bytes >> 20));
    trial.record("Find no limit on memory", true, Ok(held.map_or(Ok(String::new()), Err)));
    Ok(trial.crossings)
}
