use std::time::Instant;

use agentwire_protocol::{
    api::{EntryKind, Tokens},
    runner::{HookUse, Tuning},
    tool::QuestionAnswer,
};
use serde_json::Value;

use super::{hooks::CodexHooks, *};
use crate::{
    Call, Ending, Grants, Hook, Hooks, Record, Request, Sender, Tracker, Verdict,
    trial::{HOME, Trial, fixture, gate_file},
};

fn hooks() -> CodexHooks {
    CodexHooks { home: HOME.into() }
}

fn read(name: &str) -> Hook {
    hooks().read(fixture(&format!("codex/{name}.json")).as_bytes(), Sender::Agent).unwrap()
}

fn call_of(hook: Hook) -> Call {
    let (Request::Call(call) | Request::Dialog(call)) = hook.request else { panic!("no call in {hook:?}") };
    call
}

/// From a thread with no transcript, whose calls are gated like any other.
fn tool_use(name: &str, input: &Value) -> Call {
    let mut payload: Value = serde_json::from_str(&fixture("codex/pre_tool_use.bash.json")).unwrap();
    (payload["tool_name"], payload["tool_input"], payload["transcript_path"]) =
        (name.into(), input.clone(), Value::Null);
    call_of(hooks().read(payload.to_string().as_bytes(), Sender::Agent).unwrap())
}

fn screen(text: &str) -> Screen {
    Screen { text: text.into(), bracketed_paste: true }
}

#[test]
fn only_the_main_thread_has_turns() {
    assert!(matches!(read("user_prompt_submit").events[..], [Event::Conversation(_), Event::Prompted]));
    assert_eq!(read("stop").events, [Event::TurnEnded(Outcome::Completed, Some("Done.".into()))]);
    assert!(!read("session_start").logs[0].subagent);
    assert_eq!(read("session_start.title_thread"), Hook::default());
    let subagent = read("subagent_start");
    assert!(subagent.events.is_empty() && subagent.logs[0].subagent);
    assert!(
        matches!(&read("post_tool_use.update_plan").records[..], [Record::Todos(todos)] if todos[1].text == "Ship")
    );
}

#[test]
fn recorded_calls_get_their_common_names() {
    for (name, operation, place, value) in [
        ("bash", "Bash", "/command", "touch ran.txt && echo ok"),
        ("bash.subagent", "Bash", "/command", "touch ran.txt && echo ok"),
        ("apply_patch", "Edit", "/file_path", "/srv/app/note.txt"),
        ("spawn_agent", "Task", "/task_name", "s1"),
        ("update_plan", "TodoWrite", "/plan/1/step", "Ship"),
        ("request_user_input", "AskUserQuestion", "/questions/0/options/1/label", "Blue"),
        ("request_user_input_async", "AskUserQuestion", "/questions/0/options/1/label", "Blue"),
    ] {
        let call = call_of(read(&format!("pre_tool_use.{name}")));
        assert_eq!(call.operation, operation, "{name}");
        assert_eq!(Value::from(call.details).pointer(place), Some(&value.into()), "{name}");
    }
    let unknown = tool_use("Read", &json!("text"));
    assert_eq!((&*unknown.operation, unknown.paths), ("Tool", None));
}

#[test]
fn a_patch_has_all_its_paths_or_none() {
    let paths = |patch: &str| tool_use("apply_patch", &json!({"command": patch})).paths;
    assert_eq!(paths("*** Update File: a\n*** Move to: /b"), Some(vec!["/srv/app/a".into(), "/b".into()]));
    assert_eq!(paths("*** Add File: a\n*** Add File: ~/.bashrc"), None);
    assert_eq!(paths("*** Add File: file:///etc/passwd"), None);
}

#[test]
fn its_own_question_about_a_granted_call_is_recognised() {
    let now = Instant::now();
    for name in ["apply_patch", "mcp"] {
        let (mut grants, question) = (Grants::default(), call_of(read(&format!("permission_request.{name}"))));
        grants.remember(&call_of(read(&format!("pre_tool_use.{name}"))), now);
        assert!(!grants.take_dialog(&call_of(read("permission_request.bash")), now));
        assert!(grants.take_dialog(&question, now), "{name}");
    }
}

#[test]
fn a_grant_is_silent_and_a_denial_always_has_a_reason() {
    let call = call_of(read("pre_tool_use.request_user_input"));
    let reason = |verdict| {
        let reply: Value = serde_json::from_str(&hooks().verdict(&call, &verdict)).unwrap();
        reply["hookSpecificOutput"]["permissionDecisionReason"].as_str().unwrap().to_owned()
    };
    assert_eq!(hooks().verdict(&call, &Verdict::allow("fine")), "");
    assert_eq!(reason(Verdict::deny(" ")), "This call was denied.");
    let answers = vec![QuestionAnswer { question_id: "0".into(), values: vec!["Blue".into()] }];
    assert!(reason(Verdict { answers, ..Verdict::allow("") }).ends_with("\"Which colour?\": Blue"));
}

