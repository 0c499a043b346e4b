//! A destination's address and keys, which the database holds sealed.

use agentwire_protocol::api::{PushKeys, Timestamp};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::{
    error::{Error, Result},
    keys::Keys,
};

#[derive(Clone, Serialize, Deserialize)]
pub struct Target {
    pub url: String,
    pub proof: Proof,
}

/// What a message needs for its receiver to accept it.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Proof {
    Push(PushKeys),
    Ntfy { token: Option<String> },
    Webhook(Secrets),
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Secrets {
    pub current: String,
    /// The one before it, and until when it signs too.
    pub former: Option<(String, Timestamp)>,
}

impl Target {
    pub fn seal(&self, keys: &Keys, owner: Uuid) -> Result<Vec<u8>> {
        let text = serde_json::to_string(self).map_err(Error::internal)?;
        keys.seal(&label(owner), &text).map_err(Error::internal)
    }

    /// Nothing if it was sealed under another server key.
    pub fn unseal(keys: &Keys, owner: Uuid, sealed: &[u8]) -> Option<Self> {
        serde_json::from_str(&keys.unseal(&label(owner), sealed).ok()?).ok()
    }
}

fn label(owner: Uuid) -> Vec<u8> {
    [b"destination of ".as_slice(), owner.as_bytes()].concat()
}
