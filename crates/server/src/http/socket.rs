//! What the two WebSockets share: limits, keepalives, and how they close.

use std::{
    sync::{
        LazyLock,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use axum::{
    extract::{
        FromRequestParts, WebSocketUpgrade,
        ws::{CloseFrame, Message, WebSocket, close_code},
    },
    http::request::Parts,
    response::Response,
};
use futures_util::{FutureExt, SinkExt, stream::SplitSink};
use serde::Serialize;

use crate::{
    app::App,
    auth::Caller,
    error::{Error, Result},
    fairness::Place,
    metrics::SocketKind,
};

/// Under the 30 to 60 s after which proxies drop a quiet connection.
const KEEPALIVE_INTERVAL: Duration = Duration::from_secs(20);
/// A peer that answers no ping for this long is gone.
const SILENCE_LIMIT: Duration = Duration::from_secs(60);
/// A peer that is not reading will not get the close frame either.
const CLOSE_TIMEOUT: Duration = Duration::from_millis(500);
/// Holds a large paste.
const MAX_MESSAGE_BYTES: usize = 1 << 20;
/// Clients send keys. The library's default of 128 KiB would be most of a socket's memory.
const READ_BUFFER_BYTES: usize = 4 << 10;

pub type Sink = SplitSink<WebSocket, Message>;

pub struct Upgrade {
    upgrade: WebSocketUpgrade,
    app: App,
    places: Vec<Place>,
}

impl Upgrade {
    /// The socket keeps this place among its user's for as long as it is open.
    pub fn holding(mut self, place: Place) -> Self {
        self.places.push(place);
        self
    }

    /// The socket is counted, and a server that stops waits for it to close.
    pub fn on_upgrade<F>(self, kind: SocketKind, serve: impl FnOnce(WebSocket) -> F + Send + 'static) -> Response
    where
        F: Future<Output = ()> + Send + 'static,
    {
        let open = (self.app.drain.sockets.token(), self.app.metrics.open_socket(kind), self.places);
        self.upgrade.on_upgrade(|socket| serve(socket).map(|()| drop(open)))
    }
}

impl FromRequestParts<App> for Upgrade {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        let upgrade = WebSocketUpgrade::from_request_parts(parts, app).await?;
        let upgrade = upgrade.read_buffer_size(READ_BUFFER_BYTES).write_buffer_size(0);
        let upgrade = upgrade.max_message_size(MAX_MESSAGE_BYTES).max_frame_size(MAX_MESSAGE_BYTES);
        Ok(Self { upgrade, app: app.clone(), places: Vec::new() })
    }
}

#[derive(Clone, Copy)]
pub enum Ending {
    /// There is nothing more to send, or nobody to send it to.
    Finished,
    Revoked,
    Unshared,
    /// The client should connect again.
    Unavailable,
}

impl Ending {
    pub async fn close(self, sink: &mut Sink) {
        let (code, reason) = match self {
            Self::Finished => (close_code::NORMAL, ""),
            Self::Revoked => (close_code::POLICY, "the credential was revoked or has expired"),
            Self::Unshared => (close_code::POLICY, "the terminal is no longer shared with you"),
            Self::Unavailable => (close_code::AGAIN, "connect again"),
        };
        let close = sink.send(Message::Close(Some(CloseFrame { code, reason: reason.into() })));
        tokio::time::timeout(CLOSE_TIMEOUT, close).await.ok();
    }
}

/// Ends a socket from outside. The reading half calls `heard` for every message.
#[derive(Default)]
pub struct Watchdog {
    heard: AtomicBool,
}

impl Watchdog {
    pub fn heard(&self) {
        self.heard.store(true, Ordering::Relaxed);
    }

    pub async fn ending(&self, app: &App, caller: &Caller) -> Ending {
        let silence = async {
            loop {
                tokio::time::sleep_until(on_the_second(SILENCE_LIMIT)).await;
                if !self.heard.swap(false, Ordering::Relaxed) {
                    break;
                }
            }
        };
        tokio::select! {
            () = Box::pin(caller.revoked(app)) => Ending::Revoked,
            () = app.stopping.cancelled() => Ending::Unavailable,
            () = silence => Ending::Unavailable,
        }
    }
}

pub fn text(message: &impl Serialize) -> Message {
    Message::text(serde_json::to_string(message).expect("our messages have string keys only"))
}

/// A ping for the peer to answer, and a message that a browser can see.
pub async fn keep_alive(sink: &mut Sink, heartbeat: &impl Serialize) -> Result<(), axum::Error> {
    sink.feed(Message::Ping(Default::default())).await?;
    sink.send(text(heartbeat)).await
}

pub fn keepalive_ticks() -> tokio::time::Interval {
    let mut ticks = tokio::time::interval_at(on_the_second(KEEPALIVE_INTERVAL), KEEPALIVE_INTERVAL);
    ticks.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Skip);
    ticks
}

/// Up to a second sooner than `after`, so that idle sockets share their wake-ups, which cost more than their keepalives.
fn on_the_second(after: Duration) -> tokio::time::Instant {
    static ORIGIN: LazyLock<tokio::time::Instant> = LazyLock::new(tokio::time::Instant::now);
    *ORIGIN + Duration::from_secs((ORIGIN.elapsed() + after).as_secs())
}
