//! A user's home with one project, and the server's side of a job.

use std::{
    io::{Read, Write},
    net::Shutdown,
    os::unix::net::UnixStream,
    path::{Path, PathBuf},
    process::Command,
};

use agentwire_protocol::{
    api::{Diff, GitIdentity},
    runner::{
        Comparison, Failure, GitCall, GitReply, Job, Site, Source, Variables, Wish,
        wire::{Codec, Frame},
    },
};
use bytes::BytesMut;
use serde::de::DeserializeOwned;
use tempfile::TempDir;
use tokio_util::codec::{Decoder, Encoder};

pub struct Home {
    pub path: PathBuf,
    /// On `main`, with the files `a` and `dir/b`.
    pub project: PathBuf,
    pub trusted: bool,
    _directory: TempDir,
}

pub fn account() -> GitIdentity {
    GitIdentity { name: "User A".into(), email: "a@example.com".into() }
}

impl Home {
    pub fn new() -> Self {
        let directory = tempfile::Builder::new().prefix("a home").tempdir().unwrap();
        let path = directory.path().canonicalize().unwrap();
        let home = Self { project: path.join("projects/one"), path, trusted: false, _directory: directory };
        home.done(Job::CreateProject { project: home.project.clone(), source: Source::Empty, account: account() });
        home.sh(&home.project, "seq 20 >a; mkdir dir; echo b >dir/b; git add .; git commit -qm files");
        home
    }

    fn environment(&self) -> Variables {
        let path = std::env::var("PATH").unwrap();
        let all = [("HOME", self.path.to_str().unwrap()), ("PATH", &path), ("GIT_CONFIG_NOSYSTEM", "1")];
        all.map(|(name, value)| (name.to_owned(), value.to_owned())).into()
    }

    /// What a person would do by hand.
    pub fn sh(&self, directory: &Path, script: &str) -> String {
        let mut shell = Command::new("bash");
        let ended =
            shell.args(["-ec", script]).current_dir(directory).env_clear().envs(self.environment()).output().unwrap();
        assert!(ended.status.success(), "{script}: {}", String::from_utf8_lossy(&ended.stderr));
        String::from_utf8_lossy(&ended.stdout).trim_end().to_owned()
    }

    /// The result, and the bytes that came before it. An upload is cut short unless its last piece is empty.
    pub fn exchange<T: DeserializeOwned>(&self, job: Job, upload: &[&[u8]]) -> (Result<T, Failure>, Vec<u8>) {
        let (mut ours, theirs) = UnixStream::pair().unwrap();
        let environment = self.environment();
        let worker = std::thread::spawn(move || agentwire_git::serve(theirs, environment));
        let call = GitCall { variables: Variables::new(), trusted: self.trusted, credentials: Vec::new(), job };
        let (mut buffer, mut bytes) = (BytesMut::new(), Vec::new());
        let pieces = upload.iter().map(|piece| Frame::Bytes(piece.to_vec().into()));
        [Frame::json(&call).unwrap()]
            .into_iter()
            .chain(pieces)
            .for_each(|frame| Codec.encode(frame, &mut buffer).unwrap());
        ours.write_all(&buffer.split()).unwrap();
        if !upload.is_empty() {
            ours.shutdown(Shutdown::Write).unwrap();
        }
        loop {
            match Codec.decode(&mut buffer).unwrap() {
                Some(Frame::Bytes(piece)) => bytes.extend(piece),
                Some(Frame::Json(json)) => {
                    if let GitReply::Done(result) = serde_json::from_slice(&json).unwrap() {
                        worker.join().unwrap().unwrap();
                        return (result, bytes);
                    }
                }
                None => {
                    let mut piece = [0; 8192];
                    let length = ours.read(&mut piece).unwrap();
                    assert!(length > 0, "the job ended without a result");
                    buffer.extend(&piece[..length]);
                }
            }
        }
    }

    pub fn ask<T: DeserializeOwned>(&self, job: Job) -> T {
        self.exchange(job, &[]).0.unwrap()
    }

    pub fn done(&self, job: Job) {
        self.ask(job)
    }

    pub fn failure(&self, job: Job) -> Failure {
        self.exchange::<serde_json::Value>(job, &[]).0.unwrap_err()
    }

    pub fn plan(&self, wish: Wish) -> Job {
        Job::PlanSite { project: self.project.clone(), wish }
    }

    pub fn make(&self, wish: Wish) -> Site {
        let site: Site = self.ask(self.plan(wish));
        self.done(Job::AddWorktree(site.to_add.clone().unwrap()));
        site
    }

    pub fn worktree(&self, branch: &str) -> PathBuf {
        self.make(Wish::Branch { name: branch.into(), base: None }).path
    }

    pub fn against_main(&self, path: &Path) -> Comparison {
        Comparison { project: self.project.clone(), path: path.into(), base: None, usual_base: Some("main".into()) }
    }

    pub fn diff(&self, path: &Path) -> Diff {
        self.ask(Job::Diff { of: self.against_main(path), only: None })
    }
}

pub fn commit(path: &Path) -> Job {
    Job::Commit { path: path.into(), message: "-m $(x)\n\n# kept".into(), account: account() }
}
