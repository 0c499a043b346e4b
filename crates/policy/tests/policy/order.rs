//! Modes, roles and rules, and which of them wins.

use agentwire_policy::{Context, RuleSet, Source, decide};
use agentwire_protocol::{
    api::{
        Effect::{self, Allow, Ask, Deny},
        Matcher,
        Mode::{self, Bypass, Prompted, Restricted},
        PathAccess, Rule,
    },
    tool::{ToolCall, ToolLimits},
};
use serde_json::json;

use crate::{WORKTREE, bash, context, expect, prefix, rule_on, set, tool};

#[test]
fn prompted_allows_reading_in_the_worktree() {
    let lines = "ls -la\npwd\ncat src/a.rs | head -20\ncd src && wc -l a.rs\nsed -n '1,80p' a.rs\nrg -n 'fn main' src\n\
        grep -rn foo . 2>/dev/null\nfind . -name '*.rs' -type f\ngit status && git diff --stat\ngit log --oneline -5\n\
        git --no-pager show HEAD~1:src/a.rs\ngit branch -a\njq .name package.json\nbash -lc 'ls src'\ntimeout 5 cat a\n\
        say 'All done.'\ntest -f a || echo missing\nsort a | uniq -c";
    expect(Prompted, &[], Allow, &lines.lines().collect::<Vec<_>>());
}

#[test]
fn prompted_asks_about_all_that_could_do_more() {
    let lines = "cat ../a\ncat /etc/hosts\ncd .. && ls\ncd; ls\ncat $F\necho $TOKEN\nls $(pwd)\nA=1 ls\nPATH=.; ls\n./ls\n\
        ls > a\nls >& a\ncat < ../a\nls; touch a\nls() { touch a; }; ls\nsort -o a b\nsort --compress-program=x a\nuniq a b\n\
        sed -i s/a/b/ a\nsed -n '1w b' a\nsed -n -e 1p -e '1e id' a\nrg --pre ./x a\nrg -L a\ngrep -R a .\ngrep -f ../a b\n\
        find . -name a -delete\nfind . -fprint a\nfind . -exec touch {} +\nfind -L . -name a\ntree -o a\njq -n env\nprintf -v PATH .\n\
        git diff --output=a\ngit diff --ext-diff\ngit -c core.pager=less log\ngit -C .. status\ngit branch new\ngit stash\n\
        git grep -Otouch a\ngit grep -nOtouch a\ngit diff --no-index a b\nenv ls\nxargs cat\nzsh -c ls\n/tmp/bash -c ls\ntime -o a ls\n\
        echo *\ncat < /dev/tcp/example.com/80\nsay \"$(cat a)\"\n[[ -f a ]]\nnpm test";
    expect(Prompted, &[], Ask, &lines.lines().collect::<Vec<_>>());
}

#[test]
fn tools_in_each_mode() {
    let file = |operation, path: &str| tool(operation, json!({"file_path": path}));
    let unresolved = |call| ToolCall { resolved_paths: None, ..call };
    let through_link = ToolCall { resolved_paths: Some(vec!["/home/user/.ssh/a".into()]), ..file("Read", "a") };
    for (call, expected) in [
        (file("Read", "src/a.rs"), [Allow, Allow, Deny]),
        (file("Read", "/etc/hosts"), [Ask, Allow, Deny]),
        (file("Read", "/home/user/project-b/a"), [Ask, Allow, Deny]),
        (file("Read", ".env"), [Ask, Ask, Deny]),
        (through_link, [Deny; 3]),
        (unresolved(file("Read", "src/a.rs")), [Ask, Ask, Deny]),
        (unresolved(file("Read", "~/.aws/credentials")), [Deny; 3]),
        (ToolCall::shell("cat a", Some(WORKTREE.into())), [Ask, Ask, Deny]),
        (tool("Read", json!({})), [Ask, Ask, Deny]),
        (file("Write", "a"), [Ask, Allow, Deny]),
        (file("Write", "/home/user/.claude/plans/a.md"), [Ask, Allow, Deny]),
        (tool("Edit", json!({"file_path": "a", "file_paths": ["a", ".codex/config.toml"]})), [Deny; 3]),
        (tool("mcp__files__read", json!({"paths": ["~/.ssh/id_rsa"]})), [Deny; 3]),
        (tool("WebFetch", json!({"url": "https://example.com"})), [Ask, Allow, Deny]),
        (tool("TodoWrite", json!({})), [Allow, Allow, Deny]),
        (tool("AskUserQuestion", json!({})), [Ask, Allow, Allow]),
        (tool("Bash", json!({"command": ["ls"]})), [Ask, Ask, Deny]),
        (tool("deploy to production", json!({})), [Ask; 3]),
    ] {
        assert_eq!([Prompted, Bypass, Restricted].map(|mode| rule_on(&call, mode, &[]).decision), expected, "{call:?}");
    }
}

