//! `agentwire agents install`.

use std::{
    fs::{self, DirBuilder},
    os::unix::fs::DirBuilderExt,
    path::Path,
    process::Command,
};

use agentwire_agents::Package;
use anyhow::{Context, ensure};
use nix::sys::stat::{Mode, umask};

use crate::config::Config;

pub fn install(config: &Config, agent_type: &str) -> anyhow::Result<()> {
    let installable =
        || agentwire_agents::registry().iter().map(|agent| agent.identity()).filter(|agent| agent.package.is_some());
    let agent = installable().find(|agent| agent.agent_type == agent_type);
    let (agent, package) = agent.and_then(|agent| Some((agent, agent.package.as_ref()?))).with_context(|| {
        let known: Vec<&str> = installable().map(|agent| agent.agent_type).collect();
        format!("cannot install `{agent_type}`; choose one of: {}", known.join(", "))
    })?;
    let tools_dir = config.tools_dir()?;
    let program = tools_dir.join("node_modules/.bin").join(agent.command);

    if !is_installed(&tools_dir, package) || !program.exists() {
        println!("Installing {} {} into {}", agent.display_name, package.version, tools_dir.display());
        // Every user's uid must be able to read the tools, whatever the operator's umask.
        umask(Mode::from_bits_truncate(0o022));
        if config.tools_dir.is_none() {
            DirBuilder::new()
                .recursive(true)
                .mode(0o700)
                .create(config.data_dir()?)
                .context("cannot make the data directory")?;
        }
        fs::create_dir_all(&tools_dir).with_context(|| format!("cannot make {}", tools_dir.display()))?;
        let status = Command::new("npm")
            .args(["install", "--save-exact", "--no-audit", "--no-fund", "--prefix"])
            .arg(&tools_dir)
            .arg(format!("{}@{}", package.name, package.version))
            .current_dir(&tools_dir)
            .status()
            .context("cannot run npm; install Node.js 20 or newer")?;
        ensure!(status.success() && program.exists(), "npm could not install {}; its messages are above", package.name);
    }
    println!("{} {} is installed.", agent.display_name, package.version);
    Ok(())
}

fn is_installed(tools_dir: &Path, package: &Package) -> bool {
    let manifest = fs::read(tools_dir.join("node_modules").join(package.name).join("package.json")).unwrap_or_default();
    serde_json::from_slice::<serde_json::Value>(&manifest).is_ok_and(|manifest| manifest["version"] == package.version)
}
