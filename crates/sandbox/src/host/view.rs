//! Decides what sandboxes see of the host's files. Nothing is visible unless it is listed here.

use std::{
    fs,
    path::{Component, Path, PathBuf},
};

use anyhow::{Context, bail, ensure};

use super::{
    Settings,
    data_dir::{self, DataDir},
    node::Node,
    stage::Stage,
};
use crate::plan::{Entry, at};

pub const SYSTEM_PATH: &str = "/usr/local/bin:/usr/bin:/bin:/usr/local/sbin:/usr/sbin:/sbin";
const SYSTEM_DIRS: [&str; 7] = ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32"];
/// What programs need from `/etc`. Files that may hold credentials, such as `gitconfig` and `npmrc`, are left out.
const ETC: &str = "alternatives bash.bashrc bashrc ca-certificates crypto-policies debian_version fonts gai.conf \
    inputrc ld.so.cache ld.so.conf ld.so.conf.d locale.alias locale.conf localtime mime.types mtab os-release \
    pki/ca-trust pki/tls/cert.pem pki/tls/certs pki/tls/openssl.cnf profile protocols services shells ssl/cert.pem \
    ssl/certs ssl/openssl.cnf terminfo timezone vim";
/// Debian's runtimes link from `/usr` to directories in `/etc` that are named after their version.
const ETC_PREFIXES: [&str; 3] = ["java-", "perl", "python3"];
/// A mount may lie neither in nor above one of these.
const RESERVED: [&str; 5] = [at::OURS, at::HOME, at::BASE_ETC, "/proc", "/dev"];
/// A mount may lie in one of these, but not replace it.
const PRIVATE_DIRS: [&str; 2] = ["/etc", "/tmp"];

#[derive(Default)]
pub struct View {
    pub entries: Vec<Entry>,
    pub sandboxed_path: String,
    pub unwrapped_path: String,
    /// The same for Landlock, which cannot move or replace anything: all of `/etc` is in it.
    pub readable: Vec<PathBuf>,
    /// The data directory and the files with secrets, without links in their paths.
    hidden: Vec<PathBuf>,
}

impl View {
    /// `bin` is where users' uids find the binary.
    pub fn survey(settings: &Settings, data: &DataDir, bin: PathBuf, stage: &mut Stage) -> anyhow::Result<Self> {
        let mut hidden: Vec<_> = settings.hidden.iter().filter_map(|file| file.canonicalize().ok()).collect();
        hidden.push(data.0.clone());
        let mut view = Self { hidden, ..Self::default() };
        view.show_system(stage)?;

        let tools = tools_dir(&settings.tools_dir, data).context("tools_dir")?;
        view.show(&tools, Path::new(at::TOOLS), stage)?;
        view.search(&Path::new(at::TOOLS).join("node_modules/.bin"), &stage.reach(&tools)?.join("node_modules/.bin"));

        if let Some(node) = Node::find() {
            view.show_node(&node, stage)?;
        }
        for mount in &settings.mounts {
            let source = check_mount(mount, data).context("sandbox.mounts")?;
            view.show(&source, &place(mount), stage)?;
            if source.join("bin").is_dir() {
                view.search(&mount.join("bin"), &stage.reach(&source)?.join("bin"));
            }
        }
        view.search(Path::new(at::BIN), &bin);
        view.readable.push(bin);
        view.sandboxed_path += SYSTEM_PATH;
        view.unwrapped_path += SYSTEM_PATH;
        Ok(view)
    }

    /// Makes a program that a keeper runs available at the same path inside.
    pub fn show_program(&mut self, program: &Path) {
        if !SYSTEM_DIRS.iter().any(|dir| program.starts_with(dir)) {
            self.entries.push(Entry::Bind { source: program.into(), target: program.into() });
        }
    }

