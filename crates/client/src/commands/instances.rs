//! `list` and `kill`.

use agentwire_protocol::api::{Instance, InstanceRight, Location, Mode, State, Status};
use clap::Args;

use super::find::{self, Session};
use crate::{
    api::{Client, Method},
    print::{self, Out, Progress, Table, Tone, age, visible},
};

/// List the live instances, newest first
#[derive(Args)]
#[command(after_help = "Examples:\n  agentwire list --all\n  agentwire list --json | jq -r '.[].name'")]
pub struct List {
    /// Also those that have ended
    #[arg(short, long)]
    all: bool,
}

impl List {
    pub async fn run(self, out: Out) -> anyhow::Result<()> {
        let filter: &[_] = if self.all { &[] } else { &[("live", "true")] };
        let instances: Vec<Instance> = Client::from_environment()?.list("/api/instances", filter, usize::MAX).await?;
        if instances.is_empty() && !out.json {
            print::note("Nothing is running. Start an agent with `agentwire new -s NAME`.");
        }
        out.show(&instances, || {
            let mut table = Table::new(["NAME", "AGENT", "MODE", "STATE", "FOR", "WHERE"]);
            for instance in &instances {
                table.row([
                    (Tone::Strong, &instance.name),
                    (Tone::Plain, &instance.agent_type),
                    (if instance.mode == Mode::Bypass { Tone::Attention } else { Tone::Plain }, instance.mode.as_str()),
                    condition(instance),
                    (Tone::Plain, &age(instance.state_since)),
                    (Tone::Plain, &place(instance)),
                ]);
            }
            table.render()
        })
    }
}

fn condition(instance: &Instance) -> (Tone, &'static str) {
    match (instance.status, instance.state) {
        (Status::Running, State::Working) => (Tone::Good, "working"),
        (Status::Running, state @ (State::PendingApproval | State::WaitingInput)) => (Tone::Attention, state.as_str()),
        (Status::Running, State::Idle) => (Tone::Plain, "idle"),
        (status @ (Status::Error | Status::Unreachable), _) => (Tone::Bad, status.as_str()),
        (status @ Status::Stopped, _) => (Tone::Faint, status.as_str()),
        (status, _) => (Tone::Plain, status.as_str()),
    }
}

fn place(instance: &Instance) -> String {
    let is_others = instance.shared && !instance.rights.contains(&InstanceRight::Own);
    let place = instance.branch.as_ref().unwrap_or(&instance.path);
    match instance.location {
        _ if is_others => format!("{place} (shared by {})", instance.owner_name),
        Location::External => format!("{place} (self-reported)"),
        Location::Hosted => place.clone(),
    }
}

/// Stop an instance and all its processes. Its files stay
#[derive(Args)]
#[command(after_help = "Examples:\n  agentwire kill -s fix-login")]
pub struct Kill {
    #[command(flatten)]
    target: Session,
    /// Also remove it from the list, so that it cannot be restarted
    #[arg(long)]
    delete: bool,
}

impl Kill {
    pub async fn run(self, out: Out) -> anyhow::Result<()> {
        let client = Client::from_environment()?;
        let found = find::instance(&client, &self.target.session).await?;
        let (path, name) = (format!("/api/instances/{}", found.id), visible(&found.name));
        let stop = async {
            let stopped: Instance = client.call(Method::POST, &format!("{path}/stop")).await?;
            if self.delete {
                client.call::<()>(Method::DELETE, &path).await?;
            }
            anyhow::Ok(stopped)
        };
        let stopped = Progress::new(format!("Stopping {name}")).during(stop).await?;
        out.show(&stopped, || match (self.delete, found.status.is_live()) {
            (true, _) => format!("Deleted {name}."),
            (false, true) => format!("Stopped {name}."),
            (false, false) => format!("{name} had ended already."),
        })
    }
}
