//! Puts `say` on the PATH of instances.

use std::{
    fs::{self, Permissions},
    io,
    os::unix::fs::PermissionsExt,
};

use agentwire_sandbox::inside::Boot;

use crate::files::make_empty_directory;

/// It comes first, since policy lets `say` run unasked.
pub fn install_say(boot: &mut Boot) -> io::Result<()> {
    let directory = boot.run_dir.join("bin");
    make_empty_directory(&directory)?;
    let program = boot.program.to_string_lossy().replace('\'', r"'\''");
    fs::write(directory.join("say"), format!("#!/bin/sh\nexec '{program}' say -- \"$@\"\n"))?;
    fs::set_permissions(directory.join("say"), Permissions::from_mode(0o500))?;
    boot.path = format!("{}:{}", directory.display(), boot.path);
    Ok(())
}
