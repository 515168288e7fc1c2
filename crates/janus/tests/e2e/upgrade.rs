//! What the released version stored and left running comes through `janus restart --upgrade`.
//! In each test the released binary itself makes it, on both machines.

use std::path::Path;

use janus_testkit::{
    Subscription, World, assert_contains, assert_lacks, built, processes, released, until,
};
use serde_json::Value;

use crate::agents::{texts, turn};
use crate::{both_places, heard, use_stand_in};

fn released_world() -> World {
    let world = World::remote();
    world.install_everywhere(&released());
    world
}

/// Returns once no hub, relay or host of the released version is left.
fn upgrade(world: &World) {
    let daemons = [&world.laptop, &world.devbox].map(|machine| world.processes(machine, "-serve"));
    world.install_everywhere(&built("janus"));
    world.janus("restart --upgrade");
    until(
        || daemons.iter().flatten().filter(|daemon| processes::is_alive(daemon.pid)).collect(),
        Vec::is_empty,
    );
}

/// Returns these fields of each row.
fn fields(rows: Vec<Value>, names: &[&str]) -> Vec<Vec<Value>> {
    rows.iter().map(|row| names.iter().map(|name| row[name].clone()).collect()).collect()
}

fn conversations_go_on(agent: &str) {
    let mut world = released_world();
    let model = world.use_agent(agent);
    let labels = ["here", "there"];
    for (label, place) in labels.into_iter().zip(["", " on devbox"]) {
        world.janus(&format!("harness {agent} as {label}{place} with say I am {label}"));
        until(|| texts(&world, label, "reply"), |replies| replies.len() == 1);
        world.settle(label);
    }
    let conversations = || labels.map(|label| world.tab(label)["conversation"].clone());
    let before = until(conversations, |ids| ids.iter().all(Value::is_string));

    upgrade(&world);

    for label in labels {
        world.wait_for(label, "idle");
        assert_eq!(turn(&world, label, "recall"), "idle");
        let expected = [format!("I am {label}"), format!("first: say I am {label}")];
        until(|| texts(&world, label, "reply"), |replies| *replies == expected);
    }
    assert_eq!(conversations(), before);
    assert_eq!(model.prompts(), ["say I am here", "say I am there", "recall", "recall"]);
}

#[test]
fn conversations_with_claude_go_on() {
    conversations_go_on("claude");
}

#[test]
fn conversations_with_codex_go_on() {
    conversations_go_on("codex");
}

#[test]
fn every_kind_of_tab_keeps_its_state_and_its_place() {
    let world = released_world();
    world.open("agent stopped-here -w");
    world.open("agent stopped-there on devbox");
    world.janus("stop-all");
    for line in [
        "agent plain",
        "agent here -w",
        "agent here-too beside here",
        "agent there on devbox",
        "agent there-too beside there",
        "agent exited beside there",
        "agent asleep on devbox",
        "files in there",
    ] {
        world.open(line);
    }
    world.janus("join guest");
    world.in_tab("asleep", "echo last words > /dev/tty");
    world.janus("sleep asleep");
    world.janus("send exited exit 3");
    world.wait_for("exited", "offline");
    let names = ["label", "kind", "state", "exit_status", "address", "cwd", "team", "recording"];
    let listing = || fields(world.json("list"), &names);
    let before = listing();

    upgrade(&world);

    until(listing, |after| *after == before);
    assert_contains(world.janus("screen asleep"), "last words");
    world.in_tab("there", "echo shared > note");
    assert_eq!(world.in_tab("there-too", "cat note"), "shared");
    assert_contains(world.janus("diff files"), "+shared");
    let restored = world.janus("restore");
    for label in ["asleep", "exited"] {
        world.janus(&format!("wake {label}"));
    }
    for label in ["stopped-here", "stopped-there"] {
        assert_contains(&restored, label);
    }
    for label in ["plain", "here-too", "stopped-here", "stopped-there", "asleep", "exited"] {
        assert_eq!(Path::new(&world.in_tab(label, "pwd")), world.path(label, "cwd"));
    }
}

