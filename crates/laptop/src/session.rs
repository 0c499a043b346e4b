//! What one agent's run on this machine starts from: its directory, its name and its environment.

use std::{
    env,
    fs::{self, DirBuilder},
    os::unix::fs::DirBuilderExt,
    path::{Path, PathBuf},
};

use agentwire_agents::Adapter;
use agentwire_protocol::{
    api::{Classifier, GatePolicy, NewRegistration},
    runner::{StartSpec, Tuning, Variables},
};
use agentwire_runner::is_alive;
use anyhow::Context;
use uuid::Uuid;

use crate::uplink::{HEARTBEAT, Uplink};

/// Leaves room in a name for what makes it unique.
const MAX_STEM_CHARS: usize = 60;

pub fn home() -> anyhow::Result<PathBuf> {
    env::home_dir().context("HOME is not set")
}

/// A path below `~/.agentwire`, which damage control lets agents neither read nor change. Its directory is made.
pub fn own_path(name: &str) -> anyhow::Result<PathBuf> {
    let path = home()?.join(".agentwire").join(name);
    let directory = path.parent().unwrap_or(&path);
    let made = DirBuilder::new().recursive(true).mode(0o700).create(directory);
    made.with_context(|| format!("cannot make {}", directory.display()))?;
    Ok(path)
}

pub fn environment() -> Variables {
    env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok())).collect()
}

/// Keeps the gate key, and any token in our environment, from processes of the same user. macOS does so by itself.
pub fn hide_memory() -> anyhow::Result<()> {
    #[cfg(target_os = "linux")]
    nix::sys::prctl::set_dumpable(false)?;
    Ok(())
}

/// The gate's files of one run. It is named after the process that it lasts as long as, and goes when dropped.
pub struct Directory(pub PathBuf);

impl Directory {
    pub fn of(process: u32) -> anyhow::Result<PathBuf> {
        own_path(&format!("run/{process}"))
    }

    /// Also clears away those that a crash has left.
    pub fn make(process: u32) -> anyhow::Result<Self> {
        let path = Self::of(process)?;
        for entry in fs::read_dir(path.parent().unwrap_or(&path))?.flatten() {
            let owner = entry.file_name().to_str().and_then(|name| name.parse().ok());
            if owner.is_some_and(|owner| owner == process || !is_alive(owner)) {
                fs::remove_dir_all(entry.path()).ok();
            }
        }
        DirBuilder::new().mode(0o700).create(&path).with_context(|| format!("cannot make {}", path.display()))?;
        Ok(Self(path))
    }
}

impl Drop for Directory {
    fn drop(&mut self) {
        fs::remove_dir_all(&self.0).ok();
    }
}

/// For an agent in the working directory.
pub fn registration(agent: &dyn Adapter, label: Option<String>) -> anyhow::Result<NewRegistration> {
    let path = env::current_dir().context("the working directory is gone")?;
    let id = Uuid::new_v4().simple().to_string();
    Ok(NewRegistration {
        name: label.unwrap_or_else(|| format!("{}-{}", stem(&path), &id[..6])),
        path: path.into_os_string().into_string().ok().context("the working directory's name is not UTF-8")?,
        agent_type: agent.identity().agent_type.into(),
        external_id: Some(Uuid::new_v4().to_string()),
        heartbeat_seconds: Some(HEARTBEAT.as_secs() as u32),
    })
}

fn stem(path: &Path) -> String {
    let name = path.file_name().map_or("root".into(), |name| name.to_string_lossy());
    name.chars().take(MAX_STEM_CHARS).map(|c| if c.is_alphanumeric() || "._".contains(c) { c } else { '-' }).collect()
}

/// The agent gets the instance's token in place of any other, so that `agentwire` does not act as its user.
pub fn start_spec(uplink: &Uplink) -> StartSpec {
    let (GatePolicy { tools, instructions, timeout_seconds, .. }, (instance, token)) =
        (uplink.policy(), uplink.identity());
    let mut variables = environment();
    variables.remove("AGENTWIRE_TOKEN");
    variables.insert("AGENTWIRE_URL".into(), uplink.url().into());
    StartSpec {
        instance,
        run: 1,
        agent_type: uplink.new.agent_type.clone(),
        path: uplink.new.path.clone().into(),
        model: None,
        prompt: None,
        conversation: None,
        fork: false,
        trusted: false,
        set_up: false,
        tuning: Tuning { instructions, tools, ..Tuning::default() },
        login: false,
        classifier: Classifier::Local,
        turns_before: 0,
        token,
        variables,
        permission_timeout_seconds: timeout_seconds,
    }
}
