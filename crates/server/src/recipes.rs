//! Gathers what `agentwire_recipe` needs to say what an instance will run as.

use agentwire_agents::BARE;
use agentwire_protocol::{
    api::{Choices, Preview, SessionType},
    runner::{Call, Prepared, Variables},
};
use agentwire_recipe::{Fault, Inputs, Project, Recipe, check_role_name};
use uuid::Uuid;

use crate::{
    app::App,
    authorize::Owner,
    error::{Error, Result},
    projects::Site,
    runners::Ready,
    store::roles,
    validate,
};

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        Self::invalid(fault.0)
    }
}

/// Checks what can be checked without knowing the project or the agents, and trims it.
pub fn check(choices: Choices) -> Result<Choices> {
    choices.agent_type.as_deref().map(agentwire_recipe::find_agent).transpose()?;
    let role = |name: &String| check_role_name(name).map_err(|fault| Error::invalid(format!("roles: {fault}")));
    Ok(Choices {
        model: choices.model.as_deref().map(validate::model).transpose()?.map(str::to_owned),
        roles: choices.roles.as_ref().map(|names| names.iter().map(role).collect()).transpose()?,
        ..choices
    })
}

pub struct Resolved {
    /// With the site's warnings among its own.
    pub recipe: Recipe,
    /// An error if the agent is missing or signed out, which a preview only shows.
    pub prepared: Result<Prepared>,
}

/// A login runs as a shell would, so that no role, mode or configured command applies to it.
pub async fn resolve_login(
    app: &App,
    ready: &Ready,
    instance: Uuid,
    variables: &Variables,
    request: &Choices,
) -> Result<Resolved> {
    let agent = agentwire_recipe::find_agent(request.agent_type.as_deref().unwrap_or_default())?.identity();
    let shell = Choices { agent_type: Some(BARE.into()), ..Choices::default() };
    let Resolved { mut recipe, prepared } = resolve(app, ready, instance, variables, &shell, &Site::default()).await?;
    recipe.preview.agent_type = agent.agent_type.into();
    let (agent_type, variables) = (agent.agent_type.into(), variables.clone());
    let installed =
        ready.call::<Prepared>(app, Call::Prepare { instance, agent_type, variables, command: None, login: true });
    Ok(Resolved { recipe, prepared: installed.await.and(prepared) })
}

pub async fn resolve(
    app: &App,
    ready: &Ready,
    instance: Uuid,
    variables: &Variables,
    request: &Choices,
    site: &Site,
) -> Result<Resolved> {
    let owner = ready.runner();
    // A shell must open even where the project's files are broken, since it is how they are mended.
    let wants_shell = request.agent_type.as_deref() == Some(BARE) || request.session_type == Some(SessionType::Bare);
    let read = site.project.as_ref().map(|project| Project::read(&site.files, project.trusted)).transpose();
    let voice = read.iter().flatten().find_map(Project::voice).map(str::to_owned);
    let project = if wants_shell { None } else { read? };
    let (preferences, roles, installed) = tokio::try_join!(
        roles::preferences(app.db(), &owner),
        roles::visible(app.db(), &owner),
        ready.call::<Vec<String>>(app, Call::Installed),
    )?;
    let inputs = Inputs {
        request,
        project: project.as_ref(),
        preferences: &preferences,
        server: &app.settings.agent,
        consent: app.settings.consent,
        roles: &roles,
        installed: &installed,
        probed: None,
        sandboxed: app.boundary.sandboxed,
        protects_gate: app.boundary.separates_users(),
    };
    let agent_type = agentwire_recipe::chosen_agent(&inputs)?.to_owned();
    let command = app.settings.agent.bare_command(&agent_type);
    let prepared = ready
        .call(app, Call::Prepare { instance, agent_type, variables: variables.clone(), command, login: false })
        .await;
    let mut recipe = agentwire_recipe::resolve(&Inputs { probed: prepared.as_ref().ok(), ..inputs })?;
    // A shell takes nothing else from its project.
    recipe.preview.voice = voice;
    recipe.preview.warnings.extend_from_slice(&site.warnings);
    Ok(Resolved { recipe, prepared })
}

/// For an agent that runs elsewhere, where no runner can be asked.
pub async fn resolve_external(app: &App, of: &impl Owner, agent_type: &str) -> Result<Recipe> {
    let request = Choices { agent_type: Some(agent_type.into()), ..Choices::default() };
    resolve_unseen(app, of, &request, &[agent_type.to_owned()]).await
}

/// What to show of an instance until its runner is up. Its roles may be its project's, which cannot be read yet.
pub async fn forecast(app: &App, of: &impl Owner, request: &Choices) -> Result<Preview> {
    let request = Choices { roles: request.roles.as_ref().map(|_| Vec::new()), ..request.clone() };
    Ok(Preview { warnings: Vec::new(), ..resolve_unseen(app, of, &request, &[]).await?.preview })
}

async fn resolve_unseen(app: &App, of: &impl Owner, request: &Choices, installed: &[String]) -> Result<Recipe> {
    let (preferences, roles) = tokio::try_join!(roles::preferences(app.db(), of), roles::visible(app.db(), of))?;
    Ok(agentwire_recipe::resolve(&Inputs {
        request,
        project: None,
        preferences: &preferences,
        server: &app.settings.agent,
        consent: app.settings.consent,
        roles: &roles,
        installed,
        probed: None,
        sandboxed: app.boundary.sandboxed,
        protects_gate: app.boundary.separates_users(),
    })?)
}
