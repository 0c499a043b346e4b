//! Paths as lists of names, and the globs of rules that are matched against them.

use std::path::Path;

use crate::{
    shell::UNKNOWN,
    wildcard::{self, Wildcard},
};

#[derive(Clone, Debug, PartialEq)]
pub struct Name {
    pub text: String,
    wildcard: Option<Wildcard>,
}

impl Name {
    fn literal(text: &str) -> Self {
        Self { text: text.to_owned(), wildcard: None }
    }

    fn pattern(text: &str) -> Self {
        match wildcard::has_wildcard(text).then(|| Wildcard::new(text)) {
            None => Self::literal(text),
            Some(wildcard) => match wildcard.literal() {
                Some(text) => Self { text, wildcard: None },
                None => Self { text: text.to_owned(), wildcard: Some(wildcard) },
            },
        }
    }

    /// Whether this name, which may be a shell pattern, could stand for `name`.
    pub fn could_be(&self, name: &str) -> bool {
        self.wildcard.as_ref().map_or(self.text == name, |wildcard| wildcard.matches_file(name))
    }

    /// The same for a name that may lie in any directory, where a bare `*` is no evidence.
    pub fn suggests(&self, name: &str) -> bool {
        !self.text.trim_start_matches('.').starts_with(['*', '?']) && !self.is_everything() && self.could_be(name)
    }

    /// Whether it is a pattern such as `*` or `.[!.]*`, which takes a directory's whole content.
    pub fn is_everything(&self) -> bool {
        self.text.contains('*') && self.text.chars().all(|letter| "*?.[!^]".contains(letter))
    }
}

/// An absolute path without `.` and `..`. Its names may be patterns, or hold [`UNKNOWN`].
#[derive(Clone, Debug, PartialEq)]
pub struct Spot(pub Vec<Name>);

impl Spot {
    pub fn literal(path: &Path) -> Self {
        Self::new(&path.to_string_lossy(), Name::literal)
    }

    pub fn pattern(pattern: &str) -> Self {
        Self::new(pattern, Name::pattern)
    }

    fn new(path: &str, name: fn(&str) -> Name) -> Self {
        let mut names: Vec<Name> = Vec::new();
        for text in path.split('/') {
            match text {
                "" | "." => {}
                ".." if names.last().is_some_and(|last| last.text.contains(UNKNOWN)) => {
                    names = vec![Name::literal(&UNKNOWN.to_string())];
                }
                ".." => drop(names.pop()),
                "root" if matches!(&names[..], [first, _] if first.text == "proc") => names.clear(),
                text => names.push(name(text)),
            }
        }
        Self(names)
    }

    /// The names after `directory`, if this is it or lies below it.
    pub fn below(&self, directory: &Spot) -> Option<&[Name]> {
        let (start, rest) = self.0.split_at_checked(directory.0.len())?;
        start.iter().zip(&directory.0).all(|(own, other)| own.text == other.text).then_some(rest)
    }

    pub fn is_under(&self, top: &str) -> bool {
        self.0.first().is_some_and(|first| first.text == top)
    }
}

impl std::fmt::Display for Spot {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let names: Vec<_> = self.0.iter().map(|name| name.text.replace(UNKNOWN, "…")).collect();
        write!(formatter, "/{}", names.join("/"))
    }
}

/// The directories that globs are anchored to.
pub struct Place {
    pub home: Spot,
    pub worktree: Option<Spot>,
}

impl Place {
    pub fn new(home: &Path, worktree: Option<&Path>) -> Self {
        Self { home: Spot::literal(home), worktree: worktree.map(Spot::literal) }
    }

