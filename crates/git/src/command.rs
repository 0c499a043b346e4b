//! Running git: an argument vector, no prompt, a time limit, and bounded output.

use std::{
    ffi::{OsStr, OsString},
    io::{self, BufRead, BufReader, Read, Write},
    os::unix::process::CommandExt,
    path::{Path, PathBuf},
    process::{Command, ExitStatus, Stdio},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
        mpsc::{self, RecvTimeoutError},
    },
    thread,
    time::{Duration, Instant},
};

use agentwire_protocol::runner::{GitCredential, Variables};
use nix::{
    sys::signal::{Signal, killpg},
    unistd::Pid,
};

use crate::error::{Error, Result};

/// Enough to check out a huge repository, or for a commit's hooks to run its tests.
const LOCAL_LIMIT: Duration = Duration::from_secs(10 * 60);
/// Enough for a huge clone. A transfer that stalls ends much sooner, by the limits in [`REMOTE`].
const REMOTE_LIMIT: Duration = Duration::from_secs(60 * 60);
/// How soon a command ends once its caller has left.
const CANCEL_CHECK: Duration = Duration::from_millis(100);
/// Holds a list of a million paths.
const MAX_OUTPUT_BYTES: u64 = 128 << 20;
/// How much is kept of the end of standard error, and of any one line of it.
const MAX_PRINTED_BYTES: usize = 4096;

const ALWAYS: [(&str, &str); 6] = [
    // No transport at all, so that reading a partial clone cannot start one.
    ("GIT_ALLOW_PROTOCOL", ""),
    ("GIT_ASKPASS", ""),
    ("GIT_EDITOR", "false"),
    ("GIT_NO_LAZY_FETCH", "1"),
    ("GIT_TERMINAL_PROMPT", "0"),
    // Failures are recognised by their English words.
    ("LANGUAGE", "en"),
];
const ALWAYS_CONFIG: [(&str, &str); 7] = [
    ("checkout.workers", "0"),
    ("core.alternateRefsCommand", "true"),
    ("core.fsmonitor", "false"),
    ("diff.suppressBlankEmpty", "false"),
    // What it left in the background would be killed with this job's sandbox.
    ("gc.auto", "0"),
    ("maintenance.auto", "false"),
    ("submodule.recurse", "false"),
];
const PROTOCOLS: &str = "https:http:ssh:git";
/// These beat a repository's `core.sshCommand`, `core.gitProxy` and `protocol.*`.
const REMOTE: [(&str, &str); 6] = [
    ("GIT_ALLOW_PROTOCOL", PROTOCOLS),
    ("GIT_HTTP_LOW_SPEED_LIMIT", "1"),
    ("GIT_HTTP_LOW_SPEED_TIME", "120"),
    ("GIT_PROXY_COMMAND", ""),
    ("GIT_SSH_VARIANT", "ssh"),
    (
        "GIT_SSH_COMMAND",
        "ssh -o BatchMode=yes -o StrictHostKeyChecking=accept-new -o ConnectTimeout=20 -o ServerAliveInterval=30 \
         -o \"IdentityFile=\\\"$HOME/.ssh/id_ed25519\\\"\" -o \"UserKnownHostsFile=\\\"$HOME/.ssh/known_hosts\\\"\"",
    ),
];
/// These would point git at another repository than the one that a job names.
const MISLEADING: [&str; 5] = ["GIT_COMMON_DIR", "GIT_DIR", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_WORK_TREE"];

/// What all commands of one job share.
pub struct Session {
    pub home: PathBuf,
    pub trusted: bool,
    pub cancelled: Arc<AtomicBool>,
    environment: Variables,
    credentials: Vec<GitCredential>,
}

impl Session {
    pub fn new(mut environment: Variables, trusted: bool, credentials: Vec<GitCredential>) -> io::Result<Self> {
        environment.retain(|name, _| !MISLEADING.contains(&name.as_str()) && !name.starts_with("GIT_TRACE"));
        let home = environment.get("HOME").ok_or_else(|| io::Error::other("HOME is not set"))?.into();
        Ok(Self { home, trusted, cancelled: Arc::default(), environment, credentials })
    }

    /// Git in a directory that no repository's configuration reaches. For any other, open a `Repository`.
    pub fn git(&self, directory: &Path) -> Git<'_> {
        let git = Git {
            session: self,
            program: "git",
            directory: directory.into(),
            environment: Vec::new(),
            config: Vec::new(),
            hooks: false,
            is_online: false,
            limit: LOCAL_LIMIT,
        };
        let git = ALWAYS.iter().fold(git, |git, (name, value)| git.env(name, value));
        let git = ALWAYS_CONFIG.iter().fold(git, |git, (key, value)| git.config(key, value));
        git.env("GIT_CEILING_DIRECTORIES", directory.parent().unwrap_or(directory))
    }

    /// Another program, within the same bounds.
    pub fn tool(&self, program: &'static str) -> Git<'_> {
        Git { program, ..self.git(&self.home) }
    }

    /// Takes tokens, and any login within an address, out of a line.
    fn mask(&self, line: &str) -> String {
        let line = self.credentials.iter().fold(line.to_owned(), |line, known| line.replace(&known.token, "***"));
        let mut parts = line.split("://");
        let start = parts.next().unwrap_or_default().to_owned();
        parts.fold(start, |masked, rest| {
            let authority = rest.split(['/', ' ']).next().unwrap_or_default();
            masked + "://" + &rest[authority.rfind('@').map_or(0, |at| at + 1)..]
        })
    }
}

#[derive(Clone)]
pub struct Git<'a> {
    pub session: &'a Session,
    pub directory: PathBuf,
    program: &'static str,
    environment: Vec<(OsString, OsString)>,
    config: Vec<(OsString, OsString)>,
    hooks: bool,
    is_online: bool,
    limit: Duration,
}