#[test]
fn work_and_recordings_are_whole_and_a_later_close_rescues_the_work() {
    let world = released_world();
    let tabs = || ["here", "there"].into_iter().zip(both_places(&world));
    for (label, (place, _)) in tabs() {
        world.open(&format!("agent {label} {place}"));
        world.in_tab(
            label,
            "echo one > made; git add made; git commit -qm Made; echo two > loose; \
             echo SECRET=1 > .env; echo before-$((6*7)) > /dev/tty",
        );
    }

    upgrade(&world);

    for (label, (_, machine)) in tabs() {
        let files = world.in_tab(label, "cat made loose .env; echo after-$((6*7)) > /dev/tty");
        assert_eq!(files, "one\ntwo\nSECRET=1");
        let recording = world.path(label, "recording");
        let output = until(|| world.recorded(&recording), |output| output.contains("after-42"));
        assert_eq!(output.matches("before-42").count(), 1);

        world.janus(&format!("fetch {label}"));
        assert_eq!(world.laptop.sh(&format!("git show janus/{label}:loose")), "two");
        world.in_tab(label, "echo three >> loose");
        world.janus(&format!("close {label}"));
        assert_eq!(machine.rescued_file("work", "loose"), "two\nthree");
        assert_eq!(machine.sh("cat ~/.janus/rescue/*/.env"), "SECRET=1");
    }
    world.assert_nothing_left();
}

#[test]
fn messages_behind_a_busy_program_are_delivered_once() {
    let world = released_world();
    use_stand_in(&world, "");
    let tabs = || ["here", "there"].into_iter().zip(both_places(&world));
    for (label, (place, _)) in tabs() {
        world.open(&format!("harness stand-in as {label} {place}"));
        world.janus(&format!("send {label} work"));
        world.wait_for(label, "working");
        for text in ["first", "second"] {
            assert_contains(world.janus(&format!("send {label} {text}")), "queued");
        }
    }

    upgrade(&world);

    for (label, (_, machine)) in tabs() {
        world.janus(&format!("send {label} last"));
        world.settle(label);
        assert_eq!(heard(machine), ["work", "first", "second", "last"]);
        assert_eq!(world.json(&format!("queue {label}")), [] as [Value; 0]);
    }
}

#[test]
fn messages_to_a_sleeping_tab_wait_for_its_wake() {
    let world = released_world();
    use_stand_in(&world, "");
    let tabs = || ["here", "there"].into_iter().zip(both_places(&world));
    for (label, (place, _)) in tabs() {
        world.open(&format!("harness stand-in as {label} {place}"));
        world.janus(&format!("sleep {label}"));
        assert_eq!(world.janus(&format!("send {label} for later")), "queued: asleep");
    }

    upgrade(&world);

    for (label, (_, machine)) in tabs() {
        assert_eq!(world.tab(label)["state"], "asleep");
        assert_eq!(world.json(&format!("queue {label}"))[0]["text"], "for later");
        world.janus(&format!("wake {label}"));
        world.settle(label);
        assert_eq!(heard(machine), ["for later"]);
        assert_eq!(world.json(&format!("queue {label}")), [] as [Value; 0]);
    }
}

#[test]
fn schedules_keep_their_times_and_go_on_firing() {
    let world = released_world();
    world.open("agent there on devbox");
    world.janus("schedule yearly in there on feb 29 echo leap");
    world.janus("schedule launcher every 1w agent weekly");
    let before = world.json("schedule list");
    world.janus("schedule often in there every 1s touch fired");
    let fired = world.path("there", "cwd").join("fired");
    until(|| fired.exists(), |has_fired| *has_fired);

    upgrade(&world);

    // Twice, because one firing may have been queued before the upgrade.
    for _ in 0..2 {
        std::fs::remove_file(&fired).unwrap();
        until(|| fired.exists(), |has_fired| *has_fired);
    }
    world.janus("schedule cancel often");
    let names = Vec::from_iter(before[0].as_object().unwrap().keys().map(String::as_str));
    assert_eq!(fields(world.json("schedule list"), &names), fields(before.clone(), &names));
}

#[test]
fn read_unread_and_held_messages_stay_so() {
    let world = released_world();
    world.open("agent near");
    world.open("agent far on devbox");
    world.janus("join guest");
    world.janus("msg guest read");
    assert_eq!(world.json("inbox guest --new").len(), 1);
    world.janus("msg guest unread");
    world.janus("msg --from guest far hello");
    assert_contains(world.in_tab("far", "janus msg near held"), "held until a person");
    let inbox = || fields(world.json("inbox"), &["number", "from", "to", "text"]);
    let before = inbox();

    upgrade(&world);

    assert_eq!(inbox(), before);
    assert_eq!(fields(world.json("inbox guest --new"), &["text"]), [["unread"]]);
    assert_contains(world.in_tab("far", "janus inbox"), "hello");
    let held = world.json("inbox").into_iter().find(|message| message["text"] == "held").unwrap();
    assert_eq!(world.janus(&format!("inbox --release {}", held["number"])), "near: delivered");
    assert_eq!(texts(&world, "near", "message"), ["held"]);
}

