//! `tls.acme`: gets a certificate from an authority, and renews it, while the server goes on serving.

mod certificate;
mod challenges;
mod order;

use std::{
    fs, io,
    net::TcpListener,
    sync::{Arc, Mutex, MutexGuard},
    time::Duration,
};

use agentwire_protocol::api::{AcmeStatus, Timestamp};
use anyhow::{Context, ensure};
use axum_server::tls_rustls::RustlsConfig;
use chrono::Utc;
use rustls::{
    ServerConfig,
    crypto::aws_lc_rs::default_provider,
    server::{ClientHello, ResolvesServerCert},
    sign::CertifiedKey,
};

pub use self::certificate::Certificate;
use self::challenges::{ALPN_PROTOCOL, Answers};
use crate::{
    app::App,
    keys::hash_secret,
    listen,
    settings::{Acme, Challenge},
    state_dir::StateDir,
};

/// Five tries in the first hour, which is as many failures as Let's Encrypt allows.
const RETRY_SECONDS: [u64; 5] = [10, 60, 360, 2160, 3600];
/// Timers stand still while a machine sleeps, so the calendar is consulted this often.
const LONGEST_NAP: Duration = Duration::from_secs(600);
/// Between two orders, however short a certificate's life.
const SHORTEST_NAP: Duration = Duration::from_secs(1);

/// What has to be opened while the server is still root.
pub struct Opened {
    settings: Acme,
    authority_root: Option<Vec<u8>>,
    http: Option<TcpListener>,
}

pub struct Certifier {
    opened: Opened,
    dir: Arc<StateDir>,
    /// Served until there is a certificate.
    stopgap: Arc<CertifiedKey>,
    answers: Answers,
    progress: Mutex<Progress>,
}

#[derive(Default)]
struct Progress {
    certificate: Option<Certificate>,
    failure: Option<(String, Timestamp)>,
}

impl Opened {
    pub fn new(settings: Acme) -> anyhow::Result<Self> {
        let read = |path: &std::path::Path| {
            fs::read(path).with_context(|| format!("tls.acme.ca_file: cannot read {}", path.display()))
        };
        let authority_root = settings.ca_file.as_deref().map(read).transpose()?;
        let http = match settings.challenge {
            Challenge::Http(address) => Some(listen::bind(address, "tls.acme.http_listen")?),
            Challenge::TlsAlpn | Challenge::Dns(_) => None,
        };
        Ok(Self { settings, authority_root, http })
    }
}

impl Certifier {
    pub fn new(opened: Opened, dir: Arc<StateDir>, self_signed: &str) -> anyhow::Result<Arc<Self>> {
        let stopgap = Certificate::from_pem(self_signed)?.served;
        let certifier = Self { opened, dir, stopgap, answers: Answers::default(), progress: Mutex::default() };
        let saved = certifier.dir.join(certifier.certificate_file());
        match fs::read_to_string(&saved).map_err(anyhow::Error::from).and_then(|pem| Certificate::from_pem(&pem)) {
            Ok(certificate) => certifier.progress().certificate = Some(certificate),
            Err(error) if error.downcast_ref().map(io::Error::kind) == Some(io::ErrorKind::NotFound) => {
                tracing::info!("tls.acme: asking for a certificate; a self-signed one is served until it comes");
            }
            Err(error) => tracing::warn!("tls.acme: {} is damaged, and will be replaced: {error:#}", saved.display()),
        }
        Ok(Arc::new(certifier))
    }

    pub fn tls_config(self: &Arc<Self>) -> anyhow::Result<RustlsConfig> {
        let builder =
            ServerConfig::builder_with_provider(default_provider().into()).with_safe_default_protocol_versions()?;
        let mut config = builder.with_no_client_auth().with_cert_resolver(self.clone());
        config.alpn_protocols = vec![b"h2".into(), b"http/1.1".into(), ALPN_PROTOCOL.into()];
        Ok(RustlsConfig::from_config(config.into()))
    }

