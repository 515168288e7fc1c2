//! `janus term`, judged by tmux.

use janus_testkit::processes::{self, Signal};
use janus_testkit::{Window, World, assert_contains, assert_lacks, until};

use crate::agents::{for_each_agent, world_with};

for_each_agent!(a_cli_is_launched_answered_and_looks_as_it_does_attached);

pub fn open(world: &World, columns: u16, rows: u16) -> Window {
    let console = world.window(columns, rows, "janus term");
    console.wait_text("Ctrl+] ?");
    console
}

pub fn command(console: &Window, line: &str) {
    console.keys(&["C-]", ":", line, "Enter"]);
}

/// The console's pane has this many columns less than its window, and one row less.
const LIST_COLUMNS: u16 = 30;

/// Each cell of a window from this column on, with its colours, and then the cursor.
fn cells(window: &Window, left: u16, rows: usize) -> Vec<String> {
    let mut screen = janus_screen::Screen::new(janus_protocol::Size::new(200, 60), 0);
    let picture = window.picture();
    let (drawn, cursor) = picture.rsplit_once('\n').unwrap();
    let drawn = drawn.lines().take(rows).map(|row| format!("{row}\x1b[0m\r\x1b[{left}P\r\n"));
    screen.feed(drawn.collect::<String>().replace("\x1b[0P", "").as_bytes());
    let (column, rest) = cursor.split_once(',').unwrap();
    let shown = rest
        .ends_with('1')
        .then(|| format!("{},{rest}", column.parse::<u16>().unwrap().wrapping_sub(left)));
    screen.rows().map(|row| String::from_utf8(row.sequences()).unwrap()).chain(shown).collect()
}

#[track_caller]
fn assert_pane_matches(console: &Window, other: &Window) {
    until(
        || (cells(console, LIST_COLUMNS, 29), cells(other, 0, 29)),
        |(pane, other)| pane == other,
    );
}

fn a_cli_is_launched_answered_and_looks_as_it_does_attached(name: &str) {
    let (world, _model) = world_with(name);
    let console = open(&world, 120, 30);
    command(&console, &format!("harness {name} as a on devbox"));
    console.wait_text("a devbox");
    world.wait_for("a", "idle");
    for (file, answer, is_made) in [("made", "y", true), ("refused", "x", false)] {
        world.janus(&format!("send a run touch {file}"));
        assert_eq!(world.settle("a"), "waiting");
        console.wait_text("    permission");
        if is_made {
            assert_pane_matches(&console, &world.window(90, 29, "janus attach a --view"));
        }
        console.keys(&["C-]", answer]);
        world.wait_for("a", "idle");
        assert_eq!(world.path("a", "cwd").join(file).exists(), is_made);
    }
    console.keys(&["say typed"]);
    world.wait_text("a", "say typed");
    // Codex and Gemini CLI take an Enter that comes faster than a person's for part of a paste.
    std::thread::sleep(std::time::Duration::from_millis(300));
    console.keys(&["Enter"]);
    until(
        || crate::agents::texts(&world, "a", "reply"),
        |replies| replies.contains(&"typed".into()),
    );
}

