//! What a navigator deletes stays in its machine's trash.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use janus_testkit::{Disk, Machine, Ran, World, assert_contains};
use serde_json::Value;

use crate::dashboard::{browse, browse_from_both_sides};

const ID: &str = "00000000000000aa";

fn trash(machine: &Machine, words: &[&str]) -> Ran {
    Ran::of(machine.command("janus").arg("trash").args(words), b"")
}

fn items(machine: &Machine) -> Vec<Value> {
    serde_json::from_str(&trash(machine, &["list", "--json"]).ok()).unwrap()
}

/// Writes `notes.txt` in tab `a`, and deletes it in the navigator.
fn delete_notes(world: &World) {
    std::fs::write(world.path("a", "cwd").join("notes.txt"), "mine").unwrap();
    browse(world, "delete");
}

#[track_caller]
fn only_id(machine: &Machine) -> String {
    let items = items(machine);
    assert_eq!(items.len(), 1, "{items:#?}");
    items[0]["id"].as_str().unwrap().into()
}

#[test]
fn the_navigator_restores_one_by_one_after_a_sleep() {
    browse_from_both_sides("trash", |_| {});
}

#[test]
fn a_refused_undo_can_be_skipped() {
    let world = World::local();
    world.open("agent a");
    browse(&world, "skipped-undo");
}

#[test]
fn a_deleted_file_outlives_its_remote_workspace() {
    let world = World::remote();
    world.open("agent a on devbox");
    delete_notes(&world);
    world.janus("close a");
    world.assert_nothing_left();

    assert_contains(trash(&world.devbox, &["list"]).ok(), "/notes.txt");
    let id = only_id(&world.devbox);
    assert_contains(trash(&world.devbox, &["restore", &id]).failed(1), "is gone");
    trash(&world.devbox, &["restore", &id, "."]).ok();
    assert_eq!(world.devbox.read("notes.txt"), "mine");
}

#[test]
fn a_restore_after_stop_never_overwrites() {
    let world = World::local();
    world.open("agent a");
    delete_notes(&world);
    world.janus("stop");
    world.laptop.write("proj/notes.txt", "newer");

    let id = only_id(&world.laptop);
    assert_contains(trash(&world.laptop, &["restore", &id]).failed(1), "notes.txt exists");
    world.laptop.sh("mv notes.txt newer.txt");
    trash(&world.laptop, &["restore", &id]).ok();
    assert_eq!(world.laptop.sh("cat notes.txt newer.txt"), "minenewer");
}

#[test]
fn a_file_deleted_to_another_disk_outlives_a_power_cut() {
    let world = World::local();
    world.laptop.sh("mkdir -m 700 ~/.janus");
    let Some(disk) = Disk::ext4("a power cut", &world.laptop.home.join(".janus"), 64) else {
        return;
    };
    world.open("agent a");
    delete_notes(&world);

    disk.cut_power();
    world.reboot(&world.laptop);
    disk.restore_power();

    trash(&world.laptop, &["restore", &only_id(&world.laptop)]).ok();
    assert_eq!(world.laptop.read("proj/notes.txt"), "mine");
}

#[test]
fn nothing_is_deleted_when_the_trash_has_no_room() {
    let world = World::local();
    world.laptop.sh("mkdir -m 700 ~/.janus; head -c 16M /dev/zero > notes.txt");
    let Some(_disk) = Disk::small("a full disk", &world.laptop.home.join(".janus"), 8) else {
        return;
    };
    world.open("agent a");

    browse(&world, "full-trash");

    assert_eq!(world.laptop.sh("stat -c %s notes.txt"), (16 << 20).to_string());
    assert_eq!(world.laptop.sh("find . ~/.janus/trash -name '.janus-*' -o -name index.json"), "");
}

#[test]
fn what_the_first_release_held_for_undo_outlives_its_host() {
    let world = World::remote();
    world.open("agent a on devbox");
    let host = world.devbox.sh("ls .janus/hosts");
    world.devbox.write(format!(".janus/hosts/{host}/files/{ID}/{ID}"), "mine");

    world.janus("close a");
    world.assert_nothing_left();

    assert_contains(trash(&world.devbox, &["restore", ID]).failed(1), "name is not known");
    trash(&world.devbox, &["restore", ID, "found/notes.txt"]).ok();
    assert_eq!(world.devbox.read("found/notes.txt"), "mine");
}

#[test]
fn items_expire_after_thirty_days() {
    let world = World::local();
    let [young, old] = [29, 31].map(|days| {
        let deleted = SystemTime::now() - Duration::from_secs(days * 24 * 3600);
        let time = deleted.duration_since(UNIX_EPOCH).unwrap().as_millis();
        world.laptop.write(format!(".janus/trash/{time}-0/{ID}"), "text")
    });

    assert_eq!(only_id(&world.laptop), ID);
    assert!(young.exists() && !old.exists());
}

#[test]
fn an_item_is_dropped_for_good_but_not_from_inside_a_tab() {
    let world = World::local();
    world.open("agent a");
    let held = format!(".janus/hosts/0000000000000000/files/{ID}/{ID}");
    world.laptop.write(held, "a secret");

    assert_contains(world.in_tab("a", "janus trash drop --all"), "A tab cannot use the trash");
    trash(&world.laptop, &["drop", &only_id(&world.laptop)]).ok();
    assert!(world.laptop.files_holding("a secret").is_empty());
}
