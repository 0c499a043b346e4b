//! A command's flags and operands, read as `getopt` would.
//!
//! A description lists the known flags: `-abc` is three short ones and `--all` a long one. A last `=` says that they
//! take a value, `<` that the value is a file which is read, and `>` one which is written.

use crate::shell::Word;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Unknown,
    Switch,
    Value,
    Input,
    Output,
}

pub struct Flag {
    pub name: String,
    pub kind: Kind,
    pub value: Option<Word>,
}

pub struct Options<'a> {
    pub flags: Vec<Flag>,
    pub operands: Vec<&'a Word>,
    /// With [`Options::leading`]: all from the first operand on.
    pub rest: &'a [Word],
    /// An unknown long flag may be short for one that takes the next word, so `rest` may begin elsewhere.
    pub is_ambiguous: bool,
}

impl<'a> Options<'a> {
    /// Flags may come anywhere before `--`.
    pub fn new(description: &str, words: &'a [Word]) -> Self {
        Self::read(description, words, false)
    }

    /// Flags end at the first operand.
    pub fn leading(description: &str, words: &'a [Word]) -> Self {
        Self::read(description, words, true)
    }

    fn read(description: &str, words: &'a [Word], only_leading: bool) -> Self {
        let (mut flags, mut operands, mut words) = (Vec::new(), Vec::new(), words.iter());
        let mut is_ambiguous = false;
        while let Some(word) = words.as_slice().first() {
            let is_flag = word.text.starts_with('-') && word.text != "-";
            if !is_flag && only_leading {
                break;
            }
            words.next();
            if !is_flag {
                operands.push(word);
            } else if word.text == "--" {
                break;
            } else if word.text.starts_with("--") {
                let name = word.text.split('=').next().unwrap_or_default();
                let kind = kind_of(description, |known| known == name);
                let attached = (name.len() < word.text.len()).then(|| word.tail(name.len() + 1));
                is_ambiguous |= kind == Kind::Unknown
                    && attached.is_none()
                    && kind_of(description, |known| known.starts_with(name)).takes_value();
                let value = attached.or_else(|| kind.takes_value().then(|| words.next().cloned()).flatten());
                flags.push(Flag { name: name.to_owned(), kind, value });
            } else {
                for (at, letter) in word.text.char_indices().skip(1) {
                    let kind = kind_of(description, |known| !known.starts_with("--") && known[1..].contains(letter));
                    let end = at + letter.len_utf8();
                    let value = match kind.takes_value() {
                        true if end < word.text.len() => Some(word.tail(end)),
                        true => words.next().cloned(),
                        false => None,
                    };
                    flags.push(Flag { name: format!("-{letter}"), kind, value });
                    if kind.takes_value() {
                        break;
                    }
                }
            }
        }
        let rest = words.as_slice();
        operands.extend(rest.iter().filter(|_| !only_leading));
        Self { flags, operands, rest, is_ambiguous }
    }

    /// The flags with any of these space-separated names. A long one may be shortened.
    fn named(&self, names: &'static str) -> impl Iterator<Item = &Flag> {
        let is_named = |flag: &Flag, name: &str| name.starts_with(&flag.name) && flag.name != "--";
        self.flags.iter().filter(move |flag| names.split(' ').any(|name| is_named(flag, name)))
    }

    pub fn has(&self, names: &'static str) -> bool {
        self.named(names).next().is_some()
    }

    pub fn values(&self, names: &'static str) -> impl Iterator<Item = &Word> {
        self.named(names).filter_map(|flag| flag.value.as_ref())
    }

    pub fn are_known(&self) -> bool {
        self.flags.iter().all(|flag| flag.kind != Kind::Unknown)
    }
}

impl Kind {
    fn takes_value(self) -> bool {
        matches!(self, Self::Value | Self::Input | Self::Output)
    }
}

fn kind_of(description: &str, is_it: impl Fn(&str) -> bool) -> Kind {
    let entry = description.split_ascii_whitespace().find(|entry| is_it(entry.trim_end_matches(['=', '<', '>'])));
    match entry.and_then(|entry| entry.chars().next_back()) {
        None => Kind::Unknown,
        Some('=') => Kind::Value,
        Some('<') => Kind::Input,
        Some('>') => Kind::Output,
        Some(_) => Kind::Switch,
    }
}
