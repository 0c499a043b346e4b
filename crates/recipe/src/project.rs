//! What a repository ships: `.agentwire.yml` and its roles.

use agentwire_protocol::{
    api::{Role, RoleScope, SessionType},
    runner::ProjectFiles,
};
use serde::{Deserialize, Serialize};

use crate::{
    AgentConfig, Fault,
    config::argument,
    roles::{parse_role, stem},
    yaml::{self, Names},
};

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct ProjectConfig {
    #[serde(rename = "type", deserialize_with = "yaml::word")]
    pub session_type: Option<SessionType>,
    pub agent: AgentConfig,
    pub roles: Option<Names>,
    #[serde(deserialize_with = "argument")]
    pub voice: Option<String>,
}

#[derive(Clone, Default)]
pub struct Project {
    pub(crate) trusted: bool,
    pub(crate) config: ProjectConfig,
    roles: Vec<Role>,
    /// By the file's stem. A broken role is an error only for whoever asks for it.
    broken_roles: Vec<(String, Fault)>,
    pub(crate) warnings: Vec<String>,
}

impl Project {
    pub fn read(files: &ProjectFiles, trusted: bool) -> Result<Self, Fault> {
        let mut project = Self { trusted, ..Self::default() };
        if let Some(file) = &files.config {
            (project.config, project.warnings) = yaml::read(&file.path, &file.text)?;
            if project.config.agent.command.take().is_some() {
                project
                    .warnings
                    .push(format!("{}: `agent.command` is ignored, since a project cannot set it.", file.path));
            }
        }
        for file in &files.roles {
            match parse_role(&file.path, &file.text, RoleScope::Project) {
                Ok((role, _)) if project.roles.iter().any(|other| other.name == role.name) => {
                    let fault = Fault(format!("{}: another file also has the role `{}`", file.path, role.name));
                    project.broken_roles.push((role.name, fault));
                }
                Ok((role, warnings)) => {
                    project.roles.push(role);
                    project.warnings.extend(warnings);
                }
                Err(fault) => {
                    project.warnings.push(format!("{fault}."));
                    project.broken_roles.push((stem(&file.path).to_lowercase(), fault));
                }
            }
        }
        Ok(project)
    }

    pub fn voice(&self) -> Option<&str> {
        self.config.voice.as_deref()
    }

    pub fn roles(&self) -> &[Role] {
        &self.roles
    }

    pub(crate) fn role(&self, name: &str) -> Result<Option<&Role>, Fault> {
        match self.broken_roles.iter().find(|(broken, _)| broken == name) {
            Some((_, fault)) => Err(fault.clone()),
            None => Ok(self.roles.iter().find(|role| role.name == name)),
        }
    }
}