#[test]
fn the_pane_is_what_the_program_draws_directly() {
    let _bare = janus_testkit::bare_homes();
    let mut world = World::remote();
    let _model = world.use_agent("claude");
    let sample =
        "\x1b[31mred \x1b[1;38;5;200mbold \x1b[0;4;48;2;1;2;3mtrue\x1b[0m é漢字 e\u{301}\n"
            .repeat(100);
    let file = world.laptop.write("proj/sample", sample).display().to_string();
    world.laptop.sh("git add .; git commit -qm sample");
    let programs = [
        (
            "vim",
            format!("vim -n -i NONE -u DEFAULTS --cmd 'set bg=dark' -R {file}"),
            "bold",
            &["50G", ":vsplit", "Enter", "Down"][..],
        ),
        ("less", format!("less -R -Pprompt {file}"), "bold", &["NPage", "/true", "Enter"]),
        ("claude", "claude --permission-mode manual".into(), "for shortcuts", &["a draft, é漢"]),
    ];
    let console = open(&world, 120, 30);
    for (name, line, ready, keys) in programs {
        world
            .settings(&format!("harnesses:\n  direct-{name}: {{command: [sh, -c, \"{line}\"]}}\n"));
        let direct = world.window(
            90,
            29,
            &format!("env -u TMUX -u TERM_PROGRAM COLORTERM=truecolor {line}"),
        );
        command(&console, &format!("harness direct-{name}"));
        console.wait_text(&format!("direct-{name} · typing"));
        for window in [&direct, &console] {
            window.wait_text(ready);
            window.keys(keys);
        }
        assert_pane_matches(&console, &direct);
    }
}
#[test]
fn keys_paste_and_the_mouse_reach_the_program_as_it_asked() {
    let world = World::remote();
    world.open("agent a on devbox");
    let console = open(&world, 80, 24);
    let hear = |modes: &str, sent: &str, expected: &str| {
        let script = format!(
            r"clear; stty raw -echo; printf '{modes}ready%s' .; head -c {} > heard; printf '\ec'; stty sane",
            expected.len()
        );
        world.run(&["send", "a", &script]).ok();
        console.wait_text("ready.");
        console.send_bytes(sent.as_bytes());
        world.settle("a");
        until(|| console.text(), |text| !text.contains("ready."));
        assert_eq!(
            std::fs::read_to_string(world.path("a", "cwd").join("heard")).unwrap(),
            expected
        );
    };
    hear(r"\e[>1u", "\x1b[13;2u\x1b[93;133u\x1b[27;5;93~x", "\x1b[13;2u\x1b[27;5;93~x");
    hear(r"\e[?2004h", "\x1b[200~\x1dd\x1b[201~", "\x1b[200~\x1dd\x1b[201~");
    hear("", "\x1b[200~plain\x1b[201~", "plain");
    hear(
        r"\e[?1000h\e[?1006h",
        "\x1b[<0;30;5M\x1b[<32;31;5M\x1b[<0;31;5m",
        "\x1b[<0;6;5M\x1b[<0;7;5m",
    );
    hear(r"\e[?1000h", "\x1b[<0;25;1M\x1b[<0;25;1m", "\x1b[M !!\x1b[M#!!");
    hear(r"\e[?1049h", "\x1b[<65;30;5M\x1b[5~", "\x1b[B\x1b[B\x1b[B\x1b[5~");

    world.run(&["send", "a", r"printf '\e[?1h\e[>1ukeys%s' .; cat"]).ok();
    console.wait_text("keys.");
    until(|| console.format("#{keypad_cursor_flag}"), |flag| flag == "1");
    console.send_bytes(b"\x1b[93;5u\x1b[93;5:3u\x1b[100u");
    console.wait_text("[exit 0]");
}
#[test]
pub fn scrollback_is_searched_and_text_is_copied() {
    crate::on_each_machine(|world, place, _| {
        world.open(&format!("agent a {place}"));
        world.run(&["send", "a", "clear; seq -f 'row %g é漢字' 300"]).ok();
        let console = open(world, 80, 24);
        let clipboard = || console.tmux(&["list-buffers", "-F", "#{buffer_sample}"]);
        console.wait_text("row 300");
        console.keys(&["PPage"]);
        assert_lacks(console.wait_text("row 260"), "row 300");
        console.keys(&["C-]", "/", "row 42 ", "Enter"]);
        console.wait_text("row 42 ");
        console.keys(&["q"]);
        console.wait_text("row 300");
        console.send_bytes(b"\x1b[<64;40;5M");
        console.wait_text("row 276");
        console.send_bytes(b"\x1b[<0;29;1M\x1b[<32;27;2M\x1b[<0;27;2m\x1b[<65;40;5M");
        until(clipboard, |copied| !copied.is_empty());
        assert_eq!(console.tmux(&["show-buffer"]), "276 é漢字\nrow");
        console.wait_text("row 300");
        console.keys(&["C-]", "c"]);
        until(|| console.tmux(&["show-buffer"]), |copied| copied == &world.janus("screen a"));

        let copies =
            r"printf '\e[?1049h\e]52;c;b25jZQ==\a\e]52;c;\a\e]52;c;?\a\e[?1049lcopied%s\n' .";
        console.keys(&[copies, "Enter"]);
        console.wait_text("copied.");
        console.keys(&["C-]", "v"]);
        console.wait_text("view only");
        console.wait_text("copied.");
        assert_eq!(
            (console.tmux(&["show-buffer"]).as_str(), clipboard().lines().count()),
            ("once", 3)
        );
    });
}

