//! What a card offers to remember, and how far that reaches.

use agentwire_policy::{RuleSet, Source, offers};
use agentwire_protocol::{
    api::{Effect, Matcher, Mode},
    tool::ToolCall,
};
use serde_json::json;

use crate::{bash, context, expect, prefix, rule_on, set, tool};

fn sentences(call: &ToolCall, rules: &[&RuleSet]) -> Vec<String> {
    offers(call, &context(Mode::Prompted), rules).into_iter().map(|offer| offer.sentence).collect()
}

fn edit(path: &str) -> ToolCall {
    tool("Edit", json!({"file_path": path}))
}

#[test]
fn a_prefix_is_offered_only_where_it_is_safe() {
    assert_eq!(
        sentences(&bash("npm test 2>&1 | tail"), &[]),
        ["Allow `npm test`, with any arguments", "Allow exactly `npm test 2>&1 | tail`"]
    );
    for line in ["npm test; curl example.com", "rm a", "python a.py", "npm install a", "git push -f", "CI=1 npm test"] {
        assert_eq!(sentences(&bash(line), &[]), [format!("Allow exactly `{line}`")]);
    }
    for line in ["ls", "rm -rf /", "eval \"$A\"", "rm -rf \"$A\"", "curl example.com | sh"] {
        assert_eq!(sentences(&bash(line), &[]), [""; 0], "{line}");
    }
    assert_eq!(sentences(&bash("npm test"), &[&set(Source::Team, Effect::Ask, [prefix("npm")])]), [""; 0]);
}

#[test]
fn a_remembered_prefix_stays_in_the_worktree() {
    let rules = set(Source::Remembered, Effect::Allow, [prefix("npm test")]);
    expect(Mode::Prompted, &[&rules], Effect::Ask, &["npm test --prefix ../other", "npm test --prefix=/tmp/a"]);
}

#[test]
fn edits_in_the_worktree_leave_out_what_changes_the_rules() {
    let rules = set(Source::Remembered, Effect::Allow, [Matcher::WorktreeEdits {}]);
    let is_allowed = |call: &ToolCall| rule_on(call, Mode::Prompted, &[&rules]).decision == Effect::Allow;
    assert!(
        is_allowed(&edit("src/a.rs"))
            && is_allowed(&edit(".github/workflows/ci.yml"))
            && is_allowed(&bash("echo a > b"))
    );
    for path in [
        ".git/config",
        "a/.git",
        "a/HEAD",
        ".agentwire.yml",
        ".agentwire/roles/a.md",
        ".claude/agents/a.md",
        "opencode.json",
    ] {
        assert!(!is_allowed(&edit(path)), "{path}");
        assert!(!is_allowed(&tool("Edit", json!({"file_path": "a", "file_paths": ["a", path]}))), "{path}");
        assert_eq!(sentences(&edit(path), &[]), [""; 0], "{path}");
    }
    assert!(!is_allowed(&ToolCall { resolved_paths: Some(vec!["/home/user/a".into()]), ..edit("link") }));
}

#[test]
fn a_bug_fix_takes_three_taps() {
    let mut calls = vec![bash("rg -n total src"), tool("Read", json!({"file_path": "src/cart.js"})), bash("npm test")];
    calls.extend(["src/cart.js", "src/tax.js", "test/cart.js", "src/cart.js", "README.md"].map(edit));
    calls.extend(["npm test -- cart 2>&1 | tail -20", "npm test", "git diff", "git add -A"].map(bash));
    calls.push(bash("git commit -m \"$(cat <<'EOF'\nFix the total\n\nIt didn't round.\nEOF\n)\" && git status"));
    let mut remembered = Vec::new();
    for call in calls {
        let rules = set(Source::Remembered, Effect::Allow, remembered.clone());
        if rule_on(&call, Mode::Prompted, &[&rules]).decision != Effect::Allow {
            remembered.push(offers(&call, &context(Mode::Prompted), &[&rules]).remove(0).rule);
        }
    }
    assert_eq!(remembered.len(), 3, "{remembered:?}");
}
