//! A slow rescue shows its progress in all three interfaces.

use janus_testkit::{World, assert_contains, assert_lacks, until};

use crate::dashboard::browse;

const STEP: &str = "reading files";
const GATE: &str = ".rescue-gate";

/// Opens tab `a` with some work on the devbox, where `git add` then waits until `release`.
fn world_with_a_held_rescue() -> World {
    let world = World::remote();
    // Git runs confined, so the gate is in the workspace, where git is sure to see it.
    let script = format!(
        r#"case " $* " in *" add "*) while [ -e {GATE} ]; do sleep 0.05; done ;; esac
        exec /usr/bin/git "$@""#
    );
    world.devbox.install_script("git", &script);
    world.open("agent a on devbox");
    world.in_tab("a", &format!("echo work > notes.txt; touch {GATE}"));
    world
}

fn release(world: &World) {
    world.devbox.sh(&format!("rm .janus/workspaces/*/{GATE}"));
}

fn shows_progress_and_erases_it(command: &str) {
    let world = world_with_a_held_rescue();
    let window = world.window(100, 30, &format!("janus {command}; cat"));
    window.wait_text(&format!("a: {STEP}"));

    release(&world);

    let screen = window.wait_text("Closed a.");
    assert!(screen.starts_with("Closed a.\n"), "{screen}");
    assert_lacks(screen, STEP);
}

#[test]
fn close_shows_progress_and_erases_it() {
    shows_progress_and_erases_it("close a");
}

#[test]
fn connection_close_shows_the_progress_of_its_tabs() {
    shows_progress_and_erases_it("connection close ssh:devbox");
}

#[test]
fn the_list_shows_progress_and_a_redirected_command_does_not() {
    let world = world_with_a_held_rescue();
    let window = world.window(100, 30, "janus close a 2> ~/errors; cat");
    until(|| world.janus("list"), |list| list.contains(STEP));
    assert_eq!(world.tab("a")["progress"]["step"], "reading");

    release(&world);

    window.wait_text("Closed a.");
    assert_eq!(world.laptop.read("errors"), "");
}

#[test]
fn the_console_shows_progress_and_goes_on_working() {
    let world = world_with_a_held_rescue();
    world.open("agent b");
    let console = world.window(120, 30, "janus term");
    console.wait_text("Ctrl+] ?");
    console.keys(&["C-]", ":", "close a", "Enter"]);
    console.wait_text(STEP);

    console.keys(&["C-]", "2", "echo still $((6 * 7))", "Enter"]);
    assert_contains(console.wait_text("still 42"), STEP);

    release(&world);
    assert_lacks(console.wait_text("Closed a."), STEP);
}

#[test]
fn the_dashboard_shows_progress_on_a_desktop_and_a_phone() {
    browse(&world_with_a_held_rescue(), "progress");
}

#[test]
fn a_rescues_fetch_shows_gits_own_progress() {
    let world = World::remote();
    world.open("agent a on devbox");
    world.in_tab("a", "echo work > notes.txt");
    world.janus("close a");
    let screen = world.window(100, 30, "janus rescue fetch a; cat").wait_text("Fetched into");
    assert_contains(screen, "Unpacking objects");
}
