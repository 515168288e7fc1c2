//! What `list` says of each tab, and its notices.

use janus_testkit::{World, assert_contains, assert_lacks, until};
use serde_json::json;

use crate::agents::{for_each_agent, turn, world_with};

for_each_agent!(all: a_row_says_what_the_agent_does_and_how_it_ended);

fn row(world: &World, label: &str) -> String {
    let list = world.janus("list");
    list.lines().find(|line| line.starts_with(&format!("{label} "))).unwrap().into()
}

fn a_row_says_what_the_agent_does_and_how_it_ended(name: &str) {
    let (world, _model) = world_with(name);
    let command =
        "git switch -qc topic; seq 3 > new; until test -e go; do sleep 0.1; done; seq 5 > new";
    world.janus(&format!("harness {name} as a -y on devbox with run {command}"));
    let tab = until(|| world.tab("a"), |tab| tab["activity"] == format!("$ {command}"));
    assert_eq!((&tab["state"], &tab["verdict"]), (&json!("working"), &json!(null)));
    assert!(tab["task"].is_string());

    world.devbox.write(world.path("a", "cwd").join("go"), "");
    let changes = json!({"files": 2, "added": 5, "removed": 0});
    until(|| world.tab("a"), |tab| tab["changes"] == changes && tab["branch"] == "topic");
    let finished =
        until(|| row(&world, "a"), |row| row.contains("finished") && row.contains("done:"));
    assert_contains(&finished, "topic");
    assert_contains(&finished, "+5 -0");

    assert_eq!(turn(&world, "a", "fail"), "failed");
    assert_contains(row(&world, "a"), " failed ");
}

#[test]
fn two_tabs_of_one_account_share_a_line_of_limits() {
    let (world, _model) = world_with("codex");
    for (label, place) in [("a", "-w"), ("b", "on devbox")] {
        world.janus(&format!("harness codex as {label} {place} with say hello"));
        until(|| world.tab(label), |tab| tab["limits"].is_array());
    }
    assert_eq!(world.janus("list").matches("5h limit 40%").count(), 1);
}

#[test]
fn the_list_fits_any_terminal() {
    let world = World::remote();
    crate::use_stand_in(&world, "");
    world.open("harness stand-in as a-label-that-goes-on-for-quite-a-long-while on devbox");
    world.open("harness stand-in as b");
    world.janus("send b ask 1");
    world.wait_for("b", "waiting");
    for columns in [24, 60, 100] {
        let window = world.window(columns, 60, "janus list");
        window.wait_text("[exit 0]");
        // The history has wrapped lines joined.
        let text = window.history();
        assert_contains(&text, "waiting");
        assert!(text.lines().all(|line| line.chars().count() <= usize::from(columns)), "{text}");
    }
}

#[test]
fn a_notice_is_listed_once_and_can_be_dismissed_for_good() {
    let world = World::remote();
    world.laptop.sh("git commit -q --allow-empty -m Ahead");
    world.open("agent a on devbox");
    let warning = world.json("notices a").into_iter().find(|it| it["weight"] == "warning").unwrap();
    let text = warning["text"].as_str().unwrap();
    assert_contains(world.janus("list"), &format!("! {text}"));
    let again = world.janus("list");
    assert_lacks(&again, text);
    assert_contains(again, "Earlier warnings of a");

    assert_contains(world.try_janus("dismiss a nothing").failed(1), "no such notice");
    world.janus(&format!("dismiss a {}", warning["id"].as_str().unwrap()));
    world.janus("sleep a");
    world.janus("restart");
    world.janus("wake a");
    assert_lacks(world.janus("notices"), text);
}

#[test]
fn a_launch_that_does_not_attach_prints_its_warnings_at_a_terminal() {
    let world = World::remote();
    world.laptop.sh("git commit -q --allow-empty -m Ahead");
    let window = world.window(200, 24, "janus agent a on devbox -d");
    assert_contains(window.wait_text("[exit 0]"), "--here");
}

#[test]
fn a_renamed_tab_keeps_its_program_and_its_schedules() {
    let world = World::remote();
    world.open("agent a on devbox");
    world.open("agent taken");
    world.janus("schedule tests in a every 1w make test");
    let (id, pid) = (world.tab("a")["id"].clone(), world.pid("a"));
    assert_contains(world.try_janus("rename a taken").failed(1), "taken");
    world.try_janus("rename a no/slash").failed(2);

    world.janus("rename a better");
    world.janus("restart");
    assert_eq!(world.labels(), ["better", "taken"]);
    assert_eq!(world.pid("better"), pid);
    assert_contains(world.janus("schedule list"), "better");
    world.in_tab("better", "echo kept > note");
    world.janus(&format!("fetch {}", id.as_str().unwrap()));
    assert_eq!(world.laptop.sh("git show janus/better:note"), "kept");
}

#[test]
fn an_agent_in_a_tiny_window_is_not_taken_to_be_waiting() {
    let (world, _model) = world_with("claude");
    world.open("harness claude as a");
    let _window = world.window(12, 3, "janus attach a");
    until(
        || world.janus("screen a"),
        |screen| screen.lines().all(|line| line.chars().count() <= 30),
    );
    assert_eq!(turn(&world, "a", "say hello"), "idle");
}
