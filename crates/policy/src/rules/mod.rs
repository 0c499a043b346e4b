//! The rules of teams and users, compiled once so that a call costs little.

mod allowing;
mod patterns;
mod restricting;

use agentwire_protocol::api::{Effect, Matcher, NamedRule, PathAccess, Restrictions, Rule};
use fancy_regex::{Regex, RegexBuilder};

pub use self::patterns::{MAX_PATTERNS_BYTES, PATTERNS_FILE};
pub(crate) use self::{allowing::Cover, restricting::starts_like};
use crate::{
    access::Touch,
    paths::{Glob, Spot},
    shell,
};

/// Every rule is tried on every call.
const MAX_RULES: usize = 2000;
/// Of an expression, a glob or a name.
const MAX_TEXT_BYTES: usize = 4 << 10;
/// Of one compiled expression.
const MAX_EXPRESSION_BYTES: usize = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    Team,
    User,
    /// Allow rules that a person took from a card.
    Remembered,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct RuleError(pub String);

#[derive(Debug)]
pub struct RuleSet {
    pub(crate) source: Source,
    pub(crate) rules: Vec<Compiled>,
}

#[derive(Debug)]
pub(crate) struct Compiled {
    /// As a ruling names it.
    pub name: String,
    pub rule: Rule,
    test: Test,
}

#[derive(Debug)]
enum Test {
    Tool(String),
    Command { line: String, words: Option<Vec<String>> },
    Prefixes(Vec<Vec<String>>),
    Pattern(Box<Regex>),
    Path { globs: Vec<(String, Glob)>, exact: Spot, access: PathAccess },
    WorktreeEdits,
    Host(String),
}

impl RuleSet {
    /// Each rule comes with the name or id by which rulings will refer to it.
    pub fn compile(source: Source, rules: impl IntoIterator<Item = (String, Rule)>) -> Result<Self, RuleError> {
        let mut set = Self { source, rules: Vec::new() };
        rules.into_iter().try_for_each(|(name, rule)| set.add(&name, rule))?;
        Ok(set)
    }

    /// Stands in for rules that cannot be read. It denies everything, since any of them might have.
    pub fn broken(source: Source, error: &RuleError) -> Self {
        let reason = Some(format!("No call runs until these rules are fixed: {error}"));
        let rule =
            Rule { effect: Effect::Deny, matcher: Matcher::Tool { name: "*".into() }, reason, other_approver: false };
        Self::compile(source, [("broken-rules".to_owned(), rule)]).expect("the rule is valid")
    }

    /// From a user's own `patterns.yaml`. One that is broken or unreadable denies all calls, and each denial says why.
    pub fn of_user(text: Result<String, String>) -> Self {
        let name = format!("~/.agentwire/{PATTERNS_FILE}");
        let text = text.map_err(|cause| RuleError(format!("{name}: {cause:.200}")));
        let rules = text.and_then(|text| Self::from_patterns(Source::User, &name, &text));
        rules.unwrap_or_else(|error| Self::broken(Source::User, &error))
    }

    /// Its deny and ask rules, for [`Self::from_restrictions`] on another machine.
    pub fn exported(&self) -> Restrictions {
        let named = |Compiled { name, rule, .. }: &Compiled| NamedRule {
            name: name.split_once(':').map_or(&**name, |(_source, name)| name).to_owned(),
            rule: rule.clone(),
        };
        let rules = self.rules.iter().filter(|compiled| compiled.rule.effect != Effect::Allow).map(named).collect();
        Restrictions { team: self.source == Source::Team, rules }
    }

    pub fn from_restrictions(Restrictions { team, rules }: Restrictions) -> Self {
        let source = if team { Source::Team } else { Source::User };
        let compiled = Self::compile(source, rules.into_iter().map(|NamedRule { name, rule }| (name, rule)));
        compiled.unwrap_or_else(|error| Self::broken(source, &error))
    }

    fn add(&mut self, name: &str, rule: Rule) -> Result<(), RuleError> {
        if self.rules.len() == MAX_RULES {
            return Err(RuleError(format!("there are more than {MAX_RULES} rules")));
        }
        if rule.other_approver && (self.source, rule.effect) != (Source::Team, Effect::Ask) {
            return Err(RuleError("only a team's ask rule can require another approver".into()));
        }
        let source = match self.source {
            Source::Team => "team",
            Source::User => "user",
            Source::Remembered => "remembered",
        };
        self.rules.push(Compiled {
            name: format!("{source}:{name}"),
            test: Test::new(&rule).map_err(RuleError)?,
            rule,
        });
        Ok(())
    }

    pub(crate) fn unreadable_globs(&self) -> impl Iterator<Item = &str> {
        self.rules.iter().filter(|compiled| compiled.rule.effect != Effect::Allow).flat_map(|compiled| {
            let globs = match &compiled.test {
                Test::Path { globs, access: PathAccess::Read, .. } => &globs[..],
                _ => &[],
            };
            globs.iter().map(|(text, _)| text.as_str())
        })
    }
}

