//! Replacing a host, adopting its tabs, and using another machine's hub.

use std::time::{Duration, Instant};

use janus_testkit::processes::{self, Signal};
use janus_testkit::{LinkShape, World, built};

use crate::server::{Peer, Place, Server, Style, kept_bytes};
use crate::{median, milliseconds_since};

const ROUNDS: usize = 5;

fn time(act: impl FnOnce()) -> f64 {
    let start = Instant::now();
    act();
    milliseconds_since(start)
}

/// Returns the longest time between two pieces of output in the recording after this many lines.
fn longest_pause(world: &World, label: &str, from: usize) -> (f64, usize) {
    let cast = world.laptop.read(world.path(label, "recording"));
    let events =
        cast.lines().filter_map(|line| serde_json::from_str::<(f64, String, String)>(line).ok());
    let times: Vec<_> = events.map(|(time, ..)| time).collect();
    let pauses = times[from..].windows(2).map(|pair| (pair[1] - pair[0]) * 1e3);
    (pauses.fold(0.0, f64::max), times.len() - 1)
}

fn replace(place: Place, name: &str, tabs: usize) {
    let server = Server::start(Peer::Janus, place);
    let (world, log) = (&server.world, server.log(Style::Plain, |_, lines| lines == 10_000));
    let machine = if place == Place::Local { &world.laptop } else { &world.devbox };
    let script = match place {
        Place::Local => log,
        _ => "seq -f 'line %080g' 10000".into(),
    };
    let full = ["sh", "-c", &format!("{script}; echo the end; exec cat")];
    let opened: Vec<_> = (2..tabs).map(|_| server.open(&full)).collect();
    opened.iter().for_each(|label| world.wait_text(label, "the end"));
    let ticker = server.open(&["sh", "-c", "while echo tick; do sleep 0.01; done"]);
    std::thread::sleep(Duration::from_secs(5));
    let keeper = world.processes(machine, "keeper-serve")[0].pid;
    let private = processes::memory(keeper, "smaps_rollup", "Private_Dirty") >> 10;
    let journals = kept_bytes(keeper) as f64 / f64::from(1 << 20);

    let mut seen = longest_pause(world, &ticker, 0).1;
    let upgrades = [(); ROUNDS].map(|()| {
        // Each copy is another installation.
        machine.sh(&format!("cd ~/.tools; cp {} new; mv new janus", built("janus").display()));
        let whole = time(|| drop(world.janus("restart")));
        std::thread::sleep(Duration::from_secs(1));
        let pause;
        (pause, seen) = longest_pause(world, &ticker, seen);
        [pause, whole]
    });
    let crashes = [(); ROUNDS].map(|()| {
        std::thread::sleep(Duration::from_secs(1));
        let host = world.processes(machine, "host-serve")[0].pid;
        time(|| {
            processes::signal(host, Signal::KILL);
            while world.try_janus(&format!("keys {ticker} x")).code != Some(0) {
                std::thread::sleep(Duration::from_millis(10));
            }
        })
    });
    let [pause, whole] = [0, 1].map(|part| median(upgrades.map(|round| round[part])));
    println!(
        "| {tabs}, {name} | {:.0} | {pause:.0} | {whole:.0} | {private} | {journals:.1} |",
        median(crashes)
    );
}

fn visit() {
    let world = World::remote();
    world.throttle(LinkShape { round_trip: Duration::from_millis(150), ..LinkShape::default() });
    world.open("agent a on devbox");
    (1..10).for_each(|_| drop(world.open("agent beside a")));
    let other = world.another_laptop();
    let row = |name: &str, figure: f64| println!("| {name} | {figure:.0} |");
    println!("\n| At 150 ms, with 10 tabs | ms |\n|---|---|");
    row("`adopt on`, with its sign-in", time(|| drop(other.janus("adopt on devbox"))));
    row("The first `--hub` command", time(|| drop(world.janus("--hub devbox list"))));
    row("`--hub` `adopt`", time(|| drop(world.janus("--hub devbox adopt"))));
    let usual =
        |script: &str| median([(); ROUNDS].map(|()| time(|| drop(world.laptop.sh(script)))));
    row("`--hub` `list`", usual("janus --hub devbox list"));
    row("`ssh devbox janus list`", usual("ssh devbox .tools/janus list"));
    world.laptop.sh("ssh -MNf -S ~/master devbox >/dev/null 2>&1");
    row("The same through a `ControlMaster`", usual("ssh -S ~/master devbox .tools/janus list"));
}

pub fn run() {
    println!(
        "| Tabs | ms from `kill -9` until a key is taken | ms that an upgrade leaves a program unread | ms for all of `restart` | Keeper, private KiB | Journals, MiB |\n|---|---|---|---|---|---|"
    );
    for (place, name, tabs) in
        [(Place::Local, "local", 10), (Place::Local, "local", 200), (Place::Remote, "remote", 200)]
    {
        replace(place, name, tabs);
    }
    visit();
}
