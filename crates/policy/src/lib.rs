//! The decision on a tool call, free of I/O: reading inside the working directory is allowed, and the rest asks.

use std::path::{Component, Path};

use agentwire_protocol::tool::ToolCall;

const READING_TOOLS: [&str; 3] = ["Read", "Glob", "Grep"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ruling {
    Allow { rule: &'static str },
    Ask,
}

pub struct Context<'a> {
    /// The instance's working directory. A request without an instance has none.
    pub worktree: Option<&'a Path>,
}

pub fn decide(call: &ToolCall, context: &Context<'_>) -> Ruling {
    if READING_TOOLS.contains(&call.operation.as_str()) && stays_in_worktree(call, context) {
        Ruling::Allow { rule: "read-in-worktree" }
    } else {
        Ruling::Ask
    }
}

fn stays_in_worktree(call: &ToolCall, context: &Context<'_>) -> bool {
    let (Some(worktree), Some(paths)) = (context.worktree, &call.resolved_paths) else {
        return false;
    };
    let inside = |path: &Path| path.starts_with(worktree) && path.components().all(|part| part != Component::ParentDir);
    !paths.is_empty() && paths.iter().all(|path| inside(path))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn allowed(operation: &str, paths: Option<&[&str]>, worktree: Option<&str>) -> bool {
        let call = ToolCall {
            operation: operation.into(),
            details: Default::default(),
            cwd: None,
            resolved_paths: paths.map(|paths| paths.iter().map(Into::into).collect()),
            surroundings: None,
        };
        decide(&call, &Context { worktree: worktree.map(Path::new) }) != Ruling::Ask
    }

    #[test]
    fn reading_inside_the_worktree_is_allowed() {
        assert!(allowed("Read", Some(&["/w/app/src/main.rs"]), Some("/w/app")));
        assert!(allowed("Grep", Some(&["/w/app"]), Some("/w/app")));
    }

    #[test]
    fn everything_else_asks() {
        for (operation, paths) in [
            ("Write", Some(&["/w/app/a"][..])),
            ("Bash", Some(&["/w/app"])),
            ("read", Some(&["/w/app/a"])),
            ("Read", Some(&["/w/app-secrets/a"])),
            ("Read", Some(&["/w/app/../b"])),
            ("Read", Some(&["a"])),
            ("Glob", Some(&["/w/app", "/etc"])),
            ("Read", Some(&[])),
            ("Read", None),
        ] {
            assert!(!allowed(operation, paths, Some("/w/app")), "{operation} {paths:?}");
        }
        assert!(!allowed("Read", Some(&["/w/app/a"]), None));
    }
}
