//! A hub that is killed, replaced or upgraded, and the store that it leaves.

use std::io::{Read, Write};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;

use janus_protocol::{VERSION, greeting};
use janus_testkit::processes::{self, Signal};
use janus_testkit::{Ran, World, assert_contains, until};

#[test]
pub fn a_new_hub_has_every_tab_screen_scrollback_and_queue() {
    let world = World::remote();
    for (label, place) in [("here", "-w"), ("there", "on devbox")] {
        world.open(&format!("agent {label} {place}"));
        world.janus(&format!("send {label} seq 500; cat"));
        world.wait_text(label, "\n500");
        world.janus(&format!("send {label} echo queued $((6*7))"));
    }
    let look = || {
        ["here", "there"].map(|label| {
            (
                world.pid(label),
                world.janus(&format!("screen {label} --history")),
                world.janus(&format!("queue {label}")),
            )
        })
    };
    let before = look();
    let window = world.window(120, 40, "janus attach there");
    window.wait_text("500");
    for is_killed in [true, false] {
        let hub = world.processes(&world.laptop, "hub-serve")[0].pid;
        if is_killed {
            world.signal(&world.laptop, "hub-serve", Signal::KILL)
        } else {
            drop(world.janus("restart"))
        }
        assert_eq!(world.tab("here")["state"], "working");
        world.wait_for("there", "working");
        until(|| processes::is_alive(hub), |is_alive| !is_alive);
        assert_eq!(look(), before);
    }
    until(
        || {
            window.keys(&["C-u", "attached"]);
            world.janus("screen there")
        },
        |screen| screen.contains("attached"),
    );
    for label in ["here", "there"] {
        world.janus(&format!("keys {label} C-c"));
        world.settle(label);
        assert_eq!(world.janus(&format!("screen {label}")).matches("\nqueued 42").count(), 1);
    }
}

#[test]
fn stop_local_ends_the_laptops_side_alone() {
    let world = World::remote();
    world.open("agent here -w");
    world.open("agent there on devbox");
    world.in_tab("here", "touch note");
    let pid = world.pid("there");
    assert_eq!(world.janus("stop --local"), "Stopped here.");
    until(|| world.processes(&world.laptop, ""), Vec::is_empty);
    world.wait_for("there", "idle");
    assert_eq!((world.pid("there"), world.tab("here")["state"].as_str()), (pid, Some("stopped")));
    world.janus("restore");
    assert_eq!(world.in_tab("here", "ls note"), "note");
}

/// Makes the daemon behind `socket` seem to speak another version, until it exits.
fn disguise(socket: &Path, version: u32) {
    let real = socket.with_extension("real");
    std::fs::rename(socket, &real).unwrap();
    let listener = UnixListener::bind(socket).unwrap();
    let copy = |mut from: UnixStream, mut to: UnixStream| {
        std::thread::spawn(move || {
            let _ = std::io::copy(&mut from, &mut to);
            let _ = to.shutdown(std::net::Shutdown::Both);
        })
    };
    std::thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            let Ok(mut daemon) = UnixStream::connect(&real) else { return };
            daemon.read_exact(&mut [0; greeting::LENGTH]).unwrap();
            client.write_all(&greeting::encode(version)).unwrap();
            copy(client.try_clone().unwrap(), daemon.try_clone().unwrap());
            copy(daemon, client);
        }
    });
}
#[test]
fn a_hub_of_another_version_is_named_and_can_be_replaced() {
    for (version, advice) in [(VERSION - 1, "janus restart"), (VERSION + 1, "Update this janus")] {
        let world = World::local();
        world.open("agent a");
        let pid = world.pid("a");
        disguise(&world.laptop.home.join(".janus/hub/socket"), version);
        let message = world.try_janus("send a x").failed(1);
        assert_contains(
            &message,
            &format!("hub speaks protocol version {version}; this janus speaks {VERSION}"),
        );
        assert_contains(&message, advice);
        assert_eq!(world.labels(), ["a"]);
        world.janus("restart");
        assert_eq!((world.in_tab("a", "echo alive"), world.pid("a")), ("alive".into(), pid));
    }
}
#[test]
fn hosts_of_an_older_version_run_on_until_their_tabs_are_moved() {
    let world = World::remote();
    let labels = ["here", "there"];
    for (label, (place, machine)) in labels.into_iter().zip(crate::both_places(&world)) {
        world.open(&format!("agent {label} {place}"));
        world.in_tab(label, "touch note");
        disguise(
            &machine
                .files(".janus/hosts")
                .into_iter()
                .filter(|file| file.ends_with("socket"))
                .min_by_key(|file| file.components().count())
                .unwrap(),
            VERSION - 1,
        );
    }
    let pids = labels.map(|label| world.pid(label));
    let hosts = pids.map(processes::parent);
    assert_contains(world.janus("restart"), "janus restart --upgrade");
    for label in labels {
        world.wait_for(label, "waiting");
        assert_contains(
            world.tab(label)["reason"].as_str().unwrap(),
            &format!("version {} and this janus {VERSION}", VERSION - 1),
        );
    }
    assert!(pids.into_iter().all(processes::is_alive));

    let window = world.window(120, 24, "janus restart");
    window.wait_text("Put them to sleep and wake them on this version?");
    window.keys(&["y", "Enter"]);
    window.wait_text("[exit 0]");
    for label in labels {
        assert_eq!(world.in_tab(label, "ls note"), "note");
        assert!(!hosts.contains(&processes::parent(world.pid(label))));
    }
}
#[test]
fn a_remote_that_was_upgraded_meanwhile_says_which_side_is_older() {
    let world = World::remote();
    world.open("agent a on devbox");
    let (pid, greeting) =
        (world.pid("a"), world.devbox.write(".greeting", greeting::encode(VERSION + 1)));
    world.devbox.install_script("janus", &format!("cat {} -", greeting.display()));
    world.janus("restart");
    until(
        || world.tab("a")["reason"].to_string(),
        |reason| {
            reason.contains(&format!("version {}; this one speaks {VERSION}", VERSION + 1))
                && reason.contains("older one is here")
        },
    );
    world.devbox.install("janus", &janus_testkit::built("janus"));
    world.janus("reconnect");
    assert_eq!(world.pid("a"), pid);
}

