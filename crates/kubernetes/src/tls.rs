//! Mutual TLS between servers and runners, under an authority that derives from the servers' secret.
//!
//! A runner's certificate names its user and is good for serving only. So with all that a pod holds, one can pose
//! neither as another user's runner nor as a server.

use std::{io, net::SocketAddr, sync::Arc, time::Duration};

use anyhow::Context;
use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose as Usage, IsCa, KeyPair,
};
use rustls::{
    ClientConfig, RootCertStore, ServerConfig,
    crypto::{CryptoProvider, aws_lc_rs::default_provider},
    pki_types::{CertificateDer, PrivateKeyDer, ServerName, pem::PemObject},
    server::WebPkiClientVerifier,
    version::TLS13,
};
use serde::{Deserialize, Serialize};
use socket2::{SockRef, TcpKeepalive};
use tokio::{net::TcpStream, time::timeout};
use tokio_rustls::{TlsAcceptor, TlsConnector, client, server};
use uuid::Uuid;

/// What comes before the 32 bytes of an Ed25519 key in PKCS #8 (RFC 8410).
const ED25519_PREFIX: [u8; 16] = [0x30, 0x2e, 2, 1, 0, 0x30, 5, 6, 3, 0x2b, 0x65, 0x70, 4, 0x22, 4, 0x20];
const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);
/// A node that loses power closes nothing. Four probes at this interval find that out.
const PROBE_INTERVAL: Duration = Duration::from_secs(5);
const PROBES: u32 = 4;
/// As on the public port: the kernel must not hold megabytes of stale output for a slow viewer.
const MAX_UNSENT_BYTES: u32 = 16 << 10;

/// What a connection is for. It is told by ALPN.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lane {
    /// The runner protocol, as on a Unix socket.
    Call,
    /// It waits at the pod until an instance calls the API, and then carries that.
    Relay,
}

impl Lane {
    fn name(self) -> Vec<u8> {
        match self {
            Self::Call => b"agentwire-call".into(),
            Self::Relay => b"agentwire-relay".into(),
        }
    }
}

/// One end's certificate and key, and the authority that it trusts, in PEM.
#[derive(Serialize, Deserialize)]
pub struct Papers {
    authority: String,
    certificate: String,
    key: String,
}

pub struct Authority {
    issuer: CertifiedIssuer<'static, KeyPair>,
}

impl Authority {
    pub fn new(seed: &[u8]) -> anyhow::Result<Self> {
        let key = KeyPair::try_from([&ED25519_PREFIX, seed].concat())?;
        let mut params = CertificateParams::default();
        params.distinguished_name.push(DnType::CommonName, "AgentWire runners");
        params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        Ok(Self { issuer: CertifiedIssuer::self_signed(params, key)? })
    }

    /// Tells authorities apart, and reveals nothing.
    pub fn fingerprint(&self) -> String {
        short_hash(self.issuer.key().public_key_raw())
    }

    pub fn for_runner(&self, user: Uuid) -> anyhow::Result<Papers> {
        self.issue(runner_name(user), Usage::ServerAuth)
    }

    pub fn for_server(&self) -> anyhow::Result<Papers> {
        self.issue("server.agentwire.invalid".into(), Usage::ClientAuth)
    }

    /// It never expires, since a runner may live for months. Changing the secret ends them all.
    fn issue(&self, name: String, usage: Usage) -> anyhow::Result<Papers> {
        let (key, mut params) = (KeyPair::generate()?, CertificateParams::new([name])?);
        params.extended_key_usages = vec![usage];
        let certificate = params.signed_by(&key, &self.issuer)?.pem();
        Ok(Papers { authority: self.issuer.pem(), certificate, key: key.serialize_pem() })
    }
}

pub fn short_hash(bytes: impl AsRef<[u8]>) -> String {
    let digest = aws_lc_rs::digest::digest(&aws_lc_rs::digest::SHA256, bytes.as_ref());
    digest.as_ref()[..6].iter().map(|byte| format!("{byte:02x}")).collect()
}

fn runner_name(user: Uuid) -> String {
    format!("{user}.runner.agentwire.invalid")
}

impl Papers {
    fn parts(&self) -> anyhow::Result<(RootCertStore, Vec<CertificateDer<'static>>, PrivateKeyDer<'static>)> {
        let mut roots = RootCertStore::empty();
        roots.add(CertificateDer::from_pem_slice(self.authority.as_bytes())?)?;
        let chain = vec![CertificateDer::from_pem_slice(self.certificate.as_bytes())?];
        Ok((roots, chain, PrivateKeyDer::from_pem_slice(self.key.as_bytes())?))
    }
}

fn provider() -> Arc<CryptoProvider> {
    default_provider().into()
}

/// The server's end.
pub struct Caller {
    calls: TlsConnector,
    relays: TlsConnector,
}

