//! Which environment variables a user may set.

/// The runner sets these, or they load code into every program, the gate included.
const RESERVED_NAMES: [&str; 11] = [
    "BASH_ENV",
    "ENV",
    "GCONV_PATH",
    "GLIBC_TUNABLES",
    "HOME",
    "LOGNAME",
    "NODE_OPTIONS",
    "PATH",
    "SHELL",
    "TERM",
    "USER",
];
const RESERVED_PREFIXES: [&str; 5] = ["AGENTWIRE_", "BASH_FUNC_", "BUN_", "LD_", "XDG_"];

/// Adapters reserve more: the names that their gates rely on.
pub fn is_reserved(name: &str) -> bool {
    RESERVED_NAMES.contains(&name) || RESERVED_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
}
