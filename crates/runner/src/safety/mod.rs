//! The runner's side of policy: what a call's paths lead to, and what the user keeps in `~/.agentwire/hooks`.

mod patterns;
mod say;
mod scripts;
mod search;
mod survey;
mod target;

use std::{
    fs, io,
    path::PathBuf,
    sync::{Arc, Mutex},
};

use agentwire_protocol::{
    runner::{Answer, ExaminedLine, Variables},
    tool::ToolCall,
};
use uuid::Uuid;

pub use self::{say::install_say, scripts::announce, survey::survey};
use crate::{
    Runner,
    files::off_thread,
    gate::paths::resolve_all,
    instance::{Instance, failed},
    lock,
};

/// Below the user's home.
const HOOKS_DIRECTORY: &str = ".agentwire/hooks";

#[derive(Default)]
pub struct Safety {
    /// What the server last asked searches to look for.
    looked_for: Mutex<Vec<String>>,
    patterns: Mutex<Option<patterns::Reading>>,
}

/// Where an instance works, and the variables that the user's scripts get for it.
pub struct Workplace {
    pub worktree: PathBuf,
    pub variables: Variables,
}

impl Safety {
    pub fn look_for(&self, globs: Vec<String>) {
        *lock(&self.looked_for) = globs;
    }
}

impl Runner {
    /// Fills in the call's paths as `process` sees them, and what the user's scripts say to it.
    ///
    /// `named` are the paths that the adapter found. All file work takes one trip to another thread.
    pub async fn examine(
        self: &Arc<Self>,
        instance: &Instance,
        process: u32,
        mut call: ToolCall,
        named: Option<Vec<PathBuf>>,
    ) -> io::Result<ToolCall> {
        let (runner, worktree) = (self.clone(), instance.workplace.worktree.clone());
        let (mut call, scripts) = off_thread(move || {
            let root = runner.machine.root_of(process);
            let looked_for = lock(&runner.safety.looked_for).clone();
            runner.refresh_patterns();
            call.resolved_paths = named.and_then(|named| resolve_all(&root, &named));
            call.surroundings = Some(survey(&root, &call, &runner.home.path, &worktree, looked_for));
            let target = target::of(&root, &call, &worktree);
            if let Some(seen) = &mut call.surroundings {
                seen.target = target;
            }
            Ok((call, scripts::list(&runner.home.path)))
        })
        .await?;
        let objection = scripts::before_call(self, instance, scripts, &call).await;
        call.surroundings.iter_mut().for_each(|seen| seen.objection = objection.clone());
        Ok(call)
    }

    /// A line for a shell instance, as a call that would run where that shell now is.
    pub async fn examine_line(self: &Arc<Self>, instance: Uuid, line: &str) -> Answer<ExaminedLine> {
        let instance = self.instances.running(instance)?;
        let (runner, root) = (self.clone(), instance.root);
        let examined = async {
            let (shell, cwd) = off_thread(move || {
                let cwd = |shell| Some((shell, fs::read_link(format!("/proc/{shell}/cwd")).ok()?));
                Ok(runner.machine.command_of(root).and_then(cwd).unzip())
            })
            .await?;
            // A shell that is still starting sees the home as the runner does.
            let call = ToolCall::shell(line, Some(cwd.unwrap_or_else(|| instance.workplace.worktree.clone())));
            self.examine(&instance, shell.unwrap_or_else(std::process::id), call, Some(Vec::new())).await
        };
        let call = examined.await.map_err(|error| failed("check the command", error))?;
        Ok(ExaminedLine { call, patterns: lock(&self.safety.patterns).as_ref().map(|known| known.file.clone()) })
    }
}
