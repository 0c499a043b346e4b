//! The builtins that change the shell's state or run text.

use super::{
    Command, Excess, Word,
    scan::parameter_name,
    walk::Walker,
    world::{self, Flow, World},
};
use crate::{damage::UNKNOWABLE, options::Options};

/// Holds the directory that `popd` returns to. No real variable has such a name.
const PUSHED: &str = "directory stack";

impl Walker {
    /// Nothing for a command that leaves the state alone.
    pub(super) fn builtin(&mut self, command: &Command, world: &World) -> Result<Option<Flow>, Excess> {
        let arguments = command.arguments();
        let mut after = world.clone();
        match command.words[0].text.as_str() {
            name @ ("cd" | "pushd" | "popd") => {
                let options = Options::new("-LPen", arguments);
                let directory = match options.operands.first() {
                    None if name == "cd" => world.get("HOME"),
                    Some(word) if word.text == "-" => world.get("OLDPWD"),
                    None if name == "popd" => world.get(PUSHED),
                    Some(word) if !word.text.starts_with('+') && !options.has("-n") => Some((*word).clone()),
                    _ => None,
                };
                let directory = directory.unwrap_or_else(Word::unknown);
                let mut entered = world.enter(&directory);
                match name {
                    "pushd" => entered.set(PUSHED, Word::clone(&world.cwd)),
                    "popd" => entered.set(PUSHED, Word::unknown()),
                    _ => {}
                }
                if options.has("-P") {
                    entered.cwd = world.absolute(&directory).into();
                }
                return Ok(Some(Flow { succeeded: vec![entered], failed: vec![after] }));
            }
            "eval" => {
                self.found.redefines = true;
                return self.script(&Word::joined(Options::leading("", arguments).rest), world).map(Some);
            }
            "source" | "." => {
                let content = arguments.first().and_then(|file| self.content(file, world));
                return content.map(|content| self.script(&content, world)).transpose();
            }
            "trap" => {
                if let [action, _, ..] = Options::leading("", arguments).rest {
                    self.script(action, world)?;
                }
            }
            "alias" => {
                for (word, name) in arguments.iter().filter_map(|word| Some((word, word.text.find('=')?))) {
                    self.script(&word.tail(name + 1), world)?;
                }
            }
            "set" => {
                let options = Options::leading("-o=", arguments);
                after.exits_on_error |= options.has("-e");
                after.exits_on_error &= !arguments.iter().any(|word| word.text.starts_with('+'));
                if !options.rest.is_empty() {
                    after.arguments = Some(options.rest.into());
                }
            }
            "shift" => {
                let rest = world.arguments.as_ref().and_then(|all| all.get(1..));
                after.arguments = rest.filter(|_| arguments.is_empty()).map(Into::into);
            }
            "read" => return self.read(arguments, world).map(Some),
            // These make a name run something else.
            "hash" | "enable" if Options::new("", arguments).has("-p -f") => self.note(&UNKNOWABLE),
            "printf" if arguments.first().is_none_or(|flag| flag.text != "-v") => return Ok(None),
            "test" | "[" => {
                arguments.iter().for_each(|word| self.check_for_index(word));
                return Ok(None);
            }
            name @ ("printf" | "unset" | "let" | "mapfile" | "readarray" | "getopts" | "export" | "local"
            | "declare" | "typeset" | "readonly") => {
                let only_marks = matches!(name, "export" | "readonly");
                for word in arguments {
                    self.check_for_index(word);
                    if word.text.contains('=') || !only_marks && !word.text.starts_with('-') {
                        after.set(parameter_name(&word.text), Word::unknown());
                    }
                }
            }
            _ => return Ok(None),
        }
        self.found.redefines = true;
        Ok(Some(Flow::either(vec![after])))
    }

    /// A single variable takes each line of the input in turn.
    fn read(&mut self, arguments: &[Word], world: &World) -> Result<Flow, Excess> {
        self.found.redefines = true;
        let names = Options::new("-dinNptu=", arguments).operands;
        let input = self.input.clone();
        let mut worlds = Vec::new();
        for line in input.text.lines().chain(input.text.is_empty().then_some("")) {
            self.spend(line.len())?;
            let mut after = world.clone();
            for name in &names {
                let value = if names.len() == 1 { Word::glob(line) } else { Word::unknown() };
                after.set(&name.text, Word { downloaded: input.downloaded, ..value });
            }
            world::add(&mut worlds, [after]);
        }
        Ok(Flow::either(worlds))
    }
}
