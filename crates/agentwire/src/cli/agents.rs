//! `agentwire agents`.

use std::{
    fs::{self, DirBuilder},
    io::{self, Read},
    os::unix::fs::DirBuilderExt,
    path::Path,
    process,
};

use agentwire_agents::{Identity, Package};
use agentwire_client::{
    block_on,
    commands::catalogue,
    print::{self, Out},
};
use anyhow::{Context, ensure};
use clap::{Args, Subcommand};
use nix::sys::stat::{Mode, umask};
use serde_json::{Map, Value, json};

use super::Location;
use crate::config::Config;

/// Far more than any model writes at once.
const MAX_MESSAGE_BYTES: u64 = 16 << 20;

/// List the server's agents, as you would get them, or install some
#[derive(Args)]
#[command(after_help = "Examples:\n  agentwire agents\n  agentwire agents install claude")]
pub struct Agents {
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    /// Read an agent's last message on standard input, and print `waiting_input` or `idle`
    #[command(after_help = "Examples:\n  echo 'Which branch should I use?' | agentwire agents classify")]
    Classify,
    /// Install the tested versions of agents from npm, for all users
    #[command(after_help = "Examples:\n  agentwire agents install claude codex")]
    Install {
        /// Such as `claude codex`
        #[arg(required = true)]
        agents: Vec<String>,
        #[command(flatten)]
        location: Location,
    },
    /// While building an image: write the gate into agents' managed settings under /etc, for all users
    #[command(after_help = "Examples:\n  agentwire agents bake")]
    Bake,
}

impl Agents {
    pub fn run(self, out: Out) -> anyhow::Result<()> {
        match self.command {
            None => block_on(catalogue::agents(out)),
            Some(Command::Classify) => classify(out),
            Some(Command::Install { agents, location }) => install(&location.load()?, &agents, out),
            Some(Command::Bake) => {
                let paths = agentwire_runner::bake()?;
                out.show(&paths, || format!("Wrote {}.", paths.join(", ")))
            }
        }
    }
}

fn classify(out: Out) -> anyhow::Result<()> {
    let mut message = Vec::new();
    io::stdin().take(MAX_MESSAGE_BYTES + 1).read_to_end(&mut message).context("cannot read standard input")?;
    ensure!(message.len() as u64 <= MAX_MESSAGE_BYTES, "the message has more than {MAX_MESSAGE_BYTES} bytes");
    let state = agentwire_agents::classifier::classify(&String::from_utf8_lossy(&message), &[]);
    out.show(&json!({"state": state}), || state.to_string())
}

/// Every name is checked before anything is installed.
fn install(config: &Config, agent_types: &[String], out: Out) -> anyhow::Result<()> {
    let agents: Vec<_> = agent_types.iter().map(|agent_type| on_npm(agent_type)).collect::<Result<_, _>>()?;
    let tools_dir = config.tools_dir()?;
    for (agent, package) in &agents {
        let program = tools_dir.join("node_modules/.bin").join(agent.command);
        if !is_installed(&tools_dir, package) || !program.exists() {
            print::note(&format!("Installing {} {} into {}", agent.display_name, package.version, tools_dir.display()));
            make_tools_dir(config, &tools_dir)?;
            let manifest = tools_dir.join("package.json");
            review_scripts(&manifest, package).with_context(|| format!("cannot update {}", manifest.display()))?;
            let status = process::Command::new("npm")
                .args(["install", "--save-exact", "--no-audit", "--no-fund", "--prefix"])
                .arg(&tools_dir)
                .arg(format!("{}@{}", package.name, package.version))
                .current_dir(&tools_dir)
                .stdout(io::stderr())
                .status()
                .context("cannot run npm; install Node.js 20 or newer")?;
            let name = package.name;
            ensure!(status.success() && program.exists(), "npm could not install {name}; its messages are above");
        }
    }
    let installed =
        agents.iter().map(|(agent, package)| json!({"agent_type": agent.agent_type, "version": package.version}));
    out.show(&installed.collect::<Vec<_>>(), || {
        let lines =
            agents.iter().map(|(agent, package)| format!("{} {} is installed.", agent.display_name, package.version));
        lines.collect::<Vec<_>>().join("\n")
    })
}

