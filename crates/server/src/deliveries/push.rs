//! Web Push: a message that only the browser can read (RFC 8291), from a server that names itself (RFC 8292).

use std::{collections::HashMap, sync::Mutex};

use agentwire_protocol::api::{PushKeys, Timestamp};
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
/// Apple asks for a new signature no more than once an hour.
const SIGNATURE_REUSE: TimeDelta = TimeDelta::hours(2);
/// There are a handful of push services, but users supply the addresses.
const MAX_SIGNATURES: usize = 256;

/// The key pair that browsers tie their subscriptions to.
pub struct Vapid {
    private_key: EncodingKey,
    pub public_key: String,
    /// By push service and contact, each with its time of signing.
    signatures: Mutex<HashMap<[String; 2], (String, Timestamp)>>,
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
        Some(Self { private_key, public_key: BASE64_URL_SAFE_NO_PAD.encode(point), signatures: Mutex::default() })
    }

    pub fn letter(&self, url: Url, keys: &PushKeys, contact: &str, note: &Note) -> Result<Letter> {
        let (browser_key, auth) = browser_keys(keys)?;
        let message = serde_json::to_vec(&note.message).map_err(Error::internal)?;
        let body = web_push_native::encrypt(message, &browser_key, &auth).map_err(Error::internal)?;
        let token = self.signature(&url, contact, Utc::now())?;
        let headers = vec![
            ("authorization", format!("vapid t={token}, k={}", self.public_key)),
            ("content-encoding", "aes128gcm".to_owned()),
            ("content-type", "application/octet-stream".to_owned()),
            // Microsoft's service refuses 0.
            ("ttl", note.worth_keeping.num_seconds().max(1).to_string()),
            // Anything less waits until a dozing phone wakes by itself.
            ("urgency", if note.is_urgent() { "high" } else { "normal" }.to_owned()),
        ];
        Ok(Letter { url, headers, body })
    }

    fn signature(&self, url: &Url, contact: &str, now: Timestamp) -> Result<String> {
        let parties = [url.origin().ascii_serialization(), contact.to_owned()];
        let mut known = self.signatures.lock().expect("nothing panics while it holds them");
        known.retain(|_, (_, signed_at)| now - *signed_at < SIGNATURE_REUSE);
        if let Some((token, _)) = known.get(&parties) {
            return Ok(token.clone());
        }
        let claims = json!({"aud": parties[0], "exp": (now + SIGNATURE_LIFE).timestamp(), "sub": contact});
        let token = jsonwebtoken::encode(&Header::new(Algorithm::ES256), &claims, &self.private_key)
            .map_err(Error::internal)?;
        if known.len() < MAX_SIGNATURES {
            known.insert(parties, (token.clone(), now));
        }
        Ok(token)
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

    fn vapid() -> Vapid {
        Vapid::parse(&BASE64_URL_SAFE_NO_PAD.encode([7; 32])).unwrap()
    }

    #[test]
    fn a_service_gets_one_signature_for_over_an_hour() {
        let (vapid, start) = (vapid(), Utc::now());
        let signed = |url: &str, minutes| {
            vapid.signature(&url.parse().unwrap(), "mailto:a@example.com", start + TimeDelta::minutes(minutes)).unwrap()
        };
        let first = signed("https://push.example.com/a", 0);
        assert_eq!(signed("https://push.example.com/b", 61), first);
        assert_ne!(signed("https://push.example.org/a", 61), first);
        assert_ne!(signed("https://push.example.com/a", 6 * 60), first);
    }

    #[test]
    fn a_request_in_its_last_second_still_has_a_time_to_live() {
        let vapid = vapid();
        let keys = PushKeys { p256dh: vapid.public_key.clone(), auth: BASE64_URL_SAFE_NO_PAD.encode([1; 16]) };
        let message = serde_json::from_value(json!({"title": "", "body": "", "path": "/"})).unwrap();
        let note = Note { worth_keeping: TimeDelta::milliseconds(900), ..Note::of_message(message) };
        let letter = vapid.letter("https://push.example.com/a".parse().unwrap(), &keys, "", &note).unwrap();
        assert!(letter.headers.contains(&("ttl", "1".to_owned())));
    }

    #[test]
    fn only_a_public_https_name_serves_as_the_contact() {
        let contact = |url: &str| public_contact(Some(&url.parse().unwrap()));
        assert_eq!(contact("https://example.com/agents").as_deref(), Some("https://example.com/agents"));
        for url in ["http://example.com", "https://localhost", "https://box.local", "https://192.0.2.1"] {
            assert_eq!(contact(url), None, "{url}");
        }
    }
}
