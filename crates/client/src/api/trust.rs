//! Which certificate is accepted: one that the system trusts, or the one whose fingerprint the user gave.

use std::{
    fmt,
    str::FromStr,
    sync::{Arc, OnceLock},
};

use aws_lc_rs::digest;
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, Error, OtherError, SignatureScheme,
    client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
    crypto::{self, CryptoProvider},
    pki_types::{CertificateDer, ServerName, UnixTime},
};

/// The SHA-256 of a certificate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fingerprint([u8; digest::SHA256_OUTPUT_LEN]);

impl Fingerprint {
    pub fn of(certificate: &[u8]) -> Self {
        Self(digest::digest(&digest::SHA256, certificate).as_ref().try_into().expect("the length of a SHA-256"))
    }
}

impl fmt::Display for Fingerprint {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0.map(|byte| format!("{byte:02X}")).join(":"))
    }
}

impl FromStr for Fingerprint {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let digits: Option<Vec<u32>> = text.trim().chars().filter(|&c| c != ':').map(|c| c.to_digit(16)).collect();
        let pairs = digits.as_deref().filter(|digits| digits.len() % 2 == 0).unwrap_or_default().chunks(2);
        let bytes: Vec<u8> = pairs.map(|pair| (pair[0] * 16 + pair[1]) as u8).collect();
        bytes.try_into().map(Self).map_err(|_| "a SHA-256 fingerprint is 64 hexadecimal digits, with or without colons")
    }
}

#[derive(Debug, thiserror::Error)]
#[error("{reason}")]
pub(super) struct Untrusted {
    pub presented: Fingerprint,
    pub reason: String,
}

impl Untrusted {
    pub fn within(error: &Error) -> Option<&Self> {
        match error {
            Error::InvalidCertificate(CertificateError::Other(OtherError(other))) => other.downcast_ref(),
            _ => None,
        }
    }
}

pub(super) fn config(pinned: Option<Fingerprint>) -> Result<ClientConfig, Error> {
    let provider = Arc::new(crypto::aws_lc_rs::default_provider());
    let verifier = Arc::new(Verifier { pinned, provider: provider.clone(), system: OnceLock::new() });
    let builder = ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions()?;
    Ok(builder.dangerous().with_custom_certificate_verifier(verifier).with_no_client_auth())
}

#[derive(Debug)]
struct Verifier {
    pinned: Option<Fingerprint>,
    provider: Arc<CryptoProvider>,
    /// Reading the system's roots takes longer than a whole call, so it waits until they are needed.
    system: OnceLock<Result<rustls_platform_verifier::Verifier, Error>>,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let presented = Fingerprint::of(certificate);
        let verdict = match self.pinned {
            Some(pinned) if pinned == presented => Ok(ServerCertVerified::assertion()),
            Some(_) => Err("it is not the one that you trusted, so it was replaced or someone is in between".into()),
            None => {
                let system = self.system.get_or_init(|| rustls_platform_verifier::Verifier::new(self.provider.clone()));
                let system = system.as_ref().map_err(Clone::clone);
                let verdict =
                    system.and_then(|all| all.verify_server_cert(certificate, intermediates, name, ocsp, now));
                verdict.map_err(|error| in_words(&error))
            }
        };
        verdict.map_err(|reason| CertificateError::Other(OtherError(Arc::new(Untrusted { presented, reason }))).into())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        crypto::verify_tls12_signature(
            message,
            certificate,
            signature,
            &self.provider.signature_verification_algorithms,
        )
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        crypto::verify_tls13_signature(
            message,
            certificate,
            signature,
            &self.provider.signature_verification_algorithms,
        )
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.provider.signature_verification_algorithms.supported_schemes()
    }
}

fn in_words(error: &Error) -> String {
    match error {
        Error::InvalidCertificate(CertificateError::UnknownIssuer) => "no known authority signed it".into(),
        Error::InvalidCertificate(flaw) => flaw.to_string(),
        other => other.to_string(),
    }
}
