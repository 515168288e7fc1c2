//! What a program finds in its terminal.

use janus_testkit::{Ran, World, assert_contains, assert_lacks, until};
#[test]
pub fn no_tab_inherits_the_markers_of_what_launched_it() {
    let mut world = World::remote();
    let markers = [
        "CLAUDECODE",
        "CLAUDE_CODE_CHILD_SESSION",
        "CLAUDE_CODE_SESSION_ID",
        "TERM_PROGRAM",
        "TMUX",
        "KITTY_PID",
    ];
    markers.iter().for_each(|name| world.laptop.set(name, "inherited"));
    world.laptop.set("CLAUDE_CODE_OAUTH_TOKEN", "configured");
    world.laptop.set("ONLY_FIRST", "inherited");
    world.janus("list");
    world.laptop.environment.retain(|(name, _)| name != "ONLY_FIRST");
    world.devbox.append(".bash_profile", "export FROM_LOGIN=yes\n");

    let local = world.in_tab(&world.open("agent"), "env");
    let remote = world.in_tab(&world.open("agent on devbox"), "env");
    for environment in [&local, &remote] {
        assert_lacks(environment, "inherited");
        assert_lacks(environment, "TMUX=");
        assert_contains(environment, "TERM=xterm-256color");
    }
    assert_contains(local, "CLAUDE_CODE_OAUTH_TOKEN=configured");
    assert_contains(&remote, "FROM_LOGIN=yes");
    assert_lacks(remote, "configured");
}

#[test]
pub fn ctrl_c_works_even_if_the_hub_was_started_with_it_ignored() {
    let world = World::local();
    world.laptop.sh("trap '' INT; exec 7>held; janus agent a");
    world.wait_for("a", "idle");
    assert_lacks(world.in_tab("a", "ls -l /proc/$$/fd"), "held");
    world.janus("send a sleep 999");
    until(|| world.processes(&world.laptop, "sleep 999"), |found| !found.is_empty());
    world.janus("keys a C-c");
    assert_eq!(world.settle("a"), "idle");
}

#[test]
pub fn text_reaches_the_program_exactly() {
    let world = World::remote();
    let text = format!(
        "-x \"$(touch pwned)\" `id` \\n 'é漢😀'\ttab; #{{x}} !!\n\n{} end",
        "long ".repeat(3000)
    );
    for (place, _) in crate::both_places(&world) {
        let label = world.open(&format!("agent {place}"));
        world.janus(&format!("send {label} cat > got"));
        let file = world.path(&label, "cwd").join("got");
        until(|| file.exists(), |exists| *exists);
        let saved_on_windows = format!("\u{feff}{text}\n").replace('\n', "\r\n");
        assert_eq!(
            Ran::of(
                &mut world.command(&["send", &label, "--now", "-"]),
                saved_on_windows.as_bytes()
            )
            .ok(),
            "delivered"
        );
        world.janus(&format!("keys {label} Up Space Enter é Enter C-d"));
        world.settle(&label);
        assert_eq!(std::fs::read_to_string(&file).unwrap(), format!("{text}\n\x1b[A \né\n"));
        assert!(!file.with_file_name("pwned").exists());
    }
}
#[test]
pub fn a_query_is_answered_once_with_any_number_of_viewers() {
    let world = World::remote();
    world.open("agent a on devbox");
    let mut windows = Vec::new();
    for (round, viewers) in [0, 1, 3].into_iter().enumerate() {
        windows.resize_with(viewers, || world.window(120, 40, "janus attach a"));
        windows.iter().for_each(|window| drop(window.wait_text("$")));
        let script = format!(
            r"stty raw -echo; printf '\e[H\e[c\e[6n\e]11;?\aasked {round}%s' .; sed '/~/q' > replies; stty sane"
        );
        world.run(&["send", "a", &script]).ok();
        world.wait_text("a", &format!("asked {round}."));
        let late = world.window(120, 40, "janus attach a");
        // A viewer's own reply would be sent ahead of its key.
        for window in windows.iter().chain([&late]) {
            window.wait_text(&format!("asked {round}."));
            window.keys(&["k"]);
        }
        late.keys(&["C-]", "d"]);
        late.wait_text("[exit 0]");
        world.janus("keys a ~ C-j");
        world.settle("a");
        let replies = world.devbox.read(world.path("a", "cwd").join("replies")).replace('k', "");
        assert_eq!(replies, "\x1b[?62;22c\x1b[1;1R\x1b]11;rgb:0000/0000/0000\x07~\n");
    }
}

#[test]
fn tabs_that_print_pathological_sequences_hold_up_no_other() {
    assert_no_flood_holds_up_another(&World::local(), "");
}

#[test]
fn pathological_sequences_hold_up_no_other_tab_of_the_same_ssh_session() {
    let world = World::remote();
    world.open("agent first on devbox");
    assert_no_flood_holds_up_another(&world, " beside first");
}

fn assert_no_flood_holds_up_another(world: &World, place: &str) {
    let floods = [
        r"x\033[65535b",
        r"\033[65535S\033[65535L\033[65535@",
        r"\033]0;never ended",
        r"\314\201\314\201",
        r"\033[?1049h\033#8\033[?1049l",
        r"\033[?2026h\033[6n\033[c",
    ];
    for (number, flood) in floods.iter().enumerate() {
        world.open(&format!("agent bad{number}{place}"));
        world
            .run(&[
                "send",
                &format!("bad{number}"),
                &format!("yes \"$(printf '{flood}')\" | tr -d '\\n'"),
            ])
            .ok();
    }
    world.open(&format!("agent good{place}"));
    assert_eq!(world.in_tab("good", "echo $((6*7))"), "42");
    (0..floods.len()).for_each(|number| drop(world.janus(&format!("close bad{number}"))));
}