    fn show_system(&mut self, stage: &mut Stage) -> anyhow::Result<()> {
        let versioned = fs::read_dir("/etc")?
            .flatten()
            .filter(|entry| ETC_PREFIXES.iter().any(|prefix| entry.file_name().to_string_lossy().starts_with(prefix)));
        let etc = ETC.split(' ').map(|name| Path::new("/etc").join(name)).chain(versioned.map(|entry| entry.path()));
        for path in SYSTEM_DIRS.iter().map(PathBuf::from).chain(etc) {
            let Ok(source) = path.canonicalize() else { continue };
            match path.read_link() {
                Ok(text) if source.starts_with("/usr") || source.starts_with("/proc") => {
                    self.entries.push(Entry::Symlink { text, target: place(&path) });
                }
                _ => self.show(&source, &place(&path), stage)?,
            }
        }
        self.readable.retain(|path| !path.starts_with("/etc"));
        self.readable.extend(all_but(Path::new("/etc"), &self.hidden_in(Path::new("/etc")))?);
        // A resolver replaces its file, and a rule would stay with the old one.
        let resolver = Path::new("/etc/resolv.conf").canonicalize().ok().filter(|file| file.starts_with("/run"));
        self.readable.extend(resolver.map(|file| match file.parent() {
            Some(dir) if dir != Path::new("/run") => dir.into(),
            _ => file,
        }));
        Ok(())
    }

    fn show_node(&mut self, node: &Node, stage: &mut Stage) -> anyhow::Result<()> {
        let prefix = Path::new(at::NODE);
        for (source, part) in &node.parts {
            self.show(source, &prefix.join(part), stage)?;
        }
        let links =
            node.links.iter().map(|(text, link)| Entry::Symlink { text: text.clone(), target: prefix.join(link) });
        self.entries.extend(links);
        self.search(&prefix.join("bin"), &stage.reach(node.binary.parent().unwrap_or(&node.binary))?);
        Ok(())
    }

    fn search(&mut self, sandboxed: &Path, unwrapped: &Path) {
        self.sandboxed_path += &format!("{}:", sandboxed.display());
        self.unwrapped_path += &format!("{}:", unwrapped.display());
    }

    /// Shows a file or a tree, less what is hidden in it.
    fn show(&mut self, source: &Path, target: &Path, stage: &mut Stage) -> anyhow::Result<()> {
        ensure!(!self.hidden.iter().any(|hidden| hidden == source), "{} holds secrets of the server", source.display());
        let reachable = stage.reach(source)?;
        self.entries.push(Entry::Bind { source: reachable.clone(), target: target.into() });
        let within = self.hidden_in(source);
        let (covers, readable) = (covers(&reachable, target, &within)?, all_but(&reachable, &within)?);
        self.entries.extend(covers);
        self.readable.extend(readable);
        Ok(())
    }

    fn hidden_in(&self, tree: &Path) -> Vec<&Path> {
        self.hidden.iter().filter_map(|hidden| hidden.strip_prefix(tree).ok()).collect()
    }
}

/// The largest parts of a tree that hold nothing of `hidden`, which are relative. Landlock can only add.
fn all_but(tree: &Path, hidden: &[&Path]) -> std::io::Result<Vec<PathBuf>> {
    if hidden.is_empty() {
        return Ok(vec![tree.into()]);
    }
    let mut parts = Vec::new();
    if !hidden.contains(&Path::new("")) {
        for entry in fs::read_dir(tree)? {
            let entry = entry?;
            let below: Vec<_> = hidden.iter().filter_map(|path| path.strip_prefix(entry.file_name()).ok()).collect();
            // A rule would open what the link leads to.
            if !entry.file_type()?.is_symlink() {
                parts.extend(all_but(&entry.path(), &below)?);
            }
        }
    }
    Ok(parts)
}

/// Entries that take `hidden`, which are relative, out of a tree.
///
/// A mount on a file falls off when an editor replaces that file. So its whole directory is covered, and the other
/// things in it are shown one by one.
fn covers(source: &Path, target: &Path, hidden: &[&Path]) -> anyhow::Result<Vec<Entry>> {
    let outermost = hidden.iter().filter(|&path| !hidden.iter().any(|other| other != path && path.starts_with(other)));
    let mut dirs: Vec<&Path> =
        outermost.filter_map(|&path| if source.join(path).is_dir() { Some(path) } else { path.parent() }).collect();
    dirs.sort();
    dirs.dedup();
    let mut entries = Vec::new();
    for dir in dirs {
        entries.push(Entry::Cover { target: target.join(dir) });
        if hidden.contains(&dir) {
            continue;
        }
        for sibling in fs::read_dir(source.join(dir))? {
            let relative = dir.join(sibling?.file_name());
            let (source, target) = (source.join(&relative), target.join(&relative));
            if hidden.contains(&relative.as_path()) {
                continue;
            }
            entries.push(match source.read_link() {
                Ok(text) => Entry::Symlink { text, target },
                Err(_) => Entry::Bind { source, target },
            });
        }
    }
    Ok(entries)
}

