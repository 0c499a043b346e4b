//! The terminal WebSocket: a proxy between one viewer and the runner, which does the emulating and the pacing.

use std::time::Duration;

use agentwire_protocol::{
    runner::{
        Call, Viewer,
        quiet::{QuietStream, quieten_local},
        remote::Remote,
        wire::{Frame, Wire},
    },
    terminal::{ClientMessage, ServerMessage, Size},
};
use axum::{
    extract::{
        State,
        ws::{Message, WebSocket},
    },
    response::Response,
};
use futures_util::{
    SinkExt, StreamExt,
    stream::{SplitSink, SplitStream},
};
use serde::Deserialize;
use serde_json::json;
use tokio_util::either::Either;
use utoipa::IntoParams;
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{
    extract::Query,
    handles::Hosted,
    socket::{self, Ending, Sink, Upgrade, Watchdog},
};
use crate::{
    app::App,
    authorize::{OnInstance, SteerInstances, ViewInstances},
    error::{Code, Error, Result},
    metrics::SocketKind,
    runners,
    store::audit::Entry,
};

const RECHECK_AFTER_OUTAGE: Duration = Duration::from_secs(1);

type Connection = Wire<Either<QuietStream, Remote>>;

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(attach_terminal))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct TerminalQuery {
    /// The viewer's own width. The PTY takes a viewer's size only when they type.
    cols: Option<u16>,
    rows: Option<u16>,
    /// The viewer sends `ack` messages, and output is paced by them.
    ack: Option<bool>,
}

/// WebSocket: an instance's terminal
///
/// Binary messages are terminal bytes, in both directions; the first output resets and repaints the viewer. Text
/// messages are a `TerminalClientMessage` or a `TerminalServerMessage`. Keys need the right `drive` and, of a token,
/// the scope `instances`; a capped instance takes none. The socket closes with 1000 after `exit`, 1008 when its
/// credential or share ends, and 1013 when the client should connect again, as it should when its rights have changed.
#[utoipa::path(get, path = "/api/instances/{id}/terminal", tag = "instances", params(("id" = Uuid, Path), TerminalQuery),
    responses((status = 101, description = "Its text messages", body = ServerMessage)))]
async fn attach_terminal(
    State(app): State<App>,
    Hosted(on): Hosted<ViewInstances>,
    Query(query): Query<TerminalQuery>,
    upgrade: Upgrade,
) -> Result<Response> {
    let viewer = Viewer {
        person: on.by().caller().person(),
        size: query.cols.zip(query.rows).map(|(cols, rows)| Size { cols, rows }),
        acks: query.ack.unwrap_or(false),
        may_type: may_type(&on),
    };
    let mut upgrade = upgrade.holding(app.fairness.socket(on.by().user_id())?);
    if !on.is_own() {
        upgrade = upgrade.holding(app.fairness.guest_socket(on.by().user_id(), on.row().id)?);
        let details = json!({"name": on.row().name, "may_type": viewer.may_type});
        Entry::on(&on, "terminal.attached", details).record(app.db()).await?;
    }
    match runners::connect(&app, &on, Call::Attach { instance: on.row().id, viewer }).await {
        Ok(((), runner)) => {
            let runner = quieten_local(runner).map_err(Error::internal)?;
            Ok(upgrade.on_upgrade(SocketKind::Terminal, move |socket| proxy(app, on, socket, runner)))
        }
        Err(error) if error.code == Code::NotRunning && !on.row().is_live() => {
            Ok(upgrade.on_upgrade(SocketKind::Terminal, exit_without_screen))
        }
        Err(error) => Err(error),
    }
}

fn may_type(on: &OnInstance<ViewInstances>) -> bool {
    on.also_holds::<SteerInstances>() && on.row().capped().is_none()
}

/// Ends when the viewer may do more or less than the runner was told.
async fn rights_changed(app: &App, on: &OnInstance<ViewInstances>) -> Ending {
    let mut access = app.hub.watch(on.by().user_id());
    loop {
        let door = app.fairness.door(on.by().caller().address()).await;
        let now = on.reload(app).await;
        drop(door);
        match now {
            Ok(now) if may_type(&now) != may_type(on) => return Ending::Unavailable,
            // No share ends while the database is away.
            Err(error) if error.code == Code::DatabaseUnavailable => tokio::time::sleep(RECHECK_AFTER_OUTAGE).await,
            Err(_) if !on.is_own() => return Ending::Unshared,
            // An owner who has deleted the instance still gets its `exit`.
            Ok(_) | Err(_) => access.changed().await,
        }
    }
}

async fn exit_without_screen(socket: WebSocket) {
    let (mut sink, _) = socket.split();
    if sink.send(socket::text(&ServerMessage::Exit { code: None })).await.is_ok() {
        Ending::Finished.close(&mut sink).await;
    }
}

/// The two directions are separate futures, so a key never waits behind output.
async fn proxy(app: App, on: OnInstance<ViewInstances>, socket: WebSocket, runner: Connection) {
    let (mut to_viewer, from_viewer) = socket.split();
    let (to_runner, from_runner) = runner.split();
    let watchdog = Watchdog::default();
    let ending = tokio::select! {
        () = forward_input(from_viewer, to_runner, &watchdog) => Ending::Finished,
        ending = forward_output(from_runner, &mut to_viewer) => ending.unwrap_or(Ending::Unavailable),
        ending = Box::pin(rights_changed(&app, &on)) => ending,
        ending = watchdog.ending(&app, on.by().caller()) => ending,
    };
    ending.close(&mut to_viewer).await;
}

async fn forward_input(
    mut viewer: SplitStream<WebSocket>,
    mut runner: SplitSink<Connection, Frame>,
    watchdog: &Watchdog,
) {
    while let Some(Ok(message)) = viewer.next().await {
        watchdog.heard();
        let frame = match message {
            Message::Binary(bytes) => Frame::Bytes(bytes),
            Message::Text(text) if serde_json::from_str::<ClientMessage>(&text).is_ok() => Frame::Json(text.into()),
            _ => continue,
        };
        // If the runner has left, its last output and `exit` are still to be forwarded.
        runner.send(frame).await.ok();
    }
}

async fn forward_output(mut runner: SplitStream<Connection>, viewer: &mut Sink) -> anyhow::Result<Ending> {
    let mut keepalives = socket::keepalive_ticks();
    loop {
        let frame = tokio::select! {
            frame = runner.next() => frame.transpose()?,
            _ = keepalives.tick() => {
                socket::keep_alive(viewer, &ServerMessage::Heartbeat).await?;
                continue;
            }
        };
        match frame {
            None => return Ok(Ending::Unavailable),
            Some(Frame::Bytes(bytes)) => viewer.send(Message::Binary(bytes)).await?,
            // Only messages that we know pass, since a runner is not trusted.
            Some(Frame::Json(json)) => {
                if let Ok(message) = serde_json::from_slice::<ServerMessage>(&json) {
                    viewer.send(socket::text(&message)).await?;
                    if matches!(message, ServerMessage::Exit { .. }) {
                        return Ok(Ending::Finished);
                    }
                }
            }
        }
    }
}
