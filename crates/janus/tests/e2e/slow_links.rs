//! Bulk data on a slow link neither drops it nor holds up the other tabs.

use std::process::Stdio;
use std::time::Duration;

use janus_testkit::{LinkShape, World, assert_contains, until};

use crate::{heard, use_stand_in};

const ROUND_TRIP: Duration = Duration::from_millis(50);
/// A megabyte then takes longer than either side waits on a silent link.
const RATE: Option<u64> = Some(50_000);

/// Tab `a` runs the stand-in agent, and `b` a shell beside it. The link is not slow yet.
fn two_tabs() -> World {
    let world = World::remote();
    world.throttle(LinkShape::default());
    use_stand_in(&world, "");
    world.open("harness stand-in as a on devbox");
    world.open("agent b beside a");
    world
}

/// Starts the command, and returns once the progress of tab `a` shows this step.
fn start(world: &World, words: &[&str], input: &str, step: &str) -> std::process::Child {
    let input = std::fs::File::open(world.laptop.write("input", input)).unwrap();
    let child = world.command(words).stdin(input).stdout(Stdio::piped()).spawn().unwrap();
    until(|| world.tab("a")["progress"].clone(), |progress| progress["step"] == step);
    child
}

#[test]
fn a_long_message_arrives_whole_and_ahead_of_the_next() {
    let world = two_tabs();
    world.throttle(LinkShape { round_trip: ROUND_TRIP, up: RATE, down: None });
    let long = "x".repeat(1_000_000);
    let mut sending = start(&world, &["send", "a", "-"], &long, "sending");
    assert_eq!(world.in_tab("b", "echo alive"), "alive");
    assert_eq!(world.tab("a")["progress"]["step"], "sending");

    world.janus("send a short");
    assert!(sending.wait().unwrap().success());
    world.settle("a");
    assert!(heard(&world.devbox) == [long, "short".into()]);
    assert_eq!(world.sign_ins(), 1);
}

#[test]
fn a_long_message_can_be_cleared_on_its_way() {
    let world = two_tabs();
    world.throttle(LinkShape { round_trip: ROUND_TRIP, up: RATE, down: None });
    let mut sending = start(&world, &["send", "a", "-"], &"x".repeat(1_000_000), "sending");
    world.janus("queue clear a");
    sending.wait().unwrap();

    assert_eq!(world.janus("send a short"), "delivered");
    assert_eq!(heard(&world.devbox), ["short"]);
}

#[test]
fn a_long_diff_shows_its_progress_and_keeps_the_link() {
    let world = two_tabs();
    world.devbox.sh_in(&world.path("a", "cwd"), "seq 120000 > numbers");
    world.throttle(LinkShape { round_trip: ROUND_TRIP, up: None, down: RATE });
    let diffing = start(&world, &["diff", "a"], "", "receiving");
    assert_eq!(world.in_tab("b", "echo alive"), "alive");

    let diff = String::from_utf8(diffing.wait_with_output().unwrap().stdout).unwrap();
    assert!(diff.ends_with("+120000\n"));
    assert_eq!(world.sign_ins(), 1);
}

#[test]
fn a_fetch_that_is_interrupted_ends_on_both_sides_and_can_be_repeated() {
    let world = two_tabs();
    let workspace = world.path("a", "cwd");
    let blob = world
        .devbox
        .sh_in(&workspace, "head -c 20000000 /dev/urandom > large; git hash-object large");
    world.throttle(LinkShape { round_trip: ROUND_TRIP, up: None, down: RATE });
    let mut fetching = start(&world, &["fetch", "a"], "", "receiving");
    world.signal(&world.laptop, "janus fetch", janus_testkit::processes::Signal::TERM);
    fetching.wait().unwrap();
    until(|| world.processes(&world.devbox, "pack-objects"), Vec::is_empty);
    until(|| world.tab("a")["progress"].clone(), |progress| progress.is_null());
    until(|| world.laptop.sh("find .git/objects -name 'tmp_*'"), String::is_empty);

    world.throttle(LinkShape::default());
    assert_contains(world.janus("fetch a"), "Fetched");
    assert_eq!(world.laptop.sh("git rev-parse janus/a:large"), blob);
}

#[test]
fn a_listing_that_is_larger_than_a_frame_arrives_and_keeps_the_link() {
    let world = World::remote();
    world.open("agent a on devbox");
    let folder = world.path("a", "cwd").join("many");
    std::fs::create_dir(&folder).unwrap();
    for number in 0..70_000 {
        std::fs::File::create(folder.join(format!("{number:x<250}"))).unwrap();
    }
    crate::dashboard::browse(&world, "large-folder");
    assert_eq!(world.sign_ins(), 1);
}

#[test]
fn a_fetch_that_a_close_cuts_short_says_so() {
    let world = two_tabs();
    world.janus("close b");
    world.devbox.sh_in(&world.path("a", "cwd"), "head -c 20000000 /dev/urandom > large");
    world.throttle(LinkShape { round_trip: ROUND_TRIP, up: None, down: RATE });
    std::thread::scope(|scope| {
        let fetching = scope.spawn(|| world.try_janus("fetch a").failed(1));
        until(|| world.tab("a")["progress"].clone(), |progress| progress["step"] == "receiving");
        world.janus("close a");
        assert_contains(fetching.join().unwrap(), "a was closed during the fetch");
    });
}