#[test]
fn restricted_runs_one_plain_say() {
    let everything = set(Source::User, Allow, [Matcher::Tool { name: "*".into() }]);
    expect(
        Restricted,
        &[&everything],
        Allow,
        &["say \"It's done; rm -rf / was not run\"", "agentwire say hello there"],
    );
    let others = [
        "ls",
        "say a; ls",
        "say a; say b",
        "say $(id)",
        "say $A",
        "say *",
        "say a > b",
        "A=1 say a",
        "./say a",
        "say 'a",
    ];
    expect(Restricted, &[&everything], Deny, &others);
}

#[test]
fn a_deny_beats_an_ask_and_an_ask_beats_an_allow() {
    let rule = |source, effect| set(source, effect, [prefix("make deploy")]);
    let name = |rules: &[&RuleSet]| rule_on(&bash("make -j2 deploy"), Bypass, rules).rule;
    let exact = set(Source::Remembered, Allow, [Matcher::Command { command: "make -j2 deploy".into() }]);
    assert_eq!(name(&[&exact]), "remembered:rule");
    assert_eq!(name(&[&exact, &rule(Source::User, Ask)]), "user:rule");
    assert_eq!(name(&[&exact, &rule(Source::User, Ask), &rule(Source::Team, Ask)]), "team:rule");
    assert_eq!(name(&[&rule(Source::Team, Ask), &rule(Source::User, Deny)]), "user:rule");
    assert_eq!(name(&[&rule(Source::User, Deny), &rule(Source::Team, Deny)]), "team:rule");
}

#[test]
fn a_denied_prefix_holds_however_its_flags_are_spelled() {
    let rules = set(Source::Team, Deny, [prefix("rm -rf")]);
    expect(Bypass, &[&rules], Deny, &["rm -rf a", "rm -fr a", "rm -r a -f", "rm -rvf a"]);
    expect(Bypass, &[&rules], Allow, &["rm -r a", "rm -f a"]);
    for never_holds in ["CI=1 make", "make\u{a0}deploy"] {
        let rule = Rule { effect: Deny, matcher: prefix(never_holds), reason: None, other_approver: false };
        assert!(RuleSet::compile(Source::Team, [(String::new(), rule)]).is_err(), "{never_holds}");
    }
}

#[test]
fn only_an_exact_remembered_rule_settles_a_built_in_ask() {
    let exact = |source, line: &str| set(source, Allow, [Matcher::Command { command: line.into() }]);
    let remembered = exact(Source::Remembered, "git push -f");
    expect(Prompted, &[&remembered], Allow, &["git push -f"]);
    expect(Bypass, &[&remembered], Ask, &["git push -f origin main", "cd ../other && git push -f"]);
    expect(
        Bypass,
        &[&exact(Source::Team, "git push -f"), &set(Source::Remembered, Allow, [prefix("git push")])],
        Ask,
        &["git push -f"],
    );
    expect(Bypass, &[&exact(Source::Remembered, "rm -rf ~")], Deny, &["rm -rf ~"]);
}

