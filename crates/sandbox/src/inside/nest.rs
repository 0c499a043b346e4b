//! The sandbox of one instance, inside its user's. It adds processes, devices and an `/etc` of the instance's own.
//! Without bubblewrap it is a reaper and a Landlock domain.

use std::{
    collections::BTreeMap,
    ffi::{OsStr, OsString},
    fs::File,
    io::Write,
    path::{Path, PathBuf},
};

use anyhow::ensure;

use super::{
    Boot,
    stages::{self, Wrapper},
};
use crate::plan::at;

/// Debian's `/etc/profile` resets PATH, and agents run commands in login shells. Without mounts, only the home can put
/// it right.
const PROFILE: &str = "# Keeps the agents, `say` and the admin's toolchains on a login shell's PATH.\n\
    export PATH=\"${AGENTWIRE_PATH:-$PATH}\"\n";

pub struct Nest {
    pub argv: Vec<OsString>,
    /// The command's whole environment.
    pub env: BTreeMap<String, String>,
    pub cwd: PathBuf,
    /// Each a source in `run_dir`, and a target such as `/etc/claude-code`.
    pub read_only: Vec<(PathBuf, PathBuf)>,
}

/// To be run unchanged as the child of a PTY, from a thread that lasts.
pub struct Nested {
    pub argv: Vec<OsString>,
    pub env: BTreeMap<String, String>,
}

impl Boot {
    /// Wraps a command. It leads its own session on the PTY, its exit code passes through, and all that it started
    /// ends with it.
    pub fn nest(&self, mut nest: Nest) -> anyhow::Result<Nested> {
        let Some(bwrap) = &self.bwrap else {
            ensure!(nest.read_only.is_empty(), "this agent's gate needs a sandbox; ask the admin to set up bubblewrap");
            nest.env.extend(self.temp_dir.iter().map(|dir| ("TMPDIR".into(), dir.to_string_lossy().into_owned())));
            nest.env.insert("AGENTWIRE_PATH".into(), self.path.clone());
            // One that is there already is the user's, and a full disk must not keep a shell from starting.
            let _ =
                File::create_new(self.home.join(".profile")).and_then(|mut file| file.write_all(PROFILE.as_bytes()));
            return stages::chain(&self.program, Wrapper::Reaper(self.domain.clone()), nest.argv, nest.env);
        };
        let words = |line: String| line.split(' ').map(OsString::from).collect::<Vec<_>>();
        let mut wrapper = vec![bwrap.into()];
        // A new /dev keeps siblings' terminals out of reach.
        wrapper.extend(words(format!(
            "--unshare-user --unshare-pid --unshare-ipc --die-with-parent --dev-bind / / --proc /proc --dev /dev \
             --ro-bind {run} {run} --tmpfs {state} --remount-ro {state} --tmpfs /etc",
            run = at::RUN,
            state = at::STATE,
        )));
        for entry in std::fs::read_dir(at::BASE_ETC)? {
            let name = entry?.file_name();
            if !nest.read_only.iter().any(|(_, target)| target.starts_with(Path::new("/etc").join(&name))) {
                wrapper.extend(link_into_etc(&name));
            }
        }
        for (source, target) in nest.read_only {
            wrapper.extend(["--ro-bind".into(), source.into(), target.into()]);
        }
        wrapper.extend(words("--remount-ro /etc --chdir".into()));
        wrapper.push(nest.cwd.into());
        stages::chain(&self.program, Wrapper::Bubblewrap(wrapper), nest.argv, nest.env)
    }
}

/// The bubblewrap arguments that put one entry of the base directory into `/etc`.
pub fn link_into_etc(name: &OsStr) -> [OsString; 3] {
    ["--symlink".into(), Path::new(at::BASE_ETC).join(name).into(), Path::new("/etc").join(name).into()]
}
