//! Tool calls, and the memory of those that were granted.

use std::{
    collections::{HashSet, VecDeque},
    hash::{BuildHasher, RandomState},
    path::PathBuf,
    time::{Duration, Instant},
};

use agentwire_protocol::tool::Details;
use serde_json::Value;

/// More than an agent runs side by side.
const MAX_GRANTS: usize = 64;
/// An agent comes back about a granted call at once, or not at all.
const GRANT_LIFETIME: Duration = Duration::from_secs(60);
/// Keeps the memory of one grant small. A call with more parts is asked about again.
const MAX_PARTS: usize = 1024;

/// A tool call under its common name.
#[derive(Clone, Debug, PartialEq)]
pub struct Call {
    /// The agent's own id for the call.
    pub id: Option<String>,
    pub operation: String,
    pub details: Details,
    pub cwd: PathBuf,
    /// The absolute paths that the call names, with symlinks unresolved. Absent if they cannot be told.
    pub paths: Option<Vec<PathBuf>>,
    /// The input as the agent spelled it, before the adapter normalised it.
    pub input: Details,
}

impl Call {
    /// The details of `Tool`, the operation of any tool that has no common name.
    pub fn other_tool(name: &str, input: Details) -> Details {
        Details::from_iter([("name".into(), name.into()), ("input".into(), input.into())])
    }

    /// Whether U+FFFD is in its command or in one of its paths.
    pub(crate) fn names_a_replacement_character(&self) -> bool {
        let paths = self.paths.iter().flatten().chain([&self.cwd]).filter_map(|path| path.to_str());
        let command = self.details.get("command").and_then(Value::as_str);
        paths.chain(command).any(|text| text.contains(char::REPLACEMENT_CHARACTER))
    }
}

/// Spares a person a second question about one call.
///
/// An agent may show the gate a granted call again once it has made its paths absolute and filled in defaults, and may
/// then open its own dialog about it. Each of these passes once, if it holds all that was granted.
#[derive(Default)]
pub struct Grants {
    recent: VecDeque<Grant>,
    hasher: RandomState,
}

struct Grant {
    id: Option<String>,
    spelling: u64,
    parts: HashSet<u64>,
    expires: Instant,
    restated: bool,
}

impl Grants {
    pub fn remember(&mut self, call: &Call, now: Instant) {
        let parts = self.parts(call);
        if parts.len() > MAX_PARTS {
            return;
        }
        if self.recent.len() == MAX_GRANTS {
            self.recent.pop_front();
        }
        let expires = now + GRANT_LIFETIME;
        let spelling = self.hasher.hash_one(&call.input);
        self.recent.push_back(Grant { id: call.id.clone(), spelling, parts, expires, restated: false });
    }

    /// Whether this is a granted call in a new spelling. The same spelling again would be a second run.
    pub fn take_restatement(&mut self, call: &Call, now: Instant) -> bool {
        let restates = |grant: &Grant| {
            !grant.restated
                && call.id.is_some()
                && grant.id == call.id
                && grant.spelling != self.hasher.hash_one(&call.input)
        };
        self.find(call, now, restates).map(|index| self.recent[index].restated = true).is_some()
    }

    /// Whether the agent's own dialog is about a granted call.
    pub fn take_dialog(&mut self, call: &Call, now: Instant) -> bool {
        self.find(call, now, |_| true).and_then(|index| self.recent.remove(index)).is_some()
    }

    fn find(&self, call: &Call, now: Instant, wanted: impl Fn(&Grant) -> bool) -> Option<usize> {
        let parts = std::cell::LazyCell::new(|| self.parts(call));
        self.recent.iter().rposition(|grant| now < grant.expires && wanted(grant) && grant.parts.is_subset(&parts))
    }

    /// A digest of each value of the call, together with its place.
    fn parts(&self, call: &Call) -> HashSet<u64> {
        let root = self.hasher.hash_one((&call.operation, &call.cwd));
        let mut parts = HashSet::from([root]);
        let mut objects = vec![(root, &call.details)];
        while let Some((parent, object)) = objects.pop() {
            for (key, value) in object {
                let place = self.hasher.hash_one((parent, key));
                match value {
                    Value::Object(inner) => objects.push((place, inner)),
                    _ => drop(parts.insert(self.hasher.hash_one((place, value)))),
                }
            }
        }
        parts
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn call(id: &str, spelling: u64, details: Value) -> Call {
        let details = serde_json::from_value(details).unwrap();
        let input = Details::from_iter([("spelling".into(), spelling.into())]);
        Call { id: Some(id.into()), operation: "Tool".into(), details, cwd: "/w".into(), paths: None, input }
    }

    fn granted(now: Instant) -> Grants {
        let mut grants = Grants::default();
        grants.remember(&call("a", 1, json!({"input": {"query": "x"}})), now);
        grants
    }

    #[test]
    fn a_grant_covers_one_restatement_and_one_dialog() {
        let now = Instant::now();
        let mut grants = granted(now);
        let with_defaults = call("a", 2, json!({"input": {"limit": 5, "query": "x"}}));
        assert!(grants.take_restatement(&with_defaults, now));
        assert!(!grants.take_restatement(&with_defaults, now));
        assert!(grants.take_dialog(&with_defaults, now));
        assert!(!grants.take_dialog(&with_defaults, now));
    }

    #[test]
    fn a_grant_covers_nothing_else() {
        let now = Instant::now();
        let mut grants = granted(now);
        let same = json!({"input": {"query": "x"}});
        assert!(!grants.take_restatement(&call("a", 1, same.clone()), now), "a second run");
        assert!(!grants.take_restatement(&call("b", 2, same.clone()), now), "another call");
        assert!(!grants.take_restatement(&call("a", 2, same), now + GRANT_LIFETIME), "too late");
        for changed in [json!({"input": {"query": "y"}}), json!({"input": {}}), json!({"query": "x"})] {
            assert!(!grants.take_restatement(&call("a", 2, changed.clone()), now), "{changed}");
            assert!(!grants.take_dialog(&call("a", 2, changed.clone()), now), "{changed}");
        }
    }
}
