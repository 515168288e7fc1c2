//! A close loses nothing when the host is killed, the power goes or the disk is full.

use std::path::{Path, PathBuf};

use janus_testkit::processes::Signal;
use janus_testkit::{Disk, Machine, World, assert_contains, assert_lacks, until};

use crate::isolation::Way;
use crate::rescue::{EVERY_KIND, assert_every_kind_rescued};

const SOME_WORK: &str = "echo one > made; git add made; git commit -qm made
    echo two > loose; echo SECRET=1 > .env";

#[track_caller]
fn assert_some_work_rescued(machine: &Machine) {
    assert_eq!(machine.rescued(), ["heads/main", "work"]);
    assert_eq!(machine.rescued_file("work", "made"), "one");
    assert_eq!(machine.rescued_file("work", "loose"), "two");
    assert_eq!(machine.sh("cat ~/.janus/rescue/*/.env"), "SECRET=1");
}

/// Opens the tab `a` in a local workspace, runs the script there, and returns the clone.
fn work_in_a(world: &World, script: &str) -> PathBuf {
    world.open("agent a -w");
    let clone = world.path("a", "cwd");
    world.laptop.sh_in(&clone, script);
    clone
}

/// Makes a world whose git kills the host that runs it, once, when `~/trap` is a shell condition
/// that holds. That can use git's arguments, and `$count`, which numbers the host's calls.
fn world_with_deadly_git() -> World {
    let world = World::local();
    Way::Off.choose(&world.laptop);
    world.laptop.install_script(
        "git",
        r#"if test -e ~/trap && grep -qa host-serve /proc/$PPID/cmdline; then
            echo >> ~/calls; count=$(wc -l < ~/calls)
            # Two calls may run at once, and the other may have taken the trap away.
            condition=$(cat ~/trap 2>/dev/null || echo false)
            if eval "$condition"; then mv ~/trap ~/sprung; kill -9 $PPID; fi
        fi
        exec /usr/bin/git "$@""#,
    );
    world
}

#[test]
fn a_host_killed_while_it_deletes_leaves_the_rescue_whole() {
    let world = World::local();
    let clone = work_in_a(
        &world,
        "for d in $(seq 60); do mkdir d$d; for f in $(seq 50); do echo $d $f > d$d/$f; done; done",
    );
    let host = world.processes(&world.laptop, "host-serve")[0].pid;
    let report = std::thread::scope(|scope| {
        scope.spawn(|| {
            let deadline = std::time::Instant::now() + *janus_testkit::DEADLINE;
            // Deleting takes less time than `until` leaves between two looks.
            while (1..=60).all(|number| clone.join(format!("d{number}")).exists()) {
                assert!(std::time::Instant::now() < deadline);
            }
            janus_testkit::processes::signal(host, Signal::KILL);
        });
        world.janus("close a")
    });
    until(|| world.laptop.files(".janus/workspaces"), Vec::is_empty);
    assert_lacks(report, "kept");
    assert_eq!(world.laptop.rescued(), ["work"]);
    let count = "git ls-tree -r --name-only $(git for-each-ref --format='%(refname)' refs/janus)";
    assert_eq!(world.laptop.sh(&format!("{count} | grep -c ^d")), "3000");
}

#[test]
fn a_host_killed_at_a_seeded_step_of_a_close_loses_nothing() {
    const MOST_CALLS: u64 = 51;
    let seed = std::env::var("JANUS_TEST_SEED").map_or(1, |seed| seed.parse().unwrap());
    let rounds = std::env::var("JANUS_TEST_ROUNDS").map_or(6, |rounds| rounds.parse().unwrap());
    for round in 0..rounds {
        // The stride has no factor in common with the range, so enough rounds try every call.
        let call = (seed + round * 11) % MOST_CALLS + 1;
        eprintln!("seed {seed}: the host dies at git call {call}");
        let world = world_with_deadly_git();
        work_in_a(&world, EVERY_KIND);
        world.laptop.write("trap", format!("test $count -ge {call}"));
        assert_lacks(world.janus("close a"), "kept");
        assert!(world.laptop.home.join("sprung").exists(), "a close has fewer calls than that");
        until(|| world.laptop.files(".janus/workspaces"), Vec::is_empty);
        assert_every_kind_rescued(&world.laptop);
        world.laptop.sh("git fsck --no-dangling");
    }
}

