//! The gate files that an image carries: the hook, and each agent's managed settings.

use std::{
    fs::{self, Permissions},
    io,
    os::unix::fs::{MetadataExt, PermissionsExt},
    path::Path,
};

use agentwire_agents::{Adapter, BAKED_HOOK};
use anyhow::{Context, ensure};

use super::files::HOOK_PROGRAM;

const WRITABLE_BY_OTHERS: u32 = 0o022;

/// Writes them, and gives their paths. Settings that AgentWire did not write are never replaced.
pub fn bake() -> anyhow::Result<Vec<String>> {
    ensure!(nix::unistd::geteuid().is_root(), "the gate's files must be root's: run this as root");
    let files: Vec<_> = agentwire_agents::registry().iter().filter_map(|adapter| adapter.baked_gate()).collect();
    for path in files.iter().map(|file| &file.path) {
        let is_foreign = fs::read(path).is_ok_and(|found| !String::from_utf8_lossy(&found).contains(BAKED_HOOK));
        ensure!(!is_foreign, "{path} holds other managed settings: move it away first");
    }
    let settings = files.iter().map(|file| (&*file.path, file.content.as_bytes(), 0o644));
    let all = [(BAKED_HOOK, HOOK_PROGRAM, 0o755)].into_iter().chain(settings);
    all.map(|(path, content, mode)| {
        write(Path::new(path), content, mode).with_context(|| format!("cannot write {path}")).map(|()| path.into())
    })
    .collect()
}

fn write(path: &Path, content: &[u8], mode: u32) -> io::Result<()> {
    let directory = path.parent().unwrap_or(path);
    fs::create_dir_all(directory)?;
    fs::set_permissions(directory, Permissions::from_mode(0o755))?;
    crate::files::replace(path, content)?;
    fs::set_permissions(path, Permissions::from_mode(mode))
}

/// Whether this agent's gate is baked in. An error says why it cannot start: files that are not quite ours would
/// switch off the hooks on its command line, and might bring none of their own.
pub fn is_baked(adapter: &dyn Adapter) -> Result<bool, String> {
    let Some(file) = adapter.baked_gate().filter(|_| Path::new(BAKED_HOOK).exists()) else { return Ok(false) };
    for (path, content) in [(BAKED_HOOK, HOOK_PROGRAM), (&*file.path, file.content.as_bytes())] {
        if !fs::read(path).is_ok_and(|found| found == content) || !is_roots_alone(Path::new(path)) {
            return Err(format!(
                "{path} is not as this version of AgentWire writes it, or is not root's alone: ask the admin to run \
                 `agentwire agents bake` when building the image."
            ));
        }
    }
    Ok(true)
}

fn is_roots_alone(path: &Path) -> bool {
    let is_safe = |found: fs::Metadata| found.uid() == 0 && found.mode() & WRITABLE_BY_OTHERS == 0;
    path.ancestors().all(|part| fs::metadata(part).is_ok_and(is_safe))
}
