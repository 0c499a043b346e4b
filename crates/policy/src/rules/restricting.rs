//! When an ask or deny rule applies: to any part of a call, under any of its names.

use std::cell::OnceCell;

use agentwire_protocol::api::{Effect, PathAccess, Ruling};

use super::{Compiled, RuleSet, Source, Test, describe};
use crate::{
    case::{Case, Touched},
    damage::has_subcommand,
    paths::{Glob, Spot},
    shell::{Command, Word},
    wildcard::{self, listed},
};

impl RuleSet {
    /// The rulings of all its ask and deny rules that apply.
    pub(crate) fn restrictions(&self, case: &Case<'_>, texts: &OnceCell<Vec<String>>) -> Vec<Ruling> {
        let restricting = self.rules.iter().filter(|compiled| compiled.rule.effect != Effect::Allow);
        restricting.filter_map(|compiled| compiled.ruling(self.source, case, texts)).collect()
    }

    /// Whether a command that cannot be known might be one for which the owner's approval is not enough.
    pub(crate) fn wants_other_approver(&self) -> bool {
        self.rules
            .iter()
            .any(|compiled| compiled.rule.other_approver && !matches!(compiled.test, Test::Tool(_) | Test::Host(_)))
    }
}

impl Compiled {
    fn ruling(&self, source: Source, case: &Case<'_>, texts: &OnceCell<Vec<String>>) -> Option<Ruling> {
        let whose = if source == Source::Team { "A team rule" } else { "A rule of the user's" };
        let (decision, reason) = if self.applies(case, texts) {
            let verb = if self.rule.effect == Effect::Deny { "denies" } else { "asks before" };
            let stated = self.rule.reason.clone().filter(|reason| !reason.trim().is_empty());
            (self.rule.effect, stated.unwrap_or_else(|| format!("{whose} {verb} {}.", describe(&self.rule.matcher))))
        } else {
            let Test::Path { globs, access: PathAccess::Read, .. } = &self.test else { return None };
            let spot = globs
                .iter()
                .find_map(|(_, glob)| case.touched.iter().find_map(|touched| reached(glob, touched, case)))?;
            (Effect::Ask, format!("{whose} protects what this would read in {spot}."))
        };
        Some(Ruling { decision, reason, rule: self.name.clone(), other_approver: self.rule.other_approver })
    }

    fn applies(&self, case: &Case<'_>, texts: &OnceCell<Vec<String>>) -> bool {
        let mut commands = case.script.commands.iter();
        match &self.test {
            Test::Tool(name) => {
                wildcard::matches(name, &case.call.operation) || wildcard::matches(name, case.tool_name())
            }
            Test::Command { line, words } => {
                let is_it = |command: &Command, words: &[String]| {
                    command.words.len() == words.len() && starts_like(command, words)
                };
                case.line() == Some(line)
                    || words.as_ref().is_some_and(|words| commands.any(|command| is_it(command, words)))
            }
            Test::Prefixes(prefixes) => {
                commands.any(|command| prefixes.iter().any(|words| starts_like(command, words)))
            }
            // An expression that gives up is taken to have matched.
            Test::Pattern(pattern) => {
                texts.get_or_init(|| self::texts(case)).iter().any(|text| pattern.is_match(text).unwrap_or(true))
            }
            Test::Path { globs, access, .. } => {
                let is_about =
                    |touched: &&Touched| touched.access.touch.as_access() >= *access && !touched.access.is_bare_word;
                case.touched.iter().filter(is_about).any(|touched| {
                    let removes_tree = touched.access.tree && touched.access.touch.removes();
                    let hits = |glob: &Glob, spot| {
                        glob.matches(spot, &case.place) || removes_tree && glob.lies_below(spot, &case.place)
                    };
                    touched.spots().any(|spot| globs.iter().any(|(_, glob)| hits(glob, spot)))
                })
            }
            Test::Host(pattern) => {
                case.call.operation == "WebFetch" && case.host().is_none_or(|host| wildcard::matches(pattern, &host))
            }
            Test::WorktreeEdits => false,
        }
    }
}

/// Where reading a whole tree would come upon what `glob` protects.
fn reached<'a>(glob: &Glob, touched: &'a Touched, case: &Case<'_>) -> Option<&'a Spot> {
    match &touched.also_reads {
        _ if !touched.access.tree || !touched.access.touch.reveals() => None,
        Some(files) => files.iter().find(|file| glob.matches(file, &case.place)),
        None => touched.spots().find(|spot| glob.lies_below(spot, &case.place)),
    }
}

/// Also with a path before the program, and with flags between the words.
pub(crate) fn starts_like(command: &Command, words: &[String]) -> bool {
    words[0].rsplit('/').next() == Some(command.program()) && has_subcommand(command.arguments(), &words[1..])
}

/// What expressions are tried on: the line as written, and each command without its quoting. Prose is left out.
fn texts(case: &Case<'_>) -> Vec<String> {
    /// Each is searched for in the whole line.
    const MAX_PROSE: usize = 32;
    let Some(line) = case.line() else { return Vec::new() };
    let (mut line, mut texts, mut prose_left) = (line.to_owned(), Vec::new(), MAX_PROSE);
    for command in &case.script.commands {
        let (prose, words): (Vec<_>, Vec<_>) =
            command.words.iter().enumerate().partition(|(at, _)| is_prose(command, *at));
        for (_, word) in prose.into_iter().take(prose_left) {
            line =
                line.replacen(&format!("\"{}\"", word.text), "\"\"", 1).replacen(&format!("'{}'", word.text), "''", 1);
            prose_left -= 1;
        }
        texts.push(Word::joined(words.into_iter().map(|(_, word)| word)).text);
    }
    texts.push(line);
    texts.sort_unstable();
    texts.dedup();
    texts
}

/// Whether a word is a message for people, or a text to search for.
fn is_prose(command: &Command, at: usize) -> bool {
    let program = command.program();
    let is_message =
        || listed("git gh", program) && listed("-m -am --message --title --body", &command.words[at - 1].text);
    let is_shown = listed("echo printf say", program) && !command.captured || listed("grep rg", program);
    at > 0 && command.words[at].text.contains(' ') && (is_shown || is_message())
}
