//! The rules of `validate` and of the handlers, as the OpenAPI document states them. `make test-api` compares the two.

use serde_json::{Value, json};

use super::{
    account, agents, extract, files, git_profile, limits, notifications, permissions, prices, say, service_accounts,
};
use crate::{
    deliveries::addresses::MAX_URL_CHARS,
    external,
    projects::names::{MAX_PATH_BYTES, MAX_REFERENCE_CHARS},
    validate::{MAX_EMAIL_BYTES, MAX_MODEL_CHARS, MAX_NAME_CHARS, MAX_PROMPT_BYTES, PASSWORD_CHARS},
};

/// What `str::trim` removes. `\s` is another set in each language.
const BLANK: &str = r"\t-\r \x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000";
/// See `validate::is_hidden`.
const HIDDEN: &str = r"\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069";

/// Each place is `Schema.field`, or `operation_id.parameter`. `*` stands for every operation.
fn rules() -> Vec<(&'static str, Value)> {
    let starting = |first: &str, most| pattern(&format!("[{BLANK}]*{first}[^{HIDDEN}]*[{BLANK}]*"), most);
    let line = |most| starting(&format!("[^{BLANK}{HIDDEN}]"), most);
    let argument = |most| starting(&format!("[^-{BLANK}{HIDDEN}]"), most);
    let text = |most| pattern(r"[^\x00]*", most);
    let prose = |most| pattern(&format!(r"[{BLANK}]*[^\x00{BLANK}][^\x00]*"), most);
    let word = format!("[^{BLANK}{HIDDEN}]*[^@{BLANK}{HIDDEN}]");
    let agents = Vec::from_iter(agentwire_agents::registry().iter().map(|agent| agent.identity().agent_type));
    let dimension = "(day|user|project|instance|agent|model)";
    let mut operation = line(permissions::MAX_OPERATION_CHARS);
    operation["type"] = "string".into();
    let (details, cwd) = (json!({"type": "object", "additionalProperties": {}}), json!({"type": ["string", "null"]}));
    let fields = json!({"operation": operation, "details": details, "cwd": cwd});
    let tool_call = json!({"required": ["operation", "details"], "properties": fields});
    vec![
        ("NewServiceAccount.name", pattern("[a-z0-9][a-z0-9-]*", service_accounts::MAX_NAME_BYTES)),
        ("upload_file.name", line(files::MAX_FILE_NAME_BYTES)),
        (
            "set_variable.name set_team_variable.name set_service_variable.name",
            pattern("[A-Za-z_][A-Za-z0-9_]*", MAX_NAME_CHARS),
        ),
        (
            "NewLogin.name NewInstance.name NewRegistration.name NewFork.name GitIdentity.name NewPushSubscription.name \
             NewProject.name NewRule.name RuleChange.name NewToken.name FirstAdmin.name NewUser.name NewWebhook.name \
             WebhookChange.name list_instances.name upload_project.name NewGitToken.username Looking.tab \
             NewPermissionRequest.session GateAsk.gate_key GateAnswer.gate_key",
            line(MAX_NAME_CHARS),
        ),
        (
            "SignIn.email FirstAdmin.email NewUser.email GitIdentity.email",
            pattern(&format!("[{BLANK}]*[^{BLANK}{HIDDEN}]+@{word}[{BLANK}]*"), MAX_EMAIL_BYTES),
        ),
        (
            "AcceptInvite.password PasswordChange.password FirstAdmin.password NewUser.password",
            json!({"minLength": PASSWORD_CHARS.start(), "maxLength": PASSWORD_CHARS.end()}),
        ),
        (
            "NewInstance.agent_type NewRegistration.agent_type Choices.agent_type *.agent_type",
            json!({"pattern": format!("^({})$", agents.join("|"))}),
        ),
        ("NewInstance.model Choices.model Price.model *.model", argument(MAX_MODEL_CHARS)),
        ("NewInstance.branch NewInstance.base NewFork.branch *.base", argument(MAX_REFERENCE_CHARS)),
        ("NewInstance.prompt Prompt.text NewCommit.message Trial.command", prose(MAX_PROMPT_BYTES)),
        ("ReviewComment.text", prose(MAX_PROMPT_BYTES)),
        ("NewSaying.text", prose(say::MAX_TEXT_BYTES)),
        ("NewInstance.worktree *.path *.directory", text(MAX_PATH_BYTES)),
        ("NewRegistration.path", starting("/", external::MAX_PATH_CHARS)),
        ("NewRegistration.external_id", line(external::MAX_EXTERNAL_ID_CHARS)),
        ("NewPermissionRequest.operation", line(permissions::MAX_OPERATION_CHARS)),
        ("GateAsk.call", tool_call),
        ("VariableValue.value", text(account::MAX_VALUE_BYTES)),
        ("AgentKey.key", line(agents::MAX_KEY_CHARS)),
        ("NewGitToken.token", line(git_profile::MAX_TOKEN_CHARS)),
        (
            "NewNtfy.url NewWebhook.url WebhookChange.url NewPushSubscription.endpoint NewProject.git_url \
             ProjectRemote.git_url NewGitToken.origin *.origin",
            line(MAX_URL_CHARS),
        ),
        ("*.Idempotency-Key", pattern(r"[ \t]*[!-~][ -~]*[ \t]*", extract::MAX_IDEMPOTENCY_KEY_CHARS)),
        ("*.action", pattern("[a-z._]*", MAX_NAME_CHARS)),
        ("*.group_by", json!({"pattern": format!("^{dimension}(,{dimension})*$")})),
        (
            "Tokens.input Tokens.output Tokens.cache_read Tokens.cache_write Tokens.reasoning get_transcript.since",
            json!({"format": "uint64"}),
        ),
        ("*.cols *.rows", json!({"maximum": u16::MAX})),
        ("*.turn Limits.instances", json!({"maximum": limits::MAX_COUNT})),
        ("Limits.memory_mb", between(limits::MIN_MEMORY_MB, limits::MAX_COUNT)),
        ("Limits.processes", between(limits::MIN_PROCESSES, limits::MAX_PROCESSES)),
        (
            "Limits.disk_warning_mb Limits.idle_stop_seconds Limits.instance_work_seconds Limits.monthly_work_seconds",
            between(1, limits::MAX_COUNT),
        ),
        ("Limits.instance_spend_usd Limits.monthly_spend_usd", between(limits::MIN_SPEND_USD, limits::MAX_SPEND_USD)),
        ("Price.input Price.output Price.cache_read Price.cache_write", between(0.0, prices::MAX_PRICE_USD)),
        (
            "NewToken.scopes NewWebhook.events WebhookChange.events ShareChange.rights Review.comments \
             NewServiceAccount.approver_ids Approvers.approver_ids",
            json!({"minItems": 1}),
        ),
        ("NewServiceAccount.approver_ids Approvers.approver_ids", json!({"maxItems": service_accounts::MAX_APPROVERS})),
        ("Looking.instance_ids", json!({"maxItems": notifications::MAX_LOOKED_AT})),
        ("SelfReport.todos", json!({"maxItems": agentwire_protocol::api::MAX_TODOS})),
        ("SelfReport.usage", json!({"maxItems": agentwire_protocol::runner::MAX_BATCH_RECORDS})),
    ]
}

