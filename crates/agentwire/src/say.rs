//! `agentwire say`, which `say` runs inside an instance.

use agentwire_protocol::api::NewSaying;
use anyhow::Context;

use crate::client::{Client, variable};

pub fn say(words: &[String]) -> anyhow::Result<()> {
    let instance = variable("AGENTWIRE_INSTANCE_ID").context("`say` works only inside an instance")?;
    Client::from_environment()?.post(&format!("/api/instances/{instance}/say"), &NewSaying { text: words.join(" ") })
}
