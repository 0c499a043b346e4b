//! `agent.command`: a command line with placeholders. It is split first and filled second, so a value stays one word.

use agentwire_agents::{Adapter, BARE, registry};
use serde::{Serialize, Serializer};

const PLACEHOLDERS: [&str; 4] = ["name", "path", "model", "session_id"];
const BYPASS_FLAG: &str = "--dangerously-skip-permissions";
/// Programs that run another one, with those of their flags that take a value.
const WRAPPERS: [(&str, &[&str]); 9] = [
    ("bunx", &["-p", "--package"]),
    ("env", &["-u", "--unset", "-C", "--chdir"]),
    ("nice", &["-n", "--adjustment"]),
    ("nohup", &[]),
    ("npm", &["-p", "--package"]),
    ("npx", &["-p", "--package"]),
    ("pnpm", &["--package"]),
    ("stdbuf", &["-i", "-o", "-e"]),
    ("timeout", &["-k", "--kill-after", "-s", "--signal"]),
];
/// What stands between a package manager and the program that it runs.
const WRAPPER_VERBS: [&str; 2] = ["dlx", "exec"];

#[derive(Clone, Debug, PartialEq)]
pub struct Template {
    words: Vec<String>,
}

impl Template {
    pub fn parse(line: &str) -> Result<Self, String> {
        let words = shell_words::split(line).map_err(|error| format!("command: {error}"))?;
        let is_unknown = |name: &&str| !PLACEHOLDERS.contains(name);
        let unknown = words.iter().flat_map(|word| pieces(word)).filter_map(Piece::placeholder).find(is_unknown);
        match unknown {
            Some(name) => Err(format!("command: {{{name}}} is not one of {{{}}}", PLACEHOLDERS.join("}, {"))),
            None if words.is_empty() => Err("command names no program".to_owned()),
            None => Ok(Self { words }),
        }
    }

    /// The agent that it runs: its program, or what a wrapper runs. A later mention does not count.
    pub fn agent(&self) -> Option<&'static dyn Adapter> {
        let mut words = self.words.iter().map(String::as_str);
        let mut flags_with_values: &[&str] = &[];
        let program = loop {
            let word = words.next()?;
            if flags_with_values.contains(&word) {
                words.next();
            } else if let Some((_, flags)) = WRAPPERS.iter().find(|(name, _)| *name == file_name(word)) {
                flags_with_values = flags;
            } else if !is_wrapper_argument(word) {
                break word;
            }
        };
        // npm takes a version after the last `@`. One at the start belongs to the scope.
        let unversioned = program.rsplit_once('@').map(|(name, _)| name).filter(|name| !name.is_empty());
        let program = unversioned.unwrap_or(program);
        registry().iter().copied().find(|adapter| {
            let identity = adapter.identity();
            let is_package = identity.package.as_ref().is_some_and(|package| package.name == program);
            identity.agent_type != BARE && (is_package || identity.command == file_name(program))
        })
    }

    pub fn asks_for_bypass(&self) -> bool {
        self.words.iter().any(|word| word == BYPASS_FLAG)
    }

    pub fn uses(&self, placeholder: &str) -> bool {
        self.words.iter().flat_map(|word| pieces(word)).any(|piece| piece.placeholder() == Some(placeholder))
    }

    /// An unset placeholder drops its word and the flag before it. The bypass flag is a mode, and is never passed on.
    pub fn fill<'a>(&self, value_of: impl Fn(&str) -> Option<&'a str>) -> Vec<String> {
        let mut filled = Vec::new();
        let mut after_flag = false;
        for word in &self.words {
            let text = pieces(word).map(|piece| match piece {
                Piece::Text(text) => Some(text),
                Piece::Placeholder(name) => value_of(name),
            });
            let text = text.collect::<Option<String>>().filter(|_| word != BYPASS_FLAG);
            if text.is_none() && after_flag && !word.starts_with('-') {
                filled.pop();
            }
            after_flag = text.is_some() && word.starts_with('-') && !word.contains('=');
            filled.extend(text);
        }
        filled
    }
}

impl Serialize for Template {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&shell_words::join(&self.words))
    }
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// A flag, an assignment, a duration or a verb.
fn is_wrapper_argument(word: &str) -> bool {
    word.starts_with(|c: char| c == '-' || c.is_ascii_digit()) || word.contains('=') || WRAPPER_VERBS.contains(&word)
}

#[derive(Clone, Copy)]
enum Piece<'a> {
    Text(&'a str),
    Placeholder(&'a str),
}

impl<'a> Piece<'a> {
    fn placeholder(self) -> Option<&'a str> {
        match self {
            Self::Text(_) => None,
            Self::Placeholder(name) => Some(name),
        }
    }
}

/// Braces around anything but a plain name are text, so that JSON can be an argument.
fn pieces(word: &str) -> impl Iterator<Item = Piece<'_>> {
    word.split_inclusive('}').flat_map(|chunk| {
        let is_name = |name: &str| !name.is_empty() && name.chars().all(|c| c.is_ascii_alphabetic() || c == '_');
        match chunk.strip_suffix('}').and_then(|open| open.rsplit_once('{')).filter(|(_, name)| is_name(name)) {
            Some((text, name)) => [Piece::Text(text), Piece::Placeholder(name)],
            None => [Piece::Text(chunk), Piece::Text("")],
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_agent_is_the_program_or_what_a_wrapper_runs() {
        for (line, agent) in [
            ("claude --model x", Some("claude")),
            ("/opt/bin/claude", Some("claude")),
            ("npx -y @anthropic-ai/claude-code@2.1.358", Some("claude")),
            ("npx --package other claude", Some("claude")),
            ("env -u claude A=b nice -n 5 timeout 8h claude", Some("claude")),
            ("pnpm dlx @anthropic-ai/claude-code", Some("claude")),
            ("my-wrapper --like claude", None),
            ("claude-helper", None),
            ("env A=claude", None),
            ("bash", None),
        ] {
            let found = Template::parse(line).unwrap().agent().map(|adapter| adapter.identity().agent_type);
            assert_eq!(found, agent, "{line}");
        }
    }

    #[test]
    fn a_value_stays_one_word_and_an_unset_one_takes_its_flag_along() {
        for (line, expected) in [
            ("claude -n {name}", &["claude", "-n", "a b; {path}"][..]),
            ("claude --model {model} -v", &["claude", "-v"]),
            ("claude -v --model={model}", &["claude", "-v"]),
            ("claude --a=1 {model}", &["claude", "--a=1"]),
            ("claude -v --dangerously-skip-permissions {model}", &["claude", "-v"]),
            (r#"claude --settings '{"a":{"b":"{name}"}}'"#, &["claude", "--settings", r#"{"a":{"b":"a b; {path}"}}"#]),
        ] {
            let filled = Template::parse(line).unwrap().fill(|name| (name == "name").then_some("a b; {path}"));
            assert_eq!(filled, expected, "{line}");
        }
    }

    #[test]
    fn mistakes_are_named() {
        assert!(Template::parse("claude {modle}").unwrap_err().contains("{modle}"));
        assert!(Template::parse("claude 'open").unwrap_err().contains("quote"));
    }
}
