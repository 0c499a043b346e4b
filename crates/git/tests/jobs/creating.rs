use std::fs;

use agentwire_protocol::{
    api::{Finding, GitIdentity, GitProfile},
    runner::{Failure, FailureKind, Job, Source},
};

use crate::home::{Home, account};

fn create(home: &Home, source: Source, upload: &[&[u8]]) -> Result<(), Failure> {
    home.exchange(Job::CreateProject { project: home.path.join("projects/two"), source, account: account() }, upload).0
}

#[test]
fn a_bundle_becomes_a_project_whatever_it_says_of_head() {
    for (contents, branches) in [("--all", "* main\n  side"), ("side", "* side"), ("HEAD", "* main")] {
        let home = Home::new();
        home.sh(&home.project, &format!("git branch side; git bundle create ~/bundle {contents}"));
        create(&home, Source::Bundle, &[&fs::read(home.path.join("bundle")).unwrap(), b""]).unwrap();
        let state = home.sh(&home.path.join("projects/two"), "git branch; git remote; git status --short; cat dir/b");
        assert_eq!(state, format!("{branches}\nb"));
    }
}

#[test]
fn a_failed_or_interrupted_project_leaves_nothing() {
    let home = Home::new();
    home.sh(&home.project, "git bundle create ~/bundle HEAD~1..main");
    let partial_history = fs::read(home.path.join("bundle")).unwrap();
    for (source, upload, cause) in [
        (Source::Bundle, &[&b"junk"[..], b""][..], "not a whole git bundle"),
        (Source::Bundle, &[&partial_history, b""], "not a whole git bundle"),
        (Source::Bundle, &[b"half"], "cut short"),
        (Source::Remote(home.project.display().to_string()), &[], "not allowed"),
        (Source::Interrupted, &[], "cut short"),
    ] {
        home.sh(&home.path, "mkdir -p projects/two.partial/repository/left-by-a-crash");
        let detail = create(&home, source, upload).unwrap_err().detail;
        assert!(detail.contains(cause), "{detail}");
        assert_eq!(home.sh(&home.path, "ls -A projects"), "one");
    }
    create(&home, Source::Empty, &[]).unwrap();
    assert_eq!(create(&home, Source::Interrupted, &[]), Ok(()), "it had finished");
}

#[test]
fn the_identity_is_data_and_the_key_is_made_once() {
    let home = Home::new();
    let profile = || home.ask::<GitProfile>(Job::Profile { account: account() });
    let first = profile();
    assert_eq!(first.identity, account());
    assert!(first.ssh_public_key.as_ref().unwrap().starts_with("ssh-ed25519 "));

    let identity = GitIdentity { name: "--unset \"$(x)\" ü".into(), email: "b@example.com".into() };
    home.done(Job::SetIdentity { identity: identity.clone() });
    assert_eq!((profile().identity, profile().ssh_public_key), (identity, first.ssh_public_key));
}

#[test]
fn the_review_for_trust_shows_what_each_agent_would_load() {
    let home = Home::new();
    home.sh(
        &home.project,
        r#"mkdir -p .agentwire .claude/commands .codex .gemini .opencode/plugins
        echo make >.agentwire/setup
        echo '{"hooks": {"SessionStart": ["x"]}, "env": {"BASE_URL": "y"}, "model": "z"}' >.claude/settings.json
        echo 'Only words.' >.claude/commands/plain.md
        echo '{"mcpServers": {"db": {"command": "d"}}}' >.mcp.json
        printf '[mcp_servers.web]\ncommand = "w"' >.codex/config.toml
        echo '{ // comment' >opencode.jsonc; echo A=1 >.gemini/.env; echo code >.opencode/plugins/p.js
        ln -s /etc .cursor; git add .; git commit -qm config"#,
    );
    let findings: Vec<Finding> = home.ask(Job::Findings { project: home.project.clone() });
    let line = |one: &Finding| format!("{} {} {}", one.kind, one.file, one.name.as_deref().unwrap_or("-"));
    assert_eq!(
        findings.iter().map(line).collect::<Vec<_>>(),
        [
            "script .agentwire/setup -",
            "hook .claude/settings.json SessionStart",
            "mcp_server .codex/config.toml web",
            "mcp_server .mcp.json db",
            "plugin .opencode/plugins/p.js -",
            "environment .claude/settings.json BASE_URL",
            "environment .gemini/.env -",
            "setting .claude/settings.json model",
            "setting .cursor -",
            "setting opencode.jsonc -",
        ]
    );
    assert_eq!(findings[0].content, "make\n");
    assert!(findings[8].content.starts_with("Not shown"));
    assert_eq!(home.failure(Job::Fetch { project: home.project.clone() }).kind, FailureKind::Git);
}
