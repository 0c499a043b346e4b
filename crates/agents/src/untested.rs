//! What adapters share that were written from documentation, for agents that we could not run.

use crate::{Controls, Launch, Screen, prompt};

/// Their terminals give no known signal, so an interrupt by API is taken to have worked.
pub const CONTROLS: Controls = Controls { signals_state: false, ..Controls::USUAL };
pub const NO_SANDBOX: &str = "Without a sandbox this agent gets no hooks: only its own prompts hold its tool calls.";
/// No hook announces their own dialogs, so these words at the bottom of the screen hold a prompt back.
const DIALOG_WORDS: [&str; 4] = ["[y/n", "(y/n", "(y)", "requires approval"];
const DIALOG_LINES: usize = 6;

pub fn prompt_keys(text: &str, screen: &Screen) -> Option<String> {
    let mut bottom = screen.text.trim_end().lines().rev().take(DIALOG_LINES).map(str::to_lowercase);
    if bottom.any(|line| DIALOG_WORDS.iter().any(|words| line.contains(words))) {
        return None;
    }
    let text = prompt::without_attachments(text);
    let guard = if text.trim_start().starts_with(['!', '/', '&']) { "\\" } else { "" };
    Some(prompt::as_line(&format!("{guard}{} ", text.trim_end().replace('\t', "    ")), screen))
}

/// Neither agent has a known switch that keeps a project's own configuration out, so such a project must be trusted.
pub fn require_trust(launch: &Launch) -> Result<(), String> {
    launch.files.keys().next().filter(|_| !launch.trusted).map_or(Ok(()), |path| {
        let path = path.strip_prefix(launch.cwd).unwrap_or(path).display();
        Err(format!("This agent would load the project's {path}: mark the project trusted, or use another agent."))
    })
}
