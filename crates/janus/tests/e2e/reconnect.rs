//! A link that drops, and what lingers behind it.

use janus_testkit::processes::{self, Signal};
use janus_testkit::{Ran, World, assert_contains, assert_lacks, until};

use crate::rescue::{EVERY_KIND, assert_every_kind_rescued};
use crate::{assert_counts_without_a_break, heard, use_stand_in};

/// Ends the link, and has ssh fail until `plug_in`.
pub fn unplug(world: &World) {
    world.configure_ssh("Host *\n ProxyCommand false");
    world.signal(&world.laptop, "/usr/bin/ssh", Signal::KILL);
}

pub fn plug_in(world: &World) {
    world.laptop.write(
        ".ssh/config",
        world.laptop.read(".ssh/config").replacen("Host *\n ProxyCommand false", "", 1),
    );
    world.janus("reconnect");
}

pub fn on_devbox(world: &World, line: &str) -> String {
    Ran::of(world.devbox.command("janus").args(line.split(' ')), b"").ok()
}

#[test]
fn the_agent_works_on_and_nothing_is_missing_or_doubled() {
    let world = World::remote();
    use_stand_in(&world, "--count");
    world.open("harness stand-in as a on devbox -y");
    let (pid, window) = (world.pid("a"), world.window(120, 40, "janus attach a"));
    window.wait_text("count");
    world.janus("send a ask 5");
    world.janus("send a accepted");

    unplug(&world);
    world.wait_for("a", "reconnecting");
    window.wait_text("Reconnecting.");
    window.keys(&["lost keys", "Enter"]);
    assert_contains(world.try_janus("keys a x").failed(1), "reconnecting");
    assert_eq!(world.janus("send a later"), "queued: reconnecting");
    until(|| heard(&world.devbox), |heard| heard.last().unwrap() == "accepted");

    plug_in(&world);
    assert_eq!(world.settle("a"), "idle");
    until(|| window.text(), |text| text.contains("later") && !text.contains("Reconnecting"));
    assert_eq!(
        heard(&world.devbox),
        [&["ask 5"], &["answer yes"; 5][..], &["accepted", "later"]].concat()
    );
    assert_eq!(world.pid("a"), pid);
    let recording = world.path("a", "recording");
    world.janus("close a");
    assert_counts_without_a_break(&world, &recording);
    world.assert_nothing_left();
}