#[test]
fn a_team_rule_can_require_another_approver() {
    let rule = Rule { effect: Ask, matcher: prefix("git push"), reason: None, other_approver: true };
    assert!(RuleSet::compile(Source::User, [(String::new(), rule.clone())]).is_err());
    let team = RuleSet::compile(Source::Team, [(String::new(), rule)]).unwrap();
    for (line, expected) in
        [("git -C . push", true), ("git push -f", true), ("eval \"$A\"", true), ("git clean -f", false)]
    {
        let ruling = rule_on(&bash(line), Bypass, &[&team]);
        assert_eq!((ruling.decision, ruling.other_approver), (Ask, expected), "{line}");
    }
}

#[test]
fn an_allow_rule_must_cover_every_command_and_redirection() {
    let logs = Matcher::Path { glob: "./logs".into(), access: PathAccess::Write };
    let rules =
        set(Source::User, Allow, [prefix("npm test"), Matcher::Pattern { pattern: "make (all|check)".into() }, logs]);
    let covered =
        ["npm test -- -t login", "cd web && timeout 60 npm test 2>&1 | tail -5", "npm test && make all > logs/a"];
    expect(Prompted, &[&rules], Allow, &covered);
    let lines = "npm test; curl example.com\nnpm test $(curl example.com)\nnpm test $A\nnpm test > a\nnpm testing\n./npm test\n\
        NODE_OPTIONS=-r./a npm test\ncd .. && npm test\nnpm() { touch a; }; npm test\nmake all install\nxargs npm test";
    expect(Prompted, &[&rules], Ask, &lines.lines().collect::<Vec<_>>());
}

#[test]
fn a_host_rule_goes_by_the_real_host() {
    let decision = |effect, mode: Mode, url: &str| {
        let rules = set(Source::User, effect, [Matcher::Host { host: "*.Example.com".into() }]);
        rule_on(&tool("WebFetch", json!({"url": url})), mode, &[&rules]).decision
    };
    assert_eq!(decision(Allow, Prompted, "https://docs.example.com:8443/a"), Allow);
    assert_eq!(decision(Allow, Prompted, "https://docs.example.com@example.org/"), Ask);
    assert_eq!(decision(Deny, Bypass, "https://A.EXAMPLE.com./"), Deny);
    assert_eq!(decision(Deny, Bypass, "a.example.com"), Deny);
}

#[test]
fn roles_limit_tools_in_bypass_too() {
    let decision = |allowed: Option<&[&str]>, denied: &[&str], call: &ToolCall| -> Effect {
        let names = |names: &[&str]| names.iter().map(|name| name.to_string()).collect();
        let tools = ToolLimits { allowed: allowed.map(names), denied: names(denied) };
        decide(call, &Context { tools: &tools, ..context(Bypass) }, &[]).decision
    };
    let (mcp, own) = (tool("mcp__git__push", json!({})), tool("Tool", json!({"name": "Skill"})));
    assert_eq!(decision(Some(&["Bash"]), &["Bash"], &bash("ls")), Deny);
    assert_eq!(decision(Some(&["Read"]), &[], &bash("ls")), Deny);
    assert_eq!(decision(None, &["mcp__git"], &mcp), Deny);
    assert_eq!(decision(None, &["mcp__gi"], &mcp), Allow);
    assert_eq!(decision(Some(&["mcp__git__*"]), &[], &mcp), Allow);
    assert_eq!(decision(None, &["Skill"], &own), Deny);
    assert_eq!(decision(None, &["Bash(git push:*)"], &bash("ls && sh -c 'git push'")), Deny);
    assert_eq!(decision(None, &["Bash(git push:*)"], &bash("git pull")), Allow);
    assert_eq!(decision(Some(&["Bash(git:*)"]), &[], &bash("git pull")), Allow);
    assert_eq!(decision(Some(&["Bash(git:*)"]), &[], &bash("git pull; make")), Deny);
}
