use std::path::Path;

use agentwire_protocol::{
    api::Worktree,
    runner::{FailureKind, Job},
};

use crate::home::Home;

fn removal(home: &Home, path: &Path, force: bool) -> Job {
    Job::RemoveWorktree { project: home.project.clone(), path: path.into(), force }
}

#[test]
fn work_that_exists_nowhere_else_is_listed_and_goes_only_by_force() {
    let home = Home::new();
    for (branch, script, listed) in [
        ("edited", "echo x >>a", ": a."),
        ("new", "touch 'new file'", ": new file."),
        ("committed", "echo x >>a; git commit -qam 'Only here'", " Only here."),
        ("detached", "git switch -q --detach; git commit -q --allow-empty -m 'On no branch'", " On no branch."),
        ("nested", "git init -q inner", ": inner/."),
        ("assumed", "git update-index --assume-unchanged a; echo x >>a", ": a (skip-worktree or"),
        ("skipped", "git update-index --skip-worktree a; echo x >>a", ": a (skip-worktree or"),
        (
            "outer",
            "echo .trees >>\"$(git rev-parse --git-path info/exclude)\"; git worktree add -q .trees/x; touch .trees/x/draft",
            "/.trees/x: draft.",
        ),
        ("broken", "rm .git", "Cannot inspect"),
    ] {
        let path = home.worktree(branch);
        home.sh(&path, script);
        for job in [removal(&home, &path, false), Job::RemoveProject { project: home.project.clone(), force: false }] {
            let refusal = home.failure(job);
            assert!(refusal.kind == FailureKind::UnsavedWork && refusal.detail.contains(listed), "{refusal:?}");
        }
        assert!(path.join("a").exists());
        home.done(removal(&home, &path, true));
        assert!(!path.exists());
        assert_eq!(home.sh(&home.project, "git worktree list | wc -l"), "1");
        home.sh(&home.project, &format!("git show-ref {branch}"));
    }
}

#[test]
fn pushed_ignored_or_missing_is_no_obstacle() {
    let home = Home::new();
    let (path, missing) = (home.worktree("pushed"), home.worktree("vanished"));
    home.sh(
        &path,
        "echo built >.gitignore; mkdir built; head -c 1000000 /dev/urandom >built/x; chmod 500 built
         git add .; git commit -qm c; git update-ref refs/remotes/origin/pushed HEAD",
    );
    std::fs::remove_dir_all(&missing).unwrap();
    let all: Vec<Worktree> = home.ask(Job::Worktrees { project: home.project.clone() });
    assert_eq!(
        all.iter().map(|one| (one.main, one.missing)).collect::<Vec<_>>(),
        [(true, false), (false, false), (false, true)]
    );
    assert!((1_000_000..1_200_000).contains(&all[1].disk_bytes) && all[1].ignored.first == ["built/"]);

    assert_eq!(home.failure(removal(&home, &home.path, true)).kind, FailureKind::NotFound);
    home.done(removal(&home, &missing, false));
    home.sh(&home.project, "echo x >>a; git stash -q");
    let project = || Job::RemoveProject { project: home.project.clone(), force: false };
    assert!(home.failure(project()).detail.contains("WIP on main"));
    home.sh(&home.project, "git stash drop -q");
    home.done(project());
    assert_eq!(home.sh(&home.path, "find projects worktrees -mindepth 1"), "");
}