#[test]
fn tabs_are_opened_switched_and_managed_by_keys() {
    let mut world = World::remote();
    world.laptop.set("DISPLAY", ":0");
    world.laptop.install_script("xdg-open", "cp \"$1\" ~/opened");
    crate::use_stand_in(&world, "");
    let console = open(&world, 80, 24);
    console.wait_text("No tabs yet");
    console.keys(&["C-]", "?"]);
    console.wait_text("Jump to the next tab that waits");
    console.keys(&["C-]", ":", "ag", "Tab"]);
    until(|| console.format("#{cursor_x}"), |column| column == "7");
    console.keys(&["far on devbox-locked", "Enter"]);
    console.wait_text("passphrase");
    console.keys(&["open-sesame", "Enter"]);
    world.wait_for("far", "idle");
    until(|| world.in_tab("far", "stty size"), |size| size == "23 56");
    console.keys(&["C-]", "z"]);
    until(|| world.in_tab("far", "stty size"), |size| size == "23 80");
    console.keys(&["C-]", "z", "C-]", "n"]);
    console.wait_text("2 ○ agent devbox");
    console.wait_text("agent · typing");
    assert_eq!(world.path("agent", "cwd"), world.path("far", "cwd"));
    console.keys(&["C-]", "k", "n", "C-]", "k"]);
    console.wait_text("Close agent");
    assert_eq!(world.labels(), ["far", "agent"]);
    console.keys(&["y"]);
    console.wait_text("far · typing");

    world.open("harness stand-in as hidden");
    console.wait_text("2 ○ hidden");
    console.tmux(&["set-hook", "-g", "alert-bell", "set -g @rang yes"]);
    world.janus("send hidden ask");
    assert_contains(console.wait_text("    permission"), "hidden *");
    until(|| console.format("#{@rang}"), |rang| rang == "yes");
    console.keys(&["C-]", "j"]);
    assert_lacks(console.wait_text("1. Yes"), "hidden *");
    console.keys(&["C-]", "y", "C-]", "1"]);
    until(|| crate::heard(&world.laptop), |heard| heard == &["ask", "answer yes"]);

    console.keys(&["C-]", "v"]);
    // The note is brief, and the answer's reply may replace it.
    let intrude = || {
        console.keys(&["intruder"]);
        console.text()
    };
    until(intrude, |text| text.contains("View only."));
    console.keys(&["C-]", "v", "C-]", "s"]);
    console.wait_text("asleep");
    console.keys(&["C-]", "w"]);
    world.wait_for("far", "idle");
    assert_lacks(world.janus("screen far"), "intruder");
    console.keys(&["C-]", "Down"]);
    console.wait_text("hidden · typing");
    console.send_bytes(b"\x1b[<0;5;1M\x1b[<0;5;1m");
    console.wait_text("far · typing");
    console.keys(&["C-]", "o"]);
    let route = format!("/tab/{}", world.tab("far")["id"].as_str().unwrap());
    until(|| world.laptop.read("opened"), |page| page.contains(&route));
    command(&console, "close typo");
    console.wait_text("No tab is called");
    command(&console, "connection list");
    console.wait_text("ssh:devbox-locked");
}
#[test]
fn it_follows_a_new_hub_and_leaves_the_terminal_as_it_was() {
    let world = World::remote();
    world.open("agent a");
    let run = "echo earlier text; stty -g > before; janus term; stty -g > after";
    // The second console runs on the far side of an ssh session.
    world.devbox.sh("janus agent a; janus wait a");
    let over_ssh = world.window(80, 24, "ssh -t devbox '. ~/.bash_profile; janus term'");
    over_ssh.wait_text("a · typing");
    over_ssh.keys(&["echo far $((6*7))", "Enter"]);
    over_ssh.wait_text("far 42");

    let consoles = || {
        let mut all = world.processes(&world.laptop, "");
        all.retain(|process| process.command == "janus term ");
        all
    };
    for is_signalled in [false, true] {
        let console = world.window(100, 30, run);
        console.wait_text("a · typing");
        world.janus("restart");
        until(
            || {
                console.keys(&[
                    "C-u",
                    &format!(r"printf '\e[?1h\e[?25lback-%s' {is_signalled}"),
                    "Enter",
                ]);
                console.text()
            },
            |text| text.contains(&format!("back-{is_signalled}")),
        );
        match is_signalled {
            true => {
                consoles().iter().for_each(|console| processes::signal(console.pid, Signal::TERM))
            }
            false => console.keys(&["C-]", "d"]),
        }
        assert_contains(console.wait_text("[exit 0]"), "earlier text");
        assert_eq!(
            console.format(
                "#{alternate_on}#{mouse_any_flag}#{cursor_flag}#{keypad_cursor_flag}#{wrap_flag}"
            ),
            "00101"
        );
        assert_eq!(world.laptop.read("proj/before"), world.laptop.read("proj/after"));
    }
    let closed = open(&world, 120, 30);
    until(|| world.in_tab("a", "stty size"), |size| size == "29 90");
    drop(closed);
    until(consoles, Vec::is_empty);
    assert_eq!(world.in_tab("a", "stty size"), "29 90");
}

