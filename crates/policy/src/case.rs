//! One call, taken apart for judging: its commands, and every path that it touches.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
};

use agentwire_protocol::{
    surroundings::{Found, Lookup, Reach},
    tool::ToolCall,
};
use serde_json::Value;

use crate::{
    access::{self, Access, Touch},
    damage::{OVERSIZED, UNPARSED},
    paths::{Place, Spot},
    search::Search,
    shell::{self, Script, Word, World},
    wildcard,
};

/// Where `~` is taken to be for a call that came without its surroundings.
pub const ASSUMED_HOME: &str = "/home/user";
/// Each is matched against every rule. No real call names as many.
const MAX_ACCESSES: usize = 8192;
/// As in the kernel.
const MAX_PATH_BYTES: usize = 4096;

/// What a call does, from its text alone.
pub struct Reading {
    pub script: Script,
    /// Each with the index of its command, if it has one.
    pub accesses: Vec<(Option<usize>, Access)>,
    /// The files of a file tool, which come resolved in the call itself.
    files: Vec<Access>,
}

impl Reading {
    pub fn new(call: &ToolCall, home: &Path) -> Self {
        let world = World::new(call.cwd.as_deref(), home);
        let text = |key: &str| call.details.get(key).and_then(Value::as_str);
        let list =
            |key: &str| call.details.get(key).and_then(Value::as_array).into_iter().flatten().filter_map(Value::as_str);
        let path = |text: &str| world.absolute(&world.with_home(&Word::new(text)));
        let named = |touch| {
            text("file_path").into_iter().chain(list("file_paths")).map(move |file| Access::new(path(file), touch))
        };
        let (mut script, mut own, mut files) = (Script::default(), Vec::new(), Vec::new());
        match call.operation.as_str() {
            "Bash" => match text("command") {
                Some(line) => script = shell::analyse(line, call.cwd.as_deref(), home),
                None => script.hazards.push(&UNPARSED),
            },
            "Read" => files.extend(named(Touch::Read)),
            "Write" => files.extend(named(Touch::Write)),
            // An edit shows the lines around it.
            "Edit" => {
                files.extend(named(Touch::Write).chain(named(Touch::Read)));
                own.extend(list("deleted_paths").map(|file| Access::new(path(file), Touch::Delete)));
            }
            operation @ ("Glob" | "Grep") => {
                let root = path(text("path").unwrap_or("."));
                files.push(Access::new(root.clone(), Touch::Look));
                if operation == "Grep" {
                    // An agent may take the text as one glob or as a list.
                    let globs = text("glob").into_iter().flat_map(|glob| {
                        let items = glob.split([' ', ',']).filter(|item| !item.is_empty() && !item.starts_with('!'));
                        [glob].into_iter().chain(items)
                    });
                    let search = Search { skips_ignored: true, ..Search::default() }.with_globs(globs);
                    own.push(Access { search: Some(search.into()), ..Access::tree(root, Touch::Read) });
                }
            }
            _ => own = access::mentions(&path_like_values(&call.details), &world),
        }
        let of_commands = script.commands.iter().enumerate();
        let of_commands =
            of_commands.flat_map(|(index, command)| command.accesses.iter().map(move |access| (Some(index), access)));
        let others = script.redirections.iter().chain(&own).map(|access| (None, access));
        let accesses: Vec<_> =
            of_commands.chain(others).take(MAX_ACCESSES).map(|(index, access)| (index, access.clone())).collect();
        let is_too_long = |access: &Access| access.path.text.len() > 2 * MAX_PATH_BYTES;
        if accesses.len() + files.len() >= MAX_ACCESSES
            || accesses.iter().map(|(_, access)| access).chain(&files).any(is_too_long)
        {
            let script = Script { hazards: vec![&OVERSIZED], ..Script::default() };
            return Self { script, accesses: Vec::new(), files: Vec::new() };
        }
        Self { script, accesses, files }
    }
}

/// The strings of any other tool's input whose keys suggest a file.
fn path_like_values(details: &agentwire_protocol::tool::Details) -> Vec<Word> {
    let (mut open, mut words): (Vec<(&str, &Value)>, _) =
        (details.iter().map(|(key, value)| (&**key, value)).collect(), Vec::new());
    while let Some((key, value)) = open.pop() {
        match value {
            Value::Object(inner) => open.extend(inner.iter().map(|(key, value)| (&**key, value))),
            Value::Array(items) => open.extend(items.iter().map(|item| (key, item))),
            Value::String(text)
                if ["path", "file", "dir", "url", "uri"].iter().any(|hint| key.to_lowercase().contains(hint)) =>
            {
                words.push(Word::new(text));
            }
            _ => {}
        }
    }
    words
}

/// What a runner is asked about an access. Nothing where it could not tell, or would see its own processes.
pub fn lookup(access: &Access) -> Option<Lookup> {
    let text = &access.path.text;
    let is_virtual = (text.starts_with("/dev/") || text.starts_with("/proc/")) && !text.contains("..");
    let reach = match access.touch {
        Touch::Read if access.tree => Reach::Search,
        touch if touch.removes() && !text.ends_with(['/', '.']) => Reach::Entry,
        _ => Reach::Target,
    };
    (access.path.is_known() && !is_virtual).then(|| Lookup { pattern: access.path.as_pattern(), reach })
}

