//! Follows a parsed line through every branch.

use std::{collections::HashMap, mem, path::Path, rc::Rc};

use brush_parser::ast::{
    self, AndOr, CompoundCommand, CompoundList, ExtendedTestExpr, SeparatorOperator, SourceLocation,
};

use super::{
    Excess, Script, UNKNOWN, Word,
    scan::Quoting,
    syntax,
    world::{self, Flow, World, Worlds},
};
use crate::damage::{Hazard, PIPED_DOWNLOAD, UNKNOWABLE, UNPARSED};

/// All the text that one line may have parsed and expanded, which loops and nesting multiply.
const MAX_WORK: usize = 1 << 20;
/// What any step counts for, besides its text.
const STEP_WORK: usize = 64;
/// Of compound commands, substitutions and wrappers inside each other.
const MAX_DEPTH: usize = 40;
/// Of a line that cannot be parsed, this many first lines are still tried, since the shell would run them.
const MAX_SALVAGED_LINES: usize = 32;

pub struct Function {
    pub body: Rc<ast::FunctionBody>,
    pub called: bool,
}

#[derive(Default)]
pub struct Walker {
    pub found: Script,
    pub input: Word,
    /// What each command so far has printed, while a pipe, a substitution or a file takes it.
    pub printed: Option<Vec<Word>>,
    /// What the line itself has put into files, by their absolute paths.
    pub files: HashMap<String, Word>,
    pub functions: HashMap<String, Function>,
    /// The functions being followed, each with the count of `forks` at its call.
    pub calls: Vec<(Rc<ast::FunctionBody>, usize)>,
    /// How many pipelines and background jobs enclose the present command.
    pub forks: usize,
    /// Counts variables and substitutions, so that a command can tell whether it had any.
    pub expansions: usize,
    depth: usize,
    work: usize,
}

impl Walker {
    pub fn analyse(line: &str, cwd: Option<&Path>, home: &Path) -> Result<Script, Excess> {
        let world = World::new(cwd, home);
        let mut walker = Self { input: Word::unknown(), ..Self::default() };
        walker.script(&Word::new(line), &world)?;
        // Something that is not followed here may still call them.
        while let Some(function) = walker.functions.values_mut().find(|function| !function.called) {
            function.called = true;
            let body = function.body.clone();
            walker.function_body(&body, &world)?;
        }
        Ok(walker.found)
    }

    pub fn note(&mut self, hazard: &'static Hazard) {
        self.found.hazards.push(hazard);
    }

    pub fn spend(&mut self, bytes: usize) -> Result<(), Excess> {
        self.work += bytes + STEP_WORK;
        if self.work > MAX_WORK { Err(Excess) } else { Ok(()) }
    }

    pub fn nested<T>(&mut self, walk: impl FnOnce(&mut Self) -> Result<T, Excess>) -> Result<T, Excess> {
        if self.depth == MAX_DEPTH {
            return Err(Excess);
        }
        self.depth += 1;
        let result = syntax::on_deep_stack(0, || walk(self));
        self.depth -= 1;
        result
    }

    /// What `walk` prints. Only one command's output is certain: of several, any may have been skipped.
    pub fn capture<T>(&mut self, walk: impl FnOnce(&mut Self) -> Result<T, Excess>) -> Result<Word, Excess> {
        let outer = self.printed.replace(Vec::new());
        walk(self)?;
        let parts = mem::replace(&mut self.printed, outer).unwrap_or_default();
        let mut whole = Word::new(if parts.len() == 1 { String::new() } else { format!("{UNKNOWN}\n") });
        parts.iter().for_each(|part| whole.push(part));
        Ok(whole)
    }

    pub fn print(&mut self, text: Word) -> Result<(), Excess> {
        self.spend(text.text.len())?;
        self.printed.iter_mut().for_each(|printed| printed.push(text.clone()));
        Ok(())
    }

    /// Follows text that a shell runs.
    pub fn script(&mut self, text: &Word, world: &World) -> Result<Flow, Excess> {
        self.spend(text.text.len())?;
        if text.downloaded || !text.is_known() {
            self.note(if text.downloaded { &PIPED_DOWNLOAD } else { &UNKNOWABLE });
        }
        let mut lists = Vec::new();
        if let Some(program) = syntax::parse(&text.text)? {
            lists = program.complete_commands;
        } else {
            self.note(&UNPARSED);
            for line in text.text.lines().take(MAX_SALVAGED_LINES) {
                let Some(program) = syntax::parse(line)? else { break };
                lists.extend(program.complete_commands);
            }
        }
        let whole = CompoundList(lists.into_iter().flat_map(|list| list.0).collect());
        self.list(&whole, vec![world.clone()])
    }

