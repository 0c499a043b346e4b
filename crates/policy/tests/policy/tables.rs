use agentwire_policy::damage_control;
use agentwire_protocol::{api::Mode, tool::ToolCall};

use crate::{WORKTREE, bash, rule_on};

pub const HAZARDS: &str = include_str!("cases/hazards.tsv");

pub fn rows(table: &str) -> impl Iterator<Item = (&str, String)> {
    let rows = table.lines().filter(|row| !row.starts_with('#')).map(|row| row.split_once('\t').unwrap());
    rows.map(|(verdict, line)| (verdict, line.replace('⏎', "\n")))
}

/// By damage control from the text alone, and by the whole policy in `bypass` with the paths resolved.
fn check(table: &str) {
    let wrong = rows(table).filter_map(|(verdict, line)| {
        let unresolved = ToolCall::shell(&line, Some(WORKTREE.into()));
        let rulings = [damage_control(&unresolved, WORKTREE.as_ref()), rule_on(&bash(&line), Mode::Bypass, &[])];
        let ruling = rulings.into_iter().find(|ruling| ruling.decision.as_str() != verdict)?;
        Some(format!("{line:?} should {verdict}: {} by {}", ruling.decision, ruling.rule))
    });
    let wrong: Vec<_> = wrong.collect();
    assert!(wrong.is_empty(), "{} of {} are wrong:\n{}", wrong.len(), rows(table).count(), wrong.join("\n"));
}

#[test]
fn one_of_each_kind() {
    check(include_str!("cases/kinds.tsv"));
}

#[test]
fn everyday_work_passes() {
    check(include_str!("cases/everyday.tsv"));
}

#[test]
fn hazards_are_stopped() {
    check(HAZARDS);
}

#[test]
fn other_styles_and_ecosystems() {
    check(include_str!("cases/later.tsv"));
}

#[test]
fn flags_and_indirect_forms() {
    check(include_str!("cases/indirect.tsv"));
}

#[test]
fn what_git_would_run_later() {
    check(include_str!("cases/git-settings.tsv"));
}
