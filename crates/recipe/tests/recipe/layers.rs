//! Which layer wins, and what happens when the agent lacks something.

use agentwire_protocol::{api::Gate, runner::HookUse};
use agentwire_recipe::Place;

use crate::Case;

const PLACE: Place = Place { name: "n", path: "/w", conversation: None, fork: false };
const SERVER_BYPASS: &str = "agent: {claude: {permissions: {mode: bypass}}}";

#[test]
fn all_ten_types_have_their_agent_mode_and_role() {
    let server = "agent: {claude: {permissions: {mode: bypass}}, opencode: {permissions: {mode: restricted}}}";
    for summary in [
        "bare bare prompted",
        "claude standard bypass",
        "claude worker bypass worker",
        "claude voice prompted voice",
        "claude claude-bypass bypass",
        "claude claude-prompted prompted",
        "claude claude-restricted restricted",
        "opencode opencode-standard restricted",
        "opencode opencode-worker restricted worker",
        "opencode opencode-voice prompted voice",
    ] {
        let request = format!("session_type: {}", summary.split(' ').nth(1).unwrap());
        assert_eq!(Case { request: &request, server, ..Case::default() }.summary(), summary);
    }
}

#[test]
fn a_type_for_another_agent_keeps_its_mode_and_roles_and_warns() {
    for (request, server, summary) in [
        ("session_type: claude-bypass", "agent: {type: opencode}", "opencode opencode-standard bypass"),
        ("session_type: claude-restricted", "agent: {command: opencode}", "opencode opencode-worker restricted"),
        ("{session_type: opencode-worker, agent_type: codex}", "", "codex worker prompted worker"),
    ] {
        let case = Case { request, server, ..Case::default() };
        assert_eq!(case.summary(), summary);
        assert!(case.warnings().contains("names another agent"));
    }
}

#[test]
fn auto_takes_the_first_installed_agent() {
    let only = Case { installed: Some(&["gemini", "opencode"]), ..Case::default() };
    assert_eq!(only.summary(), "opencode standard prompted");
    assert_eq!(Case { installed: Some(&[]), ..Case::default() }.summary(), "claude standard prompted");
}

#[test]
fn request_beats_project_beats_preferences_beats_server() {
    let server = Case { server: SERVER_BYPASS, trusted: true, ..Case::default() };
    let preferences = Case { preferences: "{mode: restricted, roles: [chatbot]}", ..server.clone() };
    let project = Case { project: Some("{type: claude-prompted, roles: developer}"), ..preferences.clone() };
    let request = Case { request: "{mode: bypass, roles: []}", ..project.clone() };
    assert_eq!(
        [server, preferences, project, request].map(|case| case.summary()),
        [
            "claude standard bypass",
            "claude standard restricted chatbot",
            "claude claude-prompted prompted developer",
            "claude claude-bypass bypass"
        ]
    );
}

#[test]
fn a_requested_agent_is_never_a_shell_and_a_shell_takes_no_agent_settings() {
    let case = Case { request: "agent_type: claude", preferences: "session_type: bare", ..Case::default() };
    assert_eq!(case.summary(), "claude standard prompted");
    assert_eq!(
        Case { request: "agent_type: bare", preferences: "{mode: bypass, roles: [gone]}", ..Case::default() }.summary(),
        "bare bare prompted"
    );
    assert!(
        Case { request: "{agent_type: claude, session_type: bare}", ..Case::default() }.refusal().contains("disagree")
    );
    assert!(
        Case { request: "{session_type: bare, mode: bypass}", ..Case::default() }.refusal().starts_with("mode cannot")
    );
}

