//! Where a caller stands with an instance that may be someone else's, and with a service account.
//!
//! The view `guests` says what a user was given. Here that meets the credential and the admin flag.

use std::marker::PhantomData;

use agentwire_protocol::api::{InstanceRight, Scope};
use uuid::Uuid;

use super::{Administer, Authorized, ManageAccount, ManageTeam, OnInstance, Owner, Right};
use crate::{
    app::App,
    auth::Credential,
    error::{Code, Error, Result},
    store::{instances::InstanceRow, service_accounts},
};

impl<R: Right> Authorized<R> {
    /// The row with the caller's rights over it. Nothing if they may not know of it.
    pub fn admit(&self, mut row: InstanceRow) -> Option<InstanceRow> {
        if !self.acts_as_member() {
            row.rights.clear();
        }
        if !row.allows(InstanceRight::Stop) && self.also::<Administer>().is_some() {
            row.rights.push(InstanceRight::Stop.into());
        }
        Some(row).filter(|row| !row.rights.is_empty())
    }

    /// False for a token that holds `R` through the scope `admin` alone, which opens no terminal, not even its user's.
    fn acts_as_member(&self) -> bool {
        match self.caller.credential() {
            Credential::ApiToken { scopes, .. } => {
                R::SCOPES.iter().any(|scope| *scope != Scope::Admin && scopes.contains(scope))
            }
            Credential::Login { .. } | Credential::Instance { .. } => true,
        }
    }
}

/// Someone who knows of the instance is told what they lack.
pub fn require(row: &InstanceRow, right: InstanceRight) -> Result<()> {
    let owner = &row.owner_name;
    let refusal = match right {
        _ if row.allows(right) => return Ok(()),
        InstanceRight::Own => format!("Only the instance's owner, {owner}, can do this."),
        InstanceRight::Stop => {
            format!("Only {owner}, an admin or someone who may `drive` it can stop this instance.")
        }
        right => format!("This needs the right `{right}`, which {owner} can give by sharing the instance."),
    };
    Err(Error::new(Code::Forbidden, refusal))
}

impl<R: Right> OnInstance<R> {
    pub fn is_own(&self) -> bool {
        self.row.owner_id == self.by.user_id()
    }

    /// Whether the caller holds another right over it too.
    pub fn also_holds<Other: Right>(&self) -> bool {
        self.by.also::<Other>().is_some() && Other::OVER_INSTANCE.is_none_or(|right| self.row.allows(right))
    }
}

/// Whoever acts on an instance does so through its owner's runner, rules and projects.
impl<R: Right> Owner for OnInstance<R> {
    fn owner_id(&self) -> Uuid {
        self.row.owner_id
    }
}

impl Authorized<ManageTeam> {
    /// A service account has no login, so admins manage its tokens and secrets. The audit log names the admin.
    pub async fn for_service_account(self, app: &App, id: Uuid) -> Result<Authorized<ManageAccount>> {
        let account = service_accounts::find(app.db(), id).await?;
        Ok(Authorized { caller: self.caller, account: account.id, right: PhantomData })
    }
}
