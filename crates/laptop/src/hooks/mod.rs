//! `agentwire hooks`: a gate in the agent's own settings, for when a person starts it without `run`.

mod relay;
mod settings;

use std::{path::PathBuf, process::ExitCode, time::Duration};

use agentwire_agents::{Adapter, Relay, Standing, registry};
use agentwire_client::{
    api::{Client, Server},
    print::{self, Out, visible},
};
use agentwire_recipe::find_agent;
use anyhow::Context;
use clap::{Args, Subcommand};
use serde::Serialize;

use self::settings::Settings;

/// How the arguments of our hooks start.
const MARKER: [&str; 2] = ["hooks", "relay"];
/// Longer than any request may wait, so that our own denial comes first.
const HOOK_TIMEOUT: Duration = Duration::from_secs(86_400 + 60);

#[derive(Subcommand)]
pub enum Command {
    /// Add the hooks to the agent's settings
    #[command(after_help = "Examples:\n  agentwire hooks install")]
    Install(Which),
    /// Take them out, and leave the settings as they were
    #[command(after_help = "Examples:\n  agentwire hooks uninstall")]
    Uninstall(Which),
    /// Say whether they are in place. The exit code is 1 if not
    #[command(after_help = "Examples:\n  agentwire hooks status || agentwire hooks install")]
    Status(Which),
    #[command(hide = true)]
    Relay(relay::Relay),
    #[command(hide = true)]
    Watch(relay::Watch),
}

#[derive(Args)]
pub struct Which {
    /// The agent [default: the first that takes hooks from its settings]
    #[arg(short, long, value_name = "AGENT")]
    agent: Option<String>,
}

#[derive(Serialize)]
struct Status {
    agent_type: &'static str,
    settings_file: PathBuf,
    installed: bool,
    /// Why installed hooks would not work.
    problem: Option<String>,
}

impl Command {
    pub async fn run(self, out: Out) -> anyhow::Result<ExitCode> {
        let (agent, standing) = match &self {
            Self::Relay(relay) => return Ok(relay.run()),
            Self::Watch(watch) => return watch.run().await.map(|()| ExitCode::SUCCESS),
            Self::Install(which) | Self::Uninstall(which) | Self::Status(which) => which.agent()?,
        };
        let (agent_type, name) = (agent.identity().agent_type, agent.identity().display_name);
        let open = || Settings::open(agent_type, standing);
        match self {
            Self::Install(_) => open()?.install(&relay(agent_type, Client::from_environment()?.server())?)?,
            Self::Uninstall(_) => open()?.uninstall()?,
            _ => {}
        }

        let settings = open()?;
        let mut status =
            Status { agent_type, settings_file: settings.path.clone(), installed: settings.has_hooks(), problem: None };
        if status.installed {
            let client = Client::from_environment();
            status.problem = match (settings.obstacle(), client) {
                (Some(setting), _) => Some(format!("the setting {setting} keeps them from running; remove it")),
                (_, Err(error)) => Some(error.to_string()),
                (_, Ok(client)) => (!settings.holds(&relay(agent_type, client.server())?)).then(|| {
                    "they are incomplete, or for another program or server; run `agentwire hooks install`".into()
                }),
            };
        }
        let (file, verb) =
            (visible(&status.settings_file.to_string_lossy()), if status.installed { "are" } else { "are not" });
        out.show(&status, || format!("AgentWire's hooks for {name} {verb} installed in {file}."))?;
        status.problem.as_deref().map(print::warn);
        let is_as_wanted = matches!(self, Self::Uninstall(_)) || status.installed && status.problem.is_none();
        Ok(if is_as_wanted { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}

impl Which {
    fn agent(&self) -> anyhow::Result<(&'static dyn Adapter, &'static Standing)> {
        let first = || registry().iter().copied().find(|agent| agent.standing().is_some());
        let agent =
            self.agent.as_deref().map(find_agent).transpose()?.or_else(first).context("no agent takes hooks")?;
        let identity = agent.identity();
        let lacking =
            || format!("{} takes no such hooks; use `agentwire run -a {}`", identity.display_name, identity.agent_type);
        Ok((agent, agent.standing().with_context(lacking)?))
    }
}

/// The server is named in the arguments, since a project's settings can change a hook's environment.
fn relay(agent_type: &str, server: &Server) -> anyhow::Result<Relay> {
    let program =
        std::env::current_exe()?.into_os_string().into_string().ok().context("this program's path is not UTF-8")?;
    let args = MARKER.into_iter().chain([agent_type, server.url()]).map(String::from).collect();
    Ok(Relay { program, args, timeout: HOOK_TIMEOUT })
}
