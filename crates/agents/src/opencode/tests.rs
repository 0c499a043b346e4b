use std::path::PathBuf;

use agentwire_protocol::{
    api::{EntryKind, Outcome},
    tool::{QuestionAnswer, ToolLimits},
};

use super::{hooks::OpenCodeHooks, *};
use crate::{Call, Dialog, Hook, Hooks, Record, Request, Sender, Verdict};

const SESSION: &str = "ses_d28c5733dffeWIYEGeLYtFmNfN";

fn fixture(name: &str) -> Value {
    let path = format!("{}/fixtures/opencode/{name}.json", env!("CARGO_MANIFEST_DIR"));
    serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap()
}

fn read(hooks: &mut OpenCodeHooks, mut payload: Value) -> serde_json::Result<Hook> {
    (payload["directory"], payload["servers"]) = ("/srv/app".into(), json!(["la", "lab"]));
    hooks.read(payload.to_string().as_bytes(), Sender::Agent)
}

fn call(mut payload: Value) -> Call {
    payload["hook"] = "tool.execute.before".into();
    match read(&mut OpenCodeHooks::default(), payload).unwrap().request {
        Request::Call(call) => call,
        other => panic!("expected a call, got {other:?}"),
    }
}

fn call_of(tool: &str, args: Value) -> Call {
    call(json!({"input": {"tool": tool, "callID": "c"}, "output": {"args": args}}))
}

fn follow(origin: Value, events: Vec<Value>) -> Hook {
    let events: Value = events.into_iter().map(|event| json!({"origin": origin, "event": event})).collect();
    read(&mut OpenCodeHooks::default(), json!({"hook": "events", "events": events})).unwrap()
}

/// Recorded events, as if all were of one session.
fn recorded(names: &[&str]) -> Vec<Value> {
    let event = |name: &&str| {
        let mut event = fixture(&format!("event.{name}"));
        event["properties"]["sessionID"] = SESSION.into();
        event
    };
    names.iter().map(event).collect()
}

fn past() -> Vec<Value> {
    let mut events = Vec::new();
    for message in fixture("transcript.export")["messages"].as_array().unwrap() {
        events.push(json!({"type": "message.updated", "properties": {"info": message["info"]}}));
        let parts = message["parts"].as_array().unwrap().iter();
        events.extend(parts.map(|part| json!({"type": "message.part.updated", "properties": {"part": part}})));
    }
    events
}

#[test]
fn recorded_calls_get_common_names_and_paths() {
    for (name, operation, paths) in [
        ("bash", "Bash", &[][..]),
        ("read", "Read", &["/srv/app/a.txt"]),
        ("edit", "Edit", &["/srv/app/a.txt"]),
        ("write", "Write", &["/srv/app/allowwrite"]),
        ("task", "Task", &[]),
        ("todowrite", "TodoWrite", &[]),
        ("question", "AskUserQuestion", &[]),
        ("mcp", "mcp__lab__mark", &[]),
    ] {
        let call = call(fixture(&format!("hook.tool.execute.before.{name}")));
        assert_eq!((&*call.operation, call.paths), (operation, Some(paths.iter().map(PathBuf::from).collect())));
    }
    let edit = Value::from(call(fixture("hook.tool.execute.before.edit")).details);
    assert_eq!(edit, json!({"file_path": "/srv/app/a.txt", "old_string": "alpha", "new_string": "beta"}));
}

#[test]
fn a_call_names_what_opencode_would_really_touch() {
    let paths = |tool, args| json!(call_of(tool, args).paths);
    assert_eq!(paths("read", json!({"filePath": "/etc/x", "file_path": "decoy"})), json!(["/etc/x"]));
    assert_eq!(paths("read", json!({"file_path": "decoy"})), Value::Null);
    assert_eq!(paths("read", json!({"filePath": "~/x "})), json!(["/srv/app/~/x "]));
    assert_eq!(paths("read", json!({"filePath": "/srv/link/../x"})), json!(["/srv/x", "/srv/link/../x"]));
    assert_eq!(paths("grep", json!({"pattern": "x", "path": "..", "include": "a/*.rs"})), json!(["/srv/a/", "/srv"]));
    assert_eq!(paths("apply_patch", json!({"patchText": "*** Delete File: a"})), json!(["/srv/app/a"]));
    assert_eq!(call_of("bash", json!({"command": "ls", "workdir": "../b"})).cwd, Path::new("/srv/b"));
    assert_eq!(call_of("Bash", json!({"command": "ls"})).operation, "Tool");
    let no_input = json!({"hook": "tool.execute.before", "input": {"tool": "bash", "callID": "c"}, "output": {}});
    assert!(read(&mut OpenCodeHooks::default(), no_input).is_err());
}

