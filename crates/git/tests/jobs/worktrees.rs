use std::path::PathBuf;

use agentwire_protocol::runner::{FailureKind, Job, Site, Wish};

use crate::home::Home;

fn branch(name: &str) -> Wish {
    Wish::Branch { name: name.into(), base: None }
}

#[test]
fn a_branch_name_is_data_or_is_refused_by_git() {
    let home = Home::new();
    for name in ["$(touch-x)", "it's\"q\"", "機能/ログイン", "+x;y", "a`b`"] {
        assert_eq!(home.sh(&home.worktree(name), "git branch --show-current; ls"), format!("{name}\na\ndir"));
    }
    for name in ["a b", "-x", "a..b", "HEAD", "@{-1}", "x.lock"] {
        assert_eq!(home.failure(home.plan(branch(name))).kind, FailureKind::Invalid, "{name}");
    }
    let base = Some("--all".into());
    assert_eq!(home.failure(home.plan(Wish::Branch { name: "x".into(), base })).kind, FailureKind::Invalid);
}

#[test]
fn a_branch_is_checked_out_once_and_a_failure_leaves_nothing() {
    let home = Home::new();
    assert_eq!(home.failure(home.plan(branch("main"))).kind, FailureKind::BranchInUse);
    home.sh(&home.project, "git branch old");
    let late: Site = home.ask(home.plan(branch("old")));
    home.worktree("old");
    assert_eq!(home.failure(Job::AddWorktree(late.to_add.unwrap())).kind, FailureKind::BranchInUse);

    let unused = home.make(branch("unused"));
    home.done(Job::UndoWorktree(unused.to_add.unwrap()));
    let left = "git branch --format='%(refname:short)'; git worktree list | wc -l; ls ~/worktrees/one | wc -l";
    assert_eq!(home.sh(&home.project, left), "main\nold\n2\n1");
}

#[test]
fn a_plan_has_the_configuration_of_its_base() {
    let home = Home::new();
    home.sh(
        &home.project,
        "git switch -qc side; mkdir -p .agentwire/roles; echo 'type: worker' >real; ln -s real .agentwire.yml
         echo role >.agentwire/roles/r.md; touch .agentwire/{setup,roles/other.txt}; git add .; git commit -qm c
         git switch -q main",
    );
    let site = home.make(Wish::Branch { name: "new".into(), base: Some("side".into()) });
    assert_eq!((&*site.base, site.has_set_up_script), ("side", true));
    assert_eq!(site.files.config.as_ref().unwrap().text, "type: worker\n");
    assert_eq!(site.files.roles.iter().map(|role| &role.path).collect::<Vec<_>>(), [".agentwire/roles/r.md"]);
    let again = || home.plan(Wish::Existing { path: site.path.clone() });
    assert_eq!(home.ask::<Site>(again()).files, site.files);
    assert_eq!(home.ask::<Site>(home.plan(branch("plain"))).files, Default::default());

    home.sh(&site.path, "ln -sf ~/.gitconfig .agentwire.yml");
    assert!(home.failure(again()).detail.starts_with(".agentwire.yml is not a readable file"));
    assert_eq!(home.ask::<Site>(home.plan(Wish::Beside { path: site.path })).branch.unwrap(), "new");
}

#[test]
fn a_fork_has_the_same_staged_unstaged_and_new_files() {
    let home = Home::new();
    let original = home.worktree("work");
    home.sh(
        &original,
        "echo c >c; git add c; git commit -qm c; echo staged >>a; git add a; echo unstaged >>a; rm -r dir
         ln -s /etc dir; printf '\\0' >'new file'; chmod +x c",
    );
    let state = |path| home.sh(path, "git status --short; git diff; git diff --cached; git rev-parse HEAD; cksum new*");
    let before = state(&original);
    let fork = || home.make(Wish::Fork { of: original.clone(), branch: None });
    let (first, second) = (fork(), fork());
    assert_eq!((first.branch.unwrap(), second.branch.unwrap()), ("work-fork".into(), "work-fork-2".into()));
    assert_eq!((state(&first.path), state(&original)), (before.clone(), before));
}

#[test]
fn git_is_the_truth_about_branches() {
    let home = Home::new();
    let [renamed, detached, removed] = ["a", "b", "c"].map(|name| home.worktree(name));
    home.sh(&home.project, "git branch -m a z");
    home.sh(&detached, "git switch -q --detach; git branch -qD b");
    std::fs::remove_dir_all(&removed).unwrap();
    let found: Vec<(PathBuf, String)> =
        home.ask(Job::CheckedOut { projects: vec![home.project.clone(), removed.clone()] });
    assert_eq!(found, [(home.project.clone(), "main".into()), (renamed, "z".into())]);
    assert_eq!(home.failure(home.plan(Wish::Existing { path: removed })).kind, FailureKind::NotFound);
}
