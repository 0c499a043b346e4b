//! Each user's rules and secrets, compiled once.
//!
//! A cached policy may be out of date. It is safe to use because a request is stored only if its [`Revisions`] are
//! still the database's, so a deny holds from the moment that it is saved, on every replica.

use std::{
    collections::HashMap,
    path::Path,
    sync::{Arc, Mutex, MutexGuard},
};

use agentwire_policy::{Context, RuleSet, Source};
use agentwire_protocol::{
    api::{Mode, Rule, RuleSource, StoredRule},
    tool::{ToolCall, ToolLimits},
};
use tokio::task::spawn_blocking;
use uuid::Uuid;

use super::{Mask, patterns::Patterns};
use crate::{
    app::App,
    authorize::Owner,
    error::{Code, Error, Result},
    store::{
        git_tokens,
        instances::InstanceRow,
        rules::{self, Revisions},
        variables,
    },
};

static NO_LIMITS: ToolLimits = ToolLimits { allowed: None, denied: Vec::new() };

pub struct Policy {
    pub revisions: Revisions,
    pub mask: Mask,
    user: Uuid,
    /// They change without a revision, so they are looked up for each call.
    patterns: Arc<Patterns>,
    team: Arc<RuleSet>,
    written: Arc<RuleSet>,
    /// By the project or instance that they are for. Those under `None` always apply.
    remembered: HashMap<Option<Uuid>, Arc<RuleSet>>,
}

impl Policy {
    /// All that applies to the calls of one of the user's instances, or to a call without one.
    pub fn rules(&self, instance: Option<&InstanceRow>) -> Vec<Arc<RuleSet>> {
        let places = instance.into_iter().flat_map(|instance| [instance.id].into_iter().chain(instance.project_id));
        let remembered = places.map(Some).chain([None]).filter_map(|place| self.remembered.get(&place));
        [&self.team, &self.written].into_iter().chain(remembered).cloned().chain(self.patterns.of(self.user)).collect()
    }

    /// The globs that the runner must look for below the call's searches before the call can be judged.
    pub fn unwatched(&self, instance: &InstanceRow, call: &ToolCall) -> Option<Vec<String>> {
        agentwire_policy::unwatched(call, &self.rules(Some(instance)).iter().map(|set| &**set).collect::<Vec<_>>())
    }
}

pub fn context(instance: Option<&InstanceRow>) -> Context<'_> {
    Context {
        mode: instance.map_or(Mode::Prompted, InstanceRow::mode),
        worktree: instance.map(|instance| Path::new(&instance.path)),
        tools: instance.map_or(&NO_LIMITS, InstanceRow::tool_limits),
    }
}

/// The latest policy of each user who has asked.
pub struct Policies {
    pub patterns: Arc<Patterns>,
    by_user: Mutex<HashMap<Uuid, Arc<Policy>>>,
}

impl Policies {
    pub fn new(team_patterns: Option<Arc<RuleSet>>) -> Self {
        Self { patterns: Arc::new(Patterns::new(team_patterns)), by_user: Mutex::default() }
    }

    /// Makes no query, unless it is the user's first call.
    pub async fn cached(&self, app: &App, of: &impl Owner) -> Result<Arc<Policy>> {
        let cached = self.by_user().get(&of.owner_id()).cloned();
        match cached {
            Some(policy) => Ok(policy),
            None => self.current(app, of).await,
        }
    }

    pub async fn current(&self, app: &App, of: &impl Owner) -> Result<Arc<Policy>> {
        // Read first, so that what is read next is never older than they say.
        let revisions = rules::revisions(app.db(), of).await?;
        if let Some(policy) = self.by_user().get(&of.owner_id()).filter(|policy| policy.revisions == revisions) {
            return Ok(policy.clone());
        }
        let (stored, secrets) = (rules::all(app.db(), of).await?, secrets(app, of).await?);
        let team =
            self.by_user().values().find(|other| other.revisions.team == revisions.team).map(|it| it.team.clone());
        let (user, patterns) = (of.owner_id(), self.patterns.clone());
        let policy =
            Arc::new(spawn_blocking(move || compile(user, patterns, revisions, team, stored, secrets)).await??);
        self.by_user().insert(of.owner_id(), policy.clone());
        Ok(policy)
    }

    fn by_user(&self) -> MutexGuard<'_, HashMap<Uuid, Arc<Policy>>> {
        self.by_user.lock().expect("nothing panics while it holds the policies")
    }
}

type Secrets = Vec<(String, String)>;

fn compile(
    user: Uuid,
    patterns: Arc<Patterns>,
    revisions: Revisions,
    team: Option<Arc<RuleSet>>,
    all: Vec<StoredRule>,
    secrets: Secrets,
) -> Result<Policy> {
    let (mut teams, mut written, mut remembered) = (Vec::new(), Vec::new(), HashMap::<_, Vec<_>>::new());
    for stored in all {
        let group = match stored.source {
            RuleSource::Team => &mut teams,
            RuleSource::User => &mut written,
            RuleSource::Remembered => remembered.entry(stored.instance.or(stored.project).map(|it| it.id)).or_default(),
        };
        group.push((stored.name.unwrap_or_else(|| stored.id.to_string()), stored.rule));
    }
    let set = |source, rules: Vec<(String, Rule)>| {
        Arc::new(RuleSet::compile(source, rules).unwrap_or_else(|error| RuleSet::broken(source, &error)))
    };
    Ok(Policy {
        user,
        patterns,
        revisions,
        mask: Mask::new(secrets).map_err(Error::internal)?,
        team: team.unwrap_or_else(|| set(Source::Team, teams)),
        written: set(Source::User, written),
        remembered: remembered.into_iter().map(|(place, rules)| (place, set(Source::Remembered, rules))).collect(),
    })
}

async fn secrets(app: &App, of: &impl Owner) -> Result<Secrets> {
    /// What was sealed under another key is given to no instance, and must not stop every call.
    fn readable<T: Default>(unsealed: Result<T>) -> Result<T> {
        unsealed.or_else(|error| if error.code == Code::Conflict { Ok(T::default()) } else { Err(error) })
    }
    let variables = readable(variables::unseal_all(app.db(), &app.keys, of).await)?;
    let git_tokens = readable(git_tokens::unseal_all(app.db(), &app.keys, of).await)?;
    let git_tokens = git_tokens.into_iter().map(|credential| ("git token".to_owned(), credential.token));
    Ok(variables.into_iter().chain(app.settings.passed_variables.clone()).chain(git_tokens).collect())
}
