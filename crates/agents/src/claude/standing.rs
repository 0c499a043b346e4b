//! Our hooks in the user's own `settings.json`.

use std::{
    collections::VecDeque,
    path::{Path, PathBuf},
};

use agentwire_protocol::{
    api::Outcome,
    runner::{HookUse, Variables},
};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::{HOME_VARIABLE, hooks::ClaudeHooks, plan::hook_entries, tools::ToolUse};
use crate::{Call, Dialog, Event, Hook, Hooks, Relay, Request, Sender, Standing, Verdict};

const QUESTION_TOOL: &str = "AskUserQuestion";
/// The status file can miss a short dialog, or the step from one dialog to the next. These say that a call ran.
const RAN_EVENTS: [&str; 2] = ["PostToolUse", "PostToolUseFailure"];
/// The calls of one reply, whose dialogs may all be still to come.
const MAX_ANNOUNCED: usize = 32;

pub static STANDING: Standing = Standing {
    settings_file: |home, variables| directory(home, variables).join("settings.json"),
    add,
    holds,
    remove,
    obstacle: |settings| (settings["disableAllHooks"] == true).then_some("disableAllHooks"),
    hooks: |home| {
        Box::new(Deferring { hooks: ClaudeHooks::new(home.into()), home: home.into(), announced: VecDeque::new() })
    },
    status_file: |home, variables, process| directory(home, variables).join(format!("sessions/{process}.json")),
    read_status,
};

fn directory(home: &Path, variables: &Variables) -> PathBuf {
    variables.get(HOME_VARIABLE).filter(|path| !path.is_empty()).map_or_else(|| home.join(".claude"), PathBuf::from)
}

fn entries(relay: &Relay) -> Map<String, Value> {
    let mut entries = hook_entries(relay, HookUse::Gate);
    let observer = entries["Stop"].clone();
    entries.extend(RAN_EVENTS.map(|event| (event.to_owned(), observer.clone())));
    entries
}

fn add(settings: &mut Value, relay: &Relay) -> Result<(), String> {
    let hooks = settings.as_object_mut().ok_or("it is not an object")?.entry("hooks").or_insert(json!({}));
    let hooks = hooks.as_object_mut().ok_or("`hooks` is not an object")?;
    for (event, mut ours) in entries(relay) {
        let groups = hooks.entry(&event).or_insert(json!([])).as_array_mut();
        groups.ok_or(format!("`hooks.{event}` is not a list"))?.push(ours[0].take());
    }
    Ok(())
}

fn holds(settings: &Value, relay: &Relay) -> bool {
    let has = |event: &str, ours: &Value| settings["hooks"][event].as_array().is_some_and(|all| all.contains(ours));
    entries(relay).iter().all(|(event, ours)| has(event, &ours[0]))
}

fn remove(settings: &mut Value, marker: &[&str]) {
    let is_ours = |hook: &Value| marker.iter().enumerate().all(|(position, word)| hook["args"][position] == *word);
    let Some(events) = settings.get_mut("hooks").and_then(Value::as_object_mut) else { return };
    let had_events = !events.is_empty();
    events.retain(|_, groups| outlasts(Some(groups), |group| outlasts(group.get_mut("hooks"), |hook| !is_ours(hook))));
    if had_events && events.is_empty() {
        settings.as_object_mut().map(|settings| settings.shift_remove("hooks"));
    }
}

/// Filters a list, and says no if that has emptied it.
fn outlasts(list: Option<&mut Value>, keeps: impl FnMut(&mut Value) -> bool) -> bool {
    let Some(items) = list.and_then(Value::as_array_mut).filter(|items| !items.is_empty()) else { return true };
    items.retain_mut(keeps);
    !items.is_empty()
}

