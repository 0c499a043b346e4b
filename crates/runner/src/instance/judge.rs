//! Asks a small model how each turn ended, for users who chose that. The local verdict stands until it answers.

use std::time::Duration;

use agentwire_agents::{
    LastWords, Record,
    classifier::{Opinion, question},
    registry, variables,
};
use agentwire_protocol::runner::Variables;
use anyhow::Context;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use super::Instance;
use crate::{Runner, lock};

/// After this a verdict is too late to be of use.
const JUDGE_TIMEOUT: Duration = Duration::from_secs(30);

impl Instance {
    pub(super) async fn judge_turns(&self, runner: &Runner, exited: &CancellationToken) {
        let Some(user_variables) = &self.judge_with else { return };
        let (mut updates, mut asked) = (self.updated.subscribe(), None);
        let last_words = || lock(&self.run).tracker.last_words();
        loop {
            let Some(words) = last_words().filter(|words| Some(words.ticket) != asked) else {
                match exited.run_until_cancelled(updates.changed()).await {
                    Some(_) => continue,
                    None => return,
                }
            };
            asked = Some(words.ticket);
            let too_late = async {
                tokio::select! {
                    () = sleep(JUDGE_TIMEOUT) => {}
                    () = exited.cancelled() => {}
                    _ = updates.wait_for(|()| last_words().map(|words| words.ticket) != asked) => {}
                }
            };
            match runner.ask_judge(user_variables, &words, too_late).await {
                Ok(opinion) => {
                    if let Some(state) = opinion.state() {
                        self.update(|run| run.tracker.judge(words.ticket, state));
                    }
                    self.note(opinion.usage.into_iter().map(Record::Usage).collect(), Vec::new()).await;
                }
                Err(error) => tracing::info!(instance = %self.id, "the local verdict stands: {error:#}"),
            }
        }
    }
}

impl Runner {
    async fn ask_judge(
        &self,
        user: &Variables,
        words: &LastWords,
        too_late: impl Future<Output = ()>,
    ) -> anyhow::Result<Opinion> {
        let mut judges = registry()
            .iter()
            .filter_map(|&adapter| Some((adapter, adapter.judge()?, self.on_path(adapter.identity().command)?)));
        let (adapter, judge, program) = judges.next().context("no agent that can judge is installed")?;
        let mut env = self.home.environment(adapter, user);
        env.extend(variables(judge.env));
        let argv = [program.into()].into_iter().chain(judge.args.iter().map(Into::into)).collect();
        let input = question(&words.message, &words.todos);
        let output = self.run_once(argv, env, input.as_bytes(), too_late).await?.context("the model was too late")?;
        (judge.read)(&output.stdout, chrono::Utc::now()).context("the model gave no answer")
    }
}
