//! What a caller may do, in types. The store and the runners take the handles made here, and nothing else makes them.
//!
//! A credential that lacks a right is refused before anything is looked up, so a 403 says nothing of what exists.
//! What belongs to someone else is 404, unless it is shared or the caller is an admin: `standing` has those cases.

mod recipient;
mod rights;
mod standing;

use std::marker::PhantomData;

use agentwire_protocol::api::{PermissionRequest, Project, ProjectStatus, RuleSource, Scope, StoredRule};
use uuid::Uuid;

pub use self::{recipient::Recipient, rights::*};
use crate::{
    app::App,
    auth::{Caller, Credential},
    error::{Code, Error, Result},
    store::{
        instances::{self, InstanceRow},
        permissions, projects, rules,
    },
};

/// A caller who holds right `R` over what is theirs.
pub struct Authorized<R> {
    caller: Caller,
    /// The caller's own, but for an admin who manages a service account.
    account: Uuid,
    right: PhantomData<R>,
}

impl<R> Clone for Authorized<R> {
    fn clone(&self) -> Self {
        Self { caller: self.caller.clone(), account: self.account, right: PhantomData }
    }
}

impl<R: Right> Authorized<R> {
    pub fn new(caller: Caller) -> Result<Self> {
        let refusal = match caller.credential() {
            Credential::Instance { .. } if !R::INSTANCE_TOKEN => "An instance's token cannot do this.".to_owned(),
            _ if R::ADMIN_ONLY && !caller.user().admin => "Only an admin can do this.".to_owned(),
            Credential::ApiToken { .. } if R::SCOPES.is_empty() => "This needs a login, not an API token.".to_owned(),
            Credential::ApiToken { scopes, .. } if !R::SCOPES.iter().any(|scope| scopes.contains(scope)) => {
                let needed: Vec<String> = R::SCOPES.iter().map(|scope| format!("`{scope}`")).collect();
                format!("This needs a token with the scope {}.", needed.join(" or "))
            }
            _ => return Ok(Self { account: caller.user().id, caller, right: PhantomData }),
        };
        Err(Error::new(Code::Forbidden, refusal))
    }

    /// The handle of a coordinator's token reaches its workers alone. [`Self::also`] gives it nothing more, so it can
    /// send them prompts but no keys.
    pub fn or_coordinator(caller: Caller) -> Result<Self> {
        match caller.credential() {
            Credential::Instance { coordinates: true, .. } => {
                Ok(Self { account: caller.user().id, caller, right: PhantomData })
            }
            Credential::Instance { .. } => Err(Error::new(
                Code::Forbidden,
                "An instance's token can do this only with the role `agentwire`, for its own workers.",
            )),
            _ => Self::new(caller),
        }
    }

    pub fn caller(&self) -> &Caller {
        &self.caller
    }

    pub fn user_id(&self) -> Uuid {
        self.account
    }

    pub fn also<Other: Right>(&self) -> Option<Authorized<Other>> {
        Authorized::new(self.caller.clone()).ok()
    }

    /// The one instance that an instance token is confined to.
    pub fn confined_to(&self) -> Option<Uuid> {
        match self.caller.credential() {
            Credential::Instance { id, .. } => Some(*id),
            _ => None,
        }
    }

    pub async fn instance(self, app: &App, id: Uuid) -> Result<OnInstance<R>> {
        let row = instances::find_anyones(app.db(), &self, id).await?;
        self.confine(row)
    }

    /// An instance by its id, or a live one by its name.
    pub async fn session(self, app: &App, session: &str) -> Result<OnInstance<R>> {
        let row = match Uuid::try_parse(session) {
            Ok(id) => instances::find(app.db(), &self, id).await?,
            Err(_) => instances::find_live_by_name(app.db(), &self, session).await?,
        };
        self.confine(row)
    }

    pub async fn project(self, app: &App, id: Uuid) -> Result<OnProject<R>> {
        let project = projects::find(app.db(), &self, id).await?;
        Ok(OnProject { project: project.ok_or_else(|| Error::not_found("project"))?, by: self })
    }

    pub async fn request(self, app: &App, id: Uuid) -> Result<OnRequest<R>> {
        let request = permissions::find(app.db(), &self, id).await?;
        let request = request.filter(|request| self.reaches(request.instance_id));
        Ok(OnRequest { request: request.ok_or_else(|| Error::not_found("permission request"))?, by: self })
    }

    fn confine(self, row: Option<InstanceRow>) -> Result<OnInstance<R>> {
        let row = row.filter(|row| self.reaches(if R::INSTANCE_TOKEN { Some(row.id) } else { row.parent_id }));
        let row = row.and_then(|row| self.admit(row)).ok_or_else(|| Error::not_found("instance"))?;
        R::OVER_INSTANCE.map(|right| standing::require(&row, right)).transpose()?;
        Ok(OnInstance { row, by: self })
    }

