//! Nothing that exists only in a workspace is deleted with it.

use std::path::PathBuf;

use janus_testkit::processes::Signal;
use janus_testkit::{Machine, World, assert_contains, assert_lacks, until};

pub const EVERY_KIND: &str = "
    git checkout -qb topic; echo branch > b; git add b; git commit -qm b; git tag -a v1 -m v1
    git checkout -q --detach main; echo left > l; git add l; git commit -qm l
    git checkout -q --detach main; echo detached > d; git add d; git commit -qm d
    for n in older newer; do echo $n > README.md; git stash -q; done
    echo staged > README.md; git add README.md; echo edited > README.md
    git update-index --assume-unchanged d; echo hidden > d
    echo untracked > 'odd name'; echo SECRET=1 > .env; mkdir target; touch target/built .git/index.lock
    echo 'Signature: 8a477f597d28d172789f06886806bc55' > target/CACHEDIR.TAG";

#[track_caller]
pub fn assert_every_kind_rescued(machine: &Machine) {
    for (name, path, content) in [
        ("heads/topic", "b", "branch"),
        ("tags/v1", "b", "branch"),
        ("stash/0", "README.md", "newer"),
        ("stash/1", "README.md", "older"),
        ("staged", "README.md", "staged"),
        ("work", "README.md", "edited"),
        ("work", "'odd name'", "untracked"),
        ("work", "d", "hidden"),
    ] {
        assert_eq!(machine.rescued_file(name, path), content, "{name}");
    }
    assert_eq!(
        machine.sh("git log --no-walk --format=%s --glob='refs/janus/rescue/*/detached/*' | sort"),
        "d\nl"
    );
    assert_eq!(machine.sh("git log --all --oneline -- .env target"), "");
    let moved: Vec<_> = machine
        .files(".janus/rescue")
        .into_iter()
        .filter(|file| file.extension().is_none())
        .collect();
    assert!(matches!(&moved[..], [only] if machine.read(only) == "SECRET=1\n"), "{moved:?}");
    assert_eq!(
        machine.sh("git status --porcelain; git branch --format='%(refname:short)'; git tag"),
        "main"
    );
    until(|| machine.files(".janus/workspaces"), Vec::is_empty);
}

#[test]
fn every_kind_of_work_is_rescued_on_close() {
    let world = World::remote();
    for (place, machine) in crate::both_places(&world) {
        let label = world.open(&format!("agent {place}"));
        machine.sh_in(&world.path(&label, "cwd"), EVERY_KIND);
        let report = world.janus(&format!("close {label}"));
        assert_contains(&report, "/heads/topic");
        assert_contains(&report, "git ignores or filters were moved to");
        assert_every_kind_rescued(machine);
        assert_contains(world.janus("list --closed"), "/heads/topic");
        if let Some((_, command)) =
            report.lines().find_map(|line| line.split_once("To bring it here: "))
        {
            world.laptop.sh(&format!("git init -q ../fresh; cd ../fresh; {command}; git log --all --oneline -- b | grep ."));
        }
    }
}

#[test]
fn with_no_linger_a_dropped_link_closes_its_tabs_and_rescues_the_clone() {
    let world = World::remote();
    world.settings("remote: {linger: 0}");
    world.open("agent a on devbox");
    world.open("agent b beside a");
    world.devbox.sh_in(&world.path("a", "cwd"), EVERY_KIND);
    world.signal(&world.laptop, "/usr/bin/ssh", Signal::KILL);
    until(|| world.labels(), Vec::is_empty);
    assert_contains(world.try_janus("wait b").failed(1), "The connection to devbox dropped");
    assert_contains(world.janus("list --closed"), "Any work is rescued under refs/janus/rescue/a-");
    world.assert_nothing_left();
    assert_every_kind_rescued(&world.devbox);
}

fn close_after(world: &World, script: &str) -> (String, PathBuf) {
    let label = world.open("agent -w");
    let clone = world.path(&label, "cwd");
    world.laptop.sh_in(&clone, script);
    (world.janus(&format!("close {label}")), clone)
}

