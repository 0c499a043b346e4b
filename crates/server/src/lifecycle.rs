//! Starting and ending instances: the steps that span Postgres and a runner.

mod run;
mod waiting;

use agentwire_agents::BARE;
use agentwire_protocol::{
    api::{Choices, NewFork, NewInstance, NewLogin, Preview, PromptReceipt},
    runner::{Call, Report, Variables},
};
use uuid::Uuid;

use self::run::Run;
use crate::{
    app::App,
    approvals::shell_prompts,
    authorize::{Authorized, DriveInstances, OnInstance, Owner, Right, SteerInstances, StopInstances},
    error::{Code, Result},
    limits,
    projects::{self, Site},
    recipes,
    runners::{self, Ready},
    store::{
        self,
        idempotency::{self, Attempt},
        instances::{self, Draft},
        variables,
    },
    validate, workers,
};

type Driven = OnInstance<DriveInstances>;

/// What the owner's instances get: the operator's variables, under the team's, under the owner's own.
pub async fn variables_of(app: &App, owner: &impl Owner) -> Result<Variables> {
    let mut all = app.settings.passed_variables.clone();
    all.extend(variables::unseal_all(app.db(), &app.keys, owner).await?);
    Ok(all)
}

pub async fn create(
    app: App,
    by: Authorized<DriveInstances>,
    attempt: Option<Attempt>,
    mut new: NewInstance,
) -> Result<Driven> {
    if let Some(parent) = workers::parent(&app, &by, by.confined_to()).await? {
        new = workers::request(&parent, new)?;
    }
    match launch(&app, &by, attempt.as_ref(), Wanted::of(&new), Site::requested(&app, &by, &new)).await {
        Err(error) if error.code == Code::RunnerPending => {
            waiting::begin(app, by, attempt.as_ref(), new, &error.detail).await
        }
        launched => launched,
    }
}

pub async fn preview(app: &App, by: &Authorized<DriveInstances>, new: &NewInstance) -> Result<Preview> {
    let choices = recipes::check(new.choices())?;
    let (site, variables) = (Site::requested(app, by, new).await?, variables_of(app, by).await?);
    let ready = runners::ready(app, by).await?;
    Ok(recipes::resolve(app, &ready, Uuid::nil(), &variables, &choices, &site).await?.recipe.preview)
}

pub async fn fork(app: App, on: Driven, attempt: Option<Attempt>, fork: NewFork) -> Result<Driven> {
    limits::check_caps(&app, &on).await?;
    let wanted = Wanted { name: fork.name.as_deref(), choices: on.row().choices(), ..Wanted::default() };
    launch(&app, on.by(), attempt.as_ref(), wanted, Site::fork(&app, &on, fork.branch.as_deref())).await
}

pub async fn open_shell(app: App, on: Driven, attempt: Option<Attempt>) -> Result<Driven> {
    let choices = Choices { agent_type: Some(BARE.into()), ..Choices::default() };
    launch(&app, on.by(), attempt.as_ref(), Wanted { choices, ..Wanted::default() }, Site::beside(&app, &on)).await
}

pub async fn log_in(
    app: App,
    by: Authorized<DriveInstances>,
    attempt: Option<Attempt>,
    agent_type: String,
    new: NewLogin,
) -> Result<Driven> {
    let choices = Choices { agent_type: Some(agent_type), ..Choices::default() };
    let wanted = Wanted { name: new.name.as_deref(), choices, login: true, ..Wanted::default() };
    launch(&app, &by, attempt.as_ref(), wanted, async { Ok(Site::default()) }).await
}

#[derive(Default)]
struct Wanted<'a> {
    name: Option<&'a str>,
    choices: Choices,
    prompt: Option<String>,
    login: bool,
    /// Its row, if that was made while the runner was not up.
    waiting: Option<&'a Driven>,
}

impl<'a> Wanted<'a> {
    fn of(new: &'a NewInstance) -> Self {
        Self { name: new.name.as_deref(), choices: new.choices(), prompt: new.prompt.clone(), ..Self::default() }
    }
}

