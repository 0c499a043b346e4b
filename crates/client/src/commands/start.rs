//! The commands that start an instance: `new`, `fork`, `restart` and `recreate`.

use std::{process::ExitCode, time::Duration};

use agentwire_protocol::api::{Instance, Mode, NewFork, NewInstance, SessionType, Status};
use anyhow::{bail, ensure};
use clap::Args;
use tokio::time::Instant;
use uuid::Uuid;

use super::{
    attach,
    find::{self, Session},
    turns,
};
use crate::{
    api::{Client, Method},
    desk,
    print::{self, Out, Progress, visible},
};

/// A set-up script may take longer, and goes on without this command.
const READY_TIMEOUT: Duration = Duration::from_secs(120);

/// Start an agent or a shell on the server
#[derive(Args)]
#[command(after_help = "Examples:
  agentwire new -s shop/fix-login 'Fix the login test'   # in a new worktree of the project `shop`
  agentwire new -s shop -a codex --roles developer --attach
  agentwire new -s scratch --bare")]
pub struct New {
    /// Its name. `PROJECT/BRANCH` gets a worktree, a project's name its checkout, and any other a scratch directory
    #[arg(short, long, value_name = "NAME")]
    session: Option<String>,
    /// One of `agentwire agents` [default: the project's, yours or the server's]
    #[arg(short, long, value_name = "TYPE", conflicts_with = "bare")]
    agent: Option<String>,
    /// The session type, such as standard, worker or voice
    #[arg(long = "type", value_name = "TYPE", conflicts_with = "bare")]
    session_type: Option<SessionType>,
    /// Some of `agentwire roles`, with commas between them
    #[arg(long, value_delimiter = ',', value_name = "ROLES")]
    roles: Option<Vec<String>>,
    /// The model, in the agent's own words
    #[arg(long)]
    model: Option<String>,
    /// What a new branch starts from
    #[arg(long, value_name = "REF")]
    base: Option<String>,
    /// A login shell, and no agent
    #[arg(long, group = "mode")]
    bare: bool,
    /// Ask before any call that changes something
    #[arg(long, group = "mode")]
    prompted: bool,
    /// Deny every call but questions and `say`
    #[arg(long, group = "mode")]
    restricted: bool,
    /// Ask only where a rule does
    #[arg(long, group = "mode")]
    bypass: bool,
    /// Attach to it
    #[arg(long)]
    attach: bool,
    /// Wait for the end of the prompt's turn, and print the answer
    #[arg(long, requires = "prompt", conflicts_with = "attach")]
    wait: bool,
    /// The first prompt. `-` reads it from standard input
    prompt: Option<String>,
}

impl New {
    pub async fn run(self, out: Out) -> anyhow::Result<ExitCode> {
        if self.attach {
            desk::require_terminal()?;
        }
        let client = Client::from_environment()?;
        let (project_id, branch) = place(&client, self.session.as_deref().unwrap_or_default()).await?;
        let modes = [(self.prompted, Mode::Prompted), (self.restricted, Mode::Restricted), (self.bypass, Mode::Bypass)];
        let named = |role: &String| Some(role.trim().to_owned()).filter(|role| !role.is_empty());
        let new = NewInstance {
            name: self.session,
            agent_type: self.agent,
            session_type: self.session_type.or(self.bare.then_some(SessionType::Bare)),
            mode: modes.into_iter().find_map(|(given, mode)| given.then_some(mode)),
            roles: self.roles.map(|roles| roles.iter().filter_map(named).collect()),
            model: self.model,
            project_id,
            branch,
            base: self.base,
            prompt: self.prompt.map(turns::prompt_text).transpose()?,
            ..NewInstance::default()
        };
        let instance = Progress::new("Starting").during(client.post("/api/instances", &new)).await?;
        if self.attach {
            warn_about(&instance);
            return attach::Manner::default().join(client, instance).await;
        }
        let instance = ready(&client, instance).await?;
        match self.wait {
            true => turns::finish(&client, instance, Some(1), None, out).await,
            false => announce(&instance, out).map(|()| ExitCode::SUCCESS),
        }
    }
}