/// Where a path of the host is put inside.
fn place(path: &Path) -> PathBuf {
    path.strip_prefix("/etc").map_or_else(|_| path.into(), |rest| Path::new(at::BASE_ETC).join(rest))
}

/// Made now if need be, so that agents installed later appear in sandboxes that are already running.
fn tools_dir(path: &Path, data: &DataDir) -> anyhow::Result<PathBuf> {
    let made = path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| data_dir::create(path, data_dir::PUBLIC));
    let tools = made.and_then(|_| path.canonicalize()).with_context(|| format!("cannot use {}", path.display()))?;
    ensure!(
        !data.0.starts_with(&tools) && !data_dir::PARTS.iter().any(|part| tools.starts_with(data.0.join(part))),
        "{} would show the server's data to every user; give the tools a directory of their own",
        path.display()
    );
    Ok(tools)
}

/// The mount's real path, if it is safe to show.
fn check_mount(mount: &Path, data: &DataDir) -> anyhow::Result<PathBuf> {
    let name = mount.display();
    let plain = mount.is_absolute() && !mount.components().any(|part| part == Component::ParentDir);
    ensure!(
        plain && mount.to_str().is_some_and(|text| !text.contains(':')),
        "{name} must be absolute, without .. or :"
    );
    let source =
        mount.canonicalize().with_context(|| format!("cannot find {name}; create it or take it off the list"))?;
    ensure!(
        !data.0.starts_with(&source) && !source.starts_with(&data.0),
        "{name} would show the data directory {} to every user; list a narrower path",
        data.0.display()
    );
    for path in [mount, &source] {
        let overlaps = |dir: &&str| path.starts_with(dir) || Path::new(dir).starts_with(path);
        if let Some(dir) = RESERVED.into_iter().find(overlaps).or(PRIVATE_DIRS.into_iter().find(|dir| path == *dir)) {
            bail!("{name} collides with the sandbox's own {dir}; list another path");
        }
    }
    Ok(source)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn mounts_that_expose_or_collide_are_refused() {
        let scratch = tempfile::tempdir().unwrap();
        let root = scratch.path().canonicalize().unwrap();
        for dir in ["data/homes", "toolchain"] {
            fs::create_dir_all(root.join(dir)).unwrap();
        }
        std::os::unix::fs::symlink(root.join("data"), root.join("alias")).unwrap();
        let data = DataDir(root.join("data"));
        assert_eq!(check_mount(&root.join("toolchain"), &data).unwrap(), root.join("toolchain"));
        for (mount, cause) in [
            (root.clone(), "would show"),
            (root.join("data/homes"), "would show"),
            (root.join("alias"), "would show"),
            (root.join("absent"), "cannot find"),
            (root.join("toolchain/.."), "must be absolute"),
            ("relative".into(), "must be absolute"),
            ("/etc".into(), "collides"),
            ("/proc/sys".into(), "collides"),
        ] {
            let error = check_mount(&mount, &data).unwrap_err().to_string();
            assert!(error.contains(cause), "{error}");
        }
    }

    #[test]
    fn a_hidden_file_costs_its_neighbours_nothing() {
        let scratch = tempfile::tempdir().unwrap();
        let source = scratch.path();
        fs::create_dir_all(source.join("etc/data")).unwrap();
        for file in ["etc/config.yaml", "etc/other", "etc/data/key.pem"] {
            fs::write(source.join(file), "").unwrap();
        }
        let hidden = ["etc/data/key.pem", "etc/data", "etc/config.yaml"].map(Path::new);
        std::os::unix::fs::symlink("etc", source.join("alias")).unwrap();
        assert_eq!(all_but(source, &hidden).unwrap(), [source.join("etc/other")]);
        assert_eq!(
            covers(source, Path::new("/usr"), &hidden).unwrap(),
            [
                Entry::Cover { target: "/usr/etc".into() },
                Entry::Bind { source: source.join("etc/other"), target: "/usr/etc/other".into() },
                Entry::Cover { target: "/usr/etc/data".into() },
            ]
        );
    }
}
