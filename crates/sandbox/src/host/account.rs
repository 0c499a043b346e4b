//! The accounts that root hands its work to.

use std::{process::Command, thread::sleep, time::Duration};

use anyhow::{Context, bail, ensure};
use nix::unistd::{Gid, Group, Uid, User, setgroups, setresgid, setresuid};

/// The server and its database run as this account. `initdb` needs it to have a name.
const SERVER_ACCOUNT: &str = "agentwire";
const USERADD_OPTIONS: [&str; 7] =
    ["--system", "--user-group", "--no-create-home", "--home-dir", "/nonexistent", "--shell", "/usr/sbin/nologin"];
/// Another server may be making the account, and holding the lock on the passwd file, at this moment.
const USERADD_TRIES: u32 = 5;
const USERADD_PAUSE: Duration = Duration::from_millis(200);
/// Lower numbers belong to system accounts, including those that are installed later.
const LOWEST_USER_UID: u32 = 1000;
/// Many programs take a uid for a signed number.
const HIGHEST_USER_UID: u32 = i32::MAX as u32;

#[derive(Clone, Copy)]
pub struct Account {
    pub uid: u32,
    pub gid: u32,
}

impl Account {
    /// Owns the server's files where no server will run, so that no account has to be made.
    pub const NOBODY: Self = Self { uid: 65534, gid: 65534 };

    pub fn find_or_create() -> anyhow::Result<Self> {
        let mut complaint = String::new();
        for _ in 0..USERADD_TRIES {
            if let Some(user) = User::from_name(SERVER_ACCOUNT)? {
                ensure!(
                    !user.uid.is_root() && user.gid.as_raw() != 0,
                    "the {SERVER_ACCOUNT} account has root's uid or gid; give it its own"
                );
                return Ok(Self { uid: user.uid.as_raw(), gid: user.gid.as_raw() });
            }
            match useradd() {
                Ok(()) => tracing::info!("Created the system account {SERVER_ACCOUNT}, which the server runs as"),
                Err(error) => {
                    complaint = format!("{error:#}");
                    sleep(USERADD_PAUSE);
                }
            }
        }
        bail!(
            "cannot create the system account {SERVER_ACCOUNT} ({complaint}); create it, or start as an ordinary user"
        )
    }

    /// The uid and gid of one user's processes. They must be nobody else's.
    pub fn of_user(first_uid: u32, user_number: u32) -> anyhow::Result<Self> {
        let id = first_uid.checked_add(user_number).filter(|id| (LOWEST_USER_UID..=HIGHEST_USER_UID).contains(id));
        let id = id.with_context(|| {
            format!("sandbox.first_uid: users' uids must lie between {LOWEST_USER_UID} and {HIGHEST_USER_UID}")
        })?;
        let user = User::from_uid(Uid::from_raw(id)).ok().flatten().map(|user| user.name);
        if let Some(name) = user.or_else(|| Group::from_gid(Gid::from_raw(id)).ok().flatten().map(|group| group.name)) {
            bail!("id {id} belongs to {name} on this machine; set sandbox.first_uid to the start of an unused range");
        }
        Ok(Self { uid: id, gid: id })
    }

    /// Does `work` as this account, and is root again afterwards. A program that `work` starts cannot become root.
    pub fn borrow<T>(self, work: impl FnOnce() -> anyhow::Result<T>) -> anyhow::Result<T> {
        let (uid, gid) = (Uid::from_raw(self.uid), Gid::from_raw(self.gid));
        let (root, roots_group) = (Uid::from_raw(0), Gid::from_raw(0));
        setgroups(&[])
            .and_then(|()| setresgid(gid, gid, roots_group))
            .and_then(|()| setresuid(uid, uid, root))
            .with_context(|| format!("cannot become {SERVER_ACCOUNT}"))?;
        let outcome = work();
        setresuid(root, root, root).and_then(|()| setresgid(roots_group, roots_group, roots_group))?;
        outcome
    }

    pub fn assume(self) -> anyhow::Result<()> {
        let (uid, gid) = (Uid::from_raw(self.uid), Gid::from_raw(self.gid));
        std::env::set_current_dir("/")?;
        setgroups(&[])
            .and_then(|()| setresgid(gid, gid, gid))
            .and_then(|()| setresuid(uid, uid, uid))
            .and_then(|()| nix::sys::prctl::set_no_new_privs())
            .with_context(|| format!("cannot become {SERVER_ACCOUNT}"))
    }
}

fn useradd() -> anyhow::Result<()> {
    let mut command = Command::new("useradd");
    command.env_clear().env("PATH", "/usr/sbin:/sbin:/usr/bin:/bin").args(USERADD_OPTIONS).arg(SERVER_ACCOUNT);
    let output = command.output().context("useradd")?;
    ensure!(output.status.success(), "{}", crate::keeper::one_line(&output.stderr));
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_user_never_gets_a_system_uid_or_a_taken_one() {
        assert_eq!(Account::of_user(1_900_000_000, 7).unwrap().uid, 1_900_000_007);
        let nobody = User::from_name("nobody").unwrap().unwrap().uid.as_raw();
        for (first_uid, number) in [(0, 0), (0, 1), (200_000, u32::MAX - 199_999), (u32::MAX - 1, 1), (nobody - 1, 1)] {
            assert!(Account::of_user(first_uid, number).is_err(), "{first_uid} + {number}");
        }
    }
}
