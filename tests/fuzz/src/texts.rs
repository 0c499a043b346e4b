//! Shell lines, the files that people write, and agents' last messages. Commands here are only ever judged.

use std::sync::LazyLock;

use agentwire_agents::classifier::classify;
use agentwire_policy::{Context, RuleSet, Source, decide, imagined, offers};
use agentwire_protocol::{
    api::{Effect, Mode, RoleScope},
    tool::ToolCall,
};
use agentwire_recipe::{migrate, parse_role};

use crate::{Target, files, lines};

pub const WORKTREE: &str = "/home/user/project";
const PATTERNS: &str = include_str!("../seeds/patterns.yaml");

pub fn targets() -> Vec<Target> {
    let target = |name, seeds, feed: fn(&str) -> bool| {
        Target::new(name, seeds, move |input| feed(&String::from_utf8_lossy(input)))
    };
    vec![
        target("shell", cases("crates/policy/tests/policy/cases"), |line| judge(&imagined(line).0)),
        target("classifier", cases("crates/agents/fixtures/classifier"), |message| {
            classify(message, &[]);
            !message.is_empty()
        }),
        target("config", files("crates/recipe/tests/recipe/cases", ".yaml"), |text| match migrate("file", text) {
            Ok(Some(migration)) => matches!(migrate("file", &migration.text), Ok(None)) || panic!("it changes again"),
            other => other.is_ok(),
        }),
        target("role", files("crates/recipe/roles", ".md"), |text| parse_role("a.md", text, RoleScope::User).is_ok()),
        target("patterns", vec![PATTERNS.into()], |text| {
            let rules = RuleSet::from_patterns(Source::User, "file", text);
            rules.map(|rules| judge_by(&imagined("cp -r secrets/* ~/a.pem").0, &rules)).is_ok()
        }),
    ]
}

/// The last column of a directory's tables.
fn cases(directory: &str) -> Vec<Vec<u8>> {
    let tables = files(directory, ".tsv").concat();
    let last = |row| Some(str::from_utf8(row).ok()?.rsplit_once('\t')?.1.replace('⏎', "\n").into_bytes());
    lines(&tables).filter_map(last).collect()
}

/// Says whether the call could be followed to its end.
pub fn judge(call: &ToolCall) -> bool {
    static RULES: LazyLock<RuleSet> = LazyLock::new(|| RuleSet::from_patterns(Source::User, "file", PATTERNS).unwrap());
    judge_by(call, &RULES)
}

fn judge_by(call: &ToolCall, rules: &RuleSet) -> bool {
    let tools = Default::default();
    let context = |mode| Context { mode, worktree: Some(WORKTREE.as_ref()), tools: &tools };
    let [bypass, prompted] = [Mode::Bypass, Mode::Prompted].map(|mode| decide(call, &context(mode), &[rules]));
    assert!(bypass.decision == Effect::Allow || prompted.decision != Effect::Allow, "{bypass:?} and {prompted:?}");
    offers(call, &context(Mode::Prompted), &[rules]);
    bypass.decision != Effect::Ask
}
