//! The states that the shell may be in. A `cd` that may fail, or an assignment in a branch, makes two of one.

use std::{collections::BTreeMap, path::Path, rc::Rc};

use super::{UNKNOWN, Word};
use crate::paths::Spot;

/// Beyond this, states are merged and what differs between them becomes unknown.
const MAX_WORLDS: usize = 16;
/// Keeps a copy cheap. Further variables stay unknown.
const MAX_VARIABLES: usize = 64;

#[derive(Clone, PartialEq, Eq)]
pub struct World {
    /// Absolute, and partly or wholly unknown.
    pub cwd: Rc<Word>,
    variables: Rc<BTreeMap<String, Rc<Word>>>,
    /// `$1` and on, where they are known.
    pub arguments: Option<Rc<[Word]>>,
    /// After `set -e`, a failed `cd` ends the line.
    pub exits_on_error: bool,
}

impl World {
    pub fn new(cwd: Option<&Path>, home: &Path) -> Self {
        let text = |path: &Path| Word::new(path.to_string_lossy());
        let variables = BTreeMap::from([("HOME".to_owned(), text(home).into())]);
        let cwd = cwd.map_or_else(unknown_directory, text).into();
        Self { cwd, variables: variables.into(), arguments: None, exits_on_error: false }
    }

    pub fn get(&self, name: &str) -> Option<Word> {
        let in_home = |directory| Some(Word::new(format!("{}/{directory}", self.variables.get("HOME")?.text)));
        match (self.variables.get(name), name) {
            (Some(value), _) => Some(Word::clone(value)),
            (_, "PWD") => Some(Word::clone(&self.cwd)),
            (_, "IFS") => Some(Word::new(" \t\n")),
            (_, "XDG_CONFIG_HOME") => in_home(".config"),
            (_, "XDG_DATA_HOME") => in_home(".local/share"),
            _ => self.arguments.as_ref()?.get(name.parse::<usize>().ok()?.checked_sub(1)?).cloned(),
        }
    }

    pub fn set(&mut self, name: &str, value: Word) {
        if self.variables.len() < MAX_VARIABLES || self.variables.contains_key(name) || matches!(name, "IFS" | "PWD") {
            Rc::make_mut(&mut self.variables).insert(name.to_owned(), value.into());
        }
    }

    pub fn absolute(&self, path: &Word) -> Word {
        let own_directory = ["/proc/self/cwd", "/proc/thread-self/cwd"].iter().find(|own| path.text.starts_with(**own));
        let (mut absolute, path) = match own_directory {
            Some(own) => (Word::clone(&self.cwd), &Word::glob(&path.text[own.len()..])),
            None if path.text.starts_with('/') => return path.clone(),
            None if path.text.starts_with(UNKNOWN) => (Word::default(), path),
            None => (Word::clone(&self.cwd), path),
        };
        absolute.push(&Word::new("/"));
        absolute.push(path);
        absolute
    }

    /// Expands a leading `~/`, as many programs do with the paths that they are given.
    pub fn with_home(&self, path: &Word) -> Word {
        match (path.text.strip_prefix('~'), self.get("HOME")) {
            (Some(rest), Some(home)) if rest.is_empty() || rest.starts_with('/') => Word::new(home.text + rest),
            _ => path.clone(),
        }
    }

    /// As `cd` does by default, which takes `..` off the path before it follows any symlink.
    pub fn enter(&self, directory: &Word) -> Self {
        let mut cwd = self.absolute(directory);
        if cwd.pattern.is_none() {
            let names: Vec<_> = Spot::literal(cwd.text.as_ref()).0.into_iter().map(|name| name.text).collect();
            cwd.text = format!("/{}", names.join("/"));
        }
        let mut entered = Self { cwd: cwd.into(), ..self.clone() };
        entered.set("OLDPWD", Word::clone(&self.cwd));
        entered
    }

    /// What holds in both.
    pub fn merged(mut self, other: &Self) -> Self {
        if self.cwd != other.cwd {
            self.cwd = unknown_directory().into();
        }
        let variables = Rc::make_mut(&mut self.variables);
        for name in other.variables.keys().chain(&variables.keys().cloned().collect::<Vec<_>>()) {
            if variables.get(name) != other.variables.get(name) {
                variables.insert(name.clone(), Word::unknown().into());
            }
        }
        self.arguments = self.arguments.filter(|own| Some(own) == other.arguments.as_ref());
        self.exits_on_error &= other.exits_on_error;
        self
    }

    /// The characters at which an unquoted expansion is split.
    pub fn separators(&self) -> String {
        self.get("IFS").unwrap_or_default().text.replace(UNKNOWN, " \t\n")
    }
}

pub fn unknown_directory() -> Word {
    Word::new(format!("/{UNKNOWN}"))
}

pub type Worlds = Vec<World>;

pub fn add(worlds: &mut Worlds, more: impl IntoIterator<Item = World>) {
    for world in more {
        if worlds.contains(&world) {
            continue;
        }
        if worlds.len() < MAX_WORLDS {
            worlds.push(world);
        } else {
            // Where a command runs matters more than any variable.
            let nearest = worlds.iter().position(|other| other.cwd == world.cwd).unwrap_or(MAX_WORLDS - 1);
            worlds[nearest] = world.merged(&worlds[nearest]);
        }
    }
}

/// The states after a command, by how it ended.
#[derive(Default)]
pub struct Flow {
    pub succeeded: Worlds,
    pub failed: Worlds,
}

impl Flow {
    pub fn either(worlds: Worlds) -> Self {
        Self { succeeded: worlds.clone(), failed: worlds }
    }

    pub fn add(&mut self, other: Self) {
        add(&mut self.succeeded, other.succeeded);
        add(&mut self.failed, other.failed);
    }

    pub fn all(mut self) -> Worlds {
        add(&mut self.succeeded, self.failed);
        self.succeeded
    }
}
