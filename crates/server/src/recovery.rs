//! `agentwire recover`: lets an admin back in, for whoever can read the server's own directory.

use std::{fs, path::Path, sync::Arc};

use anyhow::{Context, bail, ensure};

use crate::{
    database::{Database, cluster},
    settings::Settings,
    state_dir::StateDir,
    store::{passwords, users},
    validate,
};

/// Where the last server to start said that people reach it, which flags may have decided.
pub const URL_FILE: &str = "url";

/// Writes only a change, so that a full disk does not keep the server from starting.
pub fn note_url(dir: &StateDir, url: &str) -> anyhow::Result<()> {
    match fs::read_to_string(dir.join(URL_FILE)) {
        Ok(noted) if noted == url => Ok(()),
        _ => dir.replace(URL_FILE, url),
    }
}

/// A link that sets the admin's password. `promote` permits making an admin of someone who is none.
pub async fn recover(settings: &Settings, state_dir: &Path, email: &str, promote: bool) -> anyhow::Result<String> {
    let email = validate::email(email)?;
    let url = fs::read_to_string(state_dir.join(URL_FILE)).with_context(|| {
        format!(
            "cannot read {}; give the server's --data-dir, and run this as the user who starts it",
            state_dir.display()
        )
    })?;
    let dir = Arc::new(StateDir::open(state_dir)?);
    // Opening would otherwise start a cluster, or make one, perhaps as root.
    ensure!(
        settings.database_url.is_some() || cluster::postmaster(&dir).is_some(),
        "the database is not running; start the server first, or set DATABASE_URL as it is set for the server"
    );
    if settings.database_url.is_none() {
        crate::upkeep::check_private_is_in_use(state_dir)?;
    }
    let database = Database::open(settings, &dir).await?;
    let Some(user) = users::by_email(&database.pool, &email).await?.filter(|user| !user.service) else {
        match users::admin_emails(&database.pool).await?.join(", ").as_str() {
            "" => bail!("there is no account yet; open the set-up link that the server printed"),
            admins => bail!("nobody has the email {email}; the admins are {admins}"),
        }
    };
    ensure!(user.admin || promote, "{email} is not an admin; add --promote to make them one");
    let issued = passwords::recover(&database.pool, &user).await?;
    Ok(issued.link.url(&url, &issued.secret))
}
