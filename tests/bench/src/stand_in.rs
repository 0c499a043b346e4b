//! Stands in for Claude Code inside an instance. It runs the real gate hook as Claude would, and times it.
//!
//! Each line that is typed names a job, and the answer is a JSON list of figures between two markers.

use std::{
    fs::{self, Permissions},
    io::{self, Write},
    os::unix::fs::PermissionsExt,
    path::Path,
    process::{Command, Stdio},
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
    thread,
    time::{Duration, Instant, SystemTime},
};

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};

pub const AGENT_FLAG: &str = "--agent";
pub const MARKERS: (&str, &str) = ("FIGURES<", ">FIGURES");
/// Enough at once to keep the server busy while others start.
pub const CALLERS: usize = 16;
pub const FLOOD_TIME: Duration = Duration::from_secs(5);
/// A command that policy parses and allows in `prompted`.
pub const SETTLED_COMMAND: &str = "git status --short && wc -l README.md";
const ASKING_COMMAND: &str = "make deploy";

const SETTINGS: &str = "/etc/claude-code/managed-settings.json";
const PYTHON_HOOK: &str = r#"
import json, sys
json.load(sys.stdin)
print(json.dumps({"hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": "allow"}}))
"#;

/// Puts a `claude` that runs `program` in the `bin` of a directory that sandboxes mount.
pub fn install(directory: &Path, program: &Path) -> Result<()> {
    let script = format!(
        "#!/bin/sh\ncase $1 in\n--version) echo 0.0.0 ;;\nauth | --help) ;;\n*) exec '{}' {AGENT_FLAG} ;;\nesac\n",
        program.display()
    );
    let path = directory.join("bin/claude");
    fs::create_dir(directory.join("bin"))?;
    fs::write(&path, script)?;
    Ok(fs::set_permissions(path, Permissions::from_mode(0o755))?)
}

/// Milliseconds on a clock that processes share.
pub fn wall_clock() -> Result<f64> {
    Ok(SystemTime::UNIX_EPOCH.elapsed()?.as_secs_f64() * 1e3)
}

pub fn act() -> Result<()> {
    let settings: Value = serde_json::from_str(&fs::read_to_string(SETTINGS)?)?;
    let hook = &settings["hooks"]["PreToolUse"][0]["hooks"][0];
    let words = [&hook["command"]].into_iter().chain(hook["args"].as_array().context("the hook has no arguments")?);
    let gate: Vec<&str> = words.filter_map(Value::as_str).collect();
    let session = "00000000-0000-4000-8000-000000000000";
    let hello = json!({"hook_event_name": "SessionStart", "session_id": session, "source": "startup", "transcript_path": "/nonexistent"});
    run(&gate, &hello)?;

    for line in io::stdin().lines() {
        let line = line?;
        let (job, count) = line.split_once(' ').context("a job needs a count")?;
        let rounds = 0..count.parse::<usize>()?;
        let figures: Vec<f64> = match job {
            "gate" => rounds.map(|_| call(&gate, SETTLED_COMMAND)).collect::<Result<_>>()?,
            "python" => {
                rounds.map(|_| call(&["python3", "-c", PYTHON_HOOK], SETTLED_COMMAND)).collect::<Result<_>>()?
            }
            "ask" => rounds.map(|_| call(&gate, ASKING_COMMAND).and_then(|_| wall_clock())).collect::<Result<_>>()?,
            "flood" => flood(rounds.len(), || call(&gate, SETTLED_COMMAND).map(drop))?.into(),
            _ => bail!("there is no job {job}"),
        };
        println!("{}{}{}", MARKERS.0, json!(figures), MARKERS.1);
    }
    Ok(())
}

/// Repeats a call on each of `callers` threads. Gives how many were made, and in how many seconds.
pub fn flood(callers: usize, call: impl Fn() -> Result<()> + Sync) -> Result<[f64; 2]> {
    let (started, calls) = (Instant::now(), AtomicUsize::new(0));
    let repeat = || {
        while started.elapsed() < FLOOD_TIME {
            call()?;
            calls.fetch_add(1, Relaxed);
        }
        anyhow::Ok(())
    };
    thread::scope(|scope| {
        let threads: Vec<_> = (0..callers).map(|_| scope.spawn(repeat)).collect();
        threads.into_iter().try_for_each(|thread| thread.join().expect("a caller panicked"))
    })?;
    Ok([calls.into_inner() as f64, started.elapsed().as_secs_f64()])
}

/// Milliseconds from the hook's start to its exit. It must allow the call.
fn call(hook: &[&str], command: &str) -> Result<f64> {
    static CALLS: AtomicUsize = AtomicUsize::new(0);
    // No two calls are alike, or the runner would take one for a restatement of the last.
    let number = CALLS.fetch_add(1, Relaxed);
    let payload = json!({
        "hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_use_id": format!("call-{number}"),
        "tool_input": {"command": command, "description": format!("Call {number}")}, "cwd": std::env::current_dir()?,
    });
    let started = Instant::now();
    let reply = run(hook, &payload)?;
    let milliseconds = started.elapsed().as_secs_f64() * 1e3;
    let decision = &serde_json::from_str::<Value>(&reply)?["hookSpecificOutput"]["permissionDecision"];
    ensure!(decision == "allow", "the hook answered {reply}");
    Ok(milliseconds)
}

fn run(hook: &[&str], payload: &Value) -> Result<String> {
    let mut child = Command::new(hook[0]).args(&hook[1..]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    child.stdin.take().context("no stdin")?.write_all(payload.to_string().as_bytes())?;
    let output = child.wait_with_output()?;
    ensure!(output.status.success(), "the hook failed: {}", output.status);
    Ok(String::from_utf8(output.stdout)?)
}
