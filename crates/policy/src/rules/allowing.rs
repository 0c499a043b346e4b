//! When allow rules apply: only if, with what needs no rule, they cover all of a call.

use agentwire_protocol::api::Effect;

use super::{Compiled, Source, Test};
use crate::{
    Rules,
    access::Touch,
    case::{Case, Touched},
    damage::files,
    paths::Spot,
    read_only,
    shell::{Command, Word},
    wildcard,
};

/// The allow rules, held against one call.
pub(crate) struct Cover<'a> {
    case: &'a Case<'a>,
    rules: Vec<(Source, &'a Compiled)>,
}

/// `None` is uncovered, and `Some(None)` needs no rule.
type Covered<'a> = Option<Option<&'a Compiled>>;

impl<'a> Cover<'a> {
    pub fn new(case: &'a Case<'a>, sets: &Rules<'a>) -> Self {
        let all = sets.iter().flat_map(|set| set.rules.iter().map(|compiled| (set.source, compiled)));
        Self { case, rules: all.filter(|(_, compiled)| compiled.rule.effect == Effect::Allow).collect() }
    }

    fn find(&self, test: impl Fn(Source, &Test) -> bool) -> Option<&'a Compiled> {
        self.rules.iter().find(|(source, compiled)| test(*source, &compiled.test)).map(|(_, compiled)| *compiled)
    }

    /// A remembered rule for this very line, or for this very file.
    pub fn exactly(&self, touched: Option<&Touched>) -> Option<&'a Compiled> {
        self.find(|source, test| {
            source == Source::Remembered
                && match (test, touched) {
                    (Test::Command { line, .. }, _) => self.case.line() == Some(line),
                    (Test::Path { exact, access, .. }, Some(touched)) => {
                        let is_enough = touched.access.touch.as_access() <= *access && !touched.access.tree;
                        is_enough && touched.surely(|spot| spot == exact)
                    }
                    _ => false,
                }
        })
    }

    /// The first rule that it takes to cover the call.
    pub fn whole_call(&self) -> Covered<'a> {
        let case = self.case;
        let by_one_rule = self.find(|_, test| match test {
            Test::Tool(name) => wildcard::matches(name, case.tool_name()) || *name == case.call.operation,
            Test::Command { line, .. } => case.line() == Some(line),
            Test::Host(pattern) => {
                case.call.operation == "WebFetch" && case.host().is_some_and(|host| wildcard::matches(pattern, &host))
            }
            _ => false,
        });
        if by_one_rule.is_some() {
            return Some(by_one_rule);
        }
        if !case.is_file_tool() && (case.line().is_none() || case.script.redefines) {
            return None;
        }
        let commands = (0..case.script.commands.len()).map(|index| self.command(index));
        let paths = case.touched.iter().filter(|touched| touched.command.is_none()).map(|touched| self.path(touched));
        commands.chain(paths).try_fold(None, |first, covered| Some(first.or(covered?)))
    }

    pub fn command(&self, index: usize) -> Covered<'a> {
        let (command, place) = (&self.case.script.commands[index], &self.case.place);
        // Accesses are in the order of their commands, and the others follow.
        let position =
            |index| self.case.touched.partition_point(|touched| touched.command.is_some_and(|own| own < index));
        let touched = &self.case.touched[position(index)..position(index + 1)];
        if command.incidental {
            return Some(None);
        }
        let paths =
            || touched.iter().try_fold(None, |first: Option<&Compiled>, touched| Some(first.or(self.path(touched)?)));
        if let Some(covered) = read_only::only_reads(command).then(paths).flatten() {
            return Some(covered);
        }
        let stays_inside = || {
            let cwd = self.case.call.cwd.as_deref().map(Spot::literal);
            let is_inside = |spot: &Spot| place.in_worktree(spot).is_some() || files::is_harmless_device(spot);
            cwd.iter().all(is_inside) && touched.iter().all(|touched| touched.spots().all(is_inside))
        };
        let rule = self.find(|source, test| match test {
            Test::Command { words: Some(words), .. } => {
                command.words.len() == words.len() && starts_with(command, words)
            }
            Test::Prefixes(prefixes) => {
                prefixes.iter().any(|words| starts_with(command, words))
                    && (source != Source::Remembered || stays_inside())
            }
            Test::Pattern(pattern) => pattern.is_match(&Word::joined(&command.words).text).unwrap_or(false),
            _ => false,
        });
        rule.filter(|_| command.words.iter().all(Word::is_known)).map(Some)
    }

    fn path(&self, touched: &Touched) -> Covered<'a> {
        let (access, place) = (&touched.access, &self.case.place);
        let is_stream = |name: &str| wildcard::listed("/dev/null /dev/stdin /dev/stdout /dev/stderr", name);
        if is_stream(&access.path.text) {
            return Some(None);
        }
        if access.tree && access.touch == Touch::Read && !touched.also_reads.as_ref().is_some_and(Vec::is_empty) {
            return None;
        }
        if !access.touch.alters() && touched.surely(|spot| place.in_worktree(spot).is_some()) {
            return Some(None);
        }
        let rule = self.find(|_, test| match test {
            Test::Path { globs, access: allowed, .. } => {
                let matches = |spot: &Spot| globs.iter().any(|(_, glob)| glob.matches(spot, place));
                access.touch.as_access() <= *allowed && touched.surely(matches)
            }
            Test::WorktreeEdits => {
                touched.real.is_some() && touched.spots().all(|spot| files::is_ordinary_file(spot, place))
            }
            _ => false,
        });
        rule.map(Some)
    }
}

fn starts_with(command: &Command, words: &[String]) -> bool {
    command.words.len() >= words.len() && command.words.iter().zip(words).all(|(word, wanted)| word.text == *wanted)
}
