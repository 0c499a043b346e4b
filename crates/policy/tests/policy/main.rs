//! Policy through its public interface. Commands here are only ever judged.

mod hostile;
mod order;
mod patterns;
mod remembering;
mod tables;
mod wrapping;

use agentwire_policy::{Context, RuleSet, Source, decide, imagined};
use agentwire_protocol::{
    api::{Effect, Matcher, Mode, Rule, Ruling},
    tool::{ToolCall, ToolLimits},
};
use serde_json::Value;

const WORKTREE: &str = "/home/user/project";
static NO_LIMITS: ToolLimits = ToolLimits { allowed: None, denied: Vec::new() };

fn context(mode: Mode) -> Context<'static> {
    Context { mode, worktree: Some(WORKTREE.as_ref()), tools: &NO_LIMITS }
}

fn bash(line: &str) -> ToolCall {
    imagined(line).0
}

/// A call of a tool whose files came resolved to themselves.
fn tool(operation: &str, details: Value) -> ToolCall {
    let named = details.get("file_path").into_iter().chain(details["file_paths"].as_array().into_iter().flatten());
    let resolved = named.filter_map(Value::as_str).map(|path| std::path::Path::new(WORKTREE).join(path)).collect();
    let details = serde_json::from_value(details).unwrap();
    ToolCall { operation: operation.into(), details, resolved_paths: Some(resolved), ..bash("") }
}

fn set(source: Source, effect: Effect, matchers: impl IntoIterator<Item = Matcher>) -> RuleSet {
    let rule = |matcher| ("rule".to_owned(), Rule { effect, matcher, reason: None, other_approver: false });
    RuleSet::compile(source, matchers.into_iter().map(rule)).unwrap()
}

fn prefix(words: &str) -> Matcher {
    Matcher::Prefixes { prefixes: vec![words.into()] }
}

fn rule_on(call: &ToolCall, mode: Mode, rules: &[&RuleSet]) -> Ruling {
    decide(call, &context(mode), rules)
}

#[track_caller]
fn expect(mode: Mode, rules: &[&RuleSet], expected: Effect, lines: &[&str]) {
    for line in lines {
        let ruling = rule_on(&bash(line), mode, rules);
        assert_eq!(ruling.decision, expected, "{line}: {ruling:?}");
    }
}
