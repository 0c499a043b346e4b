//! The server's machine where runners are Kubernetes pods. It starts no process of a user's.

use std::{fs::DirBuilder, os::unix::fs::DirBuilderExt, path::PathBuf, sync::Arc};

use agentwire_kubernetes::{Cluster, Settings};
use agentwire_protocol::api::{Boundary, Crossing};
use agentwire_server::{Machine, Placement};
use anyhow::{Context, ensure};

use crate::config::Config;

pub struct InCluster {
    settings: Settings,
    key_file: PathBuf,
    state_dir: PathBuf,
}

impl InCluster {
    /// Nothing if runners run on this host.
    pub fn of(config: &Config) -> anyhow::Result<Option<Self>> {
        let Some((settings, key_file)) = config.kubernetes()? else { return Ok(None) };
        Ok(Some(Self { settings, key_file, state_dir: agentwire_sandbox::server_dir(&config.data_dir()?) }))
    }

    async fn cluster(&self) -> anyhow::Result<Cluster> {
        let seed = agentwire_server::authority_seed(&self.key_file).context("kubernetes.key_file")?;
        Cluster::connect(self.settings.clone(), &seed).await
    }

    pub async fn machine(self) -> anyhow::Result<Machine> {
        ensure!(!nix::unistd::geteuid().is_root(), "with kubernetes.image the server needs no root; set runAsUser");
        let made = DirBuilder::new().recursive(true).mode(0o700).create(&self.state_dir);
        made.with_context(|| format!("cannot make {}; data_dir must be writable", self.state_dir.display()))?;
        let cluster = self.cluster().await?;
        agentwire_server::adopt_key_file(&self.state_dir, &self.key_file)?;
        Ok(Machine {
            boundary: agentwire_kubernetes::boundary(),
            relay_dir: self.state_dir.clone(),
            state_dir: self.state_dir,
            placement: Placement::Pods(Arc::new(cluster)),
        })
    }

    pub async fn checkup(&self) -> anyhow::Result<String> {
        self.cluster().await?.checkup().await
    }

    pub async fn check_isolation(&self) -> anyhow::Result<(Boundary, Vec<Crossing>)> {
        Ok((agentwire_kubernetes::boundary(), self.cluster().await?.trial().await?))
    }
}
