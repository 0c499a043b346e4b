//! `agentwire say`, which `say` runs inside an instance.

use agentwire_protocol::api::NewSaying;
use anyhow::Context;
use clap::Args;
use serde::de::IgnoredAny;

use crate::{api::Client, variable};

/// Inside an instance: send a few words to the event stream
#[derive(Args)]
#[command(after_help = "Examples:\n  agentwire say The tests pass")]
pub struct Say {
    #[arg(required = true, trailing_var_arg = true, allow_hyphen_values = true)]
    text: Vec<String>,
}

impl Say {
    pub async fn run(self) -> anyhow::Result<()> {
        let instance = variable("AGENTWIRE_INSTANCE_ID").context("`say` works only inside an instance")?;
        let (path, saying) = (format!("/api/instances/{instance}/say"), NewSaying { text: self.text.join(" ") });
        Client::from_environment()?.post::<IgnoredAny>(&path, &saying).await?;
        Ok(())
    }
}