#[test]
fn roles_are_joined_in_order_and_the_nearest_of_a_name_counts() {
    let case = Case {
        request: "roles: [developer, tester]",
        project: Some(""),
        trusted: true,
        project_roles: &[("roles/tester.md", "---\nmodel: haiku\n---\nThe project's."), ("roles/unused.md", "---\n")],
        user_roles: &[("developer", "---\nmodel: opus\n---\nThe user's."), ("tester", "Hidden.")],
        ..Case::default()
    };
    let start = case.recipe().unwrap().start(&PLACE);
    assert_eq!(start.tuning.instructions.unwrap(), "The user's.\n\nThe project's.");
    assert_eq!(start.model.unwrap(), "haiku");
    assert!(Case { request: "roles: [unused]", ..case.clone() }.refusal().starts_with("roles/unused.md: "));
    assert!(Case { request: "roles: [nobody]", ..case }.refusal().contains("tester, developer, agentwire"));
}

#[test]
fn a_section_role_is_the_agents_own_where_it_has_one() {
    for (role, own, ours) in
        [("plan", Some("plan"), ""), ("developer", None, "developer"), ("custom", Some("custom"), "")]
    {
        let server = format!("agent: {{type: opencode, opencode: {{role: {role}}}}}");
        let recipe = Case { server: &server, ..Case::default() }.recipe().unwrap();
        assert_eq!((recipe.start(&PLACE).tuning.agent_role.as_deref(), &*recipe.preview.roles.join(",")), (own, ours));
    }
}

#[test]
fn what_an_agent_lacks_is_supplied_or_reported() {
    let lacking = Case {
        request: "{roles: [chatbot], model: big}",
        probed: Some(|agent| {
            let can = &mut agent.capabilities;
            (can.system_prompt, can.tool_deny_list, can.model) = (false, false, false);
        }),
        ..Case::default()
    };
    let start = lacking.recipe().unwrap().start(&PLACE);
    assert!(start.tuning.instructions.is_none() && start.tuning.preamble.is_some() && start.model.is_none());
    assert_eq!(lacking.preview().warnings.len(), 3);

    let quiet = Case {
        server: "agent: {fallback: {warn_on_missing: false, prepend_role_instructions: false}}",
        ..lacking.clone()
    };
    assert!(quiet.recipe().unwrap().start(&PLACE).tuning.preamble.is_none());
    assert!(quiet.warnings().contains("no role instructions") && !quiet.warnings().contains("tool lists"));
    let unfiltered = Case { server: "agent: {fallback: {implement_role_filtering: false}}", ..lacking };
    assert!(unfiltered.refusal().contains("implement_role_filtering"));
}

#[test]
fn without_our_gate_only_prompted_starts() {
    for (server, hooks) in [
        ("agent: {fallback: {agentwire_hooks: false}}", HookUse::Off),
        ("agent: {claude: {permissions: {hooks_enabled: false}}}", HookUse::Off),
        ("agent: {fallback: {use_agentwire_permissions: false}}", HookUse::Observe),
    ] {
        let recipe = Case { server, ..Case::default() }.recipe().unwrap();
        assert_eq!((recipe.preview.gate, recipe.start(&PLACE).tuning.hooks), (Gate::Native, hooks));
        assert!(
            Case { server, request: "mode: bypass", ..Case::default() }.refusal().contains("without AgentWire's gate")
        );
    }
}

#[test]
fn the_admin_has_the_last_word_on_bypass() {
    let untested =
        Case { request: "mode: bypass", probed: Some(|agent| agent.version = Some("99".into())), ..Case::default() };
    assert!(untested.refusal().contains("allow_unverified"));
    let never_tested = Case { request: "{agent_type: kiro, mode: restricted}", ..Case::default() };
    assert!(never_tested.refusal().contains("allow_unverified"));
    assert_eq!(Case { allow_unverified: true, ..untested }.preview().gate, Gate::Unverified);

    let forbidden = Case { server: SERVER_BYPASS, forbid_bypass: true, ..Case::default() };
    assert_eq!(forbidden.summary(), "claude standard prompted");
    assert!(forbidden.warnings().contains("forbidden"));
    assert!(Case { request: "session_type: claude-bypass", ..forbidden }.refusal().contains("forbidden"));
}