    pub fn list(&mut self, list: &CompoundList, worlds: Worlds) -> Result<Flow, Excess> {
        self.nested(|this| {
            let mut flow = Flow::either(worlds);
            let mut ends_on_error = false;
            for ast::CompoundListItem(commands, separator) in &list.0 {
                // `set -e` is suspended in conditions, so it is believed only at the top of the line.
                flow.failed.retain(|world| !(ends_on_error && world.exits_on_error && this.depth == 1));
                let before = flow.all();
                let forks = usize::from(matches!(separator, SeparatorOperator::Async));
                this.forks += forks;
                flow = this.and_or(commands, before.clone())?;
                this.forks -= forks;
                ends_on_error = commands.additional.is_empty() && !commands.first.bang;
                if forks > 0 {
                    flow = Flow::either(before);
                }
            }
            Ok(flow)
        })
    }

    fn and_or(&mut self, commands: &ast::AndOrList, worlds: Worlds) -> Result<Flow, Excess> {
        let mut flow = self.pipeline(&commands.first, worlds)?;
        for next in &commands.additional {
            let after = match next {
                AndOr::And(pipeline) => self.pipeline(pipeline, mem::take(&mut flow.succeeded))?,
                AndOr::Or(pipeline) => {
                    let after = self.pipeline(pipeline, mem::take(&mut flow.failed))?;
                    // This is how `cd a || exit` makes sure of the directory.
                    let is_last = std::ptr::eq(next, &commands.additional[commands.additional.len() - 1]);
                    if is_last && exits(pipeline) && self.functions.is_empty() { Flow::default() } else { after }
                }
            };
            flow.add(after);
        }
        Ok(flow)
    }

    fn pipeline(&mut self, pipeline: &ast::Pipeline, worlds: Worlds) -> Result<Flow, Excess> {
        let mut flow = Flow::default();
        for world in worlds {
            flow.add(match &pipeline.seq[..] {
                [] => Flow::either(vec![world]),
                [only] => self.command(only, &world)?,
                [earlier @ .., last] => {
                    let outer = self.input.clone();
                    self.forks += 1;
                    for command in earlier {
                        let downloaded = self.input.downloaded;
                        self.input = self.capture(|this| this.command(command, &world))?;
                        self.input.downloaded |= downloaded;
                    }
                    self.command(last, &world)?;
                    self.forks -= 1;
                    self.input = outer;
                    Flow::either(vec![world])
                }
            });
        }
        Ok(if pipeline.bang { Flow { succeeded: flow.failed, failed: flow.succeeded } } else { flow })
    }

    fn command(&mut self, command: &ast::Command, world: &World) -> Result<Flow, Excess> {
        self.spend(self.input.text.len())?;
        match command {
            ast::Command::Simple(simple) => self.simple(simple, world),
            ast::Command::Compound(compound, redirects) => {
                self.redirected(redirects.iter().flat_map(|list| &list.0), world, |this| this.compound(compound, world))
            }
            ast::Command::Function(definition) => {
                self.found.redefines = true;
                self.spend(definition.location().map_or(0, |span| span.length()))?;
                let function = Function { body: definition.body.clone().into(), called: false };
                match self.functions.insert(definition.fname.value.clone(), function) {
                    // Either definition may be the one that stands.
                    Some(earlier) if !earlier.called => drop(self.function_body(&earlier.body, world)?),
                    _ => {}
                }
                Ok(Flow::either(vec![world.clone()]))
            }
            ast::Command::ExtendedTest(test, redirects) => {
                self.redirected(redirects.iter().flat_map(|list| &list.0), world, |this| this.test(&test.expr, world))
            }
        }
    }

    pub fn function_body(&mut self, body: &ast::FunctionBody, world: &World) -> Result<Flow, Excess> {
        self.redirected(body.1.iter().flat_map(|list| &list.0), world, |this| this.compound(&body.0, world))
    }

    fn test(&mut self, test: &ExtendedTestExpr, world: &World) -> Result<Flow, Excess> {
        self.found.redefines = true;
        let (mut open, mut words) = (vec![test], Vec::new());
        while let Some(test) = open.pop() {
            match test {
                ExtendedTestExpr::And(left, right) | ExtendedTestExpr::Or(left, right) => open.extend([&**left, right]),
                ExtendedTestExpr::Not(inner) | ExtendedTestExpr::Parenthesized(inner) => open.push(inner),
                ExtendedTestExpr::UnaryTest(_, word) => words.push(word),
                ExtendedTestExpr::BinaryTest(_, left, right) => words.extend([left, right]),
            }
        }
        for word in words {
            let value = self.value(&word.value, Quoting::None, world)?;
            self.check_for_index(&value);
        }
        Ok(Flow::either(vec![world.clone()]))
    }