/// Where a limit is in bytes, the schema can only say that there are no more characters than that.
fn pattern(whole: &str, most: usize) -> Value {
    json!({"pattern": format!("^{whole}$"), "maxLength": most})
}

fn between<T: Into<Value>>(least: T, most: T) -> Value {
    json!({"minimum": least.into(), "maximum": most.into()})
}

pub fn state_in(document: &mut Value) {
    // Our answers always have a turn's `message`, but a report may leave it out.
    let schemas = &mut document["components"]["schemas"];
    let mut reported_turn = schemas["Turn"].clone();
    reported_turn["required"] = json!(["n", "outcome"]);
    schemas["SelfReport"]["properties"]["last_turn"]["oneOf"][0] = reported_turn;
    // utoipa does not see `deny_unknown_fields` on an enum.
    for variant in schemas["Matcher"]["oneOf"].as_array_mut().into_iter().flatten() {
        variant["additionalProperties"] = false.into();
    }
    // A file may be empty.
    document["paths"]["/api/instances/{id}/files"]["post"]["requestBody"]["required"] = false.into();

    for (places, rule) in rules() {
        for place in places.split_whitespace() {
            let schemas = schemas_at(document, place);
            assert!(!schemas.is_empty(), "the document has no {place}");
            for schema in schemas.into_iter().filter_map(Value::as_object_mut) {
                schema.extend(rule.as_object().into_iter().flatten().map(|(key, value)| (key.clone(), value.clone())));
            }
        }
    }
}

fn schemas_at<'a>(document: &'a mut Value, place: &str) -> Vec<&'a mut Value> {
    let (owner, name) = place.split_once('.').unwrap_or_default();
    if owner.starts_with(char::is_uppercase) {
        return Vec::from_iter(document.pointer_mut(&format!("/components/schemas/{owner}/properties/{name}")));
    }
    let members = |value: &'a mut Value| value.as_object_mut().into_iter().flat_map(|object| object.values_mut());
    let operations = members(&mut document["paths"]).flat_map(members);
    let operations = operations.filter(|operation| owner == "*" || operation["operationId"] == owner);
    let parameters = operations.filter_map(|operation| operation.get_mut("parameters")?.as_array_mut()).flatten();
    parameters.filter(|parameter| parameter["name"] == name).map(|parameter| &mut parameter["schema"]).collect()
}
