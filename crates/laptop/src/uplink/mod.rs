//! Stands where a server would for the local runner: it registers, reports and asks through the public API, and goes on
//! by the last known rules while the server is away.

mod asking;
mod offline;
mod reporting;

use std::{
    collections::{HashMap, VecDeque},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use agentwire_client::{
    api::{Client, Error, Result},
    desk::ToDesk,
};
use agentwire_protocol::{
    api::{Decision, GateOutcome, GatePolicy, NewRegistration, Registration},
    runner::{Ask, FromRunner, Report, ToRunner, UsageRecord, wire},
};
use agentwire_runner::Local;
use futures_util::StreamExt;
use serde::{Serialize, de::DeserializeOwned};
use tokio::{
    sync::{Notify, mpsc},
    task::AbortHandle,
    time::timeout,
};
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use self::{offline::Rules, reporting::Late};

/// The server shows the instance as `unreachable` after three times this.
pub const HEARTBEAT: Duration = Duration::from_secs(10);
/// A server that takes longer counts as away. A person waits for this.
const PATIENCE: Duration = Duration::from_secs(5);
/// Between tries while it is away.
const RETRY: Duration = Duration::from_secs(1);

pub struct Uplink {
    /// The person's own, which registers. All else goes with the instance's token.
    login: Client,
    pub new: NewRegistration,
    /// A person has stopped or deleted the instance on the server.
    pub stopped: CancellationToken,
    desk: Option<mpsc::UnboundedSender<ToDesk>>,
    known: Mutex<Known>,
    has_news: Notify,
}

struct Known {
    secrets: Option<Secrets>,
    is_away: bool,
    rules: Rules,
    report: Option<Report>,
    usage: VecDeque<UsageRecord>,
    late: VecDeque<Late>,
    open: HashMap<Uuid, OpenAsk>,
}

#[derive(Clone)]
struct Secrets {
    instance: Uuid,
    token: String,
    gate_key: String,
}

struct OpenAsk {
    ask: Arc<Ask>,
    answers: mpsc::UnboundedSender<Decision>,
    task: AbortHandle,
}

impl Uplink {
    /// Without a desk, the person answers in the agent's own dialogs.
    pub fn new(login: Client, new: NewRegistration, desk: Option<mpsc::UnboundedSender<ToDesk>>) -> Arc<Self> {
        let known = Known {
            secrets: None,
            is_away: true,
            rules: Rules::last_known(login.server().url()),
            report: None,
            usage: VecDeque::new(),
            late: VecDeque::new(),
            open: HashMap::new(),
        };
        Arc::new(Self {
            login,
            new,
            stopped: CancellationToken::new(),
            desk,
            known: Mutex::new(known),
            has_news: Notify::new(),
        })
    }

    pub async fn register(&self) -> Result<()> {
        let Registration { instance, token, gate_key, policy } =
            self.patiently(self.login.post("/api/instances/register", &self.new)).await?;
        let mut known = self.known();
        known.rules.learn(self.url(), policy);
        (known.secrets, known.is_away) = (Some(Secrets { instance: instance.id, token, gate_key }), false);
        Ok(())
    }

    pub fn url(&self) -> &str {
        self.login.server().url()
    }

    pub fn policy(&self) -> GatePolicy {
        self.known().rules.policy.clone()
    }

    /// The instance's id and token. Before it has registered, ones that open nothing.
    pub fn identity(&self) -> (Uuid, String) {
        self.secrets()
            .map_or_else(|_| (Uuid::now_v7(), "unregistered".into()), |secrets| (secrets.instance, secrets.token))
    }

    /// For a person, while the server is away.
    pub fn what_holds(&self) -> &'static str {
        match self.known().rules.policy.version.is_empty() {
            true => "None of its rules are known yet, so only damage control denies, and you are asked about the rest.",
            false => "The last known denies hold, and you are asked about the rest.",
        }
    }

    /// What the person at the desk has decided.
    pub fn answer(&self, id: Uuid, decision: Decision) {
        if let Some(open) = self.known().open.get(&id) {
            open.answers.send(decision).ok();
        }
    }

    /// Serves the runner until its agent has ended, and gives the last report.
    pub async fn follow(self: &Arc<Self>, local: &Local) -> anyhow::Result<Report> {
        let (mut to_runner, mut from_runner) = local.link()?.split();
        let (replies, mut queued) = mpsc::unbounded_channel();
        let listening = async {
            loop {
                self.take(wire::receive(&mut from_runner).await?, &replies);
            }
        };
        let replying = async {
            loop {
                wire::send(&mut to_runner, &queued.recv().await).await?;
            }
        };
        tokio::select! {
            failed = listening => failed,
            failed = replying => failed,
            last = self.keep_reporting(local) => Ok(last),
        }
    }

    fn take(self: &Arc<Self>, message: FromRunner, replies: &mpsc::UnboundedSender<ToRunner>) {
        let reply = |message| drop(replies.send(message));
        match message {
            FromRunner::Ask(ask) => return self.open(Arc::new(ask), replies.clone()),
            FromRunner::Patterns(file) => return self.known().rules.set_patterns(file.text),
            FromRunner::Report(report) => self.keep_report(report),
            FromRunner::Withdraw { ask } => self.abandon(ask, GateOutcome::Withdrawn),
            FromRunner::AnsweredInTerminal { ask, granted } => {
                self.abandon(ask, asking::outcome(granted));
                reply(ToRunner::Noted { id: ask });
            }
            FromRunner::Usage(batch) => {
                self.keep_usage(batch.records);
                reply(ToRunner::Noted { id: batch.id });
            }
            FromRunner::Synced { .. } | FromRunner::Unknown => return,
        }
        self.has_news.notify_one();
    }

    /// The first warnings were printed at the start. A later one, such as that of a silent gate, goes to the desk.
    fn keep_report(&self, report: Report) {
        let Some(earlier) = self.known().report.replace(report.clone()) else { return };
        for warning in report.warnings.into_iter().filter(|warning| !earlier.warnings.contains(warning)) {
            self.show(ToDesk::Notice(warning));
        }
    }

    fn open(self: &Arc<Self>, ask: Arc<Ask>, replies: mpsc::UnboundedSender<ToRunner>) {
        let ((answers, from_desk), uplink, its_ask) = (mpsc::unbounded_channel(), self.clone(), ask.clone());
        let task = tokio::spawn(async move {
            let reply = uplink.settle(&its_ask, from_desk, &replies).await;
            uplink.close(its_ask.id);
            reply.map(|reply| replies.send(reply));
        });
        self.known().open.insert(ask.id, OpenAsk { ask, answers, task: task.abort_handle() });
    }

    /// The agent has gone on without a verdict of ours.
    fn abandon(&self, id: Uuid, outcome: GateOutcome) {
        let open = self.close(id).inspect(|open| open.task.abort());
        let ask = open.map(|open| open.ask).filter(|_| outcome != GateOutcome::Withdrawn);
        self.tell_later(Late { id, outcome, ask, rule: None });
    }

    fn close(&self, id: Uuid) -> Option<OpenAsk> {
        self.show(ToDesk::Settled(id));
        self.known().open.remove(&id)
    }

    fn show(&self, message: ToDesk) {
        self.desk.as_ref().map(|desk| desk.send(message));
    }

    fn secrets(&self) -> Result<Secrets> {
        self.known().secrets.clone().ok_or_else(|| Error::Away(format!("not registered with {}", self.url())))
    }

    fn as_instance(&self, secrets: &Secrets) -> Result<Client> {
        self.login.with_token(&secrets.token).map_err(|error| Error::Unusable(error.to_string()))
    }

    /// Posts to one of the instance's own routes. `body` is given the gate key.
    async fn post<T: DeserializeOwned, B: Serialize>(&self, route: &str, body: impl FnOnce(String) -> B) -> Result<T> {
        let secrets = self.secrets()?;
        let (client, path) = (self.as_instance(&secrets)?, format!("/api/instances/{}/{route}", secrets.instance));
        self.patiently(client.post(&path, &body(secrets.gate_key))).await
    }

    async fn patiently<T>(&self, call: impl Future<Output = Result<T>>) -> Result<T> {
        let silent = |_| Err(Error::Away(format!("{} does not answer", self.url())));
        timeout(PATIENCE, call).await.unwrap_or_else(silent)
    }

    fn known(&self) -> MutexGuard<'_, Known> {
        self.known.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The server has understood the call and will not have it, however often it comes.
fn is_final(error: &Error) -> bool {
    matches!(error, Error::Refused(problem) if problem.status < 500 && !matches!(problem.status, 401 | 429))
}
