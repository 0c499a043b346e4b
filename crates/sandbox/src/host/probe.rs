//! Finds the strongest boundary that works here, by running it.
//!
//! A layer is given up only when the machine cannot provide it. Any other failure stops the server, so that a
//! mistake in the settings or a slow moment never weakens the boundary.

use std::path::{Path, PathBuf};

use agentwire_protocol::api::{Boundary, Network};
use anyhow::bail;

use super::{Settings, cgroup::Cgroups, data_dir::DataDir, find_program, stage::Stage, starter::Starter, view::View};
use crate::{
    inside::landlock,
    keeper::one_line,
    plan::{Failure, Layer, Link, Plan, Sandbox, TUN},
};

/// The least that asks for what the boundary needs: namespaces, and a fresh `/proc` in them.
const PLAIN_SANDBOX: &str = "--unshare-all --unshare-user --ro-bind / / --proc /proc --dev /dev --";
const APPARMOR_RESTRICTION: &str = "/proc/sys/kernel/apparmor_restrict_unprivileged_userns";

/// Why a layer is missing, and the cure.
type Lack = String;

pub fn strongest(
    settings: &Settings,
    data: &DataDir,
    first_uid: Option<u32>,
    mut view: View,
    stage: &mut Stage,
) -> anyhow::Result<(Starter, Boundary)> {
    let landlock_abi = landlock::usable_abi(settings.max_landlock_abi);
    let plan = Plan {
        program: data.program(),
        relay_dir: data.relay(),
        path: view.sandboxed_path.clone(),
        sandbox: None,
        own_uid: first_uid.is_some(),
        landlock_abi,
        readable: Vec::new(),
    };
    let mut starter = Starter { plan, data: data.clone(), first_uid, cgroups: None };
    let mut boundary = Boundary {
        pods: false,
        own_uid: first_uid.is_some(),
        sandboxed: false,
        landlock_abi,
        cgroups: false,
        network: Network::Shared,
        limits: Vec::new(),
    };

    if let Err(lack) = try_bubblewrap(settings, &mut starter, &mut boundary, &mut view, stage)? {
        (starter.plan.sandbox, starter.plan.path) = (None, view.unwrapped_path);
        starter.plan.readable = view.readable;
        if let Err(failure) = starter.probe()? {
            bail!("cannot start a runner, even without bubblewrap: {}", failure.reason);
        }
        boundary.limits.extend(unwrapped_limits(&boundary, &lack));
    }
    if boundary.network == Network::Shared && (settings.offline || !settings.blocked_networks.is_empty()) {
        let setting = if settings.offline { "sandbox.offline" } else { "sandbox.blocked_networks" };
        bail!("{setting} cannot be enforced here; remove it, or mend this. {}", boundary.limits.join(" "));
    }
    match try_cgroups(data, first_uid) {
        Ok(cgroups) => (starter.cgroups, boundary.cgroups) = (Some(cgroups), true),
        Err(lack) => boundary.limits.push(format!("Limits on memory and processes cannot be enforced: {lack}.")),
    }
    Ok((starter, boundary))
}

fn try_bubblewrap(
    settings: &Settings,
    starter: &mut Starter,
    boundary: &mut Boundary,
    view: &mut View,
    stage: &mut Stage,
) -> anyhow::Result<Result<(), Lack>> {
    let Some(bwrap) = reachable_program("bwrap", stage)? else {
        return Ok(Err("bwrap was not found; install bubblewrap (apt install bubblewrap)".into()));
    };
    view.show_program(&bwrap);
    let mut host_ports = settings.host_ports.clone();
    host_ports.sort_unstable();
    host_ports.dedup();
    let mut link = private_link(settings, stage)?;
    loop {
        let (chosen, host_ports) = match &link {
            Ok(link) => (link.clone(), host_ports.clone()),
            Err(_) => (Link::Shared, Vec::new()),
        };
        let network = match chosen {
            Link::Private { .. } => Network::Private,
            Link::Offline => Network::Offline,
            Link::Shared => Network::Shared,
        };
        starter.plan.sandbox =
            Some(Sandbox { bwrap: bwrap.clone(), view: view.entries.clone(), link: chosen, host_ports });
        match starter.probe()? {
            Ok(()) => {
                (boundary.sandboxed, boundary.network) = (true, network);
                boundary.limits.extend(link.err().map(shared_limit));
                return Ok(Ok(()));
            }
            Err(Failure { layer: Layer::Network, reason }) if link.is_ok() => {
                link = Err(format!("{reason}; let this account open {TUN} (its usual mode is 0666)"));
            }
            Err(failure) => match why_bwrap_fails(starter, &bwrap)? {
                Some(lack) => return Ok(Err(lack)),
                None => bail!("cannot build a sandbox; check sandbox.mounts and tools_dir: {}", failure.reason),
            },
        }
    }
}