/// The project and the branch that a name stands for.
async fn place(client: &Client, name: &str) -> anyhow::Result<(Option<Uuid>, Option<String>)> {
    let (project, branch) = name.split_once('/').map_or((name, None), |(project, branch)| (project, Some(branch)));
    ensure!(branch != Some(""), "`{}` names no branch after the slash", visible(name));
    // A worker is in its parent's project.
    if name.is_empty() || client.is_an_instance() {
        return Ok((None, branch.map(str::to_owned)));
    }
    let projects = find::projects(client).await?;
    match projects.iter().find(|known| known.name == project) {
        None if branch.is_some() => {
            Err(find::unknown("project", project, projects.iter().map(|known| &*known.name), "projects"))
        }
        found => Ok((found.map(|project| project.id), branch.map(str::to_owned))),
    }
}

/// Start another instance from one, with its changes and conversation
#[derive(Args)]
#[command(after_help = "Examples:\n  agentwire fork -s shop/fix-login -t shop/other-idea")]
pub struct Fork {
    #[command(flatten)]
    source: Session,
    /// The new one's name. `PROJECT/BRANCH` names its branch too
    #[arg(short, long, value_name = "NAME")]
    target: Option<String>,
}

impl Fork {
    pub async fn run(self, out: Out) -> anyhow::Result<()> {
        let client = Client::from_environment()?;
        let source = find::instance(&client, &self.source.session).await?;
        let with_branch = self.target.as_deref().filter(|name| name.contains('/'));
        let (project, branch) = place(&client, with_branch.unwrap_or_default()).await?;
        ensure!(project.is_none() || project == source.project_id, "a fork stays in the project of its original");
        let (path, new) = (format!("/api/instances/{}/fork", source.id), NewFork { name: self.target, branch });
        let fork = Progress::new("Forking").during(client.post(&path, &new)).await?;
        announce(&ready(&client, fork).await?, out)
    }
}

/// `verb` is the last part of the route.
pub async fn again(session: Session, verb: &str, out: Out) -> anyhow::Result<()> {
    let client = Client::from_environment()?;
    let path = format!("/api/instances/{}/{verb}", find::instance(&client, &session.session).await?.id);
    let instance = Progress::new("Starting again").during(client.call(Method::POST, &path)).await?;
    announce(&ready(&client, instance).await?, out)
}

/// Waits while it starts, unless it needs a person. A start that fails is an error.
pub async fn ready(client: &Client, mut instance: Instance) -> anyhow::Result<Instance> {
    let progress = Progress::new(format!("Starting {}", instance.agent_display_name));
    let (path, deadline) = (format!("/api/instances/{}/wait", instance.id), Instant::now() + READY_TIMEOUT);
    let started = async {
        while instance.status == Status::Starting && instance.dialog.is_none() && Instant::now() < deadline {
            instance = client.get(&path, &[("turn", "0"), ("timeout", "1")]).await?;
        }
        anyhow::Ok(())
    };
    progress.during(started).await?;
    warn_about(&instance);
    let name = find::quoted(&instance.name);
    if instance.status == Status::Error {
        let cause = visible(instance.status_message.as_deref().unwrap_or("it ended"));
        bail!("{name} did not start: {}. `agentwire output -s {name}` shows its screen", cause.trim_end_matches('.'));
    }
    if instance.dialog.is_some() {
        print::warn(&format!("{name} shows a dialog; answer it in `agentwire attach -s {name}`"));
    }
    Ok(instance)
}

pub fn warn_about(instance: &Instance) {
    instance.warnings.iter().for_each(|warning| print::warn(&visible(warning)));
}

pub fn announce(instance: &Instance, out: Out) -> anyhow::Result<()> {
    out.show(instance, || {
        let Instance { name, status, agent_display_name, mode, .. } = instance;
        let place = instance.branch.as_ref().map_or(format!("in {}", instance.path), |branch| format!("on {branch}"));
        visible(&format!("{name} is {status}: {agent_display_name}, {mode}, {place}"))
    })
}
