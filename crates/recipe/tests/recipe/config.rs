//! Config files as people write and save them.

use agentwire_recipe::{Place, yaml};

use crate::{Case, ServerFile};

const PLACE: Place = Place { name: "fix login", path: "/w", conversation: None, fork: false };

fn read(text: &str) -> Result<(ServerFile, Vec<String>), String> {
    yaml::read("config.yaml", text).map_err(|fault| fault.0)
}

#[test]
fn the_bypass_flag_is_a_mode_that_a_stated_mode_beats() {
    for (server, summary) in [
        (include_str!("cases/command-only.yaml"), "claude standard bypass"),
        (include_str!("cases/short-fallback-keys.yaml"), "claude standard prompted"),
    ] {
        let case = Case { server, ..Case::default() };
        assert_eq!(case.summary(), summary);
        assert_eq!(case.recipe().unwrap().start(&PLACE).tuning.command.unwrap(), ["claude"]);
    }
    assert_eq!(read(include_str!("cases/command-only.yaml")).unwrap().0.agent.agents_in_bypass(), ["claude"]);
    assert_eq!(read(include_str!("cases/short-fallback-keys.yaml")).unwrap().1, [""; 0]);
}

#[test]
fn a_repeated_key_is_named_with_both_lines() {
    let message = read(include_str!("cases/appended-twice.yaml")).unwrap_err();
    assert_eq!(message, "config.yaml: `agent` is given twice, at line 2 and at line 4; join the two");
}

#[test]
fn a_bad_value_names_file_line_and_cause() {
    for (text, line, cause) in [
        ("agent:\n  command: claude\n  type: clod\n", 3, "auto, claude"),
        ("agent:\n  claude:\n    permissions:\n      mode: yolo\n", 4, "`restricted`"),
        ("agent:\n  claude:\n    fork_session: perhaps\n", 3, "boolean"),
        ("\nagent:\n  command: claude {modle}\n", 3, "{modle}"),
        ("agent:\n\tcommand: claude\n", 2, "tab"),
        ("agent:\n  type:\u{a0}claude\n", 2, "no-break space"),
    ] {
        let message = read(text).unwrap_err();
        let is_clear = message.starts_with("config.yaml: ") && message.contains(&format!("line {line}"));
        assert!(is_clear && message.contains(cause) && !message.contains('\n'), "{message}");
    }
}

#[test]
fn an_unknown_key_is_named_with_the_nearest() {
    let (_, warnings) = read("agent:\n  claude:\n    permisions: {mode: bypass}\n").unwrap();
    let warning =
        "`agent.claude.permisions` is not a known key, and is ignored; the nearest is `agent.claude.permissions`.";
    assert_eq!(warnings, [format!("config.yaml: {warning}")]);
}

#[test]
fn a_project_file_as_people_save_it_reads_like_a_clean_one() {
    let summary = |project| Case { project: Some(project), ..Case::default() }.summary();
    for text in [
        "type: worker\nroles: [developer]\n",
        "\u{feff}---\r\ntype: Worker\r\nroles: developer\r\nagent:\r\n",
        "type: ' WORKER '   # ours\nroles:\n- Developer\nvoice:\n...\n",
    ] {
        assert_eq!(summary(text), "claude worker prompted worker,developer", "{text:?}");
    }
    for empty in ["", "\u{feff}", "# nothing yet\r\n", "---\n"] {
        assert_eq!(summary(empty), "claude standard prompted");
    }
    let refusal = Case { project: Some("type: boss"), ..Case::default() }.refusal();
    assert!(refusal.contains("`opencode-voice`") && refusal.starts_with(".agentwire.yml: "), "{refusal}");
}

#[test]
fn oversized_and_deeply_nested_files_are_refused() {
    let mut laughs = "a0: &a0 [x, x, x, x, x, x, x, x]\n".to_owned();
    laughs.extend((1..12).map(|n| format!("a{n}: &a{n} [{}]\n", format!("*a{}, ", n - 1).repeat(8))));
    for text in
        [format!("a: {}", "x".repeat(300_000)), format!("a: {}", "[".repeat(50_000)), "- ".repeat(50_000), laughs]
    {
        assert!(read(&text).is_err(), "{}", &text[..20]);
    }
}

#[test]
fn a_value_goes_to_the_command_or_to_the_adapter_but_not_both() {
    let server = "agent: {command: 'claude -n {name} --model {model}', claude: {session_id: abc, fork_session: true}}";
    let recipe = Case { server, request: "model: opus", ..Case::default() }.recipe().unwrap();
    let first = recipe.start(&PLACE);
    assert_eq!(first.tuning.command.unwrap(), ["claude", "-n", "fix login", "--model", "opus"]);
    assert_eq!((first.model, first.conversation.as_deref(), first.fork), (None, Some("abc"), true));

    let restarted = recipe.start(&Place { conversation: Some("own"), ..PLACE });
    assert_eq!((restarted.conversation.as_deref(), restarted.fork), (Some("own"), false));

    let other = Case { server, request: "agent_type: codex", ..Case::default() }.recipe().unwrap().start(&PLACE);
    assert_eq!((other.tuning.command, other.conversation), (None, None));
}

#[test]
fn a_command_for_no_known_agent_needs_a_type() {
    assert!(read("agent: {command: ./our-wrapper}").unwrap().0.agent.check().is_err());
    let pasted = read("agent: {command: 'claude\u{a0}--model\u{a0}{model}'}").unwrap().0.agent.check();
    assert!(pasted.unwrap_err().0.contains(r"`claude\u{a0}--model"));
    let server = "agent: {command: ./our-wrapper, type: codex}";
    let start = Case { server, ..Case::default() }.recipe().unwrap().start(&PLACE);
    assert_eq!(start.tuning.command.unwrap(), ["./our-wrapper"]);
}
