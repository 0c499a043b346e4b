//! A login shell. It has no gate and no state, but marks each command so that `wait` works on it.

use std::time::Duration;

use agentwire_protocol::api::{Capabilities, Outcome};

use crate::{Adapter, BARE, Controls, Event, Identity, Launch, Screen, SpawnPlan, prompt, variables};

/// The OSC of shell integration: `C` before a command runs, `D;CODE` after it.
const MARK: u16 = 133;
/// What a shell reports for a command that Ctrl-C ended.
const INTERRUPTED: &str = "130";
/// Debian's `/etc/profile` resets PATH. Without a sandbox `~/.profile` puts it right, unless the user has their own.
const RESTORE_PATH: &str = r#"; [[ $PATH == *"$AGENTWIRE_PATH"* ]] || PATH=$PATH:$AGENTWIRE_PATH"#;

pub struct Bare;

impl Adapter for Bare {
    fn identity(&self) -> &'static Identity {
        &Identity { agent_type: BARE, display_name: "Shell", command: "bash", package: None, gated: false }
    }

    fn capabilities(&self) -> Capabilities {
        Capabilities::default()
    }

    fn controls(&self) -> &'static Controls {
        const CONTROLS: Controls = Controls {
            ready_within: Duration::from_secs(5),
            confirms_prompts: false,
            interrupt_keys: &["\x03"],
            // Any key would go to the command in the foreground. The hang-up that follows is a shell's own way out.
            exit_keys: &[],
            exit_code_is_its_own: false,
            ..Controls::USUAL
        };
        &CONTROLS
    }

    fn plan(&self, launch: &Launch) -> Result<SpawnPlan, String> {
        let mut before_prompt = String::from(r#"printf '\033]133;D;%s\007' "$?""#);
        if !launch.gate.can_mount {
            before_prompt += RESTORE_PATH;
        }
        let env = variables(&[("PS0", r"\e]133;C\a"), ("PROMPT_COMMAND", &before_prompt)]);
        Ok(SpawnPlan { args: vec!["--login".into()], env, ..SpawnPlan::default() })
    }

    fn read_osc(&self, code: u16, payload: &str) -> Vec<Event> {
        let mut fields = payload.split(';');
        match (code, fields.next()) {
            (MARK, Some("C")) => vec![Event::Began, Event::Working],
            (MARK, Some("D")) => {
                let outcome = match fields.next() {
                    None | Some("0") => Outcome::Completed,
                    Some(INTERRUPTED) => Outcome::Interrupted,
                    Some(_) => Outcome::Failed,
                };
                // Lines typed meanwhile either start the next command now, or were input to the one that ended.
                vec![Event::TurnEnded(outcome, None), Event::Resting(outcome), Event::Ready]
            }
            _ => Vec::new(),
        }
    }

    fn prompt_keys(&self, text: &str, screen: &Screen) -> Option<String> {
        Some(prompt::as_line(text, screen))
    }
}
