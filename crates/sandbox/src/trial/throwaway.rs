//! A trial with no server, in a data directory that is made for it.

use std::{fs::Permissions, os::unix::fs::PermissionsExt};

use agentwire_protocol::api::{Boundary, Crossing};
use anyhow::Context;

use crate::{Host, Settings};

/// The boundary that a server with these settings would get, and what held in it. A real data directory is neither
/// needed nor changed. No other thread may exist yet.
pub fn check_isolation(settings: Settings) -> anyhow::Result<(Boundary, Vec<Crossing>)> {
    with_host(settings, |host| Ok((host.boundary().clone(), host.try_crossings()?)))
}

/// The same, with nothing tried.
pub fn find_boundary(settings: Settings) -> anyhow::Result<Boundary> {
    with_host(settings, |host| Ok(host.boundary().clone()))
}

fn with_host<T>(mut settings: Settings, work: impl FnOnce(&Host) -> anyhow::Result<T>) -> anyhow::Result<T> {
    let passable = Permissions::from_mode(0o711);
    let scratch = tempfile::Builder::new().prefix("agentwire-").permissions(passable).tempdir();
    let scratch = scratch.context("cannot make a temporary directory; set TMPDIR")?;
    settings.data_dir = scratch.path().join("data");
    if !settings.tools_dir.exists() {
        settings.tools_dir = scratch.path().join("tools");
    }
    work(&Host::prepare_without_server(settings)?)
}
