//! One connection to a runner, for one call.

use std::{fs, io, path::PathBuf, sync::Arc, time::Duration};

use agentwire_protocol::runner::{
    Answer, Call, Hello, VERSION,
    wire::{self, Wire},
};
use serde::de::DeserializeOwned;
use tokio::net::UnixStream;
use uuid::Uuid;

use super::unavailable;
use crate::{
    error::Result,
    keys::{Keys, Purpose},
    state_dir::StateDir,
};

const SOCKETS: &str = "runners";
/// Above the slowest honest answer: a probe's 10 s, or an agent that has to be killed.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(30);

pub type Connection = Wire<UnixStream>;

pub struct Dialer {
    dir: Arc<StateDir>,
    keys: Keys,
}

impl Dialer {
    pub fn new(dir: Arc<StateDir>, keys: Keys) -> io::Result<Self> {
        fs::create_dir_all(dir.join(SOCKETS))?;
        Ok(Self { dir, keys })
    }

    pub(super) fn socket(&self, user: Uuid) -> PathBuf {
        self.dir.short_path(SOCKETS).join(user.to_string())
    }

    pub(super) fn credential(&self, user: Uuid) -> String {
        self.keys.derive(Purpose::Runner, user.as_bytes())
    }

    /// Everyone who has had a runner.
    pub fn users(dir: &StateDir) -> Vec<Uuid> {
        let sockets = fs::read_dir(dir.join(SOCKETS)).into_iter().flatten().flatten();
        sockets.filter_map(|socket| socket.file_name().to_str()?.parse().ok()).collect()
    }

    pub(super) fn known_users(&self) -> Vec<Uuid> {
        Self::users(&self.dir)
    }

    pub async fn is_listening(&self, user: Uuid) -> bool {
        UnixStream::connect(self.socket(user)).await.is_ok()
    }

    /// The answer and the connection, or nothing if the user has no runner.
    pub async fn open<T: DeserializeOwned>(&self, user: Uuid, call: Call) -> Result<Option<(T, Connection)>> {
        let mut connection = match UnixStream::connect(self.socket(user)).await {
            Ok(stream) => wire::wire(stream),
            Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::ConnectionRefused) => {
                return Ok(None);
            }
            Err(error) => return Err(unavailable(error)),
        };
        let exchange = async {
            wire::send(&mut connection, &Hello { version: VERSION, credential: self.credential(user), call }).await?;
            wire::receive::<Answer<T>>(&mut connection).await
        };
        let answer =
            tokio::time::timeout(ANSWER_TIMEOUT, exchange).await.map_err(|_| unavailable("it does not answer"))?;
        Ok(Some((answer.map_err(unavailable)??, connection)))
    }
}
