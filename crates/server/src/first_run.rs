//! The first admin: from the environment, or through a one-time link. There is no default password.

use anyhow::Context;

use crate::{
    app::App,
    keys::random_secret,
    store::{
        links::{Link, Parties},
        users::{self, Account, FirstAdminProof},
    },
    validate,
};

/// The set-up link, if somebody still has to create the first admin.
pub async fn setup_link(app: &App) -> anyhow::Result<Option<String>> {
    if users::count(app.db()).await? > 0 {
        return Ok(None);
    }
    let Some(admin) = &app.settings.first_admin else {
        let issued = Link::Setup.issue(app.db(), random_secret(), Parties::default()).await?;
        return Ok(Some(Link::Setup.url(&app.url, &issued.secret)));
    };
    let email = validate::email(&admin.email).context("AGENTWIRE_ADMIN_EMAIL")?;
    validate::password(&admin.password).context("AGENTWIRE_ADMIN_PASSWORD")?;
    let password_hash = Some(app.passwords.hash(admin.password.clone()).await?);
    let account = Account { email, name: "Admin".to_owned(), password_hash, admin: true };
    users::create_first_admin(app.db(), FirstAdminProof::Environment, &account).await?;
    Ok(None)
}