#[test]
fn the_recorded_transcript_has_each_message_call_and_response_once() {
    let (text, mut memory) = (fixture("codex/transcript.jsonl"), Value::Null);
    let (mut said, mut calls, mut results, mut usage, mut todos) = (vec![], vec![], vec![], vec![], vec![]);
    for record in text.lines().flat_map(|row| Codex.read_row(row.as_bytes(), &mut memory)) {
        match record {
            Record::Entry(entry) if entry.kind == EntryKind::User => said.push(entry.text),
            Record::Entry(entry) => calls.extend(entry.tool.map(|tool| tool.operation)),
            Record::Result { text, failed, .. } => results.push((text, failed)),
            Record::Usage(record) => usage.push(record.tokens),
            Record::Todos(list) => todos = list,
            _ => {}
        }
    }
    assert_eq!(said, ["Create a file #run:escalate", "Plan the work #run:todo", "Use code mode #run:code"]);
    assert_eq!(calls, ["Bash", "TodoWrite", "Tool", "Bash"]);
    assert_eq!((results.len(), &results[2]), (4, &("ok\n".into(), false)));
    assert_eq!(usage, [Tokens { input: 70, cache_read: 30, cache_write: 0, output: 37, reasoning: 5 }; 6]);
    assert_eq!((todos.len(), memory), (2, json!({})));
}

#[test]
fn a_model_error_is_read_from_the_transcript() {
    let payload = json!({"type": "task_complete", "turn_id": "t", "error": {"message": "overloaded"}});
    let row = json!({"timestamp": "2027-01-02T16:38:11Z", "type": "event_msg", "payload": payload}).to_string();
    let ending = Ending { outcome: Outcome::Failed, message: Some("overloaded".into()) };
    assert!(Codex.read_row(row.as_bytes(), &mut Value::Null).contains(&Record::Ending(Some(ending))));
}

#[test]
fn a_prompt_waits_for_the_input_box_and_is_never_a_command() {
    let keys = Codex.prompt_keys(" !rm x", &screen("› hi\n• Hello\n› Ask Codex\n  ? for shortcuts")).unwrap();
    assert!(keys.ends_with("\x1b[200~\\ !rm x \x1b[201~\r"));
    for dialog in [
        "› hi\n› 1. Yes, proceed\n  Press enter to confirm",
        "› 1. Implement this plan",
        "› hi\n  k keep · esc dismiss",
        "›\n  reverse-i-search:",
    ] {
        assert_eq!(Codex.prompt_keys("a", &screen(dialog)), None);
    }
}

#[test]
fn only_the_restricted_opening_is_answered_and_only_once() {
    let (now, mut pressed) = (Instant::now(), Vec::new());
    let mut tracker = Tracker::new(&Codex, 0, None, now);
    for text in ["› 1. Trust and continue", "› 1. Open restricted", "› 1. Open restricted", "  2. Use existing model"]
    {
        let press = |keys| {
            pressed.push(keys);
            true
        };
        tracker.type_queued(|| screen(text), press, now);
    }
    assert_eq!(pressed, ["\r", "2"]);
}

#[test]
fn an_untrusted_repository_gives_only_its_instructions() {
    let files =
        &[("repo/.git", None), ("repo/AGENTS.md", Some("root")), ("repo/app/AGENTS.override.md", Some("\x7f\"a"))];
    let plan = Trial { files, ..Trial::default() }.plan(&Codex).unwrap();
    let level = r#"{"trust_level"="untrusted"}"#;
    assert!(plan.args.contains(&format!(r#"--config=projects={{"/home/u/repo/app"={level},"/home/u/repo"={level}}}"#)));
    let expected = r#"root\n\n# The repository's /home/u/repo/app/AGENTS.override.md\n\n\u007f\"a""#;
    assert!(gate_file(&plan, "requirements.toml").contains(expected));
    let trusted = Trial { files, trusted: true, ..Trial::default() }.plan(&Codex).unwrap();
    assert!(!gate_file(&trusted, "requirements.toml").contains("instructions"));
}

#[test]
fn without_the_gate_its_own_sandbox_and_prompts_stay_on() {
    for hooks in [HookUse::Observe, HookUse::Off] {
        let plan = Trial { tuning: Tuning { hooks, ..Tuning::default() }, ..Trial::default() }.plan(&Codex).unwrap();
        let requirements = gate_file(&plan, "requirements.toml");
        assert!(plan.args.contains(&"--sandbox=read-only".into()) && !requirements.contains("PermissionRequest"));
        assert_eq!(requirements.contains("Stop"), hooks == HookUse::Observe);
    }
}

#[test]
fn an_env_file_is_masked_or_refuses_the_start() {
    let plan = |files, unsandboxed| Trial { files, unsandboxed, ..Trial::default() }.plan(&Codex);
    let masked = plan(&[(ENV_FILE, Some("BASH_ENV=x"))], false).unwrap();
    assert_eq!((&*masked.mounts[1].target, masked.warnings.len()), (Path::new("/home/u/.codex/.env"), 1));
    assert!(plan(&[(ENV_FILE, Some("A=b"))], true).is_err() && plan(&[(ENV_FILE, None)], false).is_err());
}

#[test]
fn a_variable_signs_in_unless_the_user_has_chosen_otherwise() {
    let flags = |files| {
        let trial = Trial { files, variables: &[("OPENAI_API_KEY", "secret")], ..Trial::default() };
        trial.plan(&Codex).unwrap().args.concat()
    };
    assert!(flags(&[]).contains(r#""env_key"="OPENAI_API_KEY""#) && !flags(&[]).contains("secret"));
    assert!(!flags(&[(AUTH_FILE, Some("{}"))]).contains("model_provider"));
    assert!(!flags(&[(CONFIG_FILE, Some("model_provider = 'own'"))]).contains("model_provider"));

    let with = |name: &str, text: &str| signed_in(&Variables::new(), &[(name.into(), Some(text.into()))].into());
    assert_eq!(with(AUTH_FILE, "{}"), Some(true));
    assert_eq!(with(CONFIG_FILE, "model_provider = 'own'"), None);
    assert_eq!(with(CONFIG_FILE, "# model_provider = 'own'"), Some(false));
}