#[test]
fn a_store_of_each_released_format_opens_whole() {
    assert_opens_whole(include_str!("../stores/format-1.sql"));
    assert_opens_whole(include_str!("../stores/format-2.sql"));
    assert_opens_whole(include_str!("../stores/format-3.sql"));
}

#[test]
fn an_upgraded_tab_no_longer_says_that_its_origin_is_read_only() {
    let notices =
        crate::notices(&assert_opens_whole(include_str!("../stores/format-2.sql")), "far");
    assert!(notices.contains("github token") && !notices.contains("read-only"), "{notices}");
}

fn assert_opens_whole(dump: &str) -> World {
    let world = World::local();
    let path = world.laptop.write(".janus/hub/store.sqlite", "");
    let store = rusqlite::Connection::open(path).unwrap();
    store.pragma_update(None, "foreign_keys", false).unwrap();
    store.execute_batch(dump).unwrap();
    drop(store);
    world.laptop.install_script("ssh", "exit 255");
    for (command, text) in [
        ("list", "asleep"),
        ("list --json", "c0b7543b-24b8-4807-8569-a460308393c4"),
        ("list --closed", "refs/janus/rescue/gone-6a592009/work"),
        ("queue lead", "for later"),
        ("harness transcript lead", "> say hello\n\nhello"),
        ("search say hel", "lead"),
        ("screen far", "last words"),
        ("inbox far", "a note for far"),
        ("schedule list", "make check"),
        ("db in far sqlite list", "notes"),
        ("monitors", "reviewer"),
    ] {
        assert_contains(world.janus(command), text);
    }
    world
}

#[test]
fn a_store_from_a_newer_version_is_refused_and_left_alone() {
    let world = World::local();
    world.janus("stop");
    let path = world.laptop.home.join(".janus/hub/store.sqlite");
    rusqlite::Connection::open(&path).unwrap().pragma_update(None, "user_version", 99).unwrap();
    let before = std::fs::read(&path).unwrap();
    assert_contains(
        world.try_janus("list").failed(1),
        "format version 99, and this janus knows up to 3",
    );
    assert!(std::fs::read(&path).unwrap() == before);
}

