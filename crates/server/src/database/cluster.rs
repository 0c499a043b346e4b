//! The private Postgres cluster. It listens on a Unix socket only, asks for a password, and outlives the server.

use std::{
    env, fs,
    io::Write,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    process::{Output, Stdio},
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::{Context, bail, ensure};
use nix::unistd::Pid;
use sqlx::{
    ConnectOptions, Connection,
    postgres::{PgConnectOptions, PgSslMode},
};
use tokio::process::Command;

use crate::{keys::random_secret, state_dir::StateDir};

pub const DATA: &str = "postgres";
/// `initdb` works here, so that an interrupted first start leaves no half-made cluster.
const DRAFT: &str = "postgres.new";
const PASSWORD_FILE: &str = "postgres.password";
const PID_FILE: &str = "postmaster.pid";
const SOCKET_LOCK_FILE: &str = ".s.PGSQL.5432.lock";
const LOG_FILE: &str = "postgres.log";
const ROLE: &str = "agentwire";
/// Only names the socket file.
const PORT: u16 = 5432;
const DEBIAN_VERSIONS: &str = "/usr/lib/postgresql";
/// The socket directory is relative to the cluster, because an absolute path may be too long for a socket.
const CONFIGURATION: &str = "
listen_addresses = ''
port = 5432
unix_socket_directories = '.'
unix_socket_permissions = 0700
log_checkpoints = off
";
/// After a crash, the old backends take a moment to leave and recovery takes another.
const START_PATIENCE: Duration = Duration::from_secs(15);
const START_RETRY: Duration = Duration::from_millis(250);

pub struct Cluster {
    dir: Arc<StateDir>,
    bin_dir: PathBuf,
    password: String,
}

impl Cluster {
    pub async fn open(dir: Arc<StateDir>, configured_bin_dir: Option<&Path>) -> anyhow::Result<Self> {
        let version = version(&dir);
        let bin_dir = find_programs(configured_bin_dir, version.as_deref())?;
        let password = dir.read_or_create(PASSWORD_FILE, || Ok(random_secret()))?;
        let cluster = Self { dir, bin_dir, password };
        match version {
            Some(version) => cluster.check_programs(&version).await?,
            None => cluster.create().await?,
        }
        cluster.ensure_running().await?;
        Ok(cluster)
    }

    /// The cluster if it runs, and an error if it could not be started. Nothing is changed.
    pub fn running(dir: Option<StateDir>, configured_bin_dir: Option<&Path>) -> anyhow::Result<Option<Self>> {
        let bin_dir = find_programs(configured_bin_dir, dir.as_ref().and_then(version).as_deref())?;
        let Some(dir) = dir.filter(|dir| postmaster(dir).is_some()) else { return Ok(None) };
        let password = fs::read_to_string(dir.join(PASSWORD_FILE))?;
        Ok(Some(Self { dir: dir.into(), bin_dir, password }))
    }

    pub fn connect_options(&self) -> PgConnectOptions {
        PgConnectOptions::new_without_pgpass()
            .socket(self.dir.short_path(DATA))
            .port(PORT)
            .ssl_mode(PgSslMode::Disable)
            .username(ROLE)
            .password(&self.password)
            .database("postgres")
    }

    pub async fn ensure_running(&self) -> anyhow::Result<()> {
        let deadline = Instant::now() + START_PATIENCE;
        loop {
            let refusal = match self.connect_options().connect().await {
                Ok(connection) => return Ok(connection.close().await?),
                Err(refusal) => refusal,
            };
            if Instant::now() > deadline {
                let log = fs::read_to_string(self.dir.join(LOG_FILE)).unwrap_or_default();
                let cause = log.lines().rfind(|line| line.contains("FATAL")).map_or(refusal.to_string(), str::to_owned);
                bail!("the private database does not start ({cause}); see server/{LOG_FILE} in the data directory");
            }
            let mut start = self.command("pg_ctl", DATA);
            start.args(["start", "--wait", "--log"]).arg(self.dir.join(LOG_FILE));
            if postmaster(&self.dir).is_some() || !run(&mut start).await?.status.success() {
                tokio::time::sleep(START_RETRY).await;
                self.remove_stale_locks();
            }
        }
    }

    /// Postgres never starts again by itself if a crash left a lock file empty, or its pid has gone to another process.
    fn remove_stale_locks(&self) {
        let Ok(processes) = fs::read_dir("/proc") else { return };
        let mut pids = processes.flatten().filter_map(|entry| entry.file_name().to_str()?.parse().ok());
        if !pids.any(|pid| works_in_cluster(&self.dir, pid)) {
            for name in [PID_FILE, SOCKET_LOCK_FILE] {
                fs::remove_file(self.dir.join(DATA).join(name)).ok();
            }
        }
    }

    /// A cluster opens only with the major version that made it.
    async fn check_programs(&self, made_by: &str) -> anyhow::Result<()> {
        let output = run(self.command("pg_ctl", DATA).arg("--version")).await?;
        let text = String::from_utf8_lossy(&output.stdout);
        let found = text.split(|c: char| !c.is_ascii_digit()).find(|word| !word.is_empty()).unwrap_or(made_by);
        ensure!(
            found == made_by,
            "Postgres {made_by} made the private database, but {} has Postgres {found}; install {made_by}, or point \
             database.bin_dir at it. To move to {found}, run `agentwire backup --database-only` with {made_by}, and \
             restore that",
            self.bin_dir.display()
        );
        Ok(())
    }

    async fn create(&self) -> anyhow::Result<()> {
        let draft = self.dir.join(DRAFT);
        if draft.exists() {
            fs::remove_dir_all(&draft)?;
        }
        let mut initdb = self.command("initdb", DRAFT);
        initdb.args(["--username", ROLE, "--auth=scram-sha-256", "--encoding=UTF8", "--locale=C", "--pwfile"]);
        let output = run(initdb.arg(self.dir.join(PASSWORD_FILE))).await?;
        let complaint = String::from_utf8_lossy(&output.stderr).replace('\n', " ");
        ensure!(output.status.success(), "cannot create the private database: {}", complaint.trim());

        let mut configuration = fs::File::options().append(true).open(draft.join("postgresql.conf"))?;
        configuration.write_all(CONFIGURATION.as_bytes())?;
        configuration.sync_all()?;
        Ok(fs::rename(draft, self.dir.join(DATA))?)
    }

    fn command(&self, program: &str, data: &str) -> Command {
        let mut command = Command::new(self.bin_dir.join(program));
        command.env_clear().env("PGDATA", self.dir.join(data)).current_dir("/").stdin(Stdio::null());
        command
    }
}

fn version(dir: &StateDir) -> Option<String> {
    Some(fs::read_to_string(dir.join(DATA).join("PG_VERSION")).ok()?.trim().to_owned())
}

async fn run(command: &mut Command) -> anyhow::Result<Output> {
    command.output().await.with_context(|| format!("cannot run {}", command.as_std().get_program().display()))
}

/// The cluster's main process. A pid file can be stale, so the process must also be working in the cluster.
pub fn postmaster(dir: &StateDir) -> Option<Pid> {
    let pid = fs::read_to_string(dir.join(DATA).join(PID_FILE)).ok()?.lines().next()?.parse().ok()?;
    works_in_cluster(dir, pid).then(|| Pid::from_raw(pid))
}

fn works_in_cluster(dir: &StateDir, pid: i32) -> bool {
    let identity = |path: &Path| fs::metadata(path).map(|found| (found.dev(), found.ino())).ok();
    identity(Path::new(&format!("/proc/{pid}/cwd"))).is_some_and(|cwd| Some(cwd) == identity(&dir.join(DATA)))
}

fn find_programs(configured: Option<&Path>, cluster_version: Option<&str>) -> anyhow::Result<PathBuf> {
    let complete = |dir: &Path| ["initdb", "pg_ctl"].iter().all(|program| dir.join(program).is_file());
    if let Some(dir) = configured {
        ensure!(complete(dir), "database.bin_dir: {} has no initdb and pg_ctl", dir.display());
        return Ok(dir.to_owned());
    }
    let newest = fs::read_dir(DEBIAN_VERSIONS).into_iter().flatten().flatten();
    let newest = newest.filter_map(|entry| entry.file_name().to_str()?.parse::<u32>().ok()).max();
    // A cluster opens only with the major version that made it.
    let debian = cluster_version.map(str::to_owned).or(newest.map(|version| version.to_string()));
    let debian = debian.map(|version| Path::new(DEBIAN_VERSIONS).join(version).join("bin"));
    let path = env::var_os("PATH").unwrap_or_default();
    debian.into_iter().chain(env::split_paths(&path)).find(|dir| complete(dir)).with_context(|| {
        let package = cluster_version.map_or("postgresql".to_owned(), |version| format!("postgresql-{version}"));
        format!("Postgres is not installed; run `apt install {package}`, or set DATABASE_URL or database.bin_dir")
    })
}
