//! What the hub's store keeps, what it forgets, and how it copes with a row that is damaged.

use janus_testkit::{World, assert_contains, assert_lacks};
use rusqlite::Connection;

use crate::use_stand_in;

/// Stops the hub, and opens its store.
fn open_store(world: &World) -> Connection {
    world.janus("stop");
    Connection::open(world.laptop.home.join(".janus/hub/store.sqlite")).unwrap()
}

fn count(store: &Connection, table: &str) -> u32 {
    store.query_row(&format!("SELECT count(*) FROM {table}"), [], |row| row.get(0)).unwrap()
}

#[test]
fn a_record_that_cannot_be_read_is_reported_and_keeps_no_other_tab_out_of_reach() {
    let world = World::local();
    world.open("agent damaged");
    world.open("agent whole");
    open_store(&world).execute("UPDATE tabs SET record = '{' WHERE label = 'damaged'", []).unwrap();

    assert_eq!(world.janus("restore"), "Restored whole.");
    assert_contains(world.janus("notifications"), "tab damaged cannot be read");
    let doctor = world.try_janus("doctor");
    assert_eq!(doctor.code, Some(1));
    assert_contains(doctor.stdout, "tab damaged cannot be read");
    world.janus("completions --for agent");
}

#[test]
fn two_stored_tabs_with_one_label_both_open() {
    let world = World::local();
    world.open("agent older");
    world.open("agent a");
    let rename = "UPDATE tabs SET label = 'a', record = json_set(record, '$.label', 'a')";
    open_store(&world).execute(rename, []).unwrap();

    assert_eq!(world.labels(), ["a-2", "a"]);
    assert_contains(world.janus("list"), "this was a");
}

#[test]
fn a_folder_or_a_label_that_equals_a_key_is_stored_as_it_is() {
    let mut world = World::local();
    world.laptop.set("OPENAI_API_KEY", "lm-studio");
    world.laptop.project = world.laptop.write("lm-studio/note", "").parent().unwrap().into();
    world.open("agent lm-studio");
    world.janus("sleep lm-studio");
    world.janus("restart");

    assert_eq!(world.path("lm-studio", "cwd"), world.laptop.project);
    world.janus("wake lm-studio");
    assert_eq!(world.in_tab("lm-studio", "ls"), "note");
}

#[test]
fn an_argument_that_holds_a_key_is_not_stored_and_a_wake_still_has_it() {
    let mut world = World::local();
    world.laptop.set("OPENAI_API_KEY", "CANARY-123");
    use_stand_in(&world, "--key=CANARY-123");
    world.open("harness stand-in as a");
    world.janus("stop");
    assert_eq!(
        world.laptop.files_holding("CANARY-123"),
        [world.laptop.home.join(".janus/config.yaml")]
    );

    world.janus("restore");
    world.wait_for("a", "idle");
    assert_eq!(world.processes(&world.laptop, "stand-in --key=CANARY-123").len(), 1);
}

#[test]
fn old_closed_tabs_are_forgotten_but_never_one_with_a_rescue() {
    let world = World::local();
    for label in ["precious", "forgotten", "later"] {
        world.open(&format!("agent {label} -w"));
        world.janus(&format!("msg {label} hello"));
    }
    world.in_tab("precious", "echo kept > note");
    for label in ["precious", "forgotten", "later"] {
        world.janus(&format!("close {label}"));
    }
    let a_thousand_more = "
        WITH RECURSIVE copies (number) AS (VALUES (1) UNION SELECT number + 1 FROM copies LIMIT 1000)
        INSERT INTO tabs (id, label, record, is_cleaned_up, closed_at)
        SELECT format('%016x', number), label, record, TRUE, closed_at + number FROM tabs, copies
        WHERE label = 'later'";
    open_store(&world).execute(a_thousand_more, []).unwrap();

    assert_lacks(world.janus("list --closed"), "forgotten");
    assert_contains(world.janus("rescue list"), "precious-");
    world.janus("rescue fetch precious");
    assert_eq!(world.laptop.sh("git show janus/precious:note"), "kept");
    let store = open_store(&world);
    assert_eq!(["tabs", "feed", "documents"].map(|table| count(&store, table)), [1001, 0, 0]);
}

#[test]
fn a_tab_keeps_its_latest_delivered_messages() {
    let world = World::local();
    world.open("agent a");
    world.janus("msg a first");
    let a_thousand_more = "
        WITH RECURSIVE copies (number) AS (VALUES (1) UNION SELECT number + 1 FROM copies LIMIT 1000)
        INSERT INTO documents (kind, owner, json) SELECT kind, owner, json FROM documents, copies";
    open_store(&world).execute(a_thousand_more, []).unwrap();

    world.janus("msg a last");
    assert_contains(world.janus("inbox a"), "last");
    assert_eq!(count(&open_store(&world), "documents"), 1000);
}
