//! Each everyday command, on ordinary inputs and on very large ones.

use std::time::{Duration, Instant};

use janus_testkit::{LinkShape, Random, World};
use serde_json::json;

use crate::search::fill_store;
use crate::{median, milliseconds_since};

const ROUND_TRIP: Duration = Duration::from_millis(150);
const CHANGED_FILES: usize = 100_000;
const TRANSCRIPT_BYTES: usize = 200_000_000;

/// These run in this order, again and again, so each leaves the tab as the next one needs it.
const EVERYDAY: [&str; 22] = [
    "list",
    "screen a",
    "screen a --history",
    "keys a Enter",
    "send a date > note",
    "wait a",
    "interrupt a",
    "queue a",
    "msg a hello",
    "harness transcript a",
    "search hello",
    "notices",
    "ports",
    "rename a a",
    "diff a",
    "diff a --stat",
    "fetch a",
    "push a",
    "sleep a",
    "wake a",
    "agent b beside a",
    "close b",
];

fn time(world: &World, script: &str) -> f64 {
    let start = Instant::now();
    world.laptop.sh(&format!("{{ {script}; }} > /dev/null"));
    milliseconds_since(start)
}

pub fn small() {
    let columns = [Duration::ZERO, ROUND_TRIP].map(|round_trip| {
        let world = World::remote();
        world.throttle(LinkShape { round_trip, ..LinkShape::default() });
        world.open("agent a on devbox");
        let rounds = [(); 5].map(|()| {
            EVERYDAY.map(|line| {
                let start = Instant::now();
                world.janus(line);
                if line.starts_with("agent") {
                    world.wait_for("b", "idle");
                }
                milliseconds_since(start)
            })
        });
        Vec::from_iter((0..EVERYDAY.len()).map(|index| median(rounds.map(|round| round[index]))))
    });
    println!("| Median of 5, in ms | Loopback | 150 ms |\n|---|---|---|");
    for (index, line) in EVERYDAY.iter().enumerate() {
        println!("| {line} | {:.0} | {:.0} |", columns[0][index], columns[1][index]);
    }
}

fn compare(world: &World, name: &str, janus: &str, plain: &str) {
    println!("| {name} | {:.0} | {:.0} |", time(world, janus), time(world, plain));
}

pub fn large() {
    println!("| In ms | Janus | The plain tool |\n|---|---|---|");
    many_changes();
    long_transcript();
}

/// The plain tools get a clone of their own, with the same files.
fn many_changes() {
    let world = World::remote();
    world.open("agent a on devbox");
    world.devbox.sh("git clone -q . ~/plain");
    for folder in [world.path("a", "cwd"), world.devbox.home.join("plain")] {
        for number in 0..CHANGED_FILES {
            world
                .devbox
                .write(folder.join(format!("d{}/{number}", number / 100)), format!("{number}\n"));
        }
    }
    let over_ssh = |script: &str| format!("ssh devbox 'cd ~/plain && {script}'");
    let changes =
        |option: &str| over_ssh(&format!("git add -N . && git diff {option} && git reset -q"));
    compare(
        &world,
        "`diff --stat` of 100,000 new files",
        "janus diff a --stat",
        &changes("--stat"),
    );
    compare(&world, "`diff` of them, which is cut at 2 MiB", "janus diff a || true", &changes(""));
    let commit =
        over_ssh("git add . && git -c gc.auto=0 -c user.name=a -c user.email=a commit -qm All");
    let plain = world.devbox.home.join("plain").display().to_string();
    let fetch =
        format!("{commit} && git init -q ../other && git -C ../other fetch -q devbox:{plain}");
    compare(&world, "`fetch` of them", "janus fetch a", &fetch);
    compare(
        &world,
        "`close`, which rescues them",
        "janus close a",
        &over_ssh("git repack -qd && rm -rf ../plain"),
    );
}

fn long_transcript() {
    let world = World::local();
    world.open("agent a");
    world.janus(&format!("close {}", world.open("agent gone")));
    let (id, mut random) = (world.tab("a")["id"].as_str().unwrap().to_owned(), Random::new(1));
    let entries = Vec::from_iter(
        (0..TRANSCRIPT_BYTES / 2040).map(|_| json!({"kind": "reply", "text": random.lines(120)})),
    );
    world
        .laptop
        .write("proj/all", String::from_iter(entries.iter().map(|entry| format!("{entry}\n"))));
    fill_store(&world, entries.into_iter().map(|entry| (id.as_str(), entry)));
    let copies = "WITH RECURSIVE copies (number) AS (VALUES (1) UNION SELECT number + 1 FROM copies LIMIT 10000)
        INSERT INTO tabs (id, label, record, is_cleaned_up, closed_at)
        SELECT format('%016x', number), label, record, TRUE, closed_at + number FROM tabs, copies WHERE label = 'gone'";
    let store = rusqlite::Connection::open(world.laptop.home.join(".janus/hub/store.sqlite"));
    store.unwrap().execute(copies, []).unwrap();
    compare(&world, "Starting the hub with 10,000 closed tabs", "janus list", "true");
    world.janus("search indexed");
    compare(&world, "`list --closed`", "janus list --closed", "true");
    compare(&world, "A transcript of 200 MB", "janus harness transcript a", "jq -r .text all");
    compare(
        &world,
        "Its last reply",
        "janus harness transcript a --last",
        "tail -n 1 all | jq -r .text",
    );
}
