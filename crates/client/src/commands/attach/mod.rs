//! `agentwire attach`: the desk, joined to an instance's terminal and requests.

mod requests;
mod terminal;

use std::{pin::pin, process::ExitCode, time::Duration};

use agentwire_protocol::api::{Instance, InstanceRight, Location};
use anyhow::{bail, ensure};
use chrono::{TimeDelta, Utc};
use clap::Args;
use tokio::{sync::mpsc, time::timeout};

use self::terminal::{Ending, Link};
use super::{
    find::{self, Session},
    sign_in::{self, Login},
};
use crate::{
    api::Client,
    desk::{self, FromDesk, Left, Options},
    print::{self, visible},
};

/// Little, so that the server's pacing sees how fast this terminal really is.
const OUTPUT_QUEUE: usize = 4;
/// For the last keys and answers, once the desk is left.
const FLUSH_TIMEOUT: Duration = Duration::from_secs(2);
/// A working day. The token of `--approve` is revoked sooner, unless this process is killed.
const APPROVING_TIME: TimeDelta = TimeDelta::hours(12);
const FIRST_RETRY: Duration = Duration::from_millis(100);
const SLOWEST_RETRY: Duration = Duration::from_secs(2);
/// The server sends a heartbeat every 20 seconds.
const SILENCE_LIMIT: Duration = Duration::from_secs(45);

/// Use an instance's terminal from this one. Ctrl-] d detaches
///
/// Ctrl-] a answers a request, and Ctrl-] twice sends that key itself.
#[derive(Args)]
#[command(after_help = "Examples:\n  agentwire attach -s fix-login\n  agentwire attach fix-login --approve")]
pub struct Attach {
    #[command(flatten)]
    flagged: Option<Session>,
    /// The same as --session
    #[arg(required_unless_present = "session", conflicts_with = "session")]
    name: Option<String>,
    #[command(flatten)]
    manner: Manner,
}

#[derive(Args, Default)]
pub struct Manner {
    /// Ask for your password first, so that requests can be answered here. Nothing is stored
    #[arg(long)]
    approve: bool,
    /// Send no key, and leave the instance's size alone
    #[arg(long)]
    watch: bool,
}

impl Attach {
    pub async fn run(self) -> anyhow::Result<ExitCode> {
        let client = Client::from_environment()?;
        let name = self.name.or(self.flagged.map(|flagged| flagged.session)).unwrap_or_default();
        let instance = find::instance(&client, &name).await?;
        self.manner.join(client, instance).await
    }
}

impl Manner {
    pub async fn join(self, client: Client, instance: Instance) -> anyhow::Result<ExitCode> {
        desk::require_terminal()?;
        if !self.approve || !sign_in::lacks_approve(&client).await {
            return visit(&client, &instance, self.watch).await;
        }
        let token = Login::again(&client).await?.into_token(true, Some(Utc::now() + APPROVING_TIME)).await?;
        let approving = client.with_token(&token.token)?;
        let left = visit(&approving, &instance, self.watch).await;
        timeout(FLUSH_TIMEOUT, sign_in::revoke(&approving)).await.ok();
        left
    }
}

async fn visit(client: &Client, instance: &Instance, only_watches: bool) -> anyhow::Result<ExitCode> {
    let name = find::quoted(&instance.name);
    ensure!(instance.location == Location::Hosted, "{name} runs on another machine, and its terminal is there");
    let types = !only_watches && instance.rights.contains(&InstanceRight::Drive);
    let cannot_decide = sign_in::lacks_approve(client)
        .await
        .then(|| "This login cannot approve. Use the portal, or attach with --approve.".to_owned());

    let (to_desk, inbox) = mpsc::channel(OUTPUT_QUEUE);
    let (outbox, mut from_desk) = mpsc::unbounded_channel();
    let ((to_terminal, typed), (to_decide, answers)) = (mpsc::unbounded_channel(), mpsc::unbounded_channel());
    let link = Link { client, instance: instance.id, size: desk::size(), types, typed, to_desk: to_desk.clone() };
    let socket = link.connect().await?;

    // It owns the desk's senders, so the desk ends when it does.
    let mut remote = Box::pin(async move {
        let route = async move {
            while let Some(message) = from_desk.recv().await {
                match message {
                    FromDesk::Answer(id, decision) => drop(to_decide.send((id, decision))),
                    other => drop(to_terminal.send(other)),
                }
            }
        };
        let mut answering = pin!(async { tokio::join!(route, requests::decide(client, answers, &to_desk)) });
        let mut showing = pin!(link.run(socket));
        tokio::select! {
            ending = &mut showing => match ending {
                Ok(Ending::DeskLeft) => (answering.await, ending).1,
                ending => ending,
            },
            _ = &mut answering => showing.await,
            never = requests::follow(client, instance.id, &to_desk) => match never {},
        }
    });
    let mut sitting = pin!(desk::sit(Options { detachable: true, cannot_decide }, inbox, outbox));
    let (left, ending) = tokio::select! {
        left = &mut sitting => (left?, timeout(FLUSH_TIMEOUT, remote).await.unwrap_or(Ok(Ending::DeskLeft))),
        ending = &mut remote => (sitting.await?, ending),
    };
    match (left, ending) {
        (Left::Signal(number), _) => Ok((128 + number).into()),
        (Left::Detached, _) | (_, Ok(Ending::DeskLeft)) => {
            print::note(&format!("Detached. Come back with `agentwire attach -s {name}`."));
            Ok(ExitCode::SUCCESS)
        }
        (Left::Ended, Ok(Ending::Exited(code))) => {
            let how = code.map(|code| format!(" with code {code}")).unwrap_or_default();
            print::note(&format!("{} has ended{how}.", visible(&instance.name)));
            Ok(code.map_or(0, |code| u8::try_from(code).unwrap_or(1)).into())
        }
        (Left::Ended, Ok(Ending::Revoked)) => bail!("your token or your share of {name} was revoked, or has expired"),
        (Left::Ended, Err(error)) => Err(error.into()),
    }
}

/// The pauses between attempts to connect again.
fn retry_delays() -> impl Iterator<Item = Duration> {
    std::iter::successors(Some(FIRST_RETRY), |delay| Some((*delay * 2).min(SLOWEST_RETRY)))
}
