use std::{env, fs, path::Path};

const PORTAL: &str = "../../web/dist";

fn main() {
    // Debug builds work before the portal is built. The directory must exist for Cargo to watch it.
    fs::create_dir_all(PORTAL).expect("the source tree is writable");
    println!("cargo::rerun-if-changed={PORTAL}");
    if env::var("PROFILE").as_deref() == Ok("release") && !Path::new(PORTAL).join("index.html").exists() {
        println!("cargo::error=the portal is not built: run `npm ci && npm run build -w web` first");
    }
}
