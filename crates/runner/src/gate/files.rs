//! The hook program, its socket and each instance's gate files, all where instances can only read.

use std::{
    fs::{self, File, Permissions},
    io,
    os::{fd::AsRawFd, unix::fs::PermissionsExt},
    path::{Path, PathBuf},
};

use tokio::net::UnixListener;
use uuid::Uuid;

use crate::files::make_empty_directory;

pub(super) const HOOK_PROGRAM: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/hook"));
const DIRECTORY: &str = "gate";
const PROGRAM: &str = "hook";
const SOCKET: &str = "hook.sock";

pub struct GateFiles {
    root: PathBuf,
    pub hook_program: PathBuf,
    pub socket: PathBuf,
}

impl GateFiles {
    pub fn install(run_dir: &Path) -> io::Result<(Self, UnixListener)> {
        let root = run_dir.join(DIRECTORY);
        make_empty_directory(&root)?;
        let hook_program = root.join(PROGRAM);
        fs::write(&hook_program, HOOK_PROGRAM)?;
        fs::set_permissions(&hook_program, Permissions::from_mode(0o500))?;
        let listener = UnixListener::bind(root.join(SOCKET)).or_else(|error| {
            // The whole path may be too long for a socket address. Linux has a way round that.
            let directory = File::open(&root)?;
            UnixListener::bind(format!("/proc/self/fd/{}/{SOCKET}", directory.as_raw_fd())).or(Err(error))
        })?;
        Ok((Self { socket: root.join(SOCKET), hook_program, root }, listener))
    }

    pub fn directory(&self, instance: Uuid) -> PathBuf {
        self.root.join(instance.to_string())
    }
}

/// The hook of the runner that has this directory.
pub fn hook_command(run_dir: &Path) -> std::process::Command {
    let root = run_dir.join(DIRECTORY);
    let mut command = std::process::Command::new(root.join(PROGRAM));
    command.arg(root.join(SOCKET));
    command
}

#[cfg(test)]
mod tests {
    use std::process::{Output, Stdio};

    use tokio::io::{AsyncReadExt, AsyncWriteExt};

    use super::*;

    /// Runs the real hook against a runner that sends `reply` and leaves.
    async fn run_hook(files: &GateFiles, listener: &UnixListener, variable: (&str, &str), reply: &[u8]) -> Output {
        let mut command = tokio::process::Command::new(&files.hook_program);
        command.arg(&files.socket).env(variable.0, variable.1).stdin(Stdio::null());
        let runner = async {
            let (mut hook, _) = listener.accept().await.unwrap();
            assert_eq!(hook.read_u32().await.unwrap(), 0);
            hook.write_all(reply).await.unwrap();
        };
        let both = async { tokio::join!(command.output(), runner).0.unwrap() };
        tokio::time::timeout(std::time::Duration::from_secs(60), both).await.expect("the hook never called")
    }

    #[tokio::test]
    async fn a_baked_hook_follows_the_outermost_marker_of_its_own_agent() {
        let run_dir = tempfile::tempdir().unwrap();
        let (files, listener) = GateFiles::install(run_dir.path()).unwrap();
        tokio::spawn(async move {
            while let Ok((mut hook, _)) = listener.accept().await {
                hook.read_u32().await.unwrap();
                hook.write_all(b"\0\0\0\x05asked").await.unwrap();
            }
        });
        for (outer, inner, arguments, expected) in [
            ("a:gate:SOCKET", "", "--baked=a", (0, "asked")),
            ("a:gate:SOCKET", "a:off:", "--baked=a", (0, "asked")),
            ("a:gate:SOCKET", "a:gate:/elsewhere", "--baked=a", (0, "asked")),
            ("a:observe:SOCKET", "", "--baked=a --observe", (0, "asked")),
            ("a:observe:SOCKET", "", "--baked=a", (0, "")),
            ("a:off:SOCKET", "", "--baked=a --observe", (0, "")),
            ("b:gate:SOCKET", "", "--baked=a", (0, "")),
            ("", "", "--baked=a", (0, "")),
            ("a:gate:SOCKET-gone", "", "--baked=a", (2, "")),
            ("junk", "", "--baked=a", (2, "")),
        ] {
            // Each shell stays as an ancestor, with the marker as its `$0`.
            let marked = |marker: &str| {
                let marker = marker.replace("SOCKET", &files.socket.to_string_lossy());
                let name = if marker.is_empty() { "sh".into() } else { format!("AGENTWIRE_GATE={marker}") };
                ["sh".into(), "-c".into(), r#""$@"; exit $?"#.into(), name]
            };
            let mut command = tokio::process::Command::new("env");
            command.args(marked(outer)).args(marked(inner)).arg(&files.hook_program).args(arguments.split(' '));
            let output = command.stdin(Stdio::null()).output().await.unwrap();
            let seen = (output.status.code().unwrap(), str::from_utf8(&output.stdout).unwrap());
            assert_eq!(seen, expected, "{outer} {inner} {arguments}");
        }
    }

    #[tokio::test]
    async fn the_hook_ignores_the_loader_and_blocks_without_a_whole_reply() {
        let run_dir = tempfile::Builder::new().prefix(&"long".repeat(40)).tempdir().unwrap();
        let (files, listener) = GateFiles::install(run_dir.path()).unwrap();
        for variable in [("LD_TRACE_LOADED_OBJECTS", "1"), ("LD_SHOW_AUXV", "1"), ("LD_DEBUG", "help")] {
            let output = run_hook(&files, &listener, variable, b"\0\0\0\x04deny").await;
            assert_eq!((output.status.code(), &output.stdout[..]), (Some(0), &b"deny"[..]), "{variable:?}");
        }
        for reply in [&b""[..], b"\0\0", b"\0\0\0\x05all"] {
            let output = run_hook(&files, &listener, ("A", "b"), reply).await;
            assert_eq!((output.status.code(), output.stdout.len()), (Some(2), 0), "{reply:?}");
        }
    }
}
