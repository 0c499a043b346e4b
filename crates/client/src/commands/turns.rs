//! `send`, `wait` and `output`.

use std::{
    io::{self, IsTerminal},
    process::ExitCode,
    time::Duration,
};

use agentwire_protocol::api::{Delivery, Instance, Outcome, Output as Text, Prompt, PromptReceipt, State, Status};
use anyhow::ensure;
use clap::Args;
use reqwest::StatusCode;
use tokio::time::{Instant, sleep};

use super::find::{self, Session};
use crate::{
    api::{Client, Method},
    print::{self, Out, Progress, visible, visible_lines},
    prompt,
};

/// The server has a lower limit, and names it.
const MAX_PIPED_BYTES: usize = 16 << 20;
/// How stale the progress line can be. The end of the turn is heard of at once.
const POLL_SECONDS: u64 = 2;
/// A wait outlasts a restart of the server, which ends no agent.
const OUTAGE_LIMIT: Duration = Duration::from_secs(60);
const RETRY_DELAY: Duration = Duration::from_millis(250);
/// As `timeout` exits.
const TIMED_OUT: u8 = 124;

/// Submit a prompt to an agent, or a command line to a shell
#[derive(Args)]
#[command(after_help = "Examples:
  agentwire send -s fix-login 'Now add a test'
  git diff | agentwire send -s reviewer --wait")]
pub struct Send {
    #[command(flatten)]
    to: Session,
    /// Wait for the end of the turn, and print the answer
    #[arg(long)]
    wait: bool,
    /// Without it, or with `-`, standard input is sent. Put `--` before words that start with a dash
    text: Vec<String>,
}

impl Send {
    pub async fn run(self, out: Out) -> anyhow::Result<ExitCode> {
        ensure!(!self.text.is_empty() || !io::stdin().is_terminal(), "give the text to send, or pipe it in");
        let client = Client::from_environment()?;
        let instance = find::instance(&client, &self.to.session).await?;
        let text = prompt_text(if self.text.is_empty() { "-".to_owned() } else { self.text.join(" ") })?;
        let (path, prompt) = (format!("/api/instances/{}/prompt", instance.id), Prompt { text });
        let progress = Progress::new("Sending. A shell's command may be waiting for approval");
        let receipt: PromptReceipt = progress.during(client.post(&path, &prompt)).await?;
        if self.wait {
            return finish(&client, instance, Some(receipt.turn), None, out).await;
        }
        let verb = if receipt.delivery == Delivery::Queued { "Queued for" } else { "Sent to" };
        out.show(&receipt, || format!("{verb} {} as turn {}.", visible(&instance.name), receipt.turn))?;
        Ok(ExitCode::SUCCESS)
    }
}

pub fn prompt_text(given: String) -> anyhow::Result<String> {
    if given == "-" { prompt::piped(MAX_PIPED_BYTES) } else { Ok(given) }
}

/// Wait until a turn has ended, and print the answer
///
/// Exits with 1 if the turn did not complete, and with 124 on timeout.
#[derive(Args)]
#[command(after_help = "Examples:\n  agentwire wait -s fix-login --timeout 600 && agentwire kill -s fix-login")]
pub struct Wait {
    #[command(flatten)]
    on: Session,
    /// As `send` printed it [default: the latest]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(i32).range(1..))]
    turn: Option<i32>,
    /// Give up after this long [default: never]
    #[arg(long, value_name = "SECONDS")]
    timeout: Option<u32>,
}

impl Wait {
    pub async fn run(self, out: Out) -> anyhow::Result<ExitCode> {
        let client = Client::from_environment()?;
        let instance = find::instance(&client, &self.on.session).await?;
        finish(&client, instance, self.turn, self.timeout, out).await
    }
}

