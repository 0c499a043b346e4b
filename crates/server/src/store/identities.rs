//! From a person whom the identity provider vouches for to their account.

use std::net::IpAddr;

use agentwire_protocol::api::User;
use serde_json::json;
use sqlx::{PgConnection, PgPool};
use uuid::Uuid;

use super::{
    Lock,
    audit::Entry,
    links::Link,
    lock,
    users::{self, Account},
};
use crate::{
    auth::oidc::{Visitor, refused},
    error::{Error, Result},
};

pub struct Arrival {
    pub visitor: Visitor,
    /// The signed-in user who asked to connect this identity to their account.
    pub connecting: Option<Uuid>,
    /// Why the server takes no second account, if it does not.
    pub no_room: Option<Error>,
    pub address: Option<IpAddr>,
}

/// Queries count an identity as a way to sign in only if it is at this provider.
pub async fn note_provider(db: &PgPool, issuer: Option<&str>) -> Result<()> {
    let upsert = sqlx::query!(
        "INSERT INTO identity_provider (issuer) VALUES ($1) ON CONFLICT (only_row) DO UPDATE SET issuer = $1
         WHERE identity_provider.issuer IS DISTINCT FROM $1",
        issuer
    );
    Ok(upsert.execute(db).await.map(drop)?)
}

/// Finds, connects or creates the account, and brings its admin flag in line with the admin group.
pub async fn account_for(db: &PgPool, arrival: Arrival) -> Result<User> {
    let Arrival { visitor, connecting, no_room, address } = arrival;
    let audit = |user: &User, action, details| Entry { details, ..Entry::of_user(user.id, action, user.id, address) };
    let mut transaction = db.begin().await?;
    lock(&mut transaction, Lock::Accounts).await?;
    let known = sqlx::query_scalar!(
        "SELECT id FROM users WHERE oidc_issuer = $1 AND oidc_subject = $2",
        visitor.issuer,
        visitor.subject
    );
    let known = known.fetch_optional(&mut *transaction).await?;
    if known.zip(connecting).is_some_and(|(known, connecting)| known != connecting) {
        return Err(refused("This identity already belongs to another account here."));
    }
    let found = match known.or(connecting) {
        Some(id) => Some(id),
        None => by_email(&mut transaction, &visitor).await?,
    };
    let mut user = match found {
        Some(id) => users::get(&mut *transaction, id).await?,
        None => {
            let user = create(&mut transaction, &visitor, no_room).await?;
            let details = json!({"email": user.email, "admin": user.admin});
            audit(&user, "user.created", details).record(&mut *transaction).await?;
            user
        }
    };
    if user.disabled {
        return Err(refused("Your account here is closed. Ask an admin."));
    }
    if known.is_none() {
        let Visitor { issuer, subject, .. } = &visitor;
        sqlx::query!("UPDATE users SET oidc_issuer = $2, oidc_subject = $3 WHERE id = $1", user.id, issuer, subject)
            .execute(&mut *transaction)
            .await?;
        Link::Invite.withdraw(&mut *transaction, user.id).await?;
        let details = json!({"issuer": issuer, "subject": subject});
        audit(&user, "user.sso_connected", details).record(&mut *transaction).await?;
        user.has_sso = true;
    }
    if let Some(admin) = visitor.admin.filter(|&admin| admin != user.admin)
        && (admin || users::has_admin(&mut transaction, Some(user.id)).await?)
    {
        sqlx::query!("UPDATE users SET admin = $2 WHERE id = $1", user.id, admin).execute(&mut *transaction).await?;
        users::withdraw_links_of(&mut transaction, user.id).await?;
        let details = json!({"email": user.email, "admin": admin, "cause": "admin group"});
        Entry { actor: None, ..audit(&user, "user.changed", details) }.record(&mut *transaction).await?;
        user.admin = admin;
    }
    transaction.commit().await?;
    Ok(user)
}

/// An address can be claimed by anyone, and handed on. So it leads to an account only if verified, and only once.
async fn by_email(transaction: &mut PgConnection, visitor: &Visitor) -> Result<Option<Uuid>> {
    let row = sqlx::query!("SELECT id, oidc_issuer, service FROM users WHERE email = $1", visitor.email);
    let Some(row) = row.fetch_optional(transaction).await? else { return Ok(None) };
    let cause = if !visitor.email_verified {
        "the provider has not verified that it is yours"
    } else if row.service || row.oidc_issuer.as_ref() == Some(&visitor.issuer) {
        "it belongs to another identity"
    } else {
        return Ok(Some(row.id));
    };
    Err(refused(format!(
        "An account has your email, but {cause}. Sign in with its password, then connect single sign-on in Settings."
    )))
}

async fn create(transaction: &mut PgConnection, visitor: &Visitor, no_room: Option<Error>) -> Result<User> {
    if !visitor.may_join {
        return Err(refused("You have no account here. Ask an admin to add you."));
    }
    let email = visitor.email.clone();
    let email = email.ok_or_else(|| refused("The provider gave no usable email, which a new account needs."))?;
    let admin = visitor.admin == Some(true);
    match (users::count(&mut *transaction).await?, no_room) {
        // The set-up link works only while there is no user.
        (0, _) if !admin => return Err(refused("This server has no admin yet. Try again once it is set up.")),
        (1.., Some(no_room)) => return Err(no_room),
        _ => {}
    }
    let name = visitor.name.clone().unwrap_or_else(|| email.clone());
    users::insert(transaction, Uuid::now_v7(), &Account { email, name, password_hash: None, admin }).await
}
