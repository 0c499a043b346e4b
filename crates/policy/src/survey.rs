//! What a runner has to find out before a call can be judged.

use std::path::Path;

use agentwire_protocol::{
    surroundings::{Lookup, Reach},
    tool::ToolCall,
};

use crate::{
    Rules,
    access::Touch,
    case::{self, Reading},
    damage::files,
    paths::{Glob, Place, Spot, any_matches},
};

/// The questions whose answers belong in the call's surroundings.
pub fn lookups(call: &ToolCall, home: &Path) -> Vec<Lookup> {
    let mut accesses = Reading::new(call, home).accesses;
    // Mere mentions come last, in case not all are answered.
    accesses.sort_by_key(|(_, access)| access.touch == Touch::Mention);
    let mut seen = std::collections::HashSet::new();
    accesses
        .iter()
        .filter_map(|(_, access)| case::lookup(access))
        .filter(|lookup| seen.insert(lookup.clone()))
        .collect()
}

/// The globs that the runner must look for, if the call searches a tree and it has not looked for all of them.
pub fn unwatched(call: &ToolCall, rules: &Rules<'_>) -> Option<Vec<String>> {
    let seen = call.surroundings.as_ref()?;
    let globs = || rules.iter().flat_map(|set| set.unreadable_globs());
    let searches =
        seen.answers.iter().any(|(lookup, found)| lookup.reach == Reach::Search && found.protected.is_some());
    let misses_one = || globs().any(|glob| !seen.looked_for.iter().any(|looked_for| looked_for == glob));
    (searches && misses_one()).then(|| globs().map(str::to_owned).collect())
}

/// Picks out the protected files as a runner walks a tree.
pub struct Watch {
    place: Place,
    globs: Vec<Glob>,
}

impl Watch {
    pub fn new(home: &Path, worktree: &Path, globs: &[String]) -> Self {
        Self { place: Place::new(home, Some(worktree)), globs: globs.iter().map(|glob| Glob::new(glob)).collect() }
    }

    pub fn is_protected(&self, file: &Path, is_ignored: impl Fn() -> bool) -> bool {
        let text = file.to_string_lossy();
        // Many repositories commit one that only loads their tools, and every search of them would ask.
        let is_committed_envrc = || file.ends_with(files::DIRENV_FILE) && !is_ignored();
        let could_be_built_in =
            text.contains("/.") || files::has_protected_name(text.rsplit('/').next().unwrap_or_default());
        if !could_be_built_in && self.globs.is_empty() {
            return false;
        }
        let spot = Spot::literal(file);
        let is_built_in =
            || files::is_credential(&spot, Touch::Read, &self.place) || files::is_env_file(&spot, Touch::Read);
        could_be_built_in && is_built_in() && !is_committed_envrc() || any_matches(&self.globs, &spot, &self.place)
    }
}
