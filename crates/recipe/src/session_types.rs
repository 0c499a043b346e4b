//! The ten session types, and how one maps to another agent.

use agentwire_protocol::api::{Mode, SessionType};

#[derive(Clone, Copy)]
pub struct Meaning {
    pub session_type: SessionType,
    /// The agent that its name has, if any.
    pub agent: Option<&'static str>,
    /// Unset where it takes the configured mode.
    pub mode: Option<Mode>,
    pub role: Option<&'static str>,
    /// The universal type that it is nearest to.
    family: SessionType,
}

const MEANINGS: [Meaning; 10] = {
    use Mode::{Bypass, Prompted, Restricted};
    use SessionType::*;
    const fn row(
        session_type: SessionType,
        agent: Option<&'static str>,
        mode: Option<Mode>,
        role: Option<&'static str>,
        family: SessionType,
    ) -> Meaning {
        Meaning { session_type, agent, mode, role, family }
    }
    [
        row(Bare, None, Some(Prompted), None, Bare),
        row(Standard, None, None, None, Standard),
        row(Worker, None, None, Some("worker"), Worker),
        row(Voice, None, Some(Prompted), Some("voice"), Voice),
        row(ClaudeBypass, Some("claude"), Some(Bypass), None, Standard),
        row(ClaudePrompted, Some("claude"), Some(Prompted), None, Standard),
        row(ClaudeRestricted, Some("claude"), Some(Restricted), None, Worker),
        row(OpencodeStandard, Some("opencode"), None, None, Standard),
        row(OpencodeWorker, Some("opencode"), None, Some("worker"), Worker),
        row(OpencodeVoice, Some("opencode"), Some(Prompted), Some("voice"), Voice),
    ]
};

pub fn meaning(session_type: SessionType) -> Meaning {
    MEANINGS.into_iter().find(|row| row.session_type == session_type).expect("every type has a row")
}

impl Meaning {
    /// The name for this type when it runs on `agent` in `mode`. A name that states a mode never states a wrong one.
    pub fn nearest(self, agent: &str, mode: Mode) -> SessionType {
        if self.agent.is_none() {
            return self.session_type;
        }
        let fits = |row: &Meaning| match (row.mode, row.role) {
            (Some(named), None) => named == mode,
            _ => row.family == self.family,
        };
        let own = MEANINGS.into_iter().filter(|row| row.agent == Some(agent)).find(fits);
        own.map_or(self.family, |row| row.session_type)
    }
}

#[cfg(test)]
mod tests {
    use SessionType::*;

    use super::*;

    #[test]
    fn a_type_becomes_the_nearest_of_the_agent_that_runs() {
        for (asked, agent, mode, nearest) in [
            (ClaudeBypass, "opencode", Mode::Bypass, OpencodeStandard),
            (ClaudeRestricted, "opencode", Mode::Restricted, OpencodeWorker),
            (ClaudeRestricted, "codex", Mode::Restricted, Worker),
            (ClaudeBypass, "claude", Mode::Prompted, ClaudePrompted),
            (OpencodeStandard, "claude", Mode::Bypass, ClaudeBypass),
            (OpencodeVoice, "gemini", Mode::Prompted, Voice),
            (OpencodeVoice, "opencode", Mode::Prompted, OpencodeVoice),
            (Worker, "claude", Mode::Bypass, Worker),
        ] {
            assert_eq!(meaning(asked).nearest(agent, mode), nearest, "{asked} on {agent}");
        }
    }
}
