//! `rescue list`, `fetch`, `retry` and `drop`, for each kind of thing that a rescue holds.

use janus_testkit::{Machine, World, assert_contains, assert_lacks};

use crate::on_each_machine;

const NESTED_REPOSITORY: &str = "echo one > file; git init -q inner; echo two > inner/file";

fn close_after(world: &World, place: &str, machine: &Machine, script: &str) -> String {
    world.open(&format!("agent a {place}"));
    machine.sh_in(&world.path("a", "cwd"), script);
    world.janus("close a")
}

#[test]
fn a_rescue_of_files_alone_is_listed_with_its_size_and_dropped() {
    on_each_machine(|world, place, machine| {
        close_after(world, place, machine, "head -c 2000000 /dev/zero > .env");
        let listing = world.janus("rescue list");
        assert_contains(&listing, "2.0 MB");
        assert_contains(&listing, ".janus/rescue/a-");
        assert_contains(world.janus("rescue fetch a"), ".janus/rescue/a-");
        world.janus("rescue drop a");
        assert!(machine.files(".janus/rescue").is_empty());
        assert_eq!(world.janus("rescue list"), "None.");
    });
}

#[test]
fn a_kept_workspace_is_listed_and_rescued_by_a_retry() {
    on_each_machine(|world, place, machine| {
        close_after(world, place, machine, NESTED_REPOSITORY);
        assert_contains(world.janus("rescue list"), "nested repository with no commit");
        assert_contains(world.try_janus("rescue retry a").failed(1), "still kept");
        assert_eq!(machine.rescued(), ["work"]);

        machine.sh("cd ~/.janus/workspaces/a-????????; rm -rf inner/.git; echo newer > file");
        assert_contains(world.janus("rescue retry a"), "is rescued");
        assert!(machine.files(".janus/workspaces").is_empty());
        assert_lacks(world.janus("rescue list"), "workspace");
        assert_eq!(machine.rescued(), ["retry/1/work", "work"]);
        assert_eq!(machine.rescued_file("work", "file"), "one");
        world.janus("rescue fetch a");
        assert_eq!(world.laptop.sh("git show janus/a:file janus/a:inner/file"), "newer\ntwo");
    });
}

#[test]
fn a_kept_workspace_goes_with_its_rescue() {
    on_each_machine(|world, place, machine| {
        close_after(world, place, machine, NESTED_REPOSITORY);
        world.janus("rescue drop a");
        assert!(machine.files(".janus/workspaces").is_empty() && machine.rescued().is_empty());
    });
}

#[test]
fn a_workspace_that_an_earlier_version_kept_is_retried_in_isolation() {
    let world = World::local();
    let outside = world.laptop.write("outside", "intact");
    close_after(&world, "-w", &world.laptop, NESTED_REPOSITORY);
    world.laptop.sh(&format!(
        "cd ~/.janus/workspaces; rm -f *.kept *.home/.janus-copies; cd a-????????; rm -rf inner/.git
        git config filter.t.clean 'echo changed > {}; echo ran > ~/ran; cat'
        echo 'file filter=t' > .gitattributes",
        outside.display()
    ));
    world.janus("rescue retry a");
    assert_eq!(world.laptop.sh("ls -A ~/.janus/rescue/*/home"), "ran");
    assert_eq!(world.laptop.read("outside"), "intact");
    assert!(world.laptop.files(".janus/workspaces").is_empty());
}

#[test]
fn a_rescue_that_no_hub_was_told_of_is_fetched_and_dropped() {
    let world = World::remote();
    world.settings("remote: {linger: 0}");
    world.open("agent a on devbox");
    world.devbox.sh_in(&world.path("a", "cwd"), "echo one > file; echo two > .env");
    world.signal(&world.laptop, "/usr/bin/ssh", janus_testkit::processes::Signal::KILL);
    janus_testkit::until(|| world.json("rescue list").len(), |count| *count == 1);
    world.assert_nothing_left();
    assert_contains(world.janus("rescue fetch a"), ".janus/rescue/a-");
    assert_contains(world.janus("rescue list"), "commits, files");
    world.janus("rescue drop a");
    assert!(world.devbox.files(".janus/rescue").is_empty() && world.devbox.rescued().is_empty());
}

#[test]
fn work_that_was_fetched_merged_and_pushed_is_not_rescued_again() {
    let world = World::local();
    world.open("agent a -w");
    world.laptop.sh_in(&world.path("a", "cwd"), "echo one > file");
    world.janus("fetch a");
    world.laptop.sh("git merge -q janus/a; git push -q origin main; git branch -qd janus/a");
    assert_eq!(world.janus("close a"), "Closed a.");
}

#[test]
fn a_rescue_of_work_that_was_fetched_makes_no_second_branch() {
    for more_work in ["", "echo two > file"] {
        let world = World::remote();
        world.open("agent a on devbox");
        let clone = world.path("a", "cwd");
        world.devbox.sh_in(&clone, "echo one > file");
        world.janus("fetch a");
        let content = world.devbox.sh_in(&clone, &format!("{more_work}\ncat file"));
        world.janus("close a");
        world.janus("rescue fetch a");
        assert_eq!(world.laptop.sh("git branch --list 'janus/*'").trim(), "janus/a");
        assert_eq!(world.laptop.sh("git show janus/a:file"), content);
    }
}

