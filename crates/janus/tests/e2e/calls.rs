//! Calling a person through ntfy and a command. Web Push is tested with the dashboard.

use janus_testkit::{Postbox, World, assert_contains, assert_lacks, until};
use serde_json::Value;

const COMMAND: &str = "command: [sh, -c, 'cat >> calls']";

/// Returns a world with these settings under `notify`, and with the stand-in agents `a` and `b`.
fn world_calling(notify: &str) -> World {
    let world = World::remote();
    world.settings(&format!(
        "harnesses: {{stand-in: {{command: [stand-in]}}}}\nnotify: {{{notify}}}\n"
    ));
    world.open("harness stand-in as a on devbox");
    world.open("harness stand-in as b");
    world
}

/// Waits until the command has run that often, and returns the title of each call.
fn titles(world: &World, count: usize) -> Vec<String> {
    let lines = until(|| world.laptop.read("calls"), |lines| lines.matches('\n').count() >= count);
    let calls = lines.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    calls.map(|call| call["title"].as_str().unwrap().into()).collect()
}

#[test]
fn nothing_is_set_up_at_first() {
    let world = World::local();
    assert_contains(world.try_janus("notifications test").failed(1), "No channel is set up");
}

#[test]
fn a_request_calls_once_through_each_channel_without_its_text_or_the_key() {
    let ntfy = Postbox::start(200);
    let world = world_calling(&format!("ntfy: '{}/topic', {COMMAND}", ntfy.url()));
    let link = world.janus("url");
    world.janus("send a ask 1");
    assert_eq!(titles(&world, 1), ["a needs you"]);
    let posts = until(|| ntfy.posts(), |posts| posts.len() == 1);
    assert_eq!(posts[0].target, "/topic?title=a+needs+you&priority=high");
    assert_eq!(posts[0].body, "stand-in on devbox: permission");
    let call = world.laptop.read("calls");
    assert_contains(&call, &format!("#/tab/{}", world.tab("a")["id"].as_str().unwrap()));
    assert_lacks(&call, "Proceed");
    assert_lacks(&call, link.rsplit(['#', '=']).next().unwrap());

    // The next hub finds the same request. A second call about it would come ahead of b's.
    world.janus("restart");
    world.wait_for("a", "waiting");
    world.janus("send b ask 1");
    assert_eq!(titles(&world, 2), ["a needs you", "b needs you"]);
}

#[test]
fn the_text_is_sent_to_someone_who_asks_for_it() {
    let world = world_calling(&format!("text: true, {COMMAND}"));
    world.janus("send a ask 1");
    until(|| world.laptop.read("calls"), |call| call.contains("Proceed"));
}

#[test]
fn a_person_at_the_tab_is_called_only_after_leaving_it() {
    let world = world_calling(COMMAND);
    let window = world.window(80, 24, "janus attach a");
    window.wait_text(">");
    window.keys(&["ask 1", "Enter"]);
    world.wait_for("a", "waiting");
    world.janus("send b ask 1");
    assert_eq!(titles(&world, 1), ["b needs you"]);
    window.keys(&["C-]", "d"]);
    assert_eq!(titles(&world, 2), ["b needs you", "a needs you"]);
}

#[test]
fn the_end_of_a_turn_calls() {
    let world = world_calling(COMMAND);
    world.janus("send a work");
    world.wait_for("a", "working");
    world.janus("keys a C-g");
    assert_eq!(titles(&world, 1), ["a has finished"]);
}

#[test]
fn a_failing_channel_is_reported_and_holds_up_no_other() {
    let ntfy = Postbox::start(429);
    let world = world_calling(&format!("ntfy: '{}/secret-topic', {COMMAND}", ntfy.url()));
    world.janus("send a ask 1");
    let report = until(|| world.janus("notifications"), |text| text.contains("too many messages"));
    assert_lacks(report, "secret-topic");
    world.janus("send b ask 1");
    assert_eq!(titles(&world, 2), ["a needs you", "b needs you"]);
    assert_eq!(ntfy.posts().len(), 1);

    let test = world.try_janus("notifications test");
    assert_eq!(test.stdout, "command: sent");
    assert_contains(test.failed(1), "ntfy: it has had too many messages");
}

#[test]
fn a_slip_in_the_settings_is_reported_and_calls_go_on() {
    let world = world_calling(COMMAND);
    world.laptop.append(".janus/config.yaml", "sleep.after: 2h\n");
    world.janus("send a ask 1");
    assert_eq!(titles(&world, 1), ["a needs you"]);
    assert_contains(world.janus("notifications"), "sleep.after");
}

#[test]
fn a_command_may_leave_something_running() {
    let world = World::local();
    world.settings("notify: {command: [sh, -c, 'sleep 600 &']}");
    assert_eq!(world.janus("notifications test"), "command: sent");
}
