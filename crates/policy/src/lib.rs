//! The decision on a tool call, free of I/O.
//!
//! A runner answers [`lookups`] about the paths that a call names and sends the answers along with it. The server
//! then calls [`decide`], which needs nothing else.

mod access;
mod case;
mod damage;
mod decide;
mod offers;
mod options;
mod paths;
mod programs;
mod read_only;
mod roles;
mod rules;
mod search;
mod shell;
mod survey;
mod wildcard;

use std::path::{Path, PathBuf};

use agentwire_protocol::{
    api::{Effect, Mode, Offer, Ruling},
    surroundings::{Found, Reach, Surroundings},
    tool::{ToolCall, ToolLimits},
};

use self::case::{ASSUMED_HOME, Case};
pub use self::{
    rules::{MAX_PATTERNS_BYTES, PATTERNS_FILE, RuleError, RuleSet, Source, describe},
    survey::{Watch, lookups, unwatched},
    wildcard::Wildcard,
};

/// The rule of a ruling that asks only because nothing allows the call.
pub const ASKED_BY_DEFAULT: &str = "mode:prompted";

/// In any order.
pub type Rules<'a> = [&'a RuleSet];

pub struct Context<'a> {
    pub mode: Mode,
    /// The instance's working directory. A request without an instance has none.
    pub worktree: Option<&'a Path>,
    pub tools: &'a ToolLimits,
}

pub fn decide(call: &ToolCall, context: &Context<'_>, rules: &Rules<'_>) -> Ruling {
    decide::decide(&Case::new(call, context.worktree), context, rules)
}

/// The ruling of damage control alone, which allows all that it has nothing against.
pub fn damage_control(call: &ToolCall, worktree: &Path) -> Ruling {
    decide::by_damage_control(&Case::new(call, Some(worktree)))
}

/// Whether the file that a `Write` names could be read without asking, so that its card may show what it holds.
pub fn may_show_target(write: &ToolCall, context: &Context<'_>, rules: &Rules<'_>) -> bool {
    let read = ToolCall { operation: "Read".into(), ..write.clone() };
    decide(&read, &Context { mode: Mode::Prompted, ..*context }, rules).decision == Effect::Allow
}

/// For a call that asks: rules that would each allow it from now on, the more useful one first.
pub fn offers(call: &ToolCall, context: &Context<'_>, rules: &Rules<'_>) -> Vec<Offer> {
    offers::offers(&Case::new(call, context.worktree), context, rules)
}

/// A shell line in a made-up worktree without symlinks or protected files, and that worktree.
pub fn imagined(command: &str) -> (ToolCall, &'static Path) {
    let worktree = Path::new("/home/user/project");
    let mut call = ToolCall::shell(command, Some(worktree.into()));
    let answer = |lookup: agentwire_protocol::surroundings::Lookup| {
        let path = PathBuf::from(paths::Spot::pattern(&lookup.pattern).to_string());
        let protected = (lookup.reach == Reach::Search && path.starts_with(worktree)).then(Vec::new);
        (lookup, Found { paths: vec![path], protected })
    };
    let answers = lookups(&call, ASSUMED_HOME.as_ref()).into_iter().map(answer).collect();
    call.surroundings = Some(Surroundings {
        home: ASSUMED_HOME.into(),
        answers,
        looked_for: Vec::new(),
        objection: None,
        target: None,
    });
    (call, worktree)
}
