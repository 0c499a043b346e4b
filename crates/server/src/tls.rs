//! The certificate: the operator's own, an authority's, or one that is generated once.

use std::{fs, net::IpAddr, sync::Arc};

use anyhow::Context;
use aws_lc_rs::digest;
use axum_server::tls_rustls::RustlsConfig;
use rustls::pki_types::{CertificateDer, pem::PemObject};

use crate::{
    acme::{self, Certifier},
    settings::{CertificateFiles, Settings},
    state_dir::StateDir,
};

pub const GENERATED_FILE: &str = "self-signed.pem";

pub enum Tls {
    Off,
    Given { chain: Vec<u8>, key: Vec<u8> },
    Acme(Box<acme::Opened>),
    SelfSigned,
}

impl Tls {
    /// Plain HTTP is for loopback, and for a declared proxy. Given files are read now, while root still may.
    pub fn choose(settings: &Settings) -> anyhow::Result<Self> {
        if let Some(CertificateFiles { chain, key }) = &settings.certificate {
            let read = |setting, path: &std::path::Path| {
                fs::read(path).with_context(|| format!("{setting}: cannot read {}", path.display()))
            };
            return Ok(Self::Given { chain: read("tls.cert_file", chain)?, key: read("tls.key_file", key)? });
        }
        if let Some(acme) = &settings.acme {
            return Ok(Self::Acme(acme::Opened::new(acme.clone())?.into()));
        }
        let plain = settings.listen.ip().is_loopback() || !settings.trusted_proxies.is_empty();
        Ok(if plain { Self::Off } else { Self::SelfSigned })
    }

    pub async fn config(
        self,
        settings: &Settings,
        dir: &Arc<StateDir>,
    ) -> anyhow::Result<(Option<RustlsConfig>, Option<Arc<Certifier>>)> {
        let self_signed = || dir.read_or_create(GENERATED_FILE, || generate(settings));
        let (chain, key) = match self {
            Self::Off => return Ok((None, None)),
            Self::Acme(opened) => {
                let certifier = Certifier::new(*opened, dir.clone(), &self_signed()?)?;
                return Ok((Some(certifier.tls_config()?), Some(certifier)));
            }
            Self::Given { chain, key } => (chain, key),
            Self::SelfSigned => {
                let pem = self_signed()?.into_bytes();
                let hash = digest::digest(&digest::SHA256, &CertificateDer::from_pem_slice(&pem)?);
                let fingerprint: Vec<String> = hash.as_ref().iter().map(|byte| format!("{byte:02X}")).collect();
                tracing::info!("the certificate is self-signed; its SHA-256 fingerprint is {}", fingerprint.join(":"));
                (pem.clone(), pem)
            }
        };
        let config = RustlsConfig::from_pem(chain, key).await;
        let config =
            config.context("tls.cert_file and tls.key_file must be a PEM certificate chain and its private key")?;
        Ok((Some(config), None))
    }
}

fn generate(settings: &Settings) -> anyhow::Result<String> {
    let public_host = settings
        .public_url
        .as_ref()
        .and_then(|url| url.host_str())
        .map(|host| host.trim_matches(['[', ']']).to_owned());
    let address = Some(settings.listen.ip()).filter(|ip| !IpAddr::is_unspecified(ip)).map(|ip| ip.to_string());
    let host_name = nix::unistd::gethostname()?.into_string().ok().filter(|name| name.is_ascii());
    let mut names: Vec<String> =
        [public_host, address, host_name, Some("localhost".to_owned())].into_iter().flatten().collect();
    names.extend(settings.acme.iter().flat_map(|acme| acme.domains.clone()));
    let generated = rcgen::generate_simple_self_signed(names)?;
    Ok(generated.cert.pem() + &generated.signing_key.serialize_pem())
}