fn on_npm(agent_type: &str) -> anyhow::Result<(&'static Identity, &'static Package)> {
    let installable = || {
        let identities = agentwire_agents::registry().iter().map(|agent| agent.identity());
        identities.filter_map(|agent| Some((agent, agent.package.as_ref()?)))
    };
    installable().find(|(agent, _)| agent.agent_type == agent_type).with_context(|| {
        let known: Vec<&str> = installable().map(|(agent, _)| agent.agent_type).collect();
        format!("cannot install `{agent_type}` from npm; choose from: {}", known.join(", "))
    })
}

fn make_tools_dir(config: &Config, tools_dir: &Path) -> anyhow::Result<()> {
    // Every user's uid must be able to read the tools, whatever the operator's umask.
    umask(Mode::from_bits_truncate(0o022));
    if config.tools_dir.is_none() {
        let data_dir = config.data_dir()?;
        DirBuilder::new().recursive(true).mode(0o700).create(data_dir).context("cannot make the data directory")?;
    }
    fs::create_dir_all(tools_dir).with_context(|| format!("cannot make {}", tools_dir.display()))
}

/// npm 11 warns of each install script that the manifest does not decide on. What the admin has decided stands.
fn review_scripts(path: &Path, package: &Package) -> anyhow::Result<()> {
    let text = agentwire_runner::if_present(fs::read(path))?.unwrap_or_else(|| b"{}".into());
    let mut manifest: Map<String, Value> = serde_json::from_slice(&text)?;
    let decided = manifest.entry("allowScripts").or_insert_with(|| json!({}));
    let decided = decided.as_object_mut().context("`allowScripts` is not an object")?;
    for &(name, is_needed) in package.install_scripts {
        decided.entry(name).or_insert(is_needed.into());
    }
    Ok(fs::write(path, format!("{:#}\n", Value::from(manifest)))?)
}

fn is_installed(tools_dir: &Path, package: &Package) -> bool {
    let manifest = fs::read(tools_dir.join("node_modules").join(package.name).join("package.json")).unwrap_or_default();
    serde_json::from_slice::<Value>(&manifest).is_ok_and(|manifest| manifest["version"] == package.version)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn scripts_are_decided_without_undoing_the_admins_manifest() {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("package.json");
        let package = Package { name: "a", version: "1", install_scripts: &[("a", true), ("b", false)] };
        let reviewed = || {
            review_scripts(&path, &package).ok()?;
            serde_json::from_slice::<Value>(&fs::read(&path).unwrap()).ok()
        };
        assert_eq!(reviewed(), Some(json!({"allowScripts": {"a": true, "b": false}})));
        fs::write(&path, r#"{"name": "own", "allowScripts": {"b": true}}"#).unwrap();
        assert_eq!(reviewed(), Some(json!({"name": "own", "allowScripts": {"a": true, "b": true}})));
        for damaged in ["{", "[]", r#"{"allowScripts": 1}"#] {
            fs::write(&path, damaged).unwrap();
            assert_eq!((reviewed(), fs::read_to_string(&path).unwrap()), (None, damaged.into()));
        }
    }

    /// The tests and the image install from that file.
    #[test]
    fn the_pinned_manifest_is_what_the_adapters_ask_for() {
        let pinned: Value = serde_json::from_str(include_str!("../../../../tests/agents/package.json")).unwrap();
        let packages = agentwire_agents::registry().iter().filter_map(|agent| agent.identity().package.as_ref());
        let versions = packages.clone().map(|package| (package.name, package.version));
        assert_eq!(pinned["dependencies"], versions.collect::<Value>());
        assert_eq!(pinned["allowScripts"], packages.flat_map(|it| it.install_scripts).copied().collect::<Value>());
    }
}
