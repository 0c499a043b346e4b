//! `agentwire run`: the agent in a PTY of ours, shown in the person's own terminal.

use std::{env, fs, process::ExitCode};

use agentwire_agents::{Adapter, registry};
use agentwire_client::{
    api::{Client, in_usual_directories},
    desk::{self, FromDesk, Options, ToDesk},
    print, variable,
};
use agentwire_protocol::{
    api::{Choices, Person, Status},
    runner::{
        Viewer,
        wire::{self, Frame},
    },
    terminal::{ClientMessage, ServerMessage, Size},
};
use agentwire_pty::Terminal;
use agentwire_recipe::{AgentConfig, Consent, Inputs, chosen_agent, find_agent, yaml};
use agentwire_runner::Local;
use anyhow::{Context, bail, ensure};
use clap::Args;
use futures_util::{SinkExt, StreamExt};
use nix::sys::signal::{Signal, raise};
use serde::{Deserialize, Serialize};
use tokio::sync::mpsc;
use uuid::Uuid;

use crate::{
    session::{self, Directory},
    uplink::Uplink,
};

/// Between the emulator and the desk. A terminal that falls further behind is repainted.
const BUFFER_BYTES: usize = 64 << 10;
const BUFFER_MESSAGES: usize = 16;
const CTRL_Z: &[u8] = b"\x1a";

/// Run an agent in this terminal and directory, under the server's policy and approvals
#[derive(Args)]
#[command(after_help = "Examples:\n  agentwire run\n  agentwire run -a codex -s review\n  agentwire run -- --continue")]
pub struct Run {
    /// The agent [default: that of config.yaml, else the first one installed]
    #[arg(short, long, value_name = "AGENT")]
    agent: Option<String>,
    /// Its name in the portal [default: made up from the directory's]
    #[arg(short = 's', long = "session", value_name = "LABEL")]
    label: Option<String>,
    /// Let the agent load this directory's own agent settings, where its gate holds with them
    #[arg(long)]
    trust: bool,
    /// For the agent itself
    #[arg(last = true)]
    args: Vec<String>,
}

impl Run {
    pub async fn run(self) -> anyhow::Result<ExitCode> {
        session::hide_memory()?;
        let agent = self.agent()?;
        ensure!(
            variable("AGENTWIRE_INSTANCE_ID").is_none(),
            "this is an instance already; `agentwire new` starts a worker"
        );
        ensure!(
            !self.args.iter().any(|arg| arg == "--"),
            "a second `--` would hide the gate's own flags from the agent"
        );
        if let Some(name) =
            session::environment().into_keys().find(|name| agent.undoes_gate(name) && variable(name).is_some())
        {
            bail!("{name} could take the agent past its gate; start it with `env -u {name} agentwire run`");
        }
        desk::require_terminal()?;
        let (size, directory) = (desk::size(), Directory::make(std::process::id())?);
        let (news, news_for_desk) = mpsc::unbounded_channel();
        let uplink = Uplink::new(Client::from_environment()?, session::registration(agent, self.label)?, Some(news));
        match uplink.register().await {
            Err(error) if error.is_passing() => print::warn(&format!("{error}. {}", uplink.what_holds())),
            registered => registered?,
        }

        let mut spec = session::start_spec(&uplink);
        spec.trusted = self.trust;
        spec.tuning.command = Some([agent.identity().command.to_owned()].into_iter().chain(self.args).collect());
        let (local, terminal) = match Local::start(&directory.0, &session::home()?, spec).await {
            Ok(started) => started,
            Err(error) => {
                uplink.fail(format!("{error:#}")).await;
                return Err(error);
            }
        };
        local.warnings().iter().for_each(|warning| print::warn(warning));
        let shown = async {
            let shown = tokio::select! {
                shown = show(&terminal, size, &uplink, news_for_desk) => shown,
                never = async {
                    uplink.stopped.cancelled().await;
                    local.stop().await;
                    std::future::pending().await
                } => never,
            };
            // The terminal may have gone first.
            local.stop().await;
            shown
        };
        let (shown, last) = tokio::join!(shown, uplink.follow(&local));
        let last = shown.and(last)?;
        if uplink.stopped.is_cancelled() {
            print::note("The instance was stopped from the portal or the API.");
        }
        if let Some(cause) = last.status_message.filter(|_| last.status == Status::Error && last.exit_code != Some(0)) {
            print::fail(&anyhow::anyhow!(cause));
        }
        Ok(last.exit_code.and_then(|code| u8::try_from(code).ok()).map_or(ExitCode::FAILURE, ExitCode::from))
    }

