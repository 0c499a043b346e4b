//! Checks that an ID token is the provider's, for us, and from this very sign-in.

use jsonwebtoken::{AlgorithmFamily, DecodingKey, Validation, jwk::Jwk};

use super::{
    admission::{Claims, GOOGLE},
    refused,
};
use crate::{error::Result, settings::Oidc};

pub fn verify(token: &str, keys: &[Jwk], oidc: &Oidc, nonce: &str) -> Result<Claims> {
    let invalid = |cause: &str| refused(format!("The provider's ID token is not valid: {cause}."));
    let header = jsonwebtoken::decode_header(token).map_err(|_| invalid("it is not a signed JWT"))?;
    let mut validation = Validation::new(header.alg);
    // Google may leave the scheme out.
    validation
        .set_issuer(&[oidc.issuer.as_str(), if oidc.issuer == GOOGLE { "accounts.google.com" } else { &oidc.issuer }]);
    validation.set_audience(&[&oidc.client_id]);
    validation.set_required_spec_claims(&["iss", "aud", "sub", "exp"]);
    validation.validate_nbf = true;

    let mut outcome = Err(invalid("none of the provider's public keys signed it"));
    let named = keys.iter().filter(|key| header.kid.is_none() || key.common.key_id == header.kid);
    for key in named.filter_map(|key| DecodingKey::from_jwk(key).ok()) {
        // A published key that is also the signing secret would let anyone sign.
        if key.family() != AlgorithmFamily::Hmac && outcome.is_err() {
            let decoded = jsonwebtoken::decode::<Claims>(token, &key, &validation);
            outcome = decoded.map(|token| token.claims).map_err(|error| invalid(&error.to_string()));
        }
    }
    let claims = outcome?;
    if claims.get("nonce").is_none_or(|found| found != nonce) {
        return Err(invalid("it is from another sign-in"));
    }
    if claims.get("azp").is_some_and(|party| *party != oidc.client_id) {
        return Err(invalid("it was made for another client"));
    }
    Ok(claims)
}

#[cfg(test)]
mod tests {
    use aws_lc_rs::signature::{ECDSA_P256_SHA256_FIXED_SIGNING, EcdsaKeyPair, KeyPair};
    use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
    use jsonwebtoken::{Algorithm, EncodingKey, Header, encode, get_current_timestamp};
    use serde_json::{Value, json};

    use super::*;

    fn key_pair() -> (EncodingKey, Jwk) {
        let pair = EcdsaKeyPair::generate(&ECDSA_P256_SHA256_FIXED_SIGNING).unwrap();
        let (x, y) = pair.public_key().as_ref()[1..].split_at(32);
        let [x, y] = [x, y].map(|part| BASE64_URL_SAFE_NO_PAD.encode(part));
        let public = serde_json::from_value(json!({"kty": "EC", "crv": "P-256", "x": x, "y": y})).unwrap();
        (EncodingKey::from_ec_der(pair.to_pkcs8v1().unwrap().as_ref()), public)
    }

    #[test]
    fn only_the_providers_token_for_this_client_and_sign_in_passes() {
        let oidc = Oidc { issuer: "https://id.example.com".into(), client_id: "us".into(), ..Oidc::default() };
        let now = get_current_timestamp();
        let good = json!({"iss": oidc.issuer, "aud": ["us"], "sub": "1", "exp": now + 60, "nonce": "n"});
        let ((private, public), (foreign, retired)) = (key_pair(), key_pair());
        let signed = |claims: &Value, key| encode(&Header::new(Algorithm::ES256), claims, key).unwrap();
        let passes = |token: &str, keys: &[Jwk]| verify(token, keys, &oidc, "n").is_ok();
        assert!(passes(&signed(&good, &private), &[retired, public.clone()]));

        let keys = [public];
        assert!(!passes(&signed(&good, &foreign), &keys));
        for (claim, value) in [
            ("iss", json!("https://other.example.com")),
            ("iss", json!("id.example.com")),
            ("aud", json!("them")),
            ("azp", json!("them")),
            ("exp", json!(now - 600)),
            ("nbf", json!(now + 600)),
            ("nonce", json!("m")),
        ] {
            let mut claims = good.clone();
            claims[claim] = value;
            assert!(!passes(&signed(&claims, &private), &keys), "a wrong {claim}");
        }
        let mut googles = good.clone();
        googles["iss"] = "accounts.google.com".into();
        let google = Oidc { issuer: GOOGLE.into(), client_id: "us".into(), ..Oidc::default() };
        assert!(verify(&signed(&googles, &private), &keys, &google, "n").is_ok());
        for claim in ["iss", "aud", "sub", "exp", "nonce"] {
            let mut claims = good.clone();
            claims.as_object_mut().unwrap().remove(claim);
            assert!(!passes(&signed(&claims, &private), &keys), "no {claim}");
        }

        let [header, body] =
            [json!({"alg": "none"}), good.clone()].map(|part| BASE64_URL_SAFE_NO_PAD.encode(part.to_string()));
        assert!(!passes(&format!("{header}.{body}."), &keys));
        let secret = [7; 32];
        let shared = serde_json::from_value(json!({"kty": "oct", "k": BASE64_URL_SAFE_NO_PAD.encode(secret)})).unwrap();
        let token = encode(&Header::new(Algorithm::HS256), &good, &EncodingKey::from_secret(&secret).unwrap()).unwrap();
        assert!(!passes(&token, &[shared]));
    }
}
