//! The order in which rules are tried.

use std::cell::OnceCell;

use agentwire_protocol::{
    api::{Effect, Mode, Ruling},
    tool::is_tool_name,
};

use crate::{
    ASKED_BY_DEFAULT, Context, Rules,
    access::Touch,
    case::{Case, Touched},
    damage::{self, Hazard, files},
    paths::Spot,
    read_only, roles,
    rules::{Compiled, Cover, Source, describe},
};

/// A hazard, with the path that it is about.
pub struct Finding<'a> {
    hazard: &'static Hazard,
    at: Option<(&'a Touched, &'a Spot)>,
}

impl Finding<'_> {
    fn ruling(&self) -> Ruling {
        let path = self.at.map(|(_, spot)| spot.to_string()).unwrap_or_default();
        ruling(
            self.hazard.effect,
            format!("damage-control:{}", self.hazard.name),
            self.hazard.reason.replace("{}", &path),
        )
    }
}

fn ruling(decision: Effect, rule: impl Into<String>, reason: impl Into<String>) -> Ruling {
    Ruling { decision, rule: rule.into(), reason: reason.into(), other_approver: false }
}

fn allowed_by(compiled: &Compiled) -> Ruling {
    ruling(Effect::Allow, &compiled.name, format!("A rule allows {}.", describe(&compiled.rule.matcher)))
}

/// All that damage control finds, with what is certain before what is merely unknown.
fn findings<'a>(case: &'a Case<'_>) -> Vec<Finding<'a>> {
    let of_commands = case.script.commands.iter().filter_map(damage::of_command);
    let mut found: Vec<_> = of_commands.map(|hazard| Finding { hazard, at: None }).collect();
    for touched in &case.touched {
        let (access, place) = (&touched.access, &case.place);
        for spot in touched.spots() {
            let is_real =
                touched.real.as_ref().is_none_or(|real| !std::ptr::eq(spot, &touched.named) || real.contains(spot));
            let hazards = [files::at(spot, access, place), files::lost(spot, is_real, access, place)];
            found.extend(hazards.into_iter().flatten().map(|hazard| Finding { hazard, at: Some((touched, spot)) }));
        }
        let key = touched.also_reads.iter().flatten().find(|file| files::is_credential(file, Touch::Read, place));
        found.extend(key.map(|file| Finding { hazard: &files::SEARCHES_CREDENTIALS, at: Some((touched, file)) }));
    }
    found.extend(case.script.hazards.iter().map(|hazard| Finding { hazard, at: None }));
    found
}

/// Damage control alone.
pub fn by_damage_control(case: &Case<'_>) -> Ruling {
    let found = findings(case);
    let worst = found.iter().find(|finding| finding.hazard.effect == Effect::Deny).or(found.first());
    worst.map_or_else(
        || ruling(Effect::Allow, "damage-control:none", "Damage control has no objection."),
        Finding::ruling,
    )
}

pub fn decide(case: &Case<'_>, context: &Context<'_>, rules: &Rules<'_>) -> Ruling {
    let operation = case.call.operation.as_str();
    if !is_tool_name(operation) {
        return ruling(Effect::Ask, "custom", "Only a person can decide this.");
    }
    let texts = OnceCell::new();
    let of = |team: bool| -> Vec<Ruling> {
        let sets = rules.iter().filter(|set| (set.source == Source::Team) == team);
        sets.flat_map(|set| set.restrictions(case, &texts)).collect()
    };
    let (of_team, found, of_user) = (of(true), findings(case), of(false));

    let denial = |rulings: &[Ruling]| rulings.iter().find(|ruling| ruling.decision == Effect::Deny).cloned();
    let denied = denial(&of_team)
        .or_else(|| found.iter().find(|finding| finding.hazard.effect == Effect::Deny).map(Finding::ruling))
        .or_else(|| denial(&of_user))
        .or_else(|| roles::objection(case, context.tools).map(|reason| ruling(Effect::Deny, "role", reason)))
        .or_else(|| {
            let objection = case.call.surroundings.as_ref()?.objection.as_ref()?;
            Some(ruling(Effect::Deny, format!("hook:{}", objection.script), &objection.message))
        });
    if let Some(denied) = denied {
        return denied;
    }

    if context.mode == Mode::Restricted {
        let script = &case.script;
        let is_bare = script.redirections.is_empty() && script.hazards.is_empty() && !script.redefines;
        let only_says = is_bare && matches!(&script.commands[..], [only] if read_only::is_say(only));
        let decision = if only_says || operation == "AskUserQuestion" { Effect::Allow } else { Effect::Deny };
        return ruling(
            decision,
            "mode:restricted",
            "A restricted instance may only ask questions and run one plain `say`.",
        );
    }

    let cover = Cover::new(case, rules);
    let remembered = |finding: &Finding<'_>| cover.exactly(finding.at.map(|(touched, _)| touched));
    let asked = (of_team.iter().find(|ruling| ruling.other_approver).or(of_team.first()).cloned())
        .or_else(|| found.iter().find(|finding| remembered(finding).is_none()).map(Finding::ruling))
        .or_else(|| of_user.first().cloned());
    if let Some(mut asked) = asked {
        asked.other_approver |= !case.script.hazards.is_empty() && rules.iter().any(|set| set.wants_other_approver());
        return asked;
    }

    if case.has_unresolved_path() {
        return ruling(Effect::Ask, "unresolved-path", "Where one of its paths leads could not be checked.");
    }
    let covered = cover.whole_call();
    match (covered.flatten().or_else(|| found.first().and_then(remembered).filter(|_| covered.is_some())), context.mode)
    {
        (Some(rule), _) => allowed_by(rule),
        (_, Mode::Bypass) => ruling(Effect::Allow, "mode:bypass", "The instance runs in bypass mode."),
        _ if covered.is_some() => ruling(Effect::Allow, "read-in-worktree", "It only reads, inside the worktree."),
        _ if matches!(operation, "TodoWrite" | "Task") => {
            ruling(Effect::Allow, "no-effect", "It changes nothing by itself.")
        }
        _ => ruling(Effect::Ask, ASKED_BY_DEFAULT, why_not_covered(case)),
    }
}

fn why_not_covered(case: &Case<'_>) -> String {
    let mut also_read = case.touched.iter().flat_map(|touched| touched.also_reads.iter().flatten());
    match (also_read.next(), case.call.operation.as_str()) {
        (Some(file), _) => format!("It would also read {file}, which may hold secrets."),
        (_, "AskUserQuestion") => "The agent has a question.".into(),
        (_, "ExitPlanMode") => "The agent wants its plan approved.".into(),
        (_, "Write" | "Edit") => "It changes a file, and no rule allows that.".into(),
        _ => "It may do more than read inside the worktree, and no rule allows it.".into(),
    }
}
