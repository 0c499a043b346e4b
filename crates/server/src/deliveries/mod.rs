//! Push, ntfy and webhooks. Triggers fill one queue in Postgres, and every replica helps to empty it.

pub mod addresses;
mod attempt;
mod note;
pub mod ntfy;
mod outbound;
pub mod push;
pub mod target;
mod webhook;

use std::time::Duration;

use agentwire_protocol::api::{DeliveryRecord, Timestamp};
use tokio::{task::JoinSet, time::sleep};
use uuid::Uuid;

use self::{outbound::Outbound, push::Vapid};
use crate::{
    app::App,
    authorize::{Authorized, ManageAccount},
    error::{Code, Result},
    keys::Keys,
    settings::Settings,
    state_dir::StateDir,
    store::{
        deliveries::{self, Claimed},
        delivery_log,
    },
};

/// Each destination takes one place at most, so receivers that hang cannot crowd out the rest.
const MAX_AT_ONCE: usize = 256;
/// An attempt, and its queries.
const LEASE: Duration = outbound::TIMEOUT.saturating_mul(2);
/// What is due but locked is being claimed by another replica.
const SHORTEST_SLEEP: Duration = Duration::from_millis(10);
const OUTAGE_DELAY: Duration = Duration::from_secs(1);
/// The subject of the notice that `wake_senders` sends.
const QUEUE: Uuid = Uuid::nil();

pub struct Couriers {
    pub outbound: Outbound,
    pub vapid: Vapid,
}

impl Couriers {
    pub fn new(settings: &Settings, dir: &StateDir, keys: &Keys) -> anyhow::Result<Self> {
        Ok(Self { outbound: Outbound::new(&settings.notifications.allowed_networks), vapid: Vapid::load(dir, keys)? })
    }
}

/// Sends what is due, and sleeps while nothing is.
pub async fn run(app: &App) -> ! {
    let (mut queued, mut running) = (app.hub.watch(QUEUE), JoinSet::new());
    loop {
        while running.try_join_next().is_some() {}
        let time_left = start_due(app, &mut running).await.unwrap_or_else(|error| {
            tracing::warn!("cannot read the delivery queue: {error}");
            OUTAGE_DELAY
        });
        tokio::select! {
            () = queued.changed() => {}
            Some(_) = running.join_next() => {}
            () = sleep(time_left) => {}
        }
    }
}

/// Gives the time until more is due.
async fn start_due(app: &App, running: &mut JoinSet<()>) -> Result<Duration> {
    loop {
        let due = deliveries::seconds_until_due(app.db()).await?;
        let room = MAX_AT_ONCE - running.len();
        if due.escalation.is_some_and(|seconds| seconds <= 0.0) {
            if !deliveries::escalate(app.db()).await? {
                return Ok(SHORTEST_SLEEP);
            }
        } else if room > 0 && due.delivery.is_some_and(|seconds| seconds <= 0.0) {
            let claimed = deliveries::claim(app.db(), room, LEASE).await?;
            if claimed.is_empty() {
                return Ok(SHORTEST_SLEEP);
            }
            claimed.into_iter().for_each(|delivery| drop(running.spawn(deliver(app.clone(), delivery))));
        } else {
            let soonest = due.delivery.filter(|_| room > 0).into_iter().chain(due.escalation).reduce(f64::min);
            return Ok(soonest.map_or(Duration::MAX, Duration::from_secs_f64));
        }
    }
}

async fn deliver(app: App, delivery: Claimed) {
    let recorded = async {
        let outcome = match attempt::attempt(&app, &delivery).await {
            Err(error) if error.code != Code::DatabaseUnavailable => {
                tracing::error!("cannot prepare delivery {}: {error}", delivery.id);
                let detail = "The server failed. Its log has the cause.".to_owned();
                attempt::failed(&delivery, None, detail, Some(Duration::ZERO))
            }
            outcome => outcome?,
        };
        deliveries::record(app.db(), &delivery, &outcome).await
    };
    if let Err(error) = recorded.await {
        tracing::warn!("delivery {} will be tried again: {error}", delivery.id);
    }
}

/// Waits for an attempt after the one at `last`. Nothing if that attempt has removed the destination.
pub async fn attempted(
    app: &App,
    by: &Authorized<ManageAccount>,
    id: Uuid,
    last: Option<Timestamp>,
) -> Result<Option<DeliveryRecord>> {
    let mut watch = app.hub.watch(id);
    loop {
        match delivery_log::find(app.db(), by, id).await? {
            Some(delivery) if delivery.attempted_at == last => watch.changed().await,
            found => return Ok(found),
        }
    }
}
