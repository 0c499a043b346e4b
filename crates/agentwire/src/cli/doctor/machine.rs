//! The boundary, the data directory and the agents.

use std::{env, path::Path};

use agentwire_protocol::api::Boundary;
use agentwire_recipe::AgentConfig;
use agentwire_sandbox::Settings;
use nix::unistd::{AccessFlags, access};

use super::{
    super::{
        installed::{self, Found},
        isolation,
    },
    Report,
};

pub fn boundary(found: anyhow::Result<Boundary>, report: &mut Report) {
    const CHECK: &str = "boundary";
    match found {
        Ok(boundary) => {
            if boundary.separates_users() {
                report.ok(CHECK, isolation::layers(&boundary));
            }
            boundary.limits.into_iter().for_each(|limit| report.warn(CHECK, limit));
        }
        Err(error) => report.fail(CHECK, format!("{error:#}")),
    }
}

pub fn data_dir(directory: &Path, report: &mut Report) {
    const CHECK: &str = "data";
    let nearest = directory.ancestors().find(|path| path.exists()).unwrap_or(directory);
    if nearest.is_dir() && access(nearest, AccessFlags::W_OK | AccessFlags::X_OK).is_ok() {
        return report.ok(CHECK, directory.display().to_string());
    }
    let cure = "run this as the user who starts the server, or set data_dir";
    report.fail(CHECK, format!("{} is not a directory that can be written to; {cure}", nearest.display()));
}

pub async fn agents(settings: &Settings, config: &AgentConfig, report: &mut Report) {
    let found = installed::agents(settings).await;
    let is_none_there = found.iter().all(|one| one.version.is_none());
    let needed = config.default_agent().or(is_none_there.then_some(found[0].identity.agent_type));
    for Found { identity, version } in found {
        let (check, name, cure) = (identity.agent_type, identity.display_name, installed::cure(identity));
        let own_program = config.bare_command(check).and_then(|words| words.into_iter().next());
        if let Some(program) = own_program.filter(|program| program != identity.command) {
            match installed::search(
                agentwire_sandbox::program_dirs(settings).into_iter().chain(agentwire_sandbox::node_dir()),
                &program,
            ) {
                Some(_) => report.ok(check, format!("{name} is started by `{program}`, which was not run")),
                None => report.fail(check, format!("`{program}` was not found; correct agent.command")),
            }
            continue;
        }
        match version {
            None => {
                let elsewhere =
                    installed::search(env::split_paths(&env::var_os("PATH").unwrap_or_default()), identity.command);
                let unseen = elsewhere.map(|program| format!(" where sandboxes look, only at {}", program.display()));
                let message = format!("{name} is not installed{}; {cure}", unseen.unwrap_or_default());
                if needed == Some(check) { report.fail(check, message) } else { report.absent(check, message) }
            }
            Some(Err(error)) => report.fail(check, format!("{name} does not run ({error:#}); {cure}")),
            Some(Ok(version)) => match (identity.doubt(version.as_deref()), &identity.package) {
                (Some(doubt), Some(_)) => report.warn(check, format!("{doubt} To get that one, {cure}")),
                (Some(doubt), None) => report.warn(check, doubt),
                (None, _) => report.ok(check, format!("{name} {}", version.unwrap_or_default())),
            },
        }
    }
}
