//! A second hub takes over the tabs of a first.

use janus_testkit::{World, assert_contains, assert_lacks, processes, until};
use serde_json::Value;

use crate::{heard, notices, use_stand_in};

fn fields(world: &World) -> Vec<[Value; 6]> {
    let names = ["label", "state", "pid", "team", "cwd", "conversation"];
    world.json("list").iter().map(|tab| names.map(|name| tab[name].clone())).collect()
}

/// The host is told of a change a moment after the hub has made it.
fn await_description(world: &World, text: &str) {
    until(|| world.devbox.sh("cat .janus/hosts/*/custody.json"), |json| json.contains(text));
}

#[test]
fn another_laptop_gets_the_tabs_and_their_work_and_the_first_can_take_them_back() {
    let first = World::remote();
    first.open("agent a on devbox");
    first.open("agent b beside a");
    first.open("agent napping beside a");
    first.in_tab("a", "echo made > file");
    first.janus("sleep napping");
    first.janus("schedule tests in b every 1w make test");
    let (before, sign_ins) = (fields(&first), first.sign_ins());

    let second = first.another_laptop();
    assert_eq!(second.janus("adopt on devbox"), "Adopted a.\nAdopted b.\nAdopted napping.");

    assert_eq!(fields(&second), before);
    assert_contains(second.janus("schedule list"), "make test");
    second.janus("fetch a");
    assert_eq!(second.laptop.sh("git show janus/a:file"), "made");
    second.janus("wake napping");
    assert_eq!(second.in_tab("napping", "cat file"), "made");
    second.janus("close b");

    first.wait_for("a", "adopted");
    let machine = first.laptop.sh("uname -n");
    assert_contains(first.tab("a")["reason"].as_str().unwrap(), &format!("by {machine};"));
    for line in ["send a x", "wake napping", "sleep a", "fetch a", "agent c beside a", "fork a"] {
        assert_contains(first.try_janus(line).failed(1), "To take it back: janus adopt on devbox");
    }
    first.janus("restart");
    first.janus("stop-all");
    assert_eq!(first.janus("reconnect"), "No link is down.");
    assert_eq!((first.sign_ins(), first.json("schedule list").len()), (sign_ins + 1, 0));

    let report = first.janus("adopt on devbox");
    assert_contains(&report, "Adopted a.\nAdopted napping.");
    assert_contains(&report, &format!("b is no longer there: {machine} has closed or moved it."));
    assert_eq!(first.tab("a")["pid"], before[0][2]);
    first.in_tab("napping", "echo back-$((6*7)) > /dev/tty");
    let recording = first.path("napping", "recording");
    until(|| first.recorded(&recording), |output| output.contains("back-42"));
    second.wait_for("a", "adopted");
}

#[test]
fn the_former_hub_sends_nothing_more_and_deletes_nothing() {
    let first = World::remote();
    use_stand_in(&first, "");
    first.open("harness stand-in as a on devbox");
    first.open("agent closed on devbox");
    first.in_tab("closed", "echo precious > file");
    first.janus("send a work");
    first.janus("send a undelivered");
    let second = first.another_laptop();
    let ssh = first.laptop.read(".ssh/config");
    first.configure_ssh("Host devbox\n Port 1");
    first.janus("restart");
    first.janus("close closed");

    second.janus("adopt on devbox");
    first.laptop.write(".ssh/config", ssh);
    first.try_janus("reconnect");

    first.wait_for("a", "adopted");
    until(|| first.labels(), |labels| *labels == ["a"]);
    assert_contains(first.janus("queue a"), "unconfirmed: its tab was adopted\n    undelivered");
    assert_contains(first.janus("close a"), "closed only here");
    assert_eq!(first.janus("rescue list"), "None.");
    second.janus("keys a C-g");
    second.janus("send a last");
    second.settle("a");
    assert_eq!(heard(&first.devbox), ["work", "last"]);
    assert_eq!(second.in_tab("closed", "cat file"), "precious");
}

#[test]
fn a_conversation_goes_on_with_its_transcript() {
    let mut first = World::remote();
    let _model = first.use_agent("claude");
    first.open("harness claude as a on devbox with say first");
    until(|| crate::agents::texts(&first, "a", "reply"), |replies| replies.len() == 1);
    await_description(&first, first.tab("a")["conversation"].as_str().unwrap());
    let second = first.another_laptop();
    second.janus("adopt on devbox");
    second.janus("sleep a");
    second.janus("wake a");
    second.janus("send a recall");
    until(
        || crate::agents::texts(&second, "a", "reply"),
        |replies| *replies == ["first", "first: say first"],
    );
}

#[test]
fn tabs_that_no_hub_is_connected_to_are_offered_and_one_of_another_project_says_so() {
    let first = World::remote();
    first.open("agent a on devbox");
    first.in_tab("a", "echo made > file");
    let second = first.another_laptop();
    first.janus("stop --local");
    until(|| first.devbox.sh("janus hosts list"), |listing| listing.contains("lingering"));

    second.open("agent a on devbox");
    until(
        || notices(&second, "a"),
        |all| all.contains("no hub is connected to a there. To take over: janus adopt on devbox"),
    );
    assert_contains(second.laptop.sh("cd; janus adopt on devbox"), "Adopted a as a-2.");
    assert_lacks(notices(&second, "a"), "adopt");
    assert_contains(notices(&second, "a-2"), "run `janus adopt` again in your copy");
    assert_eq!(second.janus("adopt on devbox"), "a-2 is of this project now.");
    second.janus("fetch a-2");
    assert_eq!(second.laptop.sh("git show janus/a-2:file"), "made");
    assert_eq!(second.janus("adopt on devbox"), "No other machine's hub has a tab on devbox.");
}

#[test]
fn a_copy_of_the_home_neither_fights_nor_ends_the_originals_tabs() {
    let world = World::remote();
    let labels = ["plain", "here", "there"];
    for (label, place) in labels.into_iter().zip(["", " -w", " on devbox"]) {
        world.open(&format!("agent {label}{place}"));
    }
    let (pids, sign_ins) = (labels.map(|label| world.pid(label)), world.sign_ins());
    let copy = |script: &str| world.laptop.sh(&format!("export JANUS_HOME=~/copy; {script}"));

    copy("cp -a ~/.janus ~/copy; janus wait there --for adopted; janus wait plain --for offline");
    copy("janus wake plain; janus close plain here there; janus stop");

    assert!(pids.into_iter().all(processes::is_alive));
    for label in labels {
        assert_eq!(world.in_tab(label, "cat README.md"), "old");
    }
    assert_eq!(world.sign_ins(), sign_ins + 1);
}

#[test]
fn a_confined_tab_adopts_nothing() {
    let world = World::remote();
    world.open("agent here -w");
    world.open("agent there on devbox");
    for label in ["here", "there"] {
        assert_contains(
            world.in_tab(label, "janus adopt; janus adopt on devbox"),
            "Run this yourself.\nA remote",
        );
    }
}

#[test]
fn an_adopted_tab_that_was_closed_here_is_not_reopened_as_a_second_one() {
    let first = World::remote();
    first.open("agent a on devbox");
    await_description(&first, "\"a\"");
    let second = first.another_laptop();
    second.janus("adopt on devbox");
    first.wait_for("a", "adopted");
    first.janus("close a");
    assert_contains(first.try_janus("reopen a").failed(1), "janus adopt on devbox");
    assert_eq!(second.in_tab("a", "echo alive"), "alive");
}
