//! Limits on a user's memory and processes.
//!
//! A user has a cgroup only while a limit is set, and their processes are moved into it. No cgroup but these is ever
//! written to, except to move processes back to the server's.

use std::{
    fs::{self, File},
    io::{self, ErrorKind, Write},
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    thread::sleep,
    time::Duration,
};

use agentwire_protocol::api::Resources;
use anyhow::{Context, bail};
use nix::unistd::Pid;
use serde::{Deserialize, Serialize};

use super::data_dir::{self, DataDir};
use crate::family;

const PREFIX: &str = "agentwire-";
const MEMBERS: &str = "cgroup.procs";
/// A process that is orphaned during one walk of a tree may be missed by it.
const WALKS: usize = 2;
/// A cgroup cannot be removed until its last process has been reaped.
const REMOVAL_TRIES: u32 = 100;
const REMOVAL_PAUSE: Duration = Duration::from_millis(20);
/// Any limit will do to see whether one can be set.
const SAMPLE: Resources = Resources { memory_mb: Some(1024), processes: Some(1024) };

#[derive(Serialize, Deserialize)]
pub struct Cgroups {
    hierarchies: Vec<Hierarchy>,
    /// Tells this server's cgroups from another's.
    tag: String,
    /// Lists every cgroup that was made, for `agentwire shutdown`.
    record: PathBuf,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Hierarchy {
    kind: Kind,
    /// The server's cgroup.
    own: PathBuf,
    /// Where users' cgroups are made.
    parent: PathBuf,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
enum Kind {
    Memory,
    Pids,
    Unified,
}

impl Cgroups {
    /// Makes a cgroup for `uid`, limits it and removes it.
    pub fn probe(data: &DataDir, uid: u32) -> anyhow::Result<Self> {
        let hierarchies =
            locate(&fs::read_to_string("/proc/self/cgroup")?, &fs::read_to_string("/proc/self/mountinfo")?)?;
        let identity = data.homes().metadata()?;
        let tag = format!("{:x}-{:x}", identity.dev(), identity.ino());
        let cgroups = Self { hierarchies, tag, record: data.cgroup_record() };
        for hierarchy in &cgroups.hierarchies {
            let group = cgroups.group(hierarchy, uid);
            create(&group)?;
            let limited = hierarchy.kind.write_limits(&group, SAMPLE);
            fs::remove_dir(&group)?;
            limited?;
        }
        Ok(cgroups)
    }

    /// Holds the keeper that works in `keeper_dir`, and all below it, to `resources`.
    pub fn limit(&self, uid: u32, keeper_dir: &Path, resources: Resources) -> anyhow::Result<()> {
        for hierarchy in &self.hierarchies {
            let group = self.group(hierarchy, uid);
            if resources == Resources::default() {
                hierarchy.dissolve(&group)?;
                continue;
            }
            if create(&group)? {
                writeln!(File::options().create(true).append(true).open(&self.record)?, "{}", group.display())?;
            }
            hierarchy.kind.write_limits(&group, resources)?;
            for keeper in keepers(uid, keeper_dir)? {
                (0..WALKS).try_for_each(|_| adopt(&group, keeper))?;
            }
        }
        Ok(())
    }

