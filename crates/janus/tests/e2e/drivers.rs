//! The terminal drivers.

use janus_testkit::{World, assert_contains, assert_lacks, processes, until, with_tmux};

/// The tests of the built-in driver, once more.
macro_rules! again_with_tmux {
    ($($module:ident::$test:ident $(($argument:literal))?),* $(,)?) => {
        mod tmux {
            $(#[test] fn $test() { janus_testkit::with_tmux(|| crate::$module::$test($($argument)?)) })*
        }
    };
}

again_with_tmux!(
    terminals::no_tab_inherits_the_markers_of_what_launched_it,
    terminals::ctrl_c_works_even_if_the_hub_was_started_with_it_ignored,
    terminals::text_reaches_the_program_exactly,
    terminals::a_query_is_answered_once_with_any_number_of_viewers,
    attach::vim_and_less_look_and_act_as_they_do_outside,
    attach::only_a_typing_viewer_types_and_sets_the_size,
    attach::a_large_paste_arrives_whole,
    tabs::a_shell_works_while_its_job_runs_and_stays_when_it_exits,
    tabs::closing_a_tab_ends_everything_it_started_and_nothing_else,
    recording::asciinema_plays_a_recording_which_holds_output_only,
    recording::a_flood_is_recorded_whole,
    sending::a_send_is_not_typed_into_a_shells_password_prompt,
    restart::a_new_hub_has_every_tab_screen_scrollback_and_queue,
    console::scrollback_is_searched_and_text_is_copied,
    dashboard::a_phone_watches_without_resizing_and_can_type,
    agents::status_and_answers_hold_through_a_remote_session("claude"),
);

const OWN_TMUX: &str = "tmux -S ~/.janus/tmux/socket";

#[test]
fn each_tab_has_a_window_in_a_server_of_its_own_that_plain_tmux_can_watch() {
    with_tmux(|| {
        let world = World::local();
        world.laptop.write(".tmux.conf", "set -g base-index 7\nrun 'touch ~/sourced'");
        world.laptop.write(".janus/github-token", "made-up-token");
        world.open("agent one -w");
        world.open("agent two.b");
        world.janus("send two.b echo second $((6*7))");
        let tmux = |words: &str| world.laptop.sh(&format!("{OWN_TMUX} {words}"));
        assert_eq!(tmux("list-windows -F '#I #W #{window_width}'"), "0 one 120\n1 two_b 120");
        assert!(!world.laptop.home.join("sourced").exists());
        let mut ancestors = std::iter::successors(Some(world.pid("one")), |&pid| {
            (pid > 1).then(|| processes::parent(pid))
        });
        assert!(ancestors.any(|pid| pid.to_string() == tmux("display -p '#{pid}'")));
        assert_lacks(tmux("show-environment -g"), "made-up-token");

        let watcher = world.window(130, 45, &format!("env -u TMUX {OWN_TMUX} attach -r"));
        watcher.wait_text("0:one");
        watcher.keys(&["echo intruder", "Enter"]);
        // Keys that come together are a paste to tmux, and are not looked up.
        tmux("set -g assume-paste-time 0");
        watcher.keys(&["C-b", "n"]);
        watcher.wait_text("second 42");
        assert_lacks(world.janus("screen one"), "intruder");
        assert_contains(world.laptop.read(world.janus("harness capture two.b")), "second 42");

        let pid = world.pid("one");
        tmux("kill-window -t :0");
        world.wait_for("one", "offline");
        assert!(
            !processes::is_alive(pid) && world.tab("one")["reason"] == "its tmux window was closed"
        );
        world.janus("close one");
        world.janus("close two.b");
        until(|| world.processes(&world.laptop, "window-serve"), Vec::is_empty);
    });
}

#[test]
fn tmux_loses_no_last_output() {
    with_tmux(|| {
        let world = World::local();
        world.settings("harnesses: {brief: {command: [sh, -c, 'seq 5000; echo the end; exit 3']}}");
        for _ in 0..10 {
            let label = world.janus("harness brief");
            world.wait_for(&label, "offline");
            assert!(world.janus(&format!("screen {label}")).ends_with("5000\nthe end"));
            assert_eq!(world.tab(&label)["exit_status"], 3);
            let window = || world.laptop.sh(&format!("{OWN_TMUX} capture-pane -p -t ':={label}'"));
            until(window, |text| text.ends_with("the end"));
        }
    });
}

#[test]
fn each_machine_uses_its_own_driver_and_a_bad_one_offers_builtin() {
    let world = World::remote();
    world.settings("terminal: {driver: none}");
    world.devbox.write(".janus/config.yaml", "terminal: {driver: tmux}");
    world.open("agent far on devbox");
    assert_eq!(world.processes(&world.devbox, "window-serve").len(), 2);
    world.janus("close far");

    world.devbox.install_script("tmux", "echo tmux 3.0a");
    let old = world.failure_of("agent on devbox");
    assert!(
        old.contains("needs tmux 3.1 or newer, and this is tmux 3.0a")
            && old.contains("--driver builtin"),
        "{old}"
    );
    world.settings("terminal: {driver: tmux}");
    let label = janus_testkit::Ran::of(
        world
            .laptop
            .command(world.laptop.bin.join("janus"))
            .arg("agent")
            .env("PATH", &world.laptop.bin),
        b"",
    )
    .ok();
    let missing = world.try_janus(&format!("wait {label}")).failed(1);
    assert!(
        missing.contains("tmux was not found") && missing.contains("--driver builtin"),
        "{missing}"
    );
}

#[test]
fn with_no_driver_nothing_opens_and_the_rest_works() {
    let world = World::remote();
    world.open("agent a");
    world.janus("sleep a");
    world.janus("setup --driver none");
    world.devbox.write(".janus/config.yaml", "terminal: {driver: none}");
    for refusal in [
        world.try_janus("agent").failed(1),
        world.try_janus("wake a").failed(1),
        world.failure_of("agent on devbox"),
    ] {
        assert!(
            refusal.starts_with("no_terminal: ") && refusal.contains("janus setup --driver"),
            "{refusal}"
        );
    }
    assert_contains(world.janus("url"), "http://127.0.0.1:");
    world.janus("setup --driver conpty");
    world.janus("wake a");
    world.wait_for("a", "idle");
}
