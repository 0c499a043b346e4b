//! Role files, and what several roles come to together.

use std::sync::LazyLock;

use agentwire_protocol::{
    api::{Role, RoleScope},
    tool::{NAMED_TOOLS, ToolLimits},
};
use serde::{Deserialize, Serialize};

use crate::{
    Fault,
    config::argument,
    yaml::{self, Names},
};

/// Many pages of instructions.
pub const MAX_ROLE_BYTES: usize = 64 << 10;
const MAX_NAME_CHARS: usize = 64;
const FENCE: &str = "---";
const BUILT_IN: [(&str, &str); 5] = [
    ("agentwire", include_str!("../roles/agentwire.md")),
    ("chatbot", include_str!("../roles/chatbot.md")),
    ("developer", include_str!("../roles/developer.md")),
    ("voice", include_str!("../roles/voice.md")),
    ("worker", include_str!("../roles/worker.md")),
];

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct FrontMatter {
    name: Option<String>,
    description: Option<String>,
    tools: Option<Names>,
    #[serde(rename = "disallowedTools", alias = "disallowed_tools", alias = "disallowed-tools")]
    disallowed_tools: Option<Names>,
    #[serde(deserialize_with = "argument")]
    model: Option<String>,
    color: Option<String>,
}

pub fn built_in_roles() -> &'static [Role] {
    static ROLES: LazyLock<[Role; BUILT_IN.len()]> = LazyLock::new(|| {
        BUILT_IN.map(|(name, source)| parse_role(name, source, RoleScope::BuiltIn).expect("a test reads them").0)
    });
    &*ROLES
}

/// Names ignore case, and this gives the one spelling.
pub fn check_role_name(name: &str) -> Result<String, Fault> {
    let name = name.trim().to_lowercase();
    let plain =
        name.starts_with(char::is_alphanumeric) && name.chars().all(|c| c.is_alphanumeric() || "-_. ".contains(c));
    if !plain || name.chars().count() > MAX_NAME_CHARS {
        let rule = format!("1 to {MAX_NAME_CHARS} letters, digits, spaces, dots, dashes or underscores");
        return Err(Fault(format!("A role's name must have {rule}, and start with a letter or a digit.")));
    }
    Ok(name)
}

/// The role, and a warning for each unknown key. Its name is the file's stem unless the front matter has one.
pub fn parse_role(file: &str, source: &str, scope: RoleScope) -> Result<(Role, Vec<String>), Fault> {
    let fault = |cause: &str| Fault(format!("{file}: {cause}"));
    if source.len() > MAX_ROLE_BYTES || source.contains('\0') {
        return Err(fault(&format!("a role must be text of at most {MAX_ROLE_BYTES} bytes, with no NUL")));
    }
    let text = source.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
    let (head, body) = split(&text).ok_or_else(|| fault("the front matter has no closing `---` line"))?;
    let (front, mut warnings): (FrontMatter, _) = yaml::read(file, head)?;
    if let Some(line) = stray_limit(&text).filter(|_| head.is_empty()) {
        let cause = "is read as instructions and limits nothing: front matter needs `---` on the file's first line";
        warnings.push(format!("{file}: line {line} {cause}."));
    }
    let tools = |names: Names| names.0.iter().map(|name| tool_name(name).map_err(|cause| fault(&cause))).collect();
    let role = Role {
        name: check_role_name(front.name.as_deref().unwrap_or(stem(file))).map_err(|cause| fault(&cause.0))?,
        scope,
        description: front.description,
        tools: ToolLimits {
            allowed: front.tools.map(tools).transpose()?,
            denied: tools(front.disallowed_tools.unwrap_or_default())?,
        },
        model: front.model.filter(|model| !model.eq_ignore_ascii_case("inherit")),
        color: front.color,
        instructions: body.trim().to_owned(),
        source: source.to_owned(),
    };
    for name in role.tools.allowed.iter().flatten().chain(&role.tools.denied) {
        let is_slip = |known: &&str| strsim::damerau_levenshtein(&known.to_lowercase(), &name.to_lowercase()) == 1;
        let meant = NAMED_TOOLS.into_iter().find(is_slip);
        warnings.extend(meant.map(|meant| format!("{file}: `{name}` is not a known tool; the nearest is `{meant}`.")));
    }
    Ok((role, warnings))
}

/// The number of the first line that looks like a tool limit.
fn stray_limit(text: &str) -> Option<usize> {
    let keys = ["tools:", "disallowedTools:", "disallowed_tools:", "disallowed-tools:"];
    text.lines().position(|line| keys.iter().any(|key| line.starts_with(key))).map(|index| index + 1)
}

pub(crate) fn stem(file: &str) -> &str {
    let name = file.rsplit('/').next().unwrap_or(file);
    name.strip_suffix(".md").unwrap_or(name)
}

/// The front matter keeps its opening fence, which YAML accepts, so that an error's line is the file's own.
fn split(text: &str) -> Option<(&str, &str)> {
    if text.trim_start().lines().next().map(str::trim_end) != Some(FENCE) {
        return Some(("", text));
    }
    let lines = text.split_inclusive('\n').scan(0, |end, line| {
        *end += line.len();
        Some((line, *end))
    });
    let (closing, end) = lines.filter(|(line, _)| line.trim_end() == FENCE).nth(1)?;
    Some((&text[..end - closing.len()], &text[end..]))
}