    fn group(&self, hierarchy: &Hierarchy, uid: u32) -> PathBuf {
        hierarchy.parent.join(format!("{PREFIX}{}-{uid}", self.tag))
    }
}

/// Removes the cgroups of a data directory whose runners have ended.
pub fn remove_cgroups(data_dir: &Path) -> anyhow::Result<()> {
    let record = DataDir(data_dir.into()).cgroup_record();
    let Ok(list) = fs::read_to_string(&record) else { return Ok(()) };
    let is_ours = |group: &&Path| group.file_name().is_some_and(|name| name.to_string_lossy().starts_with(PREFIX));
    list.lines().map(Path::new).filter(is_ours).try_for_each(|group| remove(group, || Ok(())))?;
    Ok(fs::remove_file(record)?)
}

impl Hierarchy {
    fn dissolve(&self, group: &Path) -> anyhow::Result<()> {
        remove(group, || {
            let members = fs::read_to_string(group.join(MEMBERS))?;
            members.lines().flat_map(str::parse).try_for_each(|pid| enrol(&self.own, Pid::from_raw(pid)))
        })
    }
}

impl Kind {
    fn write_limits(self, group: &Path, resources: Resources) -> anyhow::Result<()> {
        let write = |name: &str, value: &str| {
            let file = group.join(name);
            // The files about swap exist only where the kernel counts it.
            if name.contains("sw") && !file.exists() {
                return Ok(());
            }
            match fs::write(&file, value) {
                Err(error) if error.kind() == ErrorKind::ResourceBusy => bail!("more memory than that is in use"),
                written => written.with_context(|| format!("cannot write {}", file.display())),
            }
        };
        self.settings(resources).iter().try_for_each(|(name, value)| write(name, value))
    }

