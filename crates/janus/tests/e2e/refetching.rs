//! A tab goes on after the user has fetched and merged its work.

use janus_testkit::{World, assert_contains};

/// Returns a world in which `main` has merged the file `first`, which tab `a` has not committed.
fn world_after_a_merge() -> World {
    let world = World::remote();
    world.open("agent a on devbox");
    world.in_tab("a", "echo one > first");
    world.janus("fetch a -m One");
    world.laptop.sh("git merge -q janus/a");
    world
}

#[test]
fn later_work_in_the_same_lines_merges_without_a_conflict() {
    let world = world_after_a_merge();
    world.janus("fetch a");
    assert_eq!(world.laptop.sh("git rev-list --count main...janus/a"), "0");

    world.laptop.sh("echo mine > own; git add own; git commit -qm Own");
    world.in_tab("a", "echo passing >> first");
    world.janus("fetch a");
    for (work, expected) in [
        ("echo two > first", "two\nmine"),
        ("echo three > first; git add first; git commit -qm Three", "three\nmine"),
    ] {
        world.in_tab("a", work);
        world.janus("fetch a");
        assert_eq!(world.laptop.sh("git merge -q --no-edit janus/a; cat first own"), expected);
    }
}

#[test]
fn work_that_the_tab_has_set_aside_is_not_undone_by_the_next_merge() {
    let world = world_after_a_merge();
    world.in_tab("a", "rm first; echo two > second");
    assert_contains(world.janus("fetch a"), r#"undone its changes to "first""#);
    assert_eq!(world.laptop.sh("git merge -q --no-edit janus/a; cat first second"), "one\ntwo");
}

#[test]
fn a_rescue_of_the_same_work_leaves_its_branch_alone_after_a_reopen() {
    let world = world_after_a_merge();
    world.janus("close a");
    let name = world.json("list --closed")[0]["saved"]["name"].as_str().unwrap().to_owned();
    world.open("reopen a");
    world.janus("fetch a");
    assert_contains(world.janus(&format!("rescue fetch {name}")), "has it already");
    assert_eq!(world.laptop.sh("git log -1 --format=%s janus/a"), "One");
}

#[test]
fn the_tabs_own_commits_of_work_that_was_merged_still_come() {
    let world = world_after_a_merge();
    world.in_tab("a", "echo draft > first; git add first; git commit -qm Draft; echo one > first");
    for (work, commit) in [("true", "Draft"), ("git commit -qam Final", "Final")] {
        world.in_tab("a", work);
        world.janus("fetch a");
        assert_contains(world.laptop.sh("git log --format=%s main..janus/a"), commit);
        assert_eq!(world.laptop.sh("git merge -q --no-edit janus/a; cat first"), "one");
    }
}

#[test]
fn a_reopened_tab_goes_on_in_its_branch() {
    let world = world_after_a_merge();
    world.janus("close a");
    world.open("reopen a");
    world.in_tab("a", "echo two > first");
    assert_contains(world.janus("fetch a"), "branch janus/a of");
    assert_eq!(world.laptop.sh("git merge -q --no-edit janus/a; cat first"), "two");
}

#[test]
fn a_tab_that_was_discarded_and_reopened_leaves_its_fetched_work_alone() {
    let world = World::remote();
    world.open("agent a on devbox");
    world.in_tab("a", "echo one > first");
    world.janus("fetch a");
    world.janus("close a --discard");
    world.open("reopen a");
    world.in_tab("a", "echo two > second");
    world.janus("fetch a");
    assert_eq!(world.laptop.sh("git show janus/a:first janus/a-2:second"), "one\ntwo");
}

#[test]
fn a_fetch_into_a_partial_clone_asks_its_origin_for_nothing() {
    let _bare = janus_testkit::bare_homes();
    let world = World::remote();
    world.laptop.sh(
        "mkdir far; head -c 20000 /dev/urandom > far/large; git add .; git commit -qm Far; git push -q origin main
        origin=$(git remote get-url origin); git -C $origin config uploadpack.allowFilter true
        find . -mindepth 1 -delete; git clone -q --no-local --filter=blob:none --sparse $origin .",
    );
    world.devbox.sh("git pull -q origin main");
    world.open("agent a on devbox");
    for work in ["echo one > first", "echo two > first"] {
        world.in_tab("a", work);
        world.janus("fetch a");
    }
    let missing = "git rev-list --objects --missing=print janus/a | grep -c '^?'";
    assert_eq!(world.laptop.sh(missing), "1");
}

#[test]
fn a_large_file_comes_once_and_the_same_edits_keep_their_commit() {
    let world = World::remote();
    world.open("agent a on devbox");
    world.in_tab("a", "head -c 2000000 /dev/urandom > large");
    world.janus("fetch a");
    let first = world.laptop.sh("git rev-parse janus/a");
    for work in ["true", "echo new > small", "git add .; git commit -qm Both"] {
        world.in_tab("a", work);
        world.janus("fetch a");
        assert_eq!(world.laptop.sh("git rev-parse janus/a") == first, work == "true");
    }
    assert_eq!(
        world.laptop.sh("find .git/objects -size +1000k | wc -l; git fsck --no-dangling"),
        "1"
    );
}
