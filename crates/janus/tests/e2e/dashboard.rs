//! The dashboard in headless Chromium. Each test sets a world up for its script in `web/tests`.

use std::path::Path;

use janus_testkit::{World, assert_contains, assert_lacks, until};

use crate::agents::for_each_agent;

/// Runs the script with tab `a` on each machine in turn, and tab `b` on the other.
pub fn browse_from_both_sides(script: &str, prepare: impl Fn(&mut World)) {
    for [own, other] in [["-w", "on devbox"], ["on devbox", "-w"]] {
        let mut world = World::remote();
        prepare(&mut world);
        world.open(&format!("agent a {own}"));
        world.open(&format!("agent b {other}"));
        browse(&world, script);
    }
}

#[track_caller]
pub fn browse(world: &World, script: &str) {
    let node = Path::new(&std::env::var("JANUS_TEST_TOOLS").unwrap()).join("bin/node");
    let mut command = world.laptop.command(node);
    command.arg(format!("{}/../../web/tests/{script}.mjs", env!("CARGO_MANIFEST_DIR")));
    command.envs(std::env::vars().filter(|(name, _)| {
        ["JANUS_TEST_SCREENSHOTS", "JANUS_TEST_DEADLINE"].contains(&name.as_str())
    }));
    let output = command.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

#[test]
fn a_remote_claude_is_launched_answered_and_read() {
    let mut world = World::remote();
    let _model = world.use_agent("claude");
    world.devbox.sh("echo old > notes.txt && git add . && git commit -qm notes");
    browse(&world, "main-job");
}

for_each_agent!(all: every_cli_has_a_chat);

fn every_cli_has_a_chat(name: &str) {
    let mut world = World::remote();
    let _model = world.use_agent(name);
    for place in ["--no-workspace", "on devbox"] {
        world.open(&format!("harness {name} as a -y {place}"));
        browse(&world, "chat");
        world.janus("close a");
    }
}

#[test]
#[ignore = "`scripts/test --all` runs it"]
fn every_kind_of_request_is_answered_from_a_phone() {
    let mut world = World::remote();
    let _model = world.use_agent("opencode");
    world.open("harness opencode as a on devbox");
    browse(&world, "requests");
}

#[test]
fn a_chat_of_ten_thousand_entries_draws_only_what_is_in_sight() {
    let mut world = World::local();
    let _model = world.use_agent("claude");
    world.open("harness claude as a with say first");
    browse(&world, "long-chat");
}

#[test]
fn the_sidebar_draws_the_tabs_in_sight_and_holds_still_for_typing() {
    browse(&World::local(), "sidebar");
}

#[test]
fn the_terminal_carries_keys_colours_copies_and_images() {
    crate::on_each_machine(|world, place, _| {
        world.open(&format!("agent a {place}"));
        browse(world, "terminal");
    });
}

#[test]
fn the_page_comes_back_after_its_network_went_silent() {
    let world = World::local();
    world.open("agent a");
    browse(&world, "network");
}

#[test]
pub fn a_phone_watches_without_resizing_and_can_type() {
    let world = World::local();
    world.open("agent a");
    browse(&world, "phone");
}

#[test]
fn tabs_are_managed_by_form_bar_and_keys() {
    let world = World::remote();
    world.settings("# Mine.\r\nrestore:\r\n  on_start: false # for now\r\n");
    world.laptop.append(".ssh/config", "\nHost *.example !no\nInclude more/*\n");
    world.laptop.write(".ssh/more/hosts", "host=gpu-one gpu-two # gpu-not\n");
    browse(&world, "managing");
    assert_eq!(
        world.laptop.read(".janus/config.yaml"),
        "# Mine.\r\nrestore:\r\n  on_start: true # for now\r\n"
    );
}

#[test]
fn links_do_only_what_they_grant() {
    let world = World::local();
    world.settings("dashboard:\n  origin: https://janus.example.com/\n");
    world.open("agent a");
    world.open("agent b");
    browse(&world, "guards");
}

#[test]
fn the_browser_is_opened_with_no_secret_in_its_arguments() {
    let mut world = World::local();
    world.laptop.set("DISPLAY", ":0");
    world.laptop.install_script("xdg-open", "echo \"$@\" > ~/opened");
    let link = world.run(&[]).ok();
    let opened = until(|| world.laptop.read("opened"), |opened| opened.ends_with('\n'));
    assert_lacks(&opened, link.split('#').nth(1).unwrap());
    assert_contains(world.laptop.read(opened.trim()), &link);
    assert_eq!(world.laptop.sh(&format!("stat -c %a {opened}")), "600");
}

#[test]
fn a_port_that_another_program_took_ends_the_old_links() {
    let world = World::local();
    let link = world.janus("--no-open");
    let address = link.split('/').nth(2).unwrap();
    world.janus("stop");
    let _other = std::net::TcpListener::bind(address).unwrap();
    let new = world.janus("url");
    assert_lacks(&new, address);
    assert_lacks(&new, link.split('#').nth(1).unwrap());
    let port = address.split(':').nth(1).unwrap();
    assert_contains(world.try_janus(&format!("--port {port}")).failed(1), "Choose another");
    assert_contains(world.try_janus("--port 0").failed(2), "from 1 to 65535");
}

#[test]
fn a_tree_is_browsed_and_rearranged() {
    browse_from_both_sides("tree", |world| {
        for (_, machine) in crate::both_places(world) {
            machine.sh(
                "mkdir src docs; echo 'fn needle() {}' > src/a.rs; echo b > src/b.rs; echo old > docs/a.rs
                 echo '*.log' >> .gitignore; git add .; git commit -qm files",
            );
        }
    });
}
#[test]
fn files_are_edited_and_never_damaged() {
    browse_from_both_sides("editor", |world| {
        world.laptop.install_script("xdg-open", "echo \"$@\" > ~/opened");
        world.laptop.set("DISPLAY", ":0");
    });
}

#[test]
fn a_move_between_two_disks_can_be_undone() {
    let (world, far) = (World::local(), tempfile::tempdir_in("/dev/shm").unwrap());
    world.open("agent a");
    world.open(&format!("agent b --project {}", far.path().display()));
    browse(&world, "disks");
}

#[test]
fn changes_are_reviewed_and_comments_reach_the_agent() {
    crate::on_each_machine(|world, place, machine| {
        crate::use_stand_in(world, "");
        world.open(&format!("harness stand-in as a {place}"));
        browse(world, "changes");
        assert_eq!(
            crate::heard(machine),
            [
                "Comments on your changes:\n\nmy notes.txt:2\n> two\nWhy two?\n\nmy notes.txt:3\n> three\nGood."
            ]
        );
    });
}

#[test]
#[ignore = "`scripts/test --all` runs it"]
fn teams_acp_schedules_and_suggestions_are_all_in_the_page() {
    let (world, _model) = crate::agents::world_with("opencode");
    let tabs = r#"{"type": "agent", "name": "a"}, {"type": "agent", "name": "far", "remote": "devbox", "schedule": ["tidy every monday at 9:00 git gc"]}"#;
    world.laptop.write("proj/.janus/profiles/crew.json", format!(r#"{{"tabs": [{tabs}]}}"#));
    browse(&world, "teams");
}

#[test]
#[ignore = "`scripts/test --all` runs it"]
fn several_agents_are_compared_and_one_is_reopened_moved_and_forked() {
    let mut world = World::remote();
    let _model = world.use_agent("claude");
    world.laptop.sh("echo mine > mine.txt");
    browse(&world, "travel");
}

/// Returns a world whose tab `a` is a stand-in agent on the devbox.
fn world_with_a_stand_in() -> World {
    let world = World::remote();
    crate::use_stand_in(&world, "");
    world.open("harness stand-in as a on devbox");
    world
}

#[test]
fn rows_say_what_agents_said_and_cost_and_search_finds_it() {
    let mut world = World::remote();
    let _model = world.use_agent("claude");
    // Only a subscription has limits, and only a status line is told of them.
    world.devbox.unset(&["ANTHROPIC_AUTH_TOKEN"]);
    world.devbox.export(&[("CLAUDE_CODE_OAUTH_TOKEN", "made-up-token")]);
    let settings = r#"{"statusLine": {"type": "command", "command": "true"}}"#;
    world.devbox.write(".claude/settings.json", settings);
    world.open("harness claude as a on devbox");
    world.open("harness claude as b beside a");
    browse(&world, "rows");
}

#[test]
fn the_wall_and_the_split_are_live_and_remembered_and_resize_nothing() {
    let world = world_with_a_stand_in();
    world.open("agent b beside a");
    world.open("agent c");
    browse(&world, "wall");
}

#[test]
fn the_page_says_what_is_so_while_things_are_out_of_reach() {
    browse(&world_with_a_stand_in(), "outages");
}

#[test]
fn second_clicks_dialogs_and_resizes_do_no_harm() {
    let world = World::remote();
    world.open("agent a on devbox");
    browse(&world, "slips");
}

#[test]
fn settings_set_up_each_channel_and_a_push_opens_its_request() {
    browse(&world_with_a_stand_in(), "calls");
}

#[test]
fn a_small_phone_answers_follows_up_and_stops_with_one_thumb() {
    let mut world = World::remote();
    let _model = world.use_agent("claude");
    // The devbox lacks this commit, which gives the tab a notice.
    world.laptop.sh("git commit -q --allow-empty -m Ahead");
    world.open("harness claude as long-label-that-is-wider-than-any-phone-can-show on devbox");
    browse(&world, "thumb");
}

#[test]
fn the_main_path_works_in_firefox() {
    let mut world = World::remote();
    let _model = world.use_agent("claude");
    browse(&world, "firefox");
}

#[test]
fn every_button_and_menu_item_is_pressed() {
    let (mut world, _model) = crate::agents::world_with("opencode");
    world.laptop.install_script("xdg-open", "echo \"$@\" > ~/opened");
    world.laptop.set("DISPLAY", ":0");
    crate::use_stand_in(&world, "");
    world.open("agent taken on devbox");
    let other = world.another_laptop();
    other.janus("adopt on devbox");
    world.wait_for("taken", "adopted");
    browse(&world, "buttons/all");
}

#[test]
fn an_error_leaves_by_itself_a_failed_fork_keeps_its_prompt_and_no_failed_address_is_offered() {
    let world = World::remote();
    crate::use_stand_in(&world, "");
    world.open("harness stand-in as a on devbox");
    world.failure_of("agent lost on nowhere");
    browse(&world, "failures");
}

#[test]
fn a_failed_launch_is_tried_again_in_its_own_project() {
    let world = World::local();
    world.laptop.sh("git init -q ../other; cd ../other; git commit -q --allow-empty -m Other; git remote add origin \"$PWD\"");
    world.open("agent a --project ../other");
    browse(&world, "try-again");
}
