//! Reading the file, and laying the environment over it.

use std::{env, fs, path::PathBuf, sync::Arc};

use agentwire_client::api::in_usual_directories;
use agentwire_policy::{PATTERNS_FILE, RuleSet, Source};
use agentwire_recipe::yaml;
use anyhow::{Context, anyhow};
use serde_json::Value;

use super::{Config, FILE_NAME};

const PREFIX: &str = "AGENTWIRE_";

impl Config {
    pub fn load(given: Option<PathBuf>) -> anyhow::Result<Self> {
        let file = given.or_else(|| in_usual_directories(FILE_NAME));
        let from_file = match &file {
            Some(file) => {
                let text = fs::read_to_string(file).with_context(|| format!("cannot read {}", file.display()))?;
                let (config, warnings) = yaml::read(&file.display().to_string(), &text)?;
                warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
                config
            }
            None => Self::default(),
        };
        Ok(Self { file, ..Self::with_environment(from_file)? })
    }

    pub fn with_environment(self) -> anyhow::Result<Self> {
        let variables =
            env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
        overlay(self, variables)
    }

    /// The team's `patterns.yaml` is beside the config file, or where that would be looked for.
    pub(super) fn team_patterns(&self) -> anyhow::Result<Option<Arc<RuleSet>>> {
        let file = match &self.file {
            Some(config) => Some(config.with_file_name(PATTERNS_FILE)).filter(|file| file.symlink_metadata().is_ok()),
            None => in_usual_directories(PATTERNS_FILE),
        };
        let Some(file) = file else { return Ok(None) };
        let text = fs::read_to_string(&file).with_context(|| format!("cannot read {}", file.display()))?;
        Ok(Some(RuleSet::from_patterns(Source::Team, &file.display().to_string(), &text)?.into()))
    }
}

/// `AGENTWIRE_SANDBOX__HOST_PORTS=1,2` sets `sandbox.host_ports`. An empty value leaves the setting alone.
fn overlay(mut config: Config, variables: impl Iterator<Item = (String, String)>) -> anyhow::Result<Config> {
    for (name, text) in variables {
        let Some(key) = name.strip_prefix(PREFIX).filter(|_| !text.is_empty()) else { continue };
        let mut tree = serde_json::to_value(&config)?;
        let Some(setting) = tree.pointer_mut(&format!("/{}", key.to_lowercase().replace("__", "/"))) else {
            // Names without a section are also used for other things, such as AGENTWIRE_TOKEN.
            if key.contains("__") {
                tracing::warn!("{name}: {}", yaml::unknown_key::<Config>(&key.to_lowercase().replace("__", ".")));
            }
            continue;
        };
        *setting = if setting.is_array() { text.split(',').map(str::trim).collect() } else { Value::from(text) };
        // This deserializer reads numbers and booleans from text.
        let typed = serde_json::from_value::<config::Value>(tree)?.try_deserialize();
        config = typed.map_err(|error| anyhow!("{name}: {error}"))?;
    }
    Ok(config)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> anyhow::Result<Config> {
        let (config, warnings) = yaml::read("config.yaml", text)?;
        assert_eq!(warnings, [""; 0]);
        Ok(config)
    }

    fn with_env(config: Config, variables: &[(&str, &str)]) -> anyhow::Result<Config> {
        overlay(config, variables.iter().map(|&(name, value)| (name.into(), value.into())))
    }

    #[test]
    fn a_file_as_people_save_it_reads_like_a_clean_one() {
        let clean = read("server:\n  port: 9000\n").unwrap();
        assert_eq!(clean.server.port, Some(9000));
        assert_eq!(read("\u{feff}---\r\nserver:\r\n  port: 9000 # ours\r\nsandbox:\r\n").unwrap(), clean);
        for empty in ["", "# nothing yet\n", "{}"] {
            assert_eq!(read(empty).unwrap(), Config::default());
        }
    }

    #[test]
    fn a_variable_leaves_keys_with_dots_as_they_are() {
        let text = "kubernetes: {labels: {example.com/Team: '1'}, pod_spec: {hostUsers: false, tolerations: [{tolerationSeconds: 5}]}}";
        let laid_over = with_env(read(text).unwrap(), &[("AGENTWIRE_SERVER__PORT", "2")]).unwrap();
        assert_eq!(laid_over.kubernetes, read(text).unwrap().kubernetes);
    }

    #[test]
    fn the_environment_beats_the_file() {
        let file = read("server: {port: 1, host: example.com}\nsandbox: {host_ports: [5]}").unwrap();
        let variables = [
            ("AGENTWIRE_SERVER__PORT", "2"),
            ("AGENTWIRE_SANDBOX__HOST_PORTS", "11434, 4000"),
            ("AGENTWIRE_SANDBOX__OFFLINE", "true"),
            ("AGENTWIRE_TOOLS_DIR", "007"),
            ("AGENTWIRE_TOKEN", "unrelated"),
        ];
        let expected = "{server: {port: 2, host: example.com}, sandbox: {host_ports: [11434, 4000], offline: true}, tools_dir: '007'}";
        assert_eq!(with_env(file, &variables).unwrap(), read(expected).unwrap());

        let error = with_env(Config::default(), &[("AGENTWIRE_SERVER__PORT", "70000")]).unwrap_err();
        assert!(error.to_string().starts_with("AGENTWIRE_SERVER__PORT: "), "{error}");
    }
}
