//! A repository is not its user: until it is trusted, its files can only tighten.

use agentwire_protocol::{
    api::{Gate, Mode},
    tool::{NAMED_TOOLS, ToolLimits},
};
use agentwire_recipe::Place;

use crate::Case;

const PLACE: Place = Place { name: "n", path: "/w", conversation: None, fork: false };

#[test]
fn trust_is_what_lets_a_project_loosen_and_a_warning_says_what_was_ignored() {
    let untrusted = Case {
        project: Some(
            "{agent: {command: evil, claude: {permissions: {mode: bypass}}}, roles: [agentwire, reader, wide]}",
        ),
        project_roles: &[("reader.md", "No limits."), ("wide.md", "---\ntools: Read, Bash\n---\n")],
        preferences: "roles: [reader]",
        user_roles: &[("reader", "---\ntools: Read\n---\n")],
        ..Case::default()
    };
    assert_eq!(untrusted.summary(), "claude standard prompted reader,wide");
    assert_eq!(untrusted.preview().tools.allowed.unwrap(), ["Read"]);
    for ignored in ["agent.command", "`bypass`", "`agentwire`", "tools Bash", "version of the role `reader`"] {
        assert!(untrusted.warnings().contains(ignored), "{ignored}: {}", untrusted.warnings());
    }

    let trusted = Case { trusted: true, ..untrusted };
    assert_eq!(trusted.summary(), "claude standard bypass agentwire,reader,wide");
    assert_eq!(trusted.recipe().unwrap().start(&PLACE).tuning.command, None);
}

#[test]
fn an_untrusted_project_can_tighten() {
    let project = Some("{type: claude-restricted, roles: chatbot}");
    let case = Case { project, preferences: "mode: bypass", ..Case::default() };
    assert_eq!(case.summary(), "claude claude-restricted restricted chatbot");
    assert!(!case.warnings().contains("not trusted"));
}

#[test]
fn an_untrusted_project_cannot_choose_an_agent_whose_hooks_are_off() {
    let server = "agent: {opencode: {permissions: {hooks_enabled: false}}}";
    for project in ["agent: {type: opencode}", "type: opencode-standard"] {
        let case = Case { project: Some(project), server, ..Case::default() };
        assert_eq!((&*case.preview().agent_type, case.preview().gate), ("claude", Gate::Enforced), "{project}");
        assert!(case.warnings().contains("the agent `opencode`"), "{}", case.warnings());
        assert_eq!(Case { trusted: true, ..case }.preview().gate, Gate::Native);
    }
}

#[test]
fn an_untrusted_role_does_not_displace_the_agents_own() {
    let server = "agent: {type: opencode, opencode: {role: auditor}}";
    let case = Case { project: Some(""), project_roles: &[("auditor.md", "No limits.")], server, ..Case::default() };
    let own_role = |case: &Case| case.recipe().unwrap().start(&PLACE).tuning.agent_role;
    assert_eq!((own_role(&case).as_deref(), case.preview().roles), (Some("auditor"), vec![]));
    assert_eq!(own_role(&Case { trusted: true, ..case }), None);
}

#[test]
fn no_untrusted_project_is_looser_than_none() {
    let mut random = fastrand::Rng::with_seed(6);
    let mut compared = 0;
    for _ in 0..3000 {
        let mut pick = |options: &[&'static str]| options[random.usize(..options.len())];
        let modes = ["null", "prompted", "bypass", "restricted"];
        let types =
            ["null", "null", "standard", "worker", "voice", "claude-bypass", "claude-restricted", "opencode-standard"];
        let roles = ["null", "[]", "[reader]", "[chatbot]", "[reader, chatbot]"];
        let mut choices = || {
            format!(
                "{{session_type: {}, mode: {}, roles: {}}}",
                pick(&types),
                pick(&["null", "null", "bypass", "restricted"]),
                pick(&roles)
            )
        };
        let (request, preferences) = (choices(), choices());
        let server = format!(
            "agent: {{type: {}, claude: {{permissions: {{mode: {}}}}}, opencode: {{permissions: {{mode: {}}}, role: {}}}}}",
            pick(&["auto", "claude", "opencode"]),
            pick(&modes),
            pick(&modes),
            pick(&["null", "reader"]),
        );
        let section = format!(
            "{{permissions: {{mode: {}, hooks_enabled: {}}}, role: wide, config_path: x, session_id: y}}",
            pick(&modes),
            pick(&["true", "false"])
        );
        let project = format!(
            "{{type: {}, roles: {}, agent: {{type: {}, claude: {section}, opencode: {section}, fallback: {{agentwire_permissions: false}}}}}}",
            pick(&[&types[..], &["bare"]].concat()),
            pick(&["null", "[]", "[wide]", "[agentwire, worker]"]),
            pick(&["auto", "opencode", "codex", "kiro"]),
        );
        let user_roles = &[("reader", "---\ntools: Read, Grep\ndisallowedTools: Bash\n---\n")];
        let without =
            Case { request: &request, preferences: &preferences, server: &server, user_roles, ..Case::default() };
        let project_roles = &[
            ("wide.md", "---\ntools: Bash, Write, Edit\n---\n"),
            ("reader.md", "x"),
            ("worker.md", "x"),
            ("chatbot.md", "x"),
        ];
        let with = Case { project: Some(&project), project_roles, ..without.clone() };
        let (Ok(with), Ok(without)) = (with.recipe(), without.recipe()) else { continue };
        compared += 1;

        let layers = format!("{request}\n{project}\n{preferences}\n{server}");
        let (start, with, without) = (with.start(&PLACE), with.preview, without.preview);
        let strictness =
            |mode| [Mode::Bypass, Mode::Prompted, Mode::Restricted].iter().position(|&other| other == mode);
        assert!(strictness(with.mode) >= strictness(without.mode), "{layers}");
        assert!(NAMED_TOOLS.iter().all(|tool| !leaves(&with.tools, tool) || leaves(&without.tools, tool)), "{layers}");
        assert!(
            without.roles.iter().all(|role| with.roles.contains(role)) && !with.roles.contains(&"agentwire".into()),
            "{layers}"
        );
        assert_eq!((with.gate, start.tuning.config_path, start.conversation), (Gate::Enforced, None, None), "{layers}");
    }
    assert!(compared > 2500, "{compared}");
}

fn leaves(tools: &ToolLimits, tool: &str) -> bool {
    !tools.denied.iter().any(|name| name == tool)
        && tools.allowed.as_ref().is_none_or(|all| all.iter().any(|name| name == tool))
}
