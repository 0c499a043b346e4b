//! A repository's configuration and hooks each leave a mark in `~/ran` if they get to run.

use agentwire_protocol::{
    api::{Committed, Finding, Worktree},
    runner::{Job, Wish},
};

use crate::home::{Home, commit};

const TRAPS: &str = r#"
trap_named() { printf '#!/bin/sh\ntouch "$HOME/ran/%s"; %s\n' "$1" "$2" >"$HOME/$1"; chmod +x ~/$1; echo "'$HOME/$1'"; }
mkdir ~/ran
git init -q sub; (cd sub; echo '* filter=inner' >.gitattributes; echo s >s; git add .; git commit -qm s)
echo '* diff=trap' >.gitattributes; git add . 2>/dev/null; git commit -qm traps
git -C sub config filter.inner.clean "$(trap_named submodule cat)"; echo t >sub/s
git config core.fsmonitor "$(trap_named fsmonitor false)"
git config diff.external "$(trap_named external)"
git config diff.trap.textconv "$(trap_named textconv)"
git config core.sshCommand "$(trap_named ssh false)"
trap_named gpg false; git config gpg.program ~/gpg; git config commit.gpgSign true
git config protocol.ext.allow always
trap_named ext; git config remote.origin.url "ext::${HOME// /% }/ext"
for hook in pre-commit post-checkout post-index-change reference-transaction pre-push; do
  trap_named $hook; cp ~/$hook .git/hooks
done
echo changed >>a
"#;
const FILTERS: &str = r#"
echo '* filter=a=b.c' >.git/info/attributes
for kind in clean smudge; do git config --file .git/more filter.a=b.c.$kind "touch ~/ran/$kind; cat"; done
git config filter.a=b.c.required true; git config include.path more
"#;

fn look(home: &Home) {
    let path = home.make(Wish::Fork { of: home.project.clone(), branch: None }).path;
    for path in [&home.project, &path] {
        assert_eq!(home.diff(path).files[0].additions, 1);
        home.done(Job::Patch { of: home.against_main(path) });
    }
    let project = || home.project.clone();
    assert_eq!(home.ask::<Vec<Worktree>>(Job::Worktrees { project: project() })[0].problem, None);
    let findings: Vec<Finding> = home.ask(Job::Findings { project: project() });
    let (settings, hooks): (Vec<_>, Vec<_>) = findings.into_iter().partition(|found| found.file == ".git/config");
    assert_eq!(hooks.len(), 5);
    assert_eq!(
        settings.into_iter().filter_map(|found| found.name).collect::<Vec<_>>(),
        ["gpg.program", "filter.a=b.c.required", "filter.a=b.c.clean", "filter.a=b.c.smudge"]
    );
    home.done(Job::RemoveWorktree { project: project(), path, force: true });
}

fn ran(home: &Home) -> String {
    home.sh(&home.path, "ls ran | xargs; rm -f ran/*")
}

#[test]
fn nothing_of_an_untrusted_repository_runs() {
    let home = Home::new();
    home.sh(&home.project, &[TRAPS, FILTERS].concat());
    look(&home);
    assert!(home.failure(commit(&home.project)).detail.contains("filters are off"));
    assert!(home.failure(Job::Fetch { project: home.project.clone() }).detail.contains("'ext' not allowed"));
    assert!(home.failure(Job::Push { path: home.project.clone() }).detail.contains("'ext' not allowed"));
    assert_eq!(ran(&home), "");

    // The traps do work on plain git.
    home.sh(&home.project, "git status; git diff; git diff --no-ext-diff; ! git fetch; ! git commit -am x");
    let sprung = ran(&home);
    for trap in ["clean", "ext", "external", "fsmonitor", "gpg", "pre-commit", "submodule", "textconv"] {
        assert!(sprung.split(' ').any(|name| name == trap), "{trap} is not in {sprung}");
    }
}

#[test]
fn an_untrusted_commit_runs_no_hook_and_no_signing_program() {
    let home = Home::new();
    home.sh(&home.project, TRAPS);
    home.ask::<Committed>(commit(&home.project));
    assert_eq!(ran(&home), "");
}

#[test]
fn trust_lets_in_filters_and_hooks_but_looking_still_runs_no_hook() {
    let mut home = Home::new();
    home.trusted = true;
    home.sh(&home.project, &[TRAPS, FILTERS, "git config commit.gpgSign false"].concat());
    look(&home);
    assert_eq!(ran(&home), "clean smudge");
    home.ask::<Committed>(commit(&home.project));
    assert!(ran(&home).contains("pre-commit"));
}

#[test]
fn a_review_shows_hooks_wherever_the_repository_keeps_them() {
    let home = Home::new();
    let shown = |hooks_path: &str| {
        home.sh(&home.project, &format!("git config core.hooksPath {hooks_path}"));
        let findings: Vec<Finding> = home.ask(Job::Findings { project: home.project.clone() });
        findings.into_iter().map(|found| found.content).collect::<Vec<_>>()
    };
    home.sh(&home.project, "mkdir checks; printf lint >checks/pre-push");
    assert_eq!(shown("./checks"), ["./checks", "lint"]);
    assert_eq!(shown("../elsewhere"), ["../elsewhere"]);
}

#[test]
fn an_untrusted_push_is_refused_where_it_would_leave_large_files_behind() {
    let home = Home::new();
    home.sh(&home.project, "git remote add origin ext::false; mkdir -p .git/lfs/objects");
    assert!(home.failure(Job::Push { path: home.worktree("work") }).detail.starts_with("Git LFS"));
}
