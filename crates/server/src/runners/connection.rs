//! One connection to a runner, for one call: a Unix socket on this host, or TLS to a pod.

use std::{
    fs::{self, File, TryLockError},
    io,
    os::unix::net::UnixListener,
    path::PathBuf,
    sync::Arc,
    time::Duration,
};

use agentwire_protocol::runner::{
    Answer, Call, Hello, VERSION,
    remote::{Dialed, Pods, Remote},
    wire::{self, Wire},
};
use serde::de::DeserializeOwned;
use tokio::net::UnixStream;
use tokio_util::either::Either;
use uuid::Uuid;

use super::unavailable;
use crate::{
    error::Result,
    keys::{Keys, Purpose, random_secret},
    state_dir::StateDir,
};

const SOCKETS: &str = "runners";
/// Tells this data directory from others, even from one that was restored from its backup.
const PLACE_FILE: &str = ".place";
/// Above the slowest honest answer: a probe's 10 s, or an agent that has to be killed.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(30);
const LOCK_PAUSE: Duration = Duration::from_millis(1);

type Transport = Either<UnixStream, Remote>;
pub type Connection = Wire<Transport>;

pub struct Dialer {
    dir: Arc<StateDir>,
    keys: Keys,
    pods: Option<Arc<dyn Pods>>,
}

impl Dialer {
    pub fn new(dir: Arc<StateDir>, keys: Keys, pods: Option<Arc<dyn Pods>>) -> io::Result<Self> {
        fs::create_dir_all(dir.join(SOCKETS))?;
        Ok(Self { dir, keys, pods })
    }

    /// The same for all servers that reach the same runners.
    pub fn place(&self) -> anyhow::Result<Vec<u8>> {
        let place = match &self.pods {
            Some(pods) => pods.place(),
            None => self.dir.read_or_create(PLACE_FILE, || Ok(random_secret()))?,
        };
        Ok(self.keys.sign(Purpose::RunnerPlace, place.as_bytes()))
    }

    fn socket(&self, user: Uuid) -> PathBuf {
        self.dir.short_path(SOCKETS).join(user.to_string())
    }

    pub(super) fn credential(&self, user: Uuid) -> String {
        self.keys.derive(Purpose::Runner, user.as_bytes())
    }

    /// Everyone who has had a runner on this host.
    pub fn users(dir: &StateDir) -> Vec<Uuid> {
        let sockets = fs::read_dir(dir.join(SOCKETS)).into_iter().flatten().flatten();
        sockets.filter_map(|socket| socket.file_name().to_str()?.parse().ok()).collect()
    }

    pub(super) async fn running_users(&self) -> Result<Vec<Uuid>> {
        if let Some(pods) = &self.pods {
            return pods.users().await.map_err(unavailable);
        }
        let mut running = Vec::new();
        for user in Self::users(&self.dir) {
            running.extend(self.may_be_listening(user).await.then_some(user));
        }
        Ok(running)
    }

    /// The socket for a new runner on this host. Nothing if another replica has just made one.
    pub(super) async fn bind(&self, user: Uuid) -> io::Result<Option<UnixListener>> {
        let sockets = File::open(self.dir.join(SOCKETS))?;
        loop {
            match sockets.try_lock() {
                Err(TryLockError::WouldBlock) => tokio::time::sleep(LOCK_PAUSE).await,
                locked => break locked?,
            }
        }
        if self.may_be_listening(user).await {
            return Ok(None);
        }
        // A dead runner's socket stays behind. If it can't be removed, binding says so.
        fs::remove_file(self.socket(user)).ok();
        UnixListener::bind(self.socket(user)).map(Some)
    }

    pub async fn may_be_listening(&self, user: Uuid) -> bool {
        !matches!(self.dial(user).await, Ok(Dialed::Absent(_)))
    }

    async fn dial(&self, user: Uuid) -> Result<Dialed<Transport>> {
        if let Some(pods) = &self.pods {
            return Ok(match pods.dial(user).await.map_err(unavailable)? {
                Dialed::Open(stream) => Dialed::Open(Either::Right(stream)),
                Dialed::Absent(cause) => Dialed::Absent(cause),
            });
        }
        match UnixStream::connect(self.socket(user)).await {
            Ok(stream) => Ok(Dialed::Open(Either::Left(stream))),
            Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::ConnectionRefused) => {
                Ok(Dialed::Absent(None))
            }
            Err(error) => Err(unavailable(error)),
        }
    }

    /// The answer and the connection, if the user has a runner.
    pub async fn open<T: DeserializeOwned>(&self, user: Uuid, call: Call) -> Result<Dialed<(T, Connection)>> {
        let mut connection = match self.dial(user).await? {
            Dialed::Open(stream) => wire::wire(stream),
            Dialed::Absent(cause) => return Ok(Dialed::Absent(cause)),
        };
        let exchange = async {
            wire::send(&mut connection, &Hello { version: VERSION, credential: self.credential(user), call }).await?;
            wire::receive::<Answer<T>>(&mut connection).await
        };
        let answer =
            tokio::time::timeout(ANSWER_TIMEOUT, exchange).await.map_err(|_| unavailable("it does not answer"))?;
        Ok(Dialed::Open((answer.map_err(unavailable)??, connection)))
    }
}
