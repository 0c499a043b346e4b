//! Sign-in through an OpenID Connect provider: the authorization code flow, with PKCE.
//!
//! Nothing is cached. Sign-ins are rare, and the provider's new keys and addresses then apply at once.

mod admission;
mod id_token;
mod provider;

use agentwire_protocol::api::Timestamp;
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use chrono::{TimeDelta, Utc};
use serde::{Deserialize, Serialize};
use subtle::ConstantTimeEq;
use uuid::Uuid;

pub use self::admission::Visitor;
use self::provider::Provider;
use crate::{
    error::{Code, Error, Result},
    keys::{Keys, hash_secret, random_secret},
    settings::Oidc,
};

/// The portal's page that the provider sends people back to.
const RETURN_PATH: &str = "/sign-in/sso";
/// Time to find a password and a second factor.
pub const FLOW_LIFE: TimeDelta = TimeDelta::minutes(15);
const FLOW_LABEL: &[u8] = b"single sign-on";

/// One sign-in under way. The browser keeps it, sealed, so any replica can finish it and no other browser can.
#[derive(Serialize, Deserialize)]
pub struct Flow {
    state: String,
    nonce: String,
    verifier: String,
    expires_at: Timestamp,
    /// The login whose account the identity is to be connected to.
    pub connecting: Option<Uuid>,
}

impl Flow {
    pub fn new(connecting: Option<Uuid>) -> Self {
        let (state, nonce, verifier) = (random_secret(), random_secret(), random_secret());
        Self { state, nonce, verifier, expires_at: Utc::now() + FLOW_LIFE, connecting }
    }

    pub fn seal(&self, keys: &Keys) -> anyhow::Result<String> {
        Ok(BASE64_URL_SAFE_NO_PAD.encode(keys.seal(FLOW_LABEL, &serde_json::to_string(self)?)?))
    }

    /// The flow, if it is the one that `state` names and there is still time.
    pub fn open(keys: &Keys, sealed: &str, state: &str) -> Option<Self> {
        let text = keys.unseal(FLOW_LABEL, &BASE64_URL_SAFE_NO_PAD.decode(sealed).ok()?).ok()?;
        let flow: Self = serde_json::from_str(&text).ok()?;
        (bool::from(flow.state.as_bytes().ct_eq(state.as_bytes())) && flow.expires_at > Utc::now()).then_some(flow)
    }

    /// The provider's page for this sign-in.
    pub async fn authorization_url(&self, oidc: &Oidc, server_url: &str) -> Result<String> {
        let mut url = Provider::discover(oidc).await?.authorization_endpoint()?;
        url.query_pairs_mut().extend_pairs([
            ("response_type", "code"),
            ("client_id", &oidc.client_id),
            ("redirect_uri", &format!("{server_url}{RETURN_PATH}")),
            ("scope", &oidc.scopes.join(" ")),
            ("state", &self.state),
            ("nonce", &self.nonce),
            ("code_challenge", &BASE64_URL_SAFE_NO_PAD.encode(hash_secret(&self.verifier))),
            ("code_challenge_method", "S256"),
        ]);
        Ok(url.into())
    }

    /// Who signed in, if the server's rules let them.
    pub async fn finish(&self, oidc: &Oidc, server_url: &str, code: &str) -> Result<Visitor> {
        let provider = Provider::discover(oidc).await?;
        let redirect_uri = format!("{server_url}{RETURN_PATH}");
        let (tokens, keys) = tokio::try_join!(provider.redeem(code, &self.verifier, &redirect_uri), provider.keys())?;
        let mut claims = id_token::verify(&tokens.id_token, &keys, oidc, &self.nonce)?;
        if admission::lacks_claims(oidc, &claims)
            && let Some(more) = provider.user_info(&tokens.access_token).await?
        {
            admission::complete(&mut claims, more)?;
        }
        admission::admit(oidc, &claims)
    }
}

pub fn refused(detail: impl Into<String>) -> Error {
    Error::new(Code::SsoRefused, detail)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flow_opens_only_with_its_key_and_state_and_in_time() {
        let (keys, flow) = (Keys::new(&[1; 32]), Flow::new(None));
        let sealed = flow.seal(&keys).unwrap();
        assert_eq!(Flow::open(&keys, &sealed, &flow.state).unwrap().verifier, flow.verifier);
        assert!(Flow::open(&keys, &sealed, &Flow::new(None).state).is_none());
        assert!(Flow::open(&Keys::new(&[2; 32]), &sealed, &flow.state).is_none());

        let late = Flow { expires_at: Utc::now(), ..flow };
        assert!(Flow::open(&keys, &late.seal(&keys).unwrap(), &late.state).is_none());
    }
}
