//! Answers policy's questions about paths, as a process in another mount namespace sees them.

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
};

use agentwire_policy::{Watch, Wildcard};
use agentwire_protocol::{
    surroundings::{Found, Lookup, Reach, Surroundings},
    tool::ToolCall,
};

use super::search::Search;
use crate::gate::paths::{MAX_LINKS, follow};

/// Of all lookups together. It bounds the size of an ask, and what is left over stays unresolved.
const MAX_PATHS: usize = 4096;
/// The directory entries that wildcards and searches may read for one call: under a second's work.
const MAX_ENTRIES: usize = 300_000;

/// `root` is where the process's `/` is seen. Only searches inside `worktree` are walked.
pub fn survey(root: &Path, call: &ToolCall, home: &Path, worktree: &Path, looked_for: Vec<String>) -> Surroundings {
    let lookups = agentwire_policy::lookups(call, home);
    let searches = lookups.iter().any(|lookup| lookup.reach == Reach::Search);
    let looked_for = if searches { looked_for } else { Vec::new() };
    let mut answers = Vec::new();
    if !lookups.is_empty()
        && let Ok(handle) = File::open(root)
    {
        let mut view = View { root, handle, paths_left: MAX_PATHS, entries_left: MAX_ENTRIES };
        let watch = Watch::new(home, worktree, &looked_for);
        for lookup in lookups {
            let Some(paths) = view.resolve(&lookup) else { continue };
            let is_walked = lookup.reach == Reach::Search && paths.iter().all(|path| path.starts_with(worktree));
            let search = Search { root, worktree, watch: &watch };
            let protected = is_walked.then(|| search.protected_below(&paths, &mut view.entries_left)).flatten();
            answers.push((lookup, Found { paths, protected }));
        }
    }
    Surroundings { home: home.to_owned(), answers, looked_for, objection: None, target: None }
}

/// `path` as the runner reaches it. It must be free of symlinks, which would be followed from the runner's own root.
pub fn under(root: &Path, path: &Path) -> PathBuf {
    root.join(path.strip_prefix("/").unwrap_or(path))
}

struct View<'a> {
    root: &'a Path,
    handle: File,
    paths_left: usize,
    entries_left: usize,
}