#[test]
fn rescues_can_be_listed_and_fetched() {
    let world = released_world();
    let tabs = || ["here", "there"].into_iter().zip(both_places(&world));
    for (label, (place, _)) in tabs() {
        world.open(&format!("agent {label} {place}"));
        world.in_tab(label, "echo saved > file; echo SECRET=1 > .env");
        assert_contains(world.janus(&format!("close {label}")), "is saved");
    }
    let closed = || fields(world.json("list --closed"), &["id", "label", "rescue", "recording"]);
    let before = closed();

    upgrade(&world);

    assert_eq!(closed(), before);
    for (label, (_, machine)) in tabs() {
        assert_contains(world.janus("rescue list"), &format!("\n{label}-"));
        world.janus(&format!("rescue fetch {label}"));
        assert_eq!(world.laptop.sh(&format!("git show janus/{label}:file")), "saved");
        assert_eq!(machine.sh("cat ~/.janus/rescue/*/.env"), "SECRET=1");
    }
    for tab in world.json("list --closed") {
        assert_contains(world.recorded(tab["recording"].as_str().unwrap().as_ref()), "echo saved");
    }
}

#[test]
fn a_kept_workspace_is_still_kept_and_named() {
    let world = released_world();
    let workspaces = both_places(&world).map(|(place, _)| {
        let label = world.open(&format!("agent {place}"));
        let workspace = world.path(&label, "cwd");
        world.in_tab(&label, "echo outer > file; git init -q inner; echo precious > inner/file");
        assert_contains(world.janus(&format!("close {label}")), "The workspace was kept");
        workspace
    });

    upgrade(&world);

    // A new host looks through the workspaces that others have left.
    for ((place, machine), workspace) in both_places(&world).into_iter().zip(workspaces) {
        let label = world.open(&format!("agent {place}"));
        world.janus(&format!("close {label}"));
        assert_eq!(machine.read(workspace.join("inner/file")), "precious\n");
        assert_contains(world.janus("list --closed"), workspace.to_str().unwrap());
        let name = workspace.file_name().unwrap().to_str().unwrap();
        assert_contains(world.janus("rescue list"), name);
    }
}

#[test]
fn the_tmp_of_an_isolated_tab_comes_along() {
    let _bare = janus_testkit::bare_homes();
    let world = released_world();
    let tabs = || ["here", "there"].into_iter().zip(both_places(&world));
    for (label, (place, _)) in tabs() {
        world.open(&format!("agent {label} {place}"));
        world.in_tab(label, "mkdir /tmp/notes; echo mine > /tmp/notes/patch");
    }

    upgrade(&world);

    for (label, (_, machine)) in tabs() {
        assert_eq!(world.in_tab(label, "cat /tmp/notes/*"), "mine");
        world.janus(&format!("close {label}"));
        let files = machine.sh("cd ~/.janus/rescue/*/; find . ! -type d");
        assert_eq!(files, "./tmp/notes/patch");
    }
}

#[test]
fn a_sign_in_that_a_sleeping_tab_had_renewed_goes_back_without_a_wake() {
    let _bare = janus_testkit::bare_homes();
    let (world, model) = crate::subscriptions::world_behind_proxy("claude");
    world.install_everywhere(&released());
    world.devbox.write(".claude.json", r#"{"hasCompletedOnboarding": true}"#);
    let file = world.devbox.write(".claude/.credentials.json", Subscription::expired_for_claude());
    world.janus("harness claude as a on devbox with say hello");
    until(|| texts(&world, "a", "reply"), |replies| *replies == ["hello"]);
    world.janus("sleep a");
    let renewed = model.subscription().refresh_token();
    assert_lacks(world.devbox.read(&file), &renewed);

    upgrade(&world);

    assert_eq!(world.janus("close a"), "Closed a.");
    assert_contains(world.devbox.read(&file), &renewed);
}
