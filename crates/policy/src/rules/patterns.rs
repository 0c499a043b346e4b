//! `patterns.yaml`.

use agentwire_protocol::api::{Effect, Matcher, PathAccess, Rule};
use serde::Deserialize;
use serde_saphyr::Spanned;

use super::{RuleError, RuleSet, Source};

/// Below a user's `~/.agentwire`, or beside the server's `config.yaml`.
pub const PATTERNS_FILE: &str = "hooks/damage-control/patterns.yaml";
/// Room for some thousand rules.
pub const MAX_PATTERNS_BYTES: usize = 256 << 10;
/// A valid file is three levels deep.
const MAX_DEPTH: usize = 8;

type Paths = Option<Vec<Spanned<String>>>;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct File {
    bash_tool_patterns: Option<Vec<Pattern>>,
    zero_access_paths: Paths,
    read_only_paths: Paths,
    no_delete_paths: Paths,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Pattern {
    pattern: Spanned<String>,
    reason: Option<String>,
    ask: Option<bool>,
}

impl RuleSet {
    /// An error names `file_name` and the line.
    pub fn from_patterns(source: Source, file_name: &str, text: &str) -> Result<Self, RuleError> {
        if text.len() > MAX_PATTERNS_BYTES {
            return Err(RuleError(format!("{file_name}: it is larger than {} KiB", MAX_PATTERNS_BYTES >> 10)));
        }
        let options =
            serde_saphyr::options! { with_snippet: false, budget: serde_saphyr::budget! { max_depth: MAX_DEPTH } };
        let file: Option<File> = serde_saphyr::from_str_with_options(text, options).map_err(|error| {
            RuleError(format!("{file_name}: {}", error.render_with_formatter(&serde_saphyr::UserMessageFormatter)))
        })?;
        let file = file.unwrap_or_default();

        let mut set = Self { source, rules: Vec::new() };
        let mut add = |text: &Spanned<String>, effect, matcher, reason| {
            let line = text.referenced.line();
            set.add(&format!("patterns.yaml:{line}"), Rule { effect, matcher, reason, other_approver: false })
                .map_err(|error| RuleError(format!("{file_name}: {error} at line {line}")))
        };
        for Pattern { pattern, reason, ask } in file.bash_tool_patterns.into_iter().flatten() {
            let effect = if ask == Some(true) { Effect::Ask } else { Effect::Deny };
            add(&pattern, effect, Matcher::Pattern { pattern: pattern.value.clone() }, reason)?;
        }
        for (paths, access) in [
            (file.zero_access_paths, PathAccess::Read),
            (file.read_only_paths, PathAccess::Write),
            (file.no_delete_paths, PathAccess::Delete),
        ] {
            for path in paths.into_iter().flatten() {
                add(&path, Effect::Deny, Matcher::Path { glob: path.value.clone(), access }, None)?;
            }
        }
        Ok(set)
    }
}
