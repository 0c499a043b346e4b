//! Finds Node, which runs several agents, wherever it is installed.

use std::{
    fs,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

/// Only these are taken from the prefix, which may be a home or `~/.local`.
const PARTS: [&str; 3] = ["include/node", "lib/node_modules/npm", "lib/node_modules/corepack"];
const COMMANDS: [&str; 3] = ["bin/npm", "bin/npx", "bin/corepack"];
/// Every sandbox has these in its PATH already.
const SYSTEM_DIRS: [&str; 2] = ["/usr/bin", "/usr/local/bin"];

pub struct Node {
    pub binary: PathBuf,
    /// Each file or directory that belongs to Node, and its place in a prefix.
    pub parts: Vec<(PathBuf, &'static str)>,
    /// Each link's text, and its place in a prefix.
    pub links: Vec<(PathBuf, &'static str)>,
}

impl Node {
    /// The server's Node, unless there is none or it is the system's.
    pub fn find() -> Option<Self> {
        let found = super::find_program("node")?;
        if is_system(&found.canonicalize().ok()?) {
            return None;
        }
        // Version managers put a shim in PATH; only Node knows where it really is.
        let output = Command::new(found).args(["-p", "process.execPath"]).stdin(Stdio::null()).output().ok()?;
        let binary = Path::new(str::from_utf8(&output.stdout).ok()?.trim_end()).canonicalize().ok()?;
        (!is_system(&binary)).then(|| Self::at(binary))
    }

    fn at(binary: PathBuf) -> Self {
        let prefix = binary.ancestors().nth(2).unwrap_or(Path::new("/"));
        let others = if has_shared_libnode(prefix) { &["include/node", "lib"][..] } else { &PARTS };
        let mut parts = vec![(binary.clone(), "bin/node")];
        parts.extend(others.iter().filter_map(|&part| Some((prefix.join(part).canonicalize().ok()?, part))));
        let links = COMMANDS.iter().filter_map(|&link| Some((prefix.join(link).read_link().ok()?, link))).collect();
        Self { binary, parts, links }
    }
}

fn is_system(binary: &Path) -> bool {
    SYSTEM_DIRS.iter().any(|dir| binary == Path::new(dir).join("node"))
}

/// Builds such as conda's load their libraries from the prefix.
fn has_shared_libnode(prefix: &Path) -> bool {
    let mut libraries = fs::read_dir(prefix.join("lib")).into_iter().flatten().flatten();
    libraries.any(|entry| entry.file_name().to_string_lossy().starts_with("libnode.so"))
}
