//! `attach`, judged by tmux.

use janus_testkit::processes::{self, Signal};
use janus_testkit::{Window, World, assert_contains, assert_lacks, until};

#[track_caller]
fn assert_same_picture(one: &Window, other: &Window) {
    until(|| (one.picture(), other.picture()), |(one, other)| one == other);
}

#[test]
pub fn vim_and_less_look_and_act_as_they_do_outside() {
    let world = World::remote();
    let text: String = (0..200)
        .map(|number| format!("fn line_{number}() {{ \"é漢字\" }} // {}\n", "x".repeat(number)))
        .collect();
    let file =
        world.laptop.write("../sample.rs", text).canonicalize().unwrap().display().to_string();
    world
        .devbox
        .append(".janus/config.yaml", &format!("projects: {{'~': {{allow: {{read: [{file}]}}}}}}"));
    let programs = [
        (
            "vim",
            format!("vim -n -i NONE -u DEFAULTS --cmd 'set bg=dark' -R {file}"),
            ["50G", "C-d", ":vsplit", "Enter", "Down", "Down"],
        ),
        (
            "less",
            format!("less -N -Pat-the-prompt {file}"),
            ["Space", "/line_7", "Enter", "Up", "Up", "n"],
        ),
    ];
    for (name, command, keys) in programs {
        world.settings(&format!("harnesses:\n  {name}: {{command: [sh, -c, \"{command}\"]}}\n"));
        let direct = world.window(90, 25, &command);
        let through = world.window(90, 25, &format!("janus harness {name} on devbox"));
        for window in [&direct, &through] {
            window.wait_text("line_9");
            window.keys(&keys);
        }
        until(|| direct.text(), |text| !text.contains("line_1()"));
        assert_same_picture(&direct, &through);
        assert_same_picture(&direct, &world.window(90, 25, &format!("janus attach {name} --view")));
    }
}

#[test]
fn htop_draws_and_takes_function_keys_and_a_late_viewer_sees_the_same() {
    let world = World::local();
    world.settings("harnesses:\n  htop: {command: [htop, --delay=100, --readonly, --pid=1]}\n");
    let first = world.window(100, 30, "janus harness htop");
    first.wait_text("Load average");
    first.keys(&["F1"]);
    first.wait_text("CPU usage bar");
    let direct = world.window(100, 30, "htop --readonly --pid=1");
    direct.wait_text("Load average");
    direct.keys(&["F1"]);
    // Either screen may still be half drawn, so both are read each time.
    until(|| (direct.text(), first.text()), |(expected, seen)| expected == seen);
    assert_same_picture(&first, &world.window(100, 30, "janus attach htop"));
    first.keys(&["q"]);
    first.wait_text("Load average");
    first.keys(&["F10"]);
    first.wait_text("exited with status 0");
}

#[test]
fn a_late_viewer_has_the_scrollback_and_the_screen_behind_the_alternate_one() {
    let world = World::remote();
    let early = world.window(80, 24, "janus agent a on devbox");
    early.wait_text("$");
    world.run(&["send", "a", r"clear; seq -f $'\e[32mrow %g\e[0m' 300; less README.md"]).ok();
    early.wait_text("(END)");
    let late = world.window(80, 24, "janus attach a");
    assert_same_picture(&early, &late);
    late.keys(&["q"]);
    early.wait_text("row 300");
    assert_same_picture(&early, &late);
    let rows = |window: &Window| {
        window
            .history()
            .lines()
            .filter(|line| line.starts_with("row"))
            .map(String::from)
            .collect::<Vec<_>>()
    };
    assert_eq!((rows(&late).len(), rows(&late)), (300, rows(&early)));
}

#[test]
fn leaving_restores_the_terminal_and_the_tab_runs_on() {
    let world = World::local();
    let window =
        world.window(80, 24, "echo earlier text; stty -g > before; janus agent a; stty -g > after");
    window.wait_text("$");
    world
        .run(&["send", "a", r"printf '\e[?1049h\e[?1000h\e[?25l\e[?1h\e[3;9rfull %s' screen; cat"])
        .ok();
    window.wait_text("full screen");
    let modes = || {
        window.format("#{alternate_on}#{mouse_any_flag}#{cursor_flag}#{keypad_cursor_flag} #{scroll_region_lower}")
    };
    assert_eq!(modes(), "1101 8");
    window.keys(&["C-]", "d"]);
    assert_contains(window.wait_text("[exit 0]"), "a keeps running");
    assert_eq!(modes(), "0010 23");
    assert_eq!(world.laptop.read("proj/before"), world.laptop.read("proj/after"));
    assert_contains(window.history(), "earlier text");
    assert_eq!(world.tab("a")["state"], "working");
}

