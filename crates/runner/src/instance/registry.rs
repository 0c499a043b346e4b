//! Finding instances. Only live ones are in memory: an ended one is read from the store when it is asked for.

use std::{
    collections::HashMap,
    sync::{
        Arc, Mutex, Weak,
        atomic::{AtomicBool, Ordering},
    },
};

use agentwire_protocol::runner::{Answer, Refusal, RefusalCode, Report};
use agentwire_pty::Terminal;
use futures_util::future::join_all;
use tokio::sync::OwnedMutexGuard;
use uuid::Uuid;

use super::{Instance, failed};
use crate::{Runner, lock};

/// Each takes a PTY, namespaces and several processes from a machine that other users share.
const MAX_LIVE_INSTANCES: usize = 1000;

#[derive(Default)]
pub struct Instances {
    live: Mutex<HashMap<Uuid, Arc<Instance>>>,
    claims: Mutex<HashMap<Uuid, Weak<tokio::sync::Mutex<()>>>>,
    closed: AtomicBool,
}

impl Instances {
    pub fn running(&self, id: Uuid) -> Answer<Arc<Instance>> {
        let instance = self.get(id).filter(|instance| !instance.stopping.is_cancelled());
        instance.ok_or_else(|| Refusal::new(RefusalCode::NotRunning, "The instance is not running: restart it first."))
    }

    /// The instance whose process tree starts at `root`.
    pub fn with_root(&self, root: u32) -> Option<Arc<Instance>> {
        lock(&self.live).values().find(|instance| instance.root == root).cloned()
    }

    pub fn count(&self) -> usize {
        lock(&self.live).len()
    }

    /// Stops every instance, and admits no new one.
    pub async fn close(&self) {
        self.closed.store(true, Ordering::Relaxed);
        let live: Vec<_> = lock(&self.live).values().cloned().collect();
        join_all(live.iter().map(|instance| instance.stop())).await;
    }

    pub(super) fn get(&self, id: Uuid) -> Option<Arc<Instance>> {
        lock(&self.live).get(&id).cloned()
    }

    pub(super) fn check_room(&self) -> Answer<()> {
        if self.closed.load(Ordering::Relaxed) {
            return Err(Refusal::new(RefusalCode::Failed, "The runner is shutting down: try again."));
        }
        if lock(&self.live).len() >= MAX_LIVE_INSTANCES {
            let detail = format!("{MAX_LIVE_INSTANCES} instances are running already: stop one first.");
            return Err(Refusal::new(RefusalCode::LimitReached, detail));
        }
        Ok(())
    }

    pub(super) fn insert(&self, instance: Arc<Instance>) {
        lock(&self.live).insert(instance.id, instance);
    }

    pub(super) fn remove(&self, id: Uuid) {
        lock(&self.live).remove(&id);
    }

    /// Makes starting, stopping and forgetting one instance take turns.
    pub async fn claim(&self, id: Uuid) -> OwnedMutexGuard<()> {
        let claim = {
            let mut claims = lock(&self.claims);
            claims.retain(|_, claim| claim.strong_count() > 0);
            let claim = claims.get(&id).and_then(Weak::upgrade).unwrap_or_default();
            claims.insert(id, Arc::downgrade(&claim));
            claim
        };
        claim.lock_owned().await
    }
}

impl Runner {
    /// The live terminal, or the last screen.
    pub async fn terminal(&self, id: Uuid) -> Answer<Terminal> {
        if let Some(instance) = self.instances.get(id) {
            return Ok(instance.terminal.clone());
        }
        let report = self.saved_report(id).await?;
        let screen = self.store.screen(id).await.map_err(|error| failed("read the saved screen", error))?;
        Ok(Terminal::ended(screen.as_deref(), report.exit_code))
    }

    pub async fn stop(&self, id: Uuid) -> Answer<Report> {
        let _claim = self.instances.claim(id).await;
        match self.instances.get(id) {
            Some(instance) => Ok(instance.stop().await),
            None => self.saved_report(id).await,
        }
    }

    pub async fn forget(&self, id: Uuid) -> Answer<()> {
        let _claim = self.instances.claim(id).await;
        if let Some(instance) = self.instances.get(id) {
            instance.stop().await;
        }
        self.outbox.forget(id);
        self.journals.forget(id).await.map_err(|error| failed("remove the transcript", error))?;
        self.store.forget(id).await.map_err(|error| failed("remove the saved screen", error))
    }

    async fn saved_report(&self, id: Uuid) -> Answer<Report> {
        let report = self.store.report(id).await.map_err(|error| failed("read the saved report", error))?;
        report.ok_or_else(|| Refusal::new(RefusalCode::UnknownInstance, "The runner has no record of this instance."))
    }
}
