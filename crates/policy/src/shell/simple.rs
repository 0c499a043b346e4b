//! One simple command: its assignments, words and redirections, and then what it runs.

use std::rc::Rc;

use brush_parser::ast::{
    self, AssignmentName, AssignmentValue, CommandPrefixOrSuffixItem as Item, IoFileRedirectKind, IoFileRedirectTarget,
    IoRedirect,
};

use super::{
    Command, Excess, Word, output,
    scan::Quoting,
    walk::Walker,
    world::{Flow, World},
};
use crate::{
    access::{self, Access, Touch},
    damage::{FORK_BOMB, PIPED_DOWNLOAD, UNKNOWABLE},
    wildcard::listed,
};

/// The name under which the shell passes a process substitution.
pub const PIPE_FILE: &str = "/dev/fd/63";

impl Walker {
    pub(super) fn simple(&mut self, command: &ast::SimpleCommand, world: &World) -> Result<Flow, Excess> {
        let (mut words, mut redirects, mut assigned) = (Vec::new(), Vec::new(), world.clone());
        let expansions_before = self.expansions;
        for item in command.prefix.iter().flat_map(|prefix| &prefix.0) {
            match item {
                Item::IoRedirect(redirect) => redirects.push(redirect),
                Item::AssignmentWord(assignment, _) => self.assign(assignment, &mut assigned)?,
                Item::Word(_) | Item::ProcessSubstitution(..) => self.note(&UNKNOWABLE),
            }
        }
        let name = command.word_or_name.as_ref().map_or("", |name| &name.value);
        words.extend(self.fields(name, world)?);
        let declares = listed("export local declare typeset readonly", name);
        for item in command.suffix.iter().flat_map(|suffix| &suffix.0) {
            match item {
                Item::IoRedirect(redirect) => redirects.push(redirect),
                Item::AssignmentWord(assignment, _) if declares => self.assign(assignment, &mut assigned)?,
                Item::Word(word) | Item::AssignmentWord(_, word) => words.extend(self.fields(&word.value, world)?),
                Item::ProcessSubstitution(_, subshell) => words.push(self.process_substitution(subshell, world)?),
            }
        }
        self.redirected(redirects, world, |this| {
            if words.is_empty() {
                // `$(< file)` prints the file.
                this.print(this.input.clone())?;
                return Ok(Flow::either(vec![assigned]));
            }
            let literal = this.expansions == expansions_before;
            let mut flow = this.run(words, literal, &assigned)?;
            // Assignments before a command last only if it is one of a few builtins.
            if !declares && assigned != *world {
                flow.succeeded.retain(|after| *after != assigned);
                flow.failed.retain(|after| *after != assigned);
                flow.add(Flow::either(vec![world.clone()]));
            }
            Ok(flow)
        })
    }

    fn assign(&mut self, assignment: &ast::Assignment, world: &mut World) -> Result<(), Excess> {
        self.found.redefines = true;
        let mut value = match &assignment.value {
            AssignmentValue::Scalar(word) => self.value(&word.value, Quoting::None, world)?,
            AssignmentValue::Array(elements) => {
                let mut values = Vec::new();
                for (index, element) in elements {
                    self.arithmetic(index.as_ref().map_or("", |index| &index.value), world)?;
                    values.extend(self.fields(&element.value, world)?);
                }
                Word::joined(&values)
            }
        };
        self.check_for_index(&value);
        let name = match &assignment.name {
            AssignmentName::VariableName(name) => name,
            AssignmentName::ArrayElementName(name, index) => {
                self.arithmetic(index, world)?;
                value = Word::unknown();
                name
            }
        };
        if assignment.append {
            let mut whole = world.get(name).unwrap_or_else(Word::unknown);
            whole.push(&Word::new(if matches!(assignment.value, AssignmentValue::Array(_)) { " " } else { "" }));
            whole.push(&value);
            value = whole;
        }
        self.spend(value.text.len())?;
        world.set(name, value);
        Ok(())
    }

    fn process_substitution(&mut self, subshell: &ast::SubshellCommand, world: &World) -> Result<Word, Excess> {
        self.expansions += 1;
        let outer = std::mem::replace(&mut self.input, Word::unknown());
        self.input.downloaded = outer.downloaded;
        let printed = self.capture(|this| this.list(&subshell.list, vec![world.clone()]))?;
        self.input = outer;
        self.files.insert(PIPE_FILE.into(), printed);
        Ok(Word::new(PIPE_FILE))
    }

    /// What the line has put into a file.
    pub(super) fn content(&self, path: &Word, world: &World) -> Option<Word> {
        if listed("- /dev/stdin /dev/fd/0 /proc/self/fd/0", &path.text) {
            return Some(self.input.clone());
        }
        let is_descriptor = path.text.starts_with("/dev/fd/") || path.text.starts_with("/proc/");
        self.files.get(&world.enter(path).cwd.text).cloned().or_else(|| is_descriptor.then(Word::unknown))
    }

    pub(super) fn fill(&mut self, path: &Word, content: Word, world: &World) {
        self.files.insert(world.enter(path).cwd.text.clone(), content);
    }

