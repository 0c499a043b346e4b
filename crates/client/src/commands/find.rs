//! From the name that a person typed to the thing itself.

use agentwire_protocol::api::{Instance, InstanceRight, Project};
use anyhow::{anyhow, bail};
use clap::Args;
use uuid::Uuid;

use crate::{api::Client, print::visible};

/// One page holds the live instances of a name, and the names that are worth suggesting.
const MAX_CANDIDATES: usize = 200;
/// Below this, two names have little to do with each other.
const MIN_SIMILARITY: f64 = 0.5;

#[derive(Args)]
pub struct Session {
    /// The instance's name or id
    #[arg(short, long, value_name = "NAME")]
    pub session: String,
}

/// Of several with one name: the caller's own live one, else a live one that is shared, else the newest.
pub async fn instance(client: &Client, name: &str) -> anyhow::Result<Instance> {
    if let Ok(id) = Uuid::try_parse(name) {
        return Ok(client.get(&format!("/api/instances/{id}"), &[]).await?);
    }
    let named: Vec<Instance> = client.list("/api/instances", &[("name", name)], MAX_CANDIDATES).await?;
    let live: Vec<&Instance> = named.iter().filter(|instance| instance.status.is_live()).collect();
    let own = live.iter().find(|instance| instance.rights.contains(&InstanceRight::Own));
    match (own, &live[..], named.first()) {
        (Some(&found), ..) | (None, &[found], _) | (None, [], Some(found)) => Ok(found.clone()),
        (None, [], None) => {
            let all: Vec<Instance> = client.list("/api/instances", &[], MAX_CANDIDATES).await?;
            Err(unknown("instance", name, all.iter().map(|instance| &*instance.name), "list --all"))
        }
        (None, several, _) => {
            let ids: Vec<String> = several.iter().map(|one| format!("{} ({})", one.id, one.owner_name)).collect();
            bail!("several instances are named `{}`; use an id: {}", visible(name), visible(&ids.join(", ")))
        }
    }
}

pub async fn projects(client: &Client) -> anyhow::Result<Vec<Project>> {
    Ok(client.list("/api/projects", &[], usize::MAX).await?)
}

/// Says that there is no such thing, with the nearest name or else the command that lists them.
pub fn unknown<'a>(kind: &str, name: &str, known: impl Iterator<Item = &'a str>, listing: &str) -> anyhow::Error {
    let similarity = |other: &str| strsim::normalized_damerau_levenshtein(&name.to_lowercase(), &other.to_lowercase());
    let nearest = known.map(|other| (similarity(other), other)).max_by(|a, b| a.0.total_cmp(&b.0));
    let cure = match nearest.filter(|&(similarity, _)| similarity >= MIN_SIMILARITY) {
        Some((_, other)) => format!("did you mean `{}`?", visible(other)),
        None => format!("`agentwire {listing}` shows them"),
    };
    anyhow!("no {kind} is named `{}`; {cure}", visible(name))
}

/// A name as it would be typed in a shell, for a hint.
pub fn quoted(name: &str) -> String {
    visible(&shell_words::quote(name))
}
