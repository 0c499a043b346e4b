//! The `agent` section, of `config.yaml` and of a project's `.agentwire.yml`.

use std::{collections::BTreeMap, fmt};

use agentwire_agents::{Adapter, BARE, registry};
use agentwire_protocol::api::Mode;
use serde::{
    Deserialize, Deserializer, Serialize,
    de::{IgnoredAny, MapAccess, Visitor},
};

use crate::{Fault, command::Template, yaml};

const AUTO: &str = "auto";

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct AgentConfig {
    /// Unset for `auto`.
    #[serde(rename = "type")]
    pub(crate) agent_type: Option<&'static str>,
    pub(crate) command: Option<Template>,
    pub(crate) fallback: Fallback,
    /// One for every agent.
    #[serde(flatten)]
    sections: BTreeMap<&'static str, Section>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Section {
    pub permissions: Permissions,
    #[serde(deserialize_with = "argument")]
    pub session_id: Option<String>,
    pub fork_session: Option<bool>,
    #[serde(deserialize_with = "argument")]
    pub model: Option<String>,
    #[serde(deserialize_with = "argument")]
    pub role: Option<String>,
    #[serde(deserialize_with = "argument")]
    pub config_path: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Permissions {
    #[serde(deserialize_with = "yaml::word")]
    pub mode: Option<Mode>,
    pub hooks_enabled: Option<bool>,
}

/// Each switch is on unless it is set off.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Fallback {
    #[serde(alias = "agentwire_hooks")]
    pub use_agentwire_hooks: Option<bool>,
    #[serde(alias = "agentwire_permissions")]
    pub use_agentwire_permissions: Option<bool>,
    pub implement_role_filtering: Option<bool>,
    pub prepend_role_instructions: Option<bool>,
    pub warn_on_missing: Option<bool>,
}

impl Default for AgentConfig {
    fn default() -> Self {
        let sections = agent_types().map(|agent_type| (agent_type, Section::default())).collect();
        Self { agent_type: None, command: None, fallback: Fallback::default(), sections }
    }
}

impl AgentConfig {
    /// Refuses a command that would never be used.
    pub fn check(&self) -> Result<(), Fault> {
        match (&self.command, self.command_agent()) {
            (Some(command), None) => {
                // Escaped, so that a look-alike of a space or a letter shows.
                let words = command.fill(|_| Some("...")).join(" ").escape_default().to_string();
                Err(Fault(format!("agent.command `{words}` runs no agent that is known; say which with agent.type")))
            }
            _ => Ok(()),
        }
    }

    /// None if it is left to what is installed.
    pub fn default_agent(&self) -> Option<&'static str> {
        self.agent_type.or_else(|| self.command_agent())
    }

    /// The agents that run in `bypass` unless something else is asked for.
    pub fn agents_in_bypass(&self) -> Vec<&'static str> {
        agent_types().filter(|agent_type| self.mode(agent_type) == Some(Mode::Bypass)).collect()
    }

    pub(crate) fn section(&self, agent_type: &str) -> Option<&Section> {
        self.sections.get(agent_type)
    }

    /// A stated mode beats the command's flag.
    pub(crate) fn mode(&self, agent_type: &str) -> Option<Mode> {
        let by_flag = self.command_for(agent_type).is_some_and(Template::asks_for_bypass).then_some(Mode::Bypass);
        self.section(agent_type)?.permissions.mode.or(by_flag)
    }

    /// The command with which this agent is probed, before its placeholders have values.
    pub fn bare_command(&self, agent_type: &str) -> Option<Vec<String>> {
        self.command_for(agent_type).map(|command| command.fill(|_| None))
    }

    pub(crate) fn command_for(&self, agent_type: &str) -> Option<&Template> {
        self.command.as_ref().filter(|_| self.command_agent() == Some(agent_type))
    }

    /// A program that is not known, such as a team's own script, is taken to run the agent that `type` names.
    pub(crate) fn command_agent(&self) -> Option<&'static str> {
        self.command.as_ref()?.agent().map(|adapter| adapter.identity().agent_type).or(self.agent_type)
    }

    /// Only the agent, the modes and the models, which [`crate::resolve`] can hold to a ceiling.
    pub(crate) fn without_trusted_settings(&self) -> Self {
        let keep = |section: &Section| Section {
            permissions: Permissions { mode: section.permissions.mode, hooks_enabled: None },
            model: section.model.clone(),
            ..Section::default()
        };
        let sections = self.sections.iter().map(|(&agent_type, section)| (agent_type, keep(section))).collect();
        Self { agent_type: self.agent_type, sections, ..Self::default() }
    }
}

fn agent_types() -> impl Iterator<Item = &'static str> {
    registry().iter().map(|adapter| adapter.identity().agent_type).filter(|&agent_type| agent_type != BARE)
}

pub fn find_agent(agent_type: &str) -> Result<&'static dyn Adapter, Fault> {
    agentwire_agents::find(agent_type).ok_or_else(|| {
        let known: Vec<&str> = agent_types().chain([BARE]).collect();
        Fault(format!("agent_type must be one of: {}.", known.join(", ")))
    })
}

/// A value that ends up on an agent's command line.
pub(crate) fn argument<'de, D: Deserializer<'de>>(yaml: D) -> Result<Option<String>, D::Error> {
    yaml::checked(yaml, |text| match text.starts_with('-') || text.contains(char::is_control) {
        true => Err("the value must be one line that does not start with a dash".to_owned()),
        false => Ok(text.to_owned()),
    })
}

struct TypeValue(Option<&'static str>);

impl<'de> Deserialize<'de> for TypeValue {
    fn deserialize<D: Deserializer<'de>>(yaml: D) -> Result<Self, D::Error> {
        let found = yaml::checked(yaml, |text| {
            let known: Vec<&str> = [AUTO].into_iter().chain(agent_types()).collect();
            let found = known.iter().find(|name| name.eq_ignore_ascii_case(text)).copied();
            found.ok_or_else(|| format!("type must be one of: {}", known.join(", ")))
        })?;
        Ok(Self(found.filter(|&name| name != AUTO)))
    }
}

struct CommandValue(Option<Template>);

impl<'de> Deserialize<'de> for CommandValue {
    fn deserialize<D: Deserializer<'de>>(yaml: D) -> Result<Self, D::Error> {
        yaml::checked(yaml, Template::parse).map(Self)
    }
}

/// Written out because the sections' names come from the registry, and `flatten` would lose the line of an error.
impl<'de> Deserialize<'de> for AgentConfig {
    fn deserialize<D: Deserializer<'de>>(yaml: D) -> Result<Self, D::Error> {
        yaml.deserialize_map(Self::default())
    }
}

impl<'de> Visitor<'de> for AgentConfig {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("settings such as `type: claude`")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(key) = map.next_key::<String>()? {
            match (key.as_str(), self.sections.get_mut(key.as_str())) {
                ("type", _) => self.agent_type = map.next_value::<TypeValue>()?.0,
                ("command", _) => self.command = map.next_value::<CommandValue>()?.0,
                ("fallback", _) => self.fallback = map.next_value()?,
                (_, Some(section)) => *section = map.next_value()?,
                (_, None) => map.next_value::<IgnoredAny>().map(drop)?,
            }
        }
        Ok(self)
    }
}
