//! `janus restart` replaces running hosts with those of a real build that has another protocol.

use janus_testkit::{World, assert_contains, assert_lacks, built, next_version, processes, until};

use crate::agents::texts;
use crate::{assert_counts_without_a_break, both_places, heard, hosts, notices, use_stand_in};

fn all_hosts(world: &World) -> Vec<u32> {
    [hosts(world, &world.laptop), hosts(world, &world.devbox)].concat()
}

fn upgrade(world: &World) {
    let old = all_hosts(world);
    world.install_everywhere(&next_version());
    assert_eq!(world.janus("restart"), "");
    assert!(!old.into_iter().any(processes::is_alive));
}

fn installed_world() -> World {
    let world = World::remote();
    world.install_everywhere(&built("janus"));
    world
}

#[test]
fn programs_keep_their_processes_scrollback_output_and_queues() {
    let world = installed_world();
    use_stand_in(&world, "--count");
    let places = || ["here", "there"].into_iter().zip(both_places(&world));
    for (label, (place, _)) in places() {
        world.open(&format!("harness stand-in as {label} {place}"));
        world.open(&format!("agent {label}-shell beside {label}"));
        world.in_tab(&format!("{label}-shell"), "seq -f 'line %040g' 9000 >/dev/tty");
        world.janus(&format!("send {label} work"));
        world.janus(&format!("send {label} queued"));
    }
    let look = || {
        ["here", "there"].map(|label| {
            let shell = format!("{label}-shell");
            (world.pid(label), world.pid(&shell), world.janus(&format!("screen {shell} --history")))
        })
    };
    let before = look();

    upgrade(&world);

    for (label, (_, machine)) in places() {
        world.wait_for(label, "working");
        world.wait_for(&format!("{label}-shell"), "idle");
        assert_lacks(notices(&world, label), "host:");
        world.janus(&format!("keys {label} C-g"));
        assert_eq!(world.settle(label), "idle");
        assert_eq!(heard(machine), ["work", "queued"]);
    }
    assert!(look() == before);
    for label in ["here", "there"] {
        // An isolated tab may still have the earlier `janus`.
        let said = world.in_tab(&format!("{label}-shell"), "janus inbox >/dev/null; echo $?");
        assert_eq!(said, "0");
        let recording = world.path(label, "recording");
        until(|| world.recorded(&recording), |output| output.contains("count 20."));
        world.janus(&format!("close {label} {label}-shell"));
        assert_counts_without_a_break(&world, &recording);
    }
    world.assert_nothing_left();
}

#[test]
fn an_agent_finishes_its_turn_and_keeps_its_tools() {
    let mut world = installed_world();
    let model = world.use_agent("claude");
    world.open("harness claude as a on devbox -y");
    world.janus("join guest");
    world.janus("send a hold");
    model.await_hold();
    let pid = world.pid("a");

    upgrade(&world);

    world.wait_for("a", "working");
    model.release();
    assert_eq!(world.settle("a"), "idle");
    world.janus(r#"send a call send_message {"to":"guest","text":"still-here"}"#);
    until(|| world.janus("inbox"), |inbox| inbox.contains("still-here"));
    assert_eq!((world.pid("a"), texts(&world, "a", "prompt").len()), (pid, 2));
}

#[test]
fn a_host_goes_on_if_the_new_one_cannot_start() {
    let world = World::remote();
    world.install_everywhere(&next_version());
    for (label, (place, _)) in ["here", "there"].into_iter().zip(both_places(&world)) {
        world.open(&format!("agent {label} {place}"));
    }
    let look = || (world.pid("here"), world.pid("there"));
    let (hosts, before) = (all_hosts(&world), look());

    world.install_everywhere(&built("janus"));
    let complaint = world.try_janus("restart").failed(1);

    for label in ["here", "there"] {
        assert_contains(
            &complaint,
            &format!("{label}: its old host goes on, since the new one does not start"),
        );
    }
    assert_contains(&complaint, "Install the newer one again");
    assert_eq!(all_hosts(&world), hosts);
    world.install_everywhere(&next_version());
    world.janus("restart");
    for label in ["here", "there"] {
        assert_eq!(world.in_tab(label, "echo alive"), "alive");
    }
    assert_eq!(look(), before);
}

#[test]
fn a_busy_script_of_the_earlier_installation_does_not_bring_its_hub_back() {
    let world = World::local();
    world.open("agent a");
    let script = format!("while :; do {} list; done", built("janus").display());
    let _windows = [(); 2].map(|()| world.window(80, 24, &script));
    world.laptop.install("janus", &next_version());
    for _ in 0..5 {
        world.janus("restart");
        assert_eq!(world.labels(), ["a"]);
    }
}