    /// Files and their values, in the order in which the kernel takes them. Swap is no way round a limit.
    fn settings(self, resources: Resources) -> Vec<(&'static str, String)> {
        let bytes = resources.memory_mb.map(|megabytes| (u64::from(megabytes) << 20).to_string());
        let memory = |unlimited: &str| bytes.clone().unwrap_or(unlimited.into());
        let processes = ("pids.max", resources.processes.map_or("max".into(), |count| count.to_string()));
        match self {
            Self::Pids => vec![processes],
            Self::Memory => vec![
                ("memory.memsw.limit_in_bytes", "-1".into()),
                ("memory.limit_in_bytes", memory("-1")),
                ("memory.memsw.limit_in_bytes", memory("-1")),
            ],
            Self::Unified => {
                let swap = if bytes.is_some() { "0" } else { "max" };
                vec![("memory.max", memory("max")), ("memory.swap.max", swap.into()), processes]
            }
        }
    }
}

/// From the texts of `/proc/self/cgroup` and `/proc/self/mountinfo`.
fn locate(memberships: &str, mounts: &str) -> anyhow::Result<Vec<Hierarchy>> {
    let split = [("memory", Kind::Memory), ("pids", Kind::Pids)].map(|(controller, kind)| {
        let own = own_cgroup(memberships, mounts, controller)?;
        Some(Hierarchy { kind, parent: own.clone(), own })
    });
    if let [Some(memory), Some(pids)] = split {
        return Ok(vec![memory, pids]);
    }
    // In version 2 a cgroup has processes or limited children, not both. So ours go beside the server's.
    let own = own_cgroup(memberships, mounts, "").context("no cgroup file system is mounted")?;
    let offers_both = |group: &&Path| {
        let offered = fs::read_to_string(group.join("cgroup.subtree_control")).unwrap_or_default();
        ["memory", "pids"].iter().all(|wanted| offered.split_whitespace().any(|controller| controller == *wanted))
    };
    let parent = own.ancestors().find(offers_both).context("no cgroup offers the memory and pids controllers")?;
    Ok(vec![Hierarchy { kind: Kind::Unified, parent: parent.into(), own }])
}

/// This process's directory in the hierarchy of `controller`, which is empty for version 2.
fn own_cgroup(memberships: &str, mounts: &str, controller: &str) -> Option<PathBuf> {
    let names_it = |list: &str| list.split(',').any(|name| name == controller);
    let mut entries = memberships.lines().filter_map(|line| line.split_once(':')?.1.split_once(':'));
    let (_, path) = entries.find(|(controllers, _)| names_it(controllers))?;
    mounts.lines().find_map(|line| {
        let (place, system) = line.split_once(" - ")?;
        let is_it = match system.split(' ').collect::<Vec<_>>()[..] {
            ["cgroup", _, options] => names_it(options),
            ["cgroup2", ..] => controller.is_empty(),
            _ => false,
        };
        let [_, _, _, root, mount_point, ..] = place.split(' ').collect::<Vec<_>>()[..] else { return None };
        Some(Path::new(mount_point).join(Path::new(path).strip_prefix(root).ok()?)).filter(|_| is_it)
    })
}

fn create(group: &Path) -> anyhow::Result<bool> {
    data_dir::create(group, data_dir::PUBLIC).with_context(|| format!("cannot create {}", group.display()))
}

fn remove(group: &Path, empty: impl Fn() -> io::Result<()>) -> anyhow::Result<()> {
    for _ in 0..REMOVAL_TRIES {
        match empty().and_then(|()| fs::remove_dir(group)) {
            Err(error) if error.kind() == ErrorKind::ResourceBusy => sleep(REMOVAL_PAUSE),
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
            removed => return removed.with_context(|| format!("cannot remove {}", group.display())),
        }
    }
    bail!("cannot remove {}: it still has processes", group.display())
}

/// The processes of `uid` that work in `dir`.
fn keepers(uid: u32, dir: &Path) -> io::Result<Vec<Pid>> {
    let identity = |path: &Path| path.metadata().ok().map(|metadata| (metadata.dev(), metadata.ino()));
    let (wanted, owner) = (identity(dir), format!("\nUid:\t{uid}\t"));
    let is_keeper = |process: &Path| {
        fs::read_to_string(process.join("status")).is_ok_and(|status| status.contains(&owner))
            && identity(&process.join("cwd")).is_some_and(|cwd| Some(cwd) == wanted)
    };
    let found = fs::read_dir("/proc")?.flatten().filter(|entry| is_keeper(&entry.path()));
    Ok(found.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).map(Pid::from_raw).collect())
}

/// A parent moves before its children are listed, so a new child is either listed or born inside.
fn adopt(group: &Path, root: Pid) -> io::Result<()> {
    let mut waiting = vec![root];
    while let Some(pid) = waiting.pop() {
        enrol(group, pid)?;
        waiting.extend(family::children(pid));
    }
    Ok(())
}

fn enrol(group: &Path, pid: Pid) -> io::Result<()> {
    match fs::write(group.join(MEMBERS), pid.to_string()) {
        Err(error) if error.raw_os_error() == Some(libc::ESRCH) => Ok(()),
        written => written,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn version_1_is_found_through_a_mount_of_part_of_it() {
        let memberships = "5:cpu,memory:/docker/abc\n4:pids:/\n0::/\n";
        let mounts = "30 25 0:26 / /cg/unified rw - cgroup2 cgroup2 rw\n\
            31 25 0:27 /docker /cg/memory rw shared:9 - cgroup cgroup rw,cpu,memory\n\
            32 25 0:28 / /cg/pids rw - cgroup cgroup rw,pids\n";
        let parents: Vec<_> = locate(memberships, mounts).unwrap().into_iter().map(|found| found.parent).collect();
        assert_eq!(parents, ["/cg/memory/abc", "/cg/pids"].map(PathBuf::from));
        assert!(locate(memberships, "").unwrap_err().to_string().contains("no cgroup file system"));
    }

    #[test]
    fn version_2_takes_the_nearest_cgroup_that_offers_both_controllers() {
        let root = tempfile::tempdir().unwrap();
        let (slice, own) = (root.path().join("system.slice"), root.path().join("system.slice/agentwire.service"));
        fs::create_dir_all(&own).unwrap();
        let mounts = format!("30 25 0:26 / {} rw - cgroup2 cgroup2 rw\n", root.path().display());
        let found = || locate("0::/system.slice/agentwire.service\n", &mounts);

        fs::write(slice.join("cgroup.subtree_control"), "pids\n").unwrap();
        assert!(found().unwrap_err().to_string().contains("no cgroup offers"));
        for parent in [root.path(), &slice] {
            fs::write(parent.join("cgroup.subtree_control"), "cpu memory pids\n").unwrap();
            assert_eq!(found().unwrap(), [Hierarchy { kind: Kind::Unified, own: own.clone(), parent: parent.into() }]);
        }
    }
}
