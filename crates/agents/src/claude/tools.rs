//! Claude's tools under their common names, with the paths that they name.

use std::{
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher},
    path::{Component, Path, PathBuf},
};

use agentwire_protocol::tool::{self, Details};
use serde::Deserialize;
use serde_json::Value;

use crate::{Call, glob};

#[derive(Deserialize)]
pub struct ToolUse {
    pub tool_name: String,
    tool_input: Details,
    tool_use_id: Option<String>,
    cwd: PathBuf,
}

impl ToolUse {
    pub fn into_call(self, home: &Path) -> Call {
        let Self { tool_name, tool_input: mut details, tool_use_id: id, cwd } = self;
        let spelling = BuildHasherDefault::<DefaultHasher>::default().hash_one(&details);
        let place = Place { cwd: &cwd, home };
        let (operation, paths) = match tool_name.as_str() {
            name @ ("Read" | "Write" | "Edit") => (name, place.file(&mut details, "file_path")),
            "NotebookEdit" => {
                let paths = place.file(&mut details, "notebook_path");
                details.insert("file_path".into(), details.get("notebook_path").cloned().unwrap_or_default());
                ("Edit", paths)
            }
            "Glob" => ("Glob", place.search(&mut details, "pattern")),
            "Grep" => ("Grep", place.search(&mut details, "glob")),
            "Agent" => ("Task", Some(Vec::new())),
            "TaskCreate" | "TaskUpdate" | "TaskGet" | "TaskList" => ("TodoWrite", Some(Vec::new())),
            name if name != "Tool" && tool::is_tool_name(name) => (name, Some(Vec::new())),
            name => {
                details = Details::from_iter([("name".into(), name.into()), ("input".into(), details.into())]);
                ("Tool", None)
            }
        };
        Call { id, operation: operation.to_owned(), details, cwd, paths, spelling }
    }
}

struct Place<'a> {
    cwd: &'a Path,
    home: &'a Path,
}

impl Place<'_> {
    fn file(&self, details: &mut Details, key: &str) -> Option<Vec<PathBuf>> {
        Some(vec![self.normalise(details.get_mut(key)?)?])
    }

    /// The directory that is searched, and wherever the patterns under `key` start from there.
    fn search(&self, details: &mut Details, key: &str) -> Option<Vec<PathBuf>> {
        let root = match details.get_mut("path") {
            None | Some(Value::Null) => self.cwd.to_owned(),
            Some(path) => self.normalise(path)?,
        };
        let patterns = match details.get(key) {
            None | Some(Value::Null) => "",
            Some(patterns) => patterns.as_str()?,
        };
        // Claude may take the text as one pattern or as a list.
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

    /// Rewrites a path as Claude will before it uses it, so that a card shows the file that is meant.
    fn normalise(&self, value: &mut Value) -> Option<PathBuf> {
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
fn without_dots(path: &Path) -> PathBuf {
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