#[test]
fn a_verdict_carries_its_reason_or_its_answers() {
    let question = call(fixture("hook.tool.execute.before.question"));
    let reply =
        |verdict| serde_json::from_str::<Value>(&OpenCodeHooks::default().verdict(&question, &verdict)).unwrap();
    assert_eq!(reply(Verdict::deny("no")), json!({"granted": false, "reason": "AgentWire denied this call: no"}));
    assert_eq!(reply(Verdict::allow("")), json!({"granted": true}));
    let answers = vec![QuestionAnswer { question_id: "0".into(), values: vec!["Blue".into()] }];
    assert_eq!(reply(Verdict { answers, ..Verdict::allow("") })["answers"], json!([["Blue"]]));
}

#[test]
fn a_turn_ends_once_with_its_true_outcome() {
    let answered = ["message.updated.assistant", "message.part.updated.text"];
    for (middle, outcome, message) in [
        (&answered[..], Outcome::Completed, Some("Finished all.")),
        (&["session.error.api"], Outcome::Failed, Some("scripted failure")),
        (&["session.error.aborted"], Outcome::Interrupted, None),
        (&[], Outcome::Interrupted, None),
    ] {
        let events = recorded(&[&["session.status.busy"; 2], middle, &["session.status.idle"; 2]].concat());
        let expected = [Event::Working, Event::Aborted(outcome, message.map(str::to_owned))];
        assert_eq!(follow(json!({}), events.clone()).events, expected);
        assert_eq!(follow(json!({"subagent": true}), events).events, []);
    }
    let question = follow(json!({}), recorded(&["question.asked", "question.replied", "question.replied"]));
    assert_eq!(question.events, [Event::Blocked(Dialog::Question), Event::Working]);
}

#[test]
fn a_conversation_adds_up_to_its_own_totals_and_a_copy_to_nothing() {
    let sum = |hook: &Hook| {
        let tokens = |record: &Record| if let Record::Usage(usage) = record { usage.tokens.total() } else { 0 };
        hook.records.iter().map(tokens).sum::<u64>()
    };
    let own = follow(json!({}), past());
    assert_eq!(sum(&own), 4000 + 200 + 50 + 1000);
    assert!(matches!(&own.records[0], Record::Entry(entry) if entry.kind == EntryKind::User && entry.text == "do:all"));
    assert!(own.records.iter().any(|record| matches!(record, Record::Todos(todos) if todos.len() == 3)));

    let subagent = follow(json!({"subagent": true}), past());
    assert!(sum(&subagent) == sum(&own) && subagent.records.iter().all(Record::is_spending));
    assert_eq!(follow(json!({"created": i64::MAX}), past()).records, []);
    let without_usage: Vec<_> = own.records.into_iter().filter(|record| !record.is_spending()).collect();
    assert_eq!(follow(json!({"created": i64::MAX, "past": true}), past()).records, without_usage);
}

#[test]
fn a_permission_is_denied_only_when_all_of_its_tools_are() {
    let hidden = |denied: &[&str]| {
        tools::hidden_by(&ToolLimits { allowed: None, denied: denied.iter().map(|&name| name.into()).collect() })
    };
    assert_eq!(hidden(&["Write", "WebFetch", "Bash(rm:*)"]), ["webfetch"]);
    assert!(hidden(&["Write", "Edit"]).contains(&"edit"));
}

#[test]
fn a_prompt_is_never_a_command_or_an_attachment() {
    assert!(input::keys("\n/init").contains(" \x1b[200~"));
    for special in [" exit\n", "'logo.PNG'"] {
        assert!(input::keys(special).ends_with("\u{2060}\x1b[201~\r"), "{special:?}");
    }
}
