//! The user's git identity and SSH key. Both lie in the home, so their own shells and agents use them too.

use std::{
    fs::{self, DirBuilder, File},
    os::unix::fs::DirBuilderExt,
};

use agentwire_protocol::{
    api::{GitIdentity, GitProfile},
    runner::FailureKind,
};

use crate::{command::Session, error::Result};

pub fn read(session: &Session, account: &GitIdentity) -> Result<GitProfile> {
    let ssh_public_key = match public_key(session) {
        Err(error) if error.0.kind == FailureKind::NotFound => None,
        key => Some(key?),
    };
    Ok(GitProfile { identity: ensure_identity(session, account)?, ssh_public_key, tokens: Vec::new() })
}

pub fn set_identity(session: &Session, identity: &GitIdentity) -> Result<()> {
    let _turn = take_turn(session)?;
    set(session, "user.name", &identity.name)?;
    set(session, "user.email", &identity.email)
}

/// Fills in what the user has not set.
pub fn ensure_identity(session: &Session, account: &GitIdentity) -> Result<GitIdentity> {
    let _turn = take_turn(session)?;
    let ensure = |key, default: &str| match session.tool("git").ask(&["config", "--global", "--includes", key])? {
        Some(value) => Ok(value),
        None => set(session, key, default).map(|()| default.to_owned()),
    };
    Ok(GitIdentity { name: ensure("user.name", &account.name)?, email: ensure("user.email", &account.email)? })
}

fn set(session: &Session, key: &str, value: &str) -> Result<()> {
    session.tool("git").run(&["config", "--global", "--replace-all", "--", key, value]).map(drop)
}

/// Git fails where it could wait for its configuration's lock.
fn take_turn(session: &Session) -> Result<File> {
    let home = File::open(&session.home)?;
    home.lock()?;
    Ok(home)
}

fn public_key(session: &Session) -> Result<String> {
    let _turn = take_turn(session)?;
    let (directory, keygen) = (session.home.join(".ssh"), session.tool("ssh-keygen"));
    let key = directory.join("id_ed25519");
    if fs::symlink_metadata(&key).is_err() {
        DirBuilder::new().recursive(true).mode(0o700).create(&directory)?;
        keygen.run(&["-q", "-t", "ed25519", "-N", "", "-C", "agentwire", "-f", &key.to_string_lossy()])?;
    }
    // A key that the user brought may have a passphrase, and then only its public file can be read.
    let derived = keygen.text(&["-y", "-P", "", "-f", &key.to_string_lossy()]);
    derived.or_else(|error| fs::read_to_string(key.with_extension("pub")).map_err(|_| error))
}
