//! Programs that run the command which follows their own arguments.

use super::{
    Command, Excess, Word, find,
    scan::parameter_name,
    walk::Walker,
    world::{self, Flow, World},
};
use crate::{access, damage::UNKNOWABLE, options::Options, wildcard::listed};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    /// It changes nothing that matters, so a rule for the inner command covers both.
    Transparent,
    /// It finds a project's tool, so a rule for the whole covers the inner command.
    Launcher,
    /// Each needs a rule of its own.
    Separate,
    /// The same, and its words are joined into a shell line.
    Line,
    /// A line that runs on another machine.
    Remote,
}

struct Wrapper {
    /// Programs, and the subcommands that make them wrappers.
    names: (&'static str, &'static str),
    options: &'static str,
    /// How many operands of its own come before the command.
    operands: usize,
    kind: Kind,
}

const fn wrapper(names: (&'static str, &'static str), options: &'static str, operands: usize, kind: Kind) -> Wrapper {
    Wrapper { names, options, operands, kind }
}

const CONTAINER_OPTIONS: &str = "-euwvphlm= --env= --env-file= --user= --workdir= --volume= --mount= --name= \
    --publish= --net= --network= --entrypoint= --platform= --label= --memory= --cpus= --add-host=";
const WRAPPERS: &[Wrapper] = &[
    wrapper(("command builtin nohup", ""), "", 0, Kind::Transparent),
    wrapper(("timeout", ""), "-v -ks= --kill-after= --signal= --preserve-status --foreground", 1, Kind::Transparent),
    wrapper(("time", ""), "-pv -f= -o> --format= --output>", 0, Kind::Transparent),
    wrapper(("nice", ""), "-0123456789 -n= --adjustment=", 0, Kind::Transparent),
    wrapper(("stdbuf", ""), "-ioe= --input= --output= --error=", 0, Kind::Transparent),
    wrapper(("env cross-env", ""), "-uCSa= --unset= --chdir= --split-string= --argv0=", 0, Kind::Separate),
    wrapper(("exec", ""), "-a=", 0, Kind::Separate),
    wrapper(("sudo doas pkexec run0", ""), "-ughpCDrtTUR= --user= --group= --chdir= --prompt=", 0, Kind::Separate),
    wrapper(("setsid busybox toybox unbuffer fakeroot caffeinate chronic valgrind", ""), "", 0, Kind::Separate),
    wrapper(("ionice", ""), "-cnp= --class= --classdata=", 0, Kind::Separate),
    wrapper(("chrt taskset chroot setarch", ""), "", 1, Kind::Separate),
    wrapper(("flock", ""), "-wEc= --timeout= --command=", 1, Kind::Separate),
    wrapper(("strace ltrace", ""), "-epsuEPabIX= -o>", 0, Kind::Separate),
    wrapper(("unshare nsenter prlimit setpriv systemd-run", ""), "-tSG= --target=", 0, Kind::Separate),
    wrapper(("xvfb-run dotenv", ""), "-nsefp=", 0, Kind::Separate),
    wrapper(("su runuser script sg nix-shell", ""), "-csgGuw= --command= --shell= --run=", 0, Kind::Separate),
    wrapper(("direnv aws-vault rustup", "exec run"), "-d= --duration= --region=", 1, Kind::Separate),
    wrapper(("op doppler dotenvx infisical railway", "run"), "-pcef= --env-file= --env=", 0, Kind::Separate),
    wrapper(("entr", ""), "", 0, Kind::Separate),
    wrapper(("watchexec", ""), "-ewif= --exts= --watch= --ignore=", 0, Kind::Line),
    wrapper(("docker podman nerdctl docker-compose", "exec run"), CONTAINER_OPTIONS, 1, Kind::Separate),
    wrapper(("kubectl oc", "exec"), "-cn= --container= --namespace= --context=", 1, Kind::Separate),
    wrapper(("git", "bisect"), "", 1, Kind::Separate),
    wrapper(("npx pnpx bunx uvx", ""), "-pc= --package= --call= --from= --with=", 0, Kind::Launcher),
    wrapper(("npm pnpm yarn bun bundle mise asdf", "exec dlx x"), "-pc= --package= --call=", 0, Kind::Launcher),
    wrapper(("uv poetry pipenv pipx pdm hatch conda", "run"), "-np= --with= --python= --env-file=", 0, Kind::Launcher),
    wrapper(("watch", ""), "-n= --interval=", 0, Kind::Line),
    wrapper(("git", "submodule"), "", 1, Kind::Line),
    wrapper(("tmux", "new new-session new-window split-window send-keys run-shell"), "-stncxyle=", 0, Kind::Line),
    wrapper(("ssh", ""), "-BbDEeFIiJLlmOoPpQRSWw=", 1, Kind::Remote),
];
const SHELLS: &str = "sh bash dash zsh ksh ash mksh fish csh tcsh rbash";

