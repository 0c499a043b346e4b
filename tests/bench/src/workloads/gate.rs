//! What the gate costs a tool call, and how many calls it carries.

use std::{sync::Mutex, thread, time::Duration};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::percentile;
use crate::{
    agentwire::{Api, Instance},
    bench::Bench,
    link::Link,
    processes,
    report::{Row, Target},
    stand_in::{self, CALLERS, MARKERS, SETTLED_COMMAND},
    terminal::Terminal,
};

/// Each call is checked against this many rules, and for this many secrets.
const RULES: usize = 100;
const SECRETS: usize = 10;
const ROUNDS: usize = 10;
const CALLS_A_ROUND: usize = 30;
const TAPS: usize = 50;
/// A person taps long after the server has finished with the request's arrival.
const READING_TIME: Duration = Duration::from_millis(50);
const MAX_POLLS_FOR_A_TAP: usize = 10;
const WAITING_USERS: usize = 10;
/// A user's limit.
const WAITING_EACH: usize = 1000;
const ARRIVING_AT_ONCE: usize = 200;

/// An instance of the stand-in, whose user has rules and secrets.
struct Agent {
    user: Api,
    terminal: Terminal,
    instance: Instance,
}

impl Agent {
    fn start(bench: &Bench, name: &str) -> Result<Self> {
        let user = bench.admin.create_user(name)?;
        for number in 0..RULES {
            let matcher = match number % 3 {
                0 => json!({"kind": "pattern", "pattern": format!(r"\btool{number}\s+(drop|purge)\b")}),
                1 => json!({"kind": "prefixes", "prefixes": [format!("tool{number} release")]}),
                _ => json!({"kind": "path", "glob": format!("/srv/data{number}/**"), "access": "write"}),
            };
            user.post(
                "/api/rules",
                &json!({"name": number.to_string(), "rule": {"effect": "deny", "matcher": matcher}}),
            )?;
        }
        for number in 0..SECRETS {
            user.put(&format!("/api/me/env/KEY_{number}"), &json!({"value": format!("secret number {number}")}))?;
        }
        let instance = user.start(&json!({"agent_type": "claude"}))?;
        Ok(Self { terminal: instance.attach(Link::Loopback)?, user, instance })
    }

    fn begin(&mut self, job: &str, count: usize) -> Result<()> {
        self.terminal.send(&format!("{job} {count}\r"))
    }

    fn figures(&mut self) -> Result<Vec<f64>> {
        let mut output = String::new();
        loop {
            let piece = self.terminal.receive().with_context(|| format!("the stand-in said: {output}"))?;
            output += &String::from_utf8_lossy(&piece);
            if let Some((figures, _)) = output.split_once(MARKERS.0).and_then(|(_, rest)| rest.split_once(MARKERS.1)) {
                return Ok(serde_json::from_str(figures)?);
            }
        }
    }

    fn run(&mut self, job: &str, count: usize) -> Result<Vec<f64>> {
        self.begin(job, count)?;
        self.figures()
    }

    /// Milliseconds from sending each decision to the exit of the hook that waited for it.
    fn taps(&mut self) -> Result<Vec<f64>> {
        self.begin("ask", TAPS)?;
        let (mut tapped, mut polls) = (Vec::new(), 0..TAPS * MAX_POLLS_FOR_A_TAP);
        while tapped.len() < TAPS {
            ensure!(polls.next().is_some(), "only {} of {TAPS} calls asked", tapped.len());
            thread::sleep(READING_TIME);
            if let Some(id) = self.user.get("/api/permissions?status=pending")?["items"][0]["id"].as_str() {
                tapped.push(stand_in::wall_clock()?);
                self.user.post(&format!("/api/permissions/{id}/decision"), &json!({"decision": "allow"}))?;
            }
        }
        Ok(self.figures()?.iter().zip(tapped).map(|(released, tapped)| released - tapped).collect())
    }

    fn expect_audited(&self, calls: usize) -> Result<()> {
        let events = self.user.text("/api/audit?action=permission.granted&format=jsonl")?.lines().count();
        ensure!(events == calls, "{calls} calls left {events} audit events");
        Ok(())
    }
}

pub fn latency(bench: &Bench) -> Result<Vec<Row>> {
    let (mut agent, mut gate, mut python) = (Agent::start(bench, "gated")?, Vec::new(), Vec::new());
    for _ in 0..ROUNDS {
        gate.extend(agent.run("gate", CALLS_A_ROUND)?);
        python.extend(agent.run("python", CALLS_A_ROUND)?);
    }
    let taps = agent.taps()?;
    agent.expect_audited(gate.len() + taps.len())?;
    let (ours, theirs) = (percentile(&gate, 50), percentile(&python, 50));
    Ok(vec![
        Row::alone("A call that policy settles, hook start to exit: median", "ms", ours, Target::AtMost(5.0)),
        Row::alone("… 99th percentile", "ms", percentile(&gate, 99), Target::None),
        Row::alone("… a Python hook that only answers, median", "ms", theirs, Target::None),
        Row::alone("… faster than that hook", "x", theirs / ours, Target::AtLeast(4.0)),
        Row::alone("A tap to the hook's exit: median", "ms", percentile(&taps, 50), Target::AtMost(20.0)),
        Row::alone("… slowest of 50", "ms", percentile(&taps, 100), Target::None),
    ])
}