fn made_up_name(agent_type: &str, login: bool, id: Uuid) -> String {
    let kind = if agent_type == BARE { "shell" } else { agent_type };
    format!("{kind}{}-{:06x}", if login { "-login" } else { "" }, id.as_u128() & 0xff_ffff)
}

async fn launch(
    app: &App,
    by: &Authorized<DriveInstances>,
    attempt: Option<&Attempt>,
    Wanted { name, choices, prompt, login, waiting }: Wanted<'_>,
    site: impl Future<Output = Result<Site>>,
) -> Result<Driven> {
    let (replica, waiting_id) = (app.database.replica.id, waiting.map(|on| on.row().id));
    let _turn = app.launches.turn(app.db(), replica, attempt).await?;
    // Creating checks this again. Here it saves making a worktree in vain.
    let room = store::limits::check_room(&mut *app.db().acquire().await?, by, waiting_id).await;
    // A retry would find its own branch checked out, and its own instance in the last place.
    if let Some(earlier) = idempotency::peek(app.db(), attempt).await? {
        return by.clone().instance(app, earlier).await;
    }
    room?;
    let choices = recipes::check(choices)?;
    let name = name.map(validate::instance_name).transpose()?;
    prompt.as_deref().map(|prompt| validate::prompt("prompt", prompt)).transpose()?;
    let site = site.await?;
    let id = waiting_id.unwrap_or_else(Uuid::now_v7);
    let run = Run::prepare(app, by, id, &choices, &site, login).await?.below(app, by, by.confined_to()).await?;
    let agent_type = &*run.recipe.preview.agent_type;
    if agent_type != BARE && !login {
        limits::check_month(app, by).await?;
    }
    if let Some(line) = prompt.as_deref().filter(|_| agent_type == BARE) {
        shell_prompts::check_first(app, by, line).await?;
    }
    let made_up_name = made_up_name(agent_type, login, id);
    let scratch = &run.prepared.path;
    site.make(app, &run.ready, scratch).await?;
    let draft = Draft {
        id,
        name: name.unwrap_or(&made_up_name),
        choices: &choices,
        runs_as: &run.recipe.preview,
        path: &site.path_or(scratch).to_string_lossy(),
        site: &site,
        login,
        capabilities: run.prepared.capabilities,
        token: &run.token,
        replica,
        wanted: None,
    };
    let stored = match waiting {
        Some(on) => instances::waiting::place(app.db(), on, &draft).await.map(|()| None),
        None => instances::create(app.db(), by, attempt, &draft).await,
    };
    if let Some(earlier) = stored.transpose() {
        site.undo(app, &run.ready, scratch).await;
        return by.clone().instance(app, earlier?).await;
    }
    run.start(app, by.clone().instance(app, id).await?, &site, prompt).await
}

/// Starts the next run in the same directory, and in the same conversation where there is one.
pub async fn restart(app: App, on: Driven) -> Result<Driven> {
    if on.row().is_unplaced() {
        return waiting::restart(app, on).await;
    }
    if let Err(error) = runners::ready(&app, &on).await
        && error.code == Code::RunnerPending
    {
        return instances::waiting::explain(app.db(), &on, &error.detail).await.and(Err(error));
    }
    next_run(app, on, None).await
}

async fn next_run(app: App, on: Driven, warning: Option<String>) -> Result<Driven> {
    limits::check_next_run(&app, &on).await?;
    let mut site = Site::of(&app, &on).await?;
    site.warnings.extend(warning);
    // Prepared first, so that an agent that could not start again is left running.
    let run = Run::prepare(&app, on.by(), on.row().id, &on.row().choices(), &site, on.row().login).await?;
    let run = run.below(&app, &on, on.row().parent_id).await?;
    end_run(&app, &run.ready, &on).await?;
    let (runs_as, replica) = (&run.recipe.preview, app.database.replica.id);
    instances::begin_next_run(app.db(), &on, runs_as, run.prepared.capabilities, &run.token, replica).await?;
    run.start(&app, on.reload(&app).await?, &site, None).await
}

