//! The WebSocket behind `agentwire forward`: a proxy between the caller and their own runner.

use std::num::NonZeroU16;

use agentwire_protocol::runner::{Call, wire::Frame};
use axum::{
    extract::{
        State,
        ws::{Message, WebSocket},
    },
    response::Response,
};
use futures_util::{SinkExt, StreamExt, stream::SplitStream};
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{
    extract::Query,
    socket::{self, Ending, Sink, Upgrade, Watchdog},
};
use crate::{
    app::App,
    authorize::{Authorized, ForwardPorts},
    error::Result,
    metrics::SocketKind,
    runners::{self, connection::Connection},
};

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(forward_port))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Target {
    /// A port on the loopback of the caller's sandbox.
    #[param(value_type = u16, minimum = 1, maximum = 65535)]
    port: NonZeroU16,
}

/// WebSocket: one TCP connection to a port in the caller's own sandbox
///
/// Binary messages are the connection's bytes, in both directions. An empty one says that its sender has no more. The
/// answer is 409 if nothing listens there. The socket closes with 1008 when its credential ends.
#[utoipa::path(get, path = "/api/me/forward", tag = "instances", params(Target),
    responses((status = 101, description = "Connected")))]
async fn forward_port(
    State(app): State<App>,
    by: Authorized<ForwardPorts>,
    Query(Target { port }): Query<Target>,
    upgrade: Upgrade,
) -> Result<Response> {
    let upgrade = upgrade.holding(app.fairness.socket(by.user_id())?);
    let ((), runner) = runners::connect(&app, &by, Call::Forward { port: port.get() }).await?;
    Ok(upgrade.on_upgrade(SocketKind::Forward, move |socket| proxy(app, by, socket, runner)))
}

async fn proxy(app: App, by: Authorized<ForwardPorts>, socket: WebSocket, runner: Connection) {
    let (mut to_caller, mut from_caller) = socket.split();
    let (mut to_runner, from_runner) = runner.split();
    let watchdog = Watchdog::default();
    let inward = async {
        while let Some(Ok(message)) = from_caller.next().await {
            watchdog.heard();
            if let Message::Binary(chunk) = message {
                // If the runner has left, its last bytes are still to be forwarded.
                to_runner.send(Frame::Bytes(chunk)).await.ok();
            }
        }
    };
    let ending = tokio::select! {
        () = inward => Ending::Finished,
        _ = outward(from_runner, &mut to_caller) => Ending::Finished,
        ending = watchdog.ending(&app, by.caller()) => ending,
    };
    ending.close(&mut to_caller).await;
}

async fn outward(mut runner: SplitStream<Connection>, caller: &mut Sink) -> Result<(), axum::Error> {
    let mut keepalives = socket::keepalive_ticks();
    loop {
        let message = tokio::select! {
            frame = runner.next() => match frame {
                Some(Ok(Frame::Bytes(chunk))) => Message::Binary(chunk),
                _ => return Ok(()),
            },
            _ = keepalives.tick() => Message::Ping(Default::default()),
        };
        caller.send(message).await?;
    }
}
