//! The tool limits of an instance's roles.

use agentwire_protocol::tool::ToolLimits;

use crate::{
    case::Case,
    rules::starts_like,
    shell::{self, Command},
    wildcard,
};

/// Why the limits forbid the call.
pub fn objection(case: &Case<'_>, limits: &ToolLimits) -> Option<String> {
    let commands = &case.script.commands;
    let bans = |entry: &&String| match about(entry, case) {
        Some(Scope::Commands(words)) => {
            !case.script.hazards.is_empty() || commands.iter().any(|command| starts_like(command, &words))
        }
        scope => scope.is_some(),
    };
    if let Some(entry) = limits.denied.iter().find(bans) {
        return Some(format!("This instance's roles forbid {entry}."));
    }
    let scopes: Vec<_> = limits.allowed.as_ref()?.iter().filter_map(|entry| about(entry, case)).collect();
    let is_listed = |command: &Command| {
        let starts = |words: &[String]| command.words.iter().map(|word| &word.text).take(words.len()).eq(words);
        command.incidental || scopes.iter().any(|scope| matches!(scope, Scope::Commands(words) if starts(words)))
    };
    let is_plain = !commands.is_empty() && case.script.hazards.is_empty() && !case.script.redefines;
    let is_allowed = scopes.contains(&Scope::Whole) || is_plain && commands.iter().all(is_listed);
    (!is_allowed).then(|| format!("This instance's roles do not allow this use of {}.", case.tool_name()))
}

#[derive(PartialEq)]
enum Scope {
    Whole,
    /// As in `Bash(git push:*)`.
    Commands(Vec<String>),
    /// Narrowed in a way that is not understood, so it bans the whole tool and allows none of it.
    Unclear,
}

/// Nothing if the entry is about another tool.
fn about(entry: &str, case: &Case<'_>) -> Option<Scope> {
    let (name, narrowing) = entry.strip_suffix(')').and_then(|rest| rest.split_once('(')).unwrap_or((entry, "*"));
    let operation = &case.call.operation;
    let is_its_server =
        name.starts_with("mcp__") && operation.strip_prefix(name).is_some_and(|rest| rest.starts_with("__"));
    if !is_its_server && !wildcard::matches(name, operation) && !wildcard::matches(name, case.tool_name()) {
        return None;
    }
    Some(match shell::plain_words(narrowing.trim_end_matches([':', '*', ' '])) {
        _ if narrowing == "*" => Scope::Whole,
        Some(words) if operation == "Bash" => Scope::Commands(words),
        _ => Scope::Unclear,
    })
}
