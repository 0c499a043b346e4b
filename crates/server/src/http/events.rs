//! The event stream: a snapshot, then every change to what the caller may see.

use agentwire_protocol::api::{Deleted, Event, EventBody, Snapshot};
use axum::{
    extract::{State, ws::WebSocket},
    response::Response,
};
use chrono::Utc;
use futures_util::{SinkExt, StreamExt};
use utoipa_axum::{router::OpenApiRouter, routes};
use uuid::Uuid;

use super::socket::{self, Ending, Sink, Upgrade, Watchdog};
use crate::{
    app::App,
    authorize::{Authorized, ReadEvents},
    error::Result,
    hub::{Kind, Notice},
    metrics::SocketKind,
    store::{instances, permissions, projects, sayings},
};

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(stream_events))
}

/// WebSocket: the event stream
///
/// Each text message is an `Event`, and a `snapshot` comes first. `data` is the resource as it stands when the event
/// is sent. The socket closes with 1008 when its credential ends, and with 1013 when the client should connect again.
#[utoipa::path(get, path = "/api/events", tag = "events", responses((status = 101, description = "Its messages", body = Event)))]
async fn stream_events(State(app): State<App>, by: Authorized<ReadEvents>, upgrade: Upgrade) -> Result<Response> {
    let upgrade = upgrade.holding(app.fairness.event_stream(by.user_id())?);
    Ok(upgrade.on_upgrade(SocketKind::Events, move |socket| serve(app, by, socket)))
}

async fn serve(app: App, by: Authorized<ReadEvents>, socket: WebSocket) {
    let (mut sink, mut incoming) = socket.split();
    let watchdog = Watchdog::default();
    let read = async {
        while let Some(Ok(_)) = incoming.next().await {
            watchdog.heard();
        }
    };
    let ending = tokio::select! {
        () = read => Ending::Finished,
        _ = write(&app, &by, &mut sink) => Ending::Unavailable,
        ending = watchdog.ending(&app, by.caller()) => ending,
    };
    ending.close(&mut sink).await;
}

async fn write(app: &App, by: &Authorized<ReadEvents>, sink: &mut Sink) -> anyhow::Result<()> {
    let mut notices = app.hub.stream(by.user_id());
    let mut keepalives = socket::keepalive_ticks();
    let mut notice = None;
    loop {
        let message = async { describe(app, by, notice).await.map(|body| Some(socket::text(&event(body?)))) };
        if let Some(message) = app.fairness.in_turn(by.user_id(), message).await? {
            sink.send(message).await?;
        }
        notice = loop {
            tokio::select! {
                notice = notices.next() => break notice,
                _ = keepalives.tick() => socket::keep_alive(sink, &event(EventBody::Heartbeat {})).await?,
            }
        };
    }
}

/// Without a notice, everything is described.
async fn describe(app: &App, by: &Authorized<ReadEvents>, notice: Option<Notice>) -> Result<Option<EventBody>> {
    let db = app.db();
    let Some(Notice { kind, subject: id, .. }) = notice.filter(|notice| notice.kind != Kind::Approvers) else {
        let (instances, permissions) = (instances::snapshot(db, by).await?, permissions::pending(db, by).await?);
        let projects = projects::all(db, by).await?;
        return Ok(Some(EventBody::Snapshot(Snapshot { instances, projects, permissions })));
    };
    Ok(match kind {
        Kind::Approvers | Kind::Limits | Kind::Credentials | Kind::Queued => None,
        Kind::Said => sayings::find(db, by, id).await?.map(EventBody::InstanceSaid),
        Kind::Instance => Some(match instances::find(db, by, id).await?.and_then(|row| by.admit(row)) {
            Some(row) => EventBody::InstanceUpdated(Box::new(row.into())),
            None => EventBody::InstanceDeleted(Deleted { id }),
        }),
        Kind::Project => Some(match projects::find(db, by, id).await? {
            Some(project) => EventBody::ProjectUpdated(Box::new(project)),
            None => EventBody::ProjectDeleted(Deleted { id }),
        }),
        Kind::Requested => permissions::find(db, by, id).await?.map(Box::new).map(EventBody::PermissionRequested),
        Kind::Settled => permissions::find(db, by, id).await?.map(Box::new).map(EventBody::PermissionSettled),
    })
}

fn event(body: EventBody) -> Event {
    Event { id: Uuid::now_v7(), at: Utc::now(), body }
}
