//! argon2id, off the async threads.

use std::sync::Arc;

use argon2::{
    Argon2,
    password_hash::{PasswordHasher, PasswordVerifier, phc::PasswordHash},
};
use tokio::sync::Semaphore;

use crate::error::{Error, Result};

/// Each hash takes 19 MiB and a core, which terminals need more.
const CONCURRENT_HASHES: usize = 2;

pub struct Passwords {
    slots: Arc<Semaphore>,
}

impl Default for Passwords {
    fn default() -> Self {
        Self { slots: Arc::new(Semaphore::new(CONCURRENT_HASHES)) }
    }
}

impl Passwords {
    pub async fn hash(&self, password: String) -> Result<String> {
        let hash = self.run(move || Argon2::default().hash_password(password.as_bytes())).await?;
        Ok(hash.map_err(Error::internal)?.to_string())
    }

    /// Takes as long without a stored hash, so that the time does not tell which emails have an account.
    pub async fn verify(&self, password: String, stored: Option<&str>) -> Result<bool> {
        let Some(stored) = stored else {
            return self.hash(password).await.map(|_| false);
        };
        let stored = PasswordHash::new(stored).map_err(Error::internal)?;
        self.run(move || Argon2::default().verify_password(password.as_bytes(), &stored).is_ok()).await
    }

    async fn run<T: Send + 'static>(&self, work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
        let slot = self.slots.clone().acquire_owned().await.map_err(Error::internal)?;
        // The slot moves with the work, which goes on even if the caller hangs up.
        Ok(tokio::task::spawn_blocking(move || (work(), slot).0).await?)
    }
}