#[test]
fn the_folder_stays_when_rescue_fails_or_cannot_carry_something() {
    let world = World::local();
    for (script, reason) in [
        ("git init -q inner; cd inner; touch x; git add x; git commit -qm x", "commits of its own"),
        ("git init -q inner; touch inner/x", "no commit"),
        ("git clone -q . inner; echo x > inner/README.md", "uncommitted"),
        (
            "git -c protocol.file.allow=always submodule -q add $(git remote get-url origin) sub
          git -C sub commit -q --allow-empty -m x; git add sub; git submodule -q deinit -f sub",
            "commits of its own",
        ),
        (
            "mkdir pkg; touch pkg/x; git add pkg; git commit -qm pkg; git init -q pkg",
            "a repository of its own",
        ),
        ("mkdir -p .git/lfs/objects/ab; touch .git/lfs/objects/ab/cd", "LFS"),
        ("git worktree add -q ~/elsewhere", "worktree"),
        ("touch precious; rm -rf .git", "not a git repository"),
        ("touch precious; mv ~/proj/.git ~/moved", "not a git repository"),
    ] {
        let (report, clone) = close_after(&world, script);
        assert_contains(&report, &format!("The workspace was kept at {}", clone.display()));
        assert_contains(&report, reason);
        assert!(clone.join("README.md").exists());
    }
}

#[test]
fn what_is_safe_elsewhere_is_not_rescued() {
    let world = World::local();
    for script in [
        "git commit -q --allow-empty -m pushed; git push -q origin HEAD:refs/heads/topic",
        "mkdir -p target/locked; touch target/locked/x; chmod a-w target/locked
         ln -s ~/proj target/link
         echo 'Signature: 8a477f597d28d172789f06886806bc55' > target/CACHEDIR.TAG",
    ] {
        let (report, clone) = close_after(&world, script);
        assert_eq!((report.as_str(), clone.exists()), ("Closed agent.", false));
    }
    assert!(world.laptop.project.join("README.md").exists());
}

#[test]
fn rescue_runs_no_hook_and_survives_an_unfinished_merge_and_a_lost_base() {
    let world = World::local();
    world.laptop.sh("git checkout -qb doomed; git commit -q --allow-empty -m base");
    let (report, _) = close_after(
        &world,
        "git checkout -qb one; echo one > README.md; git commit -qam one
         git checkout -qb two doomed; echo two > README.md; git commit -qam two; git merge one || true
         (cd ~/proj; git checkout -q main; git branch -qD doomed; git reflog expire --all --expire=now; git gc -q --prune=now)
         for hook in reference-transaction post-index-change; do printf '#!/bin/sh\\ntouch ~/ran\\n' > .git/hooks/$hook; done
         chmod +x .git/hooks/*",
    );
    assert_lacks(report, "kept");
    assert_contains(world.laptop.rescued_file("work", "README.md"), "<<<<<<<");
    assert_eq!(world.laptop.rescued(), ["heads/doomed", "heads/one", "heads/two", "work"]);
    assert!(!world.laptop.home.join("ran").exists());
}

#[test]
fn work_that_git_keeps_out_of_sight_is_rescued_too() {
    let world = World::local();
    close_after(
        &world,
        "git branch other; git checkout -q --detach; echo lonely > l; git add l; git commit -qm l; git rebase -q main other
         git config filter.strip.clean 'head -n 1'; echo 'notes filter=strip' > .git/info/attributes; printf 'a\\nb\\n' > notes
         echo one > README.md; git commit -qam one; git checkout -q main; echo two > README.md; git commit -qam two
         echo set-aside >> .gitignore; git rebase --autostash other || true",
    );
    assert_contains(world.laptop.rescued_file("autostash/0", ".gitignore"), "set-aside");
    assert_eq!(
        world.laptop.sh("git log --no-walk --format=%s --glob='refs/janus/rescue/*/detached/*'"),
        "l"
    );
    assert_eq!(world.laptop.sh("cat ~/.janus/rescue/*/notes"), "a\nb");
}

#[test]
fn pushed_work_is_rescued_once_the_origin_has_dropped_it() {
    crate::on_each_machine(|world, place, machine| {
        world.open(&format!("agent a {place}"));
        let push = "git switch -qc $name main; git commit -q --allow-empty -m $name; git push -qu origin $name";
        world.in_tab("a", &format!("for name in deleted rewritten kept; do {push}; done"));
        world
            .laptop
            .sh("cd ../../origin.git; git branch -qD deleted; git branch -f rewritten main");
        world.janus("close a");
        assert_eq!(machine.rescued(), ["heads/deleted", "heads/rewritten"]);
    });
}
