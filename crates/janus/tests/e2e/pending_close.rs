//! A close that waits for its machine stays listed, and can be finished or hidden.

use janus_testkit::processes::Signal;
use janus_testkit::{World, assert_contains, until};

use crate::dashboard::browse;

/// Tab `a` has lost its link, and ssh asks for the key's passphrase again.
fn world_at_a_passphrase() -> World {
    let world = World::remote();
    world.janus("agent a on devbox-locked");
    world.wait_text("a", "passphrase");
    world.janus("keys a open-sesame Enter");
    world.wait_for("a", "idle");
    world.signal(&world.laptop, "/usr/bin/ssh", Signal::KILL);
    world.wait_for("a", "waiting");
    world
}

/// Tab `a` has lost its link, and ssh fails while the file `~/unreachable` exists.
fn world_out_of_reach() -> World {
    let world = World::remote();
    world.open("agent a on devbox");
    world.configure_ssh("Match exec \"test -e $HOME/unreachable\"\n ProxyCommand false\nMatch all");
    world.laptop.write("unreachable", "");
    world.signal(&world.laptop, "/usr/bin/ssh", Signal::KILL);
    world.wait_for("a", "reconnecting");
    world
}

#[test]
fn the_console_answers_the_prompt_of_a_closing_tab() {
    let world = world_at_a_passphrase();
    let console = world.window(120, 30, "janus term");
    console.wait_text("Enter passphrase");
    console.keys(&["C-]", "k", "y"]);
    console.keys(&["open-sesame", "Enter"]);

    until(|| world.labels(), Vec::is_empty);
    world.assert_nothing_left();
}

#[test]
fn the_dashboard_answers_the_prompt_of_a_closing_tab() {
    let world = world_at_a_passphrase();
    browse(&world, "closing-prompt");
    world.assert_nothing_left();
}

#[test]
fn the_dashboard_retries_and_hides_a_close_that_is_out_of_reach() {
    browse(&world_out_of_reach(), "closing-away");
}

#[test]
fn a_waiting_close_is_listed_with_the_way_to_finish_it_and_outlasts_a_stop() {
    let world = world_at_a_passphrase();
    let pid = world.pid("a");
    assert_contains(world.janus("close a"), "at the next contact");
    assert_contains(world.try_janus("stop").failed(1), "`janus attach a` shows what ssh asks");

    until(|| world.janus("list"), |list| list.contains("`janus attach a` shows what ssh asks"));
    assert!(janus_testkit::processes::is_alive(pid));
    world.janus("keys a open-sesame Enter");
    until(|| world.labels(), Vec::is_empty);
    world.assert_nothing_left();
}

#[test]
fn a_waiting_close_gives_up_its_label_and_stays_listed() {
    let world = world_out_of_reach();
    world.janus("close a");
    world.open("agent a");
    let labels = world.labels();
    assert!(labels[0].starts_with("closing-") && labels[1] == "a", "{labels:?}");

    world.laptop.sh("rm ~/unreachable");
    world.janus("reconnect");
    until(|| world.labels(), |labels| *labels == ["a"]);
    world.assert_nothing_left();
}

#[test]
fn a_stop_names_a_tab_whose_sleep_still_waits() {
    let world = world_out_of_reach();
    world.try_janus("sleep a").failed(1);
    assert_contains(world.try_janus("stop").failed(1), "a: it is out of reach, and may run");
}
