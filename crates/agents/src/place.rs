//! The paths that a tool call names, as an agent written for Node reads them.

use std::path::{Component, Path, PathBuf};

use agentwire_protocol::tool::Details;
use serde_json::Value;

use crate::glob;

pub struct Place<'a> {
    pub cwd: &'a Path,
    pub home: &'a Path,
}

impl Place<'_> {
    /// For details under the common names.
    pub fn paths(&self, operation: &str, details: &mut Details) -> Option<Vec<PathBuf>> {
        match operation {
            "Read" | "Write" | "Edit" => self.file(details, "file_path"),
            "Glob" => self.search(details, "pattern"),
            "Grep" => self.search(details, "glob"),
            "Tool" => None,
            _ => Some(Vec::new()),
        }
    }

    /// The one file that `key` names.
    pub fn file(&self, details: &mut Details, key: &str) -> Option<Vec<PathBuf>> {
        Some(vec![self.normalise(details.get_mut(key)?)?])
    }

    /// The directory that is searched, and wherever the patterns under `key` start from there.
    pub fn search(&self, details: &mut Details, key: &str) -> Option<Vec<PathBuf>> {
        let root = match details.get_mut("path") {
            None | Some(Value::Null) => self.cwd.to_owned(),
            Some(path) => self.normalise(path)?,
        };
        let patterns = match details.get(key) {
            None | Some(Value::Null) => "",
            Some(patterns) => patterns.as_str()?,
        };
        // An agent may take the text as one pattern or as a list.
        let words = patterns.split_whitespace();
        let items = words.clone().filter(|word| !word.contains('{')).flat_map(|word| word.split(','));
        let mut paths = vec![root.clone()];
        for pattern in [patterns].into_iter().chain(words).chain(items) {
            let start = self.expand(glob::literal_start(pattern)?, &root);
            paths.extend([without_dots(&start), start]);
        }
        paths.sort();
        paths.dedup();
        Some(paths)
    }

    /// Rewrites a path as the agent will before it uses it, so that a card shows the file that is meant.
    pub fn normalise(&self, value: &mut Value) -> Option<PathBuf> {
        let path = without_dots(&self.expand(value.as_str()?, self.cwd));
        *value = path.to_str()?.into();
        Some(path)
    }

    fn expand(&self, path: &str, base: &Path) -> PathBuf {
        let path = Path::new(path.trim());
        path.strip_prefix("~").map_or_else(|_| base.join(path), |rest| self.home.join(rest))
    }
}

/// Drops `.` and `..` by the text alone, as Node does.
pub fn without_dots(path: &Path) -> PathBuf {
    let mut result = PathBuf::new();
    for component in path.components() {
        if component == Component::ParentDir {
            result.pop();
        } else {
            result.push(component);
        }
    }
    result
}
