//! The paths that a command names, and what it does to them.

use std::rc::Rc;

use crate::{
    options::{Kind, Options},
    programs::{self, GIT_OPTIONS, Operands},
    search::Search,
    shell::{Command, UNKNOWN, Word, World},
    wildcard::listed,
};

/// As in the kernel.
const MAX_PATH_BYTES: usize = 4096;
/// Flags whose value is a secret that a program uses without showing it, or a name that it leaves out.
const UNSHOWN: [&str; 6] = ["env-file", "kubeconfig", "identity", "key-file", "exclude", "ignore"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Touch {
    /// Names and sizes, but no content.
    Look,
    /// An argument of an unknown program, which may be a file that it reads.
    Mention,
    Read,
    Write,
    /// Its owner or mode.
    Change,
    Delete,
    Move,
}

#[derive(Clone, Debug)]
pub struct Access {
    /// Absolute.
    pub path: Word,
    pub touch: Touch,
    /// It reaches all that lies below the path.
    pub tree: bool,
    /// A mention with neither a slash nor a dot, which is more likely a subcommand than a file.
    pub is_bare_word: bool,
    /// Which files of the tree a search leaves out.
    pub search: Option<Rc<Search>>,
}

impl Access {
    pub fn new(path: Word, touch: Touch) -> Self {
        Self { path, touch, tree: false, is_bare_word: false, search: None }
    }

    pub fn tree(path: Word, touch: Touch) -> Self {
        Self { tree: true, ..Self::new(path, touch) }
    }
}

impl Touch {
    pub fn reveals(self) -> bool {
        matches!(self, Self::Mention | Self::Read | Self::Move)
    }

    pub fn alters(self) -> bool {
        !matches!(self, Self::Look | Self::Mention | Self::Read)
    }

    pub fn removes(self) -> bool {
        matches!(self, Self::Delete | Self::Move)
    }
}

pub fn of_command(command: &Command, world: &World) -> Vec<Access> {
    let (name, arguments) = (command.program(), command.arguments());
    let Some(program) = programs::find(name) else {
        return match name {
            "git" => git(arguments, world),
            "openssl" => {
                let inputs: Vec<_> =
                    arguments.windows(2).filter(|pair| pair[0].text == "-in").map(|pair| &pair[1]).collect();
                [each(&inputs, Touch::Read, false, world), mentions(arguments, world)].concat()
            }
            "dd" => dd(arguments, world),
            "tar" | "zip" => archive(name, arguments, world),
            "patch" => {
                let options = Options::new("-pdBDFVYz= -i< -or> --input< --output> --strip=", arguments);
                let patched = each(options.operands.get(..1).unwrap_or_default(), Touch::Write, false, world);
                [patched, of_flags(&options, world), mentions(arguments, world)].concat()
            }
            "perl" | "ruby" if Options::leading("-eE=", arguments).has("-i") => {
                each(&Options::leading("-eE=", arguments).rest.iter().collect::<Vec<_>>(), Touch::Write, false, world)
            }
            _ => mentions(arguments, world),
        };
    };
    let options = Options::new(program.options, arguments);
    let mut accesses = of_flags(&options, world);
    let tree = options.has("-r -R --recursive") || listed("rimraf trash diff", name);
    let here = Word::new(".");
    let operands = &options.operands[..];
    accesses.extend(match program.operands {
        Operands::Text => Vec::new(),
        Operands::All(Touch::Mention) => {
            let data = options.values("-d -F").filter(|_| name == "curl");
            let attached = options.flags.iter().filter(|flag| flag.kind == Kind::Unknown).flat_map(|flag| &flag.value);
            mentions(operands.iter().copied().chain(data).chain(attached), world)
        }
        // Its second operand is written, and a pattern may become two.
        Operands::All(_) if name == "uniq" && (operands.len() > 1 || operands.iter().any(|w| w.pattern.is_some())) => [
            each(operands, Touch::Read, false, world),
            each(&operands[operands.len() - 1..], Touch::Write, false, world),
        ]
        .concat(),
        Operands::All(Touch::Look) if name == "cd" && operands.iter().all(|word| word.text == "-") => {
            vec![Access::new(world.absolute(&Word::unknown()), Touch::Look)]
        }
        Operands::All(touch) => each(operands, touch, tree && (touch == Touch::Delete || name == "diff"), world),
        Operands::Listed if operands.is_empty() => each(&[&here], Touch::Look, false, world),
        Operands::Listed => each(operands, Touch::Look, false, world),
        Operands::AfterFirst(Touch::Change) => {
            let has_mode = options.flags.iter().any(|flag| listed("-x -w -r --reference", &flag.name));
            each(
                operands.get(usize::from(!has_mode)..).unwrap_or_default(),
                Touch::Change,
                options.has("-R --recursive"),
                world,
            )
        }
        Operands::AfterFirst(_) => filtered(command, &options, world),
        Operands::Into(touch) => transfer(name, &options, touch, world),
    });
    accesses
}

fn each(paths: &[&Word], touch: Touch, tree: bool, world: &World) -> Vec<Access> {
    let is_file = |path: &&&Word| !path.text.is_empty() && (path.text != "-" || touch.alters());
    paths.iter().filter(is_file).map(|path| Access { tree, ..Access::new(world.absolute(path), touch) }).collect()
}

/// The files that flags such as `-o FILE` name.
pub fn of_flags(options: &Options<'_>, world: &World) -> Vec<Access> {
    let access = |flag: &crate::options::Flag| {
        let touch = match flag.kind {
            Kind::Input => Touch::Read,
            Kind::Output => Touch::Write,
            _ => return None,
        };
        let path = flag.value.as_ref().filter(|path| path.text != "-")?;
        Some(Access::new(world.absolute(&world.with_home(path)), touch))
    };
    options.flags.iter().filter_map(access).collect()
}

/// Whatever could be a path: whole arguments, and parts such as those of `--in=FILE`, `@FILE` and `FILE:/mount`.
pub fn mentions<'a>(words: impl IntoIterator<Item = &'a Word>, world: &World) -> Vec<Access> {
    let (mut accesses, mut is_unshown_value) = (Vec::new(), false);
    for word in words {
        let (flag, attached) = word.text.split_once('=').map_or((&*word.text, false), |(flag, _)| (flag, true));
        let is_unshown = flag.starts_with("--") && UNSHOWN.iter().any(|name| flag.ends_with(name));
        let text = word.text.strip_prefix("file://").unwrap_or(&word.text);
        let is_prose = text.contains(char::is_whitespace) && !text.starts_with(['/', '.']);
        let is_skipped = std::mem::replace(&mut is_unshown_value, is_unshown && !attached) || is_unshown;
        if is_skipped || is_prose || text.contains("://") || text.len() > MAX_PATH_BYTES {
            continue;
        }
        for part in text.split(['=', ':', ',', '@', '<', ';']) {
            // A short flag may have its value attached, as in `-I/usr/include`.
            let path = if part.starts_with('-') {
                part.get(2..).filter(|rest| rest.starts_with(['/', '~']))
            } else {
                Some(part)
            };
            let path = match path {
                None | Some("") => continue,
                Some(path) if path == word.text => world.with_home(word),
                Some(path) => world.with_home(&Word::new(path)),
            };
            let is_bare_word = !path.text.contains(['/', '.']);
            accesses.push(Access { is_bare_word, ..Access::new(world.absolute(&path), Touch::Mention) });
        }
    }
    accesses
}

