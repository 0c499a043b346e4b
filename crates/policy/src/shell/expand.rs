//! From a word as it is written to the arguments that it becomes.

use super::{
    Excess, UNKNOWN, Word, braces,
    scan::{self, Piece, Quoting},
    walk::Walker,
    world::World,
};
use crate::{
    damage::{UNKNOWABLE, UNPARSED},
    wildcard::Wildcard,
};

/// Comes before the default of `${name:-default}`, which is then checked as a path but not trusted as a program.
pub const UNKNOWN_OR: &str = "\0\0/";

/// The arguments that one word has become so far.
#[derive(Default)]
struct Fields {
    done: Vec<Word>,
    open: Option<Word>,
}

impl Fields {
    fn push(&mut self, word: &Word) {
        self.open.get_or_insert_default().push(word);
    }

    fn end(&mut self) {
        if let Some(mut word) = self.open.take() {
            word.pattern = word.pattern.filter(|pattern| Wildcard::new(pattern).literal().is_none());
            self.done.push(word);
        }
    }

    /// Adds the value of an unquoted expansion.
    fn split(&mut self, value: &Word, separators: &str) {
        for (index, part) in value.text.split(|letter| separators.contains(letter)).enumerate() {
            if index > 0 {
                self.end();
            }
            if !part.is_empty() {
                self.push(&Word { downloaded: value.downloaded, ..Word::glob(part) });
            }
        }
    }
}

impl Walker {
    /// With braces, splitting and wildcards, as for an argument.
    pub(super) fn fields(&mut self, written: &str, world: &World) -> Result<Vec<Word>, Excess> {
        let mut fields = Vec::new();
        for word in braces::alternatives(written)? {
            fields.extend(self.expand(&word, Quoting::None, true, world)?);
        }
        Ok(fields)
    }

    /// As one value, as for an assignment or a here-document.
    pub(super) fn value(&mut self, written: &str, quoting: Quoting, world: &World) -> Result<Word, Excess> {
        let mut fields = self.expand(written, quoting, false, world)?;
        Ok(if fields.len() == 1 { fields.remove(0) } else { Word::joined(&fields) })
    }

    fn expand(&mut self, written: &str, quoting: Quoting, splits: bool, world: &World) -> Result<Vec<Word>, Excess> {
        self.spend(written.len())?;
        let Some(pieces) = scan::pieces(written, quoting) else {
            self.note(&UNPARSED);
            return Ok(vec![Word::unknown()]);
        };
        let mut fields = Fields::default();
        for (index, piece) in pieces.iter().enumerate() {
            let (values, quoted) = match piece {
                Piece::Bare(text) => {
                    let (home, rest) = if index == 0 { tilde(text, pieces.len() == 1, world) } else { (None, *text) };
                    fields.push(&home.unwrap_or_default());
                    fields.push(&Word::glob(rest));
                    continue;
                }
                Piece::Quoted(text) => {
                    // The shell cuts `$'a\0b'` short, so the word is not what it seems.
                    self.expansions += usize::from(text.contains(UNKNOWN));
                    fields.push(&Word::new(&**text));
                    continue;
                }
                Piece::Parameter { body, quoted } => (self.nested(|this| this.parameter(body, world))?, *quoted),
                Piece::Command { script, quoted } => {
                    let mut printed = self.capture(|this| this.script(&Word::new(&**script), world))?;
                    printed.text.truncate(printed.text.trim_end_matches('\n').len());
                    (vec![printed], *quoted)
                }
                Piece::Arithmetic(expression) => {
                    self.nested(|this| this.arithmetic(expression, world))?;
                    (vec![Word::unknown()], true)
                }
            };
            self.expansions += 1;
            for (index, value) in values.iter().enumerate() {
                self.spend(value.text.len())?;
                if index > 0 {
                    fields.end();
                }
                if quoted || !splits { fields.push(value) } else { fields.split(value, &world.separators()) }
            }
        }
        fields.end();
        Ok(fields.done)
    }

    /// Arithmetic may assign, and may hold substitutions.
    pub(super) fn arithmetic(&mut self, expression: &str, world: &World) -> Result<(), Excess> {
        self.found.redefines = true;
        self.value(expression, Quoting::Document, world).map(drop)
    }

    /// The shell evaluates an array's index wherever it wants a number or a variable's name, quoted or not.
    pub(super) fn check_for_index(&mut self, value: &Word) {
        if value.text.split_once('[').is_some_and(|(_, index)| index.contains("$(") || index.starts_with('`')) {
            self.note(&UNKNOWABLE);
        }
    }

    fn parameter(&mut self, body: &str, world: &World) -> Result<Vec<Word>, Excess> {
        let name = scan::parameter_name(body);
        let operation = &body[name.len()..];
        if let ("@" | "*", "", Some(arguments)) = (name, operation, &world.arguments) {
            return Ok(arguments.to_vec());
        }
        let value = world.get(name).filter(|value| !value.text.is_empty() || operation.is_empty());
        if operation.is_empty() {
            return Ok(vec![value.unwrap_or_else(Word::unknown)]);
        }
        // A prompt expansion runs what the value holds, and `${ a; }` is a substitution.
        if operation.ends_with("@P") || name.is_empty() {
            self.note(&UNKNOWABLE);
        }
        self.arithmetic(operation, world)?;
        let test = operation.strip_prefix(':').unwrap_or(operation);
        Ok(match (value, test.chars().next()) {
            (Some(value), Some('-' | '=' | '?')) => vec![value],
            (Some(value), _) if matches!(operation, "[@]" | "[*]") => value.text.split(' ').map(Word::glob).collect(),
            (_, Some('-' | '=' | '+')) if !test.contains(['`', '(', '{']) => {
                let mut either = Word::new(UNKNOWN_OR);
                either.push(&self.value(&test[1..], Quoting::None, world)?);
                vec![either]
            }
            _ => vec![Word::unknown()],
        })
    }
}

/// Splits off a leading `~` or `~name`, as the directory that it stands for.
fn tilde<'a>(text: &'a str, is_whole_word: bool, world: &World) -> (Option<Word>, &'a str) {
    let end = text.find('/').or(is_whole_word.then_some(text.len()));
    let Some((user, rest)) = end.filter(|_| text.starts_with('~')).map(|end| (&text[1..end], &text[end..])) else {
        return (None, text);
    };
    let directory = match user {
        "" => world.get("HOME"),
        "+" => world.get("PWD"),
        "-" => world.get("OLDPWD"),
        "root" => Some(Word::new("/root")),
        user => Some(Word::new(format!("/home/{user}"))),
    };
    (Some(directory.unwrap_or_else(Word::unknown)), rest)
}
