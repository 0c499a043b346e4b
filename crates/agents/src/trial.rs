//! A launch that tests can vary.

use std::{path::Path, time::Duration};

use agentwire_protocol::runner::{Tuning, Variables};

use crate::{Adapter, Files, GateSetup, Launch, SpawnPlan};

pub const HOME: &str = "/home/u";
pub const CWD: &str = "/home/u/repo/app";

#[derive(Default)]
pub struct Trial {
    pub conversation: Option<&'static str>,
    pub fork: bool,
    pub trusted: bool,
    pub unsandboxed: bool,
    pub baked: bool,
    pub tuning: Tuning,
    pub variables: &'static [(&'static str, &'static str)],
    /// Relative to the home.
    pub files: &'static [(&'static str, Option<&'static str>)],
}

impl Trial {
    pub fn plan(&self, adapter: &dyn Adapter) -> Result<SpawnPlan, String> {
        let (home, cwd) = (Path::new(HOME), Path::new(CWD));
        let inspected = adapter.inspects(home, cwd);
        let files = self.files.iter().map(|(name, text)| (home.join(name), text.map(str::to_owned)));
        let files: Files = files.filter(|(path, _)| inspected.contains(path)).collect();
        let variables: Variables = crate::variables(self.variables).into_iter().collect();
        adapter.plan(&Launch {
            home,
            cwd,
            model: None,
            conversation: self.conversation,
            conversation_file: self.conversation.map(|_| Path::new("/home/u/earlier.jsonl")),
            fork: self.fork,
            trusted: self.trusted,
            tuning: &self.tuning,
            variables: &variables,
            files: &files,
            gate: GateSetup {
                hook_program: Path::new("/the gate/hook"),
                socket: Path::new("/the gate/socket"),
                directory: Path::new("/the gate/files"),
                can_mount: !self.unsandboxed && !self.baked,
                is_baked: self.baked,
                timeout: Duration::from_secs(40),
                nonce: "firsthalfotherhalf",
            },
        })
    }
}

pub fn gate_file<'a>(plan: &'a SpawnPlan, name: &str) -> &'a str {
    &plan.gate_files.iter().find(|(found, _)| found == name).expect(name).1
}

pub fn fixture(path: &str) -> String {
    std::fs::read_to_string(format!("{}/fixtures/{path}", env!("CARGO_MANIFEST_DIR"))).expect(path)
}
