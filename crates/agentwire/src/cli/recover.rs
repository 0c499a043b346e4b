//! `agentwire recover`: a way back in for an admin, on the server's own machine.

use agentwire_client::print::Out;
use clap::Args;
use serde_json::json;
use tokio::runtime::Runtime;

use super::Location;

#[derive(Args)]
#[command(
    after_help = "Examples:\n  sudo agentwire recover admin@example.com\n  sudo agentwire recover dev@example.com --promote"
)]
pub struct Command {
    /// The admin's email. An account that was offboarded is restored
    email: String,
    /// Make this user an admin, if they are none
    #[arg(long)]
    promote: bool,
    #[command(flatten)]
    location: Location,
}

impl Command {
    pub fn run(self, out: Out) -> anyhow::Result<()> {
        let config = self.location.load()?;
        let (settings, dir) = (config.server_settings(None)?, agentwire_sandbox::server_dir(&config.data_dir()?));
        let url = Runtime::new()?.block_on(agentwire_server::recover(&settings, &dir, &self.email, self.promote))?;
        out.show(&json!({"url": url}), || format!("Choose a new password here. The link works once, for a day:\n{url}"))
    }
}
