//! Opening, listing, waiting for and closing tabs, and the hub that does it.

use std::os::unix::fs::PermissionsExt;

use janus_testkit::processes::is_alive;
use janus_testkit::{World, assert_contains, assert_lacks, until};

#[test]
fn ten_racing_commands_start_one_hub_and_get_ten_labels() {
    let world = World::local();
    let mut labels: Vec<_> = std::thread::scope(|scope| {
        let launches: Vec<_> = (0..10).map(|_| scope.spawn(|| world.open("agent"))).collect();
        launches.into_iter().map(|launch| launch.join().unwrap()).collect()
    });
    labels.sort();
    labels.dedup();
    assert_eq!(labels.len(), 10);
    assert_eq!(labels[..3], ["agent", "agent-10", "agent-2"]);
    assert_eq!(world.processes(&world.laptop, "hub-serve").len(), 1);
    assert_eq!(world.processes(&world.laptop, "host-serve").len(), 1);
}

#[test]
fn list_has_the_documented_fields() {
    let world = World::remote();
    world.open("agent here");
    world.open("agent there on devbox:~");
    let (here, there) = (world.tab("here"), world.tab("there"));
    let fields = "label kind program state reason host address cwd workspace team pid conversation queued notices recording since unread outcome";
    fields.split(' ').for_each(|field| assert!(here.get(field).is_some(), "{field}"));
    assert!(here["host"].is_null() && here["address"].is_null() && here["workspace"] == false);
    assert_eq!(here["cwd"], world.laptop.project.to_str().unwrap());
    assert!(
        there["host"] == "devbox" && there["address"] == "devbox:~" && there["workspace"] == true
    );
    assert!(there["team"] == "proj" && is_alive(world.pid("there")));
    assert_contains(world.janus("list"), "there  shell    devbox  proj  idle");
}

#[test]
fn list_gives_a_notice_that_tabs_share_once() {
    let world = World::remote();
    world.open("agent a on devbox");
    let notice = "    github token:";
    world.open("agent local");
    world.open("agent b beside a");
    let shared = world.janus("list");
    let (table, below) = shared.split_once("\n\na, b:\n").unwrap();
    assert_lacks(table, notice);
    assert_contains(below, notice);
    assert_eq!(world.tab("a")["notices"], world.tab("b")["notices"]);
    "cdefghijklmn".chars().for_each(|label| drop(world.open(&format!("agent {label} beside a"))));
    assert_contains(world.janus("list"), "\nc, d, e, f, g, h, i, j, k, l and 2 more:\n");
}

#[test]
fn the_home_is_private_and_may_be_deep() {
    let mut world = World::local();
    let home = world.laptop.home.join("a-rather-long-folder-name/".repeat(5)).join("janus");
    world.laptop.set("JANUS_HOME", home.to_str().unwrap());
    let label = world.open("agent");
    assert_contains(world.in_tab(&label, "janus list"), "working");
    world.janus("harness capture agent");
    assert_eq!(home.metadata().unwrap().permissions().mode() & 0o777, 0o700);
    for file in world.laptop.files(&home).into_iter().filter(|file| file.is_file()) {
        assert_eq!(file.metadata().unwrap().permissions().mode() & 0o077, 0, "{file:?}");
    }
    world.laptop.set("JANUS_HOME", "");
    assert!(world.labels().is_empty(), "two homes share a hub");
}

#[test]
fn mistakes_have_their_exit_status_and_a_next_step() {
    let world = World::local();
    world.open("agent one");
    assert_contains(world.try_janus("agent one").failed(1), "already called one");
    assert_contains(world.try_janus("screen two").failed(1), "janus list");
    assert_contains(world.try_janus("harness vim").failed(2), "config.yaml");
    assert_contains(world.try_janus("agent --project /nowhere").failed(1), "/nowhere");
    assert_contains(world.try_janus("attach one").failed(1), "needs a terminal");
    assert_contains(world.try_janus("answer one allow").failed(1), "no open request");
    assert_eq!(world.try_janus("agent on").failed(2), "Usage: on <[user@]host[:path]>.");
    world.try_janus("wait one --for waiting --timeout 0.1").failed(124);
    world.settings("terminal:\n  scrollbak: 5\n");
    assert_contains(world.try_janus("agent").failed(1), "line 2");
    assert_eq!(world.labels(), ["one"]);
}

#[test]
pub fn a_shell_works_while_its_job_runs_and_stays_when_it_exits() {
    let world = World::remote();
    for place in ["-d", "on devbox"] {
        let label = world.open(&format!("agent {place}"));
        assert_eq!(world.janus(&format!("send {label} cat")), "delivered");
        assert_eq!(world.tab(&label)["state"], "working");
        assert_eq!(world.janus(&format!("send {label} echo after $((6*7))")), "queued: working");
        world.try_janus(&format!("wait {label} --timeout 0.5")).failed(124);
        world.janus(&format!("keys {label} C-d"));
        assert_eq!(world.settle(&label), "idle");
        assert_contains(world.janus(&format!("screen {label}")), "after 42");

        world.janus(&format!("send {label} exit 3"));
        assert_eq!(world.settle(&label), "offline");
        let tab = world.tab(&label);
        assert!(tab["reason"] == "exited with status 3" && tab["pid"].is_null(), "{tab}");
        assert_contains(world.janus(&format!("screen {label}")), "after 42");
    }
}

