//! The one step from all that is configured to what will run.

use agentwire_agents::{Adapter, BARE};
use agentwire_protocol::{
    api::{Choices, Gate, Mode, Preview, Role, SessionType},
    runner::{HookUse, Prepared, Tuning},
    tool::ToolLimits,
};

use crate::{
    AgentConfig, Fault, Project, ceiling::is_looser, command::Template, enforce, layers::Layers,
    project::ProjectConfig, roles::merge_tools, session_types::Meaning,
};

/// Its holder may start other instances, so a repository cannot hand it out.
pub const COORDINATOR_ROLE: &str = "agentwire";

#[derive(Clone, Copy)]
pub struct Inputs<'a> {
    pub request: &'a Choices,
    pub project: Option<&'a Project>,
    pub preferences: &'a Choices,
    pub server: &'a AgentConfig,
    pub consent: Consent,
    /// The user's roles, then the team's.
    pub roles: &'a [Role],
    /// The types of the agents whose programs the user has.
    pub installed: &'a [String],
    /// What the probes of [`chosen_agent`] found, if it can start.
    pub probed: Option<&'a Prepared>,
    pub sandboxed: bool,
    /// Instances cannot change the gate's files, with a sandbox or without.
    pub protects_gate: bool,
}

/// What the admin permits.
#[derive(Clone, Copy, Debug)]
pub struct Consent {
    pub bypass: bool,
    /// `bypass` and `restricted` behind a gate that is not verified.
    pub unverified: bool,
}

#[derive(Debug)]
pub struct Recipe {
    pub preview: Preview,
    /// A configured conversation, and whether to fork it.
    pub(crate) session: Option<(String, bool)>,
    pub(crate) command: Option<Template>,
    pub(crate) tuning: Tuning,
}

/// What is known only once the instance exists.
pub struct Place<'a> {
    pub name: &'a str,
    pub path: &'a str,
    /// The instance's own conversation, from an earlier run or the instance that it was forked from.
    pub conversation: Option<&'a str>,
    pub fork: bool,
}

/// The parts of a `StartSpec` that come from a recipe.
pub struct Start {
    pub tuning: Tuning,
    pub model: Option<String>,
    pub conversation: Option<String>,
    pub fork: bool,
}

impl Recipe {
    pub fn hooks(&self) -> HookUse {
        self.tuning.hooks
    }

    /// The roles' instructions, however they reach the agent.
    pub fn instructions(&self) -> Option<&str> {
        self.tuning.instructions.as_deref().or(self.tuning.preamble.as_deref())
    }

    /// A value that the command has a placeholder for is not given to the adapter as well.
    pub fn start(&self, place: &Place<'_>) -> Start {
        let model = self.preview.model.as_deref();
        let configured = self.session.as_ref().filter(|_| place.conversation.is_none());
        let value_of = |placeholder: &str| match placeholder {
            "name" => Some(place.name),
            "path" => Some(place.path),
            "model" => model,
            _ => configured.map(|(id, _)| id.as_str()),
        };
        let in_command = |placeholder| self.command.as_ref().is_some_and(|command| command.uses(placeholder));
        let resumed = configured.filter(|_| !in_command("session_id")).map(|(id, fork)| (id.as_str(), *fork));
        let resumed = place.conversation.map(|id| (id, place.fork)).or(resumed);
        Start {
            tuning: Tuning {
                command: self.command.as_ref().map(|command| command.fill(value_of)),
                ..self.tuning.clone()
            },
            model: model.filter(|_| !in_command("model")).map(str::to_owned),
            conversation: resumed.map(|(id, _)| id.to_owned()),
            fork: resumed.is_some_and(|(_, fork)| fork),
        }
    }
}

/// What the layers ask for, before it is checked against what the agent can do.
pub(crate) struct Wish<'a> {
    pub adapter: &'static dyn Adapter,
    pub session_type: Meaning,
    pub mode: Mode,
    pub roles: Vec<&'a Role>,
    pub tools: ToolLimits,
}

/// The agent that would run. This needs to know only which agents are installed, so no other has to be probed.
pub fn chosen_agent(inputs: &Inputs<'_>) -> Result<&'static str, Fault> {
    let layers = Layers { inputs, project: &usable_config(inputs, &mut Vec::new()) };
    Ok(layers.agent(layers.session_type()?)?.identity().agent_type)
}

pub fn resolve(inputs: &Inputs<'_>) -> Result<Recipe, Fault> {
    let mut warnings = inputs.project.map(|project| project.warnings.clone()).unwrap_or_default();
    let mut ignored = Vec::new();
    let config = usable_config(inputs, &mut ignored);
    let no_config = ProjectConfig::default();
    let layers = Layers { inputs, project: &config };
    let mut wish = wish(&layers)?;
    if wish.session_type.session_type == SessionType::Bare {
        return shell(inputs.request, wish.adapter);
    }
    if let Some(project) = inputs.project.filter(|project| !project.trusted) {
        let without_project = Layers { inputs, project: &no_config };
        hold_to(&mut wish, &self::wish(&without_project)?, &mut ignored);
        let shadows = |role: &&&Role| project.roles().iter().any(|own| own.name == role.name && own != **role);
        ignored.extend(
            wish.roles.iter().filter(shadows).map(|role| format!("its own version of the role `{}`", role.name)),
        );
    }
    if !ignored.is_empty() {
        warnings.push(format!("The project is not trusted, so this was ignored: {}.", ignored.join("; ")));
    }
    enforce::fit(&layers, wish, warnings)
}

fn wish<'a>(layers: &Layers<'a>) -> Result<Wish<'a>, Fault> {
    let session_type = layers.session_type()?;
    let adapter = layers.agent(session_type)?;
    let agent_type = adapter.identity().agent_type;
    let names = if agent_type == BARE { Vec::new() } else { layers.role_names(session_type, adapter)? };
    let roles = names.iter().map(|name| layers.role(name)).collect::<Result<Vec<_>, _>>()?;
    Ok(Wish { adapter, session_type, mode: layers.mode(session_type, agent_type), tools: merge_tools(&roles), roles })
}

