//! Web Push: a message that only the browser can read (RFC 8291), from a server that names itself (RFC 8292).

use agentwire_protocol::api::PushKeys;
use anyhow::Context;
use aws_lc_rs::signature::{ECDSA_P256_SHA256_FIXED_SIGNING, EcdsaKeyPair};
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use chrono::{TimeDelta, Utc};
use jsonwebtoken::{Algorithm, EncodingKey, Header};
use serde_json::json;
use url::Url;
use web_push_native::{
    Auth,
    p256::{PublicKey, SecretKey, elliptic_curve::sec1::ToEncodedPoint},
};

use super::{note::Note, outbound::Letter};
use crate::{
    error::{Error, Result},
    keys::{Keys, Purpose},
    state_dir::StateDir,
};

const KEY_FILE: &str = "vapid.key";
/// Half of what push services accept, so that a clock may be off.
const SIGNATURE_LIFE: TimeDelta = TimeDelta::hours(12);

/// The key pair that browsers tie their subscriptions to.
pub struct Vapid {
    private_key: EncodingKey,
    pub public_key: String,
}

impl Vapid {
    /// The first key derives from the server's secret, so that replicas which share that also share this.
    pub fn load(dir: &StateDir, keys: &Keys) -> anyhow::Result<Self> {
        let text = dir.read_or_create(KEY_FILE, || Ok(keys.derive(Purpose::VapidKey, &[])))?;
        Self::parse(&text)
            .with_context(|| format!("{} is damaged; restore it from a backup", dir.join(KEY_FILE).display()))
    }

    fn parse(text: &str) -> Option<Self> {
        let scalar = decode(text)?;
        let point = SecretKey::from_slice(&scalar).ok()?.public_key().to_encoded_point(false);
        let pair =
            EcdsaKeyPair::from_private_key_and_public_key(&ECDSA_P256_SHA256_FIXED_SIGNING, &scalar, point.as_bytes());
        let private_key = EncodingKey::from_ec_der(pair.ok()?.to_pkcs8v1().ok()?.as_ref());
        Some(Self { private_key, public_key: BASE64_URL_SAFE_NO_PAD.encode(point) })
    }

    pub fn letter(&self, url: Url, keys: &PushKeys, contact: &str, note: &Note) -> Result<Letter> {
        let (browser_key, auth) = browser_keys(keys)?;
        let message = serde_json::to_vec(&note.message).map_err(Error::internal)?;
        let body = web_push_native::encrypt(message, &browser_key, &auth).map_err(Error::internal)?;
        let (audience, expiry) = (url.origin().ascii_serialization(), Utc::now() + SIGNATURE_LIFE);
        let claims = json!({"aud": audience, "exp": expiry.timestamp(), "sub": contact});
        let token = jsonwebtoken::encode(&Header::new(Algorithm::ES256), &claims, &self.private_key);
        let headers = vec![
            ("authorization", format!("vapid t={}, k={}", token.map_err(Error::internal)?, self.public_key)),
            ("content-encoding", "aes128gcm".to_owned()),
            ("content-type", "application/octet-stream".to_owned()),
            ("ttl", note.worth_keeping.num_seconds().max(0).to_string()),
            // Anything less waits until a dozing phone wakes by itself.
            ("urgency", if note.is_urgent() { "high" } else { "normal" }.to_owned()),
        ];
        Ok(Letter { url, headers, body })
    }
}

pub fn browser_keys(keys: &PushKeys) -> Result<(PublicKey, Auth)> {
    let key = decode(&keys.p256dh).and_then(|point| PublicKey::from_sec1_bytes(&point).ok());
    let auth = decode(&keys.auth).and_then(|secret| <[u8; 16]>::try_from(secret).ok());
    Ok((
        key.ok_or_else(|| Error::invalid("keys.p256dh must be a P-256 public key in base64url."))?,
        auth.ok_or_else(|| Error::invalid("keys.auth must be 16 bytes in base64url."))?.into(),
    ))
}

/// Push services want someone to write to, and Apple's refuses an address that cannot be real.
pub fn public_contact(public_url: Option<&Url>) -> Option<String> {
    let is_public = |name: &str| name.contains('.') && !name.ends_with(".local") && !name.ends_with(".localhost");
    public_url.filter(|url| url.scheme() == "https" && url.domain().is_some_and(is_public)).map(Url::to_string)
}

fn decode(text: &str) -> Option<Vec<u8>> {
    BASE64_URL_SAFE_NO_PAD.decode(text.trim().trim_end_matches('=')).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_public_https_name_serves_as_the_contact() {
        let contact = |url: &str| public_contact(Some(&url.parse().unwrap()));
        assert_eq!(contact("https://example.com/agents").as_deref(), Some("https://example.com/agents"));
        for url in ["http://example.com", "https://localhost", "https://box.local", "https://192.0.2.1"] {
            assert_eq!(contact(url), None, "{url}");
        }
    }
}
