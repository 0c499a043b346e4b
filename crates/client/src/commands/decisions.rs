//! `agentwire safety status` and `logs`: what a server has decided.

use std::{cmp::Reverse, collections::BTreeMap};

use agentwire_protocol::api::AuditEvent;
use chrono::{SecondsFormat, TimeDelta, Utc};
use clap::Subcommand;
use serde_json::json;

use crate::{
    api::Client,
    print::{Out, clip, request::summarize, visible},
};

/// `status` stays quick on a busy server, and says when it has stopped early.
const MAX_COUNTED: usize = 10_000;
const RULES_SHOWN: usize = 10;
/// One line of a terminal.
const MAX_INPUT_COLUMNS: usize = 100;

#[derive(Subcommand)]
pub enum Command {
    /// Count the last day's decisions, and the rules that denied most
    #[command(after_help = "Examples:\n  agentwire safety status")]
    Status,
    /// Show the latest decisions, newest last. With --json, each audit event is one line
    #[command(after_help = "Examples:\n  agentwire safety logs --denied -n 5")]
    Logs {
        /// How many
        #[arg(long, short = 'n', default_value_t = 20, visible_alias = "tail")]
        limit: usize,
        /// Only denials
        #[arg(long)]
        denied: bool,
    },
}

impl Command {
    pub async fn run(self, out: Out) -> anyhow::Result<()> {
        let client = Client::from_environment()?;
        match self {
            Self::Status => status(&client, out).await,
            Self::Logs { limit, denied } => logs(&client, limit, denied, out).await,
        }
    }
}

async fn status(client: &Client, out: Out) -> anyhow::Result<()> {
    let since = (Utc::now() - TimeDelta::days(1)).to_rfc3339_opts(SecondsFormat::Secs, true);
    let filter = [("action", "permission."), ("since", &since)];
    let events: Vec<AuditEvent> = client.list("/api/audit", &filter, MAX_COUNTED).await?;
    let (mut outcomes, mut denials) = (BTreeMap::<_, usize>::new(), BTreeMap::<_, usize>::new());
    for event in &events {
        *outcomes.entry(outcome(event)).or_default() += 1;
        if outcome(event) == "denied" {
            *denials.entry(decider(event)).or_default() += 1;
        }
    }
    let is_complete = events.len() < MAX_COUNTED;
    out.show(&json!({"since": since, "complete": is_complete, "outcomes": outcomes, "denied_by": denials}), || {
        let period = if is_complete { "in the last 24 hours" } else { "(the latest; the last 24 hours had more)" };
        let mut lines = vec![format!("Decisions {period}: {}", events.len())];
        lines.extend(outcomes.iter().map(|(outcome, count)| format!("{count:>7}  {outcome}")));
        let mut denials: Vec<_> = denials.into_iter().collect();
        denials.sort_by_key(|&(_, count)| Reverse(count));
        lines.extend((!denials.is_empty()).then(|| "Denied by:".to_owned()));
        lines.extend(denials.iter().take(RULES_SHOWN).map(|(who, count)| format!("{count:>7}  {}", visible(who))));
        lines.join("\n")
    })
}

async fn logs(client: &Client, limit: usize, only_denied: bool, out: Out) -> anyhow::Result<()> {
    let filter = [("action", if only_denied { "permission.denied" } else { "permission." })];
    let events: Vec<AuditEvent> = client.list("/api/audit", &filter, limit).await?;
    events.iter().rev().try_for_each(|event| out.show(event, || log_line(event)))
}

fn log_line(event: &AuditEvent) -> String {
    let operation = event.details["operation"].as_str().unwrap_or_default();
    let call = clip(&summarize(operation, |key| event.details["details"].get(key)), MAX_INPUT_COLUMNS);
    let at = event.at.to_rfc3339_opts(SecondsFormat::Secs, true);
    format!("{at}  {:<9}  {:<28}  {call}", outcome(event), visible(decider(event)))
}

fn outcome(event: &AuditEvent) -> &str {
    event.action.trim_start_matches("permission.")
}

fn decider(event: &AuditEvent) -> &str {
    let person = event.actor.as_ref().map(|person| person.name.as_str());
    person.or(event.details["rule"].as_str()).unwrap_or("nobody")
}