    fn agent(&self) -> anyhow::Result<&'static dyn Adapter> {
        let path = env::var_os("PATH").unwrap_or_default();
        let is_installed = |command| env::split_paths(&path).any(|directory| directory.join(command).is_file());
        let identities = registry().iter().map(|adapter| adapter.identity());
        let installed = identities.filter(|agent| is_installed(agent.command)).map(|agent| agent.agent_type.to_owned());
        let agent = find_agent(chosen_agent(&Inputs {
            request: &Choices { agent_type: self.agent.clone(), ..Choices::default() },
            project: None,
            preferences: &Choices::default(),
            server: &configured_agent()?,
            consent: Consent { bypass: false, unverified: false },
            roles: &[],
            installed: &Vec::from_iter(installed),
            probed: None,
            sandboxed: false,
            protects_gate: false,
        })?)?;
        let identity = agent.identity();
        ensure!(identity.gated, "`{}` has no gate, so there would be nothing to approve", identity.agent_type);
        ensure!(
            is_installed(identity.command),
            "`{}` is not on PATH; install it, or choose another agent with -a",
            identity.command
        );
        Ok(agent)
    }
}

fn configured_agent() -> anyhow::Result<AgentConfig> {
    #[derive(Default, Serialize, Deserialize)]
    #[serde(default)]
    struct Settings {
        agent: AgentConfig,
    }
    let Some(file) = in_usual_directories("config.yaml") else { return Ok(AgentConfig::default()) };
    let text = fs::read_to_string(&file).with_context(|| format!("cannot read {}", file.display()))?;
    Ok(yaml::read::<Settings>(&file.display().to_string(), &text)?.0.agent)
}

/// Seats the person as the terminal's one viewer, until the agent ends or their terminal goes.
async fn show(
    terminal: &Terminal,
    size: Size,
    uplink: &Uplink,
    mut news: mpsc::UnboundedReceiver<ToDesk>,
) -> anyhow::Result<()> {
    let (ours, theirs) = tokio::io::duplex(BUFFER_BYTES);
    let person = Person { id: Uuid::nil(), name: String::new() };
    let (terminal, viewer) = (terminal.clone(), Viewer { person, size: Some(size), acks: false, may_type: true });
    let (mut to_agent, mut from_agent) = wire::wire(ours).split();
    // An empty message gives the PTY this viewer's size.
    to_agent.send(Frame::Bytes(Default::default())).await?;
    tokio::spawn(async move { terminal.serve_viewer(wire::wire(theirs), viewer).await });

    let ((to_desk, inbox), (outbox, mut from_desk)) = (mpsc::channel(BUFFER_MESSAGES), mpsc::unbounded_channel());
    tokio::spawn(async move {
        loop {
            let message = tokio::select! {
                Some(message) = news.recv() => message,
                frame = from_agent.next() => match frame {
                    Some(Ok(Frame::Bytes(bytes))) => ToDesk::Output(bytes.into()),
                    Some(Ok(Frame::Json(json))) => match serde_json::from_slice(&json) {
                        Ok(ServerMessage::Size { cols, rows }) => ToDesk::Size(Size { cols, rows }),
                        _ => continue,
                    },
                    _ => return,
                },
            };
            if to_desk.send(message).await.is_err() {
                return;
            }
        }
    });
    let typing = async {
        while let Some(message) = from_desk.recv().await {
            // A send fails only once the agent has ended.
            match message {
                // The agent has no shell to return to, so this process is the one that is suspended.
                FromDesk::Keys(keys) if keys == CTRL_Z => raise(Signal::SIGTSTP).unwrap_or_default(),
                FromDesk::Keys(keys) => drop(to_agent.send(Frame::Bytes(keys.into())).await),
                FromDesk::Resize(Size { cols, rows }) => {
                    drop(wire::send(&mut to_agent, &ClientMessage::Resize { cols, rows }).await)
                }
                FromDesk::Answer(id, decision) => uplink.answer(id, decision),
            }
        }
        std::future::pending().await
    };
    tokio::select! {
        left = desk::sit(Options::default(), inbox, outbox) => left.map(drop),
        never = typing => never,
    }
}