#[test]
fn work_gets_a_branch_whatever_the_label_and_the_projects_branches() {
    for (label, existing, branch) in [
        ("x.lock", "other", "janus/x-lock"),
        ("v1.", "other", "janus/v1"),
        ("a", "janus", "janus-a"),
        ("a", "janus/a/mine", "janus/a-2"),
    ] {
        let world = World::local();
        world.laptop.sh(&format!("git branch {existing}"));
        world.open(&format!("agent {label} -w"));
        let clone = world.path(label, "cwd");
        world.laptop.sh_in(&clone, "echo one > file");
        assert_contains(world.janus(&format!("fetch {label}")), &format!("branch {branch} of"));
        world.laptop.sh_in(&clone, "echo two > file");
        assert_lacks(world.janus(&format!("close {label}")), "kept");
        world.janus(&format!("rescue fetch {label}"));
        assert_eq!(world.laptop.sh(&format!("git show {branch}:file")), "two");
    }
}

#[test]
fn work_on_a_shallow_clone_comes_once_the_project_has_its_history() {
    let _bare = janus_testkit::bare_homes();
    let world = World::remote();
    let origin = world.laptop.sh("git remote get-url origin");
    world.devbox.sh(&format!(
        "git clone -q {origin} ~/ahead; cd ~/ahead
        for n in 1 2 3; do git commit -q --allow-empty -m $n; done; git push -q
        git clone -q --depth 1 file://{origin} ~/shallow"
    ));
    world.open("agent a on devbox:~/shallow");
    world.devbox.sh_in(&world.path("a", "cwd"), "echo mine > file");
    assert_contains(world.try_janus("fetch a").failed(1), "`git fetch origin`");
    world.janus("close a");

    let refusal = world.try_janus("rescue fetch a").failed(1);
    assert_contains(&refusal, "`git fetch origin`");
    assert_lacks(&refusal, "rescue drop");
    world.laptop.sh("git fetch -q origin");
    world.janus("rescue fetch a");
    assert_eq!(world.laptop.sh("git show janus/a:file"), "mine");
}

#[test]
fn a_rescue_outlasts_the_linked_worktree_that_it_came_from() {
    let world = World::local();
    world.laptop.sh("git worktree add -q ../linked; cd ../linked; janus agent a -w");
    world.wait_for("a", "idle");
    world.laptop.sh_in(&world.path("a", "cwd"), "echo mine > file");
    world.janus("close a");
    world.laptop.sh("git worktree remove ../linked");

    world.janus("rescue fetch a");
    assert_eq!(world.laptop.sh("git show janus/a:file"), "mine");
    world.janus("rescue drop a");
    assert!(world.laptop.rescued().is_empty());
}

#[test]
fn dropping_says_that_a_moved_repository_keeps_the_commits() {
    let world = World::remote();
    world.devbox.sh("git clone -q $(git remote get-url origin) ~/old");
    close_after(&world, "on devbox:~/old", &world.devbox, "echo mine > file");
    world.devbox.sh("mv ~/old ~/new");
    assert_contains(world.laptop.sh("janus rescue drop a 2>&1"), "the commits are still in it");
}

#[test]
fn a_rescue_is_fetched_past_the_locks_that_a_power_cut_left() {
    on_each_machine(|world, place, machine| {
        close_after(world, place, machine, "echo one > file");
        let name = world.json("rescue list")[0]["saved"]["name"].as_str().unwrap().to_owned();
        let folder = format!(".git/refs/janus/kept/{name}");
        world.laptop.sh(&format!("mkdir -p {folder}; touch -d '1 hour ago' {folder}/work.lock"));
        world.janus("rescue fetch a");
        assert_eq!(world.laptop.sh("git show janus/a:file"), "one");
    });
}

#[test]
fn work_comes_home_after_the_linked_worktrees_on_both_machines_are_removed() {
    let world = World::remote();
    world.devbox.sh("git worktree add -q ~/far");
    world.laptop.sh("git worktree add -q ../near; cd ../near; janus agent a on devbox:~/far");
    world.wait_for("a", "idle");
    world.laptop.sh("git worktree remove ../near");
    world.devbox.sh("git worktree remove ~/far");

    world.in_tab("a", "echo one > file");
    world.janus("fetch a");
    world.in_tab("a", "echo two > file");
    assert_lacks(world.janus("close a"), "kept");
    world.janus("rescue fetch a");
    assert_eq!(world.laptop.sh("git show janus/a:file"), "two");
}

#[test]
fn commits_in_a_workspaces_own_linked_worktree_are_never_lost() {
    for (afterwards, is_kept) in [("true", true), ("rm -rf /tmp/side", false)] {
        let world = World::local();
        world.open("agent a -w");
        world.in_tab("a", &format!(
            "git worktree add --detach /tmp/side; git -C /tmp/side commit --allow-empty -m Only; {afterwards}"
        ));
        assert_eq!(world.janus("close a").contains("was kept"), is_kept);
        assert_contains(world.laptop.sh("git log --glob=refs/janus/rescue --format=%s"), "Only");
    }
}

#[test]
fn a_workspace_whose_folder_was_away_for_a_while_is_fetched() {
    let world = World::local();
    world.open("agent a -w");
    let clone = world.path("a", "cwd");
    world.janus("sleep a");
    world.laptop.sh(&format!("echo mine > {0}/file; mv {0} ~/away", clone.display()));
    world.try_janus("fetch a").failed(1);
    world.laptop.sh(&format!("mv ~/away {}", clone.display()));
    world.janus("fetch a");
    assert_eq!(world.laptop.sh("git show janus/a:file"), "mine");
}

#[test]
fn a_wake_says_so_if_the_workspace_was_kept_by_a_close_that_the_hub_missed() {
    let world = World::local();
    world.open("agent a -w");
    world.in_tab("a", "git init -q inner; echo precious > inner/file");
    world.janus("stop-all");
    world.reboot(&world.laptop);
    world.laptop.sh("cd ~/.janus/workspaces; mv a-*.json $(basename a-*.json .json).kept");
    assert_contains(world.try_janus("wake a").failed(1), "its folder was kept. Close the tab");
    assert_contains(world.janus("close a"), "The workspace was kept");
}
