//! From a start's wishes to an adapter's plan, with its files in place. All of it blocks.

use std::{
    fs::{self, Permissions},
    io,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    time::Duration,
};

use agentwire_agents::{Adapter, GateSetup, Launch, LoginTerminal, SpawnPlan, Stored};
use agentwire_protocol::{
    api::Capabilities,
    runner::{Answer, Refusal, RefusalCode, StartSpec},
};
use uuid::Uuid;

use super::failed;
use crate::{Runner, files::make_empty_directory};

pub struct Provided {
    pub plan: SpawnPlan,
    pub earlier: Option<Earlier>,
    /// Goes before the first prompt.
    pub preamble: Option<String>,
}

/// The conversation that a run resumes or forks.
#[derive(Clone)]
pub struct Earlier {
    pub id: String,
    pub file: Option<PathBuf>,
    pub forked: bool,
}

impl Runner {
    pub(super) fn provide(&self, adapter: &dyn Adapter, spec: &StartSpec, can: Capabilities) -> Answer<Provided> {
        let mut warnings = Vec::new();
        fs::create_dir_all(&spec.path).map_err(|error| failed("make the working directory", error))?;
        // A damaged home must not keep out the shell that would repair it.
        if let Err(error) = self.home.make_xdg_directories() {
            warnings.push(format!("The XDG directories could not be made: {error}."));
        }
        let earlier = self.earlier(adapter, spec, can).map_err(|lack| warnings.push(lack)).unwrap_or_default();
        let mut tuning = spec.tuning.clone();
        // This version may lack what the agent's profile has.
        let preamble = tuning.preamble.take().or(tuning.instructions.take_if(|_| !can.system_prompt));
        let model = spec.model.as_deref().filter(|_| can.model);
        if model != spec.model.as_deref() {
            warnings.push("This version of the agent cannot be given a model, so it uses its own.".into());
        }

        let directory = self.gate_files.directory(spec.instance);
        let launch = Launch {
            home: &self.home.path,
            cwd: &spec.path,
            model,
            conversation: earlier.as_ref().map(|earlier| &*earlier.id),
            conversation_file: earlier.as_ref().and_then(|earlier| earlier.file.as_deref()),
            fork: earlier.as_ref().is_some_and(|earlier| earlier.forked),
            trusted: spec.trusted,
            tuning: &tuning,
            variables: &spec.variables,
            files: &self.home.read_all(adapter.inspects(&self.home.path, &spec.path)),
            gate: GateSetup {
                hook_program: &self.gate_files.hook_program,
                socket: &self.gate_files.socket,
                directory: &directory,
                can_mount: self.machine.is_sandboxed(),
                is_baked: self.has_baked_gate(adapter)?,
                timeout: permission_timeout(spec),
                nonce: &Uuid::new_v4().simple().to_string(),
            },
        };
        let plan = match adapter.sign_in().and_then(|sign_in| sign_in.login.as_ref()) {
            _ if !spec.login => adapter.plan(&launch),
            Some(login) => Ok((login.plan)(&launch)),
            None => LoginTerminal.plan(&launch),
        };
        let mut plan = plan.map_err(|detail| Refusal::new(RefusalCode::Conflict, detail))?;
        write_gate_files(&directory, &plan).map_err(|error| failed("write the gate's files", error))?;
        for file in &plan.state_files {
            if let Err(error) = self.home.fill_state_file(file) {
                let path = file.path;
                warnings.push(format!("~/{path} was left as it is ({error}), so the agent may open with a dialog."));
            }
        }
        plan.warnings.extend(warnings);
        Ok(Provided { plan, preamble: preamble.filter(|_| earlier.is_none() && !spec.login), earlier })
    }

    /// An error is the warning that says why the conversation is a new one.
    fn earlier(&self, adapter: &dyn Adapter, spec: &StartSpec, can: Capabilities) -> Result<Option<Earlier>, String> {
        let Some(id) = spec.conversation.clone() else { return Ok(None) };
        let (is_able, verb) = if spec.fork { (can.fork, "fork") } else { (can.resume, "resume") };
        if !is_able {
            return Err(format!(
                "{} cannot {verb} a conversation, so this is a new one.",
                adapter.identity().display_name
            ));
        }
        let file = match adapter.transcripts().and_then(|transcripts| transcripts.locate(&id)) {
            Some(Stored::Lines { directory, name_ends }) => self.home.find_file(directory, &name_ends).map(Some),
            Some(Stored::Database(path)) => self.home.path.join(path).exists().then_some(None),
            None => None,
        };
        let file = file.ok_or("The earlier conversation was not found, so this is a new one.")?;
        Ok(Some(Earlier { id, file, forked: spec.fork }))
    }
}

fn write_gate_files(directory: &Path, plan: &SpawnPlan) -> io::Result<()> {
    if !plan.gate_files.is_empty() {
        make_empty_directory(directory)?;
    }
    plan.gate_files.iter().try_for_each(|(name, content)| {
        let path = directory.join(name);
        path.parent().map(fs::create_dir_all).transpose()?;
        fs::write(&path, content)?;
        fs::set_permissions(&path, Permissions::from_mode(if content.starts_with("#!") { 0o500 } else { 0o400 }))
    })
}

pub fn permission_timeout(spec: &StartSpec) -> Duration {
    Duration::from_secs(spec.permission_timeout_seconds.into())
}
