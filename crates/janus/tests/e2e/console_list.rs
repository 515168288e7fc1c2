//! What the console says of its tabs: the list, the picker, notices and the prompt.

use janus_testkit::processes::Signal;
use janus_testkit::{Window, World, assert_contains, assert_lacks, until};

use crate::agents::world_with;
use crate::console::{command, open};
use crate::console_panes::click;

/// Waits for a row that has all of these.
#[track_caller]
fn await_row(console: &Window, parts: &[&str]) -> String {
    let has_all = |row: &str| parts.iter().all(|part| row.contains(part));
    until(|| console.text(), |text| text.lines().any(has_all))
}

#[test]
fn a_row_says_how_its_agent_is_doing_and_the_picker_finds_it() {
    let (world, _model) = world_with("codex");
    world.open("agent shell");
    world.janus("harness codex as good on devbox");
    world.open("harness codex as bad");
    world.wait_for("good", "idle");
    let console = open(&world, 160, 30);
    let workspace = world.path("good", "cwd").display().to_string();
    world.devbox.sh(&format!("cd {workspace}; git checkout -qb heron; seq 3 > new"));
    world.janus("send good say All tests pass.");
    world.janus("send bad fail");

    console.wait_text("✓ good devbox");
    console.wait_text("finished: All tests pass.");
    await_row(&console, &["heron", "+3 -0", "%"]);
    assert_eq!(console.wait_text("✗ bad").matches("5h limit").count(), 1);
    console.keys(&["C-]", "l"]);
    await_row(
        &console,
        &["✓ good", "finished", "devbox", "heron", "+3 -0", "%", "All tests pass."],
    );

    console.keys(&["C-]", "t"]);
    for (query, found, other) in [
        ("failed", "✗ bad", "good"),
        ("heron", "✓ good", "bad"),
        ("local fail", "✗ bad", "good"),
        ("TESTS devbox", "✓ good", "bad"),
    ] {
        console.keys(&["C-u", query]);
        let text = console.wait_text(&format!("Find: {query}"));
        assert_contains(&text, found);
        assert_lacks(&text, other);
    }
    assert_eq!(world.tab("good")["verdict"], "finished");
    console.keys(&["Enter"]);
    await_row(&console, &["○ good", "idle"]);
}

#[test]
fn a_narrow_window_gives_the_tab_its_whole_width() {
    let world = World::local();
    world.open("agent first");
    world.open("agent second");
    let console = open(&world, 50, 20);
    console.wait_text("≡ 1○ first  2○");
    until(|| world.in_tab("first", "stty size"), |size| size == "18 50");
    click(&console, 0, 14, 1);
    console.wait_text("2○ second");
    click(&console, 0, 2, 1);
    console.wait_text("Find: ");
    click(&console, 0, 8, 2);
    console.wait_text("1○ first");

    console.keys(&["C-]", "-"]);
    console.wait_text("second watching");
    let size = format!("stty size -F {}", console.format("#{pane_tty}"));
    for (columns, rows) in [("1", "1"), ("9", "3"), ("80", "6"), ("100", "30")] {
        console.tmux(&["resize-window", "-x", columns, "-y", rows]);
        until(|| world.laptop.sh(&size), |size| *size == format!("{rows} {columns}"));
        console.keys(&["C-]", "t", "C-c", "C-]", "?", "q"]);
    }
    await_row(&console, &["1 ○ first", "first typing"]);
}

#[test]
fn a_tab_is_kept_through_a_rename_and_not_mistaken_for_one_that_takes_its_label() {
    let world = World::local();
    world.open("agent a");
    let console = open(&world, 100, 24);
    console.keys(&["C-]", "v"]);
    command(&console, "rename b");
    console.wait_text("b · view only");

    console.keys(&["C-]", "k"]);
    console.wait_text("Close b");
    world.janus("rename b c");
    world.open("agent b");
    console.wait_text("Close c");
    console.keys(&["y"]);
    console.wait_text("b · typing");
    assert_eq!(world.labels(), ["b"]);
}

#[test]
fn a_notice_shows_once_and_a_warning_is_marked_until_it_is_dismissed() {
    let world = World::remote();
    world.laptop.sh("git commit -q --allow-empty -m ahead");
    world.janus("agent a on devbox");
    world.janus("agent b");
    let console = open(&world, 140, 24);
    assert_contains(console.wait_text("Ctrl+] e reads: ! commit: "), "a ! devbox");
    console.keys(&["C-]", "e"]);
    console.wait_text("github token: none configured");
    console.keys(&["q"]);
    console.wait_text("Ctrl+] e reads a warning");
    assert_lacks(world.janus("list"), "github token");

    command(&console, "notices");
    console.wait_text("WEIGHT");
    console.keys(&["C-]", "E"]);
    assert_lacks(console.wait_text("a devbox"), "warning");
    assert_eq!(world.json("notices a").len(), 0);
}

#[test]
fn the_prompt_runs_newer_commands_and_forgets_lines_that_may_hold_a_secret() {
    let world = World::local();
    world.open("agent a");
    let console = open(&world, 160, 24);
    for (line, result) in [
        ("notifications test", "No channel is set up"),
        ("dismiss a nothing", "has no such notice"),
        ("search heron", "None."),
        ("keys a hunter2", "$ hunter2"),
    ] {
        command(&console, line);
        console.wait_text(result);
    }
    console.keys(&["C-]", ":", "Up"]);
    console.wait_text(":search heron");
}

#[test]
fn nothing_is_claimed_of_tabs_that_are_out_of_reach() {
    let world = World::remote();
    crate::use_stand_in(&world, "");
    world.open("agent near");
    world.open("harness stand-in as far on devbox");
    world.janus("send far ask 1");
    world.wait_for("far", "waiting");
    let console = open(&world, 120, 24);
    world.while_devbox_is_down(|| {
        world.signal(&world.laptop, "/usr/bin/ssh", Signal::KILL);
        assert_contains(console.wait_text("◇ far"), "1 waiting");
        console.keys(&["C-]", "j", "C-]", "y"]);
        console.wait_text("far is out of reach");
        world.janus("stop --local");
        assert_lacks(console.wait_text("? near"), "idle");
    });
}
