use agentwire_protocol::{
    api::Uploaded,
    runner::{FailureKind, Job},
};

use crate::home::Home;

#[test]
fn no_path_or_link_leads_a_download_out() {
    let home = Home::new();
    home.sh(&home.project, "ln -s dir/b inside; ln -s ~/.gitconfig absolute; ln -s ../.. up; mkfifo fifo");
    let download =
        |path: &str| home.exchange::<()>(Job::Download { root: home.project.clone(), path: path.into() }, &[]);
    for path in ["dir/b", "inside", "dir/../dir/b", home.project.join("dir/b").to_str().unwrap()] {
        assert_eq!(download(path), (Ok(()), b"b\n".into()), "{path}");
    }
    let outside = home.path.join(".gitconfig");
    for path in ["absolute", "up/.gitconfig", "../../.gitconfig", outside.to_str().unwrap(), "fifo", "dir", ""] {
        let (result, bytes) = download(path);
        assert_eq!((result.unwrap_err().kind, bytes.len()), (FailureKind::Invalid, 0), "{path}");
    }
    assert_eq!(download("none").0.unwrap_err().kind, FailureKind::NotFound);
}

#[test]
fn an_upload_is_whole_or_absent_and_overwrites_nothing() {
    let home = Home::new();
    home.sh(&home.project, "ln -s ~ out; ln -s ~/target dir/link; git add .; git commit -qm links");
    let upload = |directory: Option<&str>, name: &str, pieces: &[&[u8]]| {
        let job =
            Job::Upload { root: home.project.clone(), directory: directory.map(str::to_owned), name: name.into() };
        let stored = home.exchange::<Uploaded>(job, pieces).0.ok();
        stored.map(|file| file.path.strip_prefix(home.project.to_str().unwrap()).unwrap().to_owned())
    };
    let whole: &[&[u8]] = &[b"one ", b"two", b""];
    assert_eq!(upload(None, "-$(x) ü.png", whole).unwrap(), "/.uploads/-$(x) ü.png");
    assert_eq!(upload(None, "-$(x) ü.png", whole).unwrap(), "/.uploads/-$(x) ü-2.png");
    assert_eq!(upload(Some("dir"), "link", whole).unwrap(), "/dir/link-2");
    assert_eq!(upload(Some("dir"), "half", &[b"one "]), None);
    for (directory, name) in [(Some("out"), "target"), (Some(".."), "target"), (None, "../target"), (None, "..")] {
        assert_eq!(upload(directory, name, whole), None);
    }
    assert_eq!(
        home.sh(&home.project, "git status --short; find ~ -name target; cat dir/link-2"),
        "?? dir/link-2\none two"
    );
}
