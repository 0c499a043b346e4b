//! Hook payloads and transcripts, a line each, and all that the runner and the server then do with what they say.

use std::{
    path::Path,
    time::{Duration, Instant},
};

use agentwire_agents::{
    Adapter, Call, GateSetup, Grants, Hook, Hooks, Launch, Record, Request, Sender, Tracker, Verdict, classifier,
};
use agentwire_protocol::{
    api::TranscriptEntry,
    json,
    runner::{Answer, Ask, FromRunner, UsageRecord},
    tool::{QuestionAnswer, ToolCall},
};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

use crate::{Target, files, lines, mutate, texts};

/// Neighbours in a recording, so that what an adapter remembers matters.
const ROWS_IN_A_SEED: usize = 4;

pub fn targets() -> Vec<Target> {
    let mut targets = Vec::new();
    for &adapter in agentwire_agents::registry().iter().filter(|adapter| adapter.identity().gated) {
        let name = adapter.identity().agent_type;
        let (payloads, rows) = recordings(name);
        let seeds = |rows: Vec<Value>| rows.windows(ROWS_IN_A_SEED).map(mutate::text).collect();
        targets.push(Target::new(format!("hooks-{name}"), seeds(payloads), move |input| feed_hooks(adapter, input)));
        if !rows.is_empty() {
            targets
                .push(Target::new(format!("transcript-{name}"), seeds(rows), move |input| feed_rows(adapter, input)));
        }
    }
    targets
}

/// An agent's payloads and its transcript's rows. Those of an agent that cannot be run follow its documentation.
fn recordings(agent: &str) -> (Vec<Value>, Vec<Value>) {
    let read = |directory: &str, ending: &str| {
        let values = |file: Vec<u8>| Vec::from_iter(serde_json::Deserializer::from_slice(&file).into_iter::<Value>());
        files(directory, ending).into_iter().flat_map(values).map(Result::unwrap).collect::<Vec<_>>()
    };
    let written = |kind| read("tests/fuzz/seeds", &format!("{agent}.{kind}.jsonl"));
    let recorded = |ending| read(&format!("crates/agents/fixtures/{agent}"), ending);
    match agent {
        "kiro" | "cursor-agent" => (written("hooks"), written("transcript")),
        "opencode" => (recorded(".json").into_iter().flat_map(as_plugin_sends).collect(), Vec::new()),
        _ => (recorded(".json"), recorded(".jsonl")),
    }
}

fn as_plugin_sends(mut recorded: Value) -> Vec<Value> {
    let event = |event| json!({"hook": "events", "events": [{"origin": {}, "event": event}]});
    let mut payloads = match recorded["messages"].as_array() {
        Some(messages) => Vec::from_iter(messages.iter().flat_map(|message| {
            let parts = message["parts"].as_array().into_iter().flatten();
            let parts = parts.map(|part| json!({"type": "message.part.updated", "properties": {"part": part}}));
            [json!({"type": "message.updated", "properties": {"info": message["info"]}})]
                .into_iter()
                .chain(parts)
                .map(event)
        })),
        None if recorded.get("output").is_none() => vec![event(recorded)],
        None => {
            recorded["hook"] = "tool.execute.before".into();
            vec![recorded]
        }
    };
    for payload in &mut payloads {
        (payload["directory"], payload["servers"]) = (texts::WORKTREE.into(), json!(["lab"]));
    }
    payloads
}

fn hooks(adapter: &dyn Adapter) -> Box<dyn Hooks> {
    let (gate, timeout) = (Path::new("/gate/file"), Duration::from_secs(60));
    let gate = GateSetup {
        hook_program: gate,
        socket: gate,
        directory: gate,
        can_mount: true,
        is_baked: false,
        timeout,
        nonce: "0123456789abcdef",
    };
    let plan = adapter.plan(&Launch {
        home: Path::new("/home/user"),
        cwd: Path::new(texts::WORKTREE),
        model: None,
        conversation: None,
        conversation_file: None,
        fork: false,
        trusted: false,
        tuning: &Default::default(),
        variables: &Default::default(),
        files: &Default::default(),
        gate,
    });
    plan.expect("a plain launch has a plan").hooks.expect("a gated agent has hooks")
}

fn feed_hooks(adapter: &'static dyn Adapter, input: &[u8]) -> bool {
    let (mut hooks, now, mut taken) = (hooks(adapter), Instant::now(), false);
    let mut tracker = Tracker::new(adapter, 0, None, now);
    for payload in lines(input) {
        let Some(hook) = Hook::read(&mut *hooks, payload, Sender::Agent) else { continue };
        taken |= hook != Hook::default();
        hook.events.into_iter().for_each(|event| tracker.apply(event, now));
        hook.records.into_iter().for_each(check_record);
        if let Request::Call(call) | Request::Dialog(call) | Request::KeyedDialog(call) = hook.request {
            check_call(&mut *hooks, &call);
        }
    }
    classifier::classify(tracker.last_turn().and_then(|turn| turn.message.as_deref()).unwrap_or_default(), &[]);
    taken
}

fn check_call(hooks: &mut dyn Hooks, call: &Call) {
    let answers = vec![QuestionAnswer { question_id: "0".into(), values: vec!["An answer".into()] }];
    let allow = Verdict { answers, ..Verdict::allow("") };
    assert_ne!(hooks.verdict(call, &allow), hooks.verdict(call, &Verdict::deny("")));
    hooks.answer_dialog(call, &allow);
    Grants::default().remember(call, Instant::now());

    let Call { operation, details, cwd, paths, .. } = call.clone();
    let call = ToolCall { operation, details, cwd: Some(cwd), resolved_paths: paths, surroundings: None };
    texts::judge(&call);
    let (id, instance, expires_at) = Default::default();
    arrives(&FromRunner::Ask(Ask { id, instance, call, expires_at, may_defer: false }));
}

fn feed_rows(adapter: &dyn Adapter, input: &[u8]) -> bool {
    let (transcripts, mut memory) = (adapter.transcripts().expect("it has recorded rows"), Value::Null);
    let records =
        Vec::from_iter(lines(input).flat_map(|row| transcripts.read_row(json::mend(row).as_bytes(), &mut memory)));
    arrives(&json!({"positions": {"file": {"memory": memory}}}));
    records.into_iter().map(check_record).count() > 0
}

fn check_record(record: Record) {
    match record {
        // As deep as it lies in a page.
        Record::Entry(entry) => arrives::<Answer<[[TranscriptEntry; 1]; 1]>>(&Ok([[entry]])),
        Record::Usage(usage) => arrives::<UsageRecord>(&usage),
        _ => {}
    }
}

/// A message that the server cannot read would end the link, and be sent again on the next.
#[track_caller]
fn arrives<T: Serialize + DeserializeOwned>(message: &T) {
    serde_json::from_slice::<T>(&serde_json::to_vec(message).unwrap()).unwrap();
}
