//! `sleep.after`.

use janus_testkit::{World, assert_contains, assert_lacks, until};
use serde_json::json;

use crate::agents::{for_each_agent, texts, world_with};

for_each_agent!(all: an_idle_agent_sleeps_and_a_message_wakes_it);

const SETTINGS: &str = "sleep: {after: 2s}";

fn an_idle_agent_sleeps_and_a_message_wakes_it(name: &str) {
    let (world, _model) = world_with(name);
    world.settings(SETTINGS);
    world.janus(&format!("harness {name} as a on devbox with say first"));
    world.wait_for("a", "asleep");
    assert_contains(world.janus("list"), "  first");
    world.janus("send a recall");
    until(|| texts(&world, "a", "reply"), |replies| *replies == ["first", "first: say first"]);
}

/// Checks that tab `a` is still running after a later tab has had the time to fall asleep.
#[track_caller]
fn assert_stays_awake(world: &World, name: &str) {
    let pid = world.pid("a");
    world.janus(&format!("harness {name} as later with say hello"));
    world.wait_for("later", "asleep");
    assert_eq!(world.pid("a"), pid);
}

#[test]
fn an_agent_that_waits_stays_awake() {
    let (world, _model) = world_with("codex");
    world.settings(SETTINGS);
    world.janus("harness codex as a with run touch made");
    world.wait_for("a", "waiting");
    assert_stays_awake(&world, "codex");
}

#[test]
fn an_agent_with_a_draft_stays_awake() {
    let (world, model) = world_with("codex");
    world.settings(SETTINGS);
    world.janus("harness codex as a with hold");
    model.await_hold();
    world.janus("keys a unfinished");
    world.wait_text("a", "unfinished");
    model.release();
    world.wait_for("a", "idle");
    assert_stays_awake(&world, "codex");
}

#[test]
fn an_agent_at_its_limit_stays_awake() {
    let (mut world, _model) = world_with("codex");
    let _model_with_no_limit = world.use_agent("claude");
    world.settings(SETTINGS);
    world.janus("harness codex as a with limit 3600");
    assert_eq!(world.settle("a"), "failed");
    assert_stays_awake(&world, "claude");
}

#[test]
fn an_agent_with_a_background_command_stays_awake() {
    let (world, _model) = world_with("claude");
    world.settings(SETTINGS);
    world.janus("harness claude as a -y with run touch began; tail -f began");
    until(|| world.laptop.project.join("began").exists(), |has_begun| *has_begun);
    until(
        || (world.janus("keys a C-b"), world.tab("a")).1,
        |tab| tab["state"] == "idle" && tab["background"] != json!([]),
    );
    assert_stays_awake(&world, "claude");
}

#[test]
fn a_sleep_that_a_person_asks_for_is_not_ended_by_a_message() {
    let (world, _model) = world_with("claude");
    world.settings(SETTINGS);
    world.janus("harness claude as a with say first");
    world.wait_for("a", "asleep");
    assert_contains(world.tab("a")["reason"].to_string(), "a message wakes it");
    world.janus("sleep a");
    assert_lacks(world.tab("a")["reason"].to_string(), "a message wakes it");
}

#[test]
fn a_message_that_comes_during_a_move_wakes_the_agent_afterwards() {
    let (world, _model) = world_with("claude");
    world.settings(SETTINGS);
    world.janus("harness claude as a -w with say first");
    world.wait_for("a", "asleep");
    let mut moving = world.while_devbox_is_down(|| {
        let moving = world.command(&["move", "a", "on", "devbox"]).spawn().unwrap();
        until(|| world.tab("a")["progress"].clone(), |progress| !progress.is_null());
        world.janus("send a say second");
        moving
    });
    assert!(moving.wait().unwrap().success());
    until(|| texts(&world, "a", "reply"), |replies| replies.contains(&"second".into()));
}

#[test]
fn a_failed_turn_stays_awake_and_an_unread_result_stays_finished() {
    let (world, _model) = world_with("codex");
    world.settings(SETTINGS);
    world.try_janus("run codex as a with fail").failed(1);
    assert_stays_awake(&world, "codex");
    assert_eq!(
        [&world.tab("a")["verdict"], &world.tab("later")["verdict"]],
        ["failed", "finished"]
    );
}
