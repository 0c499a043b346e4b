//! Which tools an agent need not offer its model at all.

use agentwire_protocol::tool::ToolLimits;

/// Whether the limits leave no use of a tool, given its common name and the agent's own.
pub fn rules_out(limits: &ToolLimits, common: &str, own: &[&str]) -> bool {
    let is_named = |entry: &str| {
        let tool = entry.split('(').next().unwrap_or_default().trim();
        entry == "*" || own.iter().chain([&common]).any(|name| tool.eq_ignore_ascii_case(name))
    };
    let is_left_out = |allowed: &Vec<String>| !allowed.iter().any(|entry| is_named(entry));
    limits.denied.iter().any(|entry| entry == common) || limits.allowed.as_ref().is_some_and(is_left_out)
}
