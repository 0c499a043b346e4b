//! Everything that is signed or sealed. All keys derive from one secret, which never enters Postgres.

use std::{fs, path::Path};

use anyhow::{Context, ensure};
use aws_lc_rs::{digest, hmac};
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use chacha20poly1305::{
    XChaCha20Poly1305, XNonce,
    aead::{Aead, Generate, KeyInit, Payload},
};

use crate::state_dir::StateDir;

pub const SECRET_FILE: &str = "secret.key";
const SECRET_BYTES: usize = 32;
/// The first byte of a sealed value, so that the key or the cipher can change.
const SEAL_VERSION: u8 = 1;
const NONCE_BYTES: usize = 24;

/// Keeps a signature made for one use from passing for another.
#[derive(Clone, Copy)]
#[repr(u8)]
pub enum Purpose {
    AccessTokenKey = 1,
    SealingKey = 2,
    RefreshToken = 3,
    ApiToken = 4,
    Link = 5,
    Runner = 6,
    RequestFingerprint = 7,
    VapidKey = 8,
    RunnerPlace = 20,
    RunnerAuthority = 21,
}

#[derive(Clone)]
pub struct Keys {
    root: hmac::Key,
}

impl Keys {
    pub fn load(dir: &StateDir) -> anyhow::Result<Self> {
        let text = dir.read_or_create(SECRET_FILE, || Ok(random_secret()))?;
        let secret = decode(&text);
        let path = dir.join(SECRET_FILE);
        ensure!(secret.len() == SECRET_BYTES, "{} is damaged; restore it from a backup", path.display());
        Ok(Self::new(&secret))
    }

    pub fn new(secret: &[u8]) -> Self {
        Self { root: hmac::Key::new(hmac::HMAC_SHA256, secret) }
    }

    pub fn sign(&self, purpose: Purpose, message: &[u8]) -> Vec<u8> {
        let mut context = hmac::Context::with_key(&self.root);
        context.update(&[purpose as u8]);
        context.update(message);
        context.sign().as_ref().to_vec()
    }

    /// A secret that can be made again, for a retried call or on another replica, without being stored.
    pub fn derive(&self, purpose: Purpose, message: &[u8]) -> String {
        BASE64_URL_SAFE_NO_PAD.encode(self.sign(purpose, message))
    }

    /// `label` says whose value it is, so that a sealed value cannot be moved to another row.
    pub fn seal(&self, label: &[u8], value: &str) -> anyhow::Result<Vec<u8>> {
        let nonce = XNonce::generate();
        let sealed = self.cipher()?.encrypt(&nonce, Payload { msg: value.as_bytes(), aad: label })?;
        Ok([&[SEAL_VERSION][..], &nonce, &sealed].concat())
    }

    pub fn unseal(&self, label: &[u8], sealed: &[u8]) -> anyhow::Result<String> {
        let (nonce, msg) = sealed
            .strip_prefix(&[SEAL_VERSION])
            .and_then(<[u8]>::split_first_chunk::<NONCE_BYTES>)
            .context("not sealed")?;
        Ok(String::from_utf8(self.cipher()?.decrypt(nonce.into(), Payload { msg, aad: label })?)?)
    }

    fn cipher(&self) -> anyhow::Result<XChaCha20Poly1305> {
        Ok(XChaCha20Poly1305::new_from_slice(&self.sign(Purpose::SealingKey, &[]))?)
    }
}

/// Either alphabet of Base64, padded or not.
fn decode(text: &str) -> Vec<u8> {
    let url_safe = text.trim().trim_end_matches('=').replace('+', "-").replace('/', "_");
    BASE64_URL_SAFE_NO_PAD.decode(url_safe).unwrap_or_default()
}

/// What the certificates between servers and pods derive from.
pub fn authority_seed(key_file: &Path) -> anyhow::Result<Vec<u8>> {
    let name = key_file.display();
    let secret = decode(&fs::read_to_string(key_file).with_context(|| format!("cannot read {name}"))?);
    ensure!(secret.len() == SECRET_BYTES, "{name} must hold 32 bytes in Base64, as `openssl rand -base64 32` prints");
    Ok(Keys::new(&secret).sign(Purpose::RunnerAuthority, &[]))
}

/// Makes a file that all replicas have the secret of this directory. It is never copied to a disk.
pub fn adopt_key_file(state_dir: &Path, key_file: &Path) -> anyhow::Result<()> {
    let own = state_dir.join(SECRET_FILE);
    if own.is_symlink() {
        fs::remove_file(&own)?;
    }
    match fs::read_to_string(&own) {
        Ok(text) if decode(&text) == decode(&fs::read_to_string(key_file)?) => Ok(()),
        Ok(_) => {
            anyhow::bail!("{} is another secret than {}; use that one, or remove it", own.display(), key_file.display())
        }
        Err(_) => Ok(std::os::unix::fs::symlink(key_file, own)?),
    }
}

pub fn random_secret() -> String {
    BASE64_URL_SAFE_NO_PAD.encode(<[u8; SECRET_BYTES]>::generate())
}

/// How a token or link is stored. They are long and random, so a fast hash is enough.
pub fn hash_secret(secret: &str) -> Vec<u8> {
    digest::digest(&digest::SHA256, secret.as_bytes()).as_ref().to_vec()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sealed_value_opens_only_with_its_key_and_label() {
        let keys = Keys::new(&[1; 32]);
        let sealed = keys.seal(b"a:KEY", "value").unwrap();
        assert_eq!(keys.unseal(b"a:KEY", &sealed).unwrap(), "value");
        assert!(keys.unseal(b"b:KEY", &sealed).is_err());
        assert!(Keys::new(&[2; 32]).unseal(b"a:KEY", &sealed).is_err());
        assert!(keys.unseal(b"a:KEY", &sealed[..10]).is_err());
    }

    #[test]
    fn purposes_do_not_share_secrets() {
        let keys = Keys::new(&[1; 32]);
        assert_ne!(keys.derive(Purpose::ApiToken, b"id"), keys.derive(Purpose::Runner, b"id"));
    }
}
