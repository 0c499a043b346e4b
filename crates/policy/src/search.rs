//! Which files of a tree a search prints.

use std::path::Path;

use agentwire_protocol::surroundings::ProtectedFile;

use crate::{
    options::Options,
    shell::alternatives,
    wildcard::{self, listed},
};

#[derive(Debug, Default)]
pub struct Search {
    pub skips_ignored: bool,
    pub skips_hidden: bool,
    /// If there are any, only these are searched, even where they are hidden or ignored.
    pub included: Vec<String>,
    pub excluded: Vec<String>,
}

impl Search {
    /// Nothing for a command that reads only the files that it names.
    pub fn of_command(program: &str, options: &Options<'_>) -> Option<Self> {
        let texts = |names| options.values(names).map(|word| word.text.as_str());
        if listed("rg ag ack", program) {
            let search = Self {
                skips_ignored: program == "rg" && !options.has("-u --no-ignore"),
                // A type such as `sh` takes in hidden files.
                skips_hidden: !options.has("-u -. --hidden -t --type"),
                ..Self::default()
            };
            let has_caseless_glob = options.has("--iglob");
            return Some(if has_caseless_glob { Self::default() } else { search.with_globs(texts("-g --glob")) });
        }
        let recursive =
            program.ends_with("grep") && options.has("-r -R -d --recursive --dereference-recursive --directories");
        let (included, excluded) = (texts("--include").map(str::to_owned), texts("--exclude").map(str::to_owned));
        let mut search = Self { included: included.collect(), excluded: excluded.collect(), ..Self::default() };
        // With both kinds, grep goes by their order.
        if !search.included.is_empty() && !search.excluded.is_empty() {
            search = Self::default();
        }
        recursive.then_some(search)
    }

    /// Takes globs as ripgrep does, where `!` leaves files out.
    pub fn with_globs<'a>(mut self, globs: impl Iterator<Item = &'a str>) -> Self {
        for glob in globs {
            let every = alternatives(glob).unwrap_or_else(|_| vec!["*".into()]);
            if glob.starts_with('!') {
                self.excluded.extend(every.iter().filter_map(|glob| glob.strip_prefix('!')).map(str::to_owned));
            } else {
                // The last glob wins, and only the file's name is compared, so that nothing printed is missed.
                self.excluded.clear();
                self.included.extend(every.iter().map(|glob| glob.rsplit('/').next().unwrap_or_default().to_owned()));
            }
        }
        self
    }

    pub fn prints(&self, file: &ProtectedFile, root: &Path) -> bool {
        let below = file.path.strip_prefix(root).unwrap_or(&file.path);
        let name = file.path.file_name().unwrap_or_default().to_string_lossy();
        let any_matches = |globs: &[String]| globs.iter().any(|glob| glob.is_empty() || wildcard::matches(glob, &name));
        if self.excluded.iter().any(|glob| wildcard::matches(glob, &name)) {
            return false;
        }
        if !self.included.is_empty() {
            return any_matches(&self.included);
        }
        let is_hidden = below.iter().any(|name| name.as_encoded_bytes().starts_with(b"."));
        !(self.skips_ignored && file.ignored || self.skips_hidden && is_hidden)
    }
}