#[test]
fn a_workspace_that_an_earlier_version_half_deleted_does_not_replace_its_rescue() {
    let world = World::local();
    let clone = work_in_a(&world, "echo one > first; echo two > second");
    let name = clone.file_name().unwrap().to_str().unwrap();
    world.laptop.sh_in(
        &clone,
        &format!(
            "export GIT_INDEX_FILE=.git/janus-index; git add -A
            rescued=$(git commit-tree -p HEAD -m Rescued $(git write-tree))
            git push -q ~/proj $rescued:refs/janus/rescue/{name}/work
            mkdir -p ~/.janus/rescue/{name}; echo first > ~/.janus/rescue/{name}/.env
            rm first; echo second > .env"
        ),
    );
    world.janus("close a");
    assert_eq!(world.laptop.rescued(), ["work"]);
    assert_eq!(world.laptop.rescued_file("work", "first"), "one");
    assert_eq!(world.laptop.sh("cd ~/.janus/rescue/*/; cat .env .env.2"), "first\nsecond");
}

#[test]
fn locks_that_a_killed_rescue_left_do_not_stop_the_next() {
    let world = World::local();
    let clone = work_in_a(&world, SOME_WORK);
    world.laptop.sh_in(
        &clone,
        "mkdir -p .git/janus-rescue; touch .git/janus-index.lock .git/janus-rescue/index.lock
        refs=~/proj/.git/refs/janus/rescue/$(basename $PWD); mkdir -p $refs; touch $refs/work.lock",
    );
    assert_lacks(world.janus("close a"), "kept");
    assert_some_work_rescued(&world.laptop);
}

#[test]
fn a_half_clone_is_deleted_and_never_reported_as_work() {
    let world = world_with_deadly_git();
    world.laptop.write(
        "trap",
        r#"case "$*" in
            *" checkout "*)
                /usr/bin/git "$@"; rm README.md; mv ~/trap ~/sprung; kill -9 $PPID; exit 1;;
            *) false;;
        esac"#,
    );
    world.janus("agent a -w");
    until(|| world.laptop.home.join("sprung").exists(), |is_sprung| *is_sprung);
    world.try_janus("close a");
    until(|| world.laptop.files(".janus/workspaces"), Vec::is_empty);
    assert_eq!(world.laptop.rescued(), [] as [&str; 0]);
}

fn cut_power(world: &World, disks: &[&Disk]) {
    disks.iter().for_each(|disk| disk.commit_journal());
    disks.iter().for_each(|disk| disk.cut_power());
    world.reboot(&world.laptop);
    disks.iter().for_each(|disk| disk.restore_power());
}

/// Puts the project and `JANUS_HOME` on a disk each, so that syncing one does not save the other.
fn two_disks(world: &World) -> Option<[Disk; 2]> {
    let disk = |folder: &Path| Disk::ext4("a power cut", folder, 64);
    // This is how to try another version of git.
    if let Some(git) = std::env::var_os("JANUS_TEST_GIT") {
        world.laptop.install("git", git.as_ref());
    }
    world.laptop.sh("mkdir -p -m 700 ~/.janus");
    Some([disk(&world.laptop.project)?, disk(&world.laptop.home.join(".janus"))?])
}

#[test]
fn a_power_cut_after_a_close_loses_nothing_and_breaks_nothing() {
    let world = World::local();
    let Some([project, janus]) = two_disks(&world) else { return };
    work_in_a(&world, SOME_WORK);
    assert_contains(world.janus("close a"), "is saved");
    cut_power(&world, &[&project, &janus]);
    world.laptop.sh("git fsck --no-dangling; git gc -q");
    assert_some_work_rescued(&world.laptop);
}

#[test]
fn a_power_cut_after_a_fetch_leaves_the_branch() {
    let world = World::local();
    let Some([project, janus]) = two_disks(&world) else { return };
    work_in_a(&world, SOME_WORK);
    world.janus("fetch a");
    cut_power(&world, &[&project, &janus]);
    assert_eq!(world.laptop.sh("git fsck --no-dangling; git show janus/a:loose"), "two");
}

