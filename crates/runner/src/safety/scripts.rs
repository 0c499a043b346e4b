//! The user's executables in `~/.agentwire/hooks`. Each gets each event as JSON, in a sandbox of its own.

use std::{
    fs, io,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use agentwire_protocol::{api::Status, runner::Report, surroundings::Objection, tool::ToolCall};
use serde_json::{Value, json};
use tokio::time::sleep;

use super::HOOKS_DIRECTORY;
use crate::{
    Runner,
    files::{if_present, off_thread},
    instance::Instance,
};

/// A tool call waits for every script.
const TIMEOUT: Duration = Duration::from_secs(10);
const MAX_SCRIPTS: usize = 16;
/// It goes to the model and into the audit log.
const MAX_MESSAGE_CHARS: usize = 2000;

/// In the order of their names. Hidden files and editors' backups are left out.
pub fn list(home: &Path) -> io::Result<Vec<PathBuf>> {
    let is_script = |path: &PathBuf| {
        let name = path.file_name().unwrap_or_default().as_encoded_bytes();
        let is_executable =
            || fs::metadata(path).is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o100 != 0);
        !name.starts_with(b".") && !name.ends_with(b"~") && is_executable()
    };
    let entries = if_present(fs::read_dir(home.join(HOOKS_DIRECTORY)))?.into_iter().flatten().flatten();
    let mut scripts: Vec<_> = entries.map(|entry| entry.path()).filter(is_script).take(MAX_SCRIPTS + 1).collect();
    scripts.sort();
    if scripts.len() > MAX_SCRIPTS {
        return Err(io::Error::other(format!("it holds more than {MAX_SCRIPTS} scripts")));
    }
    Ok(scripts)
}

/// The first script that does not exit with 0 stops the call. So does one that cannot be run.
pub async fn before_call(
    runner: &Runner,
    instance: &Instance,
    scripts: io::Result<Vec<PathBuf>>,
    call: &ToolCall,
) -> Option<Objection> {
    let scripts = match scripts {
        Ok(scripts) if scripts.is_empty() => return None,
        Ok(scripts) => scripts,
        Err(error) => {
            let message = format!("The scripts in ~/{HOOKS_DIRECTORY} cannot be run: {error}.");
            return Some(Objection { script: "unreadable".into(), message });
        }
    };
    let event =
        event(instance, "tool.before", json!({"operation": call.operation, "details": call.details, "cwd": call.cwd}));
    for script in scripts {
        if let Err(message) = run(runner, instance, &script, &event).await {
            return Some(Objection { script: script.file_name()?.to_string_lossy().into_owned(), message });
        }
    }
    None
}

/// Tells the scripts what happens to an instance, until it has ended. States that pass while one runs are skipped.
pub async fn announce(runner: Arc<Runner>, instance: Arc<Instance>) {
    let (mut updates, mut told) = (instance.updates(), None);
    loop {
        let has_ended = instance.ended.is_cancelled();
        let report = instance.report();
        let news = news(told.as_ref(), &report);
        if !news.is_empty() {
            let home = runner.home.path.clone();
            let scripts = off_thread(move || list(&home)).await.unwrap_or_default();
            for (kind, data) in news.into_iter().filter(|_| !scripts.is_empty()) {
                let event = event(&instance, kind, data);
                for script in &scripts {
                    // Only a tool call can be stopped.
                    run(&runner, &instance, script, &event).await.ok();
                }
            }
        }
        told = Some(report);
        if has_ended {
            return;
        }
        instance.ended.run_until_cancelled(updates.changed()).await;
    }
}

fn news(told: Option<&Report>, now: &Report) -> Vec<(&'static str, Value)> {
    let became = |test: fn(Status) -> bool| test(now.status) && !told.is_some_and(|told| test(told.status));
    let is_new_turn = now.last_turn.is_some() && told.is_none_or(|told| told.last_turn != now.last_turn);
    let is_new_state = now.status.is_live() && told.is_some_and(|told| told.state != now.state);
    [
        became(|status| status == Status::Running).then(|| ("instance.started", json!({}))),
        is_new_turn.then(|| ("turn.ended", json!(now.last_turn))),
        is_new_state.then(|| ("state.changed", json!({"state": now.state}))),
        became(|status| !status.is_live())
            .then(|| ("instance.ended", json!({"status": now.status, "exit_code": now.exit_code}))),
    ]
    .into_iter()
    .flatten()
    .collect()
}

fn event(instance: &Instance, kind: &str, data: Value) -> String {
    let (agent_type, path) = (instance.adapter.identity().agent_type, &instance.workplace.worktree);
    let at = chrono::Utc::now();
    format!(
        "{}\n",
        json!({"type": kind, "at": at, "instance_id": instance.id, "agent_type": agent_type, "path": path, "data": data})
    )
}

/// The error is what the script printed, or else how it ended.
async fn run(runner: &Runner, instance: &Instance, script: &Path, event: &str) -> Result<(), String> {
    let workplace = &instance.workplace;
    let mut env = runner.home.environment(instance.adapter, &workplace.variables);
    env.insert("AGENTWIRE_INSTANCE_ID".into(), instance.id.to_string());
    let in_worktree = ["/bin/sh", "-c", r#"cd "$1" 2>/dev/null; exec "$0""#].map(Path::new);
    let argv = in_worktree.into_iter().chain([script, &workplace.worktree]).map(Into::into).collect();
    let output = match runner.run_once(argv, env, event.as_bytes(), sleep(TIMEOUT)).await {
        Ok(Some(output)) if output.code == Some(0) => return Ok(()),
        Ok(Some(output)) => output,
        Ok(None) => return Err(format!("The script did not finish in {} seconds.", TIMEOUT.as_secs())),
        Err(error) => return Err(format!("The script cannot be run: {error:#}.")),
    };
    Err(match [output.stderr.trim(), output.stdout.trim()].into_iter().find(|text| !text.is_empty()) {
        Some(text) => text.chars().filter(|&letter| letter != '\0').take(MAX_MESSAGE_CHARS).collect(),
        None => output.code.map_or("The script was killed.".into(), |code| format!("The script exited with {code}.")),
    })
}
