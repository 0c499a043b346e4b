//! Says where the portal is, for `src/portal.rs` to embed. A release without `web/dist`, which is what
//! `cargo install --git` builds, first gets a portal of its own.

use std::{
    env, fs, io,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

/// What `npm ci` and the portal's build read, from the repository's root.
const SOURCES: [&str; 5] = [".npmrc", "package.json", "package-lock.json", "tests/package.json", "web"];
const OUTPUTS: [&str; 2] = ["dist", "node_modules"];
const BUILT: &str = "web/dist";

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    // Elsewhere the binary is only a client.
    if env::var("CARGO_CFG_TARGET_OS").as_deref() != Ok("linux") {
        return Ok(());
    }
    let repository = Path::new("../..").canonicalize()?;
    let out_dir = PathBuf::from(env::var_os("OUT_DIR").expect("Cargo sets OUT_DIR"));
    let mut portal = repository.join(BUILT);
    // Debug builds work before the portal is built. The directory must exist for Cargo to watch it.
    fs::create_dir_all(&portal)?;
    println!("cargo::rerun-if-changed=../../{BUILT}");

    if env::var("PROFILE").as_deref() == Ok("release") && !portal.join("index.html").exists() {
        let copy = out_dir.join("portal");
        if let Err(error) = build(&repository, &copy) {
            println!(
                "cargo::error=cannot build the portal, which needs npm and Node 20.19, or 22.12 and newer: {error}"
            );
        }
        portal = copy.join(BUILT);
    }
    fs::write(out_dir.join("portal.rs"), format!("#[derive(rust_embed::Embed)] #[folder = {portal:?}] struct Portal;"))
}

/// Works on a copy, since `npm ci` would replace a developer's `node_modules`, and Cargo keeps its checkouts for good.
fn build(repository: &Path, copy: &Path) -> io::Result<()> {
    if copy.exists() {
        fs::remove_dir_all(copy)?;
    }
    for source in SOURCES {
        println!("cargo::rerun-if-changed=../../{source}");
        copy_sources(&repository.join(source), &copy.join(source))?;
    }
    npm(copy, &["ci", "--include=dev", "--ignore-scripts", "--no-audit", "--no-fund"])?;
    npm(copy, &["run", "build"])?;
    fs::remove_dir_all(copy.join("node_modules"))
}

fn copy_sources(from: &Path, to: &Path) -> io::Result<()> {
    if !from.is_dir() {
        to.parent().map_or(Ok(()), fs::create_dir_all)?;
        return fs::copy(from, to).map(drop);
    }
    for entry in fs::read_dir(from)? {
        let name = entry?.file_name();
        if !OUTPUTS.iter().any(|output| name == *output) {
            copy_sources(&from.join(&name), &to.join(&name))?;
        }
    }
    Ok(())
}

fn npm(directory: &Path, arguments: &[&str]) -> io::Result<()> {
    let mut command = Command::new("npm");
    // Cargo reads standard output for instructions, and shows standard error on a failure.
    command.args(arguments).arg("--workspace=web").current_dir(directory).stdin(Stdio::null()).stdout(io::stderr());
    match command.status() {
        Ok(status) if status.success() => Ok(()),
        Ok(status) => Err(io::Error::other(format!("`npm {}` ended with {status}", arguments[0]))),
        Err(error) => Err(io::Error::other(format!("cannot run npm: {error}"))),
    }
}