#[test]
pub fn only_a_typing_viewer_types_and_sets_the_size() {
    let world = World::local();
    let desk = world.window(160, 40, "janus agent a");
    desk.wait_text("$");
    let phone = world.window(50, 30, "janus attach a --view");
    phone.wait_text("$");
    phone.keys(&["echo intruder", "Enter", "C-]", "d"]);
    phone.wait_text("[exit 0]");
    assert_eq!(world.in_tab("a", "stty size"), "40 160");
    assert_lacks(world.janus("screen a"), "intruder");

    let typist = world.window(50, 30, "janus attach a");
    until(|| world.in_tab("a", "stty size"), |size| size == "30 50");
    typist.tmux(&["resize-window", "-x", "60", "-y", "20"]);
    until(|| world.in_tab("a", "stty size"), |size| size == "20 60");
    typist.keys(&["C-]", "d"]);
    until(|| world.in_tab("a", "stty size"), |size| size == "40 160");
}

#[test]
pub fn a_large_paste_arrives_whole() {
    let world = World::remote();
    let window = world.window(80, 24, "janus agent a on devbox");
    window.wait_text("$");
    let text: String = (0..100_000).map(|number| format!("{number:09} ")).collect();
    world
        .run(&["send", "a", "stty raw -echo; printf 'go%s' .; head -c 1000000 > got; stty sane"])
        .ok();
    window.wait_text("go.");
    window.tmux(&[
        "load-buffer",
        world.laptop.write("paste", &text).to_str().unwrap(),
        ";",
        "paste-buffer",
    ]);
    world.settle("a");
    assert!(world.devbox.read(world.path("a", "cwd").join("got")) == text);
}

/// Each flood, and each typist that comes or goes, moves the terminal to the host's other lane.
#[test]
fn keys_and_output_stay_whole_as_typists_and_floods_come_and_go() {
    crate::on_each_machine(|world, place, _| {
        world.open(&format!("agent a {place}"));
        let mut expected = Vec::new();
        for round in 1..=3 {
            let window = world.window(80, 24, "janus attach a");
            window.wait_text("$");
            let numbers = round * 100_000..(round + 1) * 100_000;
            let flood =
                format!("seq {} {}; echo round $(({round}))", numbers.start, numbers.end - 1);
            window.keys(&[&flood, "Enter"]);
            window.wait_text(&format!("round {round}"));
            assert_contains(
                world.janus("screen a --history"),
                &format!("{}\n", numbers.end - 5000),
            );
            window.keys(&["C-]", "d"]);
            window.wait_text("keeps running");
            expected.push(numbers.map(|number| format!("{number}\r\n")).collect::<String>());
        }
        let recording = world.path("a", "recording");
        let copies = |flood: &String| world.recorded(&recording).matches(flood).count();
        until(|| expected.iter().map(copies).collect::<Vec<_>>(), |copies| *copies == [1; 3]);
    });
}
#[test]
fn a_stalled_viewer_holds_nothing_up_and_catches_up() {
    let world = World::local();
    world.settings("recording: {tab_limit: 1MB}");
    let stalled = world.window(120, 40, "janus agent a");
    stalled.wait_text("$");
    let lively = world.window(120, 40, "janus attach a --view");
    world.signal(&world.laptop, "janus agent a ", Signal::STOP);
    world
        .run(&["send", "a", "yes $(seq -s, 30) | head -c 200000000; echo; echo finished $((6*7))"])
        .ok();
    world.open("agent b");
    assert_eq!(world.in_tab("b", "echo unhindered"), "unhindered");
    world.settle("a");
    lively.wait_text("finished 42");
    for daemon in world.processes(&world.laptop, "-serve") {
        let held = processes::memory(daemon.pid, "status", "RssAnon");
        assert!(held < 100_000_000, "{} keeps {held} bytes for the stalled viewer", daemon.command);
    }
    world.signal(&world.laptop, "janus agent a ", Signal::CONT);
    assert_same_picture(&stalled, &lively);
}
