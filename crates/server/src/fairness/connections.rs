//! Counts each address's connections, which cost descriptors and memory before anyone has signed in.

use std::{
    collections::HashMap,
    future::{Ready, ready},
    io,
    net::IpAddr,
    sync::{Arc, Mutex},
};

use axum::{Extension, middleware::AddExtension};
use axum_server::accept::Accept;
use ipnet::IpNet;
use tokio::net::TcpStream;
use tower::Layer;

use super::lock;
use crate::auth::limits::subscriber;

/// Room for 10,000 waiting requests from one office or CI farm. A WebSocket counts for its user instead.
const MAX_CONNECTIONS: usize = 12_000;

type Counts = Arc<Mutex<HashMap<IpAddr, usize>>>;

/// Closes a connection that is over the limit, before any handshake.
#[derive(Clone)]
pub struct Doorkeeper {
    counts: Counts,
    /// They carry everyone's connections, and limit them by themselves.
    proxies: Arc<[IpNet]>,
}

/// Lives as long as its connection's service.
pub struct Counted(Counts, IpAddr);

impl Doorkeeper {
    pub fn new(proxies: &[IpNet]) -> Self {
        Self { counts: Counts::default(), proxies: proxies.into() }
    }

    fn count(&self, address: IpAddr) -> io::Result<Counted> {
        let (mut counts, source) = (lock(&self.counts), subscriber(address));
        let count = counts.entry(source).or_default();
        if *count >= MAX_CONNECTIONS && !self.proxies.iter().any(|proxy| proxy.contains(&address)) {
            return Err(io::ErrorKind::QuotaExceeded.into());
        }
        *count += 1;
        Ok(Counted(self.counts.clone(), source))
    }
}

impl Drop for Counted {
    fn drop(&mut self) {
        let mut counts = lock(&self.0);
        if let Some(count @ 2..) = counts.remove(&self.1) {
            counts.insert(self.1, count - 1);
        }
    }
}

impl<S> Accept<TcpStream, S> for Doorkeeper {
    type Stream = TcpStream;
    type Service = AddExtension<S, Arc<Counted>>;
    type Future = Ready<io::Result<(TcpStream, Self::Service)>>;

    fn accept(&self, stream: TcpStream, service: S) -> Self::Future {
        let counted = stream.set_nodelay(true).and_then(|()| self.count(stream.peer_addr()?.ip().to_canonical()));
        ready(counted.map(|counted| (stream, Extension(Arc::new(counted)).layer(service))))
    }
}
