use std::time::Instant;

use agentwire_protocol::tool::QuestionAnswer;
use serde_json::json;

use super::*;
use crate::{Call, Grants, Hook, Hooks, Request, Sender, Verdict};

const HOME: &str = "/home/u";

fn fixture(name: &str) -> Vec<u8> {
    std::fs::read(format!("{}/fixtures/claude/{name}.json", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

fn parse(payload: &[u8]) -> serde_json::Result<Hook> {
    hooks::ClaudeHooks::new(HOME.into()).read(payload, Sender::Agent)
}

fn read(name: &str) -> Hook {
    parse(&fixture(name)).unwrap()
}

fn call_of(hook: Hook) -> Call {
    match hook.request {
        Request::Call(call) | Request::Dialog(call) => call,
        other => panic!("expected a call, got {other:?}"),
    }
}

fn tool_use(name: &str, input: &Value) -> Call {
    let payload = json!({"hook_event_name": "PreToolUse", "cwd": "/w", "tool_name": name, "tool_input": input});
    call_of(parse(payload.to_string().as_bytes()).unwrap())
}

#[test]
fn recorded_hooks_become_events() {
    let conversation = Event::Conversation("3dadccb9-ddd1-4625-8796-58ee57844931".into());
    for (name, events) in [
        ("session_start", vec![Event::Ready]),
        ("user_prompt_submit", vec![conversation, Event::Prompted]),
        ("user_prompt_submit.task_notification", vec![]),
        ("stop", vec![Event::TurnEnded(Outcome::Completed, Some("Hello from the mock.".into()))]),
        ("stop.background_tasks", vec![Event::Replied(Some("Done.".into()))]),
        ("permission_request.ask_user_question", vec![]),
    ] {
        assert_eq!((read(name).events, read(name).request), (events, Request::default()), "{name}");
    }
}

#[test]
fn recorded_calls_get_the_common_names() {
    for (name, operation) in [
        ("bash", "Bash"),
        ("bash.subagent", "Bash"),
        ("write", "Write"),
        ("edit", "Edit"),
        ("agent", "Task"),
        ("mcp", "mcp__lab__mark"),
        ("task_create", "TodoWrite"),
        ("todo_write", "TodoWrite"),
        ("ask_user_question", "AskUserQuestion"),
        ("exit_plan_mode", "ExitPlanMode"),
    ] {
        let Request::Call(call) = read(&format!("pre_tool_use.{name}")).request else { panic!("{name} is not gated") };
        assert_eq!(call.operation, operation);
    }
    let other = tool_use("Skill", &json!({"name": "Read"}));
    assert_eq!(other.operation, "Tool");
    assert_eq!(Value::from(other.details), json!({"name": "Skill", "input": {"name": "Read"}}));
}

#[test]
fn a_tool_goes_by_what_its_input_makes_it_do() {
    for (name, input, operation) in [
        ("Monitor", json!({"command": "tail -f log"}), "Bash"),
        ("Monitor", json!({"ws": {"url": "wss://example.com"}}), "Tool"),
        ("Agent", json!({"isolation": "worktree"}), "Task"),
        ("Agent", json!({"isolation": "remote"}), "Tool"),
    ] {
        assert_eq!(tool_use(name, &input).operation, operation, "{name} {input}");
    }
}

#[test]
fn a_recorded_dialog_matches_its_granted_call() {
    for name in ["bash", "write", "edit", "exit_plan_mode"] {
        let (mut grants, now) = (Grants::default(), Instant::now());
        let dialog = call_of(read(&format!("permission_request.{name}")));
        assert!(!grants.take_dialog(&dialog, now));
        grants.remember(&call_of(read(&format!("pre_tool_use.{name}"))), now);
        assert!(grants.take_dialog(&dialog, now), "{name}");
    }
}

#[test]
fn a_cards_answers_go_to_the_dialog_of_their_own_question_once() {
    let mut hooks = hooks::ClaudeHooks::new(HOME.into());
    let dialog = |hooks: &mut hooks::ClaudeHooks| {
        hooks.read(&fixture("permission_request.ask_user_question"), Sender::Agent).unwrap().request
    };
    let asked = call_of(read("pre_tool_use.ask_user_question"));
    let answers = vec![QuestionAnswer { question_id: "0".into(), values: vec!["Blue".into()] }];
    let answered = Verdict { answers, ..Verdict::allow("") };

    hooks.verdict(&asked, &answered);
    hooks.verdict(&asked, &Verdict::allow("restated"));
    hooks.verdict(&tool_use("AskUserQuestion", &json!({"questions": [{"question": "Which size?"}]})), &answered);
    assert!(matches!(dialog(&mut hooks), Request::Reply(reply) if reply.contains(r#"{"Which colour?":"Blue"}"#)));
    assert_eq!(dialog(&mut hooks), Request::default());

    hooks.verdict(&asked, &answered);
    hooks.verdict(&Call { id: Some("later".into()), ..asked }, &Verdict::allow(""));
    assert_eq!(dialog(&mut hooks), Request::default());
}

#[test]
fn a_call_names_its_paths() {
    for (tool, input, paths) in [
        ("Read", json!({"file_path": " link/../a.txt "}), Some(vec!["/w/a.txt"])),
        ("Read", json!({"file_path": "~/.ssh/id"}), Some(vec!["/home/u/.ssh/id"])),
        ("Read", json!({"file_path": 7}), None),
        ("Write", json!({}), None),
        ("NotebookEdit", json!({"notebook_path": "../n.ipynb"}), Some(vec!["/n.ipynb"])),
        ("Glob", json!({"pattern": "**/*.rs"}), Some(vec!["/w"])),
        ("Glob", json!({"pattern": "/etc/*", "path": "src"}), Some(vec!["/etc", "/w/src"])),
        ("Glob", json!({"pattern": "link/../*"}), Some(vec!["/w", "/w/link/.."])),
        ("Glob", json!({"pattern": "{/etc,a}/*"}), None),
        ("Grep", json!({"pattern": "/etc/.*"}), Some(vec!["/w"])),
        ("Grep", json!({"pattern": "x", "path": "~"}), Some(vec!["/home/u"])),
        ("Grep", json!({"pattern": "x", "glob": "a,/etc/*"}), Some(vec!["/etc", "/w", "/w/a", "/w/a,/etc"])),
    ] {
        let expected = paths.map(|paths| paths.into_iter().map(PathBuf::from).collect());
        assert_eq!(tool_use(tool, &input).paths, expected, "{tool} {input}");
    }
}

#[test]
fn a_damaged_gate_payload_is_an_error_or_still_a_call() {
    let mut random = fastrand::Rng::with_seed(3);
    let whole = fixture("pre_tool_use.write");
    for _ in 0..5000 {
        let mut payload = whole.clone();
        for _ in 0..random.usize(1..4) {
            payload[random.usize(..whole.len())] = random.u8(..);
        }
        if random.bool() {
            payload.truncate(random.usize(..whole.len()));
        }
        // An empty reply to anything else would let the tool fall through.
        assert!(matches!(parse(&payload).map(|hook| hook.request), Err(_) | Ok(Request::Call(_))));
    }
}

#[test]
fn terminal_signals_become_events() {
    for (payload, event) in [
        ("state=working:app=claude-code", Some(Event::Working)),
        ("state=working:msg=MSBzaGVsbCBzdGlsbCBydW5uaW5n", Some(Event::Resting(Outcome::Interrupted))),
        ("state=working:id=b9xmhrk66:title=c2xlZXAgMg==", None),
        ("state=blocked:kind=question", Some(Event::Blocked(Dialog::Question))),
        ("state=error:msg=QVBJIEVycm9y", Some(Event::Aborted(Outcome::Failed, Some("API Error".into())))),
        ("?", None),
    ] {
        assert_eq!(Claude.read_osc(7501, payload), Vec::from_iter(event), "{payload}");
    }
}

#[test]
fn a_prompt_is_never_a_command() {
    for (text, pasted) in [
        ("!rm x", "\\!rm x "),
        (" /clear", "\\ /clear "),
        ("\u{200b}\u{3164}/clear", "\\\u{3164}/clear "),
        ("exit\n", "\\exit\n "),
        ("exit the loop", "exit the loop "),
        ("日本/語", "日本/語 "),
        ("a\\", "a\\ "),
        ("@a \u{200b}@b c@d", "\\@a \\@b c@d "),
    ] {
        assert!(input::keys(text).ends_with(&format!("\x1b[200~{pasted}\x1b[201~\r")), "{text:?}");
    }
}

#[test]
fn a_prompt_waits_for_the_input_box() {
    for (text, open) in [
        ("❯ hi\n● Hello\n────\n❯\n────\n  ⏸ manual mode on", true),
        ("────\n! ls\n  more\n────\n  ! for shell mode", true),
        ("❯ /model\n────\n  Select model\n  ❯ 1. Default\n  enter to save", false),
        ("────\n❯\n────\n  search prompts:", false),
        ("", false),
    ] {
        assert_eq!(input::is_open(&Screen { text: text.into(), bracketed_paste: true }), open, "{text}");
    }
}

#[test]
fn probes_answer_only_when_certain() {
    let printed = |stdout: &str| ProbeOutput { code: Some(0), stdout: stdout.into(), stderr: String::new() };
    assert_eq!(printed("2.1.358 (Claude Code)\n").version().as_deref(), Some("2.1.358"));
    assert_eq!(printed("Error: the native binary is not installed").version(), None);
    assert_eq!(signed_in(&printed(r#"{"loggedIn": false, "authMethod": "none"}"#)), Some(false));
    assert_eq!(signed_in(&printed("unknown command")), None);
}
