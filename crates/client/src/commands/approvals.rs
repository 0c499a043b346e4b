//! `approvals`, `approve` and `deny`.

use agentwire_protocol::api::{Choice, Decision, PermissionRequest, Remember, RememberScope};
use anyhow::{Context, anyhow, bail, ensure};
use clap::Args;
use uuid::Uuid;

use super::{
    find,
    sign_in::{self, Login},
};
use crate::{
    api::Client,
    print::{
        self, Out, Table, Tone, age, paint,
        request::{Question, describe, summary},
        visible,
    },
    prompt,
};

/// The end of an id, since its start is only the time.
const SHORT_ID_CHARS: usize = 8;

/// List the requests that wait for a decision, oldest first, or show one in full
#[derive(Args)]
#[command(after_help = "Examples:\n  agentwire approvals\n  agentwire approvals 5c1e9a07")]
pub struct Approvals {
    /// The request to show
    id: Option<String>,
    /// Only this instance's
    #[arg(short, long, value_name = "NAME", conflicts_with = "id")]
    session: Option<String>,
}

impl Approvals {
    pub async fn run(self, out: Out) -> anyhow::Result<()> {
        let client = Client::from_environment()?;
        if let Some(id) = self.id {
            let request = find_request(&client, &id).await?;
            return out.show(&request, || in_full(&request));
        }
        let instance = match &self.session {
            Some(name) => Some(find::instance(&client, name).await?.id.to_string()),
            None => None,
        };
        let requests = pending(&client, instance.as_deref()).await?;
        if requests.is_empty() && !out.json {
            print::note("No request is waiting.");
        }
        out.show(&requests, || {
            let mut table = Table::new(["ID", "INSTANCE", "FOR", "REQUEST"]);
            for request in &requests {
                table.row([
                    (Tone::Strong, &short_id(request)),
                    (Tone::Plain, request.instance_name.as_deref().unwrap_or("-")),
                    (Tone::Plain, &age(request.created_at)),
                    (Tone::Plain, &summary(request)),
                ]);
            }
            table.render_clipped()
        })
    }
}

fn in_full(request: &PermissionRequest) -> String {
    let offer = request.offers.first().map(|offer| (Tone::Faint, visible(&format!("--remember: {}", offer.sentence))));
    lines_of(request).into_iter().chain(offer).map(|(tone, line)| paint(tone, &line)).collect::<Vec<_>>().join("\n")
}

fn lines_of(request: &PermissionRequest) -> Vec<(Tone, String)> {
    let who = request.instance_name.as_deref().unwrap_or(&request.owner.name);
    let mut lines = vec![(Tone::Strong, visible(&format!("{who} asks: {} ({})", request.operation, request.status)))];
    match &Question::all_of(request)[..] {
        [] => lines.extend(describe(request)),
        questions => lines.extend(questions.iter().flat_map(Question::describe)),
    }
    lines
}

/// Allow a request. Unless your token can approve, your password is asked for
#[derive(Args)]
#[command(after_help = "Examples:
  agentwire approve 5c1e9a07
  agentwire approve 5c1e9a07 --remember project
  agentwire approve 77b0d2f4 --answer 2 --answer 'Keep the old name'")]
pub struct Approve {
    /// As `agentwire approvals` shows it
    id: String,
    /// Once for each question: an option's number, several with commas, or your own words
    #[arg(long, value_name = "TEXT")]
    answer: Vec<String>,
    /// Also allow such calls from now on: instance, project or always. It takes your password
    #[arg(long, value_name = "SCOPE")]
    remember: Option<RememberScope>,
}

impl Approve {
    pub async fn run(self, out: Out) -> anyhow::Result<()> {
        let client = Client::from_environment()?;
        let request = find_request(&client, &self.id).await?;
        let questions = Question::all_of(&request);
        let (asked, given) = (questions.len(), self.answer.len());
        ensure!(given == 0 || given == asked, "give --answer once for each question: this request has {asked}");
        let answers = questions.iter().zip(&self.answer).map(|(question, typed)| question.answer(typed));
        let answers = Some(answers.collect::<Result<_, _>>().map_err(|complaint| anyhow!(complaint))?);
        let remember = |scope| {
            let offer = request.offers.first().context("this request offers no rule to remember")?;
            print::note(&format!("To be remembered: {}", offer.sentence));
            anyhow::Ok(Remember { scope, rule: offer.rule.clone() })
        };
        let remember = self.remember.map(remember).transpose()?;
        decide(&client, &request, &Decision { decision: Choice::Allow, reason: None, remember, answers }, out).await
    }
}

/// Deny a request. Unless your token can approve, your password is asked for
#[derive(Args)]
#[command(after_help = "Examples:\n  agentwire deny 5c1e9a07 'Not before the review'")]
pub struct Deny {
    /// As `agentwire approvals` shows it
    id: String,
    /// What the agent is told
    reason: Vec<String>,
}

impl Deny {
    pub async fn run(self, out: Out) -> anyhow::Result<()> {
        let client = Client::from_environment()?;
        let (request, reason) = (find_request(&client, &self.id).await?, Some(self.reason.join(" ")));
        decide(&client, &request, &Decision { decision: Choice::Deny, reason, remember: None, answers: None }, out)
            .await
    }
}

async fn decide(client: &Client, request: &PermissionRequest, decision: &Decision, out: Out) -> anyhow::Result<()> {
    let path = format!("/api/permissions/{}/decision", request.id);
    let needs_login = match decision.remember {
        Some(_) => sign_in::current_token(client).await?.is_some(),
        None => sign_in::lacks_approve(client).await,
    };
    let settled: PermissionRequest = if needs_login {
        ensure!(
            prompt::is_possible(),
            "this takes your password, so run it in a terminal, or decide at {}/approvals/{}. After `agentwire login \
             --approve`, only --remember does",
            client.server(),
            request.id
        );
        lines_of(request).iter().for_each(|(_, line)| print::note(line));
        let login = Login::again(client).await?;
        let settled = login.client.post(&path, decision).await;
        login.end().await;
        settled?
    } else {
        client.post(&path, decision).await?
    };
    out.show(&settled, || format!("{}: {}", if settled.granted { "Allowed" } else { "Denied" }, summary(&settled)))
}

async fn pending(client: &Client, instance: Option<&str>) -> anyhow::Result<Vec<PermissionRequest>> {
    let filter: Vec<_> = instance.map(|id| ("instance_id", id)).into_iter().chain([("status", "pending")]).collect();
    let mut requests = client.list("/api/permissions", &filter, usize::MAX).await?;
    requests.reverse();
    Ok(requests)
}

async fn find_request(client: &Client, id: &str) -> anyhow::Result<PermissionRequest> {
    if let Ok(id) = Uuid::try_parse(id) {
        return Ok(client.get(&format!("/api/permissions/{id}"), &[]).await?);
    }
    let mut found = pending(client, None).await?;
    found.retain(|request| short_id(request).eq_ignore_ascii_case(id));
    match <[_; 1]>::try_from(found) {
        Ok([request]) => Ok(request),
        Err(none) if none.is_empty() => {
            bail!("no waiting request has the id `{}`; `agentwire approvals` shows them", visible(id))
        }
        Err(_) => bail!("several requests end in `{id}`; take the whole id from `agentwire approvals --json`"),
    }
}

fn short_id(request: &PermissionRequest) -> String {
    let id = request.id.to_string();
    id[id.len() - SHORT_ID_CHARS..].to_owned()
}
