//! Schedules as they fire. `janus_command::when` tests the calendar.

use janus_testkit::processes::Signal;
use janus_testkit::{World, assert_contains, until};

fn await_last(world: &World, outcome: &str) {
    until(
        || world.json("schedule list"),
        |all| all[0]["last"].as_str().is_some_and(|last| last.contains(outcome)),
    );
}

/// To the hub, years then seem to have passed on the wall clock and none on its timers, as after a
/// suspend.
fn make_overdue(world: &World) -> usize {
    let store =
        rusqlite::Connection::open(world.laptop.home.join(".janus/hub/store.sqlite")).unwrap();
    let past = "'2020-01-01T00:00:00Z'";
    let rewind = format!(
        "UPDATE documents SET json = json_set(json, '$.made', {past}, '$.next', {past}) WHERE kind = 'schedule'"
    );
    store.execute(&rewind, []).unwrap()
}

#[test]
fn one_waits_for_a_launch_and_after_a_suspend_one_wakes_the_remote_tab_once() {
    let world = World::remote();
    world.devbox.append(".bash_profile", "while ! test -e ~/.go; do sleep 0.1; done\n");
    world.janus("agent a on devbox");
    world.janus("schedule often in a every 1s echo early >> log");
    await_last(&world, "the last one still waits");
    assert_eq!(world.tab("a")["state"], "provisioning");
    world.janus("schedule cancel often");
    world.devbox.write(".go", "");
    world.janus("schedule hourly in a every 1h echo late >> log");
    world.settle("a");
    world.janus("sleep a");

    assert_eq!(make_overdue(&world), 1);
    await_last(&world, "woke a");
    world.settle("a");
    assert_eq!(world.in_tab("a", "cat log"), "early\nlate");
}

#[test]
fn one_that_is_long_overdue_fires_once() {
    let world = World::local();
    world.open("agent a");
    world.janus("schedule hourly in a every 1h echo hourly >> fired");
    world.janus("schedule once in a on feb 29 echo once >> fired");
    world.janus("schedule launcher every 1d agent b");
    assert_contains(
        world.try_janus("schedule hourly in a every 2h true").failed(1),
        "already called",
    );
    assert_contains(
        world.try_janus("schedule x every 1h frobnicate").stderr,
        "must be a janus command",
    );

    world.signal(&world.laptop, "hub-serve", Signal::KILL);
    assert_eq!(make_overdue(&world), 3);
    world.janus("send a true");
    until(
        || world.json("schedule list"),
        |all| all.len() == 2 && all.iter().all(|each| each["last"].is_string()),
    );
    until(|| world.in_tab("a", "sort fired"), |fired| fired == "hourly\nonce");
    assert_eq!(world.labels(), ["a", "b"]);

    world.janus("schedule cancel launcher");
    world.janus("close a");
    assert!(world.json("schedule list").is_empty());
}

#[test]
fn one_waits_for_a_lost_link_without_piling_up() {
    let world = World::remote();
    world.open("agent a on devbox");
    let reachable = world.laptop.read(".ssh/config");
    world.configure_ssh("Host devbox\nProxyCommand false");
    world.signal(&world.laptop, "/usr/bin/ssh", Signal::KILL);
    world.wait_for("a", "reconnecting");
    world.janus("schedule often in a every 1s echo fired >> log");
    await_last(&world, "the last one still waits");
    world.janus("schedule cancel often");
    world.laptop.write(".ssh/config", reachable);
    world.janus("reconnect");
    world.wait_for("a", "idle");
    assert_eq!(world.in_tab("a", "cat log"), "fired");
}

#[test]
fn one_wakes_its_tab_or_reports_that_there_is_no_terminal() {
    let world = World::local();
    world.open("agent a");
    world.janus("sleep a");
    world.janus("setup --driver none");
    world.janus("schedule often in a every 1s echo awake-$((6*7))");
    await_last(&world, "no_terminal");
    assert_contains(world.janus("notifications"), "janus setup --driver");
    world.janus("setup --driver builtin");
    world.wait_for("a", "idle");
    world.wait_text("a", "awake-42");
}

#[test]
fn one_that_a_tab_made_has_only_that_tabs_rights() {
    let world = World::local();
    world.open("agent a");
    world.in_tab("a", "janus schedule sneaky every 1s inbox --release 1");
    await_last(&world, "Only a person can release");
    world.janus("close a");
    await_last(&world, "has closed");
}