/// A name that could never match would be a ban that does not hold, so it is an error.
fn tool_name(limit: &str) -> Result<String, String> {
    // A no-break space, as in text from a web page, is in no command.
    let limit = limit.replace(char::is_whitespace, " ");
    let (name, pattern) = limit.split_at(limit.find('(').unwrap_or(limit.len()));
    let is_plain = |c: char| c.is_alphanumeric() || "_-.".contains(c);
    let stem = name.strip_suffix("__*").unwrap_or(name);
    if !stem.starts_with(char::is_alphanumeric)
        || !stem.chars().all(is_plain)
        || !pattern.is_empty() && !pattern.ends_with(')')
    {
        return Err(format!(
            "`{limit}` is not like `Write`, `mcp__server__*` or `Bash(git push:*)`; put commas between tools"
        ));
    }
    Ok(NAMED_TOOLS.into_iter().find(|known| known.eq_ignore_ascii_case(name)).unwrap_or(name).to_owned() + pattern)
}

/// Both lists are unions, and a ban beats a listing, so adding a role never lifts another's ban.
pub(crate) fn merge_tools(roles: &[&Role]) -> ToolLimits {
    let denied = union(roles.iter().flat_map(|role| &role.tools.denied));
    let lists = || roles.iter().filter_map(|role| role.tools.allowed.as_ref());
    let allowed = lists().next().map(|_| union(lists().flatten().filter(|tool| !denied.contains(tool))));
    ToolLimits { allowed, denied }
}

pub(crate) fn union<'a>(names: impl Iterator<Item = &'a String>) -> Vec<String> {
    let mut seen = std::collections::HashSet::new();
    names.filter(|name| seen.insert(*name)).cloned().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn role(source: &str) -> Result<Role, Fault> {
        let (role, warnings) = parse_role("roles/Reviewer.md", source, RoleScope::User)?;
        assert_eq!(warnings, [""; 0]);
        Ok(Role { source: String::new(), ..role })
    }

    #[test]
    fn a_file_as_people_save_it_reads_like_a_clean_one() {
        let clean = role("---\ntools: [Read, Bash]\ndisallowedTools: [Write]\n---\nReview.\n\n---\nKindly.\n").unwrap();
        assert_eq!((&*clean.name, &*clean.instructions), ("reviewer", "Review.\n\n---\nKindly."));
        for variant in [
            "\u{feff}---\r\ntools: Read, Bash\r\ndisallowedTools: Write\r\n---\r\nReview.\r\n\r\n---\r\nKindly.",
            "---\rtools: Read, Bash\rdisallowedTools: Write\r---\rReview.\r\r---\rKindly.",
            "\n--- \nmodel: inherit\ntools:\n  - read\n  - BASH\ndisallowed_tools: write,\n---\n\nReview.\n\n---\nKindly.",
        ] {
            assert_eq!(role(variant).unwrap(), clean, "{variant:?}");
        }
        let patterns = role("---\ndisallowedTools: bash(git\u{a0}push:*), mcp__a__*\n---\n").unwrap();
        assert_eq!(patterns.tools.denied, ["Bash(git push:*)", "mcp__a__*"]);
        assert_eq!(role("Only instructions.").unwrap().tools, ToolLimits::default());
        assert_eq!(role("---\n---\nEmpty front matter.").unwrap().instructions, "Empty front matter.");
    }

    #[test]
    fn what_is_ambiguous_names_its_cause() {
        for (source, cause) in [
            ("---\ntools: Read\n", "no closing"),
            ("---\ncolor: red\nmodel: --flag\n---\n", "line 3"),
            ("---\ntools: Read\ntools: Bash\n---\n", "at line 2 and at line 3"),
            ("---\ndisallowedTools: Write Edit\n---\n", "commas between"),
            ("---\nname: ../x\n---\n", "name must have"),
        ] {
            let message = role(source).unwrap_err().0;
            assert!(message.starts_with("roles/Reviewer.md: ") && message.contains(cause), "{message}");
        }
    }

    #[test]
    fn a_limit_that_would_not_hold_is_pointed_out() {
        for (source, cause) in [
            ("# Reviewer\n---\ndisallowedTools: Bash\n---\n", "line 3 is read as instructions"),
            ("tools: Read\n\nReview.", "line 1 is read as instructions"),
            ("---\ndisallowedTools: Wirte, Skill\n---\n", "`Wirte` is not a known tool; the nearest is `Write`"),
        ] {
            let (_, warnings) = parse_role("a.md", source, RoleScope::User).unwrap();
            assert!(matches!(&warnings[..], [only] if only.contains(cause)), "{warnings:?}");
        }
    }

    #[test]
    fn a_ban_beats_any_listing() {
        let roles = ["tools: Read, Bash", "disallowedTools: Bash", "tools: Bash, Grep", "color: red"];
        let roles = roles.map(|front| role(&format!("---\n{front}\n---\n")).unwrap());
        let merged = merge_tools(&roles.each_ref());
        assert_eq!((merged.allowed.unwrap(), merged.denied), (vec!["Read".into(), "Grep".into()], vec!["Bash".into()]));
    }

    #[test]
    fn the_built_in_roles_load() {
        assert!(built_in_roles().iter().all(|role| role.description.is_some() && !role.instructions.is_empty()));
    }
}