    pub(super) fn redirected<'a>(
        &mut self,
        redirects: impl IntoIterator<Item = &'a IoRedirect>,
        world: &World,
        walk: impl FnOnce(&mut Self) -> Result<Flow, Excess>,
    ) -> Result<Flow, Excess> {
        let (mut input, mut outputs) = (None, Vec::new());
        for redirect in redirects {
            let (descriptor, kind, files) = match redirect {
                IoRedirect::HereDocument(_, document) => {
                    input = Some(match document.requires_expansion {
                        true => self.value(&document.doc.value, Quoting::Document, world)?,
                        false => Word::new(&document.doc.value),
                    });
                    continue;
                }
                IoRedirect::HereString(_, word) => {
                    input = Some(self.value(&word.value, Quoting::None, world)?);
                    continue;
                }
                IoRedirect::OutputAndError(word, _) => {
                    (None, &IoFileRedirectKind::Write, self.fields(&word.value, world)?)
                }
                IoRedirect::File(descriptor, kind, target) => (*descriptor, kind, self.redirect_target(target, world)?),
            };
            for file in files {
                let reads = matches!(kind, IoFileRedirectKind::Read | IoFileRedirectKind::DuplicateInput);
                let mut touch = |touch| self.found.redirections.push(Access::new(world.absolute(&file), touch));
                if !reads {
                    touch(Touch::Write);
                }
                if reads || matches!(kind, IoFileRedirectKind::ReadAndWrite) {
                    touch(Touch::Read);
                    input = Some(self.content(&file, world).unwrap_or_else(Word::unknown));
                } else if descriptor.is_none_or(|descriptor| descriptor == 1) {
                    outputs.push(file);
                }
            }
        }
        let outer = input.map(|input| std::mem::replace(&mut self.input, input));
        let mut flow = Flow::default();
        if outputs.is_empty() {
            flow = walk(self)?;
        } else {
            let printed = self.capture(|this| walk(this).map(|walked| flow = walked))?;
            self.print(Word::unknown())?;
            outputs.iter().for_each(|file| self.fill(file, printed.clone(), world));
            // A redirection that fails keeps the command from running.
            flow.add(Flow { succeeded: Vec::new(), failed: vec![world.clone()] });
        }
        if let Some(outer) = outer {
            self.input = outer;
        }
        Ok(flow)
    }

    fn redirect_target(&mut self, target: &IoFileRedirectTarget, world: &World) -> Result<Vec<Word>, Excess> {
        Ok(match target {
            IoFileRedirectTarget::Fd(_) => Vec::new(),
            IoFileRedirectTarget::Filename(word) => self.fields(&word.value, world)?,
            IoFileRedirectTarget::ProcessSubstitution(_, subshell) => vec![self.process_substitution(subshell, world)?],
            // `>&name` writes to a file unless the name is a descriptor.
            IoFileRedirectTarget::Duplicate(word) => {
                let is_file = |word: &Word| !word.text.chars().all(|letter| letter.is_ascii_digit() || letter == '-');
                self.fields(&word.value, world)?.into_iter().filter(is_file).collect()
            }
        })
    }

    /// Records a command, and follows whatever it runs in turn.
    pub(super) fn run(&mut self, words: Vec<Word>, literal: bool, world: &World) -> Result<Flow, Excess> {
        let unchanged = || Flow::either(vec![world.clone()]);
        let Some(first) = words.first() else { return Ok(unchanged()) };
        let size: usize = words.iter().map(|word| word.text.len() + world.cwd.text.len()).sum();
        self.spend(size + self.input.text.len())?;
        if first.pattern.is_some()
            || first.text.contains(super::expand::UNKNOWN_OR)
            || first.file_name().contains(super::UNKNOWN)
        {
            self.note(if first.downloaded { &PIPED_DOWNLOAD } else { &UNKNOWABLE });
        }
        let (input, captured) = (self.input.clone(), self.printed.is_some());
        let command = Command { words, input, literal, incidental: false, captured, accesses: Vec::new() };
        let index = self.found.commands.len();
        self.found.commands.push(command.clone());

        let mut flow = self.nested(|this| this.call_function(&command, world))?;
        if let Some(wrapped) = self.nested(|this| this.wrapper(&command, index, world))? {
            flow.add(wrapped);
            return Ok(flow);
        }
        self.found.commands[index].accesses = access::of_command(&command, world);
        flow.add(self.nested(|this| this.builtin(&command, world))?.unwrap_or_else(unchanged));
        self.nested(|this| this.interpreter(&command, index, world))?;
        let printed = output::of(self, &command, world);
        self.print(printed)?;
        Ok(flow)
    }

    fn call_function(&mut self, command: &Command, world: &World) -> Result<Flow, Excess> {
        let name = &command.words[0].text;
        let Some(function) = self.functions.get_mut(name) else { return Ok(Flow::default()) };
        function.called = true;
        let body = function.body.clone();
        if let Some((_, forks)) = self.calls.iter().find(|(caller, _)| Rc::ptr_eq(caller, &body)) {
            if self.forks > *forks {
                self.note(&FORK_BOMB);
            }
            return Ok(Flow::default());
        }
        self.calls.push((body.clone(), self.forks));
        let mut inside = world.clone();
        inside.arguments = Some(command.arguments().into());
        let mut after = self.function_body(&body, &inside)?.all();
        self.calls.pop();
        after.iter_mut().for_each(|after| after.arguments = world.arguments.clone());
        Ok(Flow::either(after))
    }
}
