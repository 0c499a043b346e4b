//! The rules of the team's `patterns.yaml`, and of each user's as their runner last sent it.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard},
};

use agentwire_policy::RuleSet;
use agentwire_protocol::runner::PatternsFile;
use tokio::task::spawn_blocking;
use uuid::Uuid;

use crate::{authorize::Owner, error::Result};

pub struct Patterns {
    team: Option<Arc<RuleSet>>,
    users: Mutex<HashMap<Uuid, Compiled>>,
}

struct Compiled {
    reader: Uuid,
    revision: u64,
    rules: Arc<RuleSet>,
}

impl Patterns {
    pub fn new(team: Option<Arc<RuleSet>>) -> Self {
        Self { team, users: Mutex::default() }
    }

    pub fn of(&self, user: Uuid) -> impl Iterator<Item = Arc<RuleSet>> + use<> {
        self.team.clone().into_iter().chain(self.users().get(&user).map(|known| known.rules.clone()))
    }

    pub async fn replace(&self, owner: &impl Owner, file: PatternsFile) -> Result<()> {
        let (user, PatternsFile { reader, revision, text }) = (owner.owner_id(), file);
        // The link and a shell's line both bring it, in any order.
        let is_news = |users: &HashMap<Uuid, Compiled>| {
            users.get(&user).is_none_or(|known| known.reader != reader || known.revision < revision)
        };
        if !is_news(&self.users()) {
            return Ok(());
        }
        let compile = move || RuleSet::of_user(text);
        let rules = Arc::new(spawn_blocking(compile).await?);
        let mut users = self.users();
        if is_news(&users) {
            users.insert(user, Compiled { reader, revision, rules });
        }
        Ok(())
    }

    fn users(&self) -> MutexGuard<'_, HashMap<Uuid, Compiled>> {
        self.users.lock().expect("nothing panics while it holds the patterns")
    }
}
