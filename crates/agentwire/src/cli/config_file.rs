//! `agentwire init` and `migrate-config`: the commands that write `config.yaml`.

use std::{
    env,
    fs::{self, DirBuilder},
    io::{self, Write},
    net::SocketAddr,
    os::unix::fs::{DirBuilderExt, MetadataExt, fchown},
    path::{Path, PathBuf},
};

use agentwire_client::{
    api::in_usual_directories,
    block_on,
    print::{self, Out, Progress, visible},
    prompt,
};
use agentwire_protocol::api::Mode;
use agentwire_recipe::{migrate, yaml};
use anyhow::{Context, ensure};
use clap::Args;
use serde_json::json;

use super::installed::{self, Found};
use crate::config::{Config, FILE_NAME};

const TEMPLATE: &str = include_str!("config.yaml.template");
const AUTO: &str = "auto";
/// How this server reads a file differently from the single-user tool.
const DIFFERENCES: [&str; 3] = [
    "`standard` and `worker` take the configured mode; there they meant `bypass` and `restricted`.",
    "While the server is away a tool call waits, and is denied at its deadline.",
    "A repeated key is an error.",
];

/// Choose the agent, and write a commented config.yaml
///
/// It asks only on a terminal, and only without --agent
#[derive(Args)]
#[command(after_help = "Examples:
  agentwire init
  agentwire init --agent codex --listen 0.0.0.0:8765 --public-url https://agents.example.com")]
pub struct Init {
    /// claude, codex, opencode, gemini, kiro or cursor-agent; or auto, for the first that is installed
    #[arg(short, long, value_name = "TYPE")]
    agent: Option<String>,
    /// That agent's mode: prompted, bypass or restricted
    #[arg(long, default_value = "prompted")]
    mode: Mode,
    /// Address and port
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:8765")]
    listen: SocketAddr,
    /// Where people reach the server, if not at that address
    #[arg(long, value_name = "URL")]
    public_url: Option<String>,
    /// The file to write [default: ~/.agentwire/config.yaml]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Replace a file that is there. It is kept as a backup
    #[arg(long)]
    force: bool,
}

impl Init {
    pub fn run(self, out: Out) -> anyhow::Result<()> {
        let usual = || Some(env::home_dir()?.join(".agentwire").join(FILE_NAME));
        let file = self.config.clone().or_else(usual).context("HOME is not set; give the file with --config")?;
        ensure!(
            self.force || !file.exists(),
            "{} exists; `agentwire migrate-config` brings it up to date, and --force replaces it",
            file.display()
        );
        let settings = Config::default().with_environment()?.sandbox_settings()?;
        let found =
            block_on(async { Ok(Progress::new("Looking for agents").during(installed::agents(&settings)).await) })?;
        let agent = match &self.agent {
            Some(agent) => agent.to_lowercase(),
            None if prompt::is_possible() => choose(&found)?,
            None => AUTO.to_owned(),
        };
        let chosen = match found.iter().find(|one| one.identity.agent_type == agent) {
            None if agent == AUTO => first_installed(&found),
            named => named.with_context(|| {
                let known: Vec<_> = found.iter().map(|one| one.identity.agent_type).collect();
                format!("`{}` is not an agent; choose from: {AUTO}, {}", visible(&agent), known.join(", "))
            })?,
        };

        let text = self.fill(&agent, chosen.identity.agent_type);
        yaml::read::<Config>(FILE_NAME, &text)?.0.server_settings(None)?;
        let backup = write(&file, &text)?;
        let is_installed = matches!(chosen.version, Some(Ok(_)));
        out.show(&json!({"file": file, "agent_type": agent, "installed": is_installed, "backup": backup}), || {
            let kept = backup.iter().map(|backup| format!(" The old one is {}.", backup.display())).collect::<String>();
            let install =
                if is_installed { String::new() } else { format!("{}, then ", installed::cure(chosen.identity)) };
            let flag = self.config.iter().map(|file| format!(" --config {}", file.display())).collect::<String>();
            format!("Wrote {}.{kept}\nNext, {install}start `agentwire serve{flag}`.", file.display())
        })
    }

    fn fill(&self, agent: &str, section: &str) -> String {
        let public_url = match &self.public_url {
            Some(url) => format!("public_url: {}", json!(url)),
            None => "# public_url: https://agents.example.com".to_owned(),
        };
        let values = [
            ("$HOST", json!(self.listen.ip()).to_string()),
            ("$PORT", self.listen.port().to_string()),
            ("$TYPE", agent.to_owned()),
            ("$SECTION", section.to_owned()),
            ("$MODE", self.mode.to_string()),
            ("$PUBLIC_URL", public_url),
        ];
        values.iter().fold(TEMPLATE.to_owned(), |text, (name, value)| text.replace(name, value))
    }
}

fn first_installed(found: &[Found]) -> &Found {
    found.iter().find(|one| one.version.is_some()).unwrap_or(&found[0])
}

