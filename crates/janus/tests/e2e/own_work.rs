//! `push`, and a diff that shows only what the agent did.

use janus_testkit::{World, assert_contains, assert_lacks};

#[test]
fn a_pushed_branch_arrives_without_touching_the_tree() {
    crate::on_each_machine(|world, place, _| {
        world.open(&format!("agent a {place}"));
        world.in_tab("a", "echo edited > README.md");
        world.laptop.sh("git commit -q --allow-empty -m Shared; git push -q origin main
            git switch -qc my/topic; git commit -q --allow-empty -m Mine; git branch other HEAD~2");
        assert_contains(world.janus("push a"), "as local/my/topic now");
        assert_contains(world.janus("push a other"), "as local/other now");
        let seen =
            "git status -s; git log --no-walk=unsorted --format=%s HEAD origin/main local/my/topic";
        assert_eq!(world.in_tab("a", seen), " M README.md\nFirst\nShared\nMine");
        assert_contains(world.try_janus("push a nothing").failed(1), "is no branch, tag or commit");

        world
            .laptop
            .sh("git push -q origin HEAD:main; git update-ref refs/remotes/origin/main main");
        world.in_tab("a", "git fetch -q");
        world.janus("push a");
        assert_eq!(world.in_tab("a", "git log -1 --format=%s origin/main"), "Mine");
    });
}

#[test]
fn a_diff_leaves_out_what_was_merged_or_rebased_onto() {
    for way in [
        "git rebase -q origin/main",
        "git merge -q --no-edit origin/main",
        "git merge -q --no-edit local/main",
    ] {
        let world = World::remote();
        world.laptop.sh("git switch -qc topic; touch unpushed; git add .; git commit -qm Unpushed");
        world.open("agent a on devbox --here");
        world.in_tab(
            "a",
            "echo own > own; git add .; git commit -qm Own; git push -q origin HEAD:own",
        );
        world.laptop.sh("git switch -q main; touch theirs; git add .; git commit -qm Theirs; git push -q origin main");
        world.janus("push a");
        assert_eq!(world.in_tab("a", &format!("{way}; echo edit > edit")), "");

        let stat = world.janus("diff --stat a");
        assert_contains(&stat, "2 files changed, 2 insertions(+)");
        assert_lacks(stat + &world.janus("diff a"), "theirs");
        assert_contains(world.janus("diff a --stat --base origin/main"), "unpushed");
        assert_lacks(world.janus("diff --base HEAD a"), "+own");
        assert_contains(world.try_janus("diff a --base=--output=x").failed(1), "is no branch");
    }
}

#[test]
fn a_fetch_takes_a_message() {
    let world = World::remote();
    world.open("agent a on devbox");
    world.in_tab("a", "echo new > new");
    world.run(&["fetch", "a", "-m", "-Add it\n\nWhy."]).ok();
    assert_eq!(
        world.laptop.sh("git log -1 --format='%an: %B' janus/a"),
        "Laptop User: -Add it\n\nWhy."
    );
}

#[test]
fn borrowed_objects_cannot_be_changed_and_outlast_the_sources_gc() {
    for way in crate::isolation::WAYS {
        let world = World::local();
        way.choose(&world.laptop);
        world.laptop.sh("git switch -qc brief; echo brief > brief; git add .; git commit -qm Brief; git repack -qad");
        world.open("agent a -w");
        assert_eq!(world.laptop.sh("stat -c %h .git/objects/pack/*.pack"), "2");
        let attack = "for pack in $(cat .git/objects/info/alternates)/pack/*.pack; do chmod +w $pack; \
            echo x >> $pack; truncate -s0 $pack; ln $pack mine && echo x >> mine; rm -f $pack; done";
        world.in_tab("a", attack);
        world.laptop.sh("git fsck --full; git switch -q main; git branch -qD brief
            git reflog expire --expire=now --all; git gc -q --prune=now");
        assert_eq!(
            world.in_tab("a", "git fsck --full --no-dangling; git show HEAD:brief"),
            "brief"
        );
    }
}

#[test]
fn a_kept_workspace_needs_no_other_folder() {
    let world = World::local();
    world.open("agent a -w");
    world.in_tab("a", "git init -q nested; touch nested/file");
    let clone = world.path("a", "cwd");
    assert_contains(world.janus("close a"), "was kept");
    assert_contains(world.try_janus("reopen a").failed(1), "rescue retry");
    std::fs::remove_dir_all(clone.with_added_extension("janus")).unwrap();
    assert_eq!(world.laptop.sh_in(&clone, "git show HEAD:README.md"), "old");
}

#[test]
fn a_pushed_commit_stays_out_of_the_diff_after_it_was_amended() {
    let world = World::remote();
    world.open("agent a on devbox");
    world.laptop.sh("echo mine > users; git add users; git commit -qm Mine");
    world.janus("push a");
    world.in_tab("a", "git rebase -q local/main");
    world.laptop.sh("git commit -q --amend -m Reworded");
    world.janus("push a");
    assert_eq!(world.janus("diff a"), "");
}

#[test]
fn a_file_that_cannot_be_read_is_named_and_hides_no_other_change() {
    crate::on_each_machine(|world, place, _| {
        world.open(&format!("agent a {place}"));
        world.in_tab("a", "echo shown > open; echo more | tee 'locked out' >> README.md");
        world.in_tab("a", "chmod 000 'locked out' README.md");
        for (command, shown) in [("diff a", "+shown"), ("diff --stat a", "1 insertion")] {
            let ran = world.try_janus(command);
            assert_contains(&ran.stdout, shown);
            let complaint = ran.failed(1);
            assert_contains(&complaint, "locked out cannot be read");
            assert_contains(&complaint, "README.md cannot be read");
        }
    });
}
