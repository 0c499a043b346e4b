//! `agentwire doctor --isolation`: what two throwaway users could and could not do on this machine.

use std::process::ExitCode;

use agentwire_client::print::{Out, Table, Tone, visible};
use agentwire_protocol::api::{Boundary, Crossing, CrossingResult, Network};
use serde_json::json;

use super::pods::InCluster;
use crate::config::Config;

/// Fails if a crossing that this machine's boundary should stop went through. No other thread may exist yet.
pub fn run(config: &Config, out: Out) -> anyhow::Result<ExitCode> {
    let (boundary, crossings) = match InCluster::of(config)? {
        Some(pods) => agentwire_client::block_on(pods.check_isolation())?,
        None => agentwire_sandbox::check_isolation(config.sandbox_settings()?)?,
    };
    out.show(&json!({"boundary": boundary, "crossings": crossings}), || {
        let limits = boundary.limits.iter().map(|limit| visible(limit));
        let parts = [layers(&boundary), table(&crossings)].into_iter().chain(limits).chain([tally(&crossings)]);
        parts.collect::<Vec<_>>().join("\n\n")
    })?;
    let is_broken = crossings.iter().any(|crossing| crossing.result == CrossingResult::Broken);
    Ok(if is_broken { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

pub fn layers(boundary: &Boundary) -> String {
    let landlock = format!("Landlock {}", boundary.landlock_abi);
    let layers = [
        (boundary.pods, "a pod for each user"),
        (boundary.own_uid, "a uid for each user"),
        (boundary.sandboxed, "bubblewrap"),
        (boundary.network == Network::Private, "a private network"),
        (boundary.network == Network::Offline, "no network"),
        // Under bubblewrap it has next to nothing to add.
        (boundary.landlock_abi > 0 && !boundary.sandboxed, &landlock),
        (true, "seccomp"),
        (boundary.cgroups, "cgroups"),
    ];
    let present: Vec<_> = layers.into_iter().filter_map(|(is_on, name)| is_on.then_some(name)).collect();
    format!("A server started by this account would have: {}.", present.join(", "))
}

fn table(crossings: &[Crossing]) -> String {
    let mut table = Table::new(["TARGET", "ATTEMPT", "RESULT", "DETAIL"]);
    let mut last_target = "";
    for Crossing { target, attempt, result, detail } in crossings {
        let tone = match result {
            CrossingResult::Held => Tone::Good,
            CrossingResult::Open | CrossingResult::Untested => Tone::Attention,
            CrossingResult::Broken => Tone::Bad,
        };
        let heading = if std::mem::replace(&mut last_target, target) == target { "" } else { target };
        table.row([(Tone::Plain, heading), (Tone::Plain, attempt), (tone, result.as_str()), (Tone::Faint, detail)]);
    }
    table.render()
}

fn tally(crossings: &[Crossing]) -> String {
    let meanings = [
        (CrossingResult::Held, "held"),
        (CrossingResult::Open, "open, as is known of this boundary"),
        (CrossingResult::Untested, "could not be tried"),
        (CrossingResult::Broken, "went through and SHOULD NOT HAVE"),
    ];
    let counts = meanings.into_iter().filter_map(|(result, meaning)| {
        let count = crossings.iter().filter(|crossing| crossing.result == result).count();
        (count > 0).then(|| format!("{count} {meaning}"))
    });
    format!("Of {} attempts: {}.", crossings.len(), counts.collect::<Vec<_>>().join("; "))
}
