//! `agentwire dev`.

use std::{env, process::ExitCode};

use agentwire_protocol::api::{Instance, InstanceRight, Location, NewInstance, Project};
use anyhow::{Context, ensure};
use clap::Args;

use super::{
    attach, find, projects,
    repository::{Repository, identity},
    start,
};
use crate::{
    api::Client,
    desk,
    print::{Out, Progress, visible},
    prompt,
};

const ROLE: &str = "agentwire";

/// Open or rejoin the instance with the `agentwire` role for this directory's project
#[derive(Args)]
#[command(after_help = "Examples:\n  cd ~/code/shop && agentwire dev")]
pub struct Dev {
    /// The agent, if one has to be started
    #[arg(short, long, value_name = "TYPE")]
    agent: Option<String>,
    /// Do not attach. That is also so without a terminal, and with --json
    #[arg(long)]
    no_attach: bool,
    #[command(flatten)]
    manner: attach::Manner,
}

impl Dev {
    pub async fn run(self, out: Out) -> anyhow::Result<ExitCode> {
        let client = Client::from_environment()?;
        let project = project_here(&client).await?;
        let live: Vec<Instance> = client.list("/api/instances", &[("live", "true")], usize::MAX).await?;
        let own = || live.iter().filter(|instance| instance.rights.contains(&InstanceRight::Own));
        let coordinates = |instance: &&Instance| {
            (instance.project_id, instance.parent_id, instance.location) == (Some(project.id), None, Location::Hosted)
                && instance.roles.iter().any(|role| role == ROLE)
        };
        let instance = match own().find(coordinates) {
            Some(instance) => instance.clone(),
            None => {
                let new = NewInstance {
                    name: own().all(|instance| instance.name != project.name).then_some(project.name),
                    agent_type: self.agent,
                    roles: Some(vec![ROLE.to_owned()]),
                    project_id: Some(project.id),
                    ..NewInstance::default()
                };
                Progress::new("Starting").during(client.post("/api/instances", &new)).await?
            }
        };
        if self.no_attach || out.json || desk::require_terminal().is_err() {
            return start::announce(&start::ready(&client, instance).await?, out).map(|()| ExitCode::SUCCESS);
        }
        start::warn_about(&instance);
        self.manner.join(client, instance).await
    }
}

/// The one with the same origin, or else with the directory's name and no other origin.
async fn project_here(client: &Client) -> anyhow::Result<Project> {
    let here = Repository::around(&env::current_dir().context("cannot tell the current directory")?).await?;
    let (name, origin) = (here.name(), here.origin.as_deref().map(identity));
    let likeness = |project: &Project| match (project.git_url.as_deref().map(identity), &origin) {
        (Some(theirs), Some(ours)) if theirs == *ours => 2 + u8::from(project.name == name),
        (Some(_), Some(_)) => 0,
        _ => u8::from(project.name == name),
    };
    let all = find::projects(client).await?;
    if let Some(project) = all.into_iter().filter(|project| likeness(project) > 0).max_by_key(likeness) {
        return Ok(project);
    }
    let question = format!("{name} is not a project on {} yet. Upload its commits?", client.server());
    ensure!(
        prompt::is_possible() && prompt::confirm(&question)?,
        "{} is not one of your projects; add it with `agentwire projects add .`",
        visible(&name)
    );
    projects::upload(client, &here, None).await
}
