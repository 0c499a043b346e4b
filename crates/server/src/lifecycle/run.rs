//! One run of an instance, from its recipe to the runner's start.

use agentwire_protocol::{
    api::{Choices, Classifier},
    runner::{Call, Prepared, StartSpec, Variables},
};
use agentwire_recipe::{Place, Recipe};
use uuid::Uuid;

use super::{Driven, variables_of};
use crate::{
    app::App,
    auth::INSTANCE_TOKEN_PREFIX,
    authorize::{Authorized, DriveInstances, Owner},
    error::Result,
    keys::random_secret,
    limits,
    projects::Site,
    recipes::{self, Resolved},
    runners::{self, Ready},
    store::{classifier, instances},
    workers,
};

/// A run that its runner has said it can start.
pub struct Run {
    pub ready: Ready,
    pub recipe: Recipe,
    pub prepared: Prepared,
    variables: Variables,
    classifier: Classifier,
    pub token: String,
}

impl Run {
    pub async fn prepare(
        app: &App,
        by: &Authorized<DriveInstances>,
        instance: Uuid,
        choices: &Choices,
        site: &Site,
        login: bool,
    ) -> Result<Self> {
        let variables = variables_of(app, by).await?;
        let ready = runners::ready(app, by).await?;
        let Resolved { mut recipe, prepared } = match login {
            true => recipes::resolve_login(app, &ready, instance, &variables, choices).await?,
            false => recipes::resolve(app, &ready, instance, &variables, choices, site).await?,
        };
        let mut prepared = prepared?;
        prepared.capabilities = recipe.hooks().narrow(prepared.capabilities);
        recipe.preview.warnings.extend(limits::disk_warning(app, by).await?);
        let classifier = classifier::of(app.db(), by).await?;
        let token = format!("{INSTANCE_TOKEN_PREFIX}{}", random_secret());
        Ok(Self { ready, recipe, prepared, variables, classifier, token })
    }

    /// Holds a worker to what its parent may do.
    pub async fn below(mut self, app: &App, of: &impl Owner, parent: Option<Uuid>) -> Result<Self> {
        if let Some(parent) = workers::parent(app, of, parent).await? {
            parent.ceiling().hold(&mut self.recipe).map_err(workers::refused)?;
        }
        Ok(self)
    }

    pub async fn start(self, app: &App, on: Driven, site: &Site, prompt: Option<String>) -> Result<Driven> {
        let row = on.row().clone();
        let conversation = row.conversation.as_deref().or(row.forked_from.as_deref());
        let fork = conversation.is_some() && conversation == row.forked_from.as_deref();
        let start = self.recipe.start(&Place { name: &row.name, path: &row.path, conversation, fork });
        let spec = StartSpec {
            instance: row.id,
            run: row.run,
            agent_type: row.agent_type,
            path: row.path.into(),
            model: start.model,
            prompt,
            fork: start.fork,
            conversation: start.conversation,
            trusted: site.is_trusted(),
            set_up: site.is_trusted() && site.sets_up,
            tuning: start.tuning,
            login: row.login,
            classifier: self.classifier,
            turns_before: row.turns_before,
            token: self.token,
            variables: self.variables,
            permission_timeout_seconds: app.settings.permission_timeout_seconds,
        };
        match self.ready.call(app, Call::Start(Box::new(spec))).await {
            Ok(report) => instances::apply(app.db(), self.ready.runner(), &report).await?,
            Err(error) => return instances::fail_start(app.db(), &on, &error.detail).await.and(Err(error)),
        }
        on.reload(app).await
    }
}
