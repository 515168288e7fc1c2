//! What a workspace costs beside a git worktree, and what a move costs beside a wake.

use std::time::{Duration, Instant};

use janus_testkit::{LinkShape, Random, World, until};

use crate::median;

const ROUNDS: usize = 3;
const FILES: usize = 20_000;
const HISTORY_MEGABYTES: usize = 1100;

pub fn run(is_large: bool) {
    let mut world = World::remote();
    let _model = world.use_agent("claude");
    if is_large {
        write_large_project(&world);
    }
    world.laptop.sh("echo edited > README.md; echo new > new");
    world.open("agent keeps-the-hub");
    for milliseconds in [0, 150] {
        if milliseconds > 0 {
            world.throttle(LinkShape {
                round_trip: Duration::from_millis(milliseconds),
                ..LinkShape::default()
            });
        }
        println!("\n| Median of {ROUNDS}, round trip {milliseconds} ms | Seconds |\n|---|---|");
        launches(&world);
        moves(&world);
    }
}

fn write_large_project(world: &World) {
    let mut random = Random::new(1);
    for index in 0..FILES {
        world.laptop.write(format!("proj/src/{}/{index}.txt", index % 200), random.lines(30));
    }
    world.laptop.sh(&format!(
        "head -c {HISTORY_MEGABYTES}M /dev/urandom | split -b 50M - old-
        git -c core.compression=0 -c core.bigFileThreshold=1 -c gc.auto=0 add old-*; git -c gc.auto=0 commit -qm Old
        rm old-*; git -c core.bigFileThreshold=1 add -A; git -c gc.auto=0 commit -qm Files
        git update-ref refs/remotes/origin/main HEAD; ln .git/objects/pack/* {}/.git/objects/pack/
        cp -rn .git/objects/?? {0}/.git/objects/",
        world.devbox.home.display()
    ));
    let head = world.laptop.sh("git rev-parse HEAD");
    world
        .devbox
        .sh(&format!("git update-ref refs/remotes/origin/main {head}; git reset -q --hard {head}"));
}

/// The disk is quiet when each measurement begins.
fn seconds(world: &World, act: impl FnOnce()) -> f64 {
    world.laptop.sh("sync");
    let start = Instant::now();
    act();
    start.elapsed().as_secs_f64()
}

fn print<const COUNT: usize>(names: [&str; COUNT], round: impl Fn() -> [f64; COUNT]) {
    let rounds = [(); ROUNDS].map(|()| round());
    for (place, name) in names.iter().enumerate() {
        println!("| {name} | {:.2} |", median(rounds.map(|figures| figures[place])));
    }
}

fn launches(world: &World) {
    // `du` counts a file that has several names under the first.
    let megabytes = |folder: &str| {
        let kilobytes = world.devbox.sh(&format!("du -sk .git {folder} | tail -1 | cut -f1"));
        kilobytes.parse::<f64>().unwrap() / 1e3
    };
    let launch = |option: &str| {
        let taken = seconds(world, || {
            world.janus(&format!("agent a on devbox{option}"));
            world.wait_text("a", "$");
        });
        let size = megabytes(".janus/workspaces");
        world.janus("close --discard a");
        (taken, size)
    };
    let names =
        ["`git worktree add` over ssh", "Its MB", "Launch", "Its MB", "Launch with `--here`"];
    print(names, || {
        let add = || drop(world.laptop.sh("ssh devbox git worktree add -q --detach .tree"));
        let (worktree, size) = (seconds(world, add), megabytes(".tree"));
        world.devbox.sh("git worktree remove .tree");
        let (plain, here) = (launch(""), launch(" --here"));
        [worktree, size, plain.0, plain.1, here.0]
    });
}

fn moves(world: &World) {
    world.open("harness claude as a on devbox --here");
    world.janus("send a say hello");
    world.settle("a");
    let until_idle = |line: &str, label: &str| {
        // An earlier workspace is deleted in the background.
        let count = || {
            world.laptop.sh("ls -d ~/.janus/workspaces/*.janus ../../devbox/.janus/workspaces/*.janus 2>/dev/null | wc -l")
        };
        until(count, |count| count == "1" || count == "0");
        seconds(world, || {
            world.janus(line);
            world.wait_for(label, "idle");
        })
    };
    let names =
        ["Wake Claude Code", "Move it here", "Move it back", "Fork it", "Reopen the fork", "Push"];
    print(names, || {
        world.janus("sleep a");
        let (wake, here) = (until_idle("wake a", "a"), until_idle("move a here", "a"));
        let (back, fork) = (until_idle("move a on devbox", "a"), until_idle("fork a as b", "b"));
        world.janus("close b");
        let reopen = until_idle("reopen b", "b");
        world.janus("close --discard b");
        world.laptop.sh("git -c gc.auto=0 commit -q --allow-empty -m More");
        [wake, here, back, fork, reopen, until_idle("push a", "a")]
    });
    world.janus("close --discard a");
}