#[test]
fn the_prompt_runs_teams_acp_tools_schedules_and_monitors() {
    let (world, _model) = world_with("opencode");
    world.settings("acp: {monitor_interval: 1s}");
    let tabs = r#"{"tabs": [{"type": "agent", "name": "a", "remote": "devbox"}, {"type": "agent", "name": "b"}]}"#;
    world.laptop.write("proj/.janus/profiles/crew.json", tabs);
    let console = open(&world, 120, 30);
    let shows = |line: &str, text: &str| {
        command(&console, line);
        console.wait_text(text);
    };
    command(&console, "profile launch crew");
    console.wait_text("2 ○ b");
    world.wait_for("a", "idle");

    shows("acp run echo $((6*7))", "permission");
    console.keys(&["C-]", "y"]);
    console.wait_text("done: 42");
    console.wait_text("That is all.");
    shows("acp hold", "thinking");
    assert_eq!(world.tab("a")["state"], "working");
    console.keys(&["C-c"]);
    world.wait_for("a", "idle");
    shows("harness transcript", "done: 42");

    world.janus("db sqlite create shop");
    console.keys(&["Escape"]);
    shows("db sqlite query shop select 'fig' || 'tree' as name", "figtree");
    assert_contains(world.janus("connection list in a"), "sqlite:shop");
    command(&console, "msg b good morning");
    until(|| crate::agents::texts(&world, "b", "message"), |texts| texts == &["good morning"]);

    command(&console, "monitor reviewer");
    until(|| world.json("monitors").len(), |count| *count == 1);
    command(&console, "schedule drill in a every 1s echo alarm-$((6*7))");
    until(|| world.json("notifications").len(), |count| *count > 0);
    shows("notifications", "send a touch clicked");
    command(&console, "schedule cancel drill");
    until(|| world.json("schedule list"), Vec::is_empty);
}

#[test]
fn a_key_reconnects_a_machine_whose_sign_in_was_refused() {
    let world = World::remote();
    world.open("agent a on devbox");
    let configuration = world.laptop.read(".ssh/config");
    world.configure_ssh("PubkeyAuthentication no\nBatchMode yes");
    world.signal(&world.laptop, "/usr/bin/ssh", Signal::KILL);
    let console = open(&world, 120, 30);
    console.wait_text("to try again");
    world.laptop.write(".ssh/config", configuration);

    console.keys(&["C-]", "r"]);

    world.wait_for("a", "idle");
}

#[test]
fn closing_a_tab_says_where_its_work_went() {
    let world = World::local();
    world.open("agent a -w");
    world.open("agent b");
    world.in_tab("a", "echo mine > file");
    let console = world.window(120, 24, "janus term");
    console.wait_text("a · typing");
    console.keys(&["C-]", "k", "y"]);
    until(|| console.wait_text("refs/janus/rescue/a-"), |screen| screen.contains("1 ○ b"));
}

#[test]
fn a_tab_is_moved_forked_and_reopened_with_keys() {
    let world = World::remote();
    world.open("agent a on devbox");
    world.janus("send a sleep 600");
    let console = open(&world, 140, 30);
    console.keys(&["C-]", "m", "here", "Enter"]);
    console.wait_text("moving once the turn");
    console.keys(&["C-c"]);
    console.wait_text("Moved a to this machine");

    console.keys(&["C-]", "p"]);
    console.wait_text("as local/main now");
    console.keys(&["C-]", "f", "as b", "Enter"]);
    until(|| world.labels(), |labels| *labels == ["a", "b"]);
    world.wait_for("b", "idle");
    world.janus("close b");
    console.keys(&["C-]", "u", "b", "Enter"]);
    until(|| world.labels(), |labels| *labels == ["a", "b"]);
}
