//! The stored login. Damage control denies agents all of `~/.agentwire` but its settings.

use std::{
    env,
    fs::{self, DirBuilder},
    io::{self, Write},
    os::unix::fs::DirBuilderExt,
    path::PathBuf,
};

use anyhow::Context;
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub struct StoredLogin {
    pub url: String,
    pub token: String,
    pub email: String,
    pub fingerprint: Option<String>,
}

impl StoredLogin {
    pub fn path() -> anyhow::Result<PathBuf> {
        Ok(env::home_dir().context("HOME is not set")?.join(".agentwire/login.json"))
    }

    pub fn read() -> anyhow::Result<Option<Self>> {
        let Ok(path) = Self::path() else { return Ok(None) };
        match fs::read(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            read => {
                let login = serde_json::from_slice(&read.with_context(|| format!("cannot read {}", path.display()))?);
                let damaged = || format!("{} is damaged; delete it and run `agentwire login`", path.display());
                login.ok().with_context(damaged)
            }
        }
    }

    /// Whole or not at all, and never readable by others.
    pub fn write(&self) -> anyhow::Result<()> {
        let path = Self::path()?;
        let write = || {
            let directory = path.parent().expect("the path has a directory");
            DirBuilder::new().recursive(true).mode(0o700).create(directory)?;
            let mut file = tempfile::NamedTempFile::new_in(directory)?;
            file.write_all(&serde_json::to_vec_pretty(self)?)?;
            io::Result::Ok(file.persist(&path)?)
        };
        write().map(drop).with_context(|| format!("cannot write {}", path.display()))
    }

    pub fn remove() -> anyhow::Result<()> {
        let path = Self::path()?;
        fs::remove_file(&path).with_context(|| format!("cannot remove {}", path.display()))
    }
}
