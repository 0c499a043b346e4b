//! `agentwire projects`.

use std::{path::Path, time::Duration};

use agentwire_protocol::api::{NewProject, Project, ProjectRemote, ProjectStatus};
use anyhow::{Context, ensure};
use clap::{Args, Subcommand};
use futures_util::TryStreamExt;
use reqwest::{Body, header};
use tokio_util::io::ReaderStream;

use super::{
    find,
    repository::{self, Repository},
};
use crate::{
    api::{Client, Method, with_json},
    print::{self, Out, Progress, Table, Tone, visible},
};

const POLL_INTERVAL: Duration = Duration::from_millis(200);
const UPLOAD_CHUNK_BYTES: usize = 256 << 10;

/// List your projects, or add one
#[derive(Args)]
#[command(after_help = "Examples:\n  agentwire projects\n  agentwire projects add .")]
pub struct Projects {
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    /// Have the server clone a repository, or upload the commits of one on this machine
    #[command(after_help = "Examples:
  agentwire projects add git@github.com:team/shop.git
  agentwire projects add ~/code/shop --name shop")]
    Add {
        #[arg(value_name = "PATH|URL")]
        source: String,
        /// [default: the repository's own]
        #[arg(long)]
        name: Option<String>,
    },
}

impl Projects {
    pub async fn run(self, out: Out) -> anyhow::Result<()> {
        let client = Client::from_environment()?;
        let Some(Command::Add { source, name }) = self.command else { return list(&client, out).await };
        let project = match repository::is_address(&source) && !Path::new(&source).exists() {
            true => clone(&client, source, name).await?,
            false => upload(&client, &Repository::around(Path::new(&source)).await?, name).await?,
        };
        out.show(&project, || {
            let example = find::quoted(&format!("{}/BRANCH", project.name));
            format!("Added {}. Start on it with `agentwire new -s {example}`.", visible(&project.name))
        })
    }
}

async fn list(client: &Client, out: Out) -> anyhow::Result<()> {
    let projects = find::projects(client).await?;
    if projects.is_empty() && !out.json {
        print::note("You have no project. Add one with `agentwire projects add PATH|URL`.");
    }
    out.show(&projects, || {
        let mut table = Table::new(["NAME", "STATUS", "TRUSTED", "ORIGIN"]);
        for project in &projects {
            table.row([
                (Tone::Strong, &project.name),
                (if project.status == ProjectStatus::Error { Tone::Bad } else { Tone::Plain }, project.status.as_str()),
                (Tone::Plain, if project.trusted { "yes" } else { "no" }),
                (Tone::Plain, project.git_url.as_deref().unwrap_or("-")),
            ]);
        }
        table.render()
    })
}

async fn clone(client: &Client, url: String, name: Option<String>) -> anyhow::Result<Project> {
    let name = name.unwrap_or_else(|| repository::identity(&url).rsplit('/').next().unwrap_or_default().to_owned());
    let mut project: Project = client.post("/api/projects", &NewProject { name, git_url: Some(url) }).await?;
    let (path, progress) = (format!("/api/projects/{}", project.id), Progress::new("Cloning"));
    let cloned = async {
        while project.status == ProjectStatus::Cloning {
            tokio::time::sleep(POLL_INTERVAL).await;
            project = client.get(&path, &[]).await?;
            project.progress.iter().for_each(|now| progress.set(format!("Cloning: {} {}%", now.phase, now.percent)));
        }
        anyhow::Ok(())
    };
    progress.during(cloned).await?;
    if project.status == ProjectStatus::Error {
        // It holds nothing, and its name would be in the way of another try.
        client.call::<()>(Method::DELETE, &path).await.ok();
    }
    let cause = visible(project.status_message.as_deref().unwrap_or_default());
    ensure!(project.status == ProjectStatus::Ready, "cannot clone {}: {cause}", visible(&project.name));
    Ok(project)
}

pub async fn upload(client: &Client, repository: &Repository, name: Option<String>) -> anyhow::Result<Project> {
    let name = name.unwrap_or_else(|| repository.name());
    // The server would say so too, but only after the packing.
    let is_free = find::projects(client).await?.iter().all(|project| project.name != name);
    ensure!(is_free, "you have a project named `{}` already; choose another with --name", visible(&name));

    let progress = Progress::new("Packing");
    let project = progress.during(send_bundle(client, repository, &name, &progress)).await?;
    if repository.has_uncommitted_changes().await? {
        print::warn("only commits were uploaded; the uncommitted changes stay here");
    }
    let Some(git_url) = repository.origin.clone() else { return Ok(project) };
    let request = client.request(Method::PUT, &format!("/api/projects/{}/remote", project.id), &[]);
    let with_origin = client.send(with_json(request, &ProjectRemote { git_url })).await;
    let with_origin = with_origin.inspect_err(|error| print::warn(&format!("the project has no origin: {error}")));
    Ok(with_origin.map_or(project, |(_, project)| project))
}

async fn send_bundle(client: &Client, from: &Repository, name: &str, progress: &Progress) -> anyhow::Result<Project> {
    let directory = tempfile::tempdir().context("cannot make a temporary directory")?;
    let path = directory.path().join("project.bundle");
    from.bundle(&path).await?;
    let file = tokio::fs::File::open(path).await?;
    // The open file is enough, and Ctrl-C then leaves nothing behind.
    drop(directory);

    let (total, progress, mut sent) = (file.metadata().await?.len(), progress.clone(), 0);
    let chunks = ReaderStream::with_capacity(file, UPLOAD_CHUNK_BYTES).inspect_ok(move |chunk| {
        sent += chunk.len() as u64;
        progress.set(match sent < total {
            true => format!("Uploading {:.1} MB: {}%", total as f64 / 1e6, sent * 100 / total),
            false => "Unpacking on the server".to_owned(),
        });
    });
    let request = client
        .request(Method::POST, "/api/projects/bundle", &[("name", name)])
        .header(header::CONTENT_TYPE, "application/octet-stream")
        .header(header::CONTENT_LENGTH, total);
    Ok(client.send(request.body(Body::wrap_stream(chunks))).await?.1)
}
