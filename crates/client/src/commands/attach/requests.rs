//! The requests of an attached instance and of its workers, and their answers.

use std::{collections::HashSet, convert::Infallible};

use agentwire_protocol::api::{Decision, Event, EventBody, Instance, PermissionRequest, RequestStatus};
use futures_util::StreamExt;
use tokio::{
    sync::mpsc,
    time::{sleep, timeout},
};
use uuid::Uuid;

use super::{SILENCE_LIMIT, retry_delays};
use crate::{
    api::{Client, Error, Message, Socket},
    desk::ToDesk,
};

pub async fn follow(client: &Client, instance: Uuid, to_desk: &mpsc::Sender<ToDesk>) -> Infallible {
    let mut delays = retry_delays();
    loop {
        match client.socket("/api/events", &[]).await {
            Ok(socket) => {
                relay(socket, instance, to_desk).await;
                delays = retry_delays();
            }
            Err(error) if error.is_passing() => {}
            Err(error) => {
                to_desk.send(ToDesk::Notice(format!("Requests are not shown here: {error}"))).await.ok();
                return std::future::pending().await;
            }
        }
        sleep(delays.next().unwrap_or_default()).await;
    }
}

async fn relay(mut socket: Socket, instance: Uuid, to_desk: &mpsc::Sender<ToDesk>) {
    let mut family = Family(HashSet::from([instance]));
    while let Ok(Some(Ok(message))) = timeout(SILENCE_LIMIT, socket.next()).await {
        let Message::Text(json) = message else { continue };
        let Ok(Event { body, .. }) = serde_json::from_str(&json) else { continue };
        let message = match body {
            EventBody::Snapshot(mut snapshot) => {
                // A parent is older than its workers.
                snapshot.instances.sort_by_key(|instance| instance.id);
                snapshot.instances.iter().for_each(|instance| family.consider(instance));
                snapshot.permissions.retain(|request| family.awaits(request));
                ToDesk::Pending(snapshot.permissions)
            }
            EventBody::InstanceUpdated(instance) => {
                family.consider(&instance);
                continue;
            }
            EventBody::PermissionRequested(request) if family.awaits(&request) => ToDesk::Ask(request),
            EventBody::PermissionSettled(request) => ToDesk::Settled(request.id),
            _ => continue,
        };
        to_desk.send(message).await.ok();
    }
}

struct Family(HashSet<Uuid>);

impl Family {
    fn consider(&mut self, instance: &Instance) {
        if instance.parent_id.is_some_and(|parent| self.0.contains(&parent)) {
            self.0.insert(instance.id);
        }
    }

    fn awaits(&self, request: &PermissionRequest) -> bool {
        let is_ours = request.instance_id.is_some_and(|id| self.0.contains(&id));
        is_ours && request.may_decide && request.status == RequestStatus::Pending
    }
}

/// An answer that does not count is never repeated unasked: the request comes back to the desk.
pub async fn decide(
    client: &Client,
    mut answers: mpsc::UnboundedReceiver<(Uuid, Decision)>,
    to_desk: &mpsc::Sender<ToDesk>,
) {
    while let Some((id, decision)) = answers.recv().await {
        let path = format!("/api/permissions/{id}");
        let Err(error) = client.post::<PermissionRequest>(&format!("{path}/decision"), &decision).await else {
            continue;
        };
        // After an outage, the next snapshot brings it back.
        if matches!(error, Error::Refused(_))
            && let Ok(request) = client.get::<PermissionRequest>(&path, &[]).await
            && request.status == RequestStatus::Pending
        {
            to_desk.send(ToDesk::Ask(Box::new(request))).await.ok();
        }
        to_desk.send(ToDesk::Notice(format!("Your answer did not count. {error}"))).await.ok();
    }
}
