//! TLS, the server itself, the public URL and push. Only the server's own addresses are called.

use std::{io, net::TcpListener, path::Path};

use agentwire_client::api::{Client, Error, Server, trust::Fingerprint};
use agentwire_protocol::api::Health;
use agentwire_server::{
    checkup::{self, Certification},
    settings::{Settings, is_private_channel},
};
use chrono::{TimeDelta, Utc};

use super::Report;

/// Time enough to get another.
const EXPIRY_NOTICE: TimeDelta = TimeDelta::days(14);
const GET_CERTIFICATE: &str = "set tls.acme, or tls.cert_file and tls.key_file";

/// What came of calling the server where people would.
#[derive(PartialEq)]
enum Reach {
    Trusted,
    Untrusted,
    Unknown,
}

pub async fn check(settings: &Settings, state_dir: &Path, report: &mut Report) {
    let certification = checkup::certificate(settings, state_dir);
    let reach = match checkup::running_at(state_dir) {
        Ok(Some(url)) => call(&url, report).await,
        Ok(None) => not_running(settings, report),
        Err(error) => {
            report.fail("server", format!("{error:#}; run this as the user who starts the server"));
            Reach::Unknown
        }
    };
    let is_self_signed = matches!(certification, Ok(Certification::SelfSigned(_)));
    let is_public_ours = settings.trusted_proxies.is_empty();
    let is_trusted = reach == Reach::Trusted || reach == Reach::Unknown && !(is_self_signed && is_public_ours);
    tls(settings, certification, &reach, report);
    public_url(settings, report);
    push(settings, is_trusted, report);
}

fn not_running(settings: &Settings, report: &mut Report) -> Reach {
    let address = settings.listen;
    match TcpListener::bind(address).map_err(|error| (error.kind(), error)) {
        Ok(_) => report.absent("server", format!("not running; `agentwire serve` starts it on {address}")),
        Err((io::ErrorKind::AddrInUse, _)) => {
            report.fail("server", format!("something else listens on {address}; end it, or change server.port"));
        }
        Err((_, error)) => {
            report.fail("server", format!("cannot listen on {address} ({error}); change server.host or server.port"))
        }
    }
    Reach::Unknown
}

async fn call(url: &str, report: &mut Report) -> Reach {
    // The verifier would log what the report says.
    let _quiet = tracing::subscriber::set_default(tracing::subscriber::NoSubscriber::new());
    let ready = async |fingerprint| {
        let client = Server::parse(url).and_then(|server| Client::anonymous(server.pinned(fingerprint)));
        client.map_err(|error| Error::Unusable(error.to_string()))?.get::<Health>("/readyz", &[]).await
    };
    // No credential is sent, so the call can go on with a certificate that is not trusted.
    let (reach, outcome) = match ready(None).await {
        Err(Error::Untrusted { presented, .. }) => (Reach::Untrusted, ready(Some(presented)).await),
        outcome => (if outcome.is_ok() { Reach::Trusted } else { Reach::Unknown }, outcome),
    };
    match outcome {
        Ok(_) => report.ok("server", format!("running, and ready at {url}")),
        Err(Error::Refused(problem)) if problem.status >= 500 => {
            report.fail("server", format!("{} See the server's log", problem.detail));
        }
        Err(error) => {
            let cause = error.to_string();
            let cause = cause.split(';').next().unwrap_or_default();
            report
                .fail("server", format!("it runs, but {cause}; check server.public_url, its DNS record and any proxy"));
        }
    }
    reach
}

fn tls(settings: &Settings, certification: anyhow::Result<Certification>, reach: &Reach, report: &mut Report) {
    const CHECK: &str = "tls";
    match certification {
        Err(error) => report.fail(CHECK, format!("{error:#}")),
        Ok(Certification::Plain) if settings.trusted_proxies.is_empty() => report.ok(CHECK, "plain HTTP, on loopback"),
        Ok(Certification::Plain) => report.ok(CHECK, "left to the proxy of server.trusted_proxies"),
        Ok(Certification::SelfSigned(der)) => {
            let made = der.map(|der| format!(", with the fingerprint {}", Fingerprint::of(&der))).unwrap_or_default();
            report.warn(CHECK, format!("self-signed{made}, so browsers warn; {GET_CERTIFICATE}"));
        }
        Ok(Certification::Acme) if *reach == Reach::Untrusted => {
            report.fail(CHECK, "tls.acme has no certificate that this machine trusts; the server's log says why");
        }
        Ok(Certification::Acme) => report.ok(CHECK, "the server gets and renews its certificate by ACME"),
        Ok(Certification::Given { expires_at }) => match (expires_at.date_naive(), expires_at - Utc::now()) {
            (day, left) if left < TimeDelta::zero() => {
                report.fail(CHECK, format!("tls.cert_file expired on {day}; renew it"))
            }
            (day, left) if left < EXPIRY_NOTICE => {
                report.warn(CHECK, format!("tls.cert_file expires on {day}; renew it"))
            }
            _ if *reach == Reach::Untrusted => {
                report
                    .warn(CHECK, "this machine does not trust tls.cert_file; give the whole chain, from an authority");
            }
            (day, _) => report.ok(CHECK, format!("tls.cert_file is valid until {day}")),
        },
    }
}

fn public_url(settings: &Settings, report: &mut Report) {
    const CHECK: &str = "public URL";
    match &settings.public_url {
        Some(url) if is_private_channel(url) => report.ok(CHECK, url.as_str()),
        Some(url) => {
            report.fail(CHECK, format!("{url} would carry passwords unencrypted; use https in server.public_url"))
        }
        None if settings.listen.ip().is_loopback() && settings.trusted_proxies.is_empty() => {
            report.absent(
                CHECK,
                "only this machine can reach the server; for others, set server.host and server.public_url",
            );
        }
        None => report.warn(
            CHECK,
            "invites and notifications may link to an address that others cannot use; set server.public_url",
        ),
    }
}

/// Browsers subscribe only on an origin that they trust.
fn push(settings: &Settings, is_trusted: bool, report: &mut Report) {
    const CHECK: &str = "push";
    let is_local = settings.listen.ip().is_loopback() && settings.trusted_proxies.is_empty();
    match &settings.public_url {
        Some(url) if !is_private_channel(url) => report.warn(CHECK, "browsers need https for it; use that, or ntfy"),
        _ if !is_trusted => {
            report.warn(CHECK, format!("phones need a certificate that they trust; {GET_CERTIFICATE}, or use ntfy"));
        }
        Some(url) if url.scheme() == "https" => {
            report.ok(CHECK, "browsers can subscribe; each user tests it in Settings")
        }
        None if !is_local => report.ok(CHECK, "browsers that trust the certificate can subscribe"),
        _ => report.absent(
            CHECK,
            "only this machine's browsers can subscribe; for a phone, set server.public_url, or use ntfy",
        ),
    }
}
