//! The shell's wildcards, matched without recursion and in at most quadratic time.

const SPECIAL: [char; 4] = ['*', '?', '[', '\\'];

/// Whether all of `items` match. A star takes any number of items, and every other part of the pattern takes one.
pub fn sequence<P, I>(pattern: &[P], items: &[I], is_star: impl Fn(&P) -> bool, fits: impl Fn(&P, &I) -> bool) -> bool {
    let (mut part, mut item, mut last_star) = (0, 0, None);
    while item < items.len() {
        if pattern.get(part).is_some_and(&is_star) {
            part += 1;
            last_star = Some((part, item));
        } else if pattern.get(part).is_some_and(|part| fits(part, &items[item])) {
            (part, item) = (part + 1, item + 1);
        } else if let Some((after_star, taken)) = &mut last_star {
            *taken += 1;
            (part, item) = (*after_star, *taken);
        } else {
            return false;
        }
    }
    pattern[part..].iter().all(is_star)
}

#[derive(Clone, Debug, PartialEq)]
enum Part {
    Star,
    Letter(char),
    Class { negated: bool, ranges: Vec<(char, char)> },
}

/// A pattern for one name, with `*`, `?`, `[a-z]` and backslashes.
#[derive(Clone, Debug, PartialEq)]
pub struct Wildcard(Vec<Part>);

impl Wildcard {
    pub fn new(pattern: &str) -> Self {
        let letters: Vec<char> = pattern.chars().collect();
        let last_bracket = letters.iter().rposition(|&letter| letter == ']');
        let (mut parts, mut at) = (Vec::new(), 0);
        while let Some(&letter) = letters.get(at) {
            at += 1;
            parts.push(match letter {
                '*' => Part::Star,
                '?' => Part::Class { negated: true, ranges: Vec::new() },
                '\\' if at < letters.len() => {
                    at += 1;
                    Part::Letter(letters[at - 1])
                }
                '[' if last_bracket > Some(at) => {
                    let (class, length) = class(&letters[at..]);
                    at += length;
                    class
                }
                letter => Part::Letter(letter),
            });
        }
        Self(parts)
    }

    pub fn matches(&self, name: &str) -> bool {
        // Most names fail at one of their ends, before anything is allocated.
        let differs = |part: Option<&Part>, end| matches!(part, Some(&Part::Letter(letter)) if Some(letter) != end);
        if differs(self.0.first(), name.chars().next()) || differs(self.0.last(), name.chars().next_back()) {
            return false;
        }
        let fits = |part: &Part, letter: &char| match part {
            Part::Star => true,
            Part::Letter(wanted) => wanted == letter,
            Part::Class { negated, ranges } => {
                ranges.iter().any(|(from, to)| (from..=to).contains(&letter)) != *negated
            }
        };
        sequence(&self.0, &name.chars().collect::<Vec<_>>(), |part| *part == Part::Star, fits)
    }

    /// As the shell matches file names: only a dot matches a leading dot.
    pub fn matches_file(&self, name: &str) -> bool {
        (!name.starts_with('.') || self.0.first() == Some(&Part::Letter('.'))) && self.matches(name)
    }

    /// The one name that it matches, if it has no wildcard.
    pub fn literal(&self) -> Option<String> {
        self.0.iter().map(|part| if let Part::Letter(letter) = part { Some(*letter) } else { None }).collect()
    }
}

/// Reads what follows a `[`, and says how many letters that took.
fn class(letters: &[char]) -> (Part, usize) {
    let start = usize::from(matches!(letters.first(), Some('!' | '^')));
    let closes = |&at: &usize| letters[at] == ']' && letters[at - 1] != ':';
    let Some(end) = (start + 1..letters.len()).find(closes) else {
        return (Part::Letter('['), 0);
    };
    let mut members = &letters[start..end];
    // A named class such as `[:alpha:]` is taken for any letter, so that no match is missed.
    if members.windows(2).any(|pair| pair == ['[', ':']) {
        return (Part::Class { negated: true, ranges: Vec::new() }, end + 1);
    }
    let mut ranges = Vec::new();
    while let [from, rest @ ..] = members {
        let (to, rest) = if let ['-', to, rest @ ..] = rest { (to, rest) } else { (from, rest) };
        ranges.push((*from, *to));
        members = rest;
    }
    (Part::Class { negated: start == 1, ranges }, end + 1)
}

pub fn has_wildcard(text: &str) -> bool {
    text.contains(SPECIAL)
}

/// The pattern that matches only `text`.
pub fn escape(text: &str) -> String {
    let mut pattern = String::with_capacity(text.len());
    for letter in text.chars() {
        pattern.extend(SPECIAL.contains(&letter).then_some('\\'));
        pattern.push(letter);
    }
    pattern
}

pub fn matches(pattern: &str, name: &str) -> bool {
    if has_wildcard(pattern) { Wildcard::new(pattern).matches(name) } else { pattern == name }
}

/// Whether `name` is one of the space-separated `names`.
pub fn listed(names: &str, name: &str) -> bool {
    names.split_ascii_whitespace().any(|listed| listed == name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn matches_as_the_shell_does() {
        for (pattern, name, expected) in [
            ("*.rs", "main.rs", true),
            ("*.rs", "main.rst", false),
            ("*", ".env", false),
            (".e?v", ".env", true),
            ("[a-c]x", "bx", true),
            ("[!a-c]x", "bx", false),
            ("[]]", "]", true),
            ("[[:alpha:]]d", "id", true),
            ("[x", "[x", true),
            ("\\[id]", "[id]", true),
            ("a*b*c", "abxbc", true),
        ] {
            assert_eq!(Wildcard::new(pattern).matches_file(name), expected, "{pattern} {name}");
        }
        assert!(!matches(&format!("{}b*", "*a".repeat(100)), &"a".repeat(255)));
        assert_eq!(Wildcard::new(&escape("a*[b]\\")).literal().as_deref(), Some("a*[b]\\"));
    }
}
