//! The rules of the team's `patterns.yaml`, and of each user's as their runner last sent it.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard},
};

use agentwire_policy::{PATTERNS_FILE, RuleError, RuleSet, Source};
use tokio::task::spawn_blocking;
use uuid::Uuid;

use crate::{
    authorize::{Owner, RunnerOf},
    error::Result,
};

pub struct Patterns {
    team: Option<Arc<RuleSet>>,
    users: Mutex<HashMap<Uuid, Arc<RuleSet>>>,
}

impl Patterns {
    pub fn new(team: Option<Arc<RuleSet>>) -> Self {
        Self { team, users: Mutex::default() }
    }

    pub fn of(&self, user: Uuid) -> impl Iterator<Item = Arc<RuleSet>> + use<> {
        self.team.clone().into_iter().chain(self.users().get(&user).cloned())
    }

    /// A file that is broken or unreadable denies all of its user's calls, and each denial says why.
    pub async fn replace(&self, runner: RunnerOf, text: Result<String, String>) -> Result<()> {
        let compile = move || {
            let name = format!("~/.agentwire/{PATTERNS_FILE}");
            let text = text.map_err(|cause| RuleError(format!("{name}: {cause:.200}")));
            let rules = text.and_then(|text| RuleSet::from_patterns(Source::User, &name, &text));
            rules.unwrap_or_else(|error| RuleSet::broken(Source::User, &error))
        };
        let rules = Arc::new(spawn_blocking(compile).await?);
        self.users().insert(runner.owner_id(), rules);
        Ok(())
    }

    fn users(&self) -> MutexGuard<'_, HashMap<Uuid, Arc<RuleSet>>> {
        self.users.lock().expect("nothing panics while it holds the patterns")
    }
}
