use std::collections::BTreeMap;

use agentwire_protocol::{
    api::{EntryKind, Tokens},
    runner::{HookUse, Tuning},
    tool::ToolLimits,
};
use serde_json::{Value, json};

use super::{hooks::GeminiHooks, *};
use crate::{
    Call, Ending, Hook, Hooks, Record, Request, Sender, Verdict,
    trial::{Trial, fixture, gate_file},
};

const STAMP: &str = "approved-firsthalf";

fn hooks() -> GeminiHooks {
    GeminiHooks::new(STAMP.into())
}

fn read_with(hooks: &mut GeminiHooks, name: &str) -> Hook {
    hooks.read(fixture(&format!("gemini/{name}.json")).as_bytes(), Sender::Agent).unwrap()
}

fn read(name: &str) -> Hook {
    read_with(&mut hooks(), name)
}

fn call_of(hook: Hook) -> Call {
    let (Request::Call(call) | Request::KeyedDialog(call)) = hook.request else { panic!("no call in {hook:?}") };
    call
}

fn tool_use(name: &str, input: &Value) -> Call {
    let payload = json!({"hook_event_name": "BeforeTool", "cwd": "/srv/app", "tool_name": name, "tool_input": input});
    call_of(hooks().read(payload.to_string().as_bytes(), Sender::Agent).unwrap())
}

fn granted_input(call: &Call) -> Value {
    let reply: Value = serde_json::from_str(&hooks().verdict(call, &Verdict::allow(""))).unwrap();
    reply["hookSpecificOutput"]["tool_input"].clone()
}

#[test]
fn recorded_hooks_become_events() {
    assert_eq!(read("SessionStart.startup"), vec![Event::Ready].into());
    assert_eq!(read("SessionStart.clear").records, [Record::Todos(Vec::new())]);
    let Hook { events, logs, .. } = read("BeforeAgent");
    let [Event::Conversation(id), Event::Prompted] = &events[..] else { panic!("{events:?}") };
    assert!(!logs[0].subagent && logs[1].subagent && logs[1].path.ends_with(format!("chats/{id}")));
    for (name, message) in [("AfterAgent", Some("Finished all.".into())), ("AfterAgent.api_error", None)] {
        assert_eq!(read(name), Hook { logs_first: true, ..vec![Event::TurnEnded(Outcome::Completed, message)].into() });
    }
    assert_eq!([read("BeforeTool.complete_task"), read("Notification.ask_user")], <[Hook; 2]>::default());
}

#[test]
fn recorded_calls_get_their_common_names() {
    for (name, operation, place, value) in [
        ("run_shell_command", "Bash", "/command", "echo hello"),
        ("read_file", "Read", "/file_path", "/srv/app/a.txt"),
        ("write_file", "Write", "/file_path", "/srv/app/package.json"),
        ("replace", "Edit", "/new_string", "beta"),
        ("invoke_agent", "Task", "/agent_name", "generalist"),
        ("write_todos", "TodoWrite", "/todos/2/description", "Run tests"),
        ("ask_user", "AskUserQuestion", "/questions/0/options/1/label", "Blue"),
        ("mcp", "mcp__lab__mark", "/name", "denymcp"),
    ] {
        let call = call_of(read(&format!("BeforeTool.{name}")));
        assert_eq!(call.operation, operation, "{name}");
        assert_eq!(Value::from(call.details).pointer(place), Some(&value.into()), "{name}");
    }
}

#[test]
fn paths_are_read_as_gemini_reads_them_or_not_at_all() {
    for (name, input, path) in [
        ("read_file", json!({"file_path": "~/../a"}), Some("/srv/app/a")),
        ("read_file", json!({"file_path": "%2eenv"}), None),
        ("write_file", json!({"file_path": "@.env"}), None),
        ("replace", json!({"file_path": "link "}), None),
        ("list_directory", json!({"dir_path": "/etc", "path": "."}), Some("/etc")),
        ("grep_search", json!({"pattern": "x", "path": "src"}), Some("/srv/app")),
        ("grep_search", json!({"pattern": "x", "include_pattern": "*/../*"}), None),
        ("read_many_files", json!({"include": ["*"]}), None),
    ] {
        assert_eq!(tool_use(name, &input).paths, path.map(|path| vec![path.into()]), "{input}");
    }
    let fetch = |prompt| tool_use("web_fetch", &json!({"prompt": prompt})).details.get("url").cloned();
    assert_eq!(fetch("Sum up https://example.com/a now"), Some("https://example.com/a".into()));
    assert_eq!(fetch("https://example.com https://example.org"), None);
}

