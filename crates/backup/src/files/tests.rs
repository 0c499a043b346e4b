use std::{
    collections::BTreeMap,
    ffi::OsStr,
    fs::{self, File, Permissions},
    os::unix::{
        ffi::OsStrExt,
        fs::{FileExt, MetadataExt, PermissionsExt, symlink},
    },
    path::{Path, PathBuf},
};

use tar::{Archive, Builder, EntryType, Header};
use uuid::Uuid;

use super::*;
use crate::{Summary, archive::Part};

const USER: Uuid = Uuid::from_u128(7);

fn name() -> PathBuf {
    format!("homes/{USER}").into()
}

fn packed(root: &Path) -> (Vec<u8>, Summary) {
    let (mut tar, mut summary) = (Builder::new(Vec::new()), Summary::default());
    assert!(pack(&mut tar, &mut summary, root, &name(), None).unwrap());
    (tar.into_inner().unwrap(), summary)
}

fn unpack(tar: &[u8], root: &Path) -> anyhow::Result<()> {
    let tree = Tree { name: name(), root: root.into(), user: USER, owner: None, home: SANDBOX_HOME.into() };
    let mut unpacker = Unpacker::new(tree)?;
    for entry in Archive::new(tar).entries()? {
        let mut entry = entry?;
        let path = entry.path()?.into_owned();
        Part::of(&path)?;
        unpacker.add(&path, &mut entry, &mut Summary::default())?;
    }
    unpacker.finish()
}

/// Each path's type and mode, link count, time, and content or target.
fn describe(root: &Path, directory: &Path, all: &mut BTreeMap<PathBuf, (u32, u64, i64, Vec<u8>)>) {
    for entry in fs::read_dir(directory).unwrap() {
        let (path, metadata) = entry.map(|entry| (entry.path(), entry.metadata().unwrap())).unwrap();
        let (time, content) = match metadata.file_type() {
            kind if kind.is_symlink() => (0, path.read_link().unwrap().as_os_str().as_bytes().to_vec()),
            kind if kind.is_file() => (metadata.mtime(), fs::read(&path).unwrap()),
            _ => (metadata.mtime(), Vec::new()),
        };
        all.insert(path.strip_prefix(root).unwrap().into(), (metadata.mode(), metadata.nlink(), time, content));
        if metadata.is_dir() {
            describe(root, &path, all);
        }
    }
}

#[test]
fn any_tree_comes_back_as_it_was() {
    let mut random = fastrand::Rng::with_seed(10);
    for _ in 0..20 {
        let (from, to) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        let (mut directories, mut files) = (vec![from.path().to_owned()], Vec::<PathBuf>::new());
        for number in 0..60 {
            let mut text = |alphabet: &[u8], most| -> Vec<u8> {
                (0..random.usize(1..most)).map(|_| *random.choice(alphabet).unwrap()).collect()
            };
            let (name, target) = (text(b"ab. \n\\=\xff\xc3", 150), text(b"a./\n\xff", 200));
            let name = [&name, number.to_string().as_bytes()].concat();
            let path = random.choice(&directories).unwrap().join(OsStr::from_bytes(&name));
            match random.u8(0..5) {
                0 => fs::create_dir(&path).map(|()| directories.push(path)).unwrap(),
                1 => symlink(OsStr::from_bytes(&target), path).unwrap(),
                2 if !files.is_empty() => fs::hard_link(random.choice(&files).unwrap(), path).unwrap(),
                _ => {
                    let file = File::create(&path).unwrap();
                    for _ in 0..random.u8(0..3) {
                        file.write_all_at(&target, random.u64(0..100_000)).unwrap();
                    }
                    file.set_len(random.u64(0..100_000)).unwrap();
                    file.set_permissions(Permissions::from_mode(0o400 | random.u32(0..0o777))).unwrap();
                    file.set_modified(std::time::UNIX_EPOCH + std::time::Duration::from_secs(number)).unwrap();
                    files.push(path);
                }
            }
        }
        let (tar, summary) = packed(from.path());
        assert_eq!(summary.warnings, [""; 0]);
        unpack(&tar, to.path()).unwrap();
        let [before, after] = [from, to].map(|root| {
            let mut all = BTreeMap::new();
            describe(root.path(), root.path(), &mut all);
            all
        });
        assert_eq!(before.len(), 60);
        assert!(before == after, "{:?}", before.iter().find(|(path, facts)| after.get(*path) != Some(facts)));
    }
}

