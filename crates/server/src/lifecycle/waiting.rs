//! A new instance whose owner's pod is not up yet. It shows what the pod waits for, and starts when that comes.

use std::time::{Duration, Instant};

use agentwire_protocol::api::NewInstance;
use uuid::Uuid;

use super::{Driven, Wanted, launch, made_up_name};
use crate::{
    app::App,
    authorize::{Authorized, DriveInstances},
    error::{Code, Error, Result},
    keys::random_secret,
    projects::Site,
    recipes, runners,
    store::{
        idempotency::Attempt,
        instances::{self, Draft, waiting},
    },
    validate,
};

const RETRY_PAUSE: Duration = Duration::from_secs(2);

/// For a request that has passed every check that needs no runner.
pub async fn begin(
    app: App,
    by: Authorized<DriveInstances>,
    attempt: Option<&Attempt>,
    new: NewInstance,
    why: &str,
) -> Result<Driven> {
    let (id, choices) = (Uuid::now_v7(), recipes::check(new.choices())?);
    let runs_as = recipes::forecast(&app, &by, &choices).await?;
    let name = new.name.as_deref().map(validate::instance_name).transpose()?;
    let draft = Draft {
        id,
        name: &name.map_or_else(|| made_up_name(&runs_as.agent_type, false, id), str::to_owned),
        choices: &choices,
        runs_as: &runs_as,
        path: "",
        site: &Site::default(),
        login: false,
        capabilities: Default::default(),
        // Nobody is given this one.
        token: &random_secret(),
        replica: app.database.replica.id,
        wanted: Some(&new),
    };
    if let Some(earlier) = instances::create(app.db(), &by, attempt, &draft).await? {
        return by.instance(&app, earlier).await;
    }
    let on = by.instance(&app, id).await?;
    waiting::explain(app.db(), &on, why).await?;
    follow(app, on, new).await
}

/// For one that was stopped or given up before it ever had a runner.
pub async fn restart(app: App, on: Driven) -> Result<Driven> {
    let new = waiting::begin_again(app.db(), &on, app.database.replica.id).await?;
    let on = on.reload(&app).await?;
    follow(app, on, new).await
}

async fn follow(app: App, on: Driven, new: NewInstance) -> Result<Driven> {
    let shown = on.reload(&app).await;
    tokio::spawn(async move {
        let Err(error) = start_when_up(&app, &on, &new).await else { return };
        while let Err(failure) = instances::fail_start(app.db(), &on, &error.detail).await {
            tracing::warn!(instance = %on.row().id, "cannot record a failed start: {failure}");
            tokio::time::sleep(RETRY_PAUSE).await;
        }
    });
    shown
}

async fn start_when_up(app: &App, on: &Driven, new: &NewInstance) -> Result<()> {
    let until = Instant::now() + runners::start_timeout(app);
    loop {
        let Err(error) = try_to_start(app, on, new).await else { return Ok(()) };
        if !matches!(error.code, Code::RunnerPending | Code::RunnerUnavailable | Code::DatabaseUnavailable) {
            return Err(error);
        }
        if Instant::now() >= until {
            return Err(Error::new(error.code, format!("{} Restart the instance to try again.", error.detail)));
        }
        // The next round says it again.
        waiting::explain(app.db(), on, &error.detail).await.ok();
        tokio::time::sleep(RETRY_PAUSE).await;
    }
}

async fn try_to_start(app: &App, on: &Driven, new: &NewInstance) -> Result<()> {
    let now = on.reload(app).await?;
    if now.row().is_live() && now.row().is_unplaced() && now.row().run == on.row().run {
        let wanted = Wanted { waiting: Some(on), ..Wanted::of(new) };
        launch(app, on.by(), None, wanted, Site::requested(app, on.by(), new)).await?;
    }
    Ok(())
}
