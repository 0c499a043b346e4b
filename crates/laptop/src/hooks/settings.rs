//! Changing a person's own settings file so that the change can be undone to the byte.

use std::{fs, io, path::PathBuf};

use agentwire_agents::{Relay, Standing};
use agentwire_runner::{if_present, replace_file};
use anyhow::{Context, anyhow};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::MARKER;
use crate::session::{environment, home, own_path};

/// Within what file systems take.
const MAX_UNDO_NAME_BYTES: usize = 200;

pub struct Settings {
    standing: &'static Standing,
    pub path: PathBuf,
    /// Absent if there is no such file.
    text: Option<String>,
    value: Value,
    undo_file: PathBuf,
}

/// It is of use only while the file still is as it was left.
#[derive(Serialize, Deserialize)]
struct Undo {
    before: Option<String>,
    after: String,
}

impl Settings {
    pub fn open(agent_type: &str, standing: &'static Standing) -> anyhow::Result<Self> {
        let path = (standing.settings_file)(&home()?, &environment());
        let text = if_present(fs::read_to_string(&path)).with_context(|| format!("cannot read {}", path.display()))?;
        let value = match text.as_deref().map(|text| text.trim_start_matches('\u{feff}').trim()) {
            None | Some("") => json!({}),
            Some(text) => serde_json::from_str(text)
                .with_context(|| format!("{} is not JSON, and was left as it is", path.display()))?,
        };
        // A person may have several, as for work and for home.
        let which = path.to_string_lossy().replace('/', "%");
        let which = &which[which.ceil_char_boundary(which.len().saturating_sub(MAX_UNDO_NAME_BYTES))..];
        let undo_file = own_path(&format!("undo/{agent_type}{which}"))?;
        Ok(Self { standing, path, text, value, undo_file })
    }

    pub fn has_hooks(&self) -> bool {
        self.without_hooks() != self.value
    }

    pub fn obstacle(&self) -> Option<&'static str> {
        (self.standing.obstacle)(&self.value)
    }

    /// Whether it has all of these hooks and no others of ours.
    pub fn holds(&self, relay: &Relay) -> bool {
        (self.standing.holds)(&self.value, relay)
    }

    pub fn install(&self, relay: &Relay) -> anyhow::Result<()> {
        let mut value = self.without_hooks();
        let refused = |fault| anyhow!("{} was left as it is: {fault}", self.path.display());
        (self.standing.add)(&mut value, relay).map_err(refused)?;
        let undo = Undo { before: self.original()?, after: pretty(&value)? };
        replace_file(&self.undo_file, &serde_json::to_vec(&undo)?).context("cannot save a copy of the settings")?;
        self.write(Some(&undo.after))
    }

    pub fn uninstall(&self) -> anyhow::Result<()> {
        if self.has_hooks() {
            self.write(self.original()?.as_deref())?;
        }
        Ok(if_present(fs::remove_file(&self.undo_file)).map(drop)?)
    }

    fn without_hooks(&self) -> Value {
        let mut value = self.value.clone();
        (self.standing.remove)(&mut value, &MARKER);
        value
    }

    /// The file as it would be had our hooks never been there. What the person has changed since stays.
    fn original(&self) -> anyhow::Result<Option<String>> {
        if !self.has_hooks() {
            return Ok(self.text.clone());
        }
        let undo = fs::read(&self.undo_file).ok().and_then(|json| serde_json::from_slice::<Undo>(&json).ok());
        match undo.filter(|undo| self.text.as_ref() == Some(&undo.after)) {
            Some(undo) => Ok(undo.before),
            None => pretty(&self.without_hooks()).map(Some),
        }
    }

    /// Whole or not at all, through a link, and with the permissions that the file has.
    fn write(&self, text: Option<&str>) -> anyhow::Result<()> {
        let write = || {
            let real = match if_present(self.path.canonicalize())? {
                None if self.path.is_symlink() => return Err(io::Error::other("it is a link that leads nowhere")),
                real => real.unwrap_or_else(|| self.path.clone()),
            };
            let text = match text {
                // The file that we made has been moved since, and the link must not be left leading nowhere.
                None if self.path.is_symlink() => "{}\n",
                None => return fs::remove_file(real),
                Some(text) => text,
            };
            let permissions = if_present(fs::metadata(&real))?.map(|file| file.permissions());
            real.parent().map(fs::create_dir_all).transpose()?;
            replace_file(&real, text.as_bytes())?;
            permissions.map_or(Ok(()), |permissions| fs::set_permissions(&real, permissions))
        };
        write().with_context(|| format!("cannot write {}", self.path.display()))
    }
}

fn pretty(value: &Value) -> anyhow::Result<String> {
    Ok(serde_json::to_string_pretty(value)? + "\n")
}
