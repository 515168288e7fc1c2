//! Sleeping, waking, stopping and restoring.

use janus_testkit::processes::{self, Signal};
use janus_testkit::{Ran, World, assert_contains, assert_lacks, until};

use crate::agents::{for_each_agent, texts, turn, world_with};
use crate::{heard, use_stand_in};

for_each_agent!(a_woken_agent_has_its_conversation_and_its_options);

fn states(world: &World) -> String {
    let tabs = world.json("list");
    tabs.iter()
        .map(|tab| format!("{}={}", tab["label"], tab["state"]).replace('"', ""))
        .collect::<Vec<_>>()
        .join(" ")
}
fn a_woken_agent_has_its_conversation_and_its_options(name: &str) {
    let (world, model) = world_with(name);
    let options = match name {
        "claude" => "--model claude-sonnet-4-6 --effort low",
        "codex" => "--model scripted-codex --effort low",
        "opencode" => "--model scripted/second",
        _ => "--model gemini-3.8-flash",
    };
    world.janus(&format!("harness {name} as a on devbox -y {options} with say remember me"));
    assert_eq!(world.settle("a"), "idle");
    let (pid, conversation) =
        (world.pid("a"), until(|| world.tab("a")["conversation"].clone(), |id| id.is_string()));
    world.janus("sleep a");
    assert!(!processes::is_alive(pid));
    // The git that measures the tab's changes may still run, in a sandbox that names the CLI's files.
    until(|| world.processes(&world.devbox, name).len(), |count| *count == 0);
    assert_contains(world.janus("screen a"), "remember me");
    assert_eq!(world.janus("send a recall"), "queued: asleep");

    world.janus("restart");
    std::thread::scope(|scope| (0..3).for_each(|_| drop(scope.spawn(|| world.janus("wake a")))));
    assert_eq!(world.settle("a"), "idle");
    assert_eq!(processes::children(processes::parent(world.pid("a"))).len(), 1);
    assert_eq!(turn(&world, "a", "run true"), "idle");
    until(
        || texts(&world, "a", "reply"),
        |replies| replies.len() == 3 && replies[..2] == ["remember me", "first: say remember me"],
    );
    assert_eq!(world.tab("a")["conversation"], conversation);
    assert_eq!(model.prompts(), ["say remember me", "recall", "run true"]);
    let steps = model.steps();
    assert!(
        steps.iter().all(|step| (&step.model, &step.effort) == (&steps[0].model, &steps[0].effort)),
        "{steps:?}"
    );

    world.janus("sleep a");
    let home = world.own_home("a").unwrap();
    world.devbox.sh(&format!(
        "cd {} && rm -rf .claude/projects .codex/sessions .gemini/tmp .local/share/opencode",
        home.display()
    ));
    assert_contains(world.try_janus("wake a").failed(1), "cannot be found");
    assert_eq!(states(&world), "a=asleep");
}
#[test]
fn agents_in_one_folder_each_get_their_own_conversation_back_after_a_reboot() {
    let _bare = janus_testkit::bare_homes();
    let (world, _model) = world_with("claude");
    world.open("harness claude as unused");
    let labels = ["a", "b", "c"];
    for label in labels {
        world.janus(&format!("harness claude as {label} with say I am {label}"));
        until(|| texts(&world, label, "reply"), |replies| replies.len() == 1);
    }
    world.reboot(&world.laptop);
    assert_eq!(states(&world), "unused=offline a=offline b=offline c=offline");

    let without_key =
        |words: &[&str]| Ran::of(world.command(words).env_remove("ANTHROPIC_AUTH_TOKEN"), b"");
    let profile = world.laptop.read(".bash_profile");
    world.laptop.write(
        ".bash_profile",
        profile.lines().filter(|line| !line.contains("ANTHROPIC")).collect::<Vec<_>>().join("\n"),
    );
    assert_contains(
        without_key(&["wake", "a"]).failed(1),
        "ANTHROPIC_AUTH_TOKEN was set at launch",
    );
    assert_contains(world.tab("a")["notices"].to_string(), "ANTHROPIC_AUTH_TOKEN");
    assert!(world.laptop.files_holding("made-up-key").is_empty());

    world.janus("restore");
    world.wait_for("unused", "idle");
    for label in labels {
        world.wait_for(label, "idle");
        turn(&world, label, "recall");
        until(
            || texts(&world, label, "reply").pop(),
            |last| *last == Some(format!("first: say I am {label}")),
        );
    }
}

