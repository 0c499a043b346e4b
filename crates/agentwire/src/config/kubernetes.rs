//! What else must hold of the settings when runners are pods.

use std::path::PathBuf;

use agentwire_kubernetes::Settings;
use anyhow::{Context, bail, ensure};

use super::{
    Config,
    resolve::{absolute, variable},
};

const BY_POLICY: &str = "a NetworkPolicy decides what pods reach";

impl Config {
    /// With the file of the secret key. Nothing if runners run on this host.
    pub fn kubernetes(&self) -> anyhow::Result<Option<(Settings, PathBuf)>> {
        let Self { kubernetes, sandbox, .. } = self;
        if kubernetes.image.is_none() {
            ensure!(
                *kubernetes == Settings::default(),
                "the kubernetes settings have no effect without kubernetes.image"
            );
            return Ok(None);
        }
        kubernetes.check()?;
        let key_file = kubernetes.key_file.as_deref();
        let key_file = key_file.context("set kubernetes.key_file: all replicas need the same secret key")?;
        ensure!(
            variable("DATABASE_URL").is_some(),
            "set DATABASE_URL: a server in Kubernetes keeps no database itself"
        );
        let unfit = [
            (self.tls.acme != Default::default(), "tls.acme", "end TLS at the Ingress, or give tls.cert_file"),
            (sandbox.offline, "sandbox.offline", BY_POLICY),
            (!sandbox.blocked_networks.is_empty(), "sandbox.blocked_networks", BY_POLICY),
            (!sandbox.host_ports.is_empty(), "sandbox.host_ports", BY_POLICY),
            (!sandbox.mounts.is_empty(), "sandbox.mounts", "put toolchains into the image"),
        ];
        if let Some((_, setting, cure)) = unfit.into_iter().find(|(is_set, ..)| *is_set) {
            bail!("{setting} does not work with kubernetes.image; {cure}");
        }
        Ok(Some((kubernetes.clone(), absolute(key_file)?)))
    }
}
