//! Programs that run code which the line itself holds. Other languages are not parsed, but their strings are read.

use std::sync::LazyLock;

use regex::Regex;

use super::{Command, Excess, Word, walk::Walker, world::World};
use crate::{
    access::{self, Access, Touch},
    damage::{FORK_BOMB, PIPED_DOWNLOAD},
    options::Options,
    wildcard::listed,
};

const INTERPRETERS: &str = "python pypy node nodejs bun deno perl ruby php lua Rscript awk gawk mawk";
const STRING: &str = r#"(?:"([^"\n]*)"|'([^'\n]*)')"#;

static STRINGS: LazyLock<Regex> = LazyLock::new(|| Regex::new(STRING).expect("a valid expression"));
/// A call that runs or deletes what its first string names.
static CALLS: LazyLock<Regex> = LazyLock::new(|| {
    let names = "system|popen|execSync|shell_exec|getoutput|check_output|check_call|subprocess.run|rmtree|rmSync|rm_rf";
    let home = r"(?:(?-u:[\w.])*expanduser\()?";
    Regex::new(&format!(r"({names})[ (]*{home}{STRING}")).expect("a valid expression")
});
/// A call that writes to what its first string names.
static WRITES: LazyLock<Regex> = LazyLock::new(|| {
    let calls = format!(r#"open\({STRING}, *["'][wax]|(?:write|append)File(?:Sync)?\({STRING}"#);
    Regex::new(&calls).expect("a valid expression")
});

impl Walker {
    pub(super) fn interpreter(&mut self, command: &Command, index: usize, world: &World) -> Result<(), Excess> {
        let language = command.program().trim_end_matches(|letter: char| letter.is_ascii_digit() || letter == '.');
        if command.program() == "git" {
            return self.git_snippets(command, world);
        }
        if !listed(INTERPRETERS, language) {
            // A script that the line has just written or fetched.
            let written = command.words[0].text.contains('/').then(|| self.content(&command.words[0], world)).flatten();
            let is_shell =
                |text: &str| !text.starts_with("#!") || text.lines().next().is_some_and(|line| line.ends_with("sh"));
            let script = written.filter(|script| script.downloaded || script.is_known() && is_shell(&script.text));
            return script.map_or(Ok(()), |script| self.script(&script, world).map(drop));
        }
        let is_python = listed("python pypy", language);
        let described = if is_python { "-cmWX=" } else { "-eEprFvf= --eval= --print=" };
        let arguments = command.arguments();
        if is_python && let Some(module) = arguments.iter().take(3).position(|word| word.text == "-m") {
            let next = self.found.commands.len();
            self.found.commands[index].accesses.clear();
            self.run(arguments[module + 1..].to_vec(), command.literal, world)?;
            self.found.commands.iter_mut().skip(next).take(1).for_each(|module| module.incidental = true);
            return Ok(());
        }
        let options = Options::leading(described, arguments);
        let code = match (options.values("-c -e -E -p -r --eval --print").last(), options.rest.first()) {
            (Some(code), _) => Some(code.clone()),
            (_, Some(program)) if language.ends_with("awk") => Some(program.clone()),
            (_, Some(file)) => self.content(file, world),
            (_, None) => Some(command.input.clone()),
        };
        let Some(code) = code else { return Ok(()) };
        if code.downloaded {
            self.note(&PIPED_DOWNLOAD);
        }
        self.spend(code.text.len())?;
        let string =
            |found: &regex::Captures<'_>| Word::new(found.iter().flatten().last().map_or("", |string| string.as_str()));
        let paths = STRINGS.captures_iter(&code.text).map(|found| string(&found));
        for word in paths.filter(|word| word.text.contains('/') || word.text == ".env") {
            self.spend(world.cwd.text.len())?;
            self.found.commands[index].accesses.extend(access::mentions([&word], world));
        }
        for call in WRITES.captures_iter(&code.text) {
            self.spend(world.cwd.text.len())?;
            self.found.commands[index].accesses.push(Access::new(world.absolute(&string(&call)), Touch::Write));
        }
        if code.text.contains("fork while fork") {
            self.note(&FORK_BOMB);
        }
        for call in CALLS.captures_iter(&code.text) {
            if call[1].starts_with("rm") {
                self.found.commands[index]
                    .accesses
                    .push(Access::tree(world.absolute(&world.with_home(&string(&call))), Touch::Delete));
            } else {
                self.script(&string(&call), world)?;
            }
        }
        Ok(())
    }

    /// Settings and flags of git whose values are shell lines.
    fn git_snippets(&mut self, command: &Command, world: &World) -> Result<(), Excess> {
        let global = Options::leading(crate::programs::GIT_OPTIONS, command.arguments());
        for setting in global.values("-c") {
            let Some((key, value)) = setting.text.split_once('=') else { continue };
            let runs = ["pager", "editor", "command", "fsmonitor", "external"]
                .iter()
                .any(|end| key.to_lowercase().ends_with(end));
            match value.strip_prefix('!') {
                Some(line) => drop(self.script(&setting.with_text(line), world)?),
                None if runs => drop(self.script(&setting.with_text(value), world)?),
                None if key.starts_with("alias.") => {
                    drop(self.script(&setting.with_text(format!("git {value}")), world)?)
                }
                None => {}
            }
        }
        if let [subcommand, arguments @ ..] = global.rest
            && subcommand.text == "rebase"
        {
            for line in Options::new("-x= --exec=", arguments).values("-x --exec") {
                self.script(line, world)?;
            }
        }
        Ok(())
    }
}
