//! A runner's asks become permission requests, and their outcomes become verdicts.

use std::collections::{HashMap, HashSet};

use agentwire_protocol::{
    api::{PermissionRequest, RequestSource, RequestStatus},
    runner::{Ask, ToRunner, explain},
};
use chrono::{TimeDelta, Utc};
use tokio::task::JoinSet;
use uuid::Uuid;

use crate::{
    app::App,
    approvals::{self, MAX_TIMEOUT_SECONDS, Raised},
    authorize::RunnerOf,
    error::{Code, Error, Result},
    store::{
        drafts::{self, Standing},
        instances::{self, InstanceRow},
    },
};

/// More than a user runs at once.
const MAX_KNOWN_INSTANCES: usize = 256;

pub struct Asks {
    app: App,
    runner: RunnerOf,
    /// As they were last read. What policy reads of an instance changes only with its run, which storing checks.
    instances: HashMap<Uuid, InstanceRow>,
    waiting: HashSet<Uuid>,
    outcomes: JoinSet<Result<PermissionRequest>>,
}

impl Asks {
    pub fn new(app: App, runner: RunnerOf) -> Self {
        Self { app, runner, instances: HashMap::new(), waiting: HashSet::new(), outcomes: JoinSet::new() }
    }

    /// The verdict on the next ask that stops waiting. Nothing if none waits.
    pub async fn next_verdict(&mut self) -> Option<Result<ToRunner>> {
        let outcome = self.outcomes.join_next().await?.map_err(Error::from).and_then(|outcome| outcome);
        Some(outcome.map(|request| {
            self.waiting.remove(&request.id);
            request.into()
        }))
    }

    /// The usual case: policy settles a call by what is cached, and one statement stores and audits all such calls.
    /// Gives their verdicts, and leaves the rest in `asks`.
    pub async fn settle_at_once(&self, asks: &mut Vec<Ask>) -> Result<Vec<ToRunner>> {
        let policy = self.app.policies.cached(&self.app, &self.runner).await?;
        let (mut drafts, mut verdicts) = (Vec::new(), HashMap::new());
        for ask in asks.iter() {
            // A cap may have been raised since.
            let known = self.instances.get(&ask.instance).filter(|it| it.capped().is_none());
            let Some(instance) = known.filter(|it| policy.unwatched(it, &ask.call).is_none()) else { continue };
            let draft = approvals::draft(&policy, raised(ask, instance));
            if let Standing::Settled(status) = draft.standing
                && !verdicts.contains_key(&ask.id)
            {
                let (granted, reason) = explain(status, &draft.grounds.rule, Some(&draft.grounds.reason));
                verdicts.insert(ask.id, ToRunner::Verdict { ask: ask.id, granted, reason, answers: Vec::new() });
                drafts.push(draft);
            }
        }
        if drafts.is_empty() {
            return Ok(Vec::new());
        }
        let stored = match drafts::store_all(self.app.db(), &self.runner, policy.revisions, &drafts).await {
            // Taken one at a time, only the call that is at fault is denied.
            Err(error) if error.code != Code::DatabaseUnavailable => Vec::new(),
            stored => stored?,
        };
        for draft in drafts.iter().filter(|draft| stored.contains(&draft.raised.id)) {
            self.app.metrics.count_ruling(&draft.standing);
        }
        asks.retain(|ask| !stored.contains(&ask.id));
        Ok(stored.iter().filter_map(|id| verdicts.remove(id)).collect())
    }

    /// Fails only if the database is away. Any other failure denies the call.
    pub async fn answer(&mut self, ask: &Ask) -> Result<ToRunner> {
        match self.raise(ask).await {
            Err(error) if error.code != Code::DatabaseUnavailable => {
                tracing::warn!(instance = %ask.instance, "denied a call that could not be asked: {error}");
                Ok(ToRunner::Verdict { ask: ask.id, granted: false, reason: error.detail, answers: Vec::new() })
            }
            answer => answer,
        }
    }

    async fn raise(&mut self, ask: &Ask) -> Result<ToRunner> {
        let (app, runner, id) = (self.app.clone(), self.runner, ask.id);
        let instance =
            instances::find(app.db(), &runner, ask.instance).await?.ok_or_else(|| Error::not_found("instance"))?;
        if let Some(globs) = app.policies.current(&app, &runner).await?.unwatched(&instance, &ask.call) {
            return Ok(ToRunner::LookFor { ask: id, globs });
        }
        let stored = approvals::raise_once(&app, &runner, raised(ask, &instance)).await?;
        if self.instances.len() >= MAX_KNOWN_INSTANCES {
            self.instances.clear();
        }
        self.instances.insert(instance.id, instance);

        if stored.status != RequestStatus::Pending {
            return Ok(stored.into());
        }
        if self.waiting.insert(id) {
            self.outcomes.spawn(async move { approvals::outcome(&app, &runner, id).await });
        }
        Ok(ToRunner::Pending { ask: id })
    }
}

fn raised<'a>(ask: &'a Ask, instance: &'a InstanceRow) -> Raised<'a> {
    Raised {
        id: ask.id,
        instance: Some(instance),
        source: RequestSource::Gate,
        call: &ask.call,
        expires_at: ask.expires_at.min(Utc::now() + TimeDelta::seconds(MAX_TIMEOUT_SECONDS.into())),
        address: None,
        external: None,
    }
}