/// Starts the next run in a new worktree and conversation. The old worktree stays, with its work on its branch.
pub async fn recreate(app: App, on: Driven) -> Result<Driven> {
    limits::check_next_run(&app, &on).await?;
    let site = Site::fresh(&app, &on).await?;
    // Under a new id, since the scratch directory of the instance's own holds the old work.
    let Run { ready, prepared, .. } =
        Run::prepare(&app, on.by(), Uuid::now_v7(), &on.row().choices(), &site, on.row().login).await?;
    site.make(&app, &ready, &prepared.path).await?;
    let moved = async {
        end_run(&app, &ready, &on).await?;
        instances::relocate(app.db(), &on, &site, &site.path_or(&prepared.path).to_string_lossy()).await
    };
    if let Err(error) = moved.await {
        site.undo(&app, &ready, &prepared.path).await;
        return Err(error);
    }
    drop(ready);
    let warning = projects::keep_work(&app, &on).await?;
    let on = on.reload(&app).await?;
    next_run(app, on, warning).await
}

pub async fn stop(app: App, on: OnInstance<StopInstances>) -> Result<OnInstance<StopInstances>> {
    if on.row().is_live() {
        match on.row().is_external() {
            true => instances::external::end(app.db(), &on, on.row().id).await?,
            false if on.row().is_unplaced() && instances::waiting::stop(app.db(), &on).await? => {}
            false => end_run(&app, &runners::ready(&app, &on).await?, &on).await?,
        }
        if !on.is_own() {
            let why = format!("Stopped by {}.", on.by().caller().user().name);
            instances::explain_stop(app.db(), on.row().id, on.row().run, &why).await?;
        }
        instances::audit(&on, "instance.stopped").record(app.db()).await?;
    }
    on.reload(&app).await
}

/// The instance's files stay in its owner's home.
pub async fn delete(app: App, on: Driven) -> Result<()> {
    if on.row().is_external() || on.row().is_unplaced() && instances::waiting::stop(app.db(), &on).await? {
        return instances::delete(app.db(), &on).await;
    }
    match runners::call(&app, on.by(), Call::Forget { instance: on.row().id }).await {
        Err(error) if error.code != Code::NotRunning => Err(error),
        Ok(()) | Err(_) => instances::delete(app.db(), &on).await,
    }
}

pub async fn interrupt(app: &App, on: &OnInstance<SteerInstances>) -> Result<OnInstance<SteerInstances>> {
    let ready = runners::ready(app, on).await?;
    let report: Report = ready.call(app, Call::Interrupt { instance: on.row().id }).await?;
    instances::apply(app.db(), ready.runner(), &report).await?;
    on.reload(app).await
}

/// The owner finds in the audit log who else has prompted.
pub async fn prompt(app: &App, on: &OnInstance<SteerInstances>, text: String) -> Result<PromptReceipt> {
    limits::check_caps(app, on).await?;
    workers::check_prompt(app, on).await?;
    if !on.is_own() || on.by().confined_to().is_some() {
        instances::audit(on, "instance.prompted").record(app.db()).await?;
    }
    let receipt: PromptReceipt = runners::call(app, on, Call::Prompt { instance: on.row().id, text }).await?;
    instances::note_turn(app.db(), on, receipt.turn).await.map(|()| receipt)
}

async fn end_run<R: Right>(app: &App, ready: &Ready, on: &OnInstance<R>) -> Result<()> {
    match ready.call(app, Call::Stop { instance: on.row().id }).await {
        Ok(report) => instances::apply(app.db(), ready.runner(), &report).await,
        // Linking has already ended whatever the runner does not have.
        Err(error) if error.code == Code::NotRunning => Ok(()),
        Err(error) => Err(error),
    }
}
