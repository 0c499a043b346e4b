//! Puts `say` on the PATH of instances.

use std::{
    fs::{self, Permissions},
    io,
    os::unix::fs::PermissionsExt,
    path::Path,
};

use crate::files::make_empty_directory;

/// Gives the new PATH. `say` comes first, since policy lets it run unasked.
pub fn install_say(run_dir: &Path, program: &Path, path: &str) -> io::Result<String> {
    let directory = run_dir.join("bin");
    make_empty_directory(&directory)?;
    let program = program.to_string_lossy().replace('\'', r"'\''");
    fs::write(directory.join("say"), format!("#!/bin/sh\nexec '{program}' say -- \"$@\"\n"))?;
    fs::set_permissions(directory.join("say"), Permissions::from_mode(0o500))?;
    Ok(format!("{}:{path}", directory.display()))
}