impl Walker {
    /// Nothing if the command is no wrapper. `index` is where it was recorded.
    pub(super) fn wrapper(&mut self, command: &Command, index: usize, world: &World) -> Result<Option<Flow>, Excess> {
        match command.program() {
            program if listed(SHELLS, program) => self.shell(command, index, world)?,
            "find" => self.find(command, index, world)?,
            "fd" | "fdfind" if command.arguments().iter().any(find::starts_fd_command) => self.fd(command, world)?,
            "xargs" | "parallel" => self.xargs(command, index, world)?,
            _ => return self.listed_wrapper(command, index, world),
        }
        Ok(Some(Flow::either(vec![world.clone()])))
    }

    fn listed_wrapper(&mut self, command: &Command, index: usize, world: &World) -> Result<Option<Flow>, Excess> {
        let program = command.program();
        let Some((wrapper, arguments)) =
            WRAPPERS.iter().find_map(|wrapper| Some((wrapper, wrapper.arguments(command)?)))
        else {
            return Ok(None);
        };
        let options = Options::leading(wrapper.options, arguments);
        if program == "command" && options.has("-v -V") || program == "git" && !runs_a_command(options.rest) {
            return Ok(None);
        }
        // Some take flags after their operand too.
        let later = Options::leading(wrapper.options, options.rest.get(wrapper.operands..).unwrap_or_default());
        if options.is_ambiguous || later.is_ambiguous {
            self.note(&UNKNOWABLE);
        }
        let mut inner = world.clone();
        if listed("env sudo", program) {
            let chdir = if program == "env" { "-C --chdir" } else { "-D --chdir" };
            inner = options.values(chdir).fold(inner, |inner, directory| inner.enter(directory));
        }
        let mut words = later.rest;
        while let [first, rest @ ..] = words
            && !matches!(wrapper.kind, Kind::Line | Kind::Remote)
            && let name = parameter_name(&first.text)
            && (first.text[name.len()..].starts_with('=') || first.text == "-")
        {
            self.found.redefines = true;
            inner.set(name, first.tail(first.text.len().min(name.len() + 1)));
            words = rest;
        }

        let recorded = &mut self.found.commands[index];
        recorded.accesses = access::of_flags(&options, world);
        recorded.accesses.extend(access::mentions(options.values("-v --volume --mount"), world));
        let is_plain =
            options.are_known() && later.flags.is_empty() && recorded.accesses.is_empty() && is_system(command);
        recorded.incidental = wrapper.kind == Kind::Transparent && is_plain && !words.is_empty();

        let line_flags = match program {
            "env" => "-S --split-string",
            _ if listed("flock su runuser script sg nix-shell npx npm pnpm", program) => "-c --command --call --run",
            _ => "",
        };
        let anywhere = Options::new(wrapper.options, arguments);
        let flagged = if listed("su runuser script sg nix-shell", program) { &anywhere } else { &later };
        if let Some(line) = options.values(line_flags).chain(flagged.values(line_flags)).next() {
            self.script(&Word::joined([line].into_iter().chain(words.iter().filter(|_| program == "env"))), &inner)?;
            return Ok(Some(Flow::either(vec![world.clone()])));
        }
        match wrapper.kind {
            Kind::Remote => {
                inner.cwd = world::unknown_directory().into();
                let line = if words.is_empty() { command.input.clone() } else { Word::joined(words) };
                if line.is_known() || !words.is_empty() {
                    self.script(&line, &inner)?;
                }
            }
            Kind::Line => drop(self.script(&Word::joined(words), &inner)?),
            _ if listed("command builtin", program) => {
                return self.run(words.to_vec(), command.literal, &inner).map(Some);
            }
            _ => {
                let next = self.found.commands.len();
                self.run(words.to_vec(), command.literal, &inner)?;
                if let Some(launched) = self.found.commands.get_mut(next) {
                    launched.incidental |= wrapper.kind == Kind::Launcher;
                }
            }
        }
        Ok(Some(Flow::either(vec![world.clone()])))
    }

