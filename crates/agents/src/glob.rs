//! Where a glob pattern can reach.

const WILDCARDS: [char; 6] = ['*', '?', '[', '{', '(', '!'];

/// The literal start of `pattern`, below which all of its matches lie. Nothing if a match could lie elsewhere.
pub fn literal_start(pattern: &str) -> Option<&str> {
    // An escape can spell `..` or `/` in ways that the checks below would miss.
    if pattern.contains('\\') {
        return None;
    }
    let Some(wildcard) = pattern.find(WILDCARDS) else {
        return Some(pattern);
    };
    let (start, rest) = pattern.split_at(pattern[..wildcard].rfind('/').map_or(0, |slash| slash + 1));
    // A directory that a wildcard or an alternative picks may be a symlink. Only `**` is known to follow none.
    let (directories, name) = rest.rsplit_once('/').unwrap_or(("**", rest));
    let stays_below = directories.split('/').all(|directory| directory == "**");
    let could_be_parent =
        name.contains("..") || name.starts_with('~') || name.contains(['{', '(']) && name.contains('~');
    (stays_below && !could_be_parent).then_some(start)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_where_a_pattern_starts() {
        for (pattern, start) in [
            ("*.rs", Some("")),
            ("**/*.{ts,tsx}", Some("")),
            ("src/**/*.rs", Some("src/")),
            ("src/main.rs", Some("src/main.rs")),
            ("/etc/*", Some("/etc/")),
            ("../../*", Some("../../")),
            ("~/.ssh/id_*", Some("~/.ssh/")),
            ("**/../../*", None),
            ("{/etc,src}/*", None),
            ("{a,/etc/passwd}", None),
            ("{..,a}", None),
            ("{~,a}", None),
            ("lin*/secret", None),
            ("\\.\\./*", None),
        ] {
            assert_eq!(literal_start(pattern), start, "{pattern}");
        }
    }
}