pub fn throughput(bench: &Bench) -> Result<Vec<Row>> {
    let mut agent = Agent::start(bench, "busy")?;
    let by_hook = agent.run("flood", CALLERS)?;
    // A caller's word about paths allows nothing, so over REST it takes a rule.
    let rule = json!({"effect": "allow", "matcher": {"kind": "prefixes", "prefixes": ["make test"]}});
    agent.user.post("/api/rules", &json!({"name": "tests", "rule": rule}))?;
    let request = json!({"session": agent.instance.id(), "operation": "Bash", "details": {"command": "make test"}});
    let (user, path) = (&agent.user, "/api/permissions/request?wait=0");
    let expect_granted = |answer: Value| {
        ensure!(answer["granted"] == true, "it was not granted: {answer}");
        Ok(())
    };
    let by_rest = stand_in::flood(CALLERS, || expect_granted(user.post(path, &request)?))?;
    let open = Mutex::new((0..CALLERS).map(|_| user.connect()).collect::<Result<Vec<_>>>()?);
    let kept_alive = stand_in::flood(CALLERS, || {
        let mut stream = open.lock().expect("no caller panics").pop().expect("each caller has one");
        expect_granted(user.post_on(&mut stream, path, &request)?)?;
        open.lock().expect("no caller panics").push(stream);
        Ok(())
    })?;
    agent.expect_audited((by_hook[0] + by_rest[0] + kept_alive[0]) as usize)?;
    let name = format!("Calls that policy settles, such as `{SETTLED_COMMAND}`, a hook process each");
    Ok(vec![
        Row::alone(name, "calls/s", by_hook[0] / by_hook[1], Target::AtLeast(2000.0)),
        Row::alone("… over REST, a connection each", "calls/s", by_rest[0] / by_rest[1], Target::AtLeast(2000.0)),
        Row::alone("… over REST, connections kept", "calls/s", kept_alive[0] / kept_alive[1], Target::AtLeast(2000.0)),
    ])
}

pub fn waiting(bench: &Bench) -> Result<Vec<Row>> {
    let users = (0..WAITING_USERS).map(|number| bench.admin.create_user(&format!("waiting{number}")));
    let users = users.collect::<Result<Vec<_>>>()?;
    let (before, mut calls) = (processes::memory()?, Vec::new());
    let request = json!({"operation": "deploy", "timeout": 3600}).to_string();
    for user in &users {
        for arrived in (ARRIVING_AT_ONCE..=WAITING_EACH).step_by(ARRIVING_AT_ONCE) {
            for _ in 0..ARRIVING_AT_ONCE {
                calls.push(user.begin("POST", "/api/permissions/request", &request)?);
            }
            wait_until_pending(user, arrived)?;
        }
    }
    let each = (processes::memory()? - before) / calls.len() as f64 / 1e3;
    // Started only now, since the server closes a terminal socket that nobody reads.
    let taps = Agent::start(bench, "tapping")?.taps()?;
    let held = processes::busy_database_connections()?;
    for call in &calls {
        call.set_nonblocking(true)?;
        ensure!(call.peek(&mut [0]).is_err(), "a waiting call was answered or closed");
    }
    Ok(vec![
        Row::alone("Requests waiting, each in an open call", "requests", calls.len() as f64, Target::AtLeast(1e4)),
        Row::alone("… database connections in use", "connections", held as f64, Target::AtMost(0.0)),
        Row::alone("… memory for each", "KB", each, Target::None),
        Row::alone("… a tap meanwhile, median", "ms", percentile(&taps, 50), Target::AtMost(20.0)),
    ])
}

fn wait_until_pending(user: &Api, wanted: usize) -> Result<()> {
    for _ in 0..600 {
        thread::sleep(READING_TIME);
        let (mut pending, mut cursor) = (0, Some(String::new()));
        while let Some(query) = cursor {
            let page = user.get(&format!("/api/permissions?status=pending&limit=200{query}"))?;
            pending += page["items"].as_array().map_or(0, Vec::<Value>::len);
            cursor = page["next_cursor"].as_str().map(|cursor| format!("&cursor={cursor}"));
        }
        if pending == wanted {
            return Ok(());
        }
    }
    anyhow::bail!("{wanted} requests did not become pending")
}
