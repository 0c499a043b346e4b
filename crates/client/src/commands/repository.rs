//! A git repository on this machine.

use std::{
    ffi::OsStr,
    path::{Path, PathBuf},
    process::Stdio,
};

use anyhow::{Context, ensure};
use tokio::process::Command;
use url::Url;

use crate::print::visible;

pub struct Repository {
    pub root: PathBuf,
    /// Without a password or a query. None if it is a path on this machine.
    pub origin: Option<String>,
}

impl Repository {
    pub async fn around(directory: &Path) -> anyhow::Result<Self> {
        ensure!(directory.is_dir(), "{} is neither a directory nor a git address", directory.display());
        let root = git(directory, ["rev-parse", "--show-toplevel"]).await;
        let root = PathBuf::from(root.with_context(|| format!("cannot use {}", directory.display()))?);
        let origin = git(&root, ["config", "--get", "remote.origin.url"]).await.ok();
        Ok(Self { origin: origin.filter(|url| is_address(url)).map(|url| without_secrets(&url)), root })
    }

    pub fn name(&self) -> String {
        self.root.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    pub async fn has_uncommitted_changes(&self) -> anyhow::Result<bool> {
        Ok(!git(&self.root, ["status", "--porcelain"]).await?.is_empty())
    }

    /// Branches and tags, but no stash.
    pub async fn bundle(&self, file: &Path) -> anyhow::Result<()> {
        let has_commit = git(&self.root, ["rev-parse", "--verify", "HEAD"]).await.is_ok();
        ensure!(has_commit, "{} has no commit yet; make one first", self.root.display());
        let is_shallow = git(&self.root, ["rev-parse", "--is-shallow-repository"]).await? == "true";
        ensure!(!is_shallow, "{} is a shallow clone; run `git fetch --unshallow` first", self.root.display());
        let [verb, what] =
            [&["bundle", "create"][..], &["HEAD", "--branches", "--tags"]].map(|words| words.iter().map(OsStr::new));
        git(&self.root, verb.chain([file.as_os_str()]).chain(what)).await.map(drop)
    }
}

async fn git(directory: &Path, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> anyhow::Result<String> {
    let mut command = Command::new("git");
    let output = command.arg("-C").arg(directory).args(arguments).stdin(Stdio::null()).output().await;
    let output = output.context("cannot run git; install it")?;
    let complaint = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{}", visible(complaint.lines().next().unwrap_or("git failed")));
    Ok(String::from_utf8_lossy(&output.stdout).trim_end_matches('\n').to_owned())
}

/// As git tells an address from a path: a colon before any slash.
pub fn is_address(text: &str) -> bool {
    text.split_once(':').is_some_and(|(before, _)| !before.contains('/') && before != "file")
}

fn without_secrets(address: &str) -> String {
    match Url::parse(address) {
        Ok(url) if matches!(url.scheme(), "http" | "https") => url.origin().ascii_serialization() + url.path(),
        _ => address.to_owned(),
    }
}

/// The same for every way to write one repository's address.
pub fn identity(address: &str) -> String {
    let (host, path) = match Url::parse(address) {
        Ok(url) if url.has_host() => (url.host_str().unwrap_or_default().to_owned(), url.path().to_owned()),
        _ => {
            let (login, path) = address.split_once(':').unwrap_or(("", address));
            (login.rsplit('@').next().unwrap_or_default().to_owned(), path.to_owned())
        }
    };
    format!("{}/{}", host.to_lowercase(), path.trim_matches('/').trim_end_matches(".git"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_repository_has_one_identity() {
        for address in [
            "https://example.com/team/shop",
            "https://me:secret@Example.com/team/shop.git/",
            "ssh://git@example.com:2222/team/shop.git",
            "git@example.com:team/shop.git",
            "example.com:team/shop",
        ] {
            assert!(is_address(address) && !without_secrets(address).contains("secret"));
            assert_eq!(identity(address), "example.com/team/shop", "{address}");
        }
        assert!(![".", "../a:b", "/srv/shop.git", "file:///srv/shop.git"].into_iter().any(is_address));
    }
}
