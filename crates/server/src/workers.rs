//! What an instance may ask of its workers.

use agentwire_agents::BARE;
use agentwire_protocol::api::{NewInstance, SessionType};
use agentwire_recipe::Fault;
use uuid::Uuid;

use crate::{
    app::App,
    authorize::{OnInstance, Owner, Right},
    error::{Code, Error, Result},
    store::instances::{self, InstanceRow},
};

/// Nothing for an instance without a parent, or whose parent was deleted.
pub async fn parent(app: &App, of: &impl Owner, id: Option<Uuid>) -> Result<Option<InstanceRow>> {
    match id {
        Some(id) => instances::find(app.db(), of, id).await,
        None => Ok(None),
    }
}

pub fn refused(Fault(detail): Fault) -> Error {
    Error::new(Code::Forbidden, detail)
}

/// A worker stays in its parent's project, whose trust and remembered rules are the parent's too.
pub fn request(parent: &InstanceRow, mut new: NewInstance) -> Result<NewInstance> {
    parent.ceiling().check_request(&new.choices()).map_err(refused)?;
    if new.project_id.is_some_and(|project| Some(project) != parent.project_id) {
        return Err(Error::new(Code::Forbidden, "A worker can work only in its parent's project."));
    }
    if new.worktree.as_ref().is_some_and(|worktree| *worktree != parent.path) {
        return Err(Error::new(
            Code::Forbidden,
            "A worker can work only in its parent's worktree, or on a branch of its own.",
        ));
    }
    new.project_id = parent.project_id;
    if new.project_id.is_some() && new.branch.is_none() {
        new.worktree = Some(parent.path.clone());
    }
    if new.session_type.is_none() {
        new.session_type = Some(SessionType::Worker);
        new.agent_type = new.agent_type.or_else(|| Some(parent.agent_type.clone()).filter(|agent| agent != BARE));
    }
    // The user's preferred roles may hold `agentwire`, which a worker gets only by being asked for.
    new.roles.get_or_insert_default();
    Ok(new)
}

/// A parent may have been restarted under tighter settings since it started the worker.
pub async fn check_prompt<R: Right>(app: &App, on: &OnInstance<R>) -> Result<()> {
    let Some(parent) = parent(app, on, on.by().confined_to()).await? else { return Ok(()) };
    if parent.ceiling().covers(on.row().mode(), on.row().tool_limits()) {
        return Ok(());
    }
    Err(Error::new(Code::Forbidden, "This worker may do more than its parent now may. Start another."))
}
