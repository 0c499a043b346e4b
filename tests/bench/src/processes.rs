//! Child processes, and what processes cost. The benchmark has a pid namespace of its own, so all in it are its own.

use std::{
    ffi::OsStr,
    fs,
    path::PathBuf,
    process::{self, Child, Command},
    time::Duration,
};

use anyhow::Result;

pub const ENVIRONMENT: [(&str, &str); 4] = [
    ("PATH", "/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"),
    ("HOME", "/nonexistent"),
    ("LANG", "C.UTF-8"),
    ("TERM", "xterm-256color"),
];

pub fn with_clean_environment(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    command.env_clear().envs(ENVIRONMENT).current_dir("/");
    command
}

/// Killed when dropped.
pub struct Process(pub Child);

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

/// The /proc directories of all processes but this one and the shells, which are the same for every contestant.
fn servers() -> Result<impl Iterator<Item = PathBuf>> {
    let pids = fs::read_dir("/proc")?.filter_map(|entry| entry.ok()?.file_name().to_str()?.parse::<u32>().ok());
    let directories = pids.filter(|&pid| pid != process::id()).map(|pid| PathBuf::from(format!("/proc/{pid}")));
    Ok(directories.filter(|directory| fs::read_to_string(directory.join("comm")).is_ok_and(|name| name != "bash\n")))
}

/// Their proportional set sizes together, in bytes.
pub fn memory() -> Result<f64> {
    let kilobytes = |directory: PathBuf| {
        let summary = fs::read_to_string(directory.join("smaps_rollup")).ok()?;
        summary.lines().find_map(|line| line.strip_prefix("Pss:"))?.trim().strip_suffix(" kB")?.parse::<f64>().ok()
    };
    Ok(servers()?.filter_map(kilobytes).sum::<f64>() * 1024.0)
}

/// Postgres names each backend after what it is doing. One that is `idle` is in the pool, or listens for notices.
pub fn busy_database_connections() -> Result<usize> {
    let titles = servers()?.filter_map(|directory| fs::read_to_string(directory.join("cmdline")).ok());
    let backends: Vec<String> = titles.filter(|title| title.starts_with("postgres: agentwire ")).collect();
    anyhow::ensure!(!backends.is_empty(), "found no database connection at all");
    Ok(backends.iter().filter(|title| !title.trim_end_matches(['\0', ' ']).ends_with("idle")).count())
}

/// The processor time of their live threads together.
pub fn processor_time() -> Result<Duration> {
    let threads = servers()?.filter_map(|directory| fs::read_dir(directory.join("task")).ok()).flatten().flatten();
    let nanoseconds = |thread: fs::DirEntry| {
        fs::read_to_string(thread.path().join("schedstat")).ok()?.split(' ').next()?.parse::<u64>().ok()
    };
    Ok(Duration::from_nanos(threads.filter_map(nanoseconds).sum()))
}
