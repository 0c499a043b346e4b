//! What a project would get to load or run if its user trusted it.
//!
//! It errs towards showing: a file that cannot be taken apart is shown whole, and one that cannot be read is named.

use std::path::{Component, Path};

use agentwire_protocol::api::{Finding, FindingKind};
use serde_json::Value;

use crate::{
    command::Session,
    error::Result,
    repository::{HOOKS_PATH, Repository},
    site::{CONFIG_FILE, SET_UP_SCRIPT},
    tree::Tree,
};

/// Where AgentWire and the agents look for a project's configuration.
const PLACES: [&str; 15] = [
    CONFIG_FILE,
    ".agents",
    ".agentwire",
    ".claude",
    ".codex",
    ".cursor",
    ".env",
    ".gemini",
    ".git/hooks",
    ".husky",
    ".kiro",
    ".mcp.json",
    ".opencode",
    "opencode.json",
    "opencode.jsonc",
];
const MAX_FILE_BYTES: usize = 256 << 10;
/// Beyond this much in all, files are named but not shown, so that the review fits a frame.
const MAX_SHOWN_BYTES: usize = 2 << 20;
/// A setting under one of these names runs a program, or may.
const KINDS: [(&[&str], FindingKind); 5] = [
    (&["hooks", "notify"], FindingKind::Hook),
    (&["mcpServers", "mcp_servers", "mcp"], FindingKind::McpServer),
    (&["plugin", "plugins", "enabledPlugins", "extraKnownMarketplaces"], FindingKind::Plugin),
    (&["env", "shell_environment_policy"], FindingKind::Environment),
    (&["apiKeyHelper", "awsAuthRefresh", "awsCredentialExport", "statusLine", "formatter", "lsp"], FindingKind::Script),
];
/// Instructions load whether or not a project is trusted. These in one ask for more.
const MORE_THAN_INSTRUCTIONS: [&str; 6] =
    ["\nhooks:", "\nmcpServers:", "\nallowed-tools:", "\ntools:", "\npermission", "!`"];

/// New worktrees come from the default base, which may be ahead of the project's own checkout.
pub fn of_project(session: &Session, path: &Path) -> Result<Vec<Finding>> {
    let project = Repository::open(session, path)?;
    let settings = project.armed_by_trust()?;
    let hooks = settings.iter().filter(|(key, _)| key == HOOKS_PATH).filter_map(|(_, value)| within(path, value));
    let places: Vec<_> = PLACES.into_iter().chain(hooks).collect();
    let (mut findings, mut shown) = (Vec::from_iter(settings.iter().map(git_setting)), 0);
    for tree in [Tree::Directory(path.into()), Tree::Commit(&project, project.default_base()?.commit)] {
        for file in tree.list(&places)?.into_iter().filter(|file| !is_inert(file)) {
            let found = match tree.read(&file, MAX_FILE_BYTES) {
                Ok(content) if shown < MAX_SHOWN_BYTES => in_file(&file, &String::from_utf8_lossy(&content)),
                Ok(_) => vec![whole(&file, "Not shown: the review is too long. Read it in a shell.")],
                Err(problem) => vec![whole(&file, &format!("Not shown: it {problem}. Look at it in a shell."))],
            };
            let new: Vec<_> = found.into_iter().filter(|finding| !findings.contains(finding)).collect();
            shown += new.iter().map(|finding| finding.content.len()).sum::<usize>();
            findings.extend(new);
        }
    }
    findings.sort_by_key(|finding| finding.kind as u8);
    Ok(findings)
}

/// A directory below the project, as a path from it. Of any other, the review shows the name alone.
fn within<'a>(project: &Path, directory: &'a str) -> Option<&'a str> {
    let directory = Path::new(directory);
    let relative = directory.strip_prefix(project).or(directory.strip_prefix(".")).unwrap_or(directory);
    let is_below = relative.components().all(|part| matches!(part, Component::Normal(_)));
    relative.to_str().filter(|text| is_below && !text.is_empty() && !text.starts_with([':', '~']))
}

fn git_setting((key, value): &(String, String)) -> Finding {
    let kind = if key == HOOKS_PATH || key.starts_with("hook.") { FindingKind::Hook } else { FindingKind::Script };
    Finding { kind, file: ".git/config".into(), name: Some(key.clone()), content: value.clone() }
}

fn is_inert(file: &str) -> bool {
    file.starts_with(".git/hooks/") && file.ends_with(".sample")
}

fn in_file(file: &str, text: &str) -> Vec<Finding> {
    let text = text.trim_start_matches('\u{feff}');
    let settings = match file.rsplit('.').next() {
        Some("json" | "jsonc") => serde_json::from_str(text).ok(),
        Some("toml") => toml::from_str(text).ok(),
        Some("md" | "mdc") if !MORE_THAN_INSTRUCTIONS.iter().any(|sign| text.contains(sign)) => return Vec::new(),
        _ => None,
    };
    let Some(Value::Object(settings)) = settings else { return vec![whole(file, text)] };
    let mut findings = Vec::new();
    for (key, value) in settings.iter().filter(|(key, _)| *key != "$schema") {
        let kind = KINDS.iter().find(|(keys, _)| keys.contains(&key.as_str())).map(|(_, kind)| *kind);
        let entries = match value {
            Value::Object(entries) if kind.is_some_and(|kind| kind != FindingKind::Script) => entries.iter().collect(),
            _ => vec![(key, value)],
        };
        findings.extend(entries.into_iter().map(|(name, value)| Finding {
            kind: kind.unwrap_or(FindingKind::Setting),
            file: file.into(),
            name: Some(name.clone()),
            content: value.as_str().map_or_else(|| format!("{value:#}"), str::to_owned),
        }));
    }
    findings
}

fn whole(file: &str, content: &str) -> Finding {
    let is_in = |names: &[&str]| file.split('/').any(|part| names.contains(&part));
    let kind = match file.rsplit('.').next() {
        Some("env") => FindingKind::Environment,
        _ if is_in(&["hooks", ".husky", "hooks.json"]) => FindingKind::Hook,
        _ if is_in(&["plugin", "plugins", "tool", "tools", "node_modules"]) => FindingKind::Plugin,
        _ if is_in(&[".mcp.json", "mcp.json"]) => FindingKind::McpServer,
        Some("sh" | "py" | "js" | "mjs" | "ts") => FindingKind::Script,
        _ if file == SET_UP_SCRIPT => FindingKind::Script,
        _ => FindingKind::Setting,
    };
    Finding { kind, file: file.into(), name: None, content: content.into() }
}