    pub fn in_worktree<'a>(&self, spot: &'a Spot) -> Option<&'a [Name]> {
        spot.below(self.worktree.as_ref()?)
    }

    /// The names after the user's home, or after anyone else's.
    pub fn in_home<'a>(&self, spot: &'a Spot) -> Option<&'a [Name]> {
        spot.below(&self.home).or(match &spot.0[..] {
            [first, _, rest @ ..] if first.could_be("home") || first.could_be("Users") => Some(rest),
            [first, rest @ ..] if first.could_be("root") => Some(rest),
            _ => None,
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Anchor {
    Root,
    Home,
    Worktree,
    Anywhere,
}

/// The paths that a rule is about, and all below them.
#[derive(Clone, Debug)]
pub struct Glob {
    anchor: Anchor,
    /// Ends with `**`, and starts with it too if there is no anchor.
    names: Vec<Name>,
}

impl Glob {
    pub fn new(glob: &str) -> Self {
        let anchored = |start: &str| glob.strip_prefix(start).filter(|rest| rest.is_empty() || rest.starts_with('/'));
        let (anchor, rest) = match (["~", "$HOME", "${HOME}"].into_iter().find_map(anchored), anchored(".")) {
            (Some(rest), _) => (Anchor::Home, rest),
            (_, Some(rest)) => (Anchor::Worktree, rest),
            _ if glob.starts_with('/') => (Anchor::Root, glob),
            _ => (Anchor::Anywhere, glob),
        };
        let any_depth = || Name::pattern("**");
        let mut names = Spot::pattern(rest).0;
        if anchor == Anchor::Anywhere {
            names.insert(0, any_depth());
        }
        names.push(any_depth());
        Self { anchor, names }
    }

    pub fn list(globs: &str) -> Vec<Self> {
        globs.split_ascii_whitespace().map(Self::new).collect()
    }

    pub fn matches(&self, spot: &Spot, place: &Place) -> bool {
        let is_star = |name: &Name| name.text == "**";
        self.part_after_anchor(spot, place)
            .is_some_and(|names| wildcard::sequence(&self.names, names, is_star, |own, name| self.fits(own, name)))
    }

    /// Whether `spot` is a directory on the way to what this names.
    pub fn lies_below(&self, spot: &Spot, place: &Place) -> bool {
        let (names, own) = match self.anchor {
            Anchor::Anywhere => (place.in_worktree(spot), &self.names[1..]),
            _ => (self.part_after_anchor(spot, place), &self.names[..]),
        };
        let own = &own[..own.len() - 1];
        let on_the_way = |names: &[Name]| {
            let mut pairs = own.iter().zip(names).take_while(|(own, _)| own.text != "**");
            names.len() < own.len() && pairs.all(|(own, name)| self.fits(own, name))
        };
        names.is_some_and(on_the_way) || self.anchor == Anchor::Home && place.home.below(spot).is_some()
    }

    fn part_after_anchor<'a>(&self, spot: &'a Spot, place: &Place) -> Option<&'a [Name]> {
        match self.anchor {
            Anchor::Root => Some(&spot.0),
            Anchor::Home => place.in_home(spot),
            Anchor::Worktree => place.in_worktree(spot),
            // The directories that happen to hold the worktree say nothing about its files.
            Anchor::Anywhere => place.in_worktree(spot).or(Some(&spot.0)),
        }
    }

    fn fits(&self, own: &Name, name: &Name) -> bool {
        match &own.wildcard {
            Some(wildcard) => wildcard.matches(&name.text),
            None if self.anchor == Anchor::Anywhere => name.suggests(&own.text),
            None => name.could_be(&own.text),
        }
    }
}

pub fn any_matches(globs: &[Glob], spot: &Spot, place: &Place) -> bool {
    globs.iter().any(|glob| glob.matches(spot, place))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_glob_is_anchored_by_how_it_starts() {
        let place = Place::new("/home/a".as_ref(), Some("/home/a/build/app".as_ref()));
        for (glob, path, matches, lies_below) in [
            ("*.pem", "/etc/ssl/a.pem", true, false),
            ("secrets/", "/home/a/build/app/x/secrets/a", true, false),
            ("build/", "/home/a/build/app/src", false, false),
            ("./docs", "/home/a/build/app/x/docs", false, false),
            ("docs/keep.md", "/home/a/build/app/docs", false, true),
            ("~/notes/**/*.md", "/home/a/notes/x/y/z.md", true, false),
            ("~/.ssh", "/home/a/.s*/key", true, false),
            ("~/.ssh", "/home/a/*/key", false, false),
            ("~/.ssh", "/home", false, true),
            ("/etc/shadow", "/proc/1/root/tmp/../etc/shadow", true, false),
            ("id_rsa", "/tmp/*", false, false),
        ] {
            let (compiled, spot) = (Glob::new(glob), Spot::pattern(path));
            let found = (compiled.matches(&spot, &place), compiled.lies_below(&spot, &place));
            assert_eq!(found, (matches, lies_below), "{glob} {path}");
        }
    }
}
