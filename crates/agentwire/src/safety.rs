//! `agentwire safety`: judging a command here, and reading what a server has decided.

use std::{
    collections::BTreeMap,
    env,
    io::{self, Write},
    path::Path,
    process::ExitCode,
};

use agentwire_protocol::{
    api::{AuditEvent, Effect, Page},
    tool::ToolCall,
};
use anyhow::Context;
use chrono::{SecondsFormat, TimeDelta, Utc};
use clap::Subcommand;
use serde_json::json;

use crate::client::Client;

/// The most that the API gives at once.
const PAGE_SIZE: usize = 200;
/// `status` stays quick on a busy server, and says when it has stopped early.
const MAX_COUNTED: usize = 10_000;
const RULES_SHOWN: usize = 10;
/// One line of a terminal.
const MAX_INPUT_CHARS: usize = 100;

#[derive(Subcommand)]
pub enum Command {
    /// Judge a shell line by damage control, without running it. Exits with 0 for allow, 1 for deny and 3 for ask
    Check {
        /// The whole line, in quotes. The current directory counts as the worktree
        #[arg(allow_hyphen_values = true)]
        command: String,
        /// Print {decision, reason, rule}
        #[arg(long)]
        json: bool,
    },
    /// Count the last day's decisions, and the rules that denied most
    Status {
        #[arg(long)]
        json: bool,
    },
    /// Show the latest decisions, newest last
    Logs {
        /// How many
        #[arg(long, short = 'n', default_value_t = 20, visible_alias = "tail")]
        limit: usize,
        /// Only denials
        #[arg(long)]
        denied: bool,
        /// Print each audit event as one line of JSON
        #[arg(long)]
        json: bool,
    },
}

pub fn run(command: Command) -> anyhow::Result<ExitCode> {
    let (lines, code) = match command {
        Command::Check { command, json } => check(&command, json)?,
        Command::Status { json } => (status(json)?, 0),
        Command::Logs { limit, denied, json } => (logs(limit, denied, json)?, 0),
    };
    match lines.iter().try_for_each(|line| writeln!(io::stdout(), "{line}")) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(code.into()),
    }
}

fn check(line: &str, json: bool) -> anyhow::Result<(Vec<String>, u8)> {
    let worktree = env::current_dir().context("cannot tell the current directory")?;
    let home = env::home_dir().context("cannot tell the home directory")?;
    let home = home.canonicalize().unwrap_or(home);
    let mut call = ToolCall::shell(line, Some(worktree.clone()));
    call.surroundings = Some(agentwire_runner::survey(Path::new("/"), &call, &home, &worktree, Vec::new()));
    let ruling = agentwire_policy::damage_control(&call, &worktree);
    let printed = match json {
        true => json!({"decision": ruling.decision, "reason": ruling.reason, "rule": ruling.rule}).to_string(),
        false => format!("{}: {} ({})", ruling.decision, visible(&ruling.reason), ruling.rule),
    };
    let code = match ruling.decision {
        Effect::Allow => 0,
        Effect::Deny => 1,
        Effect::Ask => 3,
    };
    Ok((vec![printed], code))
}

fn status(json: bool) -> anyhow::Result<Vec<String>> {
    let since = (Utc::now() - TimeDelta::days(1)).to_rfc3339_opts(SecondsFormat::Secs, true);
    let events = audit(&[("action", "permission."), ("since", &since)], MAX_COUNTED)?;
    let (mut outcomes, mut denials) = (BTreeMap::<_, usize>::new(), BTreeMap::<_, usize>::new());
    for event in &events {
        *outcomes.entry(outcome(event)).or_default() += 1;
        if outcome(event) == "denied" {
            *denials.entry(decider(event)).or_default() += 1;
        }
    }
    let is_complete = events.len() < MAX_COUNTED;
    if json {
        let all = json!({"since": since, "complete": is_complete, "outcomes": outcomes, "denied_by": denials});
        return Ok(vec![all.to_string()]);
    }
    let period = if is_complete { "in the last 24 hours" } else { "(the latest; the last 24 hours had more)" };
    let mut lines = vec![format!("Decisions {period}: {}", events.len())];
    lines.extend(outcomes.iter().map(|(outcome, count)| format!("{count:>7}  {outcome}")));
    let mut denials: Vec<_> = denials.into_iter().collect();
    denials.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
    lines.extend((!denials.is_empty()).then(|| "Denied by:".to_owned()));
    lines.extend(denials.iter().take(RULES_SHOWN).map(|(who, count)| format!("{count:>7}  {}", visible(who))));
    Ok(lines)
}

fn logs(limit: usize, only_denied: bool, json: bool) -> anyhow::Result<Vec<String>> {
    let events = audit(&[("action", if only_denied { "permission.denied" } else { "permission." })], limit)?;
    let line = |event: &AuditEvent| {
        if json {
            return json!(event).to_string();
        }
        let input = &event.details["details"];
        let main = ["command", "file_path", "url", "pattern"].iter().find_map(|key| input[key].as_str());
        let shown = format!("{} {}", event.details["operation"].as_str().unwrap_or_default(), main.unwrap_or_default());
        let mut short: String = shown.chars().take(MAX_INPUT_CHARS).collect();
        short.extend((short.len() < shown.len()).then_some('…'));
        let at = event.at.to_rfc3339_opts(SecondsFormat::Secs, true);
        format!("{at}  {:<9}  {:<28}  {}", outcome(event), visible(decider(event)), visible(short.trim_end()))
    };
    Ok(events.iter().rev().map(line).collect())
}

/// The latest events that match, newest first.
fn audit(filter: &[(&str, &str)], limit: usize) -> anyhow::Result<Vec<AuditEvent>> {
    let (client, mut events, mut cursor) = (Client::from_environment()?, Vec::new(), None::<String>);
    while events.len() < limit {
        let size = PAGE_SIZE.min(limit - events.len()).to_string();
        let paging = [Some(("limit", size.as_str())), cursor.as_deref().map(|cursor| ("cursor", cursor))];
        let query: Vec<_> = filter.iter().copied().chain(paging.into_iter().flatten()).collect();
        let page: Page<AuditEvent> = client.get("/api/audit", &query)?;
        events.extend(page.items);
        cursor = page.next_cursor;
        if cursor.is_none() {
            break;
        }
    }
    Ok(events)
}

fn outcome(event: &AuditEvent) -> &str {
    event.action.trim_start_matches("permission.")
}

fn decider(event: &AuditEvent) -> &str {
    let person = event.actor.as_ref().map(|person| person.name.as_str());
    person.or(event.details["rule"].as_str()).unwrap_or("nobody")
}

/// An agent's text must not move the cursor, or hide part of itself.
fn visible(text: &str) -> String {
    let shown =
        |letter: char| if "\"'\\".contains(letter) { letter.to_string() } else { letter.escape_debug().to_string() };
    text.chars().map(shown).collect()
}
