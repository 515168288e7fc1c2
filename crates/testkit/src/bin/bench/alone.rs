//! What is measured on Janus alone.

use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

use janus_testkit::{AGENTS, World};
use serde_json::json;

use crate::server::{Peer, Place, Server};
use crate::terminal::Terminal;
use crate::{median, milliseconds_since};

const PROJECT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");
/// All the hosts share this machine, and more would leave it no time to measure anything.
const MAX_REPLAYS: usize = 50;

/// Returns once the page shows a tab. It ends with its world.
fn open_dashboard(world: &World) -> Child {
    let node = Path::new(&std::env::var("JANUS_TEST_TOOLS").unwrap()).join("bin/node");
    let mut page = world
        .laptop
        .command(node)
        .arg(format!("{PROJECT}/web/tests/stay-open.mjs"))
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    std::io::Read::read_exact(page.stdout.as_mut().unwrap(), &mut [0]).unwrap();
    page
}

/// There are recordings of these CLIs.
pub const RECORDED: [&str; 4] = ["claude", "codex", "opencode", "gemini"];

pub fn recording_of(name: &str) -> PathBuf {
    format!("{PROJECT}/crates/harness/tests/casts/{name}-turn.cast").into()
}

pub fn idle() {
    let server = Server::start(Peer::Janus, Place::Local);
    (1..50).for_each(|_| drop(server.world.open("agent")));
    let (mut page, mut console) =
        (open_dashboard(&server.world), Terminal::open(&server.world.laptop, &["janus", "term"]));
    // Long enough for the threads that served the launches to have ended.
    console.watch_for(25_000.0);
    let before = server.exact_cpu_seconds();
    console.watch_for(10_000.0);
    println!(
        "ms of CPU in 10 s with 50 idle tabs: {:.1}",
        (server.exact_cpu_seconds() - before) * 1e3
    );
    drop(server);
    page.wait().unwrap();
}

/// Each time includes what the CLI itself takes, and a `janus wait`.
pub fn status() {
    println!(
        "| Slowest of 5, in ms | Enter to working | Model's last word to idle | Dialog on the screen to waiting |\n|---|---|---|---|"
    );
    for name in AGENTS.into_iter().filter(|name| *name != "pi") {
        let mut world = World::remote();
        let model = world.use_agent(name);
        world.open(&format!("harness {name} as a on devbox"));
        let time = |act: &dyn Fn(), state| {
            let start = Instant::now();
            act();
            world.wait_for("a", state);
            milliseconds_since(start)
        };
        let mut slowest = [0.0_f64; 3];
        let dialog = match name {
            "claude" => "1. Yes",
            "codex" => "1. Yes, proceed",
            "copilot" | "qwen" => "1. Yes",
            _ => "Allow once",
        };
        for round in 0..5 {
            world.janus("keys a h o l d");
            sleep(Duration::from_millis(300));
            slowest[0] = slowest[0].max(time(&|| drop(world.janus("keys a Enter")), "working"));
            model.await_hold();
            sleep(Duration::from_millis(300));
            slowest[1] = slowest[1].max(time(&|| model.release(), "idle"));
            world.janus(&format!("send a run touch file-{round}"));
            world.wait_text("a", dialog);
            slowest[2] = slowest[2].max(time(&|| (), "waiting"));
            world.janus("answer a allow");
            world.wait_for("a", "idle");
        }
        println!("| {name} | {:.0} | {:.0} | {:.0} |", slowest[0], slowest[1], slowest[2]);
    }
}

/// Ten tabs to each ssh session. In the first sessions, one replays a real agent's recording over and
/// over.
pub fn scale(minutes: u64, sessions: usize) {
    let server = Server::start(Peer::Janus, Place::Remote);
    let world = &server.world;
    world.devbox.sh(&format!(
        "cp {PROJECT}/crates/harness/tests/casts/*-turn.cast .; git add .; git commit -qm Casts"
    ));
    let players = RECORDED.map(|name| {
        (
            format!("{name}-replay"),
            json!({"command": ["stand-in", "--replay", format!("{name}-turn.cast")]}),
        )
    });
    world.janus("close program");
    world.settings(&json!({"harnesses": serde_json::Map::from_iter(players)}).to_string());
    let add_session = |number: usize| {
        // Every five sessions have the same mix, since some recordings cost more than others.
        let replay = format!("harness {}-replay", RECORDED[number % 5 % RECORDED.len()]);
        let program = if number < MAX_REPLAYS { &replay } else { "agent" };
        let first = world.janus(&format!("{program} on devbox"));
        let shells = [(); 9].map(|()| world.janus(&format!("agent beside {first}")));
        shells.iter().for_each(|label| world.wait_for(label, "idle"));
    };
    let sample = |seconds: u64| {
        let (before, start) = (server.cpu_seconds(), Instant::now());
        let times: Vec<_> = (0..seconds / 2)
            .map(|_| {
                sleep(Duration::from_secs(2));
                let start = Instant::now();
                assert!(
                    world.laptop.command("janus").arg("list").output().unwrap().status.success()
                );
                milliseconds_since(start)
            })
            .collect();
        let cpu = (server.cpu_seconds() - before) * 1e3 / start.elapsed().as_secs_f64();
        let tabs = world.json("list").iter().filter(|tab| tab["pid"].is_number()).count();
        let (slowest, memory) = (times.iter().copied().fold(0.0, f64::max), server.mebibytes());
        println!(
            "| {tabs} | {:.1} | {slowest:.1} | {memory:.0} | {:.2} | {:.2} |",
            median(times),
            memory / tabs as f64,
            cpu / tabs as f64
        );
    };
    println!(
        "| Tabs running | `list`, median ms | Slowest | MiB | MiB a tab | CPU ms a second a tab |\n|---|---|---|---|---|---|"
    );
    (0..5).for_each(add_session);
    let mut page = open_dashboard(world);
    sample(60);
    (5..sessions).for_each(add_session);
    (0..minutes).for_each(|_| sample(60));
    drop(server);
    page.wait().unwrap();
}