fn try_cgroups(data: &DataDir, first_uid: Option<u32>) -> Result<Cgroups, Lack> {
    let uid = first_uid.ok_or("cgroups need root; start the server as root")?;
    Cgroups::probe(data, uid).map_err(|error| format!("{error:#}; in a container, limit the container as a whole"))
}

fn unwrapped_limits(boundary: &Boundary, lack: &str) -> Vec<String> {
    let mut limits = vec![match (boundary.own_uid, boundary.separates_users()) {
        (_, true) => format!(
            "Users are kept apart by their uids and Landlock alone. They share the host's network and process list, so \
             they can reach each other's ports and read each other's command lines: {lack}."
        ),
        (true, false) => format!(
            "There is neither a sandbox nor Landlock (Linux 5.19), so there can be one account only, on the host's \
             network: {lack}."
        ),
        (false, false) => {
            format!("There is no sandbox, so there can be one account only, on the host's network: {lack}.")
        }
    }];
    if boundary.separates_users() && boundary.landlock_abi < landlock::SCOPES {
        limits.push(
            "An instance can signal its user's runner and other instances, and reach anyone's abstract sockets: \
             Landlock stops that from Linux 6.12."
                .into(),
        );
    }
    limits
}

/// A network of the sandbox's own, or why there can be none.
fn private_link(settings: &Settings, stage: &mut Stage) -> anyhow::Result<Result<Link, Lack>> {
    if settings.offline {
        return Ok(Ok(Link::Offline));
    }
    let Some(slirp4netns) = reachable_program("slirp4netns", stage)? else {
        return Ok(Err("slirp4netns was not found; install it (apt install slirp4netns)".into()));
    };
    if let Err(error) = stage.share_tun() {
        tracing::debug!("cannot share {TUN}: {error:#}");
    }
    let blocked = crate::keeper::routes::closed_ranges(&settings.blocked_networks, &settings.allowed_networks);
    Ok(Ok(Link::Private { slirp4netns, blocked }))
}

fn shared_limit(reason: String) -> String {
    format!("Users share the host's network, and can reach its loopback ports and each other's: {reason}.")
}

fn reachable_program(name: &str, stage: &mut Stage) -> anyhow::Result<Option<PathBuf>> {
    find_program(name).map(|program| stage.reach(&program.canonicalize()?)).transpose()
}

/// Runs one plain sandbox in another, which tells a machine that forbids them from a fault of ours.
fn why_bwrap_fails(starter: &Starter, bwrap: &Path) -> anyhow::Result<Option<String>> {
    let mut command = starter.probe_command(bwrap)?;
    command.args(PLAIN_SANDBOX.split(' ')).arg(bwrap).args(PLAIN_SANDBOX.split(' ')).arg("true");
    let complaint = match command.output() {
        Ok(output) if output.status.success() => return Ok(None),
        Ok(output) => one_line(&output.stderr),
        Err(error) => error.to_string(),
    };
    let cure = if std::fs::read_to_string(APPARMOR_RESTRICTION).is_ok_and(|value| value.trim() == "1") {
        "add the AppArmor profile for bwrap that docs/security.md gives"
    } else {
        "allow unprivileged user namespaces, as docs/security.md describes"
    };
    Ok(Some(format!("bubblewrap does not work here ({complaint}); {cure}")))
}