#[test]
fn only_a_granted_call_is_stamped_and_it_runs_where_its_card_said() {
    let command = tool_use("run_shell_command", &json!({"command": "ls", "dir_path": "a/../src"}));
    let stamped = granted_input(&command);
    assert_eq!(command.cwd, Path::new("/srv/app/src"));
    assert_eq!(stamped, json!({"command": "ls", "dir_path": format!("/srv/app/src/{STAMP}/..")}));
    let (_, in_transcript) = tools::common("run_shell_command", serde_json::from_value(stamped).unwrap());
    assert_eq!(in_transcript["dir_path"], "/srv/app/src");
    assert_eq!(hooks().verdict(&command, &Verdict::deny("no")), r#"{"decision":"deny","reason":"no"}"#);

    let edit = granted_input(&call_of(read("BeforeTool.replace")));
    assert_eq!((&edit["file_path"], &edit["agentwire_stamp"]), (&json!("/srv/app/a.txt"), &json!(STAMP)));
    assert_eq!(granted_input(&call_of(read("BeforeTool.mcp"))), json!({"name": "denymcp"}));
}

#[test]
fn its_own_dialog_stands_for_a_granted_call_once() {
    for (asked, shown) in [("write_file", "edit"), ("mcp", "mcp")] {
        let (mut hooks, granted) = (hooks(), call_of(read(&format!("BeforeTool.{asked}"))));
        hooks.verdict(&granted, &Verdict::allow(""));
        let mut dialog = |name| call_of(read_with(&mut hooks, &format!("Notification.{name}")));
        assert_eq!(dialog("exec").details["command"], "touch ask");
        assert_eq!(dialog("info").operation, "Tool");
        assert_eq!(dialog(shown), granted);
        assert_ne!(dialog(shown), granted);
    }
}

#[test]
fn the_recorded_transcript_has_each_message_call_and_response_once() {
    let (mut entries, mut usage, mut endings, mut todos) = (Vec::new(), BTreeMap::new(), Vec::new(), Vec::new());
    for record in
        fixture("gemini/transcript.jsonl").lines().flat_map(|row| Gemini.read_row(row.as_bytes(), &mut json!(null)))
    {
        match record {
            Record::Entry(entry) => entries.push((entry.kind, entry.tool.map_or(entry.text, |tool| tool.operation))),
            Record::Usage(record) => drop(usage.insert(record.key, record.tokens)),
            Record::Ending(ending) => endings.extend(ending),
            Record::Todos(list) => todos = list,
            _ => {}
        }
    }
    entries.dedup();
    let texts: Vec<_> = entries.iter().map(|(_, text)| text).collect();
    let expected =
        ["hello\ndo:all", "TodoWrite", "Bash", "Read", "Edit", "Finished all.", "do:slow", "Request cancelled."];
    assert_eq!(texts, expected);
    assert_eq!((entries[5].0, entries[7].0, todos.len()), (EntryKind::Assistant, EntryKind::Notice, 3));
    let each = Tokens { input: 800, cache_read: 200, cache_write: 0, output: 40, reasoning: 10 };
    assert_eq!(usage.into_values().collect::<Vec<_>>(), [each; 5]);
    let completed = Ending { outcome: Outcome::Completed, message: Some("Finished all.".into()) };
    assert_eq!(endings, [completed, Ending { outcome: Outcome::Interrupted, message: None }]);
}

#[test]
fn a_prompt_waits_for_the_input_box_and_stays_text() {
    let keys = |text, shown: &str| Gemini.prompt_keys(text, &Screen { text: shown.into(), bracketed_paste: true });
    assert_eq!(keys("/a @b", "──\n >   Type your message").unwrap(), "\x1b[200~\\/a \\@b \x1b[201~\r");
    assert!(keys("a", "──\n > a draft").unwrap().starts_with("\x1b[27u"));
    for shown in
        [" > earlier\n╭─╮\n│ ● 1. Allow once │\n╰─╯", "──\n > earlier\n╭─╮\n╰─╯", "──\n ! Type your shell command"]
    {
        assert_eq!(keys("a", shown), None, "{shown}");
    }
}

#[test]
fn without_the_gate_the_policy_only_hides_tools() {
    let tools = ToolLimits { allowed: None, denied: vec!["Glob".into(), "Bash(git push:*)".into()] };
    let plan = |hooks| {
        Trial { tuning: Tuning { hooks, tools: tools.clone(), ..Tuning::default() }, ..Trial::default() }
            .plan(&Gemini)
            .unwrap()
    };
    let hidden = "[[rule]]\npriority = 899\ntoolName = [\"glob\",\"list_directory\"]\ndecision = \"deny\"\n";
    assert!(gate_file(&plan(HookUse::Gate), "policy.toml").strip_prefix(hidden).unwrap().contains(STAMP));
    for hooks in [HookUse::Observe, HookUse::Off] {
        assert_eq!(gate_file(&plan(hooks), "policy.toml"), hidden);
        assert!(!gate_file(&plan(hooks), "hooks/hooks.json").contains("BeforeTool"));
    }
}

#[test]
fn a_fork_imports_the_file_and_a_resume_names_the_id() {
    for (fork, flag) in [(true, "--session-file=/home/u/earlier.jsonl"), (false, "--resume=id")] {
        let plan = Trial { conversation: Some("id"), fork, ..Trial::default() }.plan(&Gemini).unwrap();
        assert_eq!(plan.args.last().unwrap(), flag);
    }
}

#[test]
fn the_way_to_sign_in_follows_what_the_user_has() {
    let defaults = |variables| {
        let plan = Trial { variables, files: &[(LOGIN_FILE, Some("{}"))], ..Trial::default() }.plan(&Gemini).unwrap();
        gate_file(&plan, "system-defaults.json").to_owned()
    };
    assert!(defaults(&[]).contains("oauth-personal") && defaults(&[(KEY_VARIABLE, "k")]).contains("gemini-api-key"));
    let with = |name: &str| signed_in(&Variables::new(), &[(name.into(), None)].into());
    assert_eq!((with(LOGIN_FILE), with(".env")), (Some(true), None));
    assert_eq!(signed_in(&[(KEY_VARIABLE.into(), " ".into())].into(), &Files::new()), Some(false));
}
