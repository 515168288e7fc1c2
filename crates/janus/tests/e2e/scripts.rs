//! What scripts are built from: `run`, `events`, waiting for several tabs, and following one.

use janus_testkit::processes::Signal;
use janus_testkit::{World, assert_contains, until};
use serde_json::Value;

use crate::agents::{for_each_agent, world_with};
use crate::use_stand_in;

for_each_agent!(all: run_prints_the_final_reply);

fn run_prints_the_final_reply(name: &str) {
    let (world, _model) = world_with(name);
    let reply =
        world.janus(&format!("run {name} as a on devbox -y --close with run echo 42 | tee n"));
    assert!(reply.starts_with("done:") && reply.contains("42"), "{reply}");
    assert!(world.labels().is_empty());
    assert_eq!(world.janus("harness transcript a --last"), reply);
    world.janus("rescue fetch a");
    assert_eq!(world.laptop.sh("git show janus/a:n"), "42");
}

#[test]
fn run_exits_1_if_the_turn_fails() {
    let (world, _model) = world_with("codex");
    assert_contains(world.try_janus("run codex as a with fail").failed(1), "a: ");
}

#[test]
fn run_exits_3_if_it_needs_a_person_and_says_how_to_go_on() {
    let (world, _model) = world_with("codex");
    let message = world.try_janus("run codex as a --close with run echo 42 | tee n").failed(3);
    assert_contains(&message, "echo 42 | tee n");
    assert_contains(&message, "janus answer a");
    world.janus("answer a allow");
    assert_eq!(world.settle("a"), "idle");
    assert_contains(world.janus("harness transcript a --last"), "42");
}

#[test]
fn a_transcript_is_followed_until_its_tab_closes() {
    let (world, _model) = world_with("codex");
    world.janus("run codex as a on devbox with say one");
    let window = world.window(80, 24, "janus harness transcript a --follow");
    window.wait_text("> say one\n\none");
    world.janus("restart");
    world.janus("send a say two");
    window.wait_text("> say two\n\ntwo");
    world.janus("close a");
    assert_eq!(window.wait_text("[exit 0]"), "> say one\n\none\n\n> say two\n\ntwo\n[exit 0]");
}

#[test]
fn wait_takes_several_tabs_or_the_first_of_them() {
    let world = World::remote();
    use_stand_in(&world, "");
    for (label, place) in [("a", "-w"), ("b", "on devbox")] {
        world.open(&format!("harness stand-in as {label} {place}"));
        world.janus(&format!("send {label} work"));
    }
    world.try_janus("wait --any a b --timeout 0.3").failed(124);
    world.janus("keys b C-g");
    assert_eq!(world.janus("wait --any a b"), "b idle");
    assert_contains(world.try_janus("wait --any b typo").failed(1), "typo");
    world.try_janus("wait a b --timeout 0.3").failed(124);
    world.janus("keys a C-g");
    let mut lines = Vec::from_iter(world.janus("wait a b").lines().map(String::from));
    lines.sort();
    assert_eq!(lines, ["a idle", "b idle"]);
}

#[test]
fn events_tell_a_tabs_life_in_order_and_through_a_restart() {
    let world = World::remote();
    use_stand_in(&world, "");
    let _window = world.window(80, 24, "janus events > ~/events");
    // The reader begins at a moment of its own, and only what comes later is news.
    world.open("agent probe");
    until(
        || ["rename probe other", "rename other probe"].map(|line| world.janus(line)),
        |_| world.laptop.read("events").contains("renamed"),
    );

    world.open("harness stand-in as a on devbox");
    world.janus("send a ask 1");
    world.wait_for("a", "waiting");
    world.janus("answer a 1");
    until(|| world.laptop.read("events"), |lines| lines.contains(r#""a","event":"finished""#));
    world.janus("restart");
    world.janus("rename a b");
    world.janus("close b");

    let lines = until(|| world.laptop.read("events"), |lines| lines.contains(r#""closed""#));
    let events = lines.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let story: Vec<_> = events
        .inspect(|event| assert!(event["time"].is_string()))
        .filter(|event| ["a", "b"].contains(&event["label"].as_str().unwrap()))
        .map(|event| event["event"].as_str().unwrap().to_owned())
        .filter(|name| name != "state" && name != "notice")
        .collect();
    assert_eq!(story, ["opened", "request", "finished", "renamed", "closed"]);
}

#[test]
fn run_outlasts_a_killed_hub() {
    let (world, model) = world_with("codex");
    let window = world.window(80, 24, "janus run codex as a on devbox --close with hold");
    model.await_hold();
    world.signal(&world.laptop, "hub-serve", Signal::KILL);
    until(|| world.processes(&world.laptop, "hub-serve").len(), |hubs| *hubs == 1);
    model.release();
    assert_contains(window.wait_text("[exit 0]"), "thinking");
}

#[test]
fn run_does_not_pass_half_a_reply_off_as_the_result() {
    let (world, model) = world_with("claude");
    std::thread::scope(|scope| {
        let run = scope.spawn(|| world.try_janus("run claude as a with hold"));
        model.await_hold();
        world.wait_text("a", "thinking");
        world.janus("interrupt a");
        assert_contains(run.join().unwrap().failed(1), "a was interrupted");
    });
}

#[test]
fn wait_keeps_to_its_tab_when_another_takes_the_label_before_a_restart() {
    let world = World::local();
    use_stand_in(&world, "");
    world.open("harness stand-in as a");
    world.janus("send a work");
    world.open("agent quick");
    let window = world.window(80, 24, "janus wait quick a");
    window.wait_text("quick idle");
    world.janus("rename a b");
    world.janus("rename quick a");
    world.janus("restart");
    world.janus("close b");
    window.wait_text("a failed");
}

#[test]
fn events_hold_no_secret_that_a_request_shows() {
    let (mut world, _model) = world_with("claude");
    world.laptop.set("DEPLOY_TOKEN", "CANARY-here");
    world.devbox.write(".zshrc", "export RELEASE_TOKEN=CANARY-there\n");
    world.open("harness claude as a on devbox");
    let _window = world.window(80, 24, "janus events > ~/events");
    let heard =
        || (world.janus("rename a b"), world.janus("rename b a"), world.laptop.read("events")).2;
    until(heard, |events| events.contains("renamed"));
    world.janus("send a run touch CANARY-here CANARY-there");
    let events =
        until(|| world.laptop.read("events"), |events| events.contains(r#""event":"request""#));
    assert!(events.contains("touch ***") && !events.contains("CANARY"), "{events}");
    assert_contains(world.janus("list"), "touch CANARY-here CANARY-there");
}