fn read_status(text: &str) -> Vec<Event> {
    let status: Value = serde_json::from_str(text).unwrap_or_default();
    let is_permission = status["waitingFor"].as_str().is_some_and(|what| what.contains("permission"));
    match status["status"].as_str() {
        Some("busy") => vec![Event::Working],
        Some("waiting") => vec![Event::Blocked(if is_permission { Dialog::Permission } else { Dialog::Question })],
        // A turn that completes has ended by then, through its hook.
        Some("idle") => vec![Event::Resting(Outcome::Interrupted)],
        _ => Vec::new(),
    }
}

/// Leaves each call that needs a person to Claude's own dialog, which a card can answer as well.
struct Deferring {
    hooks: ClaudeHooks,
    home: PathBuf,
    /// Newest first. A dialog's payload lacks the id of its call, which the payload before it had.
    announced: VecDeque<Call>,
}

#[derive(Deserialize)]
struct Heading {
    hook_event_name: String,
    tool_name: Option<String>,
    tool_use_id: Option<String>,
}

impl Hooks for Deferring {
    fn read(&mut self, payload: &[u8], sender: Sender) -> Result<Hook, serde_json::Error> {
        let Heading { hook_event_name, tool_name, tool_use_id } = serde_json::from_slice(payload)?;
        if RAN_EVENTS.contains(&&*hook_event_name) {
            self.announced.retain(|call| call.id != tool_use_id);
            return Ok(Vec::from_iter(tool_use_id.map(|call| Event::Answered { call, granted: true })).into());
        }
        let mut hook = if hook_event_name == "PermissionRequest" && tool_name.as_deref() == Some(QUESTION_TOOL) {
            Request::Dialog(serde_json::from_slice::<ToolUse>(payload)?.into_call(&self.home)).into()
        } else {
            self.hooks.read(payload, sender)?
        };
        match &mut hook.request {
            Request::Call(call) => {
                self.announced.truncate(MAX_ANNOUNCED - 1);
                self.announced.push_front(call.clone());
            }
            Request::Dialog(call) => {
                let is_same = |earlier: &Call| earlier.operation == call.operation && earlier.details == call.details;
                let position = self.announced.iter().position(is_same);
                call.id = position.and_then(|at| self.announced.remove(at)?.id);
            }
            _ => {}
        }
        Ok(hook)
    }

    fn verdict(&mut self, call: &Call, verdict: &Verdict) -> String {
        self.hooks.verdict(call, verdict)
    }

    fn deferral(&self) -> Option<String> {
        let output = json!({
            "hookEventName": "PreToolUse",
            "permissionDecision": "ask",
            "permissionDecisionReason": "AgentWire asks first. Answer here, or in its portal.",
        });
        Some(json!({"hookSpecificOutput": output}).to_string())
    }

    fn answer_dialog(&mut self, call: &Call, verdict: &Verdict) -> String {
        let is_left_to_terminal = call.operation == QUESTION_TOOL && verdict.granted && verdict.answers.is_empty();
        if is_left_to_terminal { String::new() } else { self.hooks.answer_dialog(call, verdict) }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn removing_undoes_adding_and_spares_the_users_hooks() {
        let relay = Relay { program: "/bin/ours".into(), args: vec!["relay".into()], timeout: Duration::from_secs(9) };
        let theirs = json!([{"matcher": "Bash", "hooks": [{"type": "command", "command": "lint"}]}, {"hooks": []}]);
        for before in [json!({}), json!({"z": 1, "hooks": {"Odd": 7, "Stop": theirs, "SessionEnd": []}, "a": 2})] {
            let mut settings = before.clone();
            add(&mut settings, &relay).unwrap();
            assert_eq!(settings["hooks"]["PreToolUse"][0]["hooks"][0]["onFailure"], "block");
            assert!(holds(&settings, &relay) && !holds(&before, &relay));
            remove(&mut settings, &["relay"]);
            assert_eq!(settings.to_string(), before.to_string());
        }
        for mut odd in [json!([]), json!({"hooks": []}), json!({"hooks": {"Stop": {}}})] {
            assert!(add(&mut odd, &relay).is_err(), "{odd}");
        }
    }
}
