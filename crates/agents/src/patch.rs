//! The files that a patch in the `*** Begin Patch` format touches.

use std::path::{Path, PathBuf};

use agentwire_protocol::tool::Details;
use serde_json::Value;

use crate::place::without_dots;

const DELETE: &str = "*** Delete File:";
const MOVE: &str = "*** Move to:";
const HEADERS: [&str; 4] = ["*** Add File:", "*** Update File:", DELETE, MOVE];

/// The details of the `Edit` that applies this patch. Every line that any agent could take for a header counts.
pub fn details(patch: &str, cwd: &Path) -> Details {
    let (mut files, mut deleted) = (Vec::<Value>::new(), Vec::new());
    for line in patch.lines().map(str::trim) {
        let Some((header, name)) = HEADERS.iter().find_map(|&it| Some((it, line.strip_prefix(it)?))) else { continue };
        let file = Value::from(without_dots(&cwd.join(name.trim())).to_string_lossy());
        match header {
            DELETE => deleted.push(file.clone()),
            MOVE => deleted.extend(files.last().cloned()),
            _ => {}
        }
        files.push(file);
    }
    let mut details = Details::from_iter([("file_path".into(), files.first().cloned().unwrap_or_default())]);
    details.extend([("file_paths".into(), files.into()), ("patch".into(), patch.into())]);
    details.extend((!deleted.is_empty()).then(|| ("deleted_paths".into(), deleted.into())));
    details
}

/// The paths in [`details`]. Nothing if there are none, or if an agent could read one otherwise than we do.
pub fn paths(details: &Details) -> Option<Vec<PathBuf>> {
    // JavaScript and Rust disagree on whether these are spaces, and agents on whether `..` follows a symlink.
    let is_ambiguous =
        |line: &str| line.contains("*** ") && (line.contains(['\u{85}', '\u{feff}']) || line.contains("../"));
    let files = details.get("file_paths")?.as_array().filter(|files| !files.is_empty())?;
    let is_clear = !details.get("patch")?.as_str()?.lines().any(is_ambiguous);
    files.iter().map(|file| file.as_str().filter(|_| is_clear).map(PathBuf::from)).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_patch_names_every_file_that_it_touches() {
        let patch = "*** Begin Patch\n*** Add File: new\n+*** Add File: text\n*** Update File: ./a \r\n*** Move to: /b\n\
                     @@\n-x\n+y\n*** Delete File:c\n*** End Patch";
        let details = details(patch, Path::new("/w"));
        let files = ["/w/new", "/w/a", "/b", "/w/c"];
        assert_eq!(paths(&details), Some(files.map(PathBuf::from).into()));
        let expected =
            json!({"file_path": "/w/new", "file_paths": files, "patch": patch, "deleted_paths": ["/w/a", "/w/c"]});
        assert_eq!(Value::from(details), expected);
    }

    #[test]
    fn a_patch_that_agents_could_read_differently_has_no_paths() {
        for patch in ["", "junk", "*** Add File: link\u{feff}", "*** Add File: a\u{85}", "*** Add File: link/../a"] {
            assert_eq!(paths(&details(patch, Path::new("/w"))), None, "{patch:?}");
        }
    }
}
