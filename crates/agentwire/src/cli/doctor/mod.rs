//! `agentwire doctor`: whether this machine is ready to serve, and the cure for what is not.

mod machine;
mod network;
mod report;
mod settings;

use std::process::ExitCode;

use agentwire_client::{
    block_on,
    print::{Out, Progress},
};
use clap::Args;

use self::report::Report;
use super::{Location, isolation, pods::InCluster};

/// Check the settings, database, boundary, agents, TLS, public URL and push
///
/// Exits with 1 if a check fails
#[derive(Args)]
#[command(after_help = "Run it as the user who starts the server, with the same environment.

Examples:
  sudo agentwire doctor
  sudo agentwire doctor --isolation")]
pub struct Doctor {
    /// Instead, have a throwaway user try to get out of a real sandbox
    #[arg(long)]
    isolation: bool,
    #[command(flatten)]
    location: Location,
}

impl Doctor {
    pub fn run(self, out: Out) -> anyhow::Result<ExitCode> {
        if self.isolation {
            return isolation::run(&self.location.load()?, out);
        }
        let mut report = Report::default();
        // Every other check depends on the settings.
        if let Some((config, settings)) = settings::check(self.location, &mut report) {
            let pods = InCluster::of(&config)?;
            let boundary = match &pods {
                Some(_) => Ok(agentwire_kubernetes::boundary()),
                // No thread may exist yet.
                None => agentwire_sandbox::find_boundary(config.sandbox_settings()?),
            };
            machine::boundary(boundary, &mut report);
            let (sandbox, progress) = (config.sandbox_settings()?, Progress::new("Checking the database"));
            let state_dir = agentwire_sandbox::server_dir(&sandbox.data_dir);
            block_on(progress.during(async {
                machine::data_dir(&sandbox.data_dir, &mut report);
                report.outcome("database", agentwire_server::checkup::database(&settings, &state_dir).await);
                if let Some(pods) = pods {
                    progress.set("Asking the cluster");
                    report.outcome("kubernetes", pods.checkup().await);
                }
                progress.set("Asking each agent for its version");
                machine::agents(&sandbox, &settings.agent, &mut report).await;
                progress.set("Calling the server");
                network::check(&settings, &state_dir, &mut report).await;
                Ok(())
            }))?;
        }
        out.show(&report.as_json(), || report.as_text())?;
        Ok(if report.has_failed() { ExitCode::FAILURE } else { ExitCode::SUCCESS })
    }
}
