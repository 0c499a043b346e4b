//! The narrow rules that a card can offer to remember.

use agentwire_protocol::api::{Effect, Matcher, Offer, PathAccess, Rule};

use crate::{
    Context, Rules,
    case::Case,
    damage::files,
    decide::decide,
    rules::{Cover, RuleSet, Source, describe},
    shell::Command,
    wildcard::{self, listed},
};

/// A person reads the rule before taking it.
const MAX_COMMAND_BYTES: usize = 1000;
/// What builds, tests or checks a project whatever its further arguments. `*` is one more word, which is kept.
const SAFE_PREFIXES: &[&str] = &[
    "npm|pnpm|yarn|bun run *",
    "npm|pnpm|yarn|bun test|t|lint|build|typecheck",
    "cargo build|check|test|clippy|fmt|doc|bench|nextest",
    "go build|test|vet|fmt",
    "node --test",
    "deno test|check|lint|fmt",
    "python|python3 -m pytest|unittest|mypy|ruff",
    "uv|poetry|pdm run pytest|mypy|ruff",
    "npx|bunx jest|vitest|mocha|tsc|eslint|prettier|biome",
    "npx playwright test",
    "pnpm exec jest|vitest|tsc|eslint",
    "bundle exec rspec|rubocop",
    "pytest|mypy|ruff|jest|vitest|tsc|eslint|rspec|phpunit|ctest",
    "dotnet|swift|zig|mix|dart|flutter build|test",
    "git add|commit",
];

pub fn offers(case: &Case<'_>, context: &Context<'_>, rules: &Rules<'_>) -> Vec<Offer> {
    if decide(case, context, rules).decision != Effect::Ask {
        return Vec::new();
    }
    let settles = |matcher: &Matcher| {
        let rule = Rule { effect: Effect::Allow, matcher: matcher.clone(), reason: None, other_approver: false };
        RuleSet::compile(Source::Remembered, [(String::new(), rule)])
            .is_ok_and(|set| decide(case, context, &[rules, &[&set]].concat()).decision == Effect::Allow)
    };
    let offer = |rule| Offer { sentence: format!("Allow {}", describe(&rule)), rule };
    candidates(case, rules).into_iter().flatten().filter(settles).map(offer).collect()
}

fn candidates(case: &Case<'_>, rules: &Rules<'_>) -> [Option<Matcher>; 2] {
    let this_path = |access| {
        let spot = case.touched.first()?.real.as_ref()?.first().filter(|spot| !files::is_vital(spot, &case.place))?;
        let glob = wildcard::escape(&spot.to_string());
        (!glob.contains('{')).then_some(Matcher::Path { glob, access })
    };
    match case.call.operation.as_str() {
        "Bash" => {
            // What such a line does can differ from one run to the next.
            let is_stable =
                case.script.hazards.is_empty() && case.touched.iter().all(|touched| touched.access.path.is_known());
            let line = case.line().filter(|line| is_stable && line.len() <= MAX_COMMAND_BYTES);
            [prefixes(case, rules), line.map(|line| Matcher::Command { command: line.to_owned() })]
        }
        "Write" | "Edit" => {
            let is_special =
                |spot| case.place.in_worktree(spot).is_some() && !files::is_ordinary_file(spot, &case.place);
            let only_ordinary = !case.touched.iter().flat_map(|touched| touched.spots()).any(is_special);
            [Some(Matcher::WorktreeEdits {}), this_path(PathAccess::Write).filter(|_| only_ordinary)]
        }
        "Read" | "Glob" | "Grep" => [this_path(PathAccess::Read), None],
        "WebFetch" => [case.host().map(|host| Matcher::Host { host: wildcard::escape(&host) }), None],
        "AskUserQuestion" | "ExitPlanMode" => [None, None],
        // An agent's own tool must not lend its name to a common one.
        "Tool" if agentwire_protocol::tool::is_tool_name(case.tool_name()) => [None, None],
        _ => [Some(Matcher::Tool { name: wildcard::escape(case.tool_name()) }), None],
    }
}

/// A safe prefix for each command that nothing covers yet.
fn prefixes(case: &Case<'_>, rules: &Rules<'_>) -> Option<Matcher> {
    let cover = Cover::new(case, rules);
    let uncovered = case.script.commands.iter().enumerate().filter(|(index, _)| cover.command(*index).is_none());
    let mut prefixes = uncovered.map(|(_, command)| safe_prefix(command)).collect::<Option<Vec<_>>>()?;
    // Agents stage and commit in separate calls, and one is of no use without the other.
    if prefixes.iter().any(|prefix| prefix.starts_with("git ")) {
        prefixes.extend(["git add".into(), "git commit".into()]);
    }
    prefixes.sort();
    prefixes.dedup();
    Some(Matcher::Prefixes { prefixes })
}

fn safe_prefix(command: &Command) -> Option<String> {
    let is_name = |text: &str| {
        text.starts_with(|first: char| first.is_ascii_alphabetic())
            && text.chars().all(|letter| letter.is_ascii_alphanumeric() || "-_:.".contains(letter))
    };
    SAFE_PREFIXES.iter().find_map(|prefix| {
        let wanted: Vec<_> = prefix.split(' ').collect();
        let words: Vec<_> = command.words.get(..wanted.len())?.iter().map(|word| word.text.as_str()).collect();
        let fits = |(wanted, word): (&&str, &&str)| {
            if *wanted == "*" { is_name(word) } else { listed(&wanted.replace('|', " "), word) }
        };
        wanted.iter().zip(&words).all(fits).then(|| words.join(" "))
    })
}