/// For `grep`, `sed` and their like.
fn filtered(command: &Command, options: &Options<'_>, world: &World) -> Vec<Access> {
    let name = command.program();
    let lists_only = name == "rg" && options.flags.iter().any(|flag| flag.name == "--files");
    let has_pattern = options.values("-e -f --regexp --expression --file").next().is_some() || lists_only;
    let mut files = options.operands.get(usize::from(!has_pattern)..).unwrap_or_default();
    let Some(search) = Search::of_command(name, options) else {
        let edits = listed("sed yq", name) && options.has("-i --in-place")
            || name.ends_with("awk") && options.values("-i").any(|library| library.text.starts_with("inplace"));
        let mut accesses = each(files, Touch::Read, false, world);
        accesses.extend(each(if edits { files } else { &[] }, Touch::Write, false, world));
        return accesses;
    };
    let (here, is_piped) = (Word::new("."), command.input.text != UNKNOWN.to_string());
    let here = [&here];
    if files.is_empty() && (lists_only || !is_piped || name != "rg") {
        files = &here;
    }
    if lists_only {
        return each(files, Touch::Look, false, world);
    }
    let search = Some(Rc::new(search));
    each(files, Touch::Read, true, world)
        .into_iter()
        .map(|access| Access { search: search.clone(), ..access })
        .collect()
}