    fn compound(&mut self, compound: &CompoundCommand, world: &World) -> Result<Flow, Excess> {
        let mut worlds = vec![world.clone()];
        match compound {
            CompoundCommand::BraceGroup(group) => return self.list(&group.list, worlds),
            CompoundCommand::Subshell(subshell) => drop(self.list(&subshell.list, worlds.clone())?),
            CompoundCommand::Coprocess(coprocess) => drop(self.nested(|this| this.command(&coprocess.body, world))?),
            CompoundCommand::Arithmetic(command) => self.arithmetic(&command.expr.value, world)?,
            CompoundCommand::IfClause(clause) => {
                let later = clause.elses.iter().flatten().map(|branch| (branch.condition.as_ref(), &branch.body));
                let mut untaken = mem::take(&mut worlds);
                for (condition, body) in [(Some(&clause.condition), &clause.then)].into_iter().chain(later) {
                    let tested = match condition {
                        Some(condition) => self.list(condition, untaken)?,
                        None => Flow { succeeded: untaken, failed: Vec::new() },
                    };
                    world::add(&mut worlds, self.list(body, tested.succeeded)?.all());
                    untaken = tested.failed;
                }
                world::add(&mut worlds, untaken);
            }
            CompoundCommand::CaseClause(clause) => {
                for word in clause.cases.iter().flat_map(|case| &case.patterns).chain([&clause.value]) {
                    self.value(&word.value, Quoting::None, world)?;
                }
                for body in clause.cases.iter().filter_map(|case| case.cmd.as_ref()) {
                    let after = self.list(body, worlds.clone())?;
                    world::add(&mut worlds, after.all());
                }
            }
            CompoundCommand::WhileClause(clause) | CompoundCommand::UntilClause(clause) => {
                worlds = self.repeat(worlds, |this, worlds| {
                    let tested = this.list(&clause.0, worlds)?.all();
                    this.list(&clause.1.list, tested)
                })?;
            }
            CompoundCommand::ArithmeticForClause(clause) => {
                for expression in [&clause.initializer, &clause.condition, &clause.updater].into_iter().flatten() {
                    self.arithmetic(&expression.value, world)?;
                }
                worlds = self.repeat(worlds, |this, worlds| this.list(&clause.body.list, worlds))?;
            }
            CompoundCommand::ForClause(clause) => {
                self.found.redefines = true;
                let mut values = Vec::new();
                for written in clause.values.iter().flatten().map(|word| &*word.value) {
                    values.extend(self.fields(written, world)?);
                }
                if values.is_empty() {
                    values = self.fields("\"$@\"", world)?;
                }
                let mut after = worlds.clone();
                for value in values {
                    let with_value = |mut world: World| {
                        world.set(&clause.variable_name, value.clone());
                        world
                    };
                    let mut start = Vec::new();
                    world::add(&mut start, after.into_iter().chain([world.clone()]).map(with_value));
                    after = self.list(&clause.body.list, start)?.all();
                }
                world::add(&mut worlds, after);
            }
        }
        Ok(Flow::either(worlds))
    }

    /// Follows a loop twice if its first round changes anything, the second time with those changes unknown.
    fn repeat(
        &mut self,
        mut worlds: Worlds,
        round: impl Fn(&mut Self, Worlds) -> Result<Flow, Excess>,
    ) -> Result<Worlds, Excess> {
        let mut after = round(self, worlds.clone())?.all();
        if let Some(merged) = after.iter().chain(&worlds).cloned().reduce(|merged, world| merged.merged(&world))
            && !worlds.contains(&merged)
        {
            world::add(&mut after, round(self, vec![merged])?.all());
        }
        world::add(&mut worlds, after);
        Ok(worlds)
    }
}

fn exits(pipeline: &ast::Pipeline) -> bool {
    match &pipeline.seq[..] {
        [ast::Command::Simple(command)] => command.word_or_name.as_ref().is_some_and(|name| name.value == "exit"),
        [ast::Command::Compound(CompoundCommand::BraceGroup(group), None)] => matches!(
            group.list.0.last(),
            Some(ast::CompoundListItem(last, SeparatorOperator::Sequence)) if exits(&last.first)
        ),
        _ => false,
    }
}
