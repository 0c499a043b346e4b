//! The two tokens of a login: a short JWT, and a refresh token that rotates.

use chrono::Utc;
use jsonwebtoken::{Algorithm, DecodingKey, EncodingKey, Header, Validation};
use serde::{Deserialize, Serialize};
use subtle::ConstantTimeEq;
use uuid::Uuid;

use crate::{
    error::{Error, Result},
    keys::{Keys, Purpose},
};

#[derive(Serialize, Deserialize)]
struct Claims {
    sub: Uuid,
    /// The login, which is looked up on every request so that revoking it takes effect at once.
    sid: Uuid,
    exp: i64,
}

pub struct LoginTokens {
    encoding: EncodingKey,
    decoding: DecodingKey,
    validation: Validation,
}

impl LoginTokens {
    pub fn new(keys: &Keys) -> anyhow::Result<Self> {
        let secret = keys.sign(Purpose::AccessTokenKey, &[]);
        let mut validation = Validation::new(Algorithm::HS256);
        validation.leeway = 0;
        Ok(Self {
            encoding: EncodingKey::from_secret(&secret)?,
            decoding: DecodingKey::from_secret(&secret)?,
            validation,
        })
    }

    pub fn issue_access(&self, user: Uuid, login: Uuid, seconds: u32) -> Result<String> {
        let claims = Claims { sub: user, sid: login, exp: Utc::now().timestamp() + i64::from(seconds) };
        jsonwebtoken::encode(&Header::new(Algorithm::HS256), &claims, &self.encoding).map_err(Error::internal)
    }

    /// The login that a valid access token belongs to.
    pub fn verify_access(&self, token: &str) -> Option<Uuid> {
        jsonwebtoken::decode::<Claims>(token, &self.decoding, &self.validation).ok().map(|token| token.claims.sid)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RefreshToken {
    pub login: Uuid,
    pub generation: i32,
}

impl RefreshToken {
    pub fn encode(self, keys: &Keys) -> String {
        let claim = format!("{}.{}", self.login, self.generation);
        format!("{claim}.{}", keys.derive(Purpose::RefreshToken, claim.as_bytes()))
    }

    pub fn verify(keys: &Keys, text: &str) -> Option<Self> {
        let mut parts = text.split('.');
        let token = Self { login: parts.next()?.parse().ok()?, generation: parts.next()?.parse().ok()? };
        bool::from(token.encode(keys).as_bytes().ct_eq(text.as_bytes())).then_some(token)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tokens_pass_only_unchanged_and_under_their_own_key() {
        let (keys, other_keys) = (Keys::new(&[1; 32]), Keys::new(&[2; 32]));
        let refresh = RefreshToken { login: Uuid::new_v4(), generation: 3 };
        let text = refresh.encode(&keys);
        assert_eq!(RefreshToken::verify(&keys, &text), Some(refresh));
        assert_eq!(RefreshToken::verify(&keys, &text.replace(".3.", ".4.")), None);
        assert_eq!(RefreshToken::verify(&other_keys, &text), None);

        let tokens = LoginTokens::new(&keys).unwrap();
        let access = tokens.issue_access(Uuid::new_v4(), refresh.login, 60).unwrap();
        assert_eq!(tokens.verify_access(&access), Some(refresh.login));
        assert_eq!(LoginTokens::new(&other_keys).unwrap().verify_access(&access), None);
    }
}
