//! `migrate-config`.

use agentwire_recipe::migrate;

use crate::Case;

fn migrated(text: &str) -> String {
    let migration = migrate("config.yaml", text).unwrap().unwrap_or_else(|| panic!("nothing to do for {text:?}"));
    assert!(migrate("config.yaml", &migration.text).unwrap().is_none(), "a second time: {text:?}");
    migration.text
}

#[test]
fn a_file_as_people_write_it_keeps_every_character_and_its_meaning() {
    for text in [
        include_str!("cases/command-only.yaml"),
        "agent:\n  command: claude",
        "\u{feff}---\r\nagent:\r\n    # The command: ours.\r\n    command: 'npx opencode' # why\r\n\r\n# Next.\r\nserver: {port: 1}\r\n...\r\n",
        "other:\n  command: x\nagent:\n  \"command\": >\n    codex\n\n    --dangerously-skip-permissions\n# out\n  claude: {model: opus}\n",
        "agent: {command: claude --dangerously-skip-permissions}\n",
        "{\n  \"agent\": {\n    \"command\": \"gemini\"\n  }\n}\n",
        "agent:\n  command: claude --dangerously-skip-permissions\n  claude:\n    permissions: {mode: restricted}\n",
    ] {
        let new = migrated(text);
        let same_start = text.bytes().zip(new.bytes()).take_while(|(a, b)| a == b).count();
        assert!(new.ends_with(&text[same_start..]), "{new}");
        assert_eq!(new.matches('\n').count() == new.matches("\r\n").count(), text.contains('\r'), "{new:?}");

        let without_others = |text: &str| text.replace("other:\n  command: x\n", "");
        let server: &'static str = without_others(&new).leak();
        let before: &'static str = without_others(text).leak();
        for request in ["{}", "session_type: worker", "agent_type: codex", "session_type: claude-bypass"] {
            let summary = |server| Case { server, request, ..Case::default() }.summary();
            assert_eq!(summary(server), summary(before), "{request} with {new}");
        }
    }
}

#[test]
fn other_files_need_nothing_or_are_refused_with_the_cause() {
    for text in [include_str!("cases/short-fallback-keys.yaml"), "", "# command\n", "agent:\n", "agent: {type: codex}"]
    {
        assert!(migrate("config.yaml", text).unwrap().is_none(), "{text:?}");
    }
    for (text, cause) in [
        (include_str!("cases/appended-twice.yaml"), "at line 2 and at line 4"),
        ("agent:\n  command: ./our-wrapper\n", "agent.type"),
        ("base: &base {command: claude}\nagent: *base\n", "by hand"),
    ] {
        let message = migrate("config.yaml", text).unwrap_err().0;
        assert!(message.starts_with("config.yaml: ") && message.contains(cause), "{message}");
    }
}