impl View<'_> {
    fn resolve(&mut self, lookup: &Lookup) -> Option<Vec<PathBuf>> {
        let names: Vec<_> = lookup.pattern.split('/').filter(|name| !name.is_empty()).collect();
        let mut paths = vec![PathBuf::from("/")];
        for (position, name) in names.iter().enumerate() {
            let wildcard = Wildcard::new(name);
            let literal = wildcard.literal();
            let mut next = Vec::new();
            for directory in &paths {
                next.extend(match &literal {
                    Some(name) => vec![(directory.clone(), name.clone())],
                    None => self.matches(directory, &wildcard)?,
                });
            }
            // The shell leaves a pattern without a match as it is.
            if next.is_empty() {
                next.push((paths.swap_remove(0), (*name).to_owned()));
            }
            if next.len() > self.paths_left {
                return None;
            }
            let keeps_link = lookup.reach == Reach::Entry && position + 1 == names.len();
            let step = |(mut path, name): (PathBuf, String)| {
                if keeps_link && name != ".." {
                    path.push(name);
                } else {
                    follow(&self.handle, &mut path, name.as_ref(), &mut { MAX_LINKS })?;
                }
                path.to_str().is_some().then_some(path)
            };
            paths = next.into_iter().map(step).collect::<Option<_>>()?;
        }
        self.paths_left = self.paths_left.checked_sub(paths.len())?;
        Some(paths)
    }

    fn matches(&mut self, directory: &Path, wildcard: &Wildcard) -> Option<Vec<(PathBuf, String)>> {
        let mut matches = Vec::new();
        for entry in fs::read_dir(under(self.root, directory)).into_iter().flatten() {
            self.entries_left = self.entries_left.checked_sub(1)?;
            let name = entry.ok()?.file_name();
            if wildcard.matches_file(&name.to_string_lossy()) {
                // A program would take such a name for a flag.
                let name = name.into_string().ok().filter(|name| !name.starts_with('-'))?;
                matches.push((directory.to_owned(), name));
            }
        }
        Some(matches)
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use agentwire_policy::{Context, RuleSet, Source, decide, unwatched};
    use agentwire_protocol::api::Mode;

    use super::*;

    const WORKTREE: &str = "/home/a/app";

    fn machine() -> tempfile::TempDir {
        let root = tempfile::tempdir().unwrap();
        let worktree = under(root.path(), WORKTREE.as_ref());
        for (file, text) in [
            ("../.ssh/key", ""),
            ("../shared/modules/a.js", ""),
            (".gitignore", ".env\n/tmp/\n/local/.envrc\n"),
            ("local/.envrc", ""),
            ("src/.envrc", ""),
            (".git/HEAD", ""),
            (".env", ""),
            ("src/main.rs", ""),
            ("src/lib.rs", ""),
            ("deploy/prod.env", ""),
            ("tmp/id_rsa", ""),
            ("node_modules/pkg/test.key", ""),
            ("docs/salaries.csv", ""),
            ("odd/--pre=sh", ""),
        ] {
            fs::create_dir_all(worktree.join(file).parent().unwrap()).unwrap();
            fs::write(worktree.join(file), text).unwrap();
        }
        for (link, target) in [("notes.txt", "/home/a/.ssh/key"), ("out", "../shared/modules"), ("src/up", "..")] {
            symlink(target, worktree.join(link)).unwrap();
        }
        root
    }

    fn surveyed(root: &Path, line: &str, looked_for: Vec<String>) -> ToolCall {
        let mut call = ToolCall::shell(line, Some(WORKTREE.into()));
        call.surroundings = Some(survey(root, &call, "/home/a".as_ref(), WORKTREE.as_ref(), looked_for));
        call
    }

    fn judge(call: &ToolCall, mode: Mode, rules: &[&RuleSet]) -> &'static str {
        let context = Context { mode, worktree: Some(WORKTREE.as_ref()), tools: &Default::default() };
        decide(call, &context, rules).decision.as_str()
    }

    #[test]
    fn a_line_is_judged_by_where_its_paths_lead() {
        let root = machine();
        for (line, prompted, bypass) in [
            ("cat src/main.rs", "allow", "allow"),
            ("cd src && wc -l *.rs", "allow", "allow"),
            ("cat notes.txt", "deny", "deny"),
            ("cat *.txt", "deny", "deny"),
            ("cd src && cat up/n?tes.txt", "deny", "deny"),
            ("cat < notes.txt", "deny", "deny"),
            ("cat .e*", "ask", "ask"),
            ("cat out/a.js", "ask", "allow"),
            ("cat src/up/../shared/x", "ask", "allow"),
            ("cd missing/a; cat ../../x", "ask", "allow"),
            ("ls -l notes.txt", "ask", "allow"),
            ("rm -rf out", "ask", "allow"),
            ("rm -rf out/", "ask", "ask"),
            ("rm -rf out/*", "ask", "ask"),
            ("cd odd && rg x *", "ask", "ask"),
            ("grep -r x src", "allow", "allow"),
            ("grep -r x local", "ask", "allow"),
            ("cat src/.envrc", "ask", "ask"),
            ("grep -r x deploy", "ask", "allow"),
            ("grep -r x .", "ask", "ask"),
            ("grep -r --include='*.rs' x .", "allow", "allow"),
            ("rg x", "ask", "allow"),
            ("rg -g '!*.env' --hidden x", "allow", "allow"),
            ("rg -g '.env' x", "ask", "allow"),
            ("rg -uu -g '!*.env' x", "ask", "ask"),
            ("rg x ~", "ask", "ask"),
        ] {
            let call = surveyed(root.path(), line, Vec::new());
            assert_eq!(
                [Mode::Prompted, Mode::Bypass].map(|mode| judge(&call, mode, &[])),
                [prompted, bypass],
                "{line}"
            );
        }
    }

    #[test]
    fn a_search_is_made_again_for_what_rules_protect() {
        let root = machine();
        let rules = [&RuleSet::from_patterns(Source::Team, "f", "zeroAccessPaths: ['*.csv']").unwrap()];
        let globs = unwatched(&surveyed(root.path(), "rg x docs", Vec::new()), &rules).unwrap();
        for (line, expected) in [("rg x docs", "ask"), ("rg x src", "allow"), ("cat docs/*", "deny")] {
            let call = surveyed(root.path(), line, globs.clone());
            assert_eq!((unwatched(&call, &rules), judge(&call, Mode::Bypass, &rules)), (None, expected), "{line}");
        }
    }
}