/// For `cp`, `mv` and their like.
fn transfer(name: &str, options: &Options<'_>, touch: Touch, world: &World) -> Vec<Access> {
    let here = Word::new(".");
    let (destination, sources) = match (options.values("-t --target-directory").next(), &options.operands[..]) {
        (Some(directory), sources) => (directory, sources),
        (None, [source]) if name == "ln" => (&here, std::slice::from_ref(source)),
        (None, [sources @ .., destination]) => (*destination, sources),
        (None, []) => return Vec::new(),
    };
    let is_local =
        |word: &Word| !listed("rsync scp", name) || !word.text.split('/').next().unwrap_or_default().contains(':');
    let tree = touch == Touch::Move || options.has("-r -R -a --recursive --archive");
    let local_sources: Vec<_> = sources.iter().copied().filter(|source| is_local(source)).collect();
    let mut accesses = each(&local_sources, touch, tree, world);
    if !is_local(destination) {
        return accesses;
    }
    let inside = |name: Word| {
        let mut path = world.absolute(destination);
        path.push(&Word::new("/"));
        path.push(&name);
        path
    };
    // The destination is either the new name or the directory that takes the old ones.
    let is_directory = destination.text.ends_with(['/', '.']) || sources.len() > 1;
    if !is_directory {
        accesses.push(Access { tree, ..Access::new(world.absolute(destination), Touch::Write) });
    }
    for source in sources.iter().filter(|_| destination.text != "/dev/null") {
        let name = source.file_name().rsplit(':').next().unwrap_or_default();
        let name = if source.pattern.is_some() { Word::glob(name) } else { Word::new(name) };
        accesses.push(Access { tree, ..Access::new(inside(name), Touch::Write) });
    }
    if options.flags.iter().any(|flag| flag.name.starts_with("--del")) {
        accesses.push(Access::tree(inside(Word::glob("*")), Touch::Delete));
    }
    accesses
}

fn dd(arguments: &[Word], world: &World) -> Vec<Access> {
    let access = |word: &Word| {
        let touch =
            [("if=", Touch::Read), ("of=", Touch::Write)].into_iter().find(|(key, _)| word.text.starts_with(key))?.1;
        Some(Access::new(world.absolute(&world.with_home(&word.tail("if=".len()))), touch))
    };
    arguments.iter().filter_map(access).collect()
}

fn archive(name: &str, arguments: &[Word], world: &World) -> Vec<Access> {
    let mut arguments = arguments.to_vec();
    // The first flags of tar need no dash.
    if let Some(first) = arguments.first_mut().filter(|first| name == "tar" && !first.text.starts_with('-')) {
        first.text.insert(0, '-');
    }
    let described = if name == "tar" { "-fCX= -T< --file= --directory= --exclude=" } else { "-x=" };
    let options = Options::new(described, &arguments);
    let inside = options.values("-C --directory").fold(world.clone(), |inside, directory| inside.enter(directory));
    let mut accesses = of_flags(&options, world);
    if name == "tar" && options.has("-x --extract") {
        accesses.push(Access::tree(Word::clone(&inside.cwd), Touch::Write));
        accesses.extend(each(&options.operands, Touch::Write, true, &inside));
    } else if name == "zip" || options.has("-c -r -u --create") {
        accesses.extend(each(&options.values("-f --file").collect::<Vec<_>>(), Touch::Write, false, world));
        accesses.extend(each(&options.operands, Touch::Read, true, &inside));
    }
    accesses
}

fn git(arguments: &[Word], world: &World) -> Vec<Access> {
    let global = Options::leading(GIT_OPTIONS, arguments);
    let world = &global.values("-C").fold(world.clone(), |mut world, directory| {
        world.cwd = world.absolute(directory).into();
        world
    });
    let Some((subcommand, arguments)) = global.rest.split_first() else { return Vec::new() };
    let described =
        if subcommand.text == "restore" { "-s= --source=" } else { "-mSGe= -F< --message= --grep= --file< --output>" };
    let options = Options::new(described, arguments);
    let operands = &options.operands[..];
    let mut accesses = of_flags(&options, world);
    accesses.push(Access::new(Word::clone(&world.cwd), Touch::Look));
    let (written, tree) = match subcommand.text.as_str() {
        "restore" if !options.has("-S --staged") || options.has("-W --worktree") => (operands, false),
        "checkout" if !options.rest.is_empty() => (&operands[operands.len() - options.rest.len()..], false),
        "clone" if operands.len() > 1 => (&operands[operands.len() - 1..], true),
        _ => (&[][..], false),
    };
    accesses.extend(each(written, Touch::Write, tree, world));
    accesses.extend(match subcommand.text.as_str() {
        "rm" if !options.has("--cached") => each(operands, Touch::Delete, options.has("-r"), world),
        "mv" => transfer("mv", &options, Touch::Move, world),
        "rm" | "check-ignore" | "ls-files" | "status" | "reset" | "restore" => {
            each(operands, Touch::Look, false, world)
        }
        "log" if options.flags.iter().all(|flag| flag.name == "--oneline") => each(operands, Touch::Look, false, world),
        "grep" => {
            let search = Search { skips_ignored: true, ..Search::default() };
            vec![Access { search: Some(search.into()), ..Access::tree(Word::clone(&world.cwd), Touch::Read) }]
        }
        _ => mentions(operands.iter().copied(), world),
    });
    accesses
}