    fn reaches(&self, instance: Option<Uuid>) -> bool {
        self.confined_to().is_none_or(|own| instance == Some(own))
    }
}

/// Right `R` over one instance, as it stood when it was looked up.
pub struct OnInstance<R> {
    by: Authorized<R>,
    row: InstanceRow,
}

impl<R: Right> OnInstance<R> {
    pub fn by(&self) -> &Authorized<R> {
        &self.by
    }

    pub fn row(&self) -> &InstanceRow {
        &self.row
    }

    pub async fn reload(&self, app: &App) -> Result<Self> {
        self.by.clone().instance(app, self.row.id).await
    }

    pub async fn project(&self, app: &App) -> Result<Option<Project>> {
        let Some(id) = self.row.project_id else { return Ok(None) };
        projects::find(app.db(), self, id).await
    }
}

/// Right `R` over one project, as it stood when it was looked up.
pub struct OnProject<R> {
    by: Authorized<R>,
    project: Project,
}

impl<R: Right> OnProject<R> {
    pub fn by(&self) -> &Authorized<R> {
        &self.by
    }

    pub fn project(&self) -> &Project {
        &self.project
    }

    pub fn into_project(self) -> Project {
        self.project
    }

    /// The project, if its repository is there.
    pub fn ready(&self) -> Result<&Project> {
        match self.project.status {
            ProjectStatus::Ready => Ok(&self.project),
            ProjectStatus::Cloning => Err(Error::new(Code::Conflict, "The project is still being cloned.")),
            ProjectStatus::Error => Err(Error::new(Code::Conflict, "The project's clone failed. Try it again first.")),
        }
    }

    pub async fn reload(&self, app: &App) -> Result<Self> {
        self.by.clone().project(app, self.project.id).await
    }
}

impl Authorized<ManageAccount> {
    /// Who would own a rule of the caller's making: nobody for the team's, which takes an admin.
    pub fn rule_owner(&self, source: RuleSource) -> Result<Option<Uuid>> {
        match source {
            RuleSource::Team => Authorized::<Administer>::new(self.caller.clone()).map(|_| None),
            RuleSource::User | RuleSource::Remembered => Ok(Some(self.user_id())),
        }
    }

    pub async fn rule(self, app: &App, id: Uuid) -> Result<OnRule> {
        let rule = rules::find(app.db(), &self, id).await?.ok_or_else(|| Error::not_found("rule"))?;
        self.rule_owner(rule.source)?;
        Ok(OnRule { by: self, rule })
    }
}

/// The right to change one rule.
pub struct OnRule {
    by: Authorized<ManageAccount>,
    rule: StoredRule,
}

impl OnRule {
    pub fn by(&self) -> &Authorized<ManageAccount> {
        &self.by
    }

    pub fn rule(&self) -> &StoredRule {
        &self.rule
    }

    pub fn into_rule(self) -> StoredRule {
        self.rule
    }
}

/// Right `R` over one permission request: the caller's own, a shared instance's, or one that needs them as its approver.
pub struct OnRequest<R> {
    by: Authorized<R>,
    request: PermissionRequest,
}

impl<R: Right> OnRequest<R> {
    pub fn by(&self) -> &Authorized<R> {
        &self.by
    }

    pub fn request(&self) -> &PermissionRequest {
        &self.request
    }

    pub fn is_own(&self) -> bool {
        self.request.owner.id == self.by.user_id()
    }

    pub fn into_request(self) -> PermissionRequest {
        self.request
    }
}

/// A user's runner. It speaks for that user's instances only, and can decide nothing.
#[derive(Clone, Copy)]
pub struct RunnerOf(Uuid);

impl RunnerOf {
    /// For the module that holds the connection to that user's runner.
    pub fn connected(user: Uuid) -> Self {
        Self(user)
    }
}

/// A handle that confines a query to one user's rows.
pub trait Owner: Sync {
    fn owner_id(&self) -> Uuid;

    /// Whether it also reaches the requests that need another approver, while its user is an admin.
    fn may_act_as_approver(&self) -> bool {
        false
    }

    /// Whether it also reaches what is shared with its user.
    fn may_be_guest(&self) -> bool {
        false
    }
}

impl<R: Right> Owner for Authorized<R> {
    fn owner_id(&self) -> Uuid {
        self.user_id()
    }

    fn may_be_guest(&self) -> bool {
        self.confined_to().is_none()
    }

    fn may_act_as_approver(&self) -> bool {
        match self.caller.credential() {
            Credential::Login { .. } => true,
            Credential::ApiToken { scopes, .. } => scopes.contains(&Scope::Admin),
            Credential::Instance { .. } => false,
        }
    }
}

/// A decision is masked with the secrets of the request's owner, and remembered among their rules.
impl Owner for OnRequest<Decide> {
    fn owner_id(&self) -> Uuid {
        self.request.owner.id
    }
}

impl Owner for RunnerOf {
    fn owner_id(&self) -> Uuid {
        self.0
    }
}
