//! Compiles the gate's hook as a static program, for the runner to embed.

use std::{env, path::Path, process::Command};

fn main() {
    println!("cargo::rerun-if-changed=hook");
    let variable = |name| env::var_os(name).unwrap_or_else(|| panic!("Cargo sets {name}"));
    let mut rustc = Command::new(variable("RUSTC"));
    rustc.args(["hook/main.rs", "--edition=2024", "-Ctarget-feature=+crt-static", "-Copt-level=s"]);
    rustc.args(["-Cpanic=abort", "-Cstrip=symbols"]).arg("--target").arg(variable("TARGET"));
    rustc.arg("-o").arg(Path::new(&variable("OUT_DIR")).join("hook"));
    if let Ok(linker) = env::var("RUSTC_LINKER") {
        rustc.arg(format!("-Clinker={linker}"));
    }
    let built = rustc.status().expect("cannot run rustc").success();
    assert!(built, "cannot link the gate's hook statically: install the static C library (libc6-dev or glibc-static)");
}