#[test]
fn a_power_cut_after_a_rescue_is_fetched_and_dropped_leaves_the_branch() {
    let world = World::local();
    let Some([project, janus]) = two_disks(&world) else { return };
    work_in_a(&world, SOME_WORK);
    for line in ["close a", "rescue fetch a", "rescue drop a"] {
        world.janus(line);
    }
    cut_power(&world, &[&project, &janus]);
    assert_eq!(world.laptop.sh("git fsck --no-dangling; git show janus/a:loose"), "two");
}

#[test]
fn a_power_cut_after_a_launch_leaves_a_workspace_that_closes_clean() {
    let world = World::local();
    let Some([project, janus]) = two_disks(&world) else { return };
    let clone = work_in_a(&world, "");
    cut_power(&world, &[&project, &janus]);
    world.janus("wake a");
    assert_eq!(world.laptop.read(clone.join("README.md")), "old\n");
    assert_eq!(world.janus("close a"), "Closed a.");
}

#[test]
fn a_power_cut_just_after_a_launch_takes_no_file_and_undoes_no_edit() {
    let world = World::local();
    let Some([project, janus]) = two_disks(&world) else { return };
    world
        .laptop
        .sh("mkdir -p src/deep .claude; for n in $(seq 1200); do echo $n > src/deep/$n; done
        git add -A; git commit -qm Files; echo '{}' > .claude/settings.local.json");
    let edits = "cd src/deep; echo edited > 1; : > 2; rm 3; git add 1; sync 1 2 ../../.git/index";
    let clone = work_in_a(&world, &format!("git config core.fsync all; {edits}"));
    cut_power(&world, &[&project, &janus]);

    world.janus("wake a");
    let status = world.laptop.sh_in(&clone, "echo status; git status --short");
    assert_eq!(status, "status\nM  src/deep/1\n M src/deep/2\n D src/deep/3");
    let contents = "cat src/deep/1 src/deep/1200 .claude/settings.local.json";
    assert_eq!(world.laptop.sh_in(&clone, contents), "edited\n1200\n{}");
}

#[test]
fn a_power_cut_just_after_a_launch_undoes_no_swap_of_folders() {
    let world = World::local();
    let Some([project, janus]) = two_disks(&world) else { return };
    world.laptop.sh("mkdir old new; seq 9000 > old/data; seq 9 9000 | head -c 4096 > new/data
        git add -A; git commit -qm Files");
    let clone = work_in_a(&world, "sync new/data; rm -r old; mv new old; sync . old");
    cut_power(&world, &[&project, &janus]);

    world.janus("wake a");
    assert_eq!(world.laptop.sh_in(&clone, "head -n 1 old/data; ls -d */"), "9\nold/");
}

#[test]
fn a_close_on_a_full_disk_keeps_the_workspace_for_a_retry() {
    for folder in [".janus", ".git"] {
        let world = World::remote();
        let Some(disk) = Disk::small("a full disk", &world.devbox.home.join(folder), 16) else {
            return;
        };
        world.open("agent a on devbox");
        world.devbox.sh_in(&world.path("a", "cwd"), SOME_WORK);
        disk.fill();
        let report = world.janus("close a");
        assert_contains(&report, "is full");
        assert_contains(&report, "janus rescue retry a-");
        assert_contains(world.try_janus("rescue retry a").failed(1), "still kept");
        disk.free();
        assert_contains(world.janus("rescue retry a"), "is saved");
        assert_some_work_rescued(&world.devbox);
        world.assert_nothing_left();
    }
}

#[test]
fn a_kept_workspace_can_be_dropped_to_free_a_full_disk() {
    let world = World::remote();
    let Some(disk) = Disk::small("a full disk", &world.devbox.home.join(".janus"), 16) else {
        return;
    };
    world.open("agent a on devbox");
    world.devbox.sh_in(&world.path("a", "cwd"), SOME_WORK);
    disk.fill();
    world.janus("close a");
    world.janus("rescue drop a");
    world.assert_nothing_left();
}