impl Test {
    fn new(rule: &Rule) -> Result<Self, String> {
        Ok(match &rule.matcher {
            Matcher::Tool { name } => Self::Tool(checked("tool name", name)?.to_owned()),
            Matcher::Command { command } if command.trim().is_empty() => return Err("the command is empty".into()),
            Matcher::Command { command } => {
                Self::Command { line: command.trim().to_owned(), words: shell::plain_words(command) }
            }
            Matcher::Prefixes { prefixes } if prefixes.is_empty() => return Err("there is no prefix".into()),
            Matcher::Prefixes { prefixes } => {
                let words = |prefix: &String| {
                    shell::plain_words(typed("prefix", prefix)?)
                        // An assignment is no word of its command, so the rule would never hold.
                        .filter(|words| !words[0].contains('='))
                        .ok_or_else(|| format!("the prefix `{prefix}` is not the plain words of one command"))
                };
                Self::Prefixes(prefixes.iter().map(words).collect::<Result<_, _>>()?)
            }
            Matcher::Pattern { pattern } => {
                typed("pattern", pattern)?;
                let compile = |pattern: &str| {
                    let built = RegexBuilder::new(pattern)
                        .case_insensitive(true)
                        .delegate_size_limit(MAX_EXPRESSION_BYTES)
                        .build();
                    built.map_err(|error| format!("`{pattern}` is not a valid regular expression: {error}"))
                };
                let as_written = compile(pattern)?;
                let allows = rule.effect == Effect::Allow;
                Self::Pattern(Box::new(if allows { compile(&format!(r"\A(?:{pattern})\z"))? } else { as_written }))
            }
            Matcher::Path { glob, access } => {
                let glob = checked("path", glob)?;
                if glob.split('/').any(|name| name == "..") {
                    return Err(format!("the path `{glob}` has `..`: start it with `/`, `~/` or `./`"));
                }
                let every =
                    shell::alternatives(glob).map_err(|_| format!("the path `{glob}` has too many alternatives"))?;
                let globs =
                    every.into_iter().map(|text| (Glob::new(&text), text)).map(|(glob, text)| (text, glob)).collect();
                Self::Path { globs, exact: Spot::pattern(glob), access: *access }
            }
            Matcher::WorktreeEdits {} if rule.effect == Effect::Allow => Self::WorktreeEdits,
            Matcher::WorktreeEdits {} => return Err("only an allow rule can be about edits in the worktree".into()),
            Matcher::Host { host } if host.contains('/') => return Err(format!("`{host}` is not just a host's name")),
            Matcher::Host { host } => Self::Host(checked("host", host)?.to_lowercase()),
        })
    }
}

fn checked<'a>(what: &str, text: &'a str) -> Result<&'a str, String> {
    match text.trim() {
        "" => Err(format!("the {what} is empty")),
        text if text.len() > MAX_TEXT_BYTES => Err(format!("the {what} is longer than {MAX_TEXT_BYTES} bytes")),
        text => Ok(text),
    }
}

/// A space that was copied from a web page looks like a plain one, and matches no command.
fn typed<'a>(what: &str, text: &'a str) -> Result<&'a str, String> {
    match text.chars().find(|letter| letter.is_whitespace() && !letter.is_ascii()) {
        Some(odd) => Err(format!("the {what} has U+{:04X} in place of a plain space", u32::from(odd))),
        None => checked(what, text),
    }
}

impl Touch {
    fn as_access(self) -> PathAccess {
        match self {
            Self::Look | Self::Mention | Self::Read => PathAccess::Read,
            Self::Write | Self::Change => PathAccess::Write,
            Self::Delete | Self::Move => PathAccess::Delete,
        }
    }
}

/// The calls that a rule is about, as the object of "Allow", "Ask before" or "Deny".
pub fn describe(matcher: &Matcher) -> String {
    match matcher {
        Matcher::Tool { name } => format!("every call of the tool {name}"),
        Matcher::Command { command } => format!("exactly `{command}`"),
        Matcher::Prefixes { prefixes } => format!("`{}`, with any arguments", prefixes.join("` and `")),
        Matcher::Pattern { pattern } => format!("commands that match `{pattern}`"),
        Matcher::Path { glob, access: PathAccess::Read } => format!("reading {glob}"),
        Matcher::Path { glob, access: PathAccess::Write } => format!("changing {glob}"),
        Matcher::Path { glob, access: PathAccess::Delete } => format!("deleting {glob}"),
        Matcher::WorktreeEdits {} => "edits in this worktree, except to .git and to settings of agents".into(),
        Matcher::Host { host } => format!("fetching pages from {host}"),
    }
}
