//! Each screen of the console and the dashboard, with few tabs and many, near and far.

use std::path::Path;
use std::time::Duration;

use janus_testkit::{LinkShape, Ran, World};

use crate::median;
use crate::terminal::Terminal;

/// Each has its name, the keys that open it and a word that it draws.
const OF_CONSOLE: [(&str, &str, &str); 7] = [
    ("the first tab", "", "first-42"),
    ("another tab", "\x1d2", "second-42"),
    ("a second pane", "\x1d|", "third-42"),
    ("the picker", "\x1dt", "Find:"),
    ("the list on top", "\x03\x1dl", "finished"),
    ("a search of the scrollback", "\x1d/oldest\r", "line-of-all"),
    ("the keys", "\x03\x1d?", "Jump"),
];

pub fn run() {
    println!("| Median of 3, in ms | Tabs | Round trip | |\n|---|---|---|---|");
    for (sessions, milliseconds) in [(1, 0), (1, 150), (10, 0), (10, 150)] {
        let world = world_with(sessions);
        let round_trip = Duration::from_millis(milliseconds);
        world.throttle(LinkShape { round_trip, ..LinkShape::default() });
        let row = |name: &str, figure: f64| {
            println!("| {name} | {} | {milliseconds} | {figure:.0} |", sessions * 10);
        };
        let rounds = [(); 3].map(|()| time_console(&world));
        for (place, (name, ..)) in OF_CONSOLE.iter().enumerate() {
            row(&format!("Console: {name}"), median(rounds.map(|round| round[place])));
        }
        for (name, figure) in time_dashboard(&world).lines().filter_map(|it| it.split_once('\t')) {
            row(&format!("Dashboard: {name}"), figure.parse().unwrap());
        }
    }
}

/// Each ssh session has ten shells. The first three have 2,000 lines of scrollback.
fn world_with(sessions: usize) -> World {
    let world = World::remote();
    world.throttle(LinkShape::default());
    for session in 0..sessions {
        let first = world.open(&format!("agent s{session} on devbox"));
        (1..10).for_each(|_| drop(world.open(&format!("agent beside {first}"))));
    }
    for (label, word) in world.labels().iter().zip(["first", "second", "third"]) {
        let script = format!("echo oldest line-of-$(echo all); seq 2000; echo {word}-$((6*7))");
        world.run(&["send", label, &script]).ok();
        world.wait_text(label, &format!("{word}-42"));
    }
    world.in_tab("s0", "seq -f changed-%g 500 > changed.txt");
    world.janus("msg s0 remembered words");
    world
}

fn time_console(world: &World) -> [f64; OF_CONSOLE.len()] {
    let last = world.labels().swap_remove(9);
    world.in_tab(&last, "true");
    let mut console = Terminal::open(&world.laptop, &["janus", "term"]);
    OF_CONSOLE.map(|(_, keys, word)| {
        let time = console.time(keys, word);
        console.watch_for(400.0);
        time
    })
}

/// Returns a line with a name and a figure for each screen.
fn time_dashboard(world: &World) -> String {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/../../web/tests/bench-screens.mjs");
    let node = Path::new(&std::env::var("JANUS_TEST_TOOLS").unwrap()).join("bin/node");
    Ran::of(world.laptop.command(node).arg(script), b"").ok()
}
