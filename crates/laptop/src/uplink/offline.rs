//! The last known rules, and what they make of a call while the server is away.

use std::{fs, path::Path};

use agentwire_policy::{Context, RuleSet, decide};
use agentwire_protocol::{
    api::{
        Effect, GatePolicy, Grounds, Mode, NewRegistration, PermissionRequest, Person, RequestKind, RequestSource,
        RequestStatus, Ruling,
    },
    runner::Ask,
};
use agentwire_runner::replace_file;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::session::own_path;

const FILE: &str = "last-policy.json";
/// The server's own default.
const TIMEOUT_SECONDS: u32 = 3600;
pub const NEEDS_ANOTHER: &str = "A team rule needs someone other than you to approve this.";

pub struct Rules {
    /// Its version is empty if this server has never been reached.
    pub policy: GatePolicy,
    /// This machine's own `patterns.yaml`, or why it cannot be read.
    patterns: Result<String, String>,
}

/// Kept on disk for a run that starts while the server is away.
#[derive(Serialize, Deserialize)]
struct Saved {
    url: String,
    policy: GatePolicy,
}

impl Rules {
    pub fn last_known(url: &str) -> Self {
        let saved = || serde_json::from_slice::<Saved>(&fs::read(own_path(FILE).ok()?).ok()?).ok();
        let unknown = || GatePolicy {
            version: String::new(),
            mode: Mode::Prompted,
            tools: Default::default(),
            instructions: None,
            timeout_seconds: TIMEOUT_SECONDS,
            rule_sets: Vec::new(),
        };
        let policy = saved().filter(|saved| saved.url == url).map_or_else(unknown, |saved| saved.policy);
        Self { policy, patterns: Ok(String::new()) }
    }

    pub fn learn(&mut self, url: &str, policy: GatePolicy) {
        if policy.version != self.policy.version {
            let saved = Saved { url: url.into(), policy: policy.clone() };
            let save = || anyhow::Ok(replace_file(&own_path(FILE)?, &serde_json::to_vec(&saved)?)?);
            // This run still has them.
            save().ok();
        }
        self.policy = policy;
    }

    pub fn set_patterns(&mut self, text: Result<String, String>) {
        self.patterns = text;
    }

    pub fn has_readable_patterns(&self) -> bool {
        self.patterns.is_ok()
    }

    pub fn patterns_text(&self) -> Option<String> {
        self.patterns.clone().ok().filter(|text| !text.is_empty())
    }

    /// The ruling, and the card to show unless it denies. Nothing is allowed unasked, since that rule may be gone.
    pub fn judge(&self, ask: &Ask, instance: &NewRegistration) -> (Ruling, PermissionRequest) {
        let GatePolicy { mode, tools, rule_sets, .. } = &self.policy;
        let sets = rule_sets.iter().cloned().map(RuleSet::from_restrictions);
        let sets = Vec::from_iter(sets.chain([RuleSet::of_user(self.patterns.clone())]));
        let context = Context { mode: *mode, worktree: Some(Path::new(&instance.path)), tools };
        let ruling = decide(&ask.call, &context, &Vec::from_iter(&sets));
        let reason = match ruling.decision {
            Effect::Ask => format!("{} The server is away.", ruling.reason),
            _ => "The server is away, so you are asked.".into(),
        };
        let request = PermissionRequest {
            id: ask.id,
            granted: false,
            status: RequestStatus::Pending,
            owner: Person { id: Uuid::nil(), name: "you".into() },
            instance_id: Some(ask.instance),
            instance_name: Some(instance.name.clone()),
            project: None,
            branch: None,
            kind: RequestKind::of(&ask.call.operation),
            source: RequestSource::Gate,
            self_reported: true,
            operation: ask.call.operation.clone(),
            details: ask.call.details.clone(),
            file_change: None,
            cwd: ask.call.cwd.as_ref().map(|cwd| cwd.to_string_lossy().into()),
            asked: Some(Grounds { rule: ruling.rule.clone(), reason }),
            other_approver: ruling.other_approver,
            nobody_can_approve: false,
            may_decide: true,
            answerable: false,
            offers: Vec::new(),
            rule: None,
            reason: None,
            answers: Vec::new(),
            decided_by: None,
            created_at: chrono::Utc::now(),
            expires_at: ask.expires_at,
            settled_at: None,
        };
        (ruling, request)
    }
}
