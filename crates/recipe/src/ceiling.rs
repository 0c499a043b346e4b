//! A worker is never looser than the instance that starts it.

use agentwire_agents::BARE;
use agentwire_protocol::{
    api::{Choices, Gate, Mode, SessionType},
    tool::ToolLimits,
};

use crate::{Fault, Recipe, roles::union, session_types::meaning};

const NO_SHELL: &str = "A worker cannot be a plain shell, which no gate would hold.";

/// What the parent runs under.
pub struct Ceiling<'a> {
    pub mode: Mode,
    pub tools: &'a ToolLimits,
    pub gate: Gate,
}

pub(crate) fn is_looser(mode: Mode, than: Mode) -> bool {
    let strictness = |mode| [Mode::Bypass, Mode::Prompted, Mode::Restricted].iter().position(|&other| other == mode);
    strictness(mode) < strictness(than)
}

impl Ceiling<'_> {
    /// What is asked for in so many words is refused. What a worker would only inherit, [`Self::hold`] tightens.
    pub fn check_request(&self, request: &Choices) -> Result<(), Fault> {
        if request.agent_type.as_deref() == Some(BARE) || request.session_type == Some(SessionType::Bare) {
            return Err(Fault(NO_SHELL.into()));
        }
        match request.mode.or(request.session_type.and_then(|asked| meaning(asked).mode)) {
            Some(mode) if is_looser(mode, self.mode) => {
                Err(Fault(format!("A worker cannot run in `{mode}`, since its parent runs in `{}`.", self.mode)))
            }
            _ => Ok(()),
        }
    }

    pub fn hold(&self, recipe: &mut Recipe) -> Result<(), Fault> {
        let worker = &mut recipe.preview;
        match worker.gate {
            Gate::Enforced => {}
            Gate::Unverified if self.gate != Gate::Enforced => {}
            Gate::None => return Err(Fault(NO_SHELL.into())),
            gate => {
                let agent = &worker.agent_display_name;
                return Err(Fault(format!(
                    "{agent} cannot be this instance's worker, since its gate would be `{gate}`."
                )));
            }
        }
        if is_looser(worker.mode, self.mode) {
            worker.warnings.push(format!("It runs in `{}`, like its parent, and not in `{}`.", self.mode, worker.mode));
            worker.mode = self.mode;
        }
        worker.tools = self.narrow(&worker.tools);
        recipe.tuning.tools = worker.tools.clone();
        Ok(())
    }

    pub fn covers(&self, mode: Mode, tools: &ToolLimits) -> bool {
        !is_looser(mode, self.mode) && self.narrow(tools) == *tools
    }

    /// Entries are compared as text, so one that the parent has only in a wider form is left out.
    fn narrow(&self, tools: &ToolLimits) -> ToolLimits {
        let allowed = match (&tools.allowed, &self.tools.allowed) {
            (Some(own), Some(most)) => Some(own.iter().filter(|tool| most.contains(tool)).cloned().collect()),
            (own, most) => own.clone().or_else(|| most.clone()),
        };
        ToolLimits { allowed, denied: union(tools.denied.iter().chain(&self.tools.denied)) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn narrowed_limits_leave_only_what_both_leave() {
        const TOOLS: [&str; 3] = ["Bash", "Read", "Write"];
        let named =
            |bits: u8| Vec::from_iter((0..3).filter(|bit| bits >> bit & 1 == 1).map(|bit| TOOLS[bit].to_owned()));
        let every = || {
            (0..128u8).map(|bits| ToolLimits { allowed: (bits < 64).then(|| named(bits >> 3)), denied: named(bits) })
        };
        let leaves = |limits: &ToolLimits, tool: &str| {
            let has = |list: &Vec<String>| list.iter().any(|entry| entry == tool);
            !has(&limits.denied) && limits.allowed.as_ref().is_none_or(has)
        };
        for (parent, own) in every().flat_map(|parent| every().map(move |own| (parent.clone(), own))) {
            let ceiling = Ceiling { mode: Mode::Prompted, tools: &parent, gate: Gate::Enforced };
            let narrowed = ceiling.narrow(&own);
            assert!(TOOLS.iter().all(|tool| leaves(&narrowed, tool) == (leaves(&parent, tool) && leaves(&own, tool))));
            assert!(ceiling.covers(Mode::Restricted, &narrowed) && !ceiling.covers(Mode::Bypass, &narrowed));
            let is_wider = TOOLS.iter().any(|tool| leaves(&own, tool) && !leaves(&parent, tool));
            assert!(!(is_wider && ceiling.covers(Mode::Prompted, &own)));
        }
    }
}
