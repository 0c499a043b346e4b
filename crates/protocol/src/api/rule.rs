use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::word_enum;

word_enum! {
    Effect { Allow = "allow", Ask = "ask", Deny = "deny" }
}

/// One rule of a team or a user.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Rule {
    pub effect: Effect,
    pub matcher: Matcher,
    /// Shown on the card, or given to the model with a denial.
    #[serde(default)]
    pub reason: Option<String>,
    /// For a team's ask rule: someone other than the instance's owner must approve.
    #[serde(default)]
    pub other_approver: bool,
}

/// The calls that a rule is about.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "kind", rename_all = "snake_case", deny_unknown_fields)]
pub enum Matcher {
    /// Every call of a tool. The name may hold wildcards, as in `mcp__github__*`.
    Tool { name: String },
    /// One whole shell line, letter for letter.
    Command { command: String },
    /// Commands that start with the words of any of these, such as `npm test`.
    Prefixes { prefixes: Vec<String> },
    /// A case-insensitive regular expression. To allow, it must match the whole of a command.
    Pattern { pattern: String },
    /// Paths and all below them. `/a` is absolute, `~/a` in the home, `./a` in the worktree, and `a` at any depth.
    Path { glob: String, access: PathAccess },
    /// Edits in the instance's worktree, except to `.git`, `.agentwire*` and agents' settings. For allow rules only.
    WorktreeEdits {},
    /// `WebFetch` calls to a host. The name may hold wildcards, as in `*.example.com`.
    Host { host: String },
}

word_enum! {
    /// An allow rule covers this access and the ones before it. An ask or deny rule covers it and the ones after it.
    #[derive(PartialOrd, Ord)]
    PathAccess { Read = "read", Write = "write", Delete = "delete" }
}

/// An allow rule that a card offers to remember.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Offer {
    pub rule: Matcher,
    /// What the rule would allow, for a person.
    pub sentence: String,
}

/// What policy makes of a call.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Ruling {
    pub decision: Effect,
    /// Why, for a person and for the model.
    pub reason: String,
    /// The rule that decided, such as `damage-control:force-push`, `mode:bypass` or `team:NAME`.
    pub rule: String,
    /// With `ask`: the owner's own approval is not enough.
    pub other_approver: bool,
}
