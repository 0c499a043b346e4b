//! `agents` and `roles`: what an instance can be made of.

use agentwire_protocol::api::{Agent, Role};
use clap::Args;

use super::find;
use crate::{
    api::Client,
    print::{Out, Progress, Table, Tone, visible_lines},
};

pub async fn agents(out: Out) -> anyhow::Result<()> {
    let client = Client::from_environment()?;
    let agents: Vec<Agent> =
        Progress::new("Asking each agent").during(client.list("/api/agents", &[], usize::MAX)).await?;
    out.show(&agents, || {
        let mut table = Table::new(["TYPE", "NAME", "VERSION", "STATUS", "NOTE"]);
        for agent in &agents {
            let status = match (agent.available, agent.authenticated) {
                (false, _) => (Tone::Faint, "missing"),
                (true, Some(false)) => (Tone::Attention, "signed out"),
                (true, Some(true)) => (Tone::Good, "ready"),
                (true, None) => (Tone::Plain, "installed"),
            };
            table.row([
                (Tone::Strong, &agent.agent_type),
                (Tone::Plain, &agent.display_name),
                (Tone::Plain, agent.version.as_deref().unwrap_or("-")),
                status,
                (Tone::Plain, agent.status_message.as_deref().or(agent.unverified.as_deref()).unwrap_or_default()),
            ]);
        }
        table.render()
    })
}

/// List the roles that an instance can take, or print one
#[derive(Args)]
#[command(after_help = "Examples:\n  agentwire roles\n  agentwire roles worker > .agentwire/roles/worker.md")]
pub struct Roles {
    /// Print this role's file
    name: Option<String>,
}

impl Roles {
    pub async fn run(self, out: Out) -> anyhow::Result<()> {
        let roles: Vec<Role> = Client::from_environment()?.list("/api/roles", &[], usize::MAX).await?;
        if let Some(name) = self.name {
            let missing = || find::unknown("role", &name, roles.iter().map(|role| &*role.name), "roles");
            let role = roles.iter().find(|role| role.name == name).ok_or_else(missing)?;
            return out.show(role, || visible_lines(role.source.replace("\r\n", "\n").trim_end()));
        }
        out.show(&roles, || {
            let mut table = Table::new(["NAME", "FROM", "DESCRIPTION"]);
            for role in &roles {
                let description = role.description.as_deref().unwrap_or_default();
                table.row([(Tone::Strong, &role.name), (Tone::Plain, role.scope.as_str()), (Tone::Plain, description)]);
            }
            table.render()
        })
    }
}
