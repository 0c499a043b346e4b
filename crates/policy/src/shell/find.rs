//! `find` and `fd`: what they would find, and what they would do with that.

use super::{Command, Excess, Word, walk::Walker, world::World};
use crate::{
    access::{Access, Touch},
    options::Options,
    wildcard::listed,
};

const BY_NAME: &str = "-name -iname";
/// Tests that leave only some of a tree, without saying which names.
const NARROWING: &str = "-path -ipath -wholename -regex -iregex -empty -size -newer -mtime -mmin -atime -ctime -lname";
const FD_OPTIONS: &str = "-etdEjS= --extension= --type= --max-depth= --exclude= --search-path=";

impl Walker {
    pub(super) fn find(&mut self, command: &Command, index: usize, world: &World) -> Result<(), Excess> {
        let leading =
            command.arguments().iter().take_while(|word| listed("-H -L -P -O1 -O2 -O3 --", &word.text)).count();
        let arguments = &command.arguments()[leading..];
        let is_root = |word: &&Word| !word.text.starts_with('-') && !listed("( !", &word.text);
        let (roots, expression) = arguments.split_at(arguments.iter().take_while(is_root).count());
        let roots = if roots.is_empty() { &[Word::new(".")] } else { roots };

        let names = names(expression);
        let mut found = Vec::new();
        for (root, name) in roots.iter().flat_map(|root| names.iter().map(move |name| (root, name))) {
            self.spend(root.text.len() + name.text.len() + world.cwd.text.len())?;
            let mut path = root.clone();
            path.push(&Word::new(if name.text.is_empty() { "" } else { "/" }));
            path.push(name);
            found.push(path);
        }

        let mut accesses: Vec<_> = roots.iter().map(|root| Access::new(world.absolute(root), Touch::Look)).collect();
        let mut words = expression.iter();
        while let Some(word) = words.next() {
            match word.text.as_str() {
                "-delete" => {
                    self.spend(found.iter().map(|path| path.text.len() + world.cwd.text.len()).sum())?;
                    accesses.extend(found.iter().map(|path| Access::tree(world.absolute(path), Touch::Delete)));
                }
                "-fprint" | "-fprint0" | "-fprintf" | "-fls" => {
                    accesses.extend(words.next().map(|file| Access::new(world.absolute(file), Touch::Write)));
                }
                "-exec" | "-execdir" | "-ok" | "-okdir" => {
                    let template: Vec<_> =
                        words.by_ref().take_while(|word| !listed("; +", &word.text)).cloned().collect();
                    found.iter().try_for_each(|path| self.run_on_tree(&template, path, world))?;
                }
                _ => {}
            }
        }
        self.found.commands[index].accesses = accesses;
        self.print(Word::new(found.iter().map(|path| format!("{}\n", path.text)).collect::<String>()))
    }

    pub(super) fn fd(&mut self, command: &Command, world: &World) -> Result<(), Excess> {
        let mut parts = command.arguments().split(starts_fd_command);
        let options = Options::new(FD_OPTIONS, parts.next().unwrap_or_default());
        let takes_all =
            options.operands.first().is_none_or(|pattern| pattern.text.chars().all(|letter| ".*^".contains(letter)));
        let name = if takes_all && !options.has("-e --extension") { Word::glob("/*") } else { Word::new("/…") };
        let here = Word::new(".");
        let mut roots: Vec<_> =
            options.operands.iter().copied().skip(1).chain(options.values("--search-path")).collect();
        roots.extend(roots.is_empty().then_some(&here));
        for part in parts {
            let mut template: Vec<_> = part.iter().take_while(|word| word.text != ";").cloned().collect();
            template.extend((!template.iter().any(|word| word.text.contains('{'))).then(|| Word::new("{}")));
            for root in &roots {
                let mut path = Word::clone(root);
                path.push(&name);
                self.run_on_tree(&template, &path, world)?;
            }
        }
        Ok(())
    }

    /// Whatever the command does to one path, it does throughout the tree.
    fn run_on_tree(&mut self, template: &[Word], path: &Word, world: &World) -> Result<(), Excess> {
        let (words, next) = (self.substitute(template, "{}", path)?, self.found.commands.len());
        self.run(words, false, world)?;
        let path = world.absolute(path);
        let inner = self.found.commands[next..].iter_mut().flat_map(|inner| &mut inner.accesses);
        inner.filter(|access| access.path == path).for_each(|access| access.tree = true);
        Ok(())
    }
}

pub(super) fn starts_fd_command(word: &Word) -> bool {
    listed("-x -X --exec --exec-batch", &word.text)
}

/// Patterns that stand for the names which an expression selects. An empty one is the root itself.
fn names(expression: &[Word]) -> Vec<Word> {
    let tests =
        expression.split(|word| listed("-delete -exec -execdir -ok -okdir", &word.text)).next().unwrap_or_default();
    let text = |at: Option<usize>| at.and_then(|at| tests.get(at)).map_or("", |word| &word.text);
    let selecting = |kinds| {
        let selects = move |&at: &usize| !listed("! -not", text(at.checked_sub(1))) && text(Some(at + 2)) != "-prune";
        (0..tests.len()).filter(move |&at| listed(kinds, text(Some(at)))).filter(selects)
    };
    let mut names: Vec<_> = selecting(BY_NAME).map(|at| Word::glob(text(Some(at + 1)))).collect();
    if names.is_empty() {
        names.push(match tests {
            _ if selecting(NARROWING).next().is_some() => Word::new("…"),
            [] => Word::default(),
            _ => Word::glob("*"),
        });
    }
    names
}
