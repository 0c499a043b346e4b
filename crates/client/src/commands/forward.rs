//! `agentwire forward`: ports of this machine that lead into one's own sandbox.

use std::{
    future::ready,
    net::{Ipv4Addr, Ipv6Addr},
    num::NonZeroU16,
    str::FromStr,
    time::Duration,
};

use agentwire_protocol::forward::carry;
use anyhow::Context;
use clap::Args;
use futures_util::{FutureExt, SinkExt, StreamExt, future::select_all};
use serde::{Serialize, de::IgnoredAny};
use tokio::{
    net::{TcpListener, TcpStream},
    task::JoinSet,
};
use tokio_tungstenite::tungstenite;

use crate::{
    api::{self, Client, Message},
    print::{self, Out},
};

/// Accepting fails when descriptors run out; trying again at once would spin.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

/// Reach a dev server in your sandbox from this machine, until Ctrl-C
#[derive(Args)]
#[command(after_help = "Examples:\n  agentwire forward 5173\n  agentwire forward 8080:3000 9229")]
pub struct Forward {
    /// PORT in the sandbox, at the same port here or at LOCAL. With 0 for LOCAL, any free one
    #[arg(required = true, value_name = "[LOCAL:]PORT")]
    ports: Vec<Mapping>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
struct Mapping {
    local_port: u16,
    port: NonZeroU16,
}

impl FromStr for Mapping {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (local, port) = text.split_once(':').unwrap_or((text, text));
        let ports = local.parse().ok().zip(port.parse().ok());
        ports
            .map(|(local_port, port)| Self { local_port, port })
            .ok_or("write a port from 1 to 65535, or two as 8080:3000")
    }
}

impl Forward {
    pub async fn run(self, out: Out) -> anyhow::Result<()> {
        let client = Client::from_environment()?;
        client.get::<IgnoredAny>("/api/me", &[]).await?;
        let (mut listeners, mut mappings) = (Vec::new(), Vec::new());
        for Mapping { local_port, port } in self.ports {
            let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, local_port)).await.with_context(|| {
                format!("cannot listen on port {local_port} here; name another, or let 0:{port} choose one")
            })?;
            let local_port = listener.local_addr()?.port();
            listeners.push((listener, port));
            // `localhost` may resolve to either address, but a machine may have no IPv6.
            listeners.extend(TcpListener::bind((Ipv6Addr::LOCALHOST, local_port)).await.map(|ipv6| (ipv6, port)));
            mappings.push(Mapping { local_port, port });
        }
        for mapping @ Mapping { local_port, port } in mappings {
            out.show(&mapping, || format!("http://localhost:{local_port} leads to port {port} in your sandbox"))?;
        }
        serve(&client, &listeners).await
    }
}

/// Each connection has a socket of its own, so a restart of the server costs only those that were open.
async fn serve(client: &Client, listeners: &[(TcpListener, NonZeroU16)]) -> anyhow::Result<()> {
    let mut connections = JoinSet::new();
    let mut last_complaint = None;
    loop {
        let accepting = select_all(listeners.iter().map(|(listener, _)| listener.accept().boxed()));
        tokio::select! {
            (accepted, index, _) = accepting => match accepted {
                Ok((connection, _)) => drop(connections.spawn(connect(client.clone(), connection, listeners[index].1))),
                Err(_) => tokio::time::sleep(ACCEPT_PAUSE).await,
            },
            Some(ended) = connections.join_next() => {
                let complaint = match ended? {
                    Err(error) if matches!(error.code(), Some("unauthenticated" | "forbidden")) => return Err(error.into()),
                    ended => ended.err().map(|error| error.to_string()),
                };
                // A browser tries again and again.
                complaint.iter().filter(|_| complaint != last_complaint).for_each(|text| print::warn(text));
                last_complaint = complaint;
            }
        }
    }
}

async fn connect(client: Client, connection: TcpStream, port: NonZeroU16) -> api::Result<()> {
    let (outgoing, incoming) = client.socket("/api/me/forward", &[("port", &port.to_string())]).await?.split();
    let outgoing = outgoing.with(|chunk| ready(Ok::<_, tungstenite::Error>(Message::Binary(chunk))));
    let incoming = incoming.take_while(|message| ready(message.is_ok()));
    let incoming =
        incoming.filter_map(|message| ready(if let Ok(Message::Binary(chunk)) = message { Some(chunk) } else { None }));
    connection.set_nodelay(true).ok();
    // A connection that breaks is the business of the two programs at its ends.
    carry(connection, outgoing, incoming).await.ok();
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mapping_is_one_port_or_two() {
        let ports = |text: &str| text.parse().ok().map(|Mapping { local_port, port }| (local_port, port.get()));
        assert_eq!(["80", "8080:3000", "0:1"].map(ports), [Some((80, 80)), Some((8080, 3000)), Some((0, 1))]);
        for wrong in ["", "0", "1:0", "65536", ":80", "80:", "1:2:3", "host:80"] {
            assert_eq!(ports(wrong), None, "{wrong}");
        }
    }
}