impl Caller {
    pub fn new(papers: &Papers) -> anyhow::Result<Self> {
        let (roots, chain, key) = papers.parts()?;
        let builder = ClientConfig::builder_with_provider(provider()).with_protocol_versions(&[&TLS13])?;
        let config = builder.with_root_certificates(roots).with_client_auth_cert(chain, key)?;
        let connector = |lane: Lane| {
            let mut config = config.clone();
            config.alpn_protocols = vec![lane.name()];
            TlsConnector::from(Arc::new(config))
        };
        Ok(Self { calls: connector(Lane::Call), relays: connector(Lane::Relay) })
    }

    /// Fails unless this user's runner is at the address.
    pub async fn connect(&self, to: SocketAddr, user: Uuid, lane: Lane) -> io::Result<client::TlsStream<TcpStream>> {
        let stream = tuned(timeout(CONNECT_TIMEOUT, TcpStream::connect(to)).await??)?;
        let connector = if lane == Lane::Call { &self.calls } else { &self.relays };
        let name = ServerName::try_from(runner_name(user)).map_err(io::Error::other)?;
        timeout(HANDSHAKE_TIMEOUT, connector.connect(name, stream)).await?
    }
}

/// The pod's end.
#[derive(Clone)]
pub struct Porter(TlsAcceptor);

impl Porter {
    pub fn new(papers: &Papers) -> anyhow::Result<Self> {
        let (roots, chain, key) = papers.parts()?;
        let verifier = WebPkiClientVerifier::builder_with_provider(roots.into(), provider()).build()?;
        let builder = ServerConfig::builder_with_provider(provider()).with_protocol_versions(&[&TLS13])?;
        let mut config = builder.with_client_cert_verifier(verifier).with_single_cert(chain, key)?;
        config.alpn_protocols = vec![Lane::Call.name(), Lane::Relay.name()];
        Ok(Self(Arc::new(config).into()))
    }

    /// Fails unless a server calls.
    pub async fn admit(&self, stream: TcpStream) -> anyhow::Result<(Lane, server::TlsStream<TcpStream>)> {
        let stream = timeout(HANDSHAKE_TIMEOUT, self.0.accept(tuned(stream)?)).await??;
        let named = stream.get_ref().1.alpn_protocol();
        let lane = [Lane::Call, Lane::Relay].into_iter().find(|lane| named == Some(&lane.name()));
        Ok((lane.context("the caller named no protocol")?, stream))
    }
}

fn tuned(stream: TcpStream) -> io::Result<TcpStream> {
    stream.set_nodelay(true)?;
    let socket = SockRef::from(&stream);
    let probes = TcpKeepalive::new().with_time(PROBE_INTERVAL).with_interval(PROBE_INTERVAL).with_retries(PROBES);
    socket.set_tcp_keepalive(&probes)?;
    socket.set_tcp_notsent_lowat(MAX_UNSENT_BYTES)?;
    Ok(stream)
}

#[cfg(test)]
mod tests {
    use tokio::net::TcpListener;

    use super::*;

    /// Whether the caller accepts the porter, and whether the porter accepts the caller.
    async fn meet(caller: &Papers, wanted: Uuid, porter: &Papers) -> (bool, bool) {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let (caller, porter) = (Caller::new(caller).unwrap(), Porter::new(porter).unwrap());
        let (called, admitted) =
            tokio::join!(caller.connect(listener.local_addr().unwrap(), wanted, Lane::Relay), async {
                porter.admit(listener.accept().await.unwrap().0).await
            });
        (called.is_ok(), admitted.is_ok_and(|(lane, _)| lane == Lane::Relay))
    }

    #[tokio::test]
    async fn only_a_server_and_the_runner_that_it_wants_get_through() {
        let [ours, replica, foreign] = [1, 1, 2].map(|byte| Authority::new(&[byte; 32]).unwrap());
        let [user, other] = [Uuid::new_v4(), Uuid::new_v4()];
        let [runner, neighbour] = [user, other].map(|user| ours.for_runner(user).unwrap());
        let server = replica.for_server().unwrap();
        assert_eq!(meet(&server, user, &runner).await, (true, true));

        // A runner poses as another user's, and as a server.
        assert_eq!(meet(&server, user, &neighbour).await, (false, false));
        assert_eq!(meet(&neighbour, user, &runner).await, (true, false));
        assert_eq!(meet(&runner, user, &runner).await, (true, false));

        let trusting = |papers: Papers| Papers { authority: ours.issuer.pem(), ..papers };
        assert_eq!(meet(&trusting(foreign.for_server().unwrap()), user, &runner).await, (true, false));
        assert_eq!(meet(&server, user, &trusting(foreign.for_runner(user).unwrap())).await, (false, false));
        assert_eq!(ours.fingerprint(), replica.fingerprint());
        assert_ne!(ours.fingerprint(), foreign.fingerprint());
    }
}