pub struct Ended<T> {
    pub status: ExitStatus,
    pub output: T,
    /// The end of standard error, without progress and without secrets.
    pub printed: String,
}

impl Git<'_> {
    pub fn env(mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> Self {
        self.environment.push((name.as_ref().into(), value.as_ref().into()));
        self
    }

    /// Beats every configuration file.
    pub fn config(mut self, key: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> Self {
        self.config.push((key.as_ref().into(), value.as_ref().into()));
        self
    }

    /// For what the user does on purpose. Looking never runs a hook. A hook may have to fetch its tools.
    pub fn with_hooks_if_trusted(self) -> Self {
        if self.session.trusted { Self { hooks: true, ..self.env("GIT_ALLOW_PROTOCOL", PROTOCOLS) } } else { self }
    }

    /// Lets git reach remotes. Each token is in the environment only, and git offers it to its own origin only.
    pub fn online(self) -> Self {
        self.online_with(|_| true)
    }

    /// The same, with some of the tokens only.
    pub fn online_with(self, is_needed: impl Fn(&GitCredential) -> bool) -> Self {
        let mut git = REMOTE.iter().fold(self, |git, (name, value)| git.env(name, value));
        for (index, credential) in git.session.credentials.iter().filter(|known| is_needed(known)).enumerate() {
            let (key, variable) =
                (format!("credential.{}.helper", credential.origin), format!("AGENTWIRE_GIT_{index}"));
            let answer = format!("username={}\npassword={}", credential.username, credential.token);
            // The empty helper drops all earlier ones, which might store the token.
            let helper = format!("!f() {{ test \"$1\" != get || printf '%s\\n' \"${variable}\"; }}; f");
            git = git.config(&key, "").config(&key, helper).env(variable, answer);
        }
        Self { limit: REMOTE_LIMIT, is_online: true, ..git }
    }

    pub fn run(&self, args: &[&str]) -> Result<Vec<u8>> {
        self.feed(args, &[])
    }

    pub fn feed(&self, args: &[&str], input: &[u8]) -> Result<Vec<u8>> {
        self.succeeded(self.execute(args, input, read_all, |_| ())?)
    }

    pub fn text(&self, args: &[&str]) -> Result<String> {
        self.run(args).map(|output| line(&output))
    }

    /// For a question that git answers with no by exit code 1.
    pub fn ask(&self, args: &[&str]) -> Result<Option<String>> {
        match self.execute(args, &[], read_all, |_| ())? {
            ended if ended.status.code() == Some(1) => Ok(None),
            ended => self.succeeded(ended).map(|output| Some(line(&output))),
        }
    }

    pub fn stream<T>(&self, args: &[&str], read: impl FnOnce(&mut dyn BufRead) -> Result<T>) -> Result<T> {
        self.succeeded(self.execute(args, &[], read, |_| ())?)
    }

    pub fn succeeded<T>(&self, ended: Ended<T>) -> Result<T> {
        match ended {
            Ended { status, output, .. } if status.success() => Ok(output),
            Ended { status, printed, .. } if printed.trim().is_empty() => {
                Err(Error::refused(format!("{} ended with {status}, and gave no reason.", self.program)))
            }
            Ended { printed, .. } => Err(Error::explain(self.program, &printed, self.is_online)),
        }
    }

    /// `on_progress` gets each line of standard error that the next one overwrites.
    pub fn execute<T>(
        &self,
        args: &[&str],
        input: &[u8],
        read: impl FnOnce(&mut dyn BufRead) -> Result<T>,
        on_progress: impl FnMut(&str) + Send,
    ) -> Result<Ended<T>> {
        let program = self.program;
        let mut child = self.command(args).spawn().map_err(|error| match self.directory.is_dir() {
            true => Error::not_found(format!("Cannot run {program}: {error}. Ask the admin to install it.")),
            false => Error::refused(format!("The directory {} no longer exists.", self.directory.display())),
        })?;
        let group = Pid::from_raw(child.id().cast_signed());
        let (mut stdin, stdout, stderr) = (child.stdin.take(), child.stdout.take(), child.stderr.take());
        let (stdout, stderr) = stdout.zip(stderr).expect("both are piped");
        let (running, ended) = mpsc::channel::<()>();
        thread::scope(|scope| {
            let watchdog = scope.spawn(move || self.kill_unless_ended(group, &ended));
            let printed = scope.spawn(|| self.read_printed(stderr, on_progress));
            if let Some(mut stdin) = stdin.take().filter(|_| !input.is_empty()) {
                // A command that stops reading says why.
                scope.spawn(move || stdin.write_all(input));
            }
            let mut stdout = BufReader::with_capacity(1 << 16, stdout);
            let output =
                read(&mut stdout).and_then(|output| Ok(io::copy(&mut stdout, &mut io::sink()).map(|_| output)?));
            if output.is_err() {
                let _ = killpg(group, Signal::SIGKILL);
            }
            let (printed, status) = (printed.join().unwrap_or_default(), child.wait());
            drop(running);
            if watchdog.join().unwrap_or_default() {
                let minutes = self.limit.as_secs() / 60;
                return Err(Error::refused(format!("{program} was stopped: it may take {minutes} minutes at most.")));
            }
            Ok(Ended { status: status?, output: output?, printed })
        })
    }

    fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(self.program);
        command.args(args).current_dir(&self.directory).process_group(0);
        command.env_clear().envs(&self.session.environment).envs(self.environment.iter().cloned());
        let no_hooks = (!self.hooks).then(|| ("core.hooksPath".into(), "/dev/null".into()));
        let config: Vec<_> = self.config.iter().chain(&no_hooks).collect();
        command.env("GIT_CONFIG_COUNT", config.len().to_string());
        for (index, (key, value)) in config.into_iter().enumerate() {
            command.env(format!("GIT_CONFIG_KEY_{index}"), key).env(format!("GIT_CONFIG_VALUE_{index}"), value);
        }
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// Says whether it killed.
    fn kill_unless_ended(&self, group: Pid, ended: &mpsc::Receiver<()>) -> bool {
        let deadline = Instant::now() + self.limit;
        while ended.recv_timeout(CANCEL_CHECK) == Err(RecvTimeoutError::Timeout) {
            if Instant::now() > deadline || self.session.cancelled.load(Ordering::Relaxed) {
                return killpg(group, Signal::SIGKILL).is_ok();
            }
        }
        false
    }

    fn read_printed(&self, stderr: impl Read, mut on_progress: impl FnMut(&str)) -> String {
        let (mut printed, mut line, mut overwritten) = (String::new(), Vec::new(), Vec::new());
        for byte in BufReader::new(stderr).bytes().map_while(io::Result::ok).chain(*b"\n") {
            match byte {
                b'\r' => {
                    overwritten = std::mem::take(&mut line);
                    on_progress(&String::from_utf8_lossy(&overwritten));
                }
                b'\n' => {
                    // ssh ends its lines with both characters.
                    let ended = String::from_utf8_lossy(if line.is_empty() { &overwritten } else { &line });
                    if !ended.trim_end().ends_with(", done.") {
                        printed += &(self.session.mask(&ended) + "\n");
                        printed.drain(..printed.ceil_char_boundary(printed.len().saturating_sub(MAX_PRINTED_BYTES)));
                    }
                    (line, overwritten) = Default::default();
                }
                _ if line.len() < MAX_PRINTED_BYTES => line.push(byte),
                _ => {}
            }
        }
        printed
    }
}

pub fn read_all(output: &mut dyn BufRead) -> Result<Vec<u8>> {
    let mut all = Vec::new();
    if output.take(MAX_OUTPUT_BYTES).read_to_end(&mut all)? as u64 == MAX_OUTPUT_BYTES {
        return Err(Error::refused(format!("git printed more than {} MiB.", MAX_OUTPUT_BYTES >> 20)));
    }
    Ok(all)
}

fn line(output: &[u8]) -> String {
    String::from_utf8_lossy(output.strip_suffix(b"\n").unwrap_or(output)).into_owned()
}

/// The records of output that was asked for with `-z`.
pub fn records(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split(|&byte| byte == 0).filter(|record| !record.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn session() -> Session {
        let environment = [("HOME", "/"), ("PATH", "/usr/bin:/bin")].map(|(name, value)| (name.into(), value.into()));
        let credential = GitCredential { origin: "https://a".into(), username: "u".into(), token: "SECRET".into() };
        Session::new(environment.into(), false, vec![credential]).unwrap()
    }

    #[test]
    fn what_is_printed_loses_its_progress_and_its_secrets() {
        let stderr = b"Receiving: 5%\rReceiving: 100%, done.\nssh: no\r\nSECRET at https://u:p@host/a@b";
        let mut progress = Vec::new();
        let printed = session().tool("git").read_printed(&stderr[..], |line| progress.push(line.to_owned()));
        assert_eq!((&*printed, &*progress[0]), ("ssh: no\n*** at https://host/a@b\n", "Receiving: 5%"));
    }

    #[test]
    fn a_command_that_outlasts_its_limit_is_killed_with_its_children() {
        let session = session();
        let shell = Git { limit: Duration::ZERO, ..session.tool("sh") };
        assert!(shell.run(&["-c", "sleep 1000 & sleep 1000"]).unwrap_err().0.detail.contains("was stopped"));
    }
}
