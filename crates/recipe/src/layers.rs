//! Each choice comes from the first layer that makes it: request, project, the user's preferences, server.

use agentwire_agents::{Adapter, BARE, registry};
use agentwire_protocol::api::{Choices, Mode, Role, RoleScope, SessionType};

use crate::{
    AgentConfig, Fault, Inputs,
    config::{Fallback, Section, find_agent},
    project::ProjectConfig,
    roles::{built_in_roles, check_role_name, union},
    session_types::{Meaning, meaning},
};

/// More than anyone combines, and it bounds the instructions.
const MAX_ROLES: usize = 16;

pub struct Layers<'a> {
    pub inputs: &'a Inputs<'a>,
    /// Empty without a project, and when working out what would run without one.
    pub project: &'a ProjectConfig,
}

impl<'a> Layers<'a> {
    pub fn session_type(&self) -> Result<Meaning, Fault> {
        let Choices { agent_type, session_type, .. } = self.inputs.request;
        let wants_shell = agent_type.as_deref().map(|agent_type| agent_type == BARE);
        let agrees =
            |session_type: &SessionType| wants_shell.is_none_or(|shell| shell == (*session_type == SessionType::Bare));
        if session_type.is_some_and(|session_type| !agrees(&session_type)) {
            return Err(Fault("session_type and agent_type disagree: `bare` runs a shell, and no agent.".into()));
        }
        let layers = [*session_type, self.project.session_type, self.inputs.preferences.session_type];
        let default = if wants_shell == Some(true) { SessionType::Bare } else { SessionType::Standard };
        Ok(meaning(layers.into_iter().flatten().find(agrees).unwrap_or(default)))
    }

    pub fn agent(&self, session_type: Meaning) -> Result<&'static dyn Adapter, Fault> {
        if session_type.session_type == SessionType::Bare {
            return find_agent(BARE);
        }
        let Inputs { request, preferences, server, installed, .. } = self.inputs;
        let chosen = (request.agent_type.as_deref())
            .or(self.project.agent.agent_type)
            .or(preferences.agent_type.as_deref().filter(|&agent_type| agent_type != BARE))
            .or(server.agent_type)
            .or(server.command_agent());
        let is_installed = |agent_type: &&str| installed.iter().any(|name| name == agent_type);
        let in_order = registry().iter().map(|adapter| adapter.identity().agent_type).filter(|&name| name != BARE);
        let mut candidates = session_type.agent.into_iter().chain(in_order).peekable();
        let first = candidates.peek().copied();
        find_agent(chosen.or(candidates.find(is_installed)).or(first).unwrap_or(BARE))
    }

    /// A type's own mode counts in the layer that chose the type.
    pub fn mode(&self, session_type: Meaning, agent_type: &str) -> Mode {
        let Inputs { request, preferences, server, .. } = self.inputs;
        let by_type =
            |chosen: Option<SessionType>| session_type.mode.filter(|_| chosen == Some(session_type.session_type));
        (request.mode)
            .or(by_type(request.session_type))
            .or(by_type(self.project.session_type))
            .or(self.project.agent.mode(agent_type))
            .or(by_type(preferences.session_type))
            .or(preferences.mode)
            .or(server.mode(agent_type))
            .unwrap_or(Mode::Prompted)
    }

    /// The type's role comes first, and the agent section's last.
    pub fn role_names(&self, session_type: Meaning, adapter: &dyn Adapter) -> Result<Vec<String>, Fault> {
        let listed = (self.inputs.request.roles.as_ref())
            .or(self.project.roles.as_ref().map(|names| &names.0))
            .or(self.inputs.preferences.roles.as_ref());
        let listed = listed.into_iter().flatten().map(String::as_str);
        let of_section =
            self.setting(adapter, |section| section.role.as_deref()).filter(|_| self.agent_role(adapter).is_none());
        let names = session_type.role.into_iter().chain(listed).chain(of_section);
        let names = union(names.map(check_role_name).collect::<Result<Vec<_>, _>>()?.iter());
        if names.len() > MAX_ROLES {
            return Err(Fault(format!("An instance can have at most {MAX_ROLES} roles.")));
        }
        Ok(names)
    }

    /// The section's role, where it is one of the agent's own: built in, or unknown to us and so defined in its config.
    pub fn agent_role(&self, adapter: &dyn Adapter) -> Option<&'a str> {
        let name = self.setting(adapter, |section| section.role.as_deref())?;
        // An untrusted project's role of that name must not displace the agent's, and its limits with it.
        let is_trusted = self.inputs.project.is_some_and(|project| project.trusted);
        let is_ours = self.role(&name.to_lowercase()).is_ok_and(|role| is_trusted || role.scope != RoleScope::Project);
        (adapter.capabilities().built_in_roles && (adapter.own_roles().contains(&name) || !is_ours)).then_some(name)
    }

    /// An untrusted project can add roles, but not replace one that its user already has.
    pub fn role(&self, name: &str) -> Result<&'a Role, Fault> {
        let known = || self.inputs.roles.iter().chain(built_in_roles());
        let outside = known().find(|role| role.name == name);
        let project = self.inputs.project.filter(|project| project.trusted || outside.is_none());
        project.map(|project| project.role(name)).transpose()?.flatten().or(outside).ok_or_else(|| {
            let in_project = self.inputs.project.into_iter().flat_map(|project| project.roles());
            let names = union(in_project.chain(known()).map(|role| &role.name));
            Fault(format!("There is no role `{name}`. The roles are: {}.", names.join(", ")))
        })
    }

    pub fn model(&self, adapter: &dyn Adapter, roles: &[&Role]) -> Option<String> {
        let Inputs { request, preferences, server, .. } = self.inputs;
        let agent_type = adapter.identity().agent_type;
        let of_section = |config: &AgentConfig| config.section(agent_type)?.model.clone();
        // A model that was chosen for one agent means nothing to another.
        let preferred =
            preferences.model.clone().filter(|_| preferences.agent_type.as_deref().is_none_or(|own| own == agent_type));
        (request.model.clone())
            .or(roles.iter().rev().find_map(|role| role.model.clone()))
            .or(of_section(&self.project.agent))
            .or(preferred)
            .or(of_section(server))
    }

    pub fn setting<T>(&self, adapter: &dyn Adapter, read: impl Fn(&'a Section) -> Option<T>) -> Option<T> {
        self.configs().into_iter().find_map(|config| read(config.section(adapter.identity().agent_type)?))
    }

    pub fn is_on(&self, switch: impl Fn(&Fallback) -> Option<bool>) -> bool {
        self.configs().into_iter().find_map(|config| switch(&config.fallback)).unwrap_or(true)
    }

    fn configs(&self) -> [&'a AgentConfig; 2] {
        [&self.project.agent, self.inputs.server]
    }
}
