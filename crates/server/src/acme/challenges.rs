//! The three ways to show an authority that a name is ours: on the TLS port, over plain HTTP, or in DNS.

use std::{
    path::Path,
    process::Stdio,
    sync::{Arc, Mutex, MutexGuard},
    time::Duration,
};

use anyhow::{Context, anyhow, ensure};
use axum::{Router, extract, http::StatusCode, response::Redirect, routing::get};
use instant_acme::{ChallengeType, KeyAuthorization};
use rcgen::{CertificateParams, CustomExtension, KeyPair};
use rustls::{crypto::aws_lc_rs::sign::any_supported_type, pki_types::PrivatePkcs8KeyDer, sign::CertifiedKey};
use tokio::process::Command;

use super::Certifier;
use crate::settings::Challenge;

pub const ALPN_PROTOCOL: &[u8] = b"acme-tls/1";
/// The hook also waits for its record to reach the name servers.
const HOOK_TIMEOUT: Duration = Duration::from_secs(600);

enum Answer {
    Tls { domain: String, certificate: Arc<CertifiedKey> },
    Http { token: String, text: String },
    Dns { record: String, value: String },
}

/// Those of the order under way.
#[derive(Default)]
pub struct Answers(Mutex<Vec<Answer>>);

pub fn kind(challenge: &Challenge) -> ChallengeType {
    match challenge {
        Challenge::TlsAlpn => ChallengeType::TlsAlpn01,
        Challenge::Http(_) => ChallengeType::Http01,
        Challenge::Dns(_) => ChallengeType::Dns01,
    }
}

impl Answers {
    pub async fn present(
        &self,
        how: &Challenge,
        domain: String,
        token: &str,
        proof: KeyAuthorization,
    ) -> anyhow::Result<()> {
        match how {
            Challenge::TlsAlpn => {
                let certificate = alpn_certificate(&domain, &proof)?.into();
                self.all().push(Answer::Tls { domain, certificate });
            }
            Challenge::Http(_) => self.all().push(Answer::Http { token: token.into(), text: proof.as_str().into() }),
            Challenge::Dns(hook) => {
                let (record, value) = (format!("_acme-challenge.{domain}."), proof.dns_value());
                // Noted first: a hook that fails may have made the record all the same.
                self.all().push(Answer::Dns { record: record.clone(), value: value.clone() });
                run_hook(hook, ["present", &record, &value]).await?;
            }
        }
        Ok(())
    }

    pub async fn withdraw(&self, how: &Challenge) {
        let answers = std::mem::take(&mut *self.all());
        for answer in answers {
            if let (Challenge::Dns(hook), Answer::Dns { record, value }) = (how, answer)
                && let Err(error) = run_hook(hook, ["cleanup", &record, &value]).await
            {
                tracing::warn!("{error:#}");
            }
        }
    }

    pub fn certificate_for(&self, name: &str) -> Option<Arc<CertifiedKey>> {
        self.all().iter().find_map(|answer| match answer {
            Answer::Tls { domain, certificate } if domain == name => Some(certificate.clone()),
            _ => None,
        })
    }

    fn text_for(&self, asked: &str) -> Option<String> {
        self.all().iter().find_map(|answer| match answer {
            Answer::Http { token, text } if token == asked => Some(text.clone()),
            _ => None,
        })
    }

    fn all(&self) -> MutexGuard<'_, Vec<Answer>> {
        self.0.lock().expect("nothing panics while it holds the answers")
    }
}

/// Answers challenges, and sends everyone else to the portal. The API is never on this port.
pub fn http_router(certifier: Arc<Certifier>, portal: String) -> Router {
    let answer = async move |extract::Path(token): extract::Path<String>| {
        certifier.answers.text_for(&token).ok_or(StatusCode::NOT_FOUND)
    };
    Router::new().route("/.well-known/acme-challenge/{token}", get(answer)).fallback(Redirect::temporary(&portal))
}

fn alpn_certificate(domain: &str, proof: &KeyAuthorization) -> anyhow::Result<CertifiedKey> {
    let (mut params, key) = (CertificateParams::new([domain.to_owned()])?, KeyPair::generate()?);
    params.custom_extensions.push(CustomExtension::new_acme_identifier(proof.digest().as_ref()));
    let chain = vec![params.self_signed(&key)?.der().clone()];
    // `from_der` would refuse the critical extension, which only the authority has to understand.
    Ok(CertifiedKey::new(chain, any_supported_type(&PrivatePkcs8KeyDer::from(key.serialize_der()).into())?))
}

/// The hook is the operator's own program. It inherits the server's environment, where a DNS host's key may be.
async fn run_hook(hook: &Path, arguments: [&str; 3]) -> anyhow::Result<()> {
    let ran = async {
        let output = Command::new(hook).args(arguments).stdin(Stdio::null()).kill_on_drop(true).output();
        let output = tokio::time::timeout(HOOK_TIMEOUT, output).await;
        let output = output.map_err(|_| anyhow!("it did not end within {} s", HOOK_TIMEOUT.as_secs()))??;
        let complaint = String::from_utf8_lossy(&output.stderr);
        ensure!(
            output.status.success(),
            "{} ({})",
            complaint.trim().lines().last().unwrap_or("it failed"),
            output.status
        );
        Ok(())
    };
    ran.await.with_context(|| format!("tls.acme.dns_hook: {} {}", hook.display(), arguments[0]))
}