    fn shell(&mut self, command: &Command, index: usize, world: &World) -> Result<(), Excess> {
        let plus_as_minus = |word: &Word| match word.text.strip_prefix('+') {
            Some(letters) => word.with_text(format!("-{letters}")),
            None => word.clone(),
        };
        let arguments: Vec<_> = command.arguments().iter().map(plus_as_minus).collect();
        let options = Options::leading("-cleuxv -oO= --login --noprofile --norc --rcfile< --init-file<", &arguments);
        let mut inner = world.clone();
        inner.exits_on_error = false;
        let mut accesses = access::of_flags(&options, world);
        let script = match options.rest {
            [script, rest @ ..] if options.has("-c --command") => {
                inner.arguments = Some(rest.get(1..).unwrap_or_default().into());
                let is_plain = options.are_known() && accesses.is_empty() && !options.has("-O");
                let is_bash = listed("sh bash dash", command.program()) && is_system(command);
                self.found.commands[index].incidental = is_plain && is_bash && command.literal;
                Some(script.clone())
            }
            [file, rest @ ..] if !options.has("-s") => {
                inner.arguments = Some(rest.into());
                accesses.extend(access::mentions(options.rest, world));
                self.content(file, world).filter(|_| !options.has("-n"))
            }
            _ if options.has("--version --help") => None,
            _ => Some(command.input.clone()),
        };
        self.found.commands[index].accesses = accesses;
        match script {
            Some(script) => self.script(&script, &inner).map(drop),
            None => self.print(Word::unknown()),
        }
    }

    fn xargs(&mut self, command: &Command, index: usize, world: &World) -> Result<(), Excess> {
        let described = "-IdELnPsj= -a< --max-args= --max-procs= --delimiter= --jobs= --arg-file<";
        let options = Options::leading(described, command.arguments());
        if options.is_ambiguous {
            self.note(&UNKNOWABLE);
        }
        self.found.commands[index].accesses = access::of_flags(&options, world);
        let mut groups = options.rest.split(|word| word.text == ":::");
        let template = groups.next().unwrap_or_default();
        let mut items: Vec<Word> = groups.flatten().cloned().collect();
        if items.is_empty() {
            let input = if options.has("-a --arg-file") { &Word::unknown() } else { &command.input };
            let separators = options.values("-d --delimiter").next().map_or("", |word| &word.text);
            let texts = input.text.split(|letter: char| letter.is_whitespace() || separators.contains(letter));
            let item = |text: &str| Word { downloaded: input.downloaded, ..Word::glob(&text.replace(['\'', '"'], "")) };
            items.extend(texts.filter(|text| !text.is_empty()).map(item));
        }
        let is_parallel = command.program() == "parallel";
        let has_braces = template.iter().any(|word| word.text.contains("{}"));
        let by_default = (has_braces && (is_parallel || options.has("-i --replace"))).then_some("{}");
        let commands = match options.values("-I").next().map(|word| &*word.text).or(by_default) {
            // Each line is one argument here, so the whole input is tried too.
            Some(placeholder) if !placeholder.is_empty() => {
                let lines = command.input.text.lines().filter(|line| line.contains(' '));
                items.extend(lines.map(|line| command.input.with_text(line)));
                items.iter().map(|item| self.substitute(template, placeholder, item)).collect::<Result<_, _>>()?
            }
            _ if template.is_empty() && !is_parallel => return self.print(command.input.clone()),
            _ => vec![[template, &items].concat()],
        };
        for words in commands {
            if is_parallel {
                self.script(&Word::joined(&words), world)?
            } else {
                self.run(words, false, world)?
            };
        }
        Ok(())
    }

    /// Puts `item` wherever the words of `template` have `placeholder`.
    pub(super) fn substitute(
        &mut self,
        template: &[Word],
        placeholder: &str,
        item: &Word,
    ) -> Result<Vec<Word>, Excess> {
        let mut words = Vec::new();
        for word in template {
            let mut parts = word.text.split(placeholder);
            let mut filled = word.with_text(parts.next().unwrap_or_default());
            for part in parts {
                self.spend(item.text.len())?;
                filled.push(item);
                filled.push(&Word::new(part));
            }
            self.spend(word.text.len())?;
            words.push(if word.text.contains(placeholder) { filled } else { word.clone() });
        }
        Ok(words)
    }
}

impl Wrapper {
    /// What follows its name, if `command` is this wrapper.
    fn arguments<'a>(&self, command: &'a Command) -> Option<&'a [Word]> {
        let (programs, subcommands) = self.names;
        let mut arguments = listed(programs, command.program()).then(|| command.arguments())?;
        if subcommands.is_empty() {
            return Some(arguments);
        }
        loop {
            let global = "-Ccnfp= --context= --namespace= --file= --filter=";
            let (subcommand, rest) = Options::leading(global, arguments).rest.split_first()?;
            if !listed("compose container", &subcommand.text) {
                return listed(subcommands, &subcommand.text).then_some(rest);
            }
            arguments = rest;
        }
    }
}

fn runs_a_command(git_arguments: &[Word]) -> bool {
    git_arguments.first().is_some_and(|action| listed("run foreach", &action.text))
}

/// Whether the program is the system's own, and not one of that name in some other directory.
fn is_system(command: &Command) -> bool {
    matches!(command.words[0].text.strip_suffix(command.program()), Some("" | "/bin/" | "/usr/bin/"))
}