pub async fn finish(
    client: &Client,
    mut instance: Instance,
    turn: Option<i32>,
    timeout: Option<u32>,
    out: Out,
) -> anyhow::Result<ExitCode> {
    let progress = Progress::new(activity(&instance));
    let has_ended = progress.during(follow(client, &mut instance, turn, timeout, &progress)).await?;
    let ended = instance.last_turn.as_ref().filter(|last| has_ended && turn.is_none_or(|turn| last.n >= turn));
    let wanted = ended.filter(|last| turn.is_none_or(|turn| last.n == turn));
    out.show(&instance, || visible_lines(wanted.and_then(|turn| turn.message.as_deref()).unwrap_or_default()))?;

    let name = visible(&instance.name);
    let (code, remark) = match (wanted, ended) {
        _ if !has_ended => (TIMED_OUT, Some(format!("Timed out: {}.", activity(&instance)))),
        (Some(turn), _) if turn.outcome == Outcome::Completed => (0, None),
        (Some(turn), _) => (1, Some(format!("Turn {} of {name} ended as {}.", turn.n, turn.outcome))),
        (None, Some(later)) => (0, Some(format!("That turn has ended, and so has turn {}.", later.n))),
        (None, None) if instance.status.is_live() => (0, None),
        (None, None) => (1, Some(format!("{name} ended first. {}", instance.status_message.as_deref().unwrap_or("")))),
    };
    remark.inspect(|remark| print::note(remark.trim_end()));
    Ok(code.into())
}

/// False if the time ran out.
async fn follow(
    client: &Client,
    instance: &mut Instance,
    turn: Option<i32>,
    timeout: Option<u32>,
    progress: &Progress,
) -> anyhow::Result<bool> {
    let (path, turn) = (format!("/api/instances/{}/wait", instance.id), turn.map(|turn| turn.to_string()));
    let deadline = timeout.map(|seconds| Instant::now() + Duration::from_secs(seconds.into()));
    let mut last_heard = Instant::now();
    loop {
        let left = deadline.map(|deadline| (deadline - Instant::now()).as_secs_f64().ceil() as u64);
        let seconds = left.unwrap_or(POLL_SECONDS).min(POLL_SECONDS).to_string();
        let query: Vec<_> = turn.iter().map(|turn| ("turn", &**turn)).chain([("timeout", &*seconds)]).collect();
        match client.send(client.request(Method::GET, &path, &query).timeout(OUTAGE_LIMIT)).await {
            Ok((status, now)) => {
                (*instance, last_heard) = (now, Instant::now());
                if status == StatusCode::OK {
                    return Ok(true);
                }
                progress.set(activity(instance));
            }
            Err(error) if error.is_passing() && last_heard.elapsed() < OUTAGE_LIMIT => {
                progress.set("The server is away");
                sleep(RETRY_DELAY).await;
            }
            Err(error) => return Err(error.into()),
        }
        if deadline.is_some_and(|deadline| Instant::now() >= deadline) {
            return Ok(false);
        }
    }
}

fn activity(instance: &Instance) -> String {
    let doing = match (instance.status, instance.state) {
        (Status::Running, State::PendingApproval) => "needs approval (see `agentwire approvals`)".to_owned(),
        (Status::Running, State::Working) => "is working".to_owned(),
        (Status::Running, _) => "has not ended that turn".to_owned(),
        (status, _) => format!("is {status}"),
    };
    format!("{} {doing}", instance.name)
}

/// Print the last lines of an instance's terminal, as plain text
#[derive(Args)]
#[command(after_help = "Examples:\n  agentwire output -s fix-login -n 20")]
pub struct Output {
    #[command(flatten)]
    of: Session,
    /// How many
    #[arg(short = 'n', long, default_value_t = 50)]
    lines: u32,
}

impl Output {
    pub async fn run(self, out: Out) -> anyhow::Result<()> {
        let client = Client::from_environment()?;
        let path = format!("/api/instances/{}/output", find::instance(&client, &self.of.session).await?.id);
        let output: Text = client.get(&path, &[("lines", &self.lines.to_string())]).await?;
        out.show(&output, || visible_lines(&output.text))
    }
}