    pub fn status(&self) -> AcmeStatus {
        let Progress { certificate, failure } = &*self.progress();
        let retry_at = failure.as_ref().map(|(_, retry_at)| *retry_at);
        AcmeStatus {
            domains: self.opened.settings.domains.clone(),
            expires_at: certificate.as_ref().map(|certificate| certificate.expires_at),
            next_attempt_at: retry_at.or(certificate.as_ref().map(|certificate| certificate.renew_at)),
            failure: failure.as_ref().map(|(cause, _)| cause.clone()),
        }
    }

    async fn keep_current(&self) -> ! {
        let mut failures = 0;
        loop {
            let due = self.status().next_attempt_at.unwrap_or_default();
            if let Ok(wait) = (due - Utc::now()).to_std() {
                tokio::time::sleep(wait.min(LONGEST_NAP)).await;
                continue;
            }
            match self.renew().await {
                Ok(()) => failures = 0,
                Err(error) => {
                    let seconds = RETRY_SECONDS[failures.min(RETRY_SECONDS.len() - 1)];
                    tracing::warn!("tls.acme: got no certificate, and will ask again in {seconds} s: {error:#}");
                    self.progress().failure = Some((format!("{error:#}"), Utc::now() + Duration::from_secs(seconds)));
                    failures += 1;
                }
            }
            tokio::time::sleep(SHORTEST_NAP).await;
        }
    }

    async fn renew(&self) -> anyhow::Result<()> {
        let pem = order::certificate(self).await?;
        let certificate = Certificate::from_pem(&pem).context("the authority's certificate is unusable")?;
        // Authorities ration certificates, so one that cannot be saved is still used.
        if let Err(error) = self.dir.replace(&self.certificate_file(), &pem) {
            tracing::warn!("tls.acme: cannot save the certificate: {error:#}");
        }
        tracing::info!("tls.acme: got a certificate that lasts until {}", certificate.expires_at);
        let is_fresh = certificate.renew_at > Utc::now();
        *self.progress() = Progress { certificate: Some(certificate), failure: None };
        // As a failure, it is asked for again only after a pause that grows.
        ensure!(is_fresh, "the new certificate is due for renewal already; is this machine's clock right?");
        Ok(())
    }

    /// Other names, or another authority, get another file and so a new certificate.
    fn certificate_file(&self) -> String {
        let Acme { directory, domains, .. } = &self.opened.settings;
        format!("acme-{}.pem", digest(&format!("{directory} {}", domains.join(" "))))
    }

    fn progress(&self) -> MutexGuard<'_, Progress> {
        self.progress.lock().expect("nothing panics while it holds the certificate")
    }
}

impl ResolvesServerCert for Certifier {
    fn resolve(&self, hello: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        if hello.alpn().is_some_and(|mut protocols| protocols.any(|protocol| protocol == ALPN_PROTOCOL)) {
            return self.answers.certificate_for(hello.server_name()?);
        }
        Some(self.progress().certificate.as_ref().map_or(&self.stopgap, |certificate| &certificate.served).clone())
    }
}

impl std::fmt::Debug for Certifier {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("Certifier")
    }
}

/// Ends only if the port for HTTP challenges fails.
pub async fn run(app: &App) -> anyhow::Result<()> {
    let Some(certifier) = &app.certifier else { return std::future::pending().await };
    let Some(http) = &certifier.opened.http else { certifier.keep_current().await };
    let router = challenges::http_router(certifier.clone(), app.url.clone());
    tokio::select! {
        never = certifier.keep_current() => never,
        served = listen::serve(http.try_clone()?, None, &[], router, Default::default()) => Ok(served?),
    }
}

/// Short enough for a file's name.
fn digest(text: &str) -> String {
    hash_secret(text)[..8].iter().map(|byte| format!("{byte:02x}")).collect()
}
