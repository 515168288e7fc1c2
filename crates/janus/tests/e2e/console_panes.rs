//! The console's panes: splits, whom they resize, and what counts as seen.

use janus_testkit::{Window, World, assert_contains, assert_lacks, until};

use crate::agents::world_with;
use crate::console::open;

/// Presses and releases a button. Columns and rows count from 1.
pub fn click(console: &Window, button: u8, column: u16, row: u16) {
    let place = format!("\x1b[<{button};{column};{row}");
    console.send_bytes(format!("{place}M{place}m").as_bytes());
}

#[track_caller]
fn await_size(world: &World, label: &str, size: &str) {
    until(|| world.in_tab(label, "stty size"), |found| found == size);
}

#[test]
fn four_tabs_show_at_once_and_only_the_one_typed_in_is_resized() {
    let world = World::remote();
    for tab in ["a", "b on devbox", "c", "d", "e"] {
        world.open(&format!("agent {tab}"));
    }
    let size_at_launch = world.in_tab("b", "stty size");
    let console = open(&world, 160, 41);
    console.keys(&["C-]", "|", "C-]", "-", "C-]", "t", "d local", "Tab", "C-]", "-"]);
    console.wait_text("Four panes are the most");
    for label in ["a", "b", "c", "d"] {
        world.run(&["send", label, &format!("echo {label}-$((6*7)) {}", "x".repeat(90))]).ok();
        console.wait_text(&format!("{label}-42"));
    }
    await_size(&world, "a", "19 60");
    assert_eq!(world.in_tab("b", "stty size"), size_at_launch);

    console.keys(&["C-]", "2", "echo typed-$((6*7))", "Enter"]);
    world.wait_text("b", "typed-42");
    await_size(&world, "b", "19 59");
    console.keys(&["C-]", ">"]);
    await_size(&world, "b", "19 65");
    assert_eq!(world.in_tab("a", "stty size"), "19 60");

    world.janus("close d");
    await_size(&world, "b", "39 65");
    console.keys(&["C-]", "q", "C-]", "Tab"]);
    assert_lacks(console.wait_text("a · typing"), "typed-42");
    await_size(&world, "a", "19 120");
}

#[test]
fn the_mouse_opens_resizes_focuses_and_closes_panes() {
    let world = World::local();
    world.open("agent a");
    world.open("agent b");
    world.run(&["send", "b", "seq -f row-%g 100"]).ok();
    let console = open(&world, 120, 30);
    click(&console, 2, 5, 5);
    console.wait_text("row-100");
    console.send_bytes(&b"\x1b[<64;100;9M".repeat(10));
    assert_contains(console.wait_text("row-50"), "a · typing");

    console.send_bytes(b"\x1b[<0;76;9M\x1b[<32;70;9M\x1b[<32;61;9M\x1b[<0;61;9m");
    await_size(&world, "a", "28 30");
    click(&console, 0, 100, 9);
    await_size(&world, "b", "28 59");
    click(&console, 0, 59, 1);
    await_size(&world, "b", "29 90");
    assert_eq!(world.labels(), ["a", "b"]);
}

#[test]
fn a_watched_pane_is_not_seen_and_still_calls_the_person() {
    let world = World::remote();
    world.settings(
        "harnesses: {stand-in: {command: [stand-in]}}\nnotify: {command: [sh, -c, 'cat >> calls']}\n",
    );
    world.open("harness stand-in as a");
    world.open("harness stand-in as b on devbox");
    let console = open(&world, 120, 30);
    // Both panes have had the focus, and a has it now.
    console.keys(&["C-]", "|", "C-]", "Tab", "C-]", "Tab", "ask 1", "Enter"]);
    world.wait_for("a", "waiting");
    world.janus("send b ask 1");

    let calls = until(|| world.laptop.read("calls"), |calls| calls.contains("b needs you"));
    assert_lacks(calls, "a needs you");
    assert_eq!(["a", "b"].map(|label| world.tab(label)["unread"] == true), [false, true]);
    console.keys(&["C-]", "Tab"]);
    until(|| world.tab("b")["unread"].clone(), |unread| *unread == false);
    until(|| world.laptop.read("calls"), |calls| calls.contains("a needs you"));
}

#[test]
fn what_is_typed_while_scrolled_back_reaches_the_program() {
    let world = World::local();
    world.open("agent a");
    world.run(&["send", "a", "seq -f row-%g 100; sed s/^/heard:/"]).ok();
    let console = open(&world, 80, 24);
    for line in ["quick now", "/help"] {
        console.wait_text("row-100");
        console.keys(&["PPage"]);
        console.wait_text("row-70");
        console.keys(&[line, "Enter"]);
        console.wait_text(&format!("heard:{line}"));
    }
    console.keys(&["C-]", "PPage", "no search", "Enter"]);
    console.wait_text("heard:no search");
}

#[test]
fn a_search_finds_a_reply_that_has_left_the_screen() {
    let (world, _model) = world_with("claude");
    world.open("harness claude as a on devbox");
    let console = open(&world, 100, 24);
    // The list would show the reply's first words.
    console.keys(&["C-]", "z"]);
    let reply = format!(r"say the heron\n{}last words", r"\nfiller\n".repeat(40));
    world.run(&["send", "a", &reply]).ok();
    until(|| crate::agents::texts(&world, "a", "reply"), |replies| replies.len() == 1);
    until(|| console.text(), |text| text.contains("last words") && !text.contains("heron"));

    console.keys(&["C-]", "/", "heron", "Enter"]);
    assert_contains(console.wait_text("Transcript "), "the heron");
    console.keys(&["q"]);
    assert_lacks(console.wait_text("a · typing"), "heron");
}
