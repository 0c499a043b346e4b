//! Turns Postgres notifications into wake-ups. A woken task reads the tables; a notice is never the record.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard},
    time::Duration,
};

use serde::Deserialize;
use sqlx::postgres::PgListener;
use tokio::sync::{Notify, broadcast, watch};
use uuid::Uuid;

use crate::database::Database;

const CHANNEL: &str = "agentwire";
/// A stream that falls further behind starts again from a snapshot.
const STREAM_BACKLOG: usize = 256;
const RECONNECT_DELAY: Duration = Duration::from_millis(250);

#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Eq)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// What the subject, a user, may see, type in or approve has changed.
    Approvers,
    /// The subject is a user who lost a login or a token.
    Credentials,
    Instance,
    Limits,
    Project,
    /// A delivery has been attempted. With the nil subject: there is more to deliver.
    Queued,
    Requested,
    Said,
    Settled,
}

#[derive(Clone, Copy, Debug, Deserialize)]
pub struct Notice {
    pub kind: Kind,
    pub subject: Uuid,
    owner: Uuid,
}

#[derive(Default)]
pub struct Hub {
    topics: Mutex<Topics>,
    /// Wakes the job that expires requests.
    pub deadlines: Notify,
}

#[derive(Default)]
struct Topics {
    subjects: HashMap<Uuid, watch::Sender<()>>,
    /// `None` says that notices may have been lost.
    owners: HashMap<Uuid, broadcast::Sender<Option<Notice>>>,
}

impl Hub {
    /// Subscribe first and read the tables second, or a change can fall in between.
    pub fn watch(self: &Arc<Self>, subject: Uuid) -> Watch {
        let receiver = self.topics().subjects.entry(subject).or_default().subscribe();
        Watch { hub: self.clone(), subject, receiver }
    }

    pub fn stream(self: &Arc<Self>, owner: Uuid) -> Stream {
        let new_channel = || broadcast::Sender::new(STREAM_BACKLOG);
        let receiver = self.topics().owners.entry(owner).or_insert_with(new_channel).subscribe();
        Stream { hub: self.clone(), owner, receiver }
    }

    pub async fn listen(database: &Database) -> sqlx::Result<PgListener> {
        let mut listener = PgListener::connect_with(&database.pool).await?;
        listener.eager_reconnect(false);
        listener.listen(CHANNEL).await?;
        database.replica.announce(&mut listener).await?;
        Ok(listener)
    }

    pub async fn run(&self, database: &Database, mut listener: PgListener) -> ! {
        loop {
            while let Some(notification) = database.next_notification(&mut listener).await {
                // A newer replica may send kinds that this one has no use for.
                if let Ok(notice) = serde_json::from_str(notification.payload()) {
                    self.deliver(notice);
                }
            }
            tracing::warn!("lost the database; reconnecting");
            drop(listener);
            listener = loop {
                let reconnect = async {
                    database.revive().await?;
                    database.unless_silent(async { Ok(Self::listen(database).await?) }).await
                };
                match reconnect.await {
                    Ok(listener) => break listener,
                    Err(error) => tracing::warn!("the database is still away: {error:#}"),
                }
                tokio::time::sleep(RECONNECT_DELAY).await;
            };
            tracing::info!("the database is back");
            self.wake_everyone();
        }
    }

    fn deliver(&self, notice: Notice) {
        let topics = self.topics();
        if let Some(watchers) = topics.subjects.get(&notice.subject) {
            watchers.send_replace(());
        }
        if let Some(streams) = topics.owners.get(&notice.owner) {
            streams.send(Some(notice)).ok();
        }
        if notice.kind == Kind::Requested {
            self.deadlines.notify_one();
        }
    }

    fn wake_everyone(&self) {
        let topics = self.topics();
        topics.subjects.values().for_each(|watchers| watchers.send_replace(()));
        for streams in topics.owners.values() {
            streams.send(None).ok();
        }
        self.deadlines.notify_one();
    }

    fn topics(&self) -> MutexGuard<'_, Topics> {
        self.topics.lock().expect("nothing panics while it holds the topics")
    }
}

/// Changes to one instance, one request, or one user's credentials.
pub struct Watch {
    hub: Arc<Hub>,
    subject: Uuid,
    receiver: watch::Receiver<()>,
}

impl Watch {
    pub async fn changed(&mut self) {
        crate::fairness::step_aside();
        self.receiver.changed().await.expect("the hub keeps a sender while there is a receiver");
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        let mut topics = self.hub.topics();
        // Leave while holding the lock, so that exactly one of several leavers finds itself last.
        self.receiver = watch::channel(()).1;
        if topics.subjects.get(&self.subject).is_some_and(watch::Sender::is_closed) {
            topics.subjects.remove(&self.subject);
        }
    }
}

/// Changes to all that one user owns.
pub struct Stream {
    hub: Arc<Hub>,
    owner: Uuid,
    receiver: broadcast::Receiver<Option<Notice>>,
}

impl Stream {
    /// `None` says that notices were lost, and that the caller must read everything again.
    pub async fn next(&mut self) -> Option<Notice> {
        let notice = self.receiver.recv().await.ok().flatten();
        if notice.is_none() {
            self.receiver = self.receiver.resubscribe();
        }
        notice
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        let mut topics = self.hub.topics();
        self.receiver = broadcast::channel(1).1;
        if topics.owners.get(&self.owner).is_some_and(|streams| streams.receiver_count() == 0) {
            topics.owners.remove(&self.owner);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_stream_that_falls_behind_is_told_and_topics_leave_with_their_last_listener() {
        let hub = Arc::new(Hub::default());
        let notice = Notice { kind: Kind::Instance, subject: Uuid::new_v4(), owner: Uuid::new_v4() };
        let (mut stream, mut watch, other) =
            (hub.stream(notice.owner), hub.watch(notice.subject), hub.watch(notice.subject));
        drop(other);

        (0..=STREAM_BACKLOG).for_each(|_| hub.deliver(notice));
        assert!(stream.next().await.is_none());
        hub.deliver(notice);
        assert_eq!(stream.next().await.unwrap().subject, notice.subject);
        watch.changed().await;

        drop((stream, watch));
        assert!(hub.topics().subjects.is_empty() && hub.topics().owners.is_empty());
    }
}
