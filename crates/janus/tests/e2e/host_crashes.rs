//! A host is killed, and another goes on with its programs.

use janus_testkit::processes::{self, Signal};
use janus_testkit::{Machine, World, assert_contains, assert_lacks, until, with_tmux};

use crate::agents::{for_agents, texts};
use crate::{heard, hosts, notices, on_each_machine, use_stand_in};

/// Returns once the next host has the tab.
fn crash(world: &World, machine: &Machine, label: &str) {
    world.signal(machine, "host-serve", Signal::KILL);
    until(|| notices(world, label), |notices| notices.contains("host: it crashed"));
    world.wait_for(label, "idle,working,waiting,offline");
}

#[test]
fn a_program_keeps_its_process_screen_state_and_queue() {
    on_each_machine(|world, place, machine| {
        use_stand_in(world, "");
        world.open(&format!("harness stand-in as a {place}"));
        world.janus(r"send a print behind\e[?1049h\e[31min front");
        world.settle("a");
        assert_eq!(world.janus("send a work"), "delivered");
        world.janus("send a first");
        world.janus("send a second");
        let look = || (world.pid("a"), world.janus("screen a"), world.tab("a")["state"].clone());
        let (before, sign_ins) = (look(), world.sign_ins());

        crash(world, machine, "a");

        assert_eq!((look(), world.sign_ins()), (before, sign_ins));
        assert_lacks(notices(world, "a"), "scrollback");
        world.janus("keys a C-g");
        world.janus(r"send a print \e[?1049l");
        assert_eq!(world.settle("a"), "idle");
        assert_eq!(heard(machine)[1..4], ["work", "first", "second"]);
        assert_eq!(heard(machine).len(), 5);
        assert_contains(world.janus("screen a"), "behind");
        world.janus("close a");
        world.assert_nothing_left();
    });
}

#[test]
fn a_message_that_was_typed_while_no_hub_listened_is_not_typed_again() {
    let world = World::remote();
    world.open("agent a on devbox -w");
    let home = world.own_home("a").unwrap_or(world.root());
    let (gate, log) = (home.join("gate"), home.join("log"));
    world.janus(&format!("send a until test -e {}; do sleep 0.05; done", gate.display()));
    world.janus(&format!("send a echo once >> {}; echo typed-$((6*7))", log.display()));
    world.janus("stop --local");
    world.devbox.write(gate, "");
    until(|| world.devbox.read(&log), |text| text == "once\n");
    let first = hosts(&world, &world.devbox);
    world.signal(&world.devbox, "host-serve", Signal::KILL);

    // The keeper brings the next host by itself.
    until(|| hosts(&world, &world.devbox), |now| now.len() == 1 && *now != first);
    assert_eq!(world.in_tab("a", &format!("cat {}", log.display())), "once");
    let recording = world.path("a", "recording");
    let output = until(|| world.recorded(&recording), |output| output.contains("cat "));
    assert_eq!(output.matches("typed-42").count(), 1);
}

#[test]
fn a_program_that_ends_meanwhile_has_its_last_words_and_its_status() {
    on_each_machine(|world, place, machine| {
        world.open(&format!("agent a {place}"));
        let (pid, gate) = (world.pid("a"), world.path("a", "cwd").join("gate"));
        world.janus("send a until test -e gate; do sleep 0.05; done; echo last $((6*7)); exit 3");
        world.signal(machine, "host-serve", Signal::STOP);
        machine.write(gate, "");
        until(|| processes::is_alive(pid), |is_alive| !is_alive);
        crash(world, machine, "a");
        world.wait_for("a", "offline");
        assert_eq!(world.tab("a")["exit_status"], 3);
        world.wait_text("a", "last 42");
    });
}

