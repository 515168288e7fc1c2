//! Predicted echo. The link is held up, so whatever shows meanwhile is a guess.

use std::time::Duration;

use janus_testkit::processes::Signal;
use janus_testkit::{LinkShape, Window, World, assert_lacks, until};

use crate::agents::{for_agents, world_with};

for_agents!(keys_show_at_once_in_a_cli: claude codex opencode gemini copilot pi qwen);

fn slow_down(world: &World) {
    world.throttle(LinkShape { round_trip: Duration::from_millis(80), ..LinkShape::default() });
}

/// Returns a world whose tab `a` is a shell behind a slow link.
fn world_with_a_shell() -> World {
    let world = World::remote();
    world.throttle(LinkShape::default());
    world.open("agent a on devbox");
    slow_down(&world);
    world
}

/// The first key measures the link, and the echo of the next ones confirms the run.
fn begin_typing(window: &Window) {
    for (key, text) in [("q", "q"), ("7", "q7"), ("z", "q7z")] {
        window.keys(&[key]);
        window.wait_text(text);
    }
}

/// Runs `act` while no key can reach the devbox.
fn without_link(world: &World, act: impl FnOnce()) {
    world.signal(&world.devbox, "remote-serve", Signal::STOP);
    act();
    world.signal(&world.devbox, "remote-serve", Signal::CONT);
}

/// A guess is rightly withheld if a busy machine was slow to echo, so this begins anew if need be.
fn assert_guesses(world: &World, window: &Window) {
    let attempt = || {
        window.keys(&["C-u"]);
        until(|| window.text(), |screen| !screen.contains("q7z"));
        begin_typing(window);
        world.wait_text("a", "q7z");
        let mut is_shown = false;
        without_link(world, || {
            window.keys(&["k"]);
            is_shown = (0..20).any(|_| window.text().contains("q7zk"));
        });
        world.wait_text("a", "q7zk");
        is_shown
    };
    until(attempt, |is_shown| *is_shown);
}

fn keys_show_at_once_in_a_cli(name: &str) {
    let (world, _model) = world_with(name);
    world.throttle(LinkShape::default());
    world.open(&format!("harness {name} as a on devbox"));
    slow_down(&world);
    let window = world.window(120, 40, "janus attach a");
    until(|| window.text(), |screen| !screen.is_empty());
    assert_guesses(&world, &window);
}

#[test]
fn keys_show_at_once_in_attach_and_the_console() {
    let world = world_with_a_shell();
    for command in ["janus attach a", "janus term"] {
        let window = world.window(120, 40, command);
        window.wait_text("$");
        assert_guesses(&world, &window);
    }
}

#[test]
fn a_password_that_is_asked_for_in_mid_line_never_shows() {
    let world = world_with_a_shell();
    let script = "read -n 3; read -sp ' Password: ' word; echo \" ${#word} letters\"";
    world.devbox.write(world.path("a", "cwd").join("ask"), script);
    world.janus("send a bash ask");
    let window = world.window(120, 40, "janus attach a");
    window.wait_text("bash ask");
    begin_typing(&window);
    window.wait_text("Password:");
    without_link(&world, || "wyvjw".chars().for_each(|each| window.keys(&[&each.to_string()])));
    assert_lacks(window.text(), "wyv");
    window.keys(&["Enter"]);
    assert_lacks(window.wait_text(" letters"), "wyv");
}

/// The program turns to the password at the fourth key, and the link fails before it can say so.
#[test]
fn a_password_that_is_typed_before_its_prompt_has_come_never_shows() {
    let _bare = janus_testkit::bare_homes();
    let by_the_terminal = "read -n 4; read -sp ' Password: ' word";
    let by_itself = r#"for _ in 1 2 3 4; do read -sn 1 key; printf $key; done; read -s word"#;
    let like_an_editor = format!(r"printf '\033[?2004h'; stty -icrnl; {by_itself}; stty icrnl");
    let world = world_with_a_shell();
    let window = world.window(120, 40, "janus attach a");
    let by_the_shells_editor = "read -en 4 -p ' Code: '; read -s word";
    window.wait_text("$");
    let readers = [
        (by_the_terminal, "bash"),
        (by_itself, "."),
        (&like_an_editor, "bash"),
        (by_the_shells_editor, "."),
    ];
    for (number, (script, runner)) in readers.into_iter().enumerate() {
        let script =
            format!("clear; printf 'name{number}: '; {script}; echo \" ${{#word}} letters\"");
        world.devbox.write(world.path("a", "cwd").join("ask"), &script);
        window.keys(&[&format!("{runner} ./ask"), "Enter"]);
        window.wait_text(&format!("name{number}:"));
        begin_typing(&window);
        without_link(&world, || {
            "kwyvjw".chars().for_each(|each| window.keys(&[&each.to_string()]));
            (0..20).for_each(|_| assert_lacks(window.text(), "wyv"));
        });
        world.wait_text("a", "q7zk");
        window.keys(&["C-j"]);
        window.wait_text(" letters");
    }
}

#[test]
fn keys_show_at_once_at_each_kind_of_prompt() {
    let _bare = janus_testkit::bare_homes();
    let world = world_with_a_shell();
    let window = world.window(120, 40, "janus attach a");
    let without_bracketed_paste = "bind 'set enable-bracketed-paste off'";
    for (number, command) in [without_bracketed_paste, "exec dash"].into_iter().enumerate() {
        window.keys(&["C-u", "PS1='> '; export PS1; ", command, "Enter"]);
        // Janus learns a prompt only from a line that is entered while it shows.
        until(|| window.text(), |screen| screen.trim_end().ends_with("\n>"));
        window.keys(&[&format!("echo ready$(({number}))"), "Enter"]);
        window.wait_text(&format!("ready{number}"));
        assert_guesses(&world, &window);
    }
}

#[test]
fn keys_show_at_once_in_the_dashboard() {
    crate::dashboard::browse(&world_with_a_shell(), "prediction");
}