/// An access, with what is known of where it leads.
pub struct Touched {
    pub access: Access,
    pub command: Option<usize>,
    pub named: Spot,
    /// Absent if the path did not come resolved.
    pub real: Option<Vec<Spot>>,
    /// The protected files that it would read below its path. Absent if nobody looked.
    pub also_reads: Option<Vec<Spot>>,
    /// It should have come resolved, and did not.
    pub is_unresolved: bool,
}

impl Touched {
    /// Every name under which it is known.
    pub fn spots(&self) -> impl Iterator<Item = &Spot> {
        [&self.named].into_iter().chain(self.real.iter().flatten().filter(|real| **real != self.named))
    }

    /// Whether it is resolved, and all that it leads to passes the test.
    pub fn surely(&self, test: impl Fn(&Spot) -> bool) -> bool {
        self.real.as_ref().is_some_and(|real| real.iter().all(test))
    }
}

pub struct Case<'a> {
    pub call: &'a ToolCall,
    pub place: Place,
    pub script: Script,
    pub touched: Vec<Touched>,
}

impl<'a> Case<'a> {
    pub fn new(call: &'a ToolCall, worktree: Option<&Path>) -> Self {
        let home = call.surroundings.as_ref().map_or(Path::new(ASSUMED_HOME), |seen| &seen.home);
        let Reading { script, accesses, files } = Reading::new(call, home);
        let answers = call.surroundings.iter().flat_map(|seen| &seen.answers);
        let answers: HashMap<&Lookup, &Found> = answers.map(|(lookup, found)| (lookup, found)).collect();
        let spots = |paths: &[PathBuf]| paths.iter().map(|path| Spot::literal(path)).collect::<Vec<_>>();
        let is_sound = |paths: &&[PathBuf]| !paths.is_empty() && paths.iter().all(|path| path.is_absolute());
        let matters = |touch| touch != Touch::Mention && (touch != Touch::Look || call.surroundings.is_none());

        let mut touched = Vec::new();
        for (command, access) in accesses {
            let lookup = lookup(&access);
            let found = lookup.as_ref().and_then(|lookup| answers.get(lookup)).filter(|found| is_sound(&&*found.paths));
            let also_reads = found.and_then(|found| {
                let root = |file: &Path| {
                    found.paths.iter().find(|root| file.starts_with(root)).map_or(Path::new("/"), |root| root)
                };
                let files = found.protected.as_ref()?.iter();
                let printed = files
                    .filter(|file| access.search.as_ref().is_none_or(|search| search.prints(file, root(&file.path))));
                Some(printed.map(|file| Spot::literal(&file.path)).collect())
            });
            touched.push(Touched {
                // Once a pattern's matches are known, what else it could have matched is of no interest.
                named: if found.is_some_and(|found| !wildcard::has_wildcard(&found.paths[0].to_string_lossy())) {
                    Spot::literal(access.path.text.as_ref())
                } else {
                    Spot::pattern(&access.path.as_pattern())
                },
                real: found.map(|found| spots(&found.paths)),
                is_unresolved: lookup.is_some() && found.is_none() && matters(access.touch),
                also_reads,
                command,
                access,
            });
        }
        // The resolved paths of a file tool are not paired with its named ones, so each stands for itself.
        let resolved =
            call.resolved_paths.as_deref().filter(is_sound).filter(|paths| paths.len() < MAX_ACCESSES).map(spots);
        let mut touches_seen = Vec::new();
        for access in files {
            let is_first = !touches_seen.contains(&access.touch);
            touches_seen.extend(is_first.then_some(access.touch));
            touched.push(Touched {
                named: Spot::literal(access.path.text.as_ref()),
                real: resolved.as_ref().map(|resolved| if is_first { resolved.clone() } else { Vec::new() }),
                is_unresolved: resolved.is_none() && matters(access.touch),
                also_reads: None,
                command: None,
                access,
            });
        }
        Self { call, place: Place::new(home, worktree), script, touched }
    }

    pub fn text(&self, key: &str) -> Option<&'a str> {
        self.call.details.get(key)?.as_str()
    }

    /// The shell line of a `Bash` call.
    pub fn line(&self) -> Option<&'a str> {
        self.text("command").filter(|_| self.call.operation == "Bash").map(str::trim)
    }

    /// The agent's own name for a `Tool` call, and the common name for any other.
    pub fn tool_name(&self) -> &'a str {
        self.text("name").filter(|_| self.call.operation == "Tool").unwrap_or(&self.call.operation)
    }

    pub fn host(&self) -> Option<String> {
        let url = url::Url::parse(self.text("url")?).ok()?;
        Some(url.host_str()?.trim_end_matches('.').to_owned())
    }

    pub fn is_file_tool(&self) -> bool {
        matches!(self.call.operation.as_str(), "Read" | "Write" | "Edit" | "Glob" | "Grep")
    }

    /// Whether a path that matters came without being resolved.
    pub fn has_unresolved_path(&self) -> bool {
        self.is_file_tool() && self.touched.is_empty() || self.touched.iter().any(|touched| touched.is_unresolved)
    }
}
