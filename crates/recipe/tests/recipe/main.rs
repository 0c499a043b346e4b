//! Each test writes the layers as a person would, and looks at what would run.

mod config;
mod layers;
mod migrate;
mod trust;

use agentwire_protocol::{
    api::{Choices, Preview, RoleScope},
    runner::{NamedText, Prepared, ProjectFiles},
};
use agentwire_recipe::{
    AgentConfig, Consent, Fault, Inputs, Project, Recipe, chosen_agent, find_agent, parse_role, resolve, yaml,
};
use serde::{Deserialize, Serialize};

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct ServerFile {
    agent: AgentConfig,
}

#[derive(Clone, Default)]
struct Case<'a> {
    request: &'a str,
    project: Option<&'a str>,
    project_roles: &'a [(&'a str, &'a str)],
    trusted: bool,
    preferences: &'a str,
    server: &'a str,
    user_roles: &'a [(&'a str, &'a str)],
    forbid_bypass: bool,
    allow_unverified: bool,
    /// Every agent by default.
    installed: Option<&'a [&'a str]>,
    /// Changes what the probes found: by default, the tested version.
    probed: Option<fn(&mut Prepared)>,
}

impl Case<'_> {
    fn recipe(&self) -> Result<Recipe, Fault> {
        let choices = |text| yaml::read::<Choices>("choices", text).unwrap().0;
        let named = |(path, text): (&str, &str)| NamedText { path: path.into(), text: text.into() };
        let files = ProjectFiles {
            config: self.project.map(|text| named((".agentwire.yml", text))),
            roles: self.project_roles.iter().copied().map(named).collect(),
        };
        let project = self.project.map(|_| Project::read(&files, self.trusted)).transpose()?;
        let roles = self.user_roles.iter().map(|(name, source)| parse_role(name, source, RoleScope::User).unwrap().0);
        let all = agentwire_agents::registry().iter().map(|adapter| adapter.identity().agent_type);
        let installed = all.filter(|name| self.installed.is_none_or(|only| only.contains(name))).map(String::from);
        let inputs = Inputs {
            request: &choices(self.request),
            project: project.as_ref(),
            preferences: &choices(self.preferences),
            server: &yaml::read::<ServerFile>("config.yaml", self.server)?.0.agent,
            consent: Consent { bypass: !self.forbid_bypass, unverified: self.allow_unverified },
            roles: &roles.collect::<Vec<_>>(),
            installed: &installed.collect::<Vec<_>>(),
            probed: None,
            sandboxed: true,
            protects_gate: true,
        };
        let adapter = find_agent(chosen_agent(&inputs)?)?;
        let version = adapter.identity().package.as_ref().map(|package| package.version.into());
        let mut probed =
            Prepared { path: "/w".into(), capabilities: adapter.capabilities(), version, baked_gate: false };
        self.probed.inspect(|change| change(&mut probed));
        resolve(&Inputs { probed: Some(&probed), ..inputs })
    }

    #[track_caller]
    fn preview(&self) -> Preview {
        self.recipe().unwrap().preview
    }

    /// Agent, type, mode and roles.
    #[track_caller]
    fn summary(&self) -> String {
        let Preview { agent_type, session_type, mode, roles, .. } = self.preview();
        format!("{agent_type} {session_type} {mode} {}", roles.join(",")).trim_end().to_owned()
    }

    #[track_caller]
    fn warnings(&self) -> String {
        self.preview().warnings.join("\n")
    }

    #[track_caller]
    fn refusal(&self) -> String {
        self.recipe().unwrap_err().0
    }
}
