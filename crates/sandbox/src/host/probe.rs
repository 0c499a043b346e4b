//! Finds the strongest boundary that works here, by running it.
//!
//! A layer is given up only when the machine cannot provide it. Any other failure stops the server, so that a
//! mistake in the settings or a slow moment never weakens the boundary.

use std::path::{Path, PathBuf};

use agentwire_protocol::api::{Boundary, Network};
use anyhow::bail;

use super::{Settings, data_dir::DataDir, find_program, stage::Stage, starter::Starter, view::View};
use crate::{
    keeper::one_line,
    plan::{Failure, Layer, Link, Plan, Sandbox, TUN},
};

/// The least that asks for what the boundary needs: namespaces, and a fresh `/proc` in them.
const PLAIN_SANDBOX: &str = "--unshare-all --unshare-user --ro-bind / / --proc /proc --dev /dev --";
const APPARMOR_RESTRICTION: &str = "/proc/sys/kernel/apparmor_restrict_unprivileged_userns";

pub fn strongest(
    settings: &Settings,
    data: &DataDir,
    first_uid: Option<u32>,
    mut view: View,
    stage: &mut Stage,
) -> anyhow::Result<(Starter, Boundary)> {
    let starter = |path: &str, sandbox| Starter {
        plan: Plan { program: data.program(), relay_dir: data.relay(), path: path.into(), sandbox },
        data: data.clone(),
        first_uid,
    };
    let boundary = |sandboxed, network, limits| Boundary { own_uid: first_uid.is_some(), sandboxed, network, limits };
    let unwrapped_path = view.unwrapped_path.clone();
    let unwrapped = |reason: &str| {
        let limit = format!("There is no sandbox, so there can be one account only, on the host's network: {reason}.");
        Ok((starter(&unwrapped_path, None), boundary(false, Network::Shared, vec![limit])))
    };

    let Some(bwrap) = reachable_program("bwrap", stage)? else {
        return unwrapped("bwrap was not found; install bubblewrap (apt install bubblewrap)");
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
        let sandbox = Sandbox { bwrap: bwrap.clone(), view: view.entries.clone(), link: chosen, host_ports };
        let starter = starter(&view.sandboxed_path, Some(sandbox));
        match starter.probe()? {
            Ok(()) => {
                return Ok((starter, boundary(true, network, link.err().map(shared_limit).into_iter().collect())));
            }
            Err(Failure { layer: Layer::Network, reason }) if link.is_ok() => {
                link = Err(format!("{reason}; let this account open {TUN} (its usual mode is 0666)"));
            }
            Err(failure) => match why_bwrap_fails(&starter, &bwrap)? {
                Some(reason) => return unwrapped(&reason),
                None => bail!("cannot build a sandbox; check sandbox.mounts and tools_dir: {}", failure.reason),
            },
        }
    }
}

/// A network of the sandbox's own, or why there can be none.
fn private_link(settings: &Settings, stage: &mut Stage) -> anyhow::Result<Result<Link, String>> {
    if settings.offline {
        return Ok(Ok(Link::Offline));
    }
    let Some(slirp4netns) = reachable_program("slirp4netns", stage)? else {
        return Ok(Err("slirp4netns was not found; install it (apt install slirp4netns)".into()));
    };
    if let Err(error) = stage.share_tun() {
        tracing::debug!("cannot share {TUN}: {error:#}");
    }
    Ok(Ok(Link::Private { slirp4netns }))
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