/// A power cut leaves any prefix of SQLite's log, and of a recording.
#[test]
fn the_store_and_the_recording_survive_a_power_cut_at_any_point() {
    let world = World::local();
    world.open("agent a");
    world.janus("send a cat");
    (0..10).for_each(|number| drop(world.janus(&format!("send a echo {number}"))));
    let recording = world.path("a", "recording");
    until(|| world.recorded(&recording), |output| output.contains("cat"));
    world.reboot(&world.laptop);
    world.laptop.sh("cp -a ~/.janus ~/saved");
    let length = world.laptop.home.join("saved/hub/store.sqlite-wal").metadata().unwrap().len();
    let mut kept = 0;
    for step in 0..=12 {
        world.laptop.sh(&format!(
            "rm -r ~/.janus; cp -a ~/saved ~/.janus; truncate -s {} ~/.janus/hub/store.sqlite-wal; truncate -s -{step} {1}; truncate -s +99 {1}",
            length * step / 12,
            recording.display()
        ));
        let listed = world.json("list");
        if listed.first().is_some_and(|tab| tab["reason"].to_string().contains("lost")) {
            let texts: Vec<_> = world
                .json("queue a")
                .iter()
                .map(|message| message["text"].as_str().unwrap().to_owned())
                .filter(|text| text != "cat")
                .collect();
            assert!(
                texts.len() >= kept
                    && texts
                        .iter()
                        .enumerate()
                        .all(|(number, text)| *text == format!("echo {number}")),
                "{texts:?}"
            );
            kept = texts.len();
            world.janus("wake a");
            world.janus("send a echo woken $((6*7))");
            until(|| world.recorded(&recording), |output| output.contains("woken 42"));
        }
        world.reboot(&world.laptop);
    }
    assert_eq!(kept, 10);
}

#[test]
fn a_full_disk_stops_the_recording_with_one_notice_and_not_the_agent() {
    struct Mounted<'a>(&'a Path);
    impl Drop for Mounted<'_> {
        fn drop(&mut self) {
            Ran::of(std::process::Command::new("umount").arg("--lazy").arg(self.0), b"");
        }
    }
    if !janus_testkit::has_root("a full disk") {
        return;
    }
    let world = World::local();
    let home = world.laptop.home.join(".janus");
    world.laptop.sh("mkdir ~/.janus; mount -t tmpfs -o size=4m tmpfs ~/.janus");
    let _mounted = Mounted(&home);
    world.open("agent a");
    world.laptop.sh("cat /dev/zero > ~/.janus/ballast || true");
    for _ in 0..3 {
        assert_eq!(world.in_tab("a", "seq 5000 > /dev/tty; echo alive"), "alive");
    }
    let notices = until(
        || world.tab("a")["notices"].to_string(),
        |notices| notices.contains("No space left"),
    );
    assert_eq!(notices.matches("recording: ").count(), 1);
    world.laptop.sh("rm ~/.janus/ballast");
    world.janus("restart");
    world.janus("send a echo room $((6*7))");
    let recording = world.path("a", "recording");
    until(|| world.recorded(&recording), |output| output.contains("room 42"));
}

#[test]
fn a_restart_lets_a_launch_finish_and_a_kill_keeps_its_messages() {
    let world = World::remote();
    world.janus("agent a on devbox");
    world.janus("send a echo early $((6*7))");
    world.janus("restart");
    world.wait_text("a", "early 42");

    world.janus("agent b on devbox-locked");
    world.janus("send b precious");
    world.signal(&world.laptop, "hub-serve", Signal::KILL);
    until(|| world.janus("list --closed"), |closed| closed.contains("janus queue b"));
    assert_contains(world.janus("queue b"), "precious");
}

#[test]
fn what_finished_while_the_hub_was_away_is_unread_and_stays_so() {
    let world = World::remote();
    world.open("agent a on devbox");
    let home = world.own_home("a").unwrap();
    world.janus("send a sh -c 'until rm ~/go 2>/dev/null; do sleep 0.1; done'");
    world.wait_for("a", "working");
    world.janus("stop --local");
    world.devbox.write(home.join("go"), "");
    janus_testkit::until(|| world.processes(&world.devbox, "until rm").len(), |count| *count == 0);
    world.wait_for("a", "idle");
    let finished = world.tab("a");
    world.janus("restart");
    world.wait_for("a", "idle");
    assert_eq!(
        (&world.tab("a")["since"], &world.tab("a")["unread"]),
        (&finished["since"], &true.into())
    );
}

#[test]
fn a_workspace_works_after_its_home_was_moved() {
    let mut world = World::local();
    world.open("agent a -w");
    world.in_tab("a", "echo work > note; git add note; git commit -qm Work");
    world.janus("stop");
    until(|| world.processes(&world.laptop, "-serve"), Vec::is_empty);
    world.laptop.sh("mv ~/.janus ~/.moved");
    let moved = world.laptop.home.join(".moved");
    world.laptop.set("JANUS_HOME", moved.to_str().unwrap());
    world.janus("restore");
    world.janus("fetch a");
    assert_eq!(world.laptop.sh("git show janus/a:note"), "work");
}
