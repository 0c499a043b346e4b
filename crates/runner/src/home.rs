//! The user's home, and the environment that is built for what runs in it.

use std::{
    fs::{self, OpenOptions, Permissions},
    io::{self, Read},
    os::unix::fs::{OpenOptionsExt, PermissionsExt},
    path::{Path, PathBuf},
    time::Duration,
};

use agentwire_agents::{Adapter, StateFile, Transcript};
use agentwire_protocol::{runner::Variables, variables::is_reserved};
use agentwire_sandbox::inside::Boot;
use nix::fcntl::OFlag;
use serde_json::Value;
use uuid::Uuid;

use crate::files::{self, if_present};

const XDG_DIRECTORIES: [(&str, &str); 5] = [
    ("XDG_CACHE_HOME", ".cache"),
    ("XDG_CONFIG_HOME", ".config"),
    ("XDG_DATA_HOME", ".local/share"),
    ("XDG_RUNTIME_DIR", ".local/run"),
    ("XDG_STATE_HOME", ".local/state"),
];
/// A user's variables may replace these.
const DEFAULTS: [(&str, &str); 2] = [("COLORTERM", "truecolor"), ("LANG", "C.UTF-8")];
/// An agent's state file is parsed in memory. Real ones stay far below this.
const MAX_STATE_FILE_BYTES: u64 = 32 << 20;
/// An agent holds its lock for one write. One that is held for all of these tries was left by a crash.
const LOCK_TRIES: u32 = 100;
const LOCK_PAUSE: Duration = Duration::from_millis(20);
/// Agents file transcripts by project or by date.
const TRANSCRIPT_DEPTH: u32 = 4;

#[derive(Clone)]
pub struct Home {
    /// Free of symlinks, so that resolved paths can be compared with it.
    pub path: PathBuf,
    fixed: Variables,
}

impl Home {
    pub fn new(boot: &Boot, api_url: String) -> io::Result<Self> {
        let path = boot.home.canonicalize()?;
        let text = |path: &Path| path.to_string_lossy().into_owned();
        let fixed = [
            ("AGENTWIRE_URL", api_url),
            ("AGENTWIRE_USER_ID", boot.user_id.to_string()),
            ("HOME", text(&path)),
            ("LOGNAME", boot.user_name.clone()),
            ("PATH", boot.path.clone()),
            ("SHELL", "/bin/bash".into()),
            ("TERM", "xterm-256color".into()),
            ("USER", boot.user_name.clone()),
        ];
        let xdg = XDG_DIRECTORIES.map(|(name, directory)| (name, text(&path.join(directory))));
        Ok(Self { fixed: fixed.into_iter().chain(xdg).map(|(name, value)| (name.into(), value)).collect(), path })
    }

    pub fn scratch_directory(&self, instance: Uuid) -> PathBuf {
        self.path.join("scratch").join(instance.to_string())
    }

    /// Nothing is inherited from the runner.
    pub fn environment(&self, adapter: &dyn Adapter, variables: &Variables) -> Variables {
        let allowed = variables.iter().filter(|(name, _)| !is_reserved(name) && !adapter.reserves_variable(name));
        let mut environment: Variables = DEFAULTS.iter().map(|&(name, value)| (name.into(), value.into())).collect();
        environment.extend(allowed.chain(&self.fixed).map(|(name, value)| (name.clone(), value.clone())));
        environment
    }

    /// Done at every start, since the user may have removed them.
    pub fn make_xdg_directories(&self) -> io::Result<()> {
        XDG_DIRECTORIES.iter().map(|(_, directory)| self.path.join(directory)).try_for_each(|directory| {
            fs::create_dir_all(&directory)?;
            fs::set_permissions(&directory, Permissions::from_mode(0o700))
        })
    }

    pub fn has_transcript(&self, transcript: &Transcript) -> bool {
        holds_file(&self.path.join(transcript.directory), &transcript.file_name, TRANSCRIPT_DEPTH)
    }

    /// Adds what the file lacks. A file that cannot be understood is left as it is.
    pub fn fill_state_file(&self, file: &StateFile) -> io::Result<()> {
        let lock = self.path.join(file.lock);
        let locked =
            (0..LOCK_TRIES).any(|_| fs::create_dir(&lock).inspect_err(|_| std::thread::sleep(LOCK_PAUSE)).is_ok());
        let result = self.fill_locked(file);
        if locked {
            fs::remove_dir(&lock)?;
        }
        result
    }

    fn fill_locked(&self, file: &StateFile) -> io::Result<()> {
        let path = self.path.join(file.path);
        let Some(path) = if_present(path.canonicalize())? else {
            return files::replace(&path, &serde_json::to_vec_pretty(&file.defaults)?);
        };
        // The runner can reach files that its instances cannot.
        if !path.starts_with(&self.path) {
            return Err(io::Error::other("it is a link that leaves the home"));
        }
        let mut json = Vec::new();
        // Opening a FIFO would otherwise never return.
        let opened =
            OpenOptions::new().read(true).custom_flags((OFlag::O_NONBLOCK | OFlag::O_NOFOLLOW).bits()).open(&path)?;
        opened.take(MAX_STATE_FILE_BYTES).read_to_end(&mut json)?;
        let mut state: Value = serde_json::from_slice(&json)?;
        if file.fill(&mut state) { files::replace(&path, &serde_json::to_vec_pretty(&state)?) } else { Ok(()) }
    }
}

fn holds_file(directory: &Path, name: &str, depth: u32) -> bool {
    let subdirectories = || {
        let entries = fs::read_dir(directory).into_iter().flatten().flatten();
        entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()))
    };
    directory.join(name).is_file()
        || depth > 0 && subdirectories().any(|entry| holds_file(&entry.path(), name, depth - 1))
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use serde_json::json;

    use super::*;

    #[test]
    fn a_state_file_is_filled_through_a_link_but_never_clobbered() {
        let root = tempfile::tempdir().unwrap();
        let home = Home { path: root.path().canonicalize().unwrap().join("home"), fixed: Variables::new() };
        fs::create_dir(&home.path).unwrap();
        let fill = |path| home.fill_state_file(&StateFile { path, lock: "lock", defaults: json!({"a": 1}) });
        let read = |path| fs::read_to_string(home.path.join(path)).unwrap().replace([' ', '\n'], "");
        for (path, content) in [("dotfile", r#"{"b":2}"#), ("damaged", "{"), ("../outside", "{}")] {
            fs::write(home.path.join(path), content).unwrap();
        }
        symlink("dotfile", home.path.join("linked")).unwrap();
        symlink("../outside", home.path.join("escaping")).unwrap();
        nix::unistd::mkfifo(&home.path.join("fifo"), nix::sys::stat::Mode::S_IRWXU).unwrap();

        assert!(fill("fresh").is_ok() && fill("linked").is_ok());
        assert!(fill("damaged").is_err() && fill("escaping").is_err() && fill("fifo").is_err());
        assert_eq!(
            ["fresh", "dotfile", "damaged", "../outside"].map(read),
            [r#"{"a":1}"#, r#"{"b":2,"a":1}"#, "{", "{}"]
        );
        assert!(!home.path.join("lock").exists());
    }
}
