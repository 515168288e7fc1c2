//! A full disk delays what Janus stores, or refuses a command. It never makes Janus forget.

use janus_testkit::processes::Signal;
use janus_testkit::{Disk, Machine, World, assert_contains, assert_lacks, until};

use crate::agents::{texts, turn};

/// Puts the machine's `JANUS_HOME` on a small disk of its own.
fn small_home(machine: &Machine) -> Option<Disk> {
    Disk::small("a full disk", &machine.home.join(".janus"), 20)
}

#[test]
fn a_close_that_could_not_be_stored_is_stored_once_there_is_room() {
    let world = World::local();
    let Some(disk) = small_home(&world.laptop) else { return };
    world.open("agent a");
    world.janus("sleep a");
    disk.fill();
    assert_contains(world.try_janus("close a").failed(1), "not yet stored");
    assert_contains(world.try_janus("restart").failed(1), "changes that are not stored");

    disk.free();
    world.open("agent a");
    world.janus("restart");
    assert_eq!(world.labels(), ["a"]);
    assert_eq!(world.in_tab("a", "echo alive"), "alive");
    assert_eq!(world.json("list --closed").len(), 1);
}

#[test]
fn no_agent_starts_that_the_store_could_not_note() {
    let world = World::remote();
    let Some(disk) = small_home(&world.laptop) else { return };
    world.open("agent sleeper on devbox");
    world.janus("sleep sleeper");
    disk.fill();
    for command in ["agent a on devbox", "agent b", "wake sleeper"] {
        assert_contains(world.try_janus(command).failed(1), "Nothing was started");
    }
    world.signal(&world.laptop, "hub-serve", Signal::KILL);

    disk.free();
    assert_eq!(world.labels(), ["sleeper"]);
    world.janus("close sleeper");
    world.assert_nothing_left();
}

#[test]
fn the_transcript_catches_up_once_there_is_room() {
    let mut world = World::remote();
    let Some(disk) = small_home(&world.laptop) else { return };
    let _model = world.use_agent("claude");
    world.open("harness claude as a on devbox");
    disk.fill();
    turn(&world, "a", "say one");
    // Reading the transcript makes the hub fetch the entries, which it cannot store yet.
    world.janus("harness transcript a");

    disk.free();
    turn(&world, "a", "say two");
    until(|| texts(&world, "a", "reply"), |replies| *replies == ["one", "two"]);
}

#[test]
fn work_is_fetched_off_a_full_server() {
    let world = World::remote();
    let Some(disk) = small_home(&world.devbox) else { return };
    world.open("agent a on devbox");
    world.devbox.sh_in(
        &world.path("a", "cwd"),
        "echo committed > one; git add one; git commit -qm one; echo untracked > two",
    );
    disk.fill();
    assert_contains(world.janus("diff a"), "+untracked");
    world.janus("fetch a");
    assert_eq!(world.laptop.sh("git show janus/a:one janus/a:two"), "committed\nuntracked");
}

#[test]
fn a_fetch_into_a_full_disk_names_the_project() {
    let world = World::remote();
    world.open("agent a on devbox");
    world.devbox.sh_in(&world.path("a", "cwd"), "head -c 8000000 /dev/urandom > large");
    let packs = world.laptop.project.join(".git/objects/pack");
    let Some(_disk) = Disk::small("a full disk", &packs, 1) else { return };
    let message = world.try_janus("fetch a").failed(1);
    assert_contains(&message, &format!("Cannot fetch into {}", world.laptop.project.display()));
    assert_eq!(world.in_tab("a", "echo alive"), "alive");
}

#[test]
fn a_rescue_is_dropped_to_make_room_on_the_hubs_full_disk() {
    let world = World::local();
    let Some(disk) = small_home(&world.laptop) else { return };
    world.open("agent a -w");
    world.laptop.sh_in(&world.path("a", "cwd"), "head -c 4000000 /dev/urandom > .env");
    world.janus("close a");
    disk.fill();
    world.janus("rescue drop a");
    assert_eq!(world.janus("rescue list"), "None.");
    assert!(world.laptop.files(".janus/rescue").is_empty());
}

#[test]
fn a_message_that_can_be_neither_stored_nor_delivered_is_refused() {
    let world = World::local();
    let Some(disk) = small_home(&world.laptop) else { return };
    world.open("agent a");
    world.janus("sleep a");
    disk.fill();
    assert_contains(world.try_janus("send a echo one").failed(1), "it was not sent");
    assert_contains(world.janus("list"), "would not survive a restart");

    disk.free();
    assert_eq!(world.janus("send a echo two"), "queued: asleep");
    assert_lacks(world.janus("list"), "would not survive a restart");
    world.janus("restart");
    assert_eq!(world.json("queue a").len(), 1);
}