#[test]
fn ports_commands_the_origin_and_masking_go_on() {
    let world = World::remote();
    world.laptop.write(".janus/github-token", "made-up-token-of-some-length");
    world.open("agent a on devbox");
    world.in_tab("a", "(python3 -m http.server 3111 >/dev/null 2>&1 &)");
    let ports = until(|| world.json("ports a"), |ports| ports.len() == 1);

    crash(&world, &world.devbox, "a");

    assert_eq!(world.json("ports a"), ports);
    let link = ports[0]["url"].as_str().unwrap();
    assert_contains(world.laptop.sh(&format!("curl -s {link}README.md")), "old");
    assert_contains(world.in_tab("a", "janus list"), "working");
    assert_eq!(world.in_tab("a", "git fetch origin; echo $?; echo $GH_TOKEN. >/dev/tty"), "0");
    assert_lacks(world.janus("screen a"), "made-up-token");
}

#[test]
fn lost_scrollback_is_marked() {
    let world = World::local();
    world.open("agent a");
    world.janus("send a seq -f 'line %040g' 9000; echo end $((6*7))");
    world.wait_text("a", "end 42");
    let whole = world.janus("screen a --history");
    // The first crash may still find all of it in the journal.
    for _ in 0..2 {
        let first = hosts(&world, &world.laptop);
        crash(&world, &world.laptop, "a");
        until(|| hosts(&world, &world.laptop), |now| now.len() == 1 && *now != first);
        world.settle("a");
    }
    until(|| notices(&world, "a"), |all| all.contains("only the recording has what is older"));
    let kept = world.janus("screen a --history");
    assert!(whole.ends_with(&kept) && kept.lines().count() > 1000);
}

#[test]
fn programs_outlast_their_keeper_too() {
    let world = World::local();
    world.open("agent a");
    let pid = world.pid("a");
    world.signal(&world.laptop, "keeper-serve", Signal::KILL);
    assert_eq!(world.in_tab("a", "echo $$"), pid.to_string());
    world.open("agent b");
    world.janus("send a exit");
    world.wait_for("a", "offline");
    assert_contains(world.janus("list"), "status was lost with its keeper");
    crash(&world, &world.laptop, "b");
    assert_eq!(world.in_tab("b", "echo alive"), "alive");
}

#[test]
fn a_tmux_window_comes_back_with_its_program() {
    with_tmux(|| {
        let world = World::local();
        world.open("agent a");
        let pid = world.pid("a");
        crash(&world, &world.laptop, "a");
        let tmux = |words| world.laptop.sh(&format!("cd ~/.janus/tmux; tmux -S socket {words}"));
        tmux("send-keys 'echo pid $$' Enter");
        until(|| tmux("capture-pane -p"), |pane| pane.contains(&format!("pid {pid}")));
        world.janus("send a exit 4");
        world.wait_for("a", "offline");
        assert_eq!(world.tab("a")["exit_status"], 4);
        world.janus("close a");
        until(|| world.processes(&world.laptop, "window-serve"), Vec::is_empty);
    });
}

// Each of these CLIs describes its requests in a way of its own.
for_agents!(always an_open_request_is_whole_again_and_can_be_answered: claude codex opencode gemini);

fn an_open_request_is_whole_again_and_can_be_answered(agent: &str) {
    let mut world = World::remote();
    let _model = world.use_agent(agent);
    world.open(&format!("harness {agent} as a on devbox"));
    let pid = world.pid("a");
    world.janus("send a run touch made");
    let request = || world.tab("a")["request"].clone();
    let before = until(request, |request| request["command"] == "touch made");

    crash(&world, &world.devbox, "a");

    let after = until(request, |request| request["command"] == "touch made");
    assert!(after["id"] != before["id"] && after["choices"] == before["choices"]);
    world.janus("answer a allow");
    assert_eq!(world.settle("a"), "idle");
    assert!(world.path("a", "cwd").join("made").exists());
    world.janus("send a say afterwards");
    until(
        || texts(&world, "a", "reply"),
        |replies| replies.last().is_some_and(|it| it == "afterwards"),
    );
    assert_eq!(world.pid("a"), pid);
}