#[test]
fn a_viewers_scrollback_is_filled_in_and_a_gap_beyond_the_buffer_is_marked() {
    let world = World::remote();
    let window = world.window(80, 24, "janus agent a on devbox");
    window.wait_text("$");
    let home = world.own_home("a").unwrap();
    let await_file = |name: &str| format!("until [ -e ~/{name} ]; do sleep 0.05; done");
    world
        .run(&[
            "send",
            "a",
            &format!(
                "seq -f 'row %g' 100; {}; seq -f 'row %g' 101 200; touch ~/printed",
                await_file("go")
            ),
        ])
        .ok();
    window.wait_text("row 100");
    unplug(&world);
    world.devbox.write(home.join("go"), "");
    until(|| home.join("printed").exists(), |exists| *exists);
    plug_in(&world);
    window.wait_text("row 200");
    let rows: Vec<_> = window
        .history()
        .lines()
        .filter(|line| line.starts_with("row"))
        .map(|line| line.trim_end().to_owned())
        .collect();
    assert_eq!(rows, (1..=200).map(|number| format!("row {number}")).collect::<Vec<_>>());

    world
        .run(&["send", "a", &format!("{}; seq 3000000; touch ~/flooded", await_file("flood"))])
        .ok();
    unplug(&world);
    world.devbox.write(home.join("flood"), "");
    until(|| home.join("flooded").exists(), |exists| *exists);
    plug_in(&world);
    let recording = world.path("a", "recording");
    until(|| world.recorded(&recording).contains("\n3000000\r"), |is_filled_in| *is_filled_in);
    assert_eq!(world.laptop.read(&recording).matches(r#""m","gap: "#).count(), 1);
}
#[test]
fn a_silent_link_is_noticed_and_keys_caught_in_it_never_arrive() {
    let world = World::remote();
    use_stand_in(&world, "");
    let window = world.window(80, 24, "janus harness stand-in as a on devbox");
    window.wait_text(">");
    let relay = world.processes(&world.devbox, "janus remote-serve")[0].pid;
    processes::signal(relay, Signal::STOP);
    world.configure_ssh("Host *\n ProxyCommand false");
    window.keys(&["stale keys", "Enter"]);
    assert_eq!(world.janus("send a kept"), "queued: reconnecting");
    assert_eq!(world.tab("a")["state"], "reconnecting");
    processes::signal(relay, Signal::CONT);
    until(|| processes::is_alive(relay), |is_alive| !is_alive);
    plug_in(&world);
    assert_eq!(world.settle("a"), "idle");
    assert_eq!((heard(&world.devbox), heard(&world.laptop)), (vec!["kept".into()], vec![]));
}

#[test]
fn one_sign_in_rejoins_every_session_at_the_address() {
    let world = World::remote();
    for label in ["a", "b"] {
        world.janus(&format!("agent {label} on devbox-locked"));
        world.wait_text(label, "passphrase");
        world.janus(&format!("keys {label} open-sesame Enter"));
        world.wait_for(label, "idle");
    }
    let pids = ["a", "b"].map(|label| world.pid(label));
    world.signal(&world.laptop, "/usr/bin/ssh", Signal::KILL);
    world.wait_for("b", "waiting");
    assert_contains(world.tab("b")["reason"].as_str().unwrap(), "sign-in");
    assert_contains(world.janus("send b echo queued $((6*7))"), "queued");
    let window = world.window(100, 24, "janus attach a");
    window.wait_text("Enter passphrase");
    window.keys(&["open-sesame", "Enter"]);
    world.wait_text("b", "queued 42");
    assert_eq!((["a", "b"].map(|label| world.pid(label)), world.sign_ins()), (pids, 3));
    world.janus("close a");
    assert_eq!(world.in_tab("b", "echo still here"), "still here");
}
#[test]
fn a_refused_sign_in_is_not_tried_again_until_a_person_says_so() {
    let world = World::remote();
    use_stand_in(&world, "");
    let window = world.window(100, 24, "janus harness stand-in as a on devbox");
    window.wait_text(">");
    let working = world.laptop.read(".ssh/config");
    world.configure_ssh("Host *\n PubkeyAuthentication no");
    world.signal(&world.laptop, "/usr/bin/ssh", Signal::KILL);
    window.wait_text("Permission denied");
    assert_contains(world.tab("a")["reason"].as_str().unwrap(), "janus reconnect");
    window.keys(&["C-d", "Escape", "[I", "x"]);
    world.try_janus("wait a --for reconnecting,idle --timeout 3").failed(124);
    assert_eq!(until(|| world.refusals(), |count| *count > 0), 1);

    world.laptop.write(".ssh/config", working);
    assert_eq!(world.janus("reconnect devbox"), "Reconnected a.");
    world.janus("send a clean");
    assert_eq!(heard(&world.devbox), ["clean"]);
}
#[test]
fn the_forwarded_key_agent_follows_the_link() {
    ["workspace: {isolation: false}", "projects: {'~': {allow: {key_agent: true}}}"]
        .into_iter()
        .for_each(follow_the_key_agent);
}

fn follow_the_key_agent(settings: &str) {
    let mut world = World::remote();
    world.devbox.write(".janus/config.yaml", settings);
    world.laptop.write(
        ".ssh/config",
        world.laptop.read(".ssh/config").replace("IdentityAgent none", "ForwardAgent yes"),
    );
    let use_key_agent = |world: &mut World, name: &str| {
        world.laptop.set("SSH_AUTH_SOCK", format!("{}/{name}.socket", world.laptop.home.display()));
        world.laptop.sh(&format!("ssh-agent -a $SSH_AUTH_SOCK >/dev/null; ssh-keygen -qt ed25519 -N '' -C {name} -f ~/{name}; ssh-add -q ~/{name}"));
    };
    use_key_agent(&mut world, "first-key");
    world.open("agent a on devbox");
    assert_contains(world.in_tab("a", "ssh-add -l"), "first-key");
    unplug(&world);
    world.signal(&world.laptop, "ssh-agent", Signal::KILL);
    use_key_agent(&mut world, "second-key");
    plug_in(&world);
    assert_contains(world.in_tab("a", "ssh-add -l"), "second-key");
}
#[test]
fn when_the_linger_runs_out_the_work_is_rescued_and_the_hub_says_so_later() {
    let world = World::remote();
    world.settings("remote: {linger: 1s}");
    world.open("agent local");
    world.open("agent a on devbox");
    world.devbox.sh_in(&world.path("a", "cwd"), EVERY_KIND);
    let local = world.pid("local");
    world.signal(&world.laptop, "hub-serve", Signal::KILL);
    world.assert_nothing_left();
    assert_every_kind_rescued(&world.devbox);

    assert_contains(world.try_janus("wait a").failed(1), "remote.linger ran out");
    until(|| world.labels(), |labels| *labels == ["local"]);
    assert_contains(world.janus("list --closed"), "/heads/topic");
    assert_eq!(world.pid("local"), local);
    world.assert_nothing_left();
}

#[test]
fn a_tab_closed_while_its_link_is_down_is_cleaned_up_at_the_next_contact() {
    let world = World::remote();
    world.open("agent a on devbox");
    world.in_tab("a", "echo unsaved > note");
    unplug(&world);
    world.wait_for("a", "reconnecting");
    assert_contains(world.janus("close a"), "at the next contact");
    world.janus("restart");
    assert_contains(world.janus("list"), "close: it waits for the tab's machine");
    assert!(world.devbox.rescued().is_empty());
    plug_in(&world);
    until(|| world.labels(), Vec::is_empty);
    world.assert_nothing_left();
    assert_eq!(world.devbox.rescued_file("work", "note"), "unsaved");
    until(|| world.janus("list --closed"), |closed| closed.contains("/work"));
}

#[test]
fn after_the_remote_reboots_its_tabs_are_offline_and_can_be_woken() {
    let world = World::remote();
    world.open("agent a on devbox");
    world.in_tab("a", "echo kept > note");
    world.janus("send a cat");
    world.janus("send a echo maybe typed");
    world.reboot(&world.devbox);
    world.wait_for("a", "offline");
    assert_contains(world.janus("queue a"), "unconfirmed: its host was lost");
    world.janus("wake a");
    assert_eq!(world.in_tab("a", "cat note"), "kept");
    assert_lacks(world.janus("screen a"), "maybe typed");
    world.janus("close a");
    world.assert_nothing_left();
}

#[test]
fn a_clone_past_its_linger_is_swept_but_never_a_live_or_a_young_one() {
    let world = World::remote();
    for label in ["dead", "young", "live"] {
        world.open(&format!("agent {label} on devbox"));
        world.in_tab(label, &format!("touch {label}"));
    }
    let keeper_of = |label| {
        let mut ancestors =
            std::iter::successors(Some(world.pid(label)), |&pid| Some(processes::parent(pid)));
        ancestors.find(|&pid| processes::read(pid, "cmdline").contains("keeper-serve")).unwrap()
    };
    let doomed = ["dead", "young"].map(keeper_of).map(|keeper| [processes::parent(keeper), keeper]);
    world.janus("stop --local");
    processes::kill(doomed.as_flattened());
    until(|| world.processes(&world.devbox, "remote-serve"), Vec::is_empty);
    until(
        || on_devbox(&world, "hosts list"),
        |listing| listing.matches("dead ").count() == 2 && listing.contains("lingering"),
    );
    world
        .devbox
        .sh("touch -d '8 days ago' .janus/workspaces/dead-*.json .janus/workspaces/live-*.json");

    // Another laptop's launch is what starts a host there.
    world
        .laptop
        .sh("export JANUS_HOME=~/other; janus agent x on devbox; janus wait x; janus close x");
    until(|| world.devbox.rescued(), |rescued| *rescued == ["work"]);
    assert_eq!(world.devbox.rescued_file("work", "dead"), "");
    until(
        || world.devbox.sh("ls .janus/workspaces | sed -n 's/-.*json//p'"),
        |left| left == "live\nyoung",
    );
}

#[test]
fn hosts_shows_and_ends_what_an_absent_laptop_left() {
    let world = World::remote();
    world.open("agent a on devbox");
    world.open("agent b beside a");
    world.in_tab("a", "echo unsaved > note");
    assert_contains(on_devbox(&world, "hosts list"), "connected");
    assert_eq!(world.in_tab("a", "echo undisturbed"), "undisturbed");
    world.janus("stop --local");
    let listing =
        until(|| on_devbox(&world, "hosts list --json"), |listing| listing.contains("lingering"));
    let session = &serde_json::from_str::<serde_json::Value>(&listing).unwrap()[0];
    assert!(
        session["tabs"] == 2 && session["seconds_left"].as_u64().unwrap() > 6 * 24 * 3600,
        "{session}"
    );

    assert_contains(
        on_devbox(&world, &format!("hosts stop {}", session["id"].as_str().unwrap())),
        "refs/janus/rescue/a-",
    );
    world.assert_nothing_left();
    assert_contains(world.try_janus("wait b").failed(1), "someone stopped it there");
}

/// This goes as far as it can without systemd.
#[test]
fn a_machine_that_kills_processes_at_logout_is_warned_of() {
    let mut world = World::remote();
    world.set_on_devbox("XDG_SESSION_ID", "7");
    for (kills, is_warned) in [("false", false), ("true", true)] {
        world.devbox.install_script(
            "busctl",
            &format!("case $5 in KillUserProcesses) echo b {kills};; *) echo as 0;; esac"),
        );
        assert_eq!(
            world.tab(&world.open("agent on devbox"))["notices"].to_string().contains("logout: "),
            is_warned
        );
    }
}

#[test]
fn a_dead_control_master_does_not_block_reconnecting() {
    let world = World::remote();
    world.configure_ssh(&format!("Host devbox\n ControlPath {}/master", world.root().display()));
    world.laptop.sh("ssh -MNf devbox > /dev/null 2>&1");
    world.open("agent a on devbox");
    assert_eq!(world.sign_ins(), 1);
    let master = world.laptop.sh("ssh -O check devbox 2>&1 | tr -dc 0-9").parse().unwrap();
    processes::signal(master, Signal::STOP);
    world.signal(&world.laptop, "remote-serve", Signal::KILL);
    world.wait_for("a", "reconnecting");
    until(|| world.try_janus("reconnect").code, |code| *code == Some(0));
    assert_eq!((world.in_tab("a", "echo back"), world.sign_ins()), ("back".into(), 2));
}

#[test]
fn a_reconnect_with_no_environment_does_not_spoil_later_tries() {
    let world = World::remote();
    world.open("agent a on devbox");
    unplug(&world);
    world.wait_for("a", "reconnecting");
    crate::dashboard::browse(&world, "reconnect-now");

    let config = world.laptop.read(".ssh/config");
    world.laptop.write(".ssh/config", config.replacen("Host *\n ProxyCommand false", "", 1));
    world.wait_for("a", "idle");
}

#[test]
fn a_host_that_stands_still_does_not_hide_the_others() {
    let world = World::remote();
    world.open("agent a on devbox");
    world.signal(&world.devbox, "host-serve", Signal::STOP);
    world.open("agent b on devbox");
    let listing = on_devbox(&world, "hosts list");
    assert!(listing.contains("unresponsive") && listing.contains("connected"), "{listing}");
}
