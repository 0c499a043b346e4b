use agentwire_protocol::{
    api::{ChangedFile, Committed, Diff, FileStatus::*},
    runner::{Comparison, FailureKind, Job},
};

use crate::home::{Home, commit};

const CHANGES: &str = "git mv a moved; git commit -qm move; echo 21 >>moved; rm dir/b; ln -s x dir/b
    printf '\\0\\1' >image; printf 'diff --git a/x b/x\\n@@' >$'-new \"$(x)\"\\tü\\n'; touch empty";

#[test]
fn a_diff_has_committed_new_renamed_and_binary_files_and_changes_nothing() {
    let home = Home::new();
    let path = home.worktree("work");
    home.sh(&path, CHANGES);
    home.sh(&home.project, "echo later >later; git add .; git commit -qm 'the base moves on'");
    let untouched = || home.sh(&path, "cksum <\"$(git rev-parse --git-path index)\"; git count-objects");
    let before = untouched();

    let diff = home.diff(&path);
    let row =
        |file: &ChangedFile| (file.status, file.binary, file.additions, file.deletions, file.patch.clone().unwrap());
    let paths: Vec<_> = diff.files.iter().map(|file| &*file.path).collect();
    assert_eq!(paths, ["-new \"$(x)\"\tü\n", "dir/b", "empty", "image", "moved"]);
    assert_eq!(
        diff.files.iter().map(row).collect::<Vec<_>>(),
        [
            (Added, false, 2, 0, "@@ -0,0 +1,2 @@\n+diff --git a/x b/x\n+@@\n\\ No newline at end of file\n".into()),
            (Modified, false, 1, 1, "@@ -1 +0,0 @@\n-b\n@@ -0,0 +1 @@\n+x\n\\ No newline at end of file\n".into()),
            (Added, false, 0, 0, String::new()),
            (Added, true, 0, 0, String::new()),
            (Renamed, false, 1, 0, "@@ -18,3 +18,4 @@\n 18\n 19\n 20\n+21\n".into()),
        ]
    );
    assert_eq!((diff.files[4].old_path.as_deref(), diff.uncommitted, untouched()), (Some("a"), 5, before));
}

#[test]
fn each_look_sees_the_latest_change() {
    let home = Home::new();
    let path = home.worktree("work");
    for (script, changed) in
        [("true", ""), ("echo c >dir/b", "dir/b"), ("touch dir/c", "dir/b dir/c"), ("rm dir/c; echo b >dir/b", "")]
    {
        home.sh(&path, script);
        assert_eq!(home.diff(&path).files.iter().map(|file| &*file.path).collect::<Vec<_>>().join(" "), changed);
    }
}

#[test]
fn a_large_file_comes_on_demand_and_a_long_list_is_cut() {
    let home = Home::new();
    let path = home.worktree("work");
    home.sh(
        &path,
        "seq 100000 >large; head -c 5000000 /dev/zero | tr '\\0' x >line; echo x >small; truncate -s 1T sparse",
    );
    let shown: Vec<_> = home.diff(&path).files.into_iter().map(|file| (file.path, file.patch.is_some())).collect();
    assert_eq!(
        shown,
        [("large", false), ("line", false), ("small", true), ("sparse", true)].map(|(a, b)| (a.into(), b))
    );
    let alone: Diff = home.ask(Job::Diff { of: home.against_main(&path), only: Some("large".into()) });
    assert_eq!(
        alone.files.iter().map(|file| file.patch.as_ref().unwrap().lines().count()).collect::<Vec<_>>(),
        [100_001]
    );

    home.sh(&path, "rm large line small sparse; touch {1..3001}");
    let diff = home.diff(&path);
    assert_eq!((diff.files.len(), diff.truncated, diff.uncommitted), (3000, true, 3001));
    let last: Diff = home.ask(Job::Diff { of: home.against_main(&path), only: Some("999".into()) });
    assert_eq!(last.files.iter().map(|file| &file.path).collect::<Vec<_>>(), ["999"]);
}

#[test]
fn a_base_that_is_gone_falls_back_unless_it_was_asked_for() {
    let home = Home::new();
    let path = home.worktree("work");
    home.sh(&home.project, "git branch -m main trunk");
    assert_eq!(home.diff(&path).base, "trunk");
    let of = Comparison { base: Some("main".into()), ..home.against_main(&path) };
    assert_eq!(home.failure(Job::Diff { of, only: None }).kind, FailureKind::Invalid);
}

#[test]
fn the_patch_and_the_commit_both_reproduce_the_worktree() {
    let home = Home::new();
    let (path, copy) = (home.worktree("work"), home.worktree("copy"));
    home.sh(&path, CHANGES);
    let (result, patch) = home.exchange::<()>(Job::Patch { of: home.against_main(&path) }, &[]);
    result.unwrap();
    std::fs::write(home.path.join("patch"), patch).unwrap();

    let Committed { commit: id } = home.ask(commit(&path));
    assert_eq!(
        home.sh(&path, "git status --short; git log -1 --format='%H %an %ce %T%n%B'"),
        format!(
            "{id} User A a@example.com {}\n-m $(x)\n\n# kept",
            home.sh(&copy, "git apply --index ~/patch; git write-tree")
        )
    );
    assert_eq!(home.failure(commit(&path)).detail, "There is nothing to commit.");
}

#[test]
fn a_conflict_is_shown_but_never_committed() {
    let home = Home::new();
    let path = home.worktree("work");
    home.sh(&home.project, "echo theirs >a; git commit -qam theirs");
    home.sh(&path, "echo ours >a; git commit -qam ours; ! git merge -q main");
    assert!(home.diff(&path).files[0].patch.as_ref().unwrap().contains("+<<<<<<<"));
    assert!(home.failure(commit(&path)).detail.starts_with("a has a conflict"));
}
