//! What a shell line would do: every command that it may run, with its words expanded as far as they can be known.

mod braces;
mod builtins;
mod expand;
mod find;
mod interpreters;
mod output;
mod scan;
mod simple;
mod syntax;
mod walk;
mod world;
mod wrappers;

use std::path::Path;

pub use self::{braces::alternatives, output::TEMPORARY, world::World};
use crate::{access::Access, damage::Hazard, wildcard};

/// Stands for text that only running the line would reveal. No real argument can hold it.
pub const UNKNOWN: char = '\0';

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Word {
    pub text: String,
    /// Set if the shell would match it against file names. Quoted wildcards are escaped here.
    pub pattern: Option<String>,
    /// Some of it comes from the network.
    pub downloaded: bool,
}

impl Word {
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    pub fn unknown() -> Self {
        Self::new(UNKNOWN)
    }

    /// A word whose wildcards are all active.
    pub fn glob(text: &str) -> Self {
        Self { pattern: wildcard::has_wildcard(text).then(|| text.to_owned()), ..Self::new(text) }
    }

    pub fn joined<'a>(words: impl IntoIterator<Item = &'a Word>) -> Self {
        let mut joined = Self::default();
        for (index, word) in words.into_iter().enumerate() {
            joined.text.extend((index > 0).then_some(' '));
            joined.text += &word.text;
            joined.downloaded |= word.downloaded;
        }
        joined
    }

    pub fn is_known(&self) -> bool {
        !self.text.contains(UNKNOWN)
    }

    pub fn tail(&self, from: usize) -> Self {
        self.with_text(&self.text[from..])
    }

    pub fn with_text(&self, text: impl Into<String>) -> Self {
        Self { downloaded: self.downloaded, ..Self::new(text) }
    }

    pub fn as_pattern(&self) -> String {
        self.pattern.clone().unwrap_or_else(|| wildcard::escape(&self.text))
    }

    pub fn file_name(&self) -> &str {
        self.text.trim_end_matches('/').rsplit('/').next().unwrap_or_default()
    }

    pub fn push(&mut self, other: &Word) {
        if other.pattern.is_some() && self.pattern.is_none() {
            self.pattern = Some(wildcard::escape(&self.text));
        }
        if let Some(pattern) = &mut self.pattern {
            *pattern += &other.as_pattern();
        }
        self.text += &other.text;
        self.downloaded |= other.downloaded;
    }
}

#[derive(Clone, Debug)]
pub struct Command {
    /// Never empty.
    pub words: Vec<Word>,
    /// Its standard input.
    pub input: Word,
    /// Written without variables or substitutions.
    pub literal: bool,
    /// It adds nothing to another command of the line, as `timeout` adds nothing to what it runs.
    pub incidental: bool,
    /// Another command reads what it prints.
    pub captured: bool,
    pub accesses: Vec<Access>,
}

impl Command {
    pub fn program(&self) -> &str {
        self.words[0].file_name()
    }

    pub fn arguments(&self) -> &[Word] {
        &self.words[1..]
    }
}

#[derive(Debug, Default)]
pub struct Script {
    pub commands: Vec<Command>,
    pub redirections: Vec<Access>,
    /// What its shape alone gives away, such as a fork bomb or a part that cannot be known.
    pub hazards: Vec<&'static Hazard>,
    /// It sets variables or defines functions, so its commands may not mean what they say.
    pub redefines: bool,
}

/// A limit on size, depth or work was passed.
#[derive(Debug)]
pub struct Excess;

/// Without `cwd`, relative paths lie in an unknown directory.
pub fn analyse(line: &str, cwd: Option<&Path>, home: &Path) -> Script {
    syntax::on_deep_stack(0, || walk::Walker::analyse(line, cwd, home))
        .unwrap_or_else(|Excess| Script { hazards: vec![&crate::damage::OVERSIZED], ..Script::default() })
}

/// The words of `text`, if it is one plain command.
pub fn plain_words(text: &str) -> Option<Vec<String>> {
    let tokens = syntax::tokens(text).ok()??;
    let word = |token: &brush_parser::Token| match token {
        brush_parser::Token::Operator(..) => None,
        brush_parser::Token::Word(word, _) => {
            let pieces = scan::pieces(word, scan::Quoting::None)?;
            let texts = pieces.iter().map(|piece| match piece {
                scan::Piece::Bare(text) => Some(*text),
                scan::Piece::Quoted(text) => Some(&**text),
                _ => None,
            });
            texts.collect()
        }
    };
    tokens.iter().map(word).collect::<Option<Vec<String>>>().filter(|words| !words.is_empty())
}