#[test]
fn a_conversation_that_is_open_elsewhere_is_not_opened_again() {
    let (world, _model) = world_with("claude");
    world.janus("harness claude as a with say hello");
    world.settle("a");
    let id = world.tab("a")["conversation"].as_str().unwrap().to_owned();
    world.janus("sleep a");
    for way in [format!("--resume {id}"), "--continue".into()] {
        let window = world.window(100, 30, &format!("claude {way}"));
        window.wait_text("● hello");
        until(
            || {
                world
                    .laptop
                    .files(".claude/sessions")
                    .iter()
                    .any(|file| world.laptop.read(file).contains(&id))
            },
            |is_open| *is_open,
        );
        assert_contains(world.try_janus("wake a").failed(1), "open in another process");
        world.signal(&world.laptop, way.as_str(), Signal::KILL);
    }
    world.janus("wake a");
}

#[test]
fn a_shell_sleeps_with_its_screen_and_wakes_in_its_last_folder() {
    let world = World::remote();
    for (place, _) in crate::both_places(&world) {
        let label = world.open(&format!("agent {place}"));
        world.janus(&format!("send {label} mkdir -p deep; cd deep; seq 100"));
        world.settle(&label);
        let (history, recording) =
            (world.janus(&format!("screen {label} --history")), world.path(&label, "recording"));
        world.janus(&format!("sleep {label}"));
        world.janus("restart");
        assert_eq!(world.janus(&format!("screen {label} --history")), history);
        assert_contains(
            world.window(120, 40, &format!("janus attach {label}")).wait_text("[exit 0]"),
            "is asleep",
        );
        world.janus(&format!("wake {label}"));
        assert!(world.in_tab(&label, "pwd").ends_with("/deep"));
        let output = until(|| world.recorded(&recording), |output| output.contains("pwd"));
        assert_eq!(output.matches("\n100\r").count(), 1);
    }
}

#[test]
fn a_host_that_was_lost_with_its_keeper_leaves_no_second_process_after_a_wake() {
    let world = World::local();
    world.settings(
        "harnesses: {stubborn: {command: [sh, -c, 'trap \"\" HUP; echo up; exec sleep 7774']}}",
    );
    world.open("harness stubborn");
    world.lose_hosts(&world.laptop);
    world.wait_for("stubborn", "offline");
    world.janus("wake stubborn");
    world.wait_for("stubborn", "idle");
    assert_eq!(
        world
            .processes(&world.laptop, "sleep 7774")
            .iter()
            .map(|process| process.pid)
            .collect::<Vec<_>>(),
        [world.pid("stubborn")]
    );
    world.lose_hosts(&world.laptop);
    world.janus("close stubborn");
    assert!(world.processes(&world.laptop, "sleep 7774").is_empty());
}

#[test]
fn restore_brings_back_the_stopped_but_not_the_sleeping_or_the_finished() {
    let world = World::remote();
    use_stand_in(&world, "");
    [
        "agent napping",
        "agent finished",
        "agent here",
        "harness stand-in as there on devbox with once",
    ]
    .iter()
    .for_each(|line| drop(world.open(line)));
    world.settle("there");
    world.janus("sleep napping");
    world.janus("send finished exit");
    world.wait_for("finished", "offline");
    assert_eq!(world.janus("stop-all on devbox"), "Stopped there.");
    assert_eq!(world.janus("stop"), "Stopped here.");
    world.janus("agent new");
    world.wait_for("new", "idle");
    assert_eq!(
        states(&world),
        "napping=asleep finished=offline here=stopped there=stopped new=idle"
    );
    assert_contains(
        world.janus("--relaunch --no-open"),
        "Restored here.\nRestored there.\nhttp://",
    );
    ["here", "there"].iter().for_each(|label| world.wait_for(label, "idle"));
    assert_eq!(states(&world), "napping=asleep finished=offline here=idle there=idle new=idle");
    assert_eq!(heard(&world.devbox), ["once"]);
}
#[test]
fn a_reboot_that_kills_the_agents_before_the_hub_is_a_sudden_stop() {
    let world = World::local();
    world.settings("harnesses: {polite: {command: [sh, -c, 'trap \"exit 1\" HUP; echo up; while :; do sleep 0.1; done']}}");
    let labels = ["agent", "agent", "agent", "harness polite", "harness polite"]
        .map(|line| world.open(line));
    labels.iter().for_each(|label| processes::signal(world.pid(label), Signal::HUP));
    labels.iter().for_each(|label| world.wait_for(label, "offline"));
    let nothing = world.try_janus("restore");
    assert_contains(&nothing.stderr, "Nothing to restore");
    assert_eq!(nothing.ok(), "");
    world.signal(&world.laptop, "hub-serve", Signal::TERM);
    until(|| world.processes(&world.laptop, "hub-serve"), Vec::is_empty);
    world.reboot(&world.laptop);
    assert_eq!(world.janus("restore").lines().count(), 5);
    labels.iter().for_each(|label| world.wait_for(label, "idle"));
}

