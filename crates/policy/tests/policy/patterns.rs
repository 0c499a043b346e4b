//! `patterns.yaml`.

use agentwire_policy::{RuleError, RuleSet, Source};
use agentwire_protocol::api::{Effect, Mode};
use serde_json::json;

use crate::{bash, expect, rule_on, tool};

const FILE: &str = r#"bashToolPatterns:
  - pattern: '\bmake\s+deploy(?!-docs)'
    reason: Deploys go through CI
  - pattern: \bnpm\s+install\b
    reason: New dependency
    ask: true
zeroAccessPaths:
  - "*.{sqlite,dump}"
  - ~/notes/
readOnlyPaths: [package-lock.json, /srv/]
noDeletePaths:
  - docs/LICENSE
"#;

fn read(text: &str) -> Result<RuleSet, RuleError> {
    RuleSet::from_patterns(Source::Team, "patterns.yaml", text)
}

#[test]
fn each_kind_of_rule_holds_however_the_file_was_saved() {
    let saved =
        [FILE.into(), format!("\u{feff}{}", FILE.replace('\n', "\r\n")), format!("---\n# Ours\n{}", FILE.trim_end())];
    for rules in saved.map(|text: String| read(&text).unwrap()) {
        let denied = "MAKE  deploy\nma'ke' deploy\nsh -c 'make deploy'\ncat db/a.sqlite\nls ~/notes\necho > a.dump\n\
            sed -i s/a/b/ package-lock.json\nrm package-lock.json\ncp a /srv/b\nrm docs/LICENSE\nmv docs old\nrm -r docs";
        expect(Mode::Bypass, &[&rules], Effect::Deny, &denied.lines().collect::<Vec<_>>());
        expect(Mode::Bypass, &[&rules], Effect::Ask, &["cd web && npm install a", "grep -r a ~"]);
        let passing = [
            "make deploy-docs",
            "git commit -m 'Explain make deploy'",
            "cat package-lock.json",
            "echo a >> docs/LICENSE",
        ];
        expect(Mode::Bypass, &[&rules], Effect::Allow, &passing);
        assert_eq!(
            rule_on(&tool("Read", json!({"file_path": "a.dump"})), Mode::Bypass, &[&rules]).decision,
            Effect::Deny
        );
        assert_eq!(rule_on(&bash("make deploy"), Mode::Bypass, &[&rules]).reason, "Deploys go through CI");
    }
    assert_eq!(rule_on(&bash("npm install"), Mode::Bypass, &[&read(FILE).unwrap()]).rule, "team:patterns.yaml:4");
}

#[test]
fn a_file_without_rules_is_no_error() {
    for text in ["", "\n", "# none yet\n", "---\n", "{}", "bashToolPatterns:\nzeroAccessPaths: []\n"] {
        expect(Mode::Bypass, &[&read(text).unwrap()], Effect::Allow, &["make deploy"]);
    }
}

#[test]
fn a_broken_rule_names_file_and_line() {
    for (text, line) in [
        ("bashToolPatterns:\n  - pattern: a\n  - pattern: '(a'\n", 3),
        ("bashToolPatterns:\n  - pattern: ''\n", 2),
        ("bashToolPatterns:\n  - pattern: npm\u{a0}install\n", 2),
        ("bashToolPatterns:\n  - reason: no pattern\n", 2),
        ("bashToolPatterns:\n  - pattern: a\n    ask: maybe\n", 3),
        ("bashToolPatterns:\n  - pattern: a\n    aks: true\n", 3),
        ("bashToolPatterns:\n  - pattern: \"\\d\"\n", 2),
        ("bashToolPatterns:\n  - pattern: '(\\w{900}){900}'\n", 2),
        ("readOnlyPaths: [a]\nzeroAcessPaths: [b]\n", 2),
        ("readOnlyPaths: [a]\nreadOnlyPaths: [b]\n", 2),
        ("zeroAccessPaths:\n  - *.pem\n", 2),
        ("zeroAccessPaths:\n  - a\n  - ~\n", 3),
        ("zeroAccessPaths:\n  - ../a\n", 2),
        ("zeroAccessPaths: a\n", 1),
        (&format!("zeroAccessPaths: {}", "[".repeat(100_000)), 1),
    ] {
        let error = read(text).expect_err(text);
        let message = error.to_string();
        assert!(message.starts_with("patterns.yaml: ") && message.contains(&format!("line {line}")), "{message}");
        expect(Mode::Bypass, &[&RuleSet::broken(Source::User, &error)], Effect::Deny, &["ls"]);
    }
    assert!(read(&"# a\n".repeat(100_000)).is_err());
}

#[test]
fn an_expression_that_backtracks_without_end_counts_as_a_match() {
    let rules = read("bashToolPatterns: [{pattern: '^echo (a|aa(?=a?))*(?!a)c'}]").unwrap();
    expect(Mode::Bypass, &[&rules], Effect::Deny, &[&format!("echo {}", "a".repeat(80))]);
}