fn choose(found: &[Found]) -> anyhow::Result<String> {
    for (position, Found { identity, version }) in found.iter().enumerate() {
        let state = match version {
            None => "not installed",
            Some(Err(_)) => "does not run",
            Some(Ok(version)) => version.as_deref().unwrap_or("installed"),
        };
        print::note(&format!("  {}. {:<14}{:<14}{state}", position + 1, identity.agent_type, identity.display_name));
    }
    let default = first_installed(found).identity.agent_type;
    loop {
        let answer = prompt::line(&format!("Which agent should start by default? [{default}]"))?.to_lowercase();
        let answer = if answer.is_empty() { default } else { &answer };
        let types = found.iter().map(|one| one.identity.agent_type);
        match types.zip(1..).find(|&(name, number)| answer == name || answer.parse() == Ok(number)) {
            Some((name, _)) => return Ok(name.to_owned()),
            None if answer == AUTO => return Ok(AUTO.to_owned()),
            None => print::note("Type one of those numbers or names."),
        }
    }
}

/// Fill in a config.yaml that has only `agent.command`
///
/// Comments and other keys stay, and a backup is made
#[derive(Args)]
#[command(
    after_help = "Examples:\n  agentwire migrate-config --dry-run\n  agentwire migrate-config --config /etc/agentwire/config.yaml"
)]
pub struct MigrateConfig {
    /// [default: config.yaml in ~/.agentwire, else in /etc/agentwire]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// List the changes, and write nothing
    #[arg(long)]
    dry_run: bool,
}

impl MigrateConfig {
    pub fn run(self, out: Out) -> anyhow::Result<()> {
        let file = self.config.or_else(|| in_usual_directories(FILE_NAME));
        let file = file.context("there is no config.yaml to migrate; `agentwire init` writes a new one")?;
        let name = file.display().to_string();
        let text = fs::read_to_string(&file).with_context(|| format!("cannot read {name}"))?;
        yaml::read::<Config>(&name, &text)?.1.iter().for_each(|warning| print::warn(&visible(warning)));
        let Some(migration) = migrate(&name, &text)? else {
            let nothing = json!({"file": file, "changed": false, "added": {}, "backup": null});
            return out.show(&nothing, || format!("{name} needs no change."));
        };
        let backup = if self.dry_run { None } else { write(&file, &migration.text)? };
        out.show(&json!({"file": file, "changed": !self.dry_run, "added": migration.added, "backup": backup}), || {
            let mut lines = vec![match &backup {
                Some(backup) => format!("Kept the old file as {}, and added to {name}:", backup.display()),
                None => format!("Without --dry-run, this would add to {name}:"),
            }];
            migration.added.iter().for_each(|(key, value)| list(&format!("agent.{key}"), value, &mut lines));
            lines.push("Three things differ from the single-user AgentWire tool:".to_owned());
            lines.extend(DIFFERENCES.map(|difference| format!("  {difference}")));
            lines.join("\n")
        })
    }
}

fn list(key: &str, value: &serde_json::Value, lines: &mut Vec<String>) {
    match value.as_object() {
        Some(inner) => inner.iter().for_each(|(part, value)| list(&format!("{key}.{part}"), value, lines)),
        None => lines.push(format!("  {key}: {}", value.as_str().map_or_else(|| value.to_string(), str::to_owned))),
    }
}

/// Whole or not at all. A file that was there keeps its owner, mode and links, and the path of its backup is given.
fn write(file: &Path, text: &str) -> anyhow::Result<Option<PathBuf>> {
    let write = || {
        let target = file.canonicalize().or_else(|_| std::path::absolute(file))?;
        let directory = target.parent().ok_or(io::ErrorKind::IsADirectory)?;
        DirBuilder::new().recursive(true).mode(0o700).create(directory)?;
        let mut draft = tempfile::NamedTempFile::new_in(directory)?;
        draft.write_all(text.as_bytes())?;
        let old = fs::metadata(&target).ok();
        if let Some(old) = &old {
            draft.as_file().set_permissions(old.permissions())?;
            fchown(&draft, Some(old.uid()), Some(old.gid()))?;
        }
        draft.as_file().sync_all()?;
        let backup = old.map(|_| back_up(file)).transpose()?;
        draft.persist(target)?;
        io::Result::Ok(backup)
    };
    write().with_context(|| format!("cannot write {}", file.display()))
}

/// An earlier backup gets a number.
fn back_up(file: &Path) -> io::Result<PathBuf> {
    let backup = file.with_added_extension("backup");
    if backup.symlink_metadata().is_ok() {
        let mut numbered = (1..).map(|number: u32| backup.with_added_extension(number.to_string()));
        fs::rename(&backup, numbered.find(|path| path.symlink_metadata().is_err()).unwrap_or_default())?;
    }
    fs::copy(file, &backup).map(|_| backup)
}