#[test]
fn on_start_waits_for_the_driver_and_for_a_command_that_does_more_than_read() {
    let world = World::local();
    ["agent running", "agent napping"].iter().for_each(|line| drop(world.open(line)));
    world.janus("sleep napping");
    world.reboot(&world.laptop);
    world.settings("restore: {on_start: true}\nterminal: {driver: none}");
    assert_eq!(states(&world), "running=offline napping=asleep");
    assert_lacks(world.janus("list"), "wake:");
    world.janus("--no-open");
    until(|| world.janus("list"), |listing| listing.contains("wake: no_terminal"));
    world.settings("restore: {on_start: true}");
    until(|| states(&world), |states| states == "running=idle napping=asleep");
    assert_lacks(world.janus("list"), "no_terminal");
}

#[test]
fn on_start_asks_after_more_than_a_day_down() {
    let world = World::local();
    world.settings("restore: {on_start: true}");
    world.open("agent a");
    world.janus("stop");
    world.laptop.sh("touch -d '25 hours ago' ~/.janus/hub/alive");
    world.janus("--no-open");
    until(|| world.janus("list"), |listing| listing.contains("down for over 24 hours"));
    assert_eq!(states(&world), "a=stopped");
    world.janus("restore");
    assert_lacks(world.janus("list"), "24 hours");
}

#[test]
fn a_message_typed_while_the_hub_was_away_is_not_typed_again_after_a_stop() {
    let world = World::remote();
    use_stand_in(&world, "");
    world.open("harness stand-in as a on devbox -y");
    world.janus("send a ask 3");
    world.janus("send a once");
    crate::reconnect::unplug(&world);
    until(|| heard(&world.devbox), |heard| heard.last().unwrap() == "once");
    assert_contains(world.try_janus("sleep a").failed(1), "at the next contact");
    assert_contains(world.try_janus("wake a").failed(1), "out of reach");
    crate::reconnect::plug_in(&world);
    world.wait_for("a", "asleep");
    world.janus("wake a");
    world.janus("send a last");
    world.settle("a");
    assert!(heard(&world.devbox).ends_with(&["answer yes", "once", "last"].map(String::from)));
}

#[test]
fn a_dropped_link_does_not_make_a_finished_tab_restorable() {
    let world = World::remote();
    world.open("agent a on devbox");
    world.open("agent b beside a");
    world.janus("send a exit");
    world.wait_for("a", "offline");
    crate::reconnect::unplug(&world);
    world.wait_for("b", "reconnecting");
    assert_contains(world.try_janus("restore").failed(1), "b: out of reach");
    crate::reconnect::plug_in(&world);
    assert_eq!(world.janus("restore"), "");
}

#[test]
fn a_wake_that_fails_while_no_hub_listens_leaves_the_tab_offline() {
    let world = World::local();
    world.laptop.sh("mkdir ~/doomed");
    world.open(&format!("agent a --project {}/doomed", world.laptop.home.display()));
    world.janus("sleep a");
    world.janus("restart");
    world.laptop.sh("rmdir ~/doomed; mkfifo ~/gate; echo 'cat ~/gate' >> ~/.bash_profile");
    std::thread::scope(|scope| {
        scope.spawn(|| world.try_janus("wake a"));
        until(|| world.processes(&world.laptop, "/gate"), |found| !found.is_empty());
        world.signal(&world.laptop, "hub-serve", Signal::KILL);
    });
    world.janus("list");
    world.laptop.write("gate", "");
    world.wait_for("a", "offline");
    assert_contains(world.tab("a")["reason"].as_str().unwrap(), "does not exist");
}

#[test]
fn a_close_names_the_messages_that_were_never_sent() {
    let world = World::local();
    world.open("agent a");
    world.janus("sleep a");
    world.janus("send a echo later");
    assert_contains(world.janus("close a"), "`janus queue a` has their text");
    assert_contains(world.janus("queue a"), "echo later");
}

#[test]
fn a_turn_that_is_cut_short_does_not_pass_for_finished() {
    let (world, _model) = world_with("claude");
    world.open("harness claude as a on devbox");
    let verdict_and_notice = || {
        let was_cut_short = crate::notices(&world, "a").contains("turn: it was cut short");
        (world.tab("a")["verdict"].as_str().map(String::from), was_cut_short)
    };
    let sleep: fn(&World) = |world| drop(world.janus("sleep a"));
    let stop: fn(&World) = |world| drop(world.janus("stop-all"));
    let reboot: fn(&World) = |world| {
        world.reboot(&world.devbox);
        world.wait_for("a", "offline");
    };
    let turns = [("run touch made", "waiting"), ("hold", "working")];
    let cases = [sleep, stop, reboot].into_iter().flat_map(|end| turns.map(|turn| (end, turn)));
    for (end, (prompt, state)) in cases {
        world.janus(&format!("send a {prompt}"));
        world.wait_for("a", state);
        end(&world);
        world.janus("wake a");
        assert_eq!(world.settle("a"), "idle");
        assert_eq!(verdict_and_notice(), (None, true));

        assert_eq!(turn(&world, "a", "say done"), "idle");
        assert_eq!(verdict_and_notice(), (Some("finished".into()), false));
    }
}