fn shell(request: &Choices, adapter: &dyn Adapter) -> Result<Recipe, Fault> {
    let has_roles = request.roles.as_ref().is_some_and(|roles| !roles.is_empty());
    let refused = [
        ("mode", request.mode.is_some_and(|mode| mode != Mode::Prompted)),
        ("model", request.model.is_some()),
        ("roles", has_roles),
    ];
    if let Some((field, _)) = refused.into_iter().find(|(_, given)| *given) {
        return Err(Fault(format!("{field} cannot be set for a `bare` shell.")));
    }
    let preview = Preview {
        agent_type: BARE.to_owned(),
        agent_display_name: adapter.identity().display_name.to_owned(),
        session_type: SessionType::Bare,
        mode: Mode::Prompted,
        roles: Vec::new(),
        model: None,
        tools: ToolLimits::default(),
        gate: Gate::None,
        voice: None,
        warnings: Vec::new(),
    };
    Ok(Recipe { preview, session: None, command: None, tuning: Tuning::default() })
}

fn usable_config(inputs: &Inputs<'_>, ignored: &mut Vec<String>) -> ProjectConfig {
    match inputs.project {
        Some(project) if project.trusted => project.config.clone(),
        Some(project) => keep_gate(inputs, tame(&project.config, ignored), ignored),
        None => ProjectConfig::default(),
    }
}

/// Takes out of an untrusted project's file what could never tighten anything.
fn tame(config: &ProjectConfig, ignored: &mut Vec<String>) -> ProjectConfig {
    let mut tamed = ProjectConfig { agent: config.agent.without_trusted_settings(), ..config.clone() };
    if tamed.agent != config.agent {
        ignored.push("its agent settings other than type, mode and model".to_owned());
    }
    // A shell would run the first prompt as a command, and only a tested gate is known to hold an agent to policy.
    if tamed.session_type.take_if(|session_type| *session_type == SessionType::Bare).is_some() {
        ignored.push("the type `bare`".to_owned());
    }
    let has_gate = |agent_type: &str| {
        let identity = agentwire_agents::find(agent_type).map(|adapter| adapter.identity());
        identity.is_some_and(|identity| identity.gated && identity.package.is_some())
    };
    if let Some(agent_type) = tamed.agent.agent_type.take_if(|agent_type| !has_gate(agent_type)) {
        ignored.push(format!("the agent `{agent_type}`"));
    }
    tamed
}

/// Keeps an untrusted project from switching to an agent whose hooks the server has off, since no rule holds there.
fn keep_gate(inputs: &Inputs<'_>, mut config: ProjectConfig, ignored: &mut Vec<String>) -> ProjectConfig {
    let agent_with = |project: &ProjectConfig| {
        let layers = Layers { inputs, project };
        Some(layers.agent(layers.session_type().ok()?).ok()?.identity().agent_type)
    };
    if let (Some(chosen), Some(usual)) = (agent_with(&config), agent_with(&ProjectConfig::default()))
        && chosen != usual
        && inputs.server.section(chosen).is_some_and(|section| section.permissions.hooks_enabled == Some(false))
    {
        ignored.push(format!("the agent `{chosen}`"));
        config.agent.agent_type = Some(usual);
        config.session_type.take_if(|_| usual == BARE);
    }
    config
}

/// Makes `wish` no looser than what would run without the project.
fn hold_to<'a>(wish: &mut Wish<'a>, ceiling: &Wish<'a>, ignored: &mut Vec<String>) {
    if is_looser(wish.mode, ceiling.mode) {
        ignored.push(format!("the mode `{}`", wish.mode));
        wish.mode = ceiling.mode;
    }

    let mut added: Vec<&Role> = wish.roles.iter().copied().filter(|role| !ceiling.roles.contains(role)).collect();
    if added.extract_if(.., |role| role.name == COORDINATOR_ROLE).count() > 0 {
        ignored.push(format!("the role `{COORDINATOR_ROLE}`"));
    }
    wish.roles = [ceiling.roles.clone(), added].concat();
    wish.tools = merge_tools(&wish.roles);

    if let (Some(allowed), Some(most)) = (&mut wish.tools.allowed, &ceiling.tools.allowed) {
        let wider: Vec<String> = allowed.extract_if(.., |tool| !most.contains(tool)).collect();
        ignored.extend((!wider.is_empty()).then(|| format!("the further tools {}", wider.join(", "))));
    }
}