#[test]
fn a_tree_that_is_too_deep_is_cut_with_a_warning() {
    let (from, to) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let deepest = "d/".repeat(MAX_DEPTH);
    fs::create_dir_all(from.path().join(&deepest).join("beyond")).unwrap();
    let (tar, summary) = packed(from.path());
    assert!(matches!(&summary.warnings[..], [warning] if warning.contains("beyond")));
    unpack(&tar, to.path()).unwrap();
    assert!(to.path().join(deepest).is_dir());
}

#[test]
fn a_file_that_shrinks_still_fills_its_entry() {
    let (file, extents) = (tempfile::tempfile().unwrap(), [0..3, 5..7]);
    file.write_all_at(b"ab", 0).unwrap();
    let mut content = sparse::Content::new(&file, &extents);
    assert_eq!(io::read_to_string(&mut content).unwrap(), "ab\0\0\0");
    assert!(content.was_cut);
}

#[test]
fn a_forged_archive_reaches_nothing_outside() {
    use EntryType::{Directory, Fifo, Link, Regular, Symlink};
    let outside = tempfile::tempdir().unwrap();
    let victim = outside.path().join("victim");
    fs::write(&victim, "kept").unwrap();
    let (beside, victims) = (outside.path().to_str().unwrap(), victim.to_str().unwrap());
    let through_link = format!("homes/{USER}/a/victim");
    for entries in [
        &[("../victim", Regular, "")][..],
        &[("a", Symlink, beside), ("a/new", Regular, "")],
        &[("a", Symlink, beside), ("a", Directory, ""), ("a/new", Regular, "")],
        &[("a", Symlink, victims), ("a", Regular, "")],
        &[("a", Link, victims)],
        &[("a", Symlink, beside), ("b", Link, &through_link)],
        &[("a", Fifo, "")],
    ] {
        let mut tar = Builder::new(Vec::new());
        for &(path, kind, target) in entries {
            let (mut header, path) = (crate::archive::header(Header::new_gnu(), kind, 0o777, 0), name().join(path));
            header.as_old_mut().name[..path.as_os_str().len()].copy_from_slice(path.as_os_str().as_bytes());
            header.set_link_name_literal(target).unwrap();
            header.set_cksum();
            tar.append(&header, io::empty()).unwrap();
        }
        let home = tempfile::tempdir_in(outside.path()).unwrap();
        assert!(unpack(&tar.into_inner().unwrap(), home.path()).is_err(), "{entries:?}");
        assert_eq!(fs::read_dir(outside.path()).unwrap().count(), 2);
        assert_eq!((fs::read(&victim).unwrap(), victim.metadata().unwrap().nlink()), (b"kept".to_vec(), 1));
    }
}

#[test]
fn only_paths_in_the_former_home_move() {
    let (old, new) = (format!("/old/homes/{USER}"), format!("/new/homes/{USER}"));
    for (path, home, moved) in [
        (format!("{old}/a/.git"), &*new, Some(format!("{new}/a/.git"))),
        (old.clone(), SANDBOX_HOME, Some(SANDBOX_HOME.into())),
        (format!("{SANDBOX_HOME}/a"), &new, Some(format!("{new}/a"))),
        (format!("{SANDBOX_HOME}/a"), SANDBOX_HOME, None),
        (format!("{SANDBOX_HOME}s/a"), &new, None),
        (format!("/old/homes/{}/a", Uuid::max()), &new, None),
        (format!("homes/{USER}/a"), &new, None),
        (format!("{SANDBOX_HOME}/{}", "a".repeat(4080)), &new, None),
    ] {
        assert_eq!(relocate(path.as_ref(), USER, home.as_ref()).map(|it| it.display().to_string()), moved);
    }
}
