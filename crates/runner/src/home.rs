//! The user's home, and the environment that is built for what runs in it.

use std::{
    fs::{self, Permissions},
    io::{self, Read},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    time::Duration,
};

use agentwire_agents::{Adapter, StateFile};
use agentwire_protocol::{runner::Variables, variables::is_reserved};
use serde_json::Value;
use uuid::Uuid;

use crate::files::if_present;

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

#[derive(Clone)]
pub struct Home {
    /// Free of symlinks, so that resolved paths can be compared with it.
    pub path: PathBuf,
    fixed: Variables,
    /// Otherwise it is a person's own: nothing is written there, and its links may lead anywhere.
    pub is_managed: bool,
}

impl Home {
    /// A home in a user's boundary. `path` must be free of symlinks.
    pub fn managed(path: PathBuf, mut fixed: Variables) -> Self {
        let text = |path: &Path| path.to_string_lossy().into_owned();
        fixed.extend(XDG_DIRECTORIES.map(|(name, directory)| (name.into(), text(&path.join(directory)))));
        fixed.insert("HOME".into(), text(&path));
        Self { path, fixed, is_managed: true }
    }

    /// A person's own home, with the environment of their terminal.
    pub fn personal(path: &Path, environment: Variables) -> io::Result<Self> {
        Ok(Self { path: path.canonicalize()?, fixed: environment, is_managed: false })
    }

    #[cfg(test)]
    pub fn at(path: &Path) -> Self {
        Self { path: path.canonicalize().unwrap(), fixed: Variables::new(), is_managed: true }
    }

    pub fn scratch_directory(&self, instance: Uuid) -> PathBuf {
        self.path.join("scratch").join(instance.to_string())
    }

    /// Nothing is inherited from the runner.
    pub fn environment(&self, adapter: &dyn Adapter, variables: &Variables) -> Variables {
        let allowed = variables.iter().filter(|(name, _)| !is_reserved(name) && !adapter.reserves_variable(name));
        let mut environment: Variables =
            DEFAULTS.iter().filter(|_| self.is_managed).map(|&(name, value)| (name.into(), value.into())).collect();
        environment.extend(allowed.chain(&self.fixed).map(|(name, value)| (name.clone(), value.clone())));
        environment
    }

    /// Done at every start, since the user may have removed them.
    pub fn make_xdg_directories(&self) -> io::Result<()> {
        XDG_DIRECTORIES.iter().filter(|_| self.is_managed).map(|(_, directory)| self.path.join(directory)).try_for_each(
            |directory| {
                fs::create_dir_all(&directory)?;
                fs::set_permissions(&directory, Permissions::from_mode(0o700))
            },
        )
    }

    /// Adds what the file lacks. A file that cannot be understood is left as it is.
    pub fn fill_state_file(&self, file: &StateFile) -> io::Result<()> {
        if !self.is_managed {
            return Ok(());
        }
        let lock = self.path.join(file.lock);
        lock.parent().map(fs::create_dir_all).transpose()?;
        let locked =
            (0..LOCK_TRIES).any(|_| fs::create_dir(&lock).inspect_err(|_| std::thread::sleep(LOCK_PAUSE)).is_ok());
        let result = self.fill_locked(file);
        if locked {
            fs::remove_dir(&lock)?;
        }
        result
    }

    fn fill_locked(&self, file: &StateFile) -> io::Result<()> {
        let path = Path::new(file.path);
        let Some(opened) = if_present(self.open(path))? else {
            return self.replace(path, &serde_json::to_vec_pretty(&file.defaults)?);
        };
        let mut json = Vec::new();
        opened.take(MAX_STATE_FILE_BYTES).read_to_end(&mut json)?;
        let mut state: Value = serde_json::from_slice(&json)?;
        if file.fill(&mut state) { self.replace(path, &serde_json::to_vec_pretty(&state)?) } else { Ok(()) }
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use serde_json::json;

    use super::*;

    #[test]
    fn a_state_file_is_filled_through_a_link_but_never_clobbered() {
        let root = tempfile::tempdir().unwrap();
        let home =
            Home { path: root.path().canonicalize().unwrap().join("home"), fixed: Variables::new(), is_managed: true };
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