#[test]
fn history_reaches_back_as_far_as_the_settings_say() {
    let world = World::local();
    world.settings("terminal: {scrollback: 100}");
    world.open("agent a");
    world.janus("send a seq 1000 1500");
    world.settle("a");
    assert_lacks(world.janus("screen a"), "1400");
    let history = world.janus("screen a --history");
    assert_eq!((history.lines().next(), history.lines().count()), (Some("1362"), 140));
}

#[test]
pub fn closing_a_tab_ends_everything_it_started_and_nothing_else() {
    let world = World::remote();
    for (place, machine) in crate::both_places(&world) {
        let label = world.open(&format!("agent {place}"));
        let sibling = world.open(&format!("agent beside {label}"));
        world.in_tab(&sibling, "(setsid sleep 7770 &)");
        world.in_tab(
            &label,
            "sleep 7771 & nohup sleep 7772 & (setsid env -i HOME=$HOME sh -c 'trap \"\" HUP TERM; sleep 7773' &)",
        );
        until(|| world.processes(machine, "sleep 777").len(), |count| *count >= 4);
        world.janus(&format!("close {label}"));
        let left: Vec<_> = world
            .processes(machine, "sleep 777")
            .into_iter()
            .map(|process| process.command)
            .collect();
        assert_eq!(left, ["sleep 7770 "]);
    }
}

#[test]
fn stop_ends_every_process_and_asks_first_at_a_terminal() {
    let world = World::remote();
    world.open("agent here");
    world.open("agent there on devbox");
    world.janus("send there sleep 999");
    let window = world.window(80, 24, "janus stop; janus stop");
    window.wait_text("Still working: there. Stop anyway?");
    window.keys(&["n", "Enter"]);
    window.wait_text("Nothing was stopped");
    assert_eq!(world.tab("there")["state"], "working");
    window.keys(&["y", "Enter"]);
    window.wait_text("[exit 0]");
    until(
        || {
            [world.processes(&world.laptop, "-serve"), world.processes(&world.devbox, "sleep 999")]
                .concat()
        },
        Vec::is_empty,
    );
    assert!(world.json("list").iter().all(|tab| tab["state"] == "stopped"));
}

#[test]
fn stop_ends_many_tabs_at_once_those_that_ignore_a_hang_up_too() {
    let world = World::local();
    world.settings(
        r#"harnesses: {deaf: {command: [sh, -c, "trap '' HUP; echo deaf; exec sleep 998"]}}"#,
    );
    let labels = [(); 40].map(|()| world.janus("harness deaf"));
    labels.iter().for_each(|label| world.wait_text(label, "deaf"));
    assert_eq!(world.janus("stop").matches("Stopped deaf").count(), labels.len());
    assert!(world.processes(&world.laptop, "sleep 998").is_empty());
}

#[test]
fn shells_complete_commands_and_labels_and_start_no_hub() {
    let world = World::local();
    assert_eq!(world.run(&["completions", "--for", "harness cl"]).ok(), "claude");
    assert!(world.processes(&world.laptop, "hub-serve").is_empty());
    world.open("agent zebra");
    for (shell, set_up) in [
        ("bash", "eval \"$(janus completions bash)\""),
        ("zsh -f", "autoload compinit; compinit -u; eval \"$(janus completions zsh)\""),
        ("fish", "janus completions fish | source"),
    ] {
        let window = world.window(100, 24, shell);
        window.keys(&[&format!("{set_up}; printf '%s-%s\\n' set up"), "Enter"]);
        window.wait_text("set-up");
        window.keys(&["janus scr", "Tab"]);
        window.wait_text("janus screen");
        window.keys(&["ze", "Tab"]);
        window.wait_text("janus screen zebra");
    }
    assert_contains(
        world.janus("help --man"),
        "\n.TP\n\\fBjanus wake <label> [\\-\\-anyway]\\fR\n",
    );
}

#[test]
fn a_low_limit_on_open_files_is_raised_or_named() {
    let soft = World::local();
    soft.laptop.sh("ulimit -Sn 140; janus list");
    (0..10).for_each(|number| drop(soft.open(&format!("agent a{number}"))));
    assert_eq!(soft.in_tab("a9", "ulimit -Sn"), "140");

    let hard = World::local();
    hard.laptop.sh("ulimit -n 170; janus list");
    let launch = |number| {
        hard.laptop.sh(&format!("(janus agent a{number} && janus wait a{number}) 2>&1 || true"))
    };
    let refusal = (0..40).map(launch).find(|said| !said.ends_with("idle")).unwrap();
    assert_contains(refusal, "limit of 170 open files");
    assert_eq!(hard.in_tab("a0", "echo works"), "works");
}

#[test]
fn each_closed_tab_names_its_own_transcript() {
    let world = World::local();
    crate::use_stand_in(&world, "");
    for _ in 0..2 {
        world.open("harness stand-in as a");
        world.janus("close a");
    }
    let (closed, listing) = (world.json("list --closed"), world.janus("list --closed"));
    assert_eq!(closed.len(), 2);
    for tab in closed {
        assert_contains(&listing, &format!("harness transcript {}", tab["id"].as_str().unwrap()));
    }
}
